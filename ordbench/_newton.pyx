"""The Newton driver that binary, stacked and cumulative-link models share.

Parameters live here on the scale of the centred, scaled columns, as one vector
`theta` of slopes and then cutpoints. They cross to Python on the caller's scale.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN, isfinite

import numpy as np

from ordbench._cores import available_cores

include "kernel/vectors.pxi"
include "kernel/threads.pxi"
include "kernel/links.pxi"
include "kernel/rows.pxi"
include "kernel/terms.pxi"
include "kernel/passes.pxi"
include "kernel/system.pxi"
include "kernel/probabilities.pxi"
include "kernel/inputs.pxi"


cdef extern from "platform.h":
    bint ordbench_has_avx2()
    bint ordbench_has_avx512()


cdef enum Outcome:
    CONVERGED
    PERFECT  # every row is classified rightly, which proves complete separation
    FLAT  # the loss has stopped falling while the steps have not shrunk
    UNFINISHED
    ALIASED  # collinear columns have just been found, so start again

OUTCOMES = ("converged", "perfect", "flat", "unfinished")

# A column is collinear when those before it explain all but this share of its
# variance. Rounding in a Gram matrix reaches about a hundredth of it.
cdef double COLLINEAR = 1e-12
# Under separation steps stay above about 1e-3, so no tolerance may be near that.
cdef double LOOSEST = 1e-4


def instruction_sets():
    """The builds that this processor can run, slowest first."""
    return ["baseline"] + ["avx2"] * ordbench_has_avx2() + ["avx512"] * ordbench_has_avx512()


cdef object to_array(const double* values, Py_ssize_t n):
    result = np.empty(n)
    cdef double[::1] out = result
    memcpy(&out[0], values, n * sizeof(double))
    return result


@cython.final
cdef class Newton(Arena):
    """Fits one model to `rows`, whose classes `target` maps to ranks 0..m."""

    cdef Rows rows
    cdef Likelihood whole, sample
    cdef Likelihood current  # whichever of the two is being minimised
    cdef System system
    cdef Py_ssize_t p, m
    cdef int32_t* target
    cdef double alpha, cutpoint_alpha, ridge
    cdef double relief  # the last that an indefinite Hessian needed
    cdef bint finish_exact  # whether the last Hessian must be taken at the optimum
    cdef bint finite  # whether a finite optimum is known to exist
    cdef double* theta
    cdef double* trial
    cdef double* step
    cdef double* offset  # a caller's cutpoint is ours plus offset . slopes
    cdef double* reach  # how far a unit of each slope moves a typical score
    cdef double loss, objective  # without and with the penalty
    cdef readonly int n_iter

    def __init__(self, Rows rows, target, link, bint stacked=False, double alpha=0,
                 bint penalize_cutpoints=False):
        cdef Py_ssize_t j, p = rows.p
        cdef Link code = <Link> <int> LINKS.index(link)
        self.target = <int32_t*> self.reserve(rows.n_classes * sizeof(int32_t))
        for j in range(rows.n_classes):
            self.target[j] = target[j]
            self.m = max(self.m, self.target[j])
        self.rows, self.p, self.alpha = rows, p, alpha
        self.cutpoint_alpha = alpha if penalize_cutpoints else 0
        self.current = self.whole = Likelihood()
        self.whole.prepare(rows, code, stacked, self.target, self.m)
        if rows.sample is not None and code != CAUCHIT:
            self.sample = Likelihood()
            self.sample.prepare(rows.sample, code, stacked, self.target, self.m)
        self.system = System(p, self.m)
        self.theta, self.trial = self.doubles(p + self.m), self.doubles(p + self.m)
        self.step = self.doubles(p + self.m)
        self.offset, self.reach = self.doubles(p), self.doubles(p)
        for j in range(p):
            self.offset[j] = rows.centre[j] * rows.shrink[j]
        if self.cutpoint_alpha == 0:  # otherwise a constant column is an intercept
            memcpy(self.system.dropped, rows.constant, p)
        if alpha == 0 and rows.aliased != NULL:
            memcpy(self.system.dropped, rows.aliased, p)

    # The phases of an iteration.

    cdef int evaluate(self, const double* theta, Pass kind) except -1 nogil:
        """One pass, with the penalty added."""
        cdef Sums* s = &self.current.sums
        cdef double inflation = self.rows.total_weight / self.current.rows.total_weight
        cdef Py_ssize_t j
        self.current.evaluate(theta, kind)
        if self.current is not self.whole:  # the sample stands for all the rows
            for j in range(self.current.extent()):
                s.loss[j] *= inflation
        self.loss = self.objective = s.loss[0]
        self.penalise(theta, s, kind != GRADIENT)
        if self.current.n_chunks == MAX_CHUNKS:  # a long fit should heed Ctrl-C
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef void penalise(self, const double* theta, Sums* s, bint second) noexcept nogil:
        cdef Py_ssize_t j, k, p = self.p
        cdef double strength, cutpoint
        for j in range(p if self.alpha or self.ridge else 0):
            # The cap keeps a column in tiny units from overflowing; its slope is 0.
            strength = self.ridge + self.alpha * min(self.rows.shrink[j], 1e140) ** 2
            self.objective += 0.5 * strength * theta[j] * theta[j]
            s.gradient[j] += strength * theta[j]
            s.gram[j * p + j] += strength * second
        strength = self.cutpoint_alpha
        for k in range(self.m if strength else 0):
            cutpoint = theta[p + k] + dot(self.offset, theta, p)
            self.objective += 0.5 * strength * cutpoint * cutpoint
            s.gradient[p + k] += strength * cutpoint
            add_scaled(strength * cutpoint, self.offset, p, s.gradient)
            if second:
                s.diagonal[k] += strength
                add_scaled(strength, self.offset, p, s.cross + k * p)
                for j in range(p):
                    add_scaled(strength * self.offset[j], self.offset, j + 1, s.gram + j * p)

    cdef int factorise(self) except -1 nogil:
        """Factorise the last Hessian. Return whether it was exact, not a stand-in."""
        cdef Sums* s = &self.current.sums
        cdef Py_ssize_t j
        for j in range(self.p):
            self.reach[j] = max(
                self.reach[j], sqrt(fabs(s.gram[j * self.p + j]) / self.rows.total_weight)
            )
        self.system.factorise(s, 0)
        if self.current.link != CAUCHIT or not self.system.indefinite:
            return True
        # Give up as little of the true curvature as makes the step a descent.
        self.relief /= 8
        while self.system.indefinite and self.relief < 2:
            self.current.relief = self.relief = max(2 * self.relief, 1e-6)
            self.evaluate(self.theta, HESSIAN)
            self.system.factorise(s, 0)
        self.current.relief = 0
        return False

    cdef bint may_be_aliased(self) noexcept nogil:
        cdef bint unexamined = self.alpha == 0 and self.ridge == 0 and self.rows.aliased == NULL
        return unexamined and self.system.smallest < 1e3 * COLLINEAR

    cdef int find_aliased(self) except -1:
        """Look for collinear columns, once for the rows. Return whether there are any."""
        cdef System span = System(self.p, self.m)
        memcpy(span.dropped, self.rows.constant, self.p)
        self.whole.evaluate(self.theta, SPAN)
        span.factorise(&self.whole.sums, COLLINEAR)
        self.rows.aliased = <char*> self.rows.reserve(self.p)
        memcpy(self.rows.aliased, span.dropped, self.p)
        memcpy(self.system.dropped, span.dropped, self.p)
        return span.dropped[:self.p] != self.rows.constant[:self.p]

    cdef double descent(self) noexcept nogil:
        """How fast the objective falls along the step, at the last point evaluated."""
        return -dot(self.current.sums.gradient, self.step, self.p + self.m)

    cdef double extent(self, const double* v) noexcept nogil:
        """The largest entry of v, in units of the latent score."""
        cdef Py_ssize_t j
        cdef double largest = 0
        for j in range(self.p + self.m):
            largest = max(largest, fabs(v[j]) * (self.reach[j] if j < self.p else 1))
        return largest

    cdef bint propose(self, double length) noexcept nogil:
        """Set `trial` along the step. Return whether its cutpoints are in order."""
        cdef Py_ssize_t j
        for j in range(self.p + self.m):
            self.trial[j] = self.theta[j] + length * self.step[j]
        for j in range(self.p + 1, 0 if self.current.stacked else self.p + self.m):
            if not self.trial[j] > self.trial[j - 1]:
                return False
        return True

    cdef bint perfect(self) noexcept nogil:
        # So small a loss gives every row a probability above 0.99.
        return not self.finite and self.loss < 0.01 * self.rows.least_weight

    cdef double search(self, double decrement, Pass kind, bint stretch) except -1 nogil:
        """Move along the step, and return how far: 0 if no move lowers the objective."""
        cdef double start = self.objective, length = 1
        cdef double noise = 1e-13 * (fabs(start) + self.rows.total_weight)
        cdef double longest = (20 + self.extent(self.theta)) / self.extent(self.step)
        cdef int _
        for _ in range(60):
            if self.propose(length):
                self.evaluate(self.trial, kind)
                if self.objective <= start - 1e-4 * length * decrement + noise:
                    break
            length = min(length / 2, longest)
        else:
            self.evaluate(self.theta, HESSIAN)
            return 0
        # On an exponential tail a Newton step leaves 1/e of the slope, time after
        # time. Doubling gets across in a few passes.
        if stretch and length == 1 and self.descent() > 0.3 * decrement:
            start = self.objective
            while not self.perfect() and length < 1e6 and self.propose(2 * length):
                self.evaluate(self.trial, GRADIENT)
                if not self.objective <= start + noise:
                    break
                if self.descent() < 0 and self.objective > start - noise:
                    break
                start, length = self.objective, 2 * length
                if self.descent() * length <= self.negligible():
                    break
            self.propose(length)
            self.evaluate(self.trial, kind)
        self.theta, self.trial = self.trial, self.theta
        return length

    cdef double negligible(self) noexcept nogil:
        """A gain in the objective that is not worth a step."""
        if self.finite:
            return 1e-19 * self.rows.total_weight
        return max(1e-10 * self.rows.least_weight, 1e-19 * self.rows.total_weight)

    cdef Pass next_pass(
        self, double size, double error, double rate, double tol, bint may_finish
    ) noexcept nogil:
        """Choose between a new Hessian and the old one, which gains `rate` a step."""
        cdef double cost = self.current.hessian_cost
        if rate > 0.4:
            return HESSIAN
        if size * rate <= tol:  # about to finish
            return GRADIENT if may_finish else HESSIAN
        if log(tol / size) / log(rate) < cost + 1.5:  # it will finish the job sooner
            return GRADIENT
        # A new Hessian is as good as the point where it is taken: get closer first.
        return GRADIENT if cost > 2.5 and error > 0.03 * rate else HESSIAN

    cdef int iterate(self, double tol, int max_iter, double rate) except -1 nogil:
        """Minimise from the point just evaluated.

        A positive `rate` says that the factorised Hessian is the sample's. That one
        can never end the loop: only an exact Hessian of all rows rules out separation.
        """
        cdef double decrement, size, error, length = 1
        cdef double last_size = INFINITY, last_error = 0
        cdef bint fresh = rate == 0, exact = False, may_finish, stuck
        cdef Pass kind
        while isfinite(self.objective):
            if fresh:
                exact = self.factorise()
            may_finish = exact and not self.finish_exact
            if fresh and self.may_be_aliased():
                with gil:
                    if self.find_aliased():
                        return ALIASED
                self.evaluate(self.theta, HESSIAN)
            if self.perfect():
                return PERFECT
            self.system.solve(self.current.sums.gradient, self.step)
            decrement, size = self.descent(), self.extent(self.step)
            if not isfinite(decrement):
                break
            if (may_finish or exact and fresh) and size <= tol and not self.system.weak:
                if self.propose(1):
                    self.theta, self.trial = self.trial, self.theta
                return CONVERGED
            # Near a finite optimum steps shrink fast, unless one has just been stretched.
            stuck = size <= tol or (size > 0.3 * last_size and (length <= 1 or not self.finite))
            if fresh and stuck and decrement <= self.negligible():
                return FLAT
            if self.n_iter >= max_iter:
                break
            error = 2 * sqrt(fabs(decrement) / self.rows.total_weight)  # about the scores'
            if fresh:
                rate = max(error, 0.3 * size) if exact and size < 0.3 * last_size else 1
            elif last_error:
                rate = error / last_error
            kind = self.next_pass(size, error, rate, tol, may_finish)
            length = self.search(decrement, kind, fresh and self.n_iter >= 2)
            if length == 0 and fresh:
                return FLAT if decrement <= 1e-10 * self.rows.total_weight else UNFINISHED
            self.n_iter += 1
            fresh = kind == HESSIAN or length == 0
            last_size, last_error = size, error
        return UNFINISHED

    cdef void start_level(self) noexcept nogil:
        """Zero slopes, and cutpoints that match the classes' shares."""
        cdef Py_ssize_t k
        cdef double below = 0
        cdef double* weight = self.step
        fill(self.theta, self.p + self.m, 0.0)
        fill(self.reach, self.p, 1.0)
        fill(weight, self.m + 1, 0.0)
        for k in range(self.rows.n_classes):
            weight[self.target[k]] += self.rows.class_weight[k]
        self.trial[self.m] = 0
        for k in reversed(range(self.m)):
            self.trial[k] = self.trial[k + 1] + weight[k + 1]
        for k in range(self.m):
            below += weight[k]
            self.theta[self.p + k] = starting_cutpoint(self.whole.link, below, self.trial[k])

    cdef double start_from_sample(self) except -1 nogil:
        """Fit the sample roughly. Return the `rate` of its Hessian, as iterate takes it."""
        cdef double level, rate = 2 * sqrt((self.p + 1.0) / self.sample.rows.n)
        cdef bint finite = self.finite, reuse = self.whole.hessian_cost > 1.5 and rate < 0.4
        # A faint ridge holds slopes that the sample separates, or never sees.
        self.ridge = 0.05 * self.rows.total_weight / self.sample.rows.n
        with gil:
            self.current, self.finite = self.sample, True
        self.evaluate(self.theta, HESSIAN)
        level = self.objective
        self.iterate(0.5 * rate, 12, 0)
        with gil:
            self.current, self.finite, self.ridge, self.n_iter = self.whole, finite, 0, 0
        # A column that the sample hardly saw would send the first step astray.
        reuse &= self.system.smallest > 1e-3 and not self.sample_is_blind()
        self.evaluate(self.theta, GRADIENT if reuse else HESSIAN)
        if self.objective < level:
            return rate if reuse else 0
        self.start_level()  # rows outside the sample contradict it
        self.evaluate(self.theta, HESSIAN)
        return 0

    cdef bint sample_is_blind(self) noexcept nogil:
        """Whether some slope rests on the equivalent of under about 50 sampled rows."""
        cdef Py_ssize_t j
        cdef double row = self.rows.total_weight / self.sample.rows.n
        for j in range(self.p):
            if self.system.inverse[j] ** 2 * 10 * row > 1:
                return True
        return False

    # What Python sees.

    def fit(self, double tol, int max_iter, start=None, bint finite=False,
            bint standard_errors=True):
        """Minimise, from `start` (slopes, cutpoints) if given. Return one of OUTCOMES.

        With `finite`, the caller vouches that the classes are not separated.
        """
        cdef int outcome = ALIASED
        cdef double rate = 0
        cdef bint given = start is not None
        self.finite = finite or self.alpha > 0
        self.finish_exact = standard_errors or self.whole.link == CAUCHIT
        while outcome == ALIASED:
            self.n_iter, self.relief = 0, 2
            self.start_level()
            if given:
                self.place(*start)
            with nogil:
                if self.sample is None or given:
                    self.evaluate(self.theta, HESSIAN)
                else:
                    rate = self.start_from_sample()
                outcome = self.iterate(min(tol, LOOSEST), max_iter, rate)
        return OUTCOMES[outcome]

    def place(self, const double[:] coef, const double[:] cutpoints):
        cdef Py_ssize_t j
        if coef.shape[0] != self.p or cutpoints.shape[0] != self.m:
            raise ValueError("the slopes or cutpoints do not match the data")
        for j in range(self.p):
            self.theta[j] = 0 if self.system.dropped[j] else coef[j] / self.rows.shrink[j]
        for j in range(self.m):
            self.theta[self.p + j] = cutpoints[j] - dot(self.offset, self.theta, self.p)

    def update(self, coef, cutpoints):
        """Take one full Newton step. Return whether the Hessian allowed it."""
        self.place(coef, cutpoints)
        with nogil:
            self.evaluate(self.theta, HESSIAN)
            self.system.factorise(&self.whole.sums, 0)
            self.system.solve(self.whole.sums.gradient, self.step)
            add_scaled(1.0, self.step, self.p + self.m, self.theta)
        return isfinite(self.objective) and not self.system.weak

    def derivatives(self, const double[::1] theta):
        """The objective, its gradient and its dense Hessian, on the internal scale."""
        cdef Sums* s = &self.whole.sums
        p, m = self.p, self.m
        if theta.shape[0] != p + m:
            raise ValueError("theta does not match the data")
        self.evaluate(&theta[0], HESSIAN)
        lower = np.zeros((p + m, p + m))
        lower[:p, :p] = np.tril(to_array(s.gram, p * p).reshape(p, p))
        lower[p:, :p] = to_array(s.cross, m * p).reshape(m, p)
        lower[p:, p:] = np.diag(to_array(s.diagonal, m))
        lower[p:, p:] += np.diag(to_array(s.beside, m)[:m - 1], -1)
        return self.objective, to_array(s.gradient, p + m), lower + np.tril(lower, -1).T

    def estimates(self):
        """The slopes and the cutpoints."""
        cdef Py_ssize_t j
        cdef double shift = dot(self.offset, self.theta, self.p)
        multiply(self.theta, self.rows.shrink, self.p, self.trial)
        for j in range(self.p, self.p + self.m):
            self.trial[j] = self.theta[j] + shift
        return to_array(self.trial, self.p), to_array(self.trial + self.p, self.m)

    def standard_errors(self):
        """Of the slopes and the cutpoints, from the Hessian that ended the fit."""
        cdef Sums* meat = NULL
        cdef double* errors = self.trial
        cdef Py_ssize_t j
        with nogil:
            if self.whole.stacked:
                self.whole.tilt = self.system.tilt
                self.whole.evaluate(self.theta, SANDWICH)
                meat = &self.whole.sums
            self.system.variances(self.offset, meat, self.step, errors)
        for j in range(self.p + self.m):
            errors[j] = sqrt(fabs(errors[j]))  # a sandwich variance of 0 may round below it
        for j in range(self.p):
            errors[j] = NAN if self.system.dropped[j] else errors[j] * self.rows.shrink[j]
        return to_array(errors, self.p), to_array(errors + self.p, self.m)

    @property
    def loglik(self):
        return -self.loss

    @property
    def penalised_loglik(self):
        return -self.objective

    @property
    def dropped(self):
        """The constant and collinear columns."""
        return [j for j in range(self.p) if self.system.dropped[j]]
