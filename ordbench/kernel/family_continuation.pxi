# The continuation-ratio model, P(y = k | y >= k) = F(z_k). A row is one binary outcome at each
# cutpoint up to its own class: it passes those below, and stops at its own.

@cython.final
cdef class Continuation(Family):
    cdef int describe(self) except -1:
        self.n_terms, self.n_vectors = (self.m + 1) / 2.0, 1
        return 0

    cdef void start(self, const double* class_weight, double* cutpoints) noexcept nogil:
        cdef Py_ssize_t k
        weights_above(class_weight, self.m, cutpoints)
        for k in range(self.m):
            cutpoints[k] = starting_cutpoint(self.link, class_weight[k], cutpoints[k])

    cdef Span cutpoints_of(self, Py_ssize_t rank) noexcept nogil:
        return Span(0, min(rank + 1, self.m))

    cdef double add_terms(self, Work* w, Sums* s) noexcept nogil:
        cdef Py_ssize_t k, rank, run
        cdef Span rows = Span(0, 0)
        cdef double loss = 0
        for run in range(w.block.n_runs):
            rank = self.next_run(w, run, &rows)
            for k in range(self.cutpoints_of(rank).n):
                loss += self.add_outcome(w, s, k, rows, k == rank)
        return loss

    cdef double add_outcome(
        self, Work* w, Sums* s, Py_ssize_t k, Span rows, bint stops
    ) noexcept nogil:
        cdef Interval* t = &w.interval
        cdef const double* eta = self.design.score(w, k, rows, w.extra)
        cdef double* first = &t.up[0] if stops else &t.down[0]
        cdef double* second = &t.up_second[0] if stops else &t.down_second[0]
        cdef double loss, sign = 1 if stops else -1, cutpoint = self.design.cutpoint(w, k)
        if self.link == LOGIT:
            loss = logistic_side(
                &w.logistic, cutpoint, sign, eta, self.weights(w, rows), rows.n, first, second
            )
        else:
            distances(cutpoint, 1.0, eta, rows.n, &t.a[0] if stops else &t.b[0])
            loss = interval_terms(
                t, self.link, not stops, stops, w.weight + rows.start, rows.n, w.request.damping
            )
        self.design.add_first(w, s, k, rows, -sign, first)
        if w.request.kind == HESSIAN:
            self.design.add_second_total(w, s, k, rows, second)
            self.design.add_second(w, s, k, k, rows, second)
        return loss


@cython.final
cdef class ContinuationPredictor(Predictor):
    cdef void put_classes(self, Forecast* f, Out out) noexcept nogil:
        cdef Py_ssize_t i, k, m = self.m
        fill(f.probability, f.n, 1.0)  # of reaching class k
        for k in range(m):
            self.distance(f, k, f.z)
            evaluate_tails(self.link, f.z, f.n, False, &f.tails[0])
            for i in range(f.n):
                out[i * (m + 1) + k] = f.probability[i] * f.tails[0].lower[i]
                f.probability[i] *= f.tails[0].upper[i]
        for i in range(f.n):
            out[i * (m + 1) + m] = f.probability[i]


FAMILIES["continuation-ratio"] = Continuation
PREDICTORS["continuation-ratio"] = ContinuationPredictor
