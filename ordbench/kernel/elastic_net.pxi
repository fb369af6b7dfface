# The elastic net, by proximal Newton steps (Lee, Sun and Saunders, 2014): each step goes to
# the minimum of the loss's quadratic model plus the exact L1 term.

from libc.math cimport copysign

cdef int SWEEPS_PER_ROUND = 20  # of coordinate descent, before an exact solve is worth trying
cdef int MOST_ROUNDS = 50
cdef double ROUND_NANOSECONDS = 2e7  # by the kernel's estimate, for one round's exact solves
# A sweep that gains this share of the first one's gain ends the descent. The step then has
# about three digits, and Newton's next steps supply the rest.
cdef double LAST_SWEEP_GAIN = 1e-8


@cython.final
cdef class ElasticNet(Penalty):
    """alpha (l1_ratio |slopes|_1 + (1 - l1_ratio) / 2 |slopes|^2), on slopes times `spread`."""

    cdef double l1_ratio

    def __init__(self, double alpha, double l1_ratio, spread=None):
        Penalty.__init__(self, alpha, spread)
        self.l1_ratio, self.smooth = l1_ratio, False

    cdef System system(self, Py_ssize_t bandwidth, bint hessian_free):
        return OrthantSystem(self, bandwidth) if hessian_free else ProximalSystem(self, bandwidth)

    cdef inline double threshold(self, Py_ssize_t j) noexcept nogil:
        return self.alpha * self.l1_ratio * self.factor[j]

    cdef double add(self, const double* theta, Sums* s, bint second) noexcept nogil:
        cdef Py_ssize_t j
        cdef double value = 0, ridge = self.alpha * (1 - self.l1_ratio)
        for j in range(self.design.n_slopes):
            value += add_ridge(ridge * self.factor[j] ** 2, theta, j, s, second)
            value += self.threshold(j) * fabs(theta[j])
        return value

    cdef double nonsmooth_change(self, const double* theta, const double* step) noexcept nogil:
        cdef Py_ssize_t j
        cdef double change = 0
        for j in range(self.design.n_slopes):
            if theta[j] * (theta[j] + step[j]) > 0:  # a difference would lose a small step
                change += copysign(self.threshold(j), theta[j]) * step[j]
            else:
                change += self.threshold(j) * (fabs(theta[j] + step[j]) - fabs(theta[j]))
        return change


@cython.final
cdef class ProximalSystem(System):
    """Keeps the slopes' whole Schur complement in `factor`, for coordinate descent."""

    cdef ElasticNet penalty
    cdef double* residual  # minus the quadratic model's gradient, at the step so far

    def __init__(self, ElasticNet penalty, Py_ssize_t bandwidth):
        System.__init__(self, penalty.design.n_slopes, penalty.design.m, bandwidth)
        self.penalty, self.residual = penalty, self.doubles(self.n_slopes)

    cdef int factorise(self, const Sums* s) except -1 nogil:
        cdef Py_ssize_t i, j, p = self.n_slopes
        self.eliminate_cutpoints(s)
        for j in range(p):
            for i in range(j):
                self.factor[i * p + j] = self.factor[j * p + i]
            self.factor[j * p + j] = max(
                self.factor[j * p + j], WEAK_PIVOT * s.gram[j * p + j] + LEAST_PIVOT
            )
        return 0

    cdef int solve(self, const double* theta, const double* gradient, double* step) except -1 nogil:
        cdef double first, spent
        cdef int sweep
        self.reduce(gradient, self.residual)
        fill(step, self.n_slopes, 0.0)
        first = self.sweep(theta, step)
        for sweep in range(1, MOST_ROUNDS * SWEEPS_PER_ROUND):
            if not self.sweep(theta, step) > LAST_SWEEP_GAIN * first:
                break
            if sweep % SWEEPS_PER_ROUND == 0:
                with gil:
                    spent = 0
                    while spent < ROUND_NANOSECONDS and self.solve_active(theta, step, &spent):
                        pass
        self.solve_cutpoints(gradient, step)
        return 0

    cdef inline void move(self, Py_ssize_t j, double to, double* step) noexcept nogil:
        add_scaled(step[j] - to, self.factor + j * self.n_slopes, self.n_slopes, self.residual)
        step[j] = to

    cdef double sweep(self, const double* theta, double* step) noexcept nogil:
        """Minimise along each slope in turn, and return about twice the gain."""
        cdef Py_ssize_t j
        cdef double curvature, pull, threshold, to, gain = 0
        for j in range(self.n_slopes):
            curvature, threshold = self.factor[j * self.n_slopes + j], self.penalty.threshold(j)
            pull = self.residual[j] + curvature * (theta[j] + step[j])
            to = -theta[j]  # which makes the slope exactly 0
            if fabs(pull) > threshold and not self.dropped[j]:
                to = step[j] + (self.residual[j] - copysign(threshold, pull)) / curvature
            if to != step[j]:
                gain += curvature * (to - step[j]) ** 2
                self.move(j, to, step)
        return gain

    cdef int solve_active(self, const double* theta, double* step, double* spent) except -1:
        """Head for the exact minimum over the slopes that are not 0. Return if one hit 0 first.

        Coordinate descent alone is slow where columns are strongly correlated.
        """
        cdef Py_ssize_t a, b, j, n = 0, stop = -1, p = self.n_slopes
        cdef Arena scratch = Arena()
        cdef Py_ssize_t* active = <Py_ssize_t*> scratch.reserve(p * sizeof(Py_ssize_t))
        cdef double* direction = scratch.doubles(p)
        cdef double length = 1, slope
        for j in range(p):
            active[n] = j
            n += theta[j] + step[j] != 0
        cdef System part = System(n, 0, 0)
        cdef double* gram = scratch.doubles(n * n)
        for a in range(n):
            j = active[a]
            for b in range(a + 1):
                gram[a * n + b] = self.factor[j * p + active[b]]
            gram[a * n + a] *= 1 + COLLINEAR  # then a step along collinear columns ends at a 0
            slope = theta[j] + step[j]
            direction[a] = self.residual[j] - copysign(self.penalty.threshold(j), slope)
        memcpy(part.factor, gram, n * n * sizeof(double))
        part.cholesky(gram)
        part.forward(direction, 0)
        part.backward(direction)
        for a in range(n):
            slope = theta[active[a]] + step[active[a]]
            if slope * (slope + length * direction[a]) < 0:
                length, stop = -slope / direction[a], a
        for a in range(0 if part.weak else n):
            j = active[a]
            self.move(j, -theta[j] if a == stop else step[j] + length * direction[a], step)
        spent[0] += factorising_cost(n)
        return stop >= 0 and not part.weak
