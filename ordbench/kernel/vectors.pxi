# Buffers, and the loops over them that the compiler turns into vector code.

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.math cimport exp, isfinite, log, sqrt
from libc.string cimport memcpy, memset

import numpy as np


cdef extern from "platform.h" nogil:
    # A buffer that overlaps no other argument.
    ctypedef double* Out "ordbench_out"


cdef enum:
    LANES = 8  # doubles in the widest vector
    BLOCK = 256  # rows handled at once, so that a block's columns stay in cache
    STRIDE = 264  # from one column to the next; a power of two would collide in cache
    LARGE_BYTES = 4 << 20  # from here NumPy asks for huge pages, which are quicker to fill and read


# A range of rows or of columns.
cdef struct Span:
    Py_ssize_t start, n


cdef class Arena:
    """Owns buffers, and frees them together."""

    cdef void** newest
    cdef tuple arrays  # the newest large buffer, and then the tuple of those before

    cdef void* reserve(self, size_t size) except NULL:
        # Aligning the buffers makes every sum run in the same order from fit to fit.
        cdef void** start
        cdef unsigned char[::1] array
        if size >= LARGE_BYTES:
            array = np.empty(size + 64, np.uint8)
            self.arrays, start = (array.base, self.arrays), <void**> &array[0]
        else:
            start = <void**> PyMem_RawMalloc(size + 64)
            if start == NULL:
                raise MemoryError
            start[0], self.newest = self.newest, start  # a link to the one before
        return <void*> ((<size_t> start + 64) & ~(<size_t> 63))

    cdef void* zeroed(self, size_t size) except NULL:
        return memset(self.reserve(size), 0, size)

    cdef double* doubles(self, Py_ssize_t n) except NULL:
        return <double*> self.zeroed(n * sizeof(double))

    cdef double* unset(self, Py_ssize_t n) except NULL:
        return <double*> self.reserve(n * sizeof(double))

    def __dealloc__(self):
        cdef void** start
        while self.newest != NULL:
            start = self.newest
            self.newest = <void**> start[0]
            PyMem_RawFree(start)


cdef object to_array(const double* values, Py_ssize_t n):
    result = np.empty(n)
    cdef double[::1] out = result
    if n:
        memcpy(&out[0], values, n * sizeof(double))
    return result


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + LANES - 1) & -LANES


cdef inline void fill(Out out, Py_ssize_t n, double value) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = value


cdef inline double total(const double* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef double result = 0
    for i in range(n):
        result += x[i]
    return result


cdef inline double dot(const double* x, const double* y, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef double result = 0
    for i in range(n):
        result += x[i] * y[i]
    return result


cdef inline void add_scaled(
    double factor, const double* x, Py_ssize_t n, Out out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += factor * x[i]


cdef inline void rescale(double factor, Py_ssize_t n, Out out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] *= factor


cdef inline void multiply(
    const double* x, const double* y, Py_ssize_t n, Out out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = x[i] * y[i]


cdef inline void exponentials(const double* x, Py_ssize_t n, Out out) noexcept nogil:
    """exp(x) over whole vectors: 0 below the normal range, and never infinite."""
    # Beyond +-708 vector exp falls back on a slow scalar path. The call has a
    # loop of its own because a branch beside it would stop vectorisation.
    cdef Py_ssize_t i
    n = padded(n)
    for i in range(n):
        out[i] = min(max(x[i], -708.0), 708.0)
    for i in range(n):
        out[i] = exp(out[i])
    for i in range(n):
        out[i] = 0.0 if x[i] < -708.0 else out[i]


cdef inline void take_logs(Out x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    fill(x + n, padded(n) - n, 1.0)
    for i in range(padded(n)):
        x[i] = log(x[i])


cdef void combine_columns(
    const double* columns, const double* coef, Py_ssize_t p, Py_ssize_t n, Out out
) noexcept nogil:
    """out = columns . coef, for a block."""
    cdef Py_ssize_t i, j
    cdef const double* x
    fill(out, n, 0.0)
    for j in range(0, p - 3, 4):
        x = columns + j * STRIDE
        for i in range(n):
            out[i] += (
                coef[j] * x[i] + coef[j + 1] * x[STRIDE + i]
                + coef[j + 2] * x[2 * STRIDE + i] + coef[j + 3] * x[3 * STRIDE + i]
            )
    for j in range(p - p % 4, p):
        add_scaled(coef[j], columns + j * STRIDE, n, out)


cdef void add_dots(
    double factor, const double* v, const double* columns,
    Py_ssize_t p, Py_ssize_t n, Out out,
) noexcept nogil:
    """out += factor * columns' v, for a block."""
    cdef Py_ssize_t i, j
    cdef const double* x
    cdef double s0, s1, s2, s3
    for j in range(0, p - 3, 4):
        x = columns + j * STRIDE
        s0 = s1 = s2 = s3 = 0
        for i in range(n):
            s0 += v[i] * x[i]
            s1 += v[i] * x[STRIDE + i]
            s2 += v[i] * x[2 * STRIDE + i]
            s3 += v[i] * x[3 * STRIDE + i]
        out[j] += factor * s0
        out[j + 1] += factor * s1
        out[j + 2] += factor * s2
        out[j + 3] += factor * s3
    for j in range(p - p % 4, p):
        out[j] += factor * dot(v, columns + j * STRIDE, n)
