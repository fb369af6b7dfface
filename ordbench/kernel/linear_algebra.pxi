# Products of matrices, and triangular solves. Large ones go to BLAS. Small ones stay here, where
# they cost no call, wake no thread, and round in the same way for any number of threads.
#
# A matrix is some vectors, `stride` apart. To BLAS those are columns, so that our lower triangles
# are its upper ones.

from scipy.linalg.cython_blas cimport dgemm, dsymm, dsyrk, dtrsm


cdef extern from "platform.h":
    enum: TILE "ORDBENCH_TILE"

cdef enum:
    BLAS_SIZE = 256  # columns of a Gram matrix, or slopes of a system


cdef void add_panel(
    double factor, const double* left, Py_ssize_t n_left,
    const double* right, Py_ssize_t n_right,
    Py_ssize_t stride, Py_ssize_t n, double* out, Py_ssize_t out_stride,
) noexcept nogil:
    """out[a, b] += factor * left[a] . right[b], for up to four right vectors."""
    # TILE left vectors by four right ones keep their sums in registers. The
    # last vector replaces any missing one, whose sums are then dropped.
    cdef const double* u[TILE]
    cdef const double* v[4]
    cdef double sums[TILE][4]
    cdef Py_ssize_t tile, first, a, b, i
    for b in range(4):
        v[b] = right + min(b, n_right - 1) * stride
    for tile in range((n_left + TILE - 1) // TILE):
        first = tile * TILE
        for a in range(TILE):
            u[a] = left + min(first + a, n_left - 1) * stride
            for b in range(4):
                sums[a][b] = 0
        for i in range(n):
            for a in range(TILE):
                for b in range(4):
                    sums[a][b] += u[a][i] * v[b][i]
        for a in range(min(<Py_ssize_t> TILE, n_left - first)):
            for b in range(n_right):
                out[(first + a) * out_stride + b] += factor * sums[a][b]


cdef void add_products(
    double factor, const double* left, int n_left, const double* right, int n_right,
    int stride, int n, double* out, int out_stride,
) noexcept nogil:
    """As add_panel, for any number of right vectors."""
    cdef double one = 1
    dgemm(
        "T", "N", &n_right, &n_left, &n, &factor, <double*> right, &stride, <double*> left,
        &stride, &one, out, &out_stride,
    )


cdef inline Py_ssize_t gram_scratch(Py_ssize_t p) noexcept nogil:
    """The doubles that add_gram needs for up to p columns."""
    return STRIDE * (p if p >= BLAS_SIZE else 4)


cdef void add_gram(
    const double* weight, const double* left, Py_ssize_t n_left,
    const double* right, Py_ssize_t n_right, Py_ssize_t n,
    double* scratch, double* out, Py_ssize_t out_stride,
) noexcept nogil:
    """out += left' diag(weight) right, for a block; its lower triangle if left is right."""
    cdef Py_ssize_t j, b, width, first
    if min(n_left, n_right) >= BLAS_SIZE:
        if left != right or not add_symmetric(weight, left, n_left, n, scratch, out, out_stride):
            for j in range(n_right):
                multiply(weight, right + j * STRIDE, n, scratch + j * STRIDE)
            add_products(1.0, left, n_left, scratch, n_right, STRIDE, n, out, out_stride)
        return
    for j in range(0, n_right, 4):
        width, first = min(4, n_right - j), j if left == right else 0
        for b in range(width):
            multiply(weight, right + (j + b) * STRIDE, n, scratch + b * STRIDE)
        add_panel(
            1.0, left + first * STRIDE, n_left - first, scratch, width, STRIDE, n,
            out + first * out_stride + j, out_stride,
        )


cdef bint add_symmetric(
    const double* weight, const double* columns, int p, int n, double* scratch,
    double* out, int out_stride,
) noexcept nogil:
    """Do half the work, by the roots of the weights. Return False if their signs differ."""
    cdef double root[BLOCK]
    cdef double one = 1, sign = -1 if total(weight, n) < 0 else 1
    cdef int i, stride = STRIDE
    for i in range(n):
        if sign * weight[i] < 0:
            return False
        root[i] = sqrt(sign * weight[i])
    for i in range(p):
        multiply(root, columns + i * STRIDE, n, scratch + i * STRIDE)
    dsyrk("U", "T", &p, &n, &sign, scratch, &stride, &one, out, &out_stride)
    return True


cdef void solve_triangle(
    const double* lower, int size, bint transposed, double* vectors, int count, int stride
) noexcept nogil:
    """Multiply each vector by the inverse of a lower triangle, or of its transpose."""
    cdef double one = 1
    cdef char flag = b"N" if transposed else b"T"
    if size and count:
        dtrsm("L", "U", &flag, "N", &size, &count, &one, <double*> lower, &stride, vectors, &stride)


cdef void quadratic_forms(
    const double* lower, int p, const double* vectors, int count, double* scratch, double* out
) noexcept nogil:
    """v'Av for each vector, given A's lower triangle. `scratch` is as large as the vectors."""
    cdef double one = 1, zero = 0
    cdef const double* v
    cdef Py_ssize_t i, j
    if p >= BLAS_SIZE:
        dsymm(
            "L", "U", &p, &count, &one, <double*> lower, &p, <double*> vectors, &p, &zero,
            scratch, &p,
        )
    for i in range(count):
        v = vectors + i * p
        for j in range(p if p < BLAS_SIZE else 0):
            scratch[i * p + j] = 2 * dot(lower + j * p, v, j) + lower[j * p + j] * v[j]
        out[i] = dot(v, scratch + i * p, p)
