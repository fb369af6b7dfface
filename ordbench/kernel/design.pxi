# The chain rule: from derivatives by a row's distances z_k = cutpoint_k - x . slopes_k - offset
# to derivatives by the parameters.
#
# The parameters are the slopes and then the m cutpoints. The slopes are those of the q
# non-parallel columns for each cutpoint in turn, then the parallel ones, then the scale's.

cdef enum Pass:
    GRADIENT  # loss and gradient
    HESSIAN  # and the exact Hessian
    SCORES  # loss, gradient, and each row's derivatives by its distances
    RANK  # a Gram matrix of rows of about equal length, to find collinear columns
    SANDWICH  # the products of the rows' gradients, for a composite likelihood


# What a pass adds up, in one run of memory. Of the Hessian it holds the lower triangle.
#
# With a stride of 0 it holds only what a preconditioner needs. `band` is as ever, and `gram` is the
# penalty's diagonal. `cross` is the total of the rows' second derivatives by their scores, then
# each column's sum with those as weights, then each column's sum of squares.
cdef struct Sums:
    double* loss
    double* gradient
    double* band  # m x (bandwidth + 1): entry [k, d] is between cutpoints k and k - d
    double* cross  # m x slopes
    double* gram  # slopes x slopes
    Py_ssize_t bandwidth
    Py_ssize_t stride  # from one row of `gram` to the next


# What a pass is asked for.
cdef struct Request:
    Pass kind
    const double* theta
    double damping  # the share of negative curvature to leave out
    double* scores  # for SCORES: a row for each of X's, with m distances and the log scale
    const double* multiplier  # for SANDWICH: see System


# One thread's buffers, with a value for each row of its block. They come first, to be aligned.
cdef struct Work:
    double weight[BLOCK + LANES]
    double eta[BLOCK + LANES]  # the offset, and the parallel columns' part of the score
    double first[BLOCK]  # the loss's derivative by eta
    double second[BLOCK]  # and its second derivative
    Interval interval
    Logistic logistic
    Block block
    Request request
    double* extra  # the vectors that the family asked for, STRIDE apart


@cython.final
cdef class Design(Arena):
    """Says which slope belongs to which column, and adds derivatives to the right sums."""

    cdef Rows rows
    cdef Py_ssize_t m, q, n_slopes
    cdef Span nonparallel, parallel, scale  # columns
    cdef Py_ssize_t first_parallel, first_scale  # slopes
    cdef Py_ssize_t* column  # of each slope
    cdef double* shrink  # a caller's slope is ours times this
    cdef double* centre  # of each slope's column, on our scale

    def __init__(self, Rows rows, Py_ssize_t m):
        cdef Py_ssize_t j, q = rows.n_nonparallel, p = rows.p - q - rows.n_scale
        self.rows, self.m, self.q = rows, m, q
        self.nonparallel, self.parallel = Span(0, q), Span(q, p)
        self.scale = Span(q + p, rows.n_scale)
        self.first_parallel, self.first_scale = m * q, m * q + p
        self.n_slopes = self.first_scale + rows.n_scale
        self.column = <Py_ssize_t*> self.reserve(self.n_slopes * sizeof(Py_ssize_t))
        self.shrink, self.centre = self.doubles(self.n_slopes), self.doubles(self.n_slopes)
        for j in range(self.n_slopes):
            self.column[j] = j % q if j < m * q else j - m * q + q
            self.shrink[j] = rows.shrink[self.column[j]]
            self.centre[j] = rows.centre[self.column[j]] * self.shrink[j]

    cdef void cutpoint_shift(self, Py_ssize_t k, double* out) noexcept nogil:
        """The caller's cutpoint k is ours plus out . slopes."""
        memcpy(out, self.centre, self.n_slopes * sizeof(double))
        fill(out, k * self.q, 0.0)
        fill(out + (k + 1) * self.q, (self.m - k - 1) * self.q, 0.0)

    cdef void add_shifts(self, double sign, const double* slopes, double* cutpoints) noexcept nogil:
        """Take cutpoints to the caller's scale (sign 1), or back (sign -1)."""
        cdef Py_ssize_t k, first = self.first_parallel
        cdef double shared = dot(self.centre + first, slopes + first, self.parallel.n)
        for k in range(self.m):
            cutpoints[k] += sign * (shared + dot(self.centre, slopes + k * self.q, self.q))

    # Before a family's terms.

    cdef void begin_block(self, Py_ssize_t number, Work* w) noexcept nogil:
        """Load a block, with its weights and `eta`, and zero `first` and `second`."""
        cdef Block* b = &w.block
        cdef const double* weight = self.rows.weight
        cdef const double* offset = self.rows.row_offset
        cdef Py_ssize_t i
        self.rows.load(number, b)
        self.rows.product(b, b.rows, self.parallel, w.request.theta + self.first_parallel, w.eta)
        for i in range(b.rows.n if weight != NULL else 0):
            w.weight[i] = weight[b.index[i]]
        for i in range(b.rows.n if offset != NULL else 0):
            w.eta[i] += offset[b.index[i]]
        fill(w.first, b.rows.n, 0.0)
        fill(w.second, b.rows.n, 0.0)

    cdef inline double cutpoint(self, const Work* w, Py_ssize_t k) noexcept nogil:
        """Cutpoint k; infinite below the bottom class and above the top one."""
        if k < 0 or k >= self.m:
            return -INFINITY if k < 0 else INFINITY
        return w.request.theta[self.n_slopes + k]

    cdef const double* score(self, Work* w, Py_ssize_t k, Span rows, double* buffer) noexcept nogil:
        """The rows' scores at cutpoint k. They are written to `buffer` only if need be."""
        if self.q == 0:
            return w.eta + rows.start
        self.rows.product(&w.block, rows, self.nonparallel, w.request.theta + k * self.q, buffer)
        add_scaled(1.0, w.eta + rows.start, rows.n, buffer)
        return buffer

    # What a family reports. Each vector starts at `rows`, and includes the rows' weights.

    cdef inline void add_first(
        self, Work* w, Sums* s, Py_ssize_t k, Span rows, double sign, const double* v
    ) noexcept nogil:
        """The loss's derivative by z_k is sign * v."""
        s.gradient[self.n_slopes + k] += sign * total(v, rows.n)
        add_scaled(-sign, v, rows.n, w.first + rows.start)
        if self.q:
            self.rows.add_transposed(
                &w.block, rows, self.nonparallel, -sign, v, s.gradient + k * self.q
            )
        if w.request.kind == SCORES:
            self.add_scores(w, k, rows, sign, v)

    cdef void add_scores(
        self, Work* w, Py_ssize_t k, Span rows, double factor, const double* v
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(rows.n):
            w.request.scores[w.block.index[rows.start + i] * (self.m + 1) + k] += factor * v[i]

    cdef inline void add_second_total(
        self, Work* w, Sums* s, Py_ssize_t k, Span rows, const double* v
    ) noexcept nogil:
        """v is the sum over h of the second derivatives by z_k and z_h."""
        cdef Py_ssize_t first = self.first_parallel
        add_scaled(1.0, v, rows.n, w.second + rows.start)
        if not s.stride:
            return
        self.rows.add_transposed(
            &w.block, rows, self.parallel, -1.0, v, s.cross + k * self.n_slopes + first
        )
        if self.q:
            self.rows.add_weighted_gram(
                &w.block, rows, self.parallel, self.nonparallel, v,
                s.gram + first * s.stride + k * self.q, s.stride,
            )

    cdef inline void add_second(
        self, Work* w, Sums* s, Py_ssize_t k, Py_ssize_t h, Span rows, const double* v
    ) noexcept nogil:
        """v is the second derivative by z_k and z_h, for h <= k."""
        s.band[k * (s.bandwidth + 1) + k - h] += total(v, rows.n)
        if self.q and s.stride:
            self.rows.add_transposed(
                &w.block, rows, self.nonparallel, -1.0, v, s.cross + k * self.n_slopes + h * self.q
            )
            self.rows.add_weighted_gram(
                &w.block, rows, self.nonparallel, self.nonparallel, v,
                s.gram + k * self.q * s.stride + h * self.q, s.stride,
            )

    # After a family's terms.

    cdef void end_block(self, Work* w, Sums* s) noexcept nogil:
        """Add the parallel slopes' derivatives, from `first` and `second`."""
        cdef Block* b = &w.block
        cdef Py_ssize_t first = self.first_parallel
        self.rows.add_transposed(b, b.rows, self.parallel, 1.0, w.first, s.gradient + first)
        if w.request.kind != HESSIAN and w.request.kind != RANK:
            return
        if s.stride:
            self.rows.add_weighted_gram(
                b, b.rows, self.parallel, self.parallel, w.second,
                s.gram + first * s.stride + first, s.stride,
            )
        else:
            s.cross[0] += total(w.second, b.rows.n)
            self.add_moments(w, self.nonparallel, s.cross + 1)
            self.add_moments(w, self.parallel, s.cross + 1)

    cdef void add_moments(self, Work* w, Span columns, double* out) noexcept nogil:
        cdef Block* b = &w.block
        self.rows.add_transposed(b, b.rows, columns, 1.0, w.second, out + columns.start)
        self.rows.add_diagonal(b, columns, w.second, out + self.rows.p + columns.start)

    cdef void end_pass(self, Sums* s) noexcept nogil:
        """Fill in the entries that `add_second` left to symmetry."""
        cdef Py_ssize_t i, j, k, h, q = self.q
        cdef double* corner
        for k in range(self.m if q and s.stride else 0):
            for h in range(max(k - s.bandwidth, 0), k):
                corner = s.gram + k * q * s.stride + h * q
                for i in range(q):
                    s.cross[h * self.n_slopes + k * q + i] = s.cross[k * self.n_slopes + h * q + i]
                    for j in range(i):
                        corner[j * s.stride + i] = corner[i * s.stride + j]
