# Steps by preconditioned conjugate gradients, for models with too many slopes to form a Hessian.
# A product with the Hessian is a difference of two gradients, so any family can use them.

cdef double DIFFERENCE_STEP = 1e-6  # in the score: both errors of the difference are then small
# The share of the residual that a solve leaves. It starts loose, since Newton's first steps
# are rough anyway, and tightens with the square root of the gradient (Nocedal and Wright, 7.1).
cdef double LOOSEST_FORCING = 0.3, TIGHTEST_FORCING = 0.003, ROUGH_FORCING = 0.5
cdef int MOST_PRODUCTS = 250  # in one solve


@cython.final
cdef class HessianFreeSystem(System):
    """Its preconditioner is the Hessian with only the diagonal of the slopes' Schur complement.

    A non-parallel column's slopes are also taken to be correlated as the cutpoints are.
    Its `smallest_pivot` is a lower bound, from the ridge. A gradient with no entry above
    `gradient_tol`, for each unit of weight, gives a step of 0, and makes every solve rough.
    """

    cdef Objective objective  # its own, so that the iteration's sums stay as they are
    cdef Py_ssize_t q
    cdef double gradient_tol, first_residual
    cdef double* residual
    cdef double* preconditioned  # minus the preconditioner's inverse times the residual
    cdef double* direction
    cdef double* product
    cdef double* point

    def __init__(self, Objective objective, double gradient_tol):
        cdef Py_ssize_t p = objective.family.design.n_slopes, m = objective.family.m
        self.allocate(p, m, objective.sums.bandwidth, 0)
        self.objective, self.gradient_tol = objective, gradient_tol
        self.q = objective.family.design.q
        self.residual, self.preconditioned = self.doubles(p + m), self.doubles(p + m)
        self.direction, self.product = self.doubles(p + m), self.doubles(p + m)
        self.point = self.doubles(p + m)

    cdef int factorise(self, const Sums* s) except -1 nogil:
        cdef Py_ssize_t j
        cdef double pivot, ridge
        self.eliminate_cutpoints(s)
        for j in range(self.n_slopes):
            ridge = self.objective.penalty.alpha * self.objective.penalty.factor[j] ** 2
            pivot = max(self.factor[j], WEAK_PIVOT * s.gram[j] + LEAST_PIVOT)
            self.inverse_diagonal[j] = 0 if self.dropped[j] else 1 / sqrt(pivot)
            if j < self.m * self.q:
                self.inverse_diagonal[j] *= sqrt(s.band[j // self.q * (self.bandwidth + 1)])
            if not self.dropped[j]:
                self.smallest_pivot = min(self.smallest_pivot, ridge / s.gram[j])
        return 0

    cdef double precondition(self) noexcept nogil:
        """Set `preconditioned`, and return the residual's squared length in its norm."""
        cdef Py_ssize_t j
        self.reduce(self.residual, self.preconditioned)
        for j in range(self.n_slopes):
            self.preconditioned[j] *= self.inverse_diagonal[j]
        self.decorrelate(self.preconditioned)
        for j in range(self.n_slopes):
            self.preconditioned[j] *= self.inverse_diagonal[j]
        self.solve_cutpoints(self.residual, self.preconditioned)
        return -dot(self.residual, self.preconditioned, self.n_slopes + self.m)

    cdef void decorrelate(self, double* v) noexcept nogil:
        """Solve the cutpoint block for each non-parallel column's slopes."""
        cdef Py_ssize_t j, k, h, q = self.q
        for k in range(self.m if q else 0):
            for h in range(max(k - self.bandwidth, 0), k):
                add_scaled(-self.entry(self.band, k, h)[0], v + h * q, q, v + k * q)
        for k in reversed(range(self.m if q else 0)):
            for j in range(k * q, (k + 1) * q):
                v[j] /= self.pivot(k)
            for h in range(k + 1, min(k + 1 + self.bandwidth, self.m)):
                add_scaled(-self.entry(self.band, h, k)[0], v + h * q, q, v + k * q)

    cdef int multiply(self, const double* theta, const double* gradient) except -1 nogil:
        """product = H direction."""
        cdef Py_ssize_t j, n = self.n_slopes + self.m
        cdef double length = DIFFERENCE_STEP / sqrt(dot(self.direction, self.direction, n))
        for j in range(n):
            self.point[j] = theta[j] + length * self.direction[j]
        self.objective.evaluate(self.point, GRADIENT)
        for j in range(n):
            self.product[j] = (self.objective.sums.gradient[j] - gradient[j]) / length
        return 0

    cdef int solve(self, const double* theta, const double* gradient, double* step) except -1 nogil:
        cdef Py_ssize_t j, n = self.n_slopes + self.m
        cdef double size, enough, curvature, last, largest = 0
        cdef int count
        fill(step, n, 0.0)
        for j in range(n):
            largest = max(largest, fabs(gradient[j]))
        self.weak = False
        if largest <= self.gradient_tol * self.objective.weight:
            return 0
        memcpy(self.residual, gradient, n * sizeof(double))
        size = self.precondition()
        self.first_residual = max(self.first_residual, size)
        enough = size * min(
            max(sqrt(size / self.first_residual), TIGHTEST_FORCING ** 2), LOOSEST_FORCING ** 2
        )
        if self.gradient_tol:
            enough = size * ROUGH_FORCING ** 2
        memcpy(self.direction, self.preconditioned, n * sizeof(double))
        for count in range(MOST_PRODUCTS if size > 0 else 0):
            self.multiply(theta, gradient)
            curvature = dot(self.direction, self.product, n)
            if not curvature > 0:  # lost in rounding
                add_scaled(count == 0, self.direction, n, step)
                break
            add_scaled(size / curvature, self.direction, n, step)
            add_scaled(size / curvature, self.product, n, self.residual)
            last, size = size, self.precondition()
            if size <= enough:
                break
            for j in range(n):
                self.direction[j] = self.preconditioned[j] + size / last * self.direction[j]
        self.weak = size > enough
        return 0
