# Hessian-free steps under an L1 penalty, which is linear as long as no slope changes its sign.
# As in Bertsekas's two-metric projection, a diagonal step decides which slopes go to 0, and the
# others take a quasi-Newton step that stops at 0.

cdef int MOST_SHORTENINGS = 30


@cython.final
cdef class OrthantSystem(HessianFreeSystem):
    cdef ElasticNet penalty
    cdef double* scale  # `inverse_diagonal` as it is where no slope is held
    cdef double* sign  # that a slope may take; 0 if it is held

    def __init__(self, ElasticNet penalty, Py_ssize_t bandwidth):
        HessianFreeSystem.__init__(self, penalty.design, bandwidth)
        self.penalty = penalty
        self.scale, self.sign = self.doubles(self.n_slopes), self.doubles(self.n_slopes)

    cdef int factorise(self, const Sums* s) except -1 nogil:
        HessianFreeSystem.factorise(self, s)
        memcpy(self.scale, self.inverse_diagonal, self.n_slopes * sizeof(double))
        return 0

    cdef int solve(self, const double* theta, const double* gradient, double* step) except -1 nogil:
        cdef Py_ssize_t j, n = self.n_parameters
        cdef double pull, threshold
        cdef int _
        self.arrive(theta, gradient)
        for j in range(n):
            step[j] = -gradient[j]
        for j in range(self.n_slopes):
            pull = (self.curvature[j] + self.ridge[j]) * theta[j] - gradient[j]
            threshold, self.sign[j] = self.penalty.threshold(j), copysign(1, pull)
            if fabs(pull) <= threshold or pull * theta[j] < 0 or self.dropped[j]:
                self.sign[j] = step[j] = 0
            step[j] -= self.sign[j] * threshold
            self.inverse_diagonal[j] = self.scale[j] if self.sign[j] else 0
        self.apply_inverse(step)
        for _ in range(MOST_SHORTENINGS):  # stopping some slopes may spoil the others' step
            for j in range(self.n_slopes):
                step[j] = step[j] if self.sign[j] * (theta[j] + step[j]) > 0 else -theta[j]
            if dot(gradient, step, n) + self.penalty.nonsmooth_change(theta, step) <= 0:
                break
            for j in range(n):
                if j >= self.n_slopes or step[j] != -theta[j]:
                    step[j] /= 2
        return 0
