# Reads the caller's matrix, of any float type and memory order, into blocks of columns.

from cython cimport floating
from libc.stdint cimport int32_t, uint16_t


cdef extern from "platform.h" nogil:
    void prefetch "ordbench_prefetch"(const void* address)


cdef enum:
    AHEAD = 64  # how many rows early a row is requested from memory


cdef struct Matrix:
    const char* data
    Py_ssize_t n, p, row_step, column_step
    bint single


cdef Matrix view_matrix(X) except *:
    cdef const double[:, :] x
    cdef const float[:, :] single
    if not X.size:
        return Matrix(NULL, len(X), X.shape[1], 0, 0, False)
    if X.itemsize == 4:
        single = X
        return Matrix(
            <const char*> &single[0, 0], single.shape[0], single.shape[1],
            single.strides[0], single.strides[1], True,
        )
    x = X
    return Matrix(
        <const char*> &x[0, 0], x.shape[0], x.shape[1], x.strides[0], x.strides[1], False
    )


cdef inline double element(const Matrix* x, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    cdef const char* address = x.data + i * x.row_step + j * x.column_step
    return (<const float*> address)[0] if x.single else (<const double*> address)[0]


cdef inline void gather_as(
    const floating* data, const Matrix* x, const int32_t* index, Py_ssize_t n,
    Py_ssize_t upcoming, const double* centre, const double* shrink, Out out,
) noexcept nogil:
    cdef const floating* row[LANES]
    cdef const floating* coming[LANES]
    cdef Py_ssize_t i, j, group, lane, last = x.p - 1
    cdef Py_ssize_t down = x.row_step // <Py_ssize_t> sizeof(floating)
    cdef Py_ssize_t across = x.column_step // <Py_ssize_t> sizeof(floating)
    cdef bint by_column = fabs(down) < fabs(across)
    # The rows of a class lie scattered, which defeats the processor's own prefetching.
    # Asking for one cache line a column keeps pace with the reading, and is worth 4x.
    for group in range(padded(n) // LANES):
        i = group * LANES
        for lane in range(LANES):
            row[lane] = data + index[i + lane] * down
            if by_column:
                coming[lane] = data + (upcoming + i) * down + lane * across
                continue
            coming[lane] = data + index[i + lane + AHEAD] * down
            prefetch(coming[lane] + (last & -LANES) * across)
            prefetch(coming[lane] + last * across)
        for j in range(x.p):
            prefetch(coming[j & (LANES - 1)] + (j & -LANES) * across)
            for lane in range(LANES):
                out[j * STRIDE + i + lane] = (row[lane][j * across] - centre[j]) * shrink[j]


cdef void gather(
    const Matrix* x, const int32_t* index, Py_ssize_t n,
    Py_ssize_t upcoming, const double* centre, const double* shrink, Out out,
) noexcept nogil:
    """Copy n rows into a block.

    `index` holds valid rows for LANES + AHEAD more, and the rows from `upcoming` on
    will be wanted soon.
    """
    if x.single:
        gather_as(<const float*> x.data, x, index, n, upcoming, centre, shrink, out)
    else:
        gather_as(<const double*> x.data, x, index, n, upcoming, centre, shrink, out)
