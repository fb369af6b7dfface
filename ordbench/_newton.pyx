"""Newton's method with a line search, for any family, penalty and linear system.

This file holds the iteration alone. What it minimises is an `Objective`, and what turns a
gradient into a step is a `System`. docs/kernel.md has the notation.
"""

cimport cython

include "kernel/parts.pxi"


cdef enum Outcome:
    CONVERGED
    PERFECT  # every row is classified rightly, which proves complete separation
    FLAT  # the loss has stopped falling while the steps have not shrunk
    UNFINISHED
    SINGULAR  # a pivot is so small that the caller should look for collinear columns
    RUNNING

OUTCOMES = ("converged", "perfect", "flat", "unfinished")

# A total loss below this gives every row a probability above 0.99.
cdef double PERFECT_LOSS = 0.01
# Near a finite optimum each step is far less than this share of the last. On an exponential
# tail, as under separation, steps keep their size, and each leaves 1/e = 0.37 of the slope.
cdef double SHRINKING = 0.3

# Armijo's rule: a step must gain this share of what its slope promises.
cdef double SUFFICIENT_DECREASE = 1e-4
cdef double ROUNDING = 1e-13  # the relative error of an objective summed over many rows
cdef int MOST_HALVINGS = 60  # by then a step is lost in rounding
cdef double LONGEST_RETRY = 20  # a change of score that takes a probability from 1/2 to 2e-9
cdef double LONGEST_STEP = 1e6  # in Newton steps; it bounds the passes spent on doubling
# Gains in the objective, for each unit of weight, that are no longer worth a step.
cdef double UNRESOLVED_GAIN = 1e-19  # a step this small moves scores by about 1e-9
cdef double SATURATED_GAIN = 1e-10  # under separation, the probability left to gain

# When to keep an old Hessian. These affect speed alone; test_passes.py counts the passes.
cdef double SLOWEST_CONTRACTION = 0.4  # an old Hessian must cut the error by at least this
cdef double STEPS_AFTER_HESSIAN = 1.5  # the gradient passes that follow a new one, on average
cdef double COSTLY_HESSIAN = 2.5  # in gradient passes; from here it pays to get closer first
cdef double CLOSE_ENOUGH = 0.03  # a Hessian taken here is 30 times as good as the old one
cdef double ERROR_PER_SIZE = 0.3  # a few rows may move by the whole step, though most do not

cdef double LEAST_DAMPING = 1e-6
cdef double FULL_DAMPING = 2  # from 1 up no family's Hessian is indefinite
cdef double DAMPING_DECAY = 4  # an iteration first tries this much less than the last needed

cdef enum:
    TRACE_LENGTH = 256  # later iterations are not recorded


cdef struct Record:
    double rows, objective, step, decrement, gradient_passes, hessian_passes


cdef struct Goal:
    double tol
    int max_iter
    bint finite  # a finite optimum is known to exist
    bint final_hessian  # the last Hessian must be taken at the optimum
    double singular_below  # the relative pivot that gives SINGULAR


cdef struct State:
    int n_iter
    bint fresh  # the Hessian was taken at the current point
    bint exact  # the factorised Hessian is undamped, and that of all the objective's rows
    double damping  # the last that an indefinite Hessian needed
    double start  # the objective where the step starts
    double decrement  # how fast the objective falls along the step
    double size  # the most that one parameter's step moves a typical score
    double error  # the root mean square error of the scores, judged by the decrement
    double contraction  # the share of the error that a step with this Hessian leaves
    double last_size, last_error
    double last_length  # of the last move, in Newton steps


cdef class Newton(Arena):
    """Minimises `objective`, from and into `theta`."""

    cdef Objective objective
    cdef System system
    cdef Py_ssize_t n_slopes, n_parameters
    cdef Goal goal
    cdef State state
    cdef double* theta
    cdef double* step
    cdef double* trial  # a point along the step
    cdef double* unit  # how far a unit of each parameter moves a typical score
    cdef Record* trace
    cdef int n_traced

    def __init__(self, Objective objective, System system):
        self.objective, self.system = objective, system
        self.n_slopes, self.n_parameters = system.n_slopes, system.n_slopes + system.m
        self.theta, self.step = self.doubles(self.n_parameters), self.doubles(self.n_parameters)
        self.trial, self.unit = self.doubles(self.n_parameters), self.doubles(self.n_parameters)
        self.trace = <Record*> self.reserve(TRACE_LENGTH * sizeof(Record))
        fill(self.unit, self.n_parameters, 1.0)

    cdef int begin(self, Goal goal) except -1 nogil:
        """Start at `theta`, with a new Hessian."""
        self.reset(goal)
        self.state.fresh = True
        return self.objective.evaluate(self.theta, HESSIAN)

    cdef int begin_factorised(self, Goal goal, double contraction, bint exact) except -1 nogil:
        """Start at `theta`, with the Hessian that the system already holds.

        One that is not `exact`, such as a sample's, can never end the iteration: only that
        of all rows rules out separation.
        """
        self.reset(goal)
        self.state.contraction, self.state.exact = contraction, exact
        return self.objective.evaluate(self.theta, GRADIENT)

    cdef void reset(self, Goal goal) noexcept nogil:
        self.goal = goal
        memset(&self.state, 0, sizeof(State))
        self.state.damping, self.state.last_size, self.state.last_length = FULL_DAMPING, INFINITY, 1

    cdef int iterate(self) except -1 nogil:
        """Return an Outcome. After SINGULAR it may be called again, with a new `goal`."""
        cdef int outcome = RUNNING
        while outcome == RUNNING and isfinite(self.objective.value):
            if self.state.fresh:  # 1. Factorise.
                self.state.exact = self.factorise()
                if self.system.smallest_pivot < self.goal.singular_below:
                    return SINGULAR
            self.find_step()  # 2. Solve.
            self.record()
            outcome = self.check_convergence()  # 3. Stop, or
            if outcome == RUNNING:
                outcome = self.advance()  # 4. search along the step.
        if outcome == CONVERGED and self.propose(1):
            self.accept()  # the last step costs no pass, and about doubles the right digits
        return UNFINISHED if outcome == RUNNING else outcome

    # 1. Factorise.

    cdef int factorise(self) except -1 nogil:
        """Factorise the Hessian, damped as little as makes it positive. Return if undamped."""
        cdef const Sums* sums = &self.objective.sums
        cdef Py_ssize_t j
        for j in range(self.n_slopes):
            self.unit[j] = max(
                self.unit[j], sqrt(fabs(sums.gram[j * sums.stride + j]) / self.objective.weight)
            )
        self.system.factorise(sums)
        if self.objective.convex or not self.system.indefinite:
            return True
        self.state.damping /= 2 * DAMPING_DECAY
        while self.system.indefinite and self.state.damping < FULL_DAMPING:
            self.state.damping = max(2 * self.state.damping, LEAST_DAMPING)
            self.objective.evaluate(self.theta, HESSIAN, self.state.damping)
            self.system.factorise(sums)
        return False

    # 2. Solve.

    cdef int find_step(self) except -1 nogil:
        cdef State* s = &self.state
        self.system.solve(self.theta, self.objective.sums.gradient, self.step)
        s.start, s.decrement = self.objective.value, self.objective.descent(self.theta, self.step)
        s.size = self.largest_effect(self.step)
        s.error = 2 * sqrt(fabs(s.decrement) / self.objective.weight)  # curvature is about 1/4
        if s.fresh and s.exact and s.size < SHRINKING * s.last_size:
            s.contraction = max(s.error, ERROR_PER_SIZE * s.size)  # convergence is quadratic
        elif s.fresh:
            s.contraction = 1
        elif s.last_error:
            s.contraction = s.error / s.last_error
        return 0

    cdef double largest_effect(self, const double* v) noexcept nogil:
        """The largest entry of v, in units of the latent score."""
        cdef Py_ssize_t j
        cdef double largest = 0
        for j in range(self.n_parameters):
            largest = max(largest, fabs(v[j]) * self.unit[j])
        return largest

    cdef void record(self) noexcept nogil:
        if self.n_traced < TRACE_LENGTH:
            self.trace[self.n_traced] = Record(
                self.objective.n_rows, self.objective.value, self.state.size, self.state.decrement,
                self.objective.gradient_passes, self.objective.hessian_passes,
            )
            self.n_traced += 1

    # 3. Stop?

    cdef Outcome check_convergence(self) noexcept nogil:
        cdef const State* s = &self.state
        cdef bint small = s.size <= self.goal.tol
        if self.is_perfect():
            return PERFECT
        if not isfinite(s.decrement):
            return UNFINISHED
        if small and s.exact and (s.fresh or not self.goal.final_hessian) and not self.system.weak:
            return CONVERGED
        if s.fresh and (small or self.steps_keep_their_size()) and s.decrement <= self.negligible():
            return FLAT
        return UNFINISHED if s.n_iter >= self.goal.max_iter else RUNNING

    cdef bint is_perfect(self) noexcept nogil:
        return not self.goal.finite and (
            self.objective.loss < PERFECT_LOSS * self.objective.least_weight
        )

    cdef bint steps_keep_their_size(self) noexcept nogil:
        if self.goal.finite and self.state.last_length > 1:
            return False  # the move was longer than the step that it is compared with
        return self.state.size > SHRINKING * self.state.last_size

    cdef double negligible(self) noexcept nogil:
        """A gain in the objective that is not worth a step."""
        cdef double gain = UNRESOLVED_GAIN * self.objective.weight
        return gain if self.goal.finite else max(gain, SATURATED_GAIN * self.objective.least_weight)

    # 4. Search along the step.

    cdef int advance(self) except -1 nogil:
        """Move `theta` along the step, and leave the objective evaluated there."""
        cdef State* s = &self.state
        cdef Pass kind = self.next_pass()
        cdef double length = self.backtrack(kind)
        if length == 0:
            self.objective.evaluate(self.theta, HESSIAN)
            if s.fresh:  # not even the best step there is lowers the objective
                return FLAT if s.decrement <= SATURATED_GAIN * self.objective.weight else UNFINISHED
        else:
            if length == 1 and self.on_exponential_tail():
                length = self.extend(kind)
            self.accept()
        s.n_iter += 1
        s.fresh = kind == HESSIAN or length == 0
        s.last_size, s.last_error, s.last_length = s.size, s.error, length
        return RUNNING

    cdef Pass next_pass(self) noexcept nogil:
        """Choose between taking a new Hessian at the next point and keeping the old one."""
        cdef const State* s = &self.state
        cdef double cost = self.objective.hessian_cost
        if s.contraction > SLOWEST_CONTRACTION:
            return HESSIAN
        if s.size * s.contraction <= self.goal.tol:  # the next point should be the last
            return GRADIENT if s.exact and not self.goal.final_hessian else HESSIAN
        if log(self.goal.tol / s.size) / log(s.contraction) < cost + STEPS_AFTER_HESSIAN and (
            s.exact or self.goal.final_hessian  # else one is due anyway, and may as well come now
        ):
            return GRADIENT  # the old one will finish sooner
        if cost > COSTLY_HESSIAN and s.error > CLOSE_ENOUGH * s.contraction:
            return GRADIENT
        return HESSIAN

    cdef double backtrack(self, Pass kind) except -1 nogil:
        """Shorten the step until `trial` is low enough. Return its length, or 0 if none is."""
        cdef double noise = self.noise(), length = 1
        cdef double longest = (LONGEST_RETRY + self.largest_effect(self.theta)) / self.state.size
        cdef double gain = SUFFICIENT_DECREASE * self.state.decrement
        cdef int _
        for _ in range(MOST_HALVINGS):
            if self.propose(length):
                self.objective.evaluate(self.trial, kind)
                if self.objective.value <= self.state.start - length * gain + noise:
                    return length
                length = min(self.shorten(length), longest)
            else:
                length = min(length / 2, longest)
        return 0

    cdef double shorten(self, double length) noexcept nogil:
        """The length to try once the objective has proved too high at this one."""
        return length / 2

    cdef bint on_exponential_tail(self) noexcept nogil:
        """Whether a full step left much of the slope. The first two steps often do anyway."""
        return (
            self.state.fresh and self.state.n_iter >= 2 and self.objective.smooth
            and self.objective.descent(self.trial, self.step) > SHRINKING * self.state.decrement
        )

    cdef double extend(self, Pass kind) except -1 nogil:
        """Double the step while the objective falls. Leave `trial` there; return the length."""
        cdef double lowest = self.objective.value, noise = self.noise(), length = 1, slope
        while not self.is_perfect() and length < LONGEST_STEP and self.propose(2 * length):
            self.objective.evaluate(self.trial, GRADIENT)
            slope = self.objective.descent(self.trial, self.step)
            if not self.objective.value <= lowest + noise:
                break
            if slope < 0 and self.objective.value > lowest - noise:
                break
            lowest, length = self.objective.value, 2 * length
            if slope * length <= self.negligible():
                break
        self.propose(length)
        self.objective.evaluate(self.trial, kind)
        return length

    cdef double noise(self) noexcept nogil:
        return ROUNDING * (fabs(self.objective.value) + self.objective.weight)

    cdef bint propose(self, double length) noexcept nogil:
        """Set `trial` along the step. Return whether the family allows it."""
        cdef Py_ssize_t j
        for j in range(self.n_parameters):
            self.trial[j] = self.theta[j] + length * self.step[j]
        return self.objective.family.feasible(self.trial + self.n_slopes)

    cdef void accept(self) noexcept nogil:
        self.theta, self.trial = self.trial, self.theta


include "kernel/quasi_newton.pxi"
