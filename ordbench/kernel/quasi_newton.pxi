# The iteration for a HessianFreeSystem. Its short steps prove less than Newton's: a direction
# that it has not met may be flat, as it is under separation or collinearity. So it also needs
# a ridge that bounds the error, or a second run that comes back to the same point.

cdef double BOUND_SLACK = 10  # in tolerances; the ridge's bound is seldom less loose than this
cdef double WEAKEST_RIDGE = 1e-6  # as a share of the curvature; a weaker one's bound is too loose
cdef double TIGHTEST_TOLERANCE = 1e-11  # changes of the gradient are noise not far below it
cdef double STALE_AFTER = 0.3  # the change of the scores that calls for a new preconditioner
cdef Py_ssize_t WIDE_BAND = 100  # so many coupled cutpoints make a new one cost more than it saves
cdef double UNSETTLED_STEP = 1e-3  # so long a step that gains nothing shows an exponential tail
cdef double RUNAWAY_STEP = 1e3  # and so does this, once the first steps have found the scale
cdef int FIRST_STEPS = 5
cdef double SHORTEST_RETRY = 0.02

# The second run starts where the scores have moved by SCATTER. It must come back to within RETURN
# of one slope's typical move, so a flat direction escapes notice with about that probability.
cdef double SCATTER = 0.5, RETURN = 1e-5
cdef double SETTLED = 0.01  # in tolerances: with so short a step it has ended somewhere else


@cython.final
cdef class QuasiNewton(Newton):
    cdef HessianFreeSystem free
    cdef double gradient_tol  # if positive, a mean gradient with no larger entry ends the fit
    cdef bint bounded  # whether the ridge bounds the error of every slope
    cdef double drift  # of the scores, since the preconditioner was made
    cdef double* home  # where the first run ended
    cdef double radius  # around it, during the second run; otherwise 0

    def __init__(self, Objective objective, HessianFreeSystem system, double gradient_tol):
        Newton.__init__(self, objective, system)
        self.free, self.gradient_tol = system, gradient_tol
        self.home = self.unset(self.n_parameters)

    cdef void reset(self, Goal goal) noexcept nogil:
        Newton.reset(self, goal)
        self.goal.tol, self.drift = max(goal.tol, TIGHTEST_TOLERANCE), 0
        self.free.n_pairs, self.free.has_last = 0, False

    cdef int factorise(self) except -1 nogil:
        cdef Py_ssize_t j
        cdef double curvature, ridge
        self.free.factorise(&self.objective.sums)
        self.bounded = self.objective.convex and self.objective.smooth
        for j in range(self.n_slopes):
            curvature, ridge = self.free.curvature[j], self.free.ridge[j]
            self.unit[j] = max(self.unit[j], sqrt((curvature + ridge) / self.objective.weight))
            if ridge <= WEAKEST_RIDGE * curvature and not self.free.dropped[j]:
                self.bounded = False
        return False

    cdef Outcome check_convergence(self) noexcept nogil:
        cdef const State* s = &self.state
        if self.is_perfect():
            return PERFECT
        if not isfinite(s.decrement):
            return UNFINISHED
        if self.radius:
            if self.distance_from_home() <= self.radius:
                return CONVERGED
            if s.size <= SETTLED * self.goal.tol:
                return FLAT
        elif self.gradient_tol and self.gradient_is_small():
            fill(self.step, self.n_parameters, 0.0)  # it may be long, and no pass would check it
            return CONVERGED
        elif s.size <= self.goal.tol and (not self.bounded or self.bound_is_small()):
            return CONVERGED
        if s.size > UNSETTLED_STEP and s.decrement <= self.negligible():
            return FLAT
        if s.size > RUNAWAY_STEP and s.n_iter > FIRST_STEPS and not self.goal.finite:
            return FLAT
        return UNFINISHED if s.n_iter >= self.goal.max_iter else RUNNING

    cdef bint gradient_is_small(self) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.n_parameters):
            if fabs(self.objective.sums.gradient[j]) > self.gradient_tol * self.objective.weight:
                return False
        return True

    cdef bint bound_is_small(self) noexcept nogil:
        """Whether the step would be short even if the ridge were the only curvature."""
        cdef Py_ssize_t j
        cdef double bound = BOUND_SLACK * self.goal.tol, pull
        for j in range(self.n_slopes):
            pull = fabs(self.objective.sums.gradient[j]) * self.unit[j]
            if pull > bound * self.free.ridge[j] and not self.free.dropped[j]:
                return False
        return True

    cdef Pass next_pass(self) noexcept nogil:
        if self.free.bandwidth > WIDE_BAND:
            return GRADIENT
        self.drift += self.state.error
        if self.drift < STALE_AFTER or self.radius or self.state.n_iter == 0:  # it may be cut short
            return GRADIENT
        self.drift = 0
        return HESSIAN

    cdef double shorten(self, double length) noexcept nogil:
        """Go to the minimum of a parabola: correlated columns make first steps far too long."""
        cdef double promised = length * self.state.decrement
        cdef double share = promised / (2 * (self.objective.value - self.state.start + promised))
        return length * (max(share, SHORTEST_RETRY) if 0 < share < 0.5 else 0.5)

    cdef bint on_exponential_tail(self) noexcept nogil:
        return False

    # The second run.

    cdef int returns(self, int most_steps) except -1 nogil:
        """Whether a run from a scattered start ends where the last did. `theta` stays there."""
        cdef double move = SCATTER / sqrt(self.n_slopes), loss, value
        cdef int outcome
        self.goal.max_iter = self.state.n_iter + most_steps
        self.goal.tol = min(self.goal.tol / BOUND_SLACK, RETURN * move / sqrt(self.n_slopes))
        self.free.has_last, self.state.fresh = False, False
        self.objective.evaluate(self.theta, GRADIENT)
        if self.iterate() != CONVERGED:
            return False
        loss, value = self.objective.loss, self.objective.value
        memcpy(self.home, self.theta, self.n_parameters * sizeof(double))
        self.scatter(move)
        # A pair for this jump would lead straight back, along flat directions too.
        self.free.has_last, self.state.fresh = False, False
        self.radius = RETURN * move
        self.objective.evaluate(self.theta, GRADIENT)
        outcome = self.iterate()
        memcpy(self.theta, self.home, self.n_parameters * sizeof(double))
        self.objective.loss, self.objective.value, self.radius = loss, value, 0
        return outcome == CONVERGED

    cdef void scatter(self, double size) noexcept nogil:
        """Move the slopes by fixed, uniform pseudo-random amounts of this root mean square."""
        cdef unsigned long long state = 0
        cdef Py_ssize_t j, k, q = self.free.design.q
        cdef double move, shift
        for j in range(self.n_slopes):
            state = state * 6364136223846793005ULL + 1442695040888963407ULL  # Knuth's MMIX
            move = sqrt(12) * size * ((state >> 11) / 2.0 ** 53 - 0.5) / self.unit[j]
            move = 0 if self.free.dropped[j] else move
            shift = move * self.free.mean[self.free.design.column[j]]
            self.theta[j] += move
            for k in range(self.free.m):  # the cutpoints follow the mean score
                self.theta[self.n_slopes + k] += shift if j >= self.free.m * q or j // q == k else 0

    cdef double distance_from_home(self) noexcept nogil:
        """Of the slopes, after the next step."""
        cdef Py_ssize_t j
        cdef double squares = 0
        for j in range(self.n_slopes):
            squares += ((self.theta[j] + self.step[j] - self.home[j]) * self.unit[j]) ** 2
        return sqrt(squares)
