# One logistic regression of "y <= k?" on m copies of the rows, which are never built.

cdef double SAFE_EXPONENT = 300  # the product of two such exponentials is finite

# Its vectors in Work.extra.
cdef enum:
    STACKED_RANK
    STACKED_EXP  # exp(eta)
    STACKED_INVERSE_EXP
    STACKED_SCORES  # for SANDWICH: one for each slope, then one for each cutpoint


@cython.final
cdef class Stacked(Family):
    cdef int describe(self) except -1:
        self.composite, self.n_vectors = True, STACKED_SCORES
        self.n_sandwich_vectors = STACKED_SCORES + self.design.n_slopes + min(self.m, FULL_SANDWICH)
        return 0

    cdef double add_terms(self, Work* w, Sums* s) noexcept nogil:
        cdef Interval* t = &w.interval
        cdef Span rows = w.block.rows
        cdef bint shared = self.begin_copies(w)
        cdef Py_ssize_t k
        cdef double loss = 0
        for k in range(self.m):
            loss += self.copy(w, k, shared, self.weights(w, rows), t.up)
            self.design.add_first(w, s, k, rows, -1.0, t.up)
            if w.request.kind == HESSIAN:
                self.design.add_second_total(w, s, k, rows, t.up_second)
                self.design.add_second(w, s, k, k, rows, t.up_second)
        return loss

    cdef bint begin_copies(self, Work* w) noexcept nogil:
        """Take exp(eta) once for all copies. Return False if a row is too far out for that."""
        cdef double* exponential = w.extra + STACKED_EXP * STRIDE
        cdef Out inverse = w.extra + STACKED_INVERSE_EXP * STRIDE
        cdef Py_ssize_t i, n_far = 0
        self.fill_ranks(w, w.extra + STACKED_RANK * STRIDE)
        exponentials(w.eta, w.block.rows.n, exponential)
        for i in range(w.block.rows.n):
            n_far += fabs(w.eta[i]) > SAFE_EXPONENT
            inverse[i] = 1 / exponential[i]
        return n_far == 0

    cdef double copy(
        self, Work* w, Py_ssize_t k, bint shared, const double* weight, Out residual
    ) noexcept nogil:
        """The loss of copy k. Its second derivatives are left in `w.interval.up_second`."""
        cdef Logistic* t = &w.logistic
        cdef const double* rank = w.extra + STACKED_RANK * STRIDE
        cdef const double* exponential = w.extra + STACKED_EXP * STRIDE
        cdef const double* inverse = w.extra + STACKED_INVERSE_EXP * STRIDE
        cdef Py_ssize_t i, n = w.block.rows.n
        cdef double loss, odds, inverse_odds, threshold = k, cutpoint = self.design.cutpoint(w, k)
        for i in range(n):
            t.margin[i] = cutpoint - w.eta[i] if rank[i] <= threshold else w.eta[i] - cutpoint
        if shared and fabs(cutpoint) <= SAFE_EXPONENT:
            odds = exp(cutpoint)
            inverse_odds = 1 / odds
            for i in range(n):
                t.decay[i] = min(exponential[i] * inverse_odds, inverse[i] * odds)
        else:
            logistic_decay(t.margin, n, t.scratch, t.decay)
        loss = logistic_terms(t, weight, n, residual, w.interval.up_second)
        for i in range(n):
            residual[i] = residual[i] if rank[i] <= threshold else -residual[i]
        return loss

    cdef void add_sandwich(self, Work* w, Sums* s) noexcept nogil:
        # Each row's gradient by the slopes is first reduced as System.reduce does. Then the
        # variances need no product of two different cutpoints' gradients, and their cost
        # stays linear in the number of classes.
        cdef bint shared = self.begin_copies(w), kept = self.m <= FULL_SANDWICH
        cdef Py_ssize_t j, k, h, p = self.design.n_slopes, n = w.block.rows.n
        cdef double* slopes = w.extra + STACKED_SCORES * STRIDE
        cdef double* residuals = slopes + p * STRIDE
        cdef double* residual
        cdef double* weighted = w.interval.down
        fill(slopes, p * STRIDE, 0.0)
        for k in range(self.m):
            residual = residuals + k * kept * STRIDE
            self.copy(w, k, shared, NULL, residual)
            add_scaled(1.0, residual, n, w.first)
            for j in range(p):
                add_scaled(w.request.multiplier[k * p + j], residual, n, slopes + j * STRIDE)
        self.design.rows.add_weighted(&w.block, w.first, slopes)
        add_gram(w.weight, slopes, p, slopes, p, n, w.block.scratch, s.gram, p)
        for k in range(self.m):
            residual = residuals + k * kept * STRIDE
            if not kept:
                self.copy(w, k, shared, NULL, residual)
            multiply(w.weight, residual, n, weighted)
            add_dots(-1.0, weighted, slopes, p, n, s.cross + k * p)
            for h in range(min(k, s.bandwidth) + 1):
                s.band[k * (s.bandwidth + 1) + h] += dot(weighted, residual - h * STRIDE, n)


FAMILIES["stacked"] = Stacked
