# The cumulative link model with parallel slopes: P(y <= k) = F(z_k).

cdef class Cumulative(Family):
    cdef int describe(self) except -1:
        self.bandwidth, self.n_terms = 1, 2
        return 0

    cdef bint feasible(self, const double* cutpoints) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(1, self.m):
            if not cutpoints[k] > cutpoints[k - 1]:
                return False
        return True

    cdef Span cutpoints_of(self, Py_ssize_t rank) noexcept nogil:
        return Span(max(rank - 1, 0), (rank > 0) + (rank < self.m))

    cdef double add_terms(self, Work* w, Sums* s) noexcept nogil:
        cdef Interval* t = &w.interval
        cdef Py_ssize_t k, run
        cdef Span rows = Span(0, 0)
        cdef double high, low, run_loss, coupling, loss = 0
        for run in range(w.block.n_runs):
            k = self.next_run(w, run, &rows)
            high, low = self.design.cutpoint(w, k), self.design.cutpoint(w, k - 1)
            if self.link == LOGIT:
                run_loss, coupling = self.logit_run(w, s, k, high, low, rows)
            else:
                run_loss, coupling = self.general_run(w, high, low, rows)
            loss += run_loss
            if k < self.m:
                self.design.add_first(w, s, k, rows, -1.0, t.up)
                if w.request.kind == HESSIAN:
                    self.design.add_second_total(w, s, k, rows, t.up_second)
                    s.band[2 * k] += total(t.up_second, rows.n) + coupling
            if k > 0:
                self.design.add_first(w, s, k - 1, rows, 1.0, t.down)
                if w.request.kind == HESSIAN:
                    self.design.add_second_total(w, s, k - 1, rows, t.down_second)
                    s.band[2 * (k - 1)] += total(t.down_second, rows.n) + coupling
            if 0 < k < self.m and w.request.kind == HESSIAN:
                s.band[2 * k + 1] -= coupling
        return loss

    cdef (double, double) general_run(
        self, Work* w, double high, double low, Span rows
    ) noexcept nogil:
        """A run's loss, and the sum of its `coupling`. The rest is left in `w.interval`."""
        cdef Interval* t = &w.interval
        distances(high, 1.0, w.eta + rows.start, rows.n, t.a)
        distances(low, 1.0, w.eta + rows.start, rows.n, t.b)
        fill(t.gap, rows.n, high - low)
        cdef double loss = interval_terms(
            t, self.link, high == INFINITY, low == -INFINITY, w.weight + rows.start, rows.n,
            w.request.damping,
        )
        return loss, total(t.coupling, rows.n)

    cdef (double, double) logit_run(
        self, Work* w, Sums* s, Py_ssize_t k, double high, double low, Span rows
    ) noexcept nogil:
        """As general_run, but faster, and exact however far out a row lies.

        F(a) - F(b) = F(a) (1 - F(b)) (1 - exp(b - a)): two binary terms, and one that is the
        same in every row. That one moves the cutpoints alone, and is added to `s` here.
        """
        cdef Interval* t = &w.interval
        cdef const double* eta = w.eta + rows.start
        cdef const double* weight = self.weights(w, rows)
        cdef double count, odds
        cdef double loss = (
            logistic_side(&w.logistic, high, 1.0, eta, weight, rows.n, t.up, t.up_second)
            + logistic_side(&w.logistic, low, -1.0, eta, weight, rows.n, t.down, t.down_second)
        )
        if high - low == INFINITY:
            return loss, 0.0
        count = rows.n if weight == NULL else total(weight, rows.n)
        odds = 1 / expm1(high - low)
        s.gradient[self.design.n_slopes + k] -= count * odds
        s.gradient[self.design.n_slopes + k - 1] += count * odds
        if w.request.kind == SCORES:
            self.design.add_scores(w, k, rows, -odds, w.weight + rows.start)
            self.design.add_scores(w, k - 1, rows, odds, w.weight + rows.start)
        return loss + count * log1p(odds), count * odds * (1 + odds)


FAMILIES["cumulative"] = Cumulative
