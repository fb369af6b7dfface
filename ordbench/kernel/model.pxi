# What Python sees of a fit: how it is run, which columns it leaves out, and its results.
#
# Parameters live in the kernel on the scale of the centred, scaled columns, as one vector
# `theta`. They cross to Python on the caller's scale.

from libc.math cimport NAN

# Under separation steps stay above about 1e-3, so no tolerance may be near that.
cdef double LOOSEST_TOLERANCE = 1e-4
# A column is collinear when those before it explain all but this share of its
# variance. Rounding in a Gram matrix reaches about a hundredth of it.
cdef double COLLINEAR = 1e-12
cdef double SUSPECT_PIVOT = 1e-9  # the Hessian's weights can raise such a pivot a thousandfold

cdef double REFIT_CONTRACTION = 0.1  # a guess, which the first step replaces by a measurement

cdef Py_ssize_t FULL_SANDWICH = 20  # for more cutpoints, their covariances would slow the fit


@cython.final
cdef class Model(Arena):
    """A family's model of `rows`, whose classes `target` maps to the ranks 0..m.

    If `hessian_free`, it may have no scale. It then has no standard errors,
    finds no collinear columns, and has not converged for certain until it is `confirmed`.
    """

    cdef Rows rows
    cdef Design design
    cdef Family family
    cdef Penalty penalty
    cdef Objective objective
    cdef System system
    cdef Newton newton
    cdef Passes sandwich
    cdef int32_t* target
    cdef Py_ssize_t n_slopes, m
    cdef double singular_below

    def __init__(self, Rows rows, target, family, link, Penalty penalty=None,
                 bint hessian_free=False, double gradient_tol=0):
        cdef Py_ssize_t j
        self.target = <int32_t*> self.reserve(rows.n_classes * sizeof(int32_t))
        for j in range(rows.n_classes):
            self.target[j] = target[j]
            self.m = max(self.m, self.target[j])
        self.rows = rows
        self.design = Design(rows.for_gradients() if hessian_free else rows, self.m)
        self.n_slopes = self.design.n_slopes
        self.family = FAMILIES[family]()
        self.family.prepare(self.design, <Link> <int> LINKS.index(link), self.target)
        self.penalty = Penalty() if penalty is None else penalty
        self.penalty.prepare(self.design)
        self.objective = Objective(self.family, self.penalty, rows, hessian_free)
        self.singular_below = -INFINITY if self.penalty.positive else SUSPECT_PIVOT
        self.system = self.penalty.system(self.family.bandwidth, hessian_free)
        if hessian_free:
            self.newton = QuasiNewton(self.objective, self.system, gradient_tol)
            self.family.start_from_sample = False
        else:
            self.newton = Newton(self.objective, self.system)
        if not self.penalty.keeps_constants:
            self.drop_constants(self.system)
        if not self.penalty.positive and rows.aliased != NULL:
            memcpy(self.system.dropped, rows.aliased, self.n_slopes)
            self.singular_below = -INFINITY

    def fit(self, double tol, int max_iter, start=None, bint finite=False,
            bint standard_errors=True):
        """Minimise, from `start` (slopes, cutpoints) if given. Return one of OUTCOMES.

        With `finite`, the caller vouches that the classes are not separated.
        """
        cdef Goal goal = self.goal(tol, max_iter, finite, standard_errors)
        cdef int outcome
        begin_fit(self, goal, start)
        outcome = self.iterate()
        if outcome == SINGULAR:
            goal.singular_below = self.newton.goal.singular_below = -INFINITY
            if self.drop_aliased():
                begin_fit(self, goal, None if start is None else self.estimates())
            else:  # the search used the sums
                self.objective.evaluate(self.newton.theta, HESSIAN)
            outcome = self.iterate()
        return OUTCOMES[outcome]

    def approach(self, double tol, int max_iter, start=None):
        """Go towards a minimum, at any tolerance and with no diagnosis. Return if it settled."""
        begin_fit(self, Goal(tol, max_iter, True, False, -INFINITY), start)
        return self.iterate() == CONVERGED

    def confirmed(self, int most_steps):
        """Whether a Hessian-free fit that converged is at the one optimum.

        Unless its ridge shows that, this takes a second run, of up to `most_steps`.
        """
        cdef QuasiNewton newton = <QuasiNewton?> self.newton
        cdef bint result = newton.bounded or newton.gradient_tol > 0
        with nogil:
            result = result or newton.returns(most_steps)
        return result

    def refit(self, double tol, int max_iter):
        """Minimise again after a change of the penalty's strength, from the last Hessian."""
        self.newton.begin_factorised(self.goal(tol, max_iter, True, False), REFIT_CONTRACTION, True)
        return OUTCOMES[self.iterate()]

    def fit_holding(self, held, slopes, cutpoints, double tol, int max_iter):
        """Minimise from a point, with the slopes `held` kept there. Return one of OUTCOMES."""
        cdef bytes dropped = self.system.dropped[:self.n_slopes]
        cdef Goal goal = Goal(tol, max_iter, False, not self.family.convex, -INFINITY)
        self.place(slopes, cutpoints)
        for j in held:
            if not 0 <= j < self.n_slopes:
                raise IndexError(f"there is no slope {j}")
        try:
            for j in held:
                self.system.dropped[j] = True
            fill(self.newton.unit, self.n_slopes, 1.0)
            with nogil:
                self.newton.begin(goal)
            return OUTCOMES[self.iterate()]
        finally:
            memcpy(self.system.dropped, <const char*> dropped, self.n_slopes)

    cdef Goal goal(self, double tol, int max_iter, bint finite, bint standard_errors):
        return Goal(
            min(tol, LOOSEST_TOLERANCE), max_iter, finite or self.penalty.positive,
            standard_errors or not self.family.convex, self.singular_below,
        )

    cdef int iterate(self) except -1:
        cdef int outcome
        with nogil:
            outcome = self.newton.iterate()
        return outcome

    def place(self, const double[:] slopes, const double[:] cutpoints):
        """Set the parameters."""
        cdef double* theta = self.newton.theta
        cdef Py_ssize_t j
        if slopes.shape[0] != self.n_slopes or cutpoints.shape[0] != self.m:
            raise ValueError("the slopes or cutpoints do not match the data")
        for j in range(self.n_slopes):
            theta[j] = 0 if self.system.dropped[j] else slopes[j] / self.design.shrink[j]
        for j in range(self.m):
            theta[self.n_slopes + j] = cutpoints[j]
        self.design.add_shifts(-1, theta, theta + self.n_slopes)

    # Collinear columns.

    cdef void drop_constants(self, System system) noexcept:
        cdef Py_ssize_t j
        for j in range(self.n_slopes):
            system.dropped[j] = self.rows.constant[self.design.column[j]]

    cpdef int drop_aliased(self) except -1:
        """Hold at zero the slopes that earlier ones determine. Return whether any is new."""
        cdef Py_ssize_t j
        cdef System gram = System(self.n_slopes, self.m, self.family.bandwidth)
        cdef bint found
        self.drop_constants(gram)
        gram.drop_below = COLLINEAR
        with nogil:
            self.objective.passes.run(Request(RANK, self.newton.theta, 0, NULL, NULL))
            gram.factorise(&self.objective.sums)
        found = gram.dropped[:self.n_slopes] != self.system.dropped[:self.n_slopes]
        for j in range(self.n_slopes):
            if gram.dropped[j] and self.newton.theta[j]:
                self.hand_over(gram, j)
        memcpy(self.system.dropped, gram.dropped, self.n_slopes)
        self.singular_below = -INFINITY
        if self.design.q == 0:  # then it holds for any family and target
            self.rows.aliased = <char*> self.rows.reserve(self.n_slopes)
            memcpy(self.rows.aliased, gram.dropped, self.n_slopes)
        return found

    cdef void hand_over(self, System gram, Py_ssize_t j) noexcept nogil:
        """Take slope j to zero, and let the parameters that determine it keep every score."""
        cdef Py_ssize_t k, p = self.n_slopes
        cdef double* theta = self.newton.theta
        cdef double* move = self.newton.step
        fill(move, p, 0.0)
        add_scaled(theta[j], gram.factor + j * p, j, move)
        gram.backward(move)
        move[j] = -theta[j]
        add_scaled(1.0, move, p, theta)
        for k in range(self.m):  # with parallel slopes, a RANK pass has one cutpoint for all
            theta[p + k] -= dot(gram.multiplier + (k * p if self.design.q else 0), move, p)

    # Single passes.

    def update(self, slopes, cutpoints):
        """Take one full Newton step. Return whether the Hessian allowed it."""
        cdef double* theta = self.newton.theta
        self.place(slopes, cutpoints)
        with nogil:
            self.objective.evaluate(theta, HESSIAN)
            self.system.factorise(&self.objective.sums)
            self.system.solve(theta, self.objective.sums.gradient, self.newton.step)
            add_scaled(1.0, self.newton.step, self.n_slopes + self.m, theta)
        return isfinite(self.objective.value) and not self.system.weak

    def derivatives(self, const double[::1] theta):
        """The objective, its gradient and its dense Hessian, on the kernel's scale."""
        cdef Sums* s = &self.objective.sums
        p, m = self.n_slopes, self.m
        if theta.shape[0] != p + m:
            raise ValueError("theta does not match the data")
        self.objective.evaluate(&theta[0], HESSIAN)
        lower = np.zeros((p + m, p + m))
        lower[:p, :p] = np.tril(to_array(s.gram, p * p).reshape(p, p))
        lower[p:, :p] = to_array(s.cross, m * p).reshape(m, p)
        band = to_array(s.band, m * (s.bandwidth + 1)).reshape(m, -1)
        for d in range(min(s.bandwidth + 1, m)):
            lower[p:, p:] += np.diag(band[d:, d], -d)
        return self.objective.value, to_array(s.gradient, p + m), lower + np.tril(lower, -1).T

    def scores(self):
        """The weighted loss's derivatives by each row's m distances, and by its log scale.

        Like any pass, it brings `loglik` up to date.
        """
        result = np.zeros((self.rows.n_given, self.m + 1))
        cdef double[:, ::1] out = result
        cdef Request request = Request(SCORES, self.newton.theta, 0, &out[0, 0], NULL)
        with nogil:
            self.objective.passes.run(request)
        self.objective.loss = self.objective.sums.loss[0]
        return result

    # Results.

    def estimates(self):
        """The slopes and the cutpoints."""
        cdef const double* theta = self.newton.theta
        cdef double* out = self.doubles(self.n_slopes + self.m)
        multiply(theta, self.design.shrink, self.n_slopes, out)
        memcpy(out + self.n_slopes, theta + self.n_slopes, self.m * sizeof(double))
        self.design.add_shifts(1, theta, out + self.n_slopes)
        return to_array(out, self.n_slopes), to_array(out + self.n_slopes, self.m)

    def standard_errors(self, bint plain=False):
        """Of the slopes and the cutpoints, from the Hessian that ended the fit.

        Those of a composite family are sandwich errors, unless `plain`.
        """
        cdef bint composite = self.family.composite and not plain
        cdef double* errors = self.doubles(self.n_slopes + self.m)
        cdef Request request = Request(SANDWICH, self.newton.theta, 0, NULL, self.system.multiplier)
        cdef Sums meat
        cdef Py_ssize_t j
        if composite:
            self.sandwich = Passes(
                self.family, self.m - 1 if self.m <= FULL_SANDWICH else 0,
                self.family.n_sandwich_vectors,
            )
            with nogil:
                self.sandwich.run(request)
            meat = self.sandwich.sums(0)
        variances(self.system, self.design, &meat if composite else NULL, errors)
        for j in range(self.n_slopes + self.m):
            errors[j] = sqrt(fabs(errors[j]))  # a sandwich variance of 0 may round below it
        for j in range(self.n_slopes):
            errors[j] = NAN if self.system.dropped[j] else errors[j] * self.design.shrink[j]
        return to_array(errors, self.n_slopes), to_array(errors + self.n_slopes, self.m)

    def factors(self):
        """What `standard_errors` used, as bytes from which Python can form the whole matrix.

        They are the sizes, the System's arrays, each slope's shrink and centre, and the
        sums of the SANDWICH pass with their bandwidth, if there was one.
        """
        cdef Py_ssize_t p = self.n_slopes
        return (
            (p, self.m, self.design.q, self.system.bandwidth),
            to_bytes(self.system.band, self.system.size),
            to_bytes(self.design.shrink, p) + to_bytes(self.design.centre, p),
            None if self.sandwich is None else (
                to_bytes(self.sandwich.totals, self.sandwich.size), self.sandwich.bandwidth
            ),
        )

    @property
    def trace(self):
        """One Record for each iteration, as bytes."""
        return (<char*> self.newton.trace)[:self.newton.n_traced * sizeof(Record)]

    @property
    def n_iter(self):
        return self.newton.state.n_iter

    @property
    def last_step(self):
        """The most that it would move a score."""
        return self.newton.state.size

    @property
    def smallest_pivot(self):
        return self.system.smallest_pivot

    @property
    def loglik(self):
        return -self.objective.loss

    @property
    def penalised_loglik(self):
        return -self.objective.value

    @property
    def dropped(self):
        """The slopes of constant and collinear columns."""
        cdef Py_ssize_t j
        return [j for j in range(self.n_slopes) if self.system.dropped[j]]


cdef bytes to_bytes(const double* values, Py_ssize_t n):
    return (<const char*> values)[:n * sizeof(double)]
