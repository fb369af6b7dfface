# Penalties, stated in the caller's units and added on the scale of the centred, scaled columns.

# Keeps the strength finite for a column in tiny units, whose slope is then 0.
cdef double LARGEST_SHRINK = 1e140


cdef inline double add_ridge(
    double strength, const double* theta, Py_ssize_t j, Sums* s, bint second
) noexcept nogil:
    s.gradient[j] += strength * theta[j]
    if second:
        s.gram[j * s.stride + j] += strength
    return 0.5 * strength * theta[j] * theta[j]


cdef class Penalty(Arena):
    """alpha / 2 times the sum of the squared slopes, each multiplied by its column's `spread`."""

    cdef public double alpha  # it may be changed, though not to or from 0, before Model.refit
    cdef object spread
    cdef Design design
    cdef double* factor  # what is penalised is our slope times this
    cdef bint positive  # whether it keeps every slope finite
    cdef bint smooth
    cdef bint keeps_constants  # whether a constant column can have a slope other than 0

    def __init__(self, double alpha=0, spread=None):
        self.alpha, self.spread = alpha, spread
        self.positive, self.smooth = alpha > 0, True

    cdef int prepare(self, Design design) except -1:
        cdef const double[:] spread = self.spread
        cdef Py_ssize_t j
        self.design, self.factor = design, self.doubles(design.n_slopes)
        for j in range(design.n_slopes):
            self.factor[j] = min(
                design.shrink[j] * (1 if self.spread is None else spread[design.column[j]]),
                LARGEST_SHRINK,
            )
        return 0

    cdef System system(self, Py_ssize_t bandwidth, bint hessian_free):
        """Make the linear system that gives steps under this penalty."""
        if hessian_free:
            return HessianFreeSystem(self.design, bandwidth)
        return System(self.design.n_slopes, self.design.m, bandwidth)

    cdef double add(self, const double* theta, Sums* s, bint second) noexcept nogil:
        """Return the penalty, and add the derivatives of its smooth part."""
        cdef Py_ssize_t j
        cdef double value = 0
        for j in range(self.design.n_slopes if self.alpha else 0):
            value += add_ridge(self.alpha * self.factor[j] ** 2, theta, j, s, second)
        return value

    cdef double nonsmooth_change(self, const double* theta, const double* step) noexcept nogil:
        """What a whole step adds to the part that `add` does not differentiate."""
        return 0


@cython.final
cdef class CoupledPenalty(Penalty):
    """alpha / 2 times b' among b, for the m slopes b of each column. All must be non-parallel."""

    cdef const double[:, ::1] among
    cdef double* pull

    def __init__(self, double alpha, among, spread=None):
        Penalty.__init__(self, alpha, spread)
        self.among = among

    cdef int prepare(self, Design design) except -1:
        self.pull = self.doubles(design.q)
        return Penalty.prepare(self, design)

    cdef double add(self, const double* theta, Sums* s, bint second) noexcept nogil:
        cdef Py_ssize_t j, k, h, q = self.design.q
        cdef double value = 0
        for k in range(self.design.m):
            fill(self.pull, q, 0.0)
            for h in range(self.design.m):
                add_scaled(self.alpha * self.among[k, h], theta + h * q, q, self.pull)
            for j in range(q):
                self.pull[j] *= self.factor[j] ** 2
            add_scaled(1.0, self.pull, q, s.gradient + k * q)
            value += 0.5 * dot(self.pull, theta + k * q, q)
            for h in range(0 if s.stride else k, k + 1 if second else 0):
                for j in range(q):
                    s.gram[(k * q + j) * s.stride + h * q + j] += (
                        self.alpha * self.among[k, h] * self.factor[j] ** 2
                    )
        return value


@cython.final
cdef class ContrastPenalty(Penalty):
    """alpha / 2 times the sum of the squares of some linear combinations of the parameters.

    Combination i gives the slopes `index[ends[i - 1]:ends[i]]`, in increasing order, the
    matching `weights`. It also takes in the cutpoint `cutpoint[i]`, unless that is -1.
    """

    cdef const Py_ssize_t[::1] ends, index, cutpoint
    cdef const double[::1] weights
    cdef double* scaled  # the weights, for our slopes

    def __init__(self, double alpha, ends, index, weights, cutpoint, bint keeps_constants):
        Penalty.__init__(self, alpha)
        self.ends, self.index, self.weights, self.cutpoint = ends, index, weights, cutpoint
        self.keeps_constants = keeps_constants

    cdef int prepare(self, Design design) except -1:
        cdef Py_ssize_t i, a = 0, j
        Penalty.prepare(self, design)
        self.scaled = self.doubles(self.index.shape[0])
        for i in range(self.ends.shape[0]):
            while a < self.ends[i]:
                j = self.index[a]
                self.scaled[a] = self.weights[a] * self.factor[j]
                if self.cutpoint[i] >= 0:  # such a combination must list every slope
                    self.scaled[a] += design.centre[j]
                a += 1
        return 0

    cdef double add(self, const double* theta, Sums* s, bint second) noexcept nogil:
        cdef Py_ssize_t i, a, b, k, start, slopes = self.design.n_slopes
        cdef double value = 0, combination, weight
        for i in range(self.ends.shape[0]):
            start, k = self.ends[i - 1] if i else 0, self.cutpoint[i]
            combination = theta[slopes + k] if k >= 0 else 0
            for a in range(start, self.ends[i]):
                combination += self.scaled[a] * theta[self.index[a]]
            value += 0.5 * self.alpha * combination * combination
            for a in range(start, self.ends[i]):
                weight = self.alpha * self.scaled[a]
                s.gradient[self.index[a]] += weight * combination
                if not second or (k >= 0 and not s.stride):  # that would overstate the ridge
                    continue
                for b in range(start if s.stride else a, a + 1):
                    s.gram[self.index[a] * s.stride + self.index[b]] += weight * self.scaled[b]
                if k >= 0:
                    s.cross[k * slopes + self.index[a]] += weight
            if k >= 0:
                s.gradient[slopes + k] += self.alpha * combination
                s.band[k * (s.bandwidth + 1)] += self.alpha * second
        return value
