# The Newton system. Its cutpoint block is a band matrix, and is eliminated first. With a narrow
# band, factorising, solving and the variances all cost time linear in the classes; with a
# bandwidth of m - 1 the system is dense.

# A pivot below this share of its diagonal entry is rounding error.
cdef double WEAK_PIVOT = 1e-14
cdef double LEAST_PIVOT = 1e-280  # its square root and inverse stay finite


cdef class System(Arena):
    """Factorises a Hessian, and turns gradients into steps."""

    cdef Py_ssize_t n_slopes, m, bandwidth
    # These four lie in one run of memory, of `size` doubles.
    cdef double* band  # L D L' of the cutpoint block: [k, 0] is D, and [k, d] is L[k, k - d]
    cdef double* multiplier  # m x slopes: the cutpoint block's inverse times the cross block
    cdef double* inverse_diagonal  # of `factor`; 0 for a dropped slope
    cdef double* factor  # the Cholesky factor of the slopes' Schur complement
    cdef Py_ssize_t size
    cdef char* dropped  # the slopes that are held at zero
    cdef double drop_below  # if positive, a slope with a smaller relative pivot is dropped too
    # Of the last factorisation.
    cdef double smallest_pivot  # among the slopes, as a share of its diagonal entry
    cdef bint weak  # a pivot was lost in rounding, so that steps along it are too short
    cdef bint indefinite

    def __init__(self, Py_ssize_t n_slopes, Py_ssize_t m, Py_ssize_t bandwidth):
        self.allocate(n_slopes, m, bandwidth, n_slopes)

    cdef int allocate(
        self, Py_ssize_t n_slopes, Py_ssize_t m, Py_ssize_t bandwidth, Py_ssize_t stride
    ) except -1:
        """`stride` is that of the Sums that it will factorise."""
        self.n_slopes, self.m, self.bandwidth = n_slopes, m, bandwidth
        self.size = m * (bandwidth + 1) + (m + 1 + max(stride, 1)) * n_slopes
        self.band = self.doubles(self.size)
        self.multiplier = self.band + m * (bandwidth + 1)
        self.inverse_diagonal = self.multiplier + m * n_slopes
        self.factor = self.inverse_diagonal + n_slopes
        self.dropped = <char*> self.zeroed(n_slopes)
        return 0

    cdef int factorise(self, const Sums* s) except -1 nogil:
        self.eliminate_cutpoints(s)
        self.cholesky(s.gram)
        return 0

    cdef int solve(self, const double* theta, const double* gradient, double* step) except -1 nogil:
        """Set the step from theta to the minimum of the quadratic model: -H^-1 gradient."""
        self.reduce(gradient, step)
        self.forward(step, 0)
        self.backward(step)
        self.solve_cutpoints(gradient, step)
        return 0

    cdef inline double* entry(self, double* band, Py_ssize_t k, Py_ssize_t h) noexcept nogil:
        return band + k * (self.bandwidth + 1) + k - h

    cdef inline double usable(self, double pivot, double diagonal) noexcept nogil:
        """Raise a pivot that is lost in rounding, and note it in `weak` and `indefinite`."""
        cdef double floor = WEAK_PIVOT * fabs(diagonal) + LEAST_PIVOT
        if pivot > floor:
            return pivot
        self.weak = True
        self.indefinite |= pivot < -10 * floor
        return floor

    cdef void eliminate_cutpoints(self, const Sums* s) noexcept nogil:
        """Set `band` and `multiplier`, and leave the Schur complement in `factor`."""
        cdef Py_ssize_t j, k, h, first, p = self.n_slopes
        cdef double* L = self.band
        cdef double* row
        cdef double value, pivot
        self.weak = self.indefinite = False
        self.smallest_pivot = 1
        memcpy(self.factor, s.gram, p * max(s.stride, 1) * sizeof(double))
        memcpy(self.multiplier, s.cross, self.m * p * sizeof(double))
        for k in range(self.m):
            row, pivot = self.multiplier + k * p, self.entry(s.band, k, k)[0]
            first = max(k - self.bandwidth, 0)
            for h in range(first, k):
                value = self.entry(s.band, k, h)[0]
                for j in range(first, h):
                    value -= self.entry(L, k, j)[0] * self.entry(L, h, j)[0] * self.pivot(j)
                self.entry(L, k, h)[0] = value / self.pivot(h)
                pivot -= self.entry(L, k, h)[0] * value
                add_scaled(-self.entry(L, k, h)[0], self.multiplier + h * p, p, row)
            self.entry(L, k, k)[0] = pivot = self.usable(pivot, self.entry(s.band, k, k)[0])
            for j in range(p):
                if s.stride:
                    add_scaled(-row[j] / pivot, row, j + 1, self.factor + j * p)
                else:
                    self.factor[j] -= row[j] * row[j] / pivot
        for k in reversed(range(self.m)):
            row, pivot = self.multiplier + k * p, self.pivot(k)
            for j in range(p):
                row[j] /= pivot
            for h in range(k + 1, min(k + 1 + self.bandwidth, self.m)):
                add_scaled(-self.entry(L, h, k)[0], self.multiplier + h * p, p, row)

    cdef inline double pivot(self, Py_ssize_t k) noexcept nogil:
        return self.entry(self.band, k, k)[0]

    cdef void cholesky(self, const double* gram) noexcept nogil:
        """Factorise `factor` in place. Pivots are judged against the diagonal of `gram`."""
        # In column order, so that of several collinear columns the last is dropped.
        cdef Py_ssize_t i, j, first, p = self.n_slopes
        cdef double* L = self.factor
        cdef double* panel
        cdef double pivot, diagonal, scale
        for first in range(0, p, 4):
            panel = L + first * p
            add_panel(-1.0, panel, p - first, panel, min(4, p - first), p, first,
                      panel + first, p)
            for j in range(first, min(first + 4, p)):
                for i in range(j, p):
                    L[i * p + j] -= dot(L + i * p + first, L + j * p + first, j - first)
                pivot, diagonal = L[j * p + j], gram[j * p + j]
                if self.drop_below > 0 and pivot <= self.drop_below * diagonal:
                    self.dropped[j] = True
                self.inverse_diagonal[j] = scale = 0
                if not self.dropped[j]:
                    self.smallest_pivot = min(
                        self.smallest_pivot, pivot / diagonal if diagonal else 0
                    )
                    self.inverse_diagonal[j] = 1 / sqrt(self.usable(pivot, diagonal))
                    scale = self.inverse_diagonal[j] if pivot > WEAK_PIVOT * diagonal else 0
                for i in range(j + 1, p):
                    L[i * p + j] *= scale

    cdef void reduce(self, const double* gradient, double* out) noexcept nogil:
        """Minus the slopes' gradient, once the cutpoints are eliminated."""
        cdef Py_ssize_t k, p = self.n_slopes
        for k in range(p):
            out[k] = -gradient[k]
        for k in range(self.m):
            add_scaled(gradient[p + k], self.multiplier + k * p, p, out)

    cdef void forward(self, double* v, Py_ssize_t first) noexcept nogil:
        """v = L^-1 v, where v is zero before `first`."""
        cdef Py_ssize_t j
        cdef const double* row
        for j in range(first, self.n_slopes):
            row = self.factor + j * self.n_slopes
            v[j] = (v[j] - dot(row + first, v + first, j - first)) * self.inverse_diagonal[j]

    cdef void backward(self, double* v) noexcept nogil:
        cdef Py_ssize_t j
        for j in reversed(range(self.n_slopes)):
            v[j] *= self.inverse_diagonal[j]
            add_scaled(-v[j], self.factor + j * self.n_slopes, j, v)

    cdef void solve_cutpoints(self, const double* gradient, double* step) noexcept nogil:
        """Complete a step whose slopes are set."""
        cdef Py_ssize_t k, h, p = self.n_slopes, m = self.m
        cdef double* cuts = step + p
        for k in range(m):
            cuts[k] = -gradient[p + k]
            for h in range(max(k - self.bandwidth, 0), k):
                cuts[k] -= self.entry(self.band, k, h)[0] * cuts[h]
        for k in reversed(range(m)):
            cuts[k] /= self.pivot(k)
            for h in range(k + 1, min(k + 1 + self.bandwidth, m)):
                cuts[k] -= self.entry(self.band, h, k)[0] * cuts[h]
        for k in range(m):
            cuts[k] -= dot(self.multiplier + k * p, step, p)

    cdef int variances(self, Design design, const Sums* meat, double* out) except -1:
        """Of each slope, and of each cutpoint on the caller's scale.

        They are sandwich variances if `meat` holds a SANDWICH pass.
        """
        cdef Py_ssize_t j, k, p = self.n_slopes
        cdef Arena scratch = Arena()
        cdef double* v = scratch.doubles(p)
        cdef double* inverse = scratch.doubles(self.m * (self.bandwidth + 1))
        cdef double own
        with nogil:
            for j in range(p):
                fill(v, p, 0.0)
                v[j] = 1
                out[j] = self.slope_variance(v, j, meat)
            self.invert_band(inverse)
            for k in range(self.m):
                design.cutpoint_shift(k, v)
                add_scaled(-1.0, self.multiplier + k * p, p, v)
                out[p + k], own = self.slope_variance(v, 0, meat), self.entry(inverse, k, k)[0]
                if meat == NULL:
                    out[p + k] += own
                else:  # a composite family's cutpoint block is diagonal
                    out[p + k] += own * (
                        own * meat.band[k * (meat.bandwidth + 1)]
                        + 2 * dot(v, meat.cross + k * p, p)
                    )
        return 0

    cdef void invert_band(self, double* out) noexcept nogil:
        """The entries of the cutpoint block's inverse that lie in the band (Takahashi, 1973)."""
        cdef Py_ssize_t j, k, h, stop
        cdef double value
        for k in reversed(range(self.m)):
            stop = min(k + 1 + self.bandwidth, self.m)
            for h in reversed(range(k, stop)):
                value = 1 / self.pivot(k) if h == k else 0
                for j in range(k + 1, stop):
                    value -= (
                        self.entry(self.band, j, k)[0] * self.entry(out, max(j, h), min(j, h))[0]
                    )
                self.entry(out, h, k)[0] = value

    cdef double slope_variance(
        self, double* v, Py_ssize_t first, const Sums* meat
    ) noexcept nogil:
        """Of v . slopes. With `meat`, v is left multiplied by the inverse Hessian."""
        cdef Py_ssize_t j
        cdef const double* row
        cdef double result = 0
        self.forward(v, first)
        if meat == NULL:
            return dot(v, v, self.n_slopes)
        self.backward(v)
        for j in range(self.n_slopes):
            row = meat.gram + j * self.n_slopes
            result += v[j] * (2 * dot(row, v, j) + row[j] * v[j])
        return result
