# Steps by limited-memory BFGS (Nocedal and Wright, 7.2), for models whose Hessian costs many
# passes. Its preconditioner has the right size but for a few stiff directions, which the pairs
# learn. So it is scaled down only once they are too few to hold those.

cdef enum:
    FEWEST_PAIRS = 8
    MOST_PAIRS = 40
    ENTRIES_PER_PAIR = 24  # of a column of X; the pairs then cost a fraction of a pass

# Where columns outnumber rows, most directions have no curvature but the ridge's, and steps in
# the ridge's own metric never enter those. So only columns that stand out get a scale of their
# own: about this many for each row.
cdef double SCALED_SHARE = 0.5
cdef int LEVEL_ITERATIONS = 6
cdef double LEAST_VARIANCE = 1e-12  # as a share of the mean square; less is rounding error


# A move of the parameters, and the change in the gradient that it made.
cdef struct Pair:
    double* move
    double* change
    double inverse_product  # of the two
    double stiffness  # the curvature that it found, over the preconditioner's


cdef class HessianFreeSystem(System):
    """Its preconditioner has the cutpoints' block, and treats the columns as uncorrelated.

    A non-parallel column's slopes are taken to be correlated as the cutpoints are.
    """

    cdef Design design
    cdef double* mean  # of each column, with the rows' second derivatives as weights
    cdef double* curvature  # the loss's, along each slope of a centred column
    cdef double* ridge  # the penalty's
    cdef Py_ssize_t n_parameters, most_pairs, n_pairs
    cdef Pair pairs[MOST_PAIRS]  # oldest first
    cdef double* last  # the parameters and their gradient
    cdef bint has_last

    def __init__(self, Design design, Py_ssize_t bandwidth):
        cdef Py_ssize_t i, p = design.n_slopes, n = p + design.m
        self.design, self.n_slopes, self.m, self.bandwidth = design, p, design.m, bandwidth
        self.band, self.mean = self.doubles(design.m * (bandwidth + 1)), self.doubles(design.rows.p)
        self.inverse_diagonal, self.dropped = self.doubles(p), <char*> self.zeroed(p)
        self.curvature, self.ridge = self.doubles(p), self.doubles(p)
        self.n_parameters = n
        self.most_pairs = min(
            max(design.rows.n_entries // (ENTRIES_PER_PAIR * design.rows.p), FEWEST_PAIRS),
            MOST_PAIRS,
        )
        self.last = self.unset(2 * n * (self.most_pairs + 1))
        for i in range(self.most_pairs):
            self.pairs[i] = Pair(self.last + 2 * n * (i + 1), self.last + 2 * n * (i + 1) + n, 0, 0)

    cdef int factorise(self, const Sums* s) except -1 nogil:
        cdef Py_ssize_t j, column, q = self.design.q, p = self.design.rows.p
        cdef double total = s.cross[0] + LEAST_PIVOT, square, level
        self.factorise_band(s)
        for j in range(self.n_slopes):
            column = self.design.column[j]
            self.mean[column], square = s.cross[1 + column] / total, s.cross[1 + p + column] / total
            self.curvature[j] = max(square - self.mean[column] ** 2, LEAST_VARIANCE * square) * (
                self.entry(s.band, j // q, j // q)[0] if j < self.m * q else total
            )
            self.ridge[j] = s.gram[j]
        level = self.common_level()
        for j in range(self.n_slopes):
            square = max(self.curvature[j], level * self.ridge[j]) + self.ridge[j] + LEAST_PIVOT
            if j < self.m * q:
                square /= self.entry(s.band, j // q, j // q)[0] + LEAST_PIVOT
            self.inverse_diagonal[j] = 0 if self.dropped[j] else 1 / sqrt(square)
        return 0

    cdef double common_level(self) noexcept nogil:
        """The curvature, in ridges, that the columns which do not stand out are all given."""
        cdef double level = INFINITY, below, room, ratio
        cdef double scaled = SCALED_SHARE * self.design.rows.n / self.design.rows.p
        cdef Py_ssize_t j
        cdef int _
        if scaled >= 1 or not self.ridge[0] > 0:
            return 0
        for _ in range(LEVEL_ITERATIONS):  # solves sum(min(ratio / level, 1)) = room
            below, room = 0, scaled * self.n_slopes
            for j in range(self.n_slopes):
                ratio = self.curvature[j] / (self.ridge[j] + LEAST_PIVOT)
                below += ratio if ratio < level else 0
                room -= 0 if ratio < level else 1
            level = below / max(room, 1.0)
        return level

    cdef void precondition(self, double* v) noexcept nogil:
        """Multiply v by the preconditioner's inverse."""
        cdef Py_ssize_t j, k, q = self.design.q, first = self.design.first_parallel
        cdef Py_ssize_t n_parallel = self.design.parallel.n
        cdef double* cuts = v + self.n_slopes
        cdef double shared
        for k in range(self.m):
            add_scaled(cuts[k], self.mean, q, v + k * q)
        add_scaled(total(cuts, self.m), self.mean + q, n_parallel, v + first)
        for j in range(self.n_slopes):
            v[j] *= self.inverse_diagonal[j]
        if q:
            self.forward_band(v, q)
            self.backward_band(v, q)
        for j in range(self.n_slopes):
            v[j] *= self.inverse_diagonal[j]
        self.forward_band(cuts, 1)
        self.backward_band(cuts, 1)
        shared = dot(self.mean + q, v + first, n_parallel)
        for k in range(self.m):
            cuts[k] += shared + dot(self.mean, v + k * q, q)

    cdef int solve(self, const double* theta, const double* gradient, double* step) except -1 nogil:
        cdef Py_ssize_t j
        self.arrive(theta, gradient)
        for j in range(self.n_parameters):
            step[j] = -gradient[j]
        self.apply_inverse(step)
        return 0

    cdef void arrive(self, const double* theta, const double* gradient) noexcept nogil:
        if self.has_last:
            self.remember(theta, gradient)
        memcpy(self.last, theta, self.n_parameters * sizeof(double))
        memcpy(self.last + self.n_parameters, gradient, self.n_parameters * sizeof(double))
        self.has_last = True

    cdef void apply_inverse(self, double* v) noexcept nogil:
        """Multiply v by what the pairs make of the Hessian's inverse."""
        cdef Py_ssize_t i, n = self.n_parameters
        cdef double share[MOST_PAIRS]
        cdef const Pair* pair
        for i in reversed(range(self.n_pairs)):
            pair = &self.pairs[i]
            share[i] = pair.inverse_product * dot(pair.move, v, n)
            add_scaled(-share[i], pair.change, n, v)
        self.precondition(v)
        if self.n_pairs == self.most_pairs:
            rescale(1 / max(self.pairs[self.n_pairs - 1].stiffness, 1.0), n, v)
        for i in range(self.n_pairs):
            pair = &self.pairs[i]
            add_scaled(share[i] - pair.inverse_product * dot(pair.change, v, n), pair.move, n, v)

    cdef void remember(self, const double* theta, const double* gradient) noexcept nogil:
        """Keep the pair that led here, if it is convex. If there was no move, start afresh."""
        cdef Py_ssize_t j, n = self.n_parameters
        cdef double product
        if self.n_pairs == self.most_pairs:
            self.forget_one()
        cdef Pair* pair = &self.pairs[self.n_pairs]
        for j in range(n):
            pair.move[j], pair.change[j] = theta[j] - self.last[j], gradient[j] - self.last[n + j]
        for j in range(self.n_slopes):
            pair.change[j] = pair.change[j] if pair.move[j] else 0  # a slope that is held at 0
        memcpy(self.last, pair.change, n * sizeof(double))  # which is free until it is next set
        self.precondition(self.last)
        product = dot(pair.move, pair.change, n)
        pair.inverse_product, pair.stiffness = 1 / product, dot(self.last, pair.change, n) / product
        self.n_pairs = self.n_pairs + (product > LEAST_PIVOT) if product else 0

    cdef void forget_one(self) noexcept nogil:
        """Forget the least stiff of the older half.

        The oldest pairs know the factors that many columns share. Without those, steps are
        hundreds of times too long until they are learnt again.
        """
        cdef Py_ssize_t i, chosen = 0
        for i in range(self.n_pairs // 2):
            chosen = i if self.pairs[i].stiffness < self.pairs[chosen].stiffness else chosen
        for i in range(chosen, self.n_pairs - 1):
            self.pairs[i], self.pairs[i + 1] = self.pairs[i + 1], self.pairs[i]
        self.n_pairs -= 1
