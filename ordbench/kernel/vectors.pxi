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


# A range of rows or of columns.
cdef struct Span:
    Py_ssize_t start, n


cdef class Arena:
    """Owns buffers, and frees them together."""

    cdef void** newest

    cdef void* reserve(self, size_t size) except NULL:
        # Each allocation starts with a link to the one before. Aligning what
        # follows makes every sum run in the same order from fit to fit.
        cdef void** start = <void**> PyMem_RawMalloc(size + 64)
        if start == NULL:
            raise MemoryError(f"cannot allocate {size / 1e9:.1f} GB")
        start[0] = self.newest
        self.newest = start
        return <void*> ((<size_t> start + 64) & ~(<size_t> 63))

    cdef void* zeroed(self, size_t size) except NULL:
        return memset(self.reserve(size), 0, size)

    cdef double* doubles(self, Py_ssize_t n) except NULL:
        return <double*> self.zeroed(n * sizeof(double))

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


cdef void add_panel(
    double factor, const double* left, Py_ssize_t n_left,
    const double* right, Py_ssize_t n_right,
    Py_ssize_t stride, Py_ssize_t n, double* out, Py_ssize_t out_stride,
) noexcept nogil:
    """out[a, b] += factor * left[a] . right[b], for up to four right vectors."""
    # Two left vectors by four right ones keep eight sums in registers. The
    # last vector replaces any missing one, whose sums are then dropped.
    cdef const double* r1 = right + min(1, n_right - 1) * stride
    cdef const double* r2 = right + min(2, n_right - 1) * stride
    cdef const double* r3 = right + min(3, n_right - 1) * stride
    cdef const double* u
    cdef const double* v
    cdef double u0, u1, u2, u3, v0, v1, v2, v3
    cdef double sums[8]
    cdef Py_ssize_t a, b, i
    for a in range(0, n_left, 2):
        u = left + a * stride
        v = left + min(a + 1, n_left - 1) * stride
        u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = 0
        for i in range(n):
            u0 += u[i] * right[i]
            u1 += u[i] * r1[i]
            u2 += u[i] * r2[i]
            u3 += u[i] * r3[i]
            v0 += v[i] * right[i]
            v1 += v[i] * r1[i]
            v2 += v[i] * r2[i]
            v3 += v[i] * r3[i]
        sums[:] = [u0, u1, u2, u3, v0, v1, v2, v3]
        for i in range(min(2, n_left - a)):
            for b in range(n_right):
                out[(a + i) * out_stride + b] += factor * sums[4 * i + b]


cdef void add_gram(
    const double* weight, const double* left, Py_ssize_t n_left,
    const double* right, Py_ssize_t n_right, Py_ssize_t n,
    double* scratch, double* out, Py_ssize_t out_stride,
) noexcept nogil:
    """out += left' diag(weight) right, for a block; its lower triangle if left is right."""
    cdef Py_ssize_t j, b, width, first
    for j in range(0, n_right, 4):
        width, first = min(4, n_right - j), j if left == right else 0
        for b in range(width):
            multiply(weight, right + (j + b) * STRIDE, n, scratch + b * STRIDE)
        add_panel(
            1.0, left + first * STRIDE, n_left - first, scratch, width, STRIDE, n,
            out + first * out_stride + j, out_stride,
        )
