# The Newton system. Its cutpoint block is a band matrix, and is eliminated first. With a narrow
# band, factorising, solving and the variances all cost time linear in the classes; with a
# bandwidth of m - 1 the system is dense.

# A pivot below this share of its diagonal entry is rounding error.
cdef double WEAK_PIVOT = 1e-14
cdef double LEAST_PIVOT = 1e-280  # its square root and inverse stay finite

cdef enum:
    PANEL = 96  # columns that BLAS factorises or solves for at once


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
        self.n_slopes, self.m, self.bandwidth = n_slopes, m, bandwidth
        self.size = m * (bandwidth + 1) + (m + 1 + n_slopes) * n_slopes
        self.band = self.doubles(self.size)
        self.multiplier = self.band + m * (bandwidth + 1)
        self.inverse_diagonal = self.multiplier + m * n_slopes
        self.factor = self.inverse_diagonal + n_slopes
        self.dropped = <char*> self.zeroed(n_slopes)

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

    cdef void factorise_band(self, const Sums* s) noexcept nogil:
        cdef Py_ssize_t j, k, h, first
        cdef double* L = self.band
        cdef double value, pivot
        self.weak = self.indefinite = False
        self.smallest_pivot = 1
        for k in range(self.m):
            first, pivot = max(k - self.bandwidth, 0), self.entry(s.band, k, k)[0]
            for h in range(first, k):
                value = self.entry(s.band, k, h)[0]
                for j in range(first, h):
                    value -= self.entry(L, k, j)[0] * self.entry(L, h, j)[0] * self.pivot(j)
                self.entry(L, k, h)[0] = value / self.pivot(h)
                pivot -= self.entry(L, k, h)[0] * value
            self.entry(L, k, k)[0] = self.usable(pivot, self.entry(s.band, k, k)[0])

    cdef inline double pivot(self, Py_ssize_t k) noexcept nogil:
        return self.entry(self.band, k, k)[0]

    # These two in turn multiply m rows of n values by the cutpoint block's inverse.

    cdef inline void forward_band(self, double* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t k, h
        for k in range(self.m):
            for h in range(max(k - self.bandwidth, 0), k):
                add_scaled(-self.entry(self.band, k, h)[0], rows + h * n, n, rows + k * n)

    cdef inline void backward_band(self, double* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t j, k, h
        cdef double pivot
        for k in reversed(range(self.m)):
            pivot = self.pivot(k)
            for j in range(k * n, (k + 1) * n):
                rows[j] /= pivot
            for h in range(k + 1, min(k + 1 + self.bandwidth, self.m)):
                add_scaled(-self.entry(self.band, h, k)[0], rows + h * n, n, rows + k * n)

    cdef void eliminate_cutpoints(self, const Sums* s) noexcept nogil:
        """Set `band` and `multiplier`, and leave the Schur complement in `factor`."""
        cdef Py_ssize_t j, k, p = self.n_slopes
        cdef const double* row
        self.factorise_band(s)
        memcpy(self.multiplier, s.cross, self.m * p * sizeof(double))
        self.forward_band(self.multiplier, p)
        for j in range(p):
            memcpy(self.factor + j * p, s.gram + j * p, (j + 1) * sizeof(double))
            for k in range(self.m):
                row = self.multiplier + k * p
                add_scaled(-row[j] / self.pivot(k), row, j + 1, self.factor + j * p)
        self.backward_band(self.multiplier, p)

    cdef void cholesky(self, const double* gram) noexcept nogil:
        """Factorise `factor` in place. Pivots are judged against the diagonal of `gram`."""
        # In column order, so that of several collinear columns the last is dropped. LAPACK's
        # own routine would stop there, so BLAS does only the work between diagonal blocks.
        cdef Py_ssize_t i, j, panel, first, width, p = self.n_slopes
        cdef char ignored[BLAS_SIZE]
        cdef double* corner
        cdef const double* done  # the columns to its left
        if p < BLAS_SIZE:
            self.factorise_corner(gram, Span(0, p), ignored)
        for panel in range((p + PANEL - 1) // PANEL if p >= BLAS_SIZE else 0):
            first = panel * PANEL
            corner, width = self.factor + first * p + first, min(<Py_ssize_t> PANEL, p - first)
            done = corner - first
            add_products(-1.0, done, p - first, done, width, p, first, corner, p)
            self.factorise_corner(gram, Span(first, width), ignored)
            solve_triangle(corner, width, False, corner + width * p, p - first - width, p)
            for j in range(width):
                for i in range(width, p - first if ignored[j] else 0):
                    corner[i * p + j] = 0

    cdef void factorise_corner(self, const double* gram, Span slopes, char* ignored) noexcept nogil:
        """Factorise a diagonal block. A column that is dropped or weak is `ignored` by the rest."""
        cdef Py_ssize_t i, j, first, slope, n = slopes.n, p = self.n_slopes
        cdef double* L = self.factor + slopes.start * (p + 1)
        cdef double* panel
        cdef double pivot, diagonal, scale
        for first in range(0, n, 4):
            panel = L + first * p
            add_panel(-1.0, panel, n - first, panel, min(4, n - first), p, first, panel + first, p)
            for j in range(first, min(first + 4, n)):
                for i in range(j, n):
                    L[i * p + j] -= dot(L + i * p + first, L + j * p + first, j - first)
                slope = slopes.start + j
                pivot, diagonal = L[j * p + j], gram[slope * (p + 1)]
                if self.drop_below > 0 and pivot <= self.drop_below * diagonal:
                    self.dropped[slope] = True
                L[j * p + j], self.inverse_diagonal[slope] = 1, 0
                if not self.dropped[slope]:
                    self.smallest_pivot = min(
                        self.smallest_pivot, pivot / diagonal if diagonal else 0
                    )
                    L[j * p + j] = sqrt(self.usable(pivot, diagonal))
                    self.inverse_diagonal[slope] = 1 / L[j * p + j]
                scale = self.inverse_diagonal[slope] if pivot > WEAK_PIVOT * diagonal else 0
                ignored[j] = scale == 0
                for i in range(j + 1, n):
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

    cdef void substitute(
        self, double* vectors, Py_ssize_t count, Py_ssize_t first, bint transposed
    ) noexcept nogil:
        """`forward`, or if transposed `backward`, for each of several vectors."""
        cdef Py_ssize_t i, j, p = self.n_slopes
        if p >= BLAS_SIZE:
            solve_triangle(
                self.factor + first * (p + 1), p - first, transposed, vectors + first, count, p
            )
        for i in range(count):
            if p >= BLAS_SIZE:
                for j in range(p):
                    vectors[i * p + j] = 0 if self.dropped[j] else vectors[i * p + j]
            elif transposed:
                self.backward(vectors + i * p)
            else:
                self.forward(vectors + i * p, first)

    cdef void solve_cutpoints(self, const double* gradient, double* step) noexcept nogil:
        """Complete a step whose slopes are set."""
        cdef Py_ssize_t k, p = self.n_slopes
        cdef double* cuts = step + p
        for k in range(self.m):
            cuts[k] = -gradient[p + k]
        self.forward_band(cuts, 1)
        self.backward_band(cuts, 1)
        for k in range(self.m):
            cuts[k] -= dot(self.multiplier + k * p, step, p)
