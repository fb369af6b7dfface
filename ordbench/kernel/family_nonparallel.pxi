# The cumulative link model with non-parallel slopes or scale effects, in which the gap between
# two cutpoints differs from row to row: P(y <= k) = F(z_k / exp(tau)), with tau = s . gamma.

# At so small a scale a row's probability is 0 or 1, and its derivatives do not yet overflow.
cdef double LEAST_LOG_SCALE = -150

# Its vectors in Work.extra.
cdef enum:
    NONPARALLEL_UPPER  # the scores at the two cutpoints
    NONPARALLEL_LOWER
    NONPARALLEL_INVERSE_SCALE
    NONPARALLEL_SCRATCH
    NONPARALLEL_VECTORS


@cython.final
cdef class NonparallelCumulative(Cumulative):
    cdef int describe(self) except -1:
        self.bandwidth, self.n_terms, self.n_vectors = 1, 2, NONPARALLEL_VECTORS
        self.convex = self.convex and self.design.scale.n == 0
        self.start_from_sample = False  # its curves may cross at a row that it did not see
        return 0

    cdef bint feasible(self, const double* cutpoints) noexcept nogil:
        return self.design.q > 0 or Cumulative.feasible(self, cutpoints)

    cdef double add_terms(self, Work* w, Sums* s) noexcept nogil:
        cdef Py_ssize_t k, run
        cdef Span rows = Span(0, 0)
        cdef double loss = 0
        for run in range(w.block.n_runs):
            k = self.next_run(w, run, &rows)
            self.set_distances(w, k, rows)
            loss += interval_terms(
                &w.interval, self.link, k == self.m, k == 0, w.weight + rows.start, rows.n,
                w.request.damping,
            )
            if self.design.scale.n:
                self.add_scale(w, s, k, rows)
                self.remove_scale(w, rows.n)
            self.add_location(w, s, k, rows)
        return loss

    cdef void set_distances(self, Work* w, Py_ssize_t k, Span rows) noexcept nogil:
        """Set a, b and the gap. Beyond the end classes they are 0, and their terms too."""
        cdef Interval* t = &w.interval
        cdef double* inverse = w.extra + NONPARALLEL_INVERSE_SCALE * STRIDE
        cdef double* tau = w.extra + NONPARALLEL_SCRATCH * STRIDE
        cdef const double* upper = self.design.score(
            w, min(k, self.m - 1), rows, w.extra + NONPARALLEL_UPPER * STRIDE
        )
        cdef const double* lower = self.design.score(
            w, max(k - 1, 0), rows, w.extra + NONPARALLEL_LOWER * STRIDE
        )
        cdef double high = self.design.cutpoint(w, k), low = self.design.cutpoint(w, k - 1)
        cdef Py_ssize_t i, n = rows.n
        fill(t.a, padded(n), 0.0)
        fill(t.b, padded(n), 0.0)
        fill(t.gap, n, 0.0)
        if k < self.m:
            distances(high, 1.0, upper, n, t.a)
        if k > 0:
            distances(low, 1.0, lower, n, t.b)
        for i in range(n if 0 < k < self.m else 0):
            t.gap[i] = lower[i] - upper[i]
        for i in range(n if 0 < k < self.m else 0):
            t.gap[i] += high - low
        if self.design.scale.n:
            self.design.rows.product(
                &w.block, rows, self.design.scale, w.request.theta + self.design.first_scale, tau
            )
            for i in range(n):
                tau[i] = -max(tau[i], LEAST_LOG_SCALE)
            exponentials(tau, n, inverse)
            for i in range(n):
                t.a[i] *= inverse[i]
                t.b[i] *= inverse[i]
                t.gap[i] *= inverse[i]

    cdef void add_scale(self, Work* w, Sums* s, Py_ssize_t k, Span rows) noexcept nogil:
        """Add the derivatives that involve tau.

        Damping also leaves out the curvature of a and b themselves, as Gauss-Newton does.
        """
        cdef Interval* t = &w.interval
        cdef const double* inverse = w.extra + NONPARALLEL_INVERSE_SCALE * STRIDE
        cdef double* v = w.extra + NONPARALLEL_SCRATCH * STRIDE
        cdef double kept = max(1 - w.request.damping, 0.0)
        cdef Py_ssize_t i, first = self.design.first_scale
        cdef Span scale = self.design.scale
        for i in range(rows.n):
            v[i] = t.a[i] * t.up[i] - t.b[i] * t.down[i]
        self.design.rows.add_transposed(&w.block, rows, scale, 1.0, v, s.gradient + first)
        if w.request.kind == SCORES:
            self.design.add_scores(w, self.m, rows, 1.0, v)
        if w.request.kind != HESSIAN:
            return
        for i in range(rows.n):
            v[i] = (
                t.a[i] * (t.a[i] * t.up_second[i]) + t.b[i] * (t.b[i] * t.down_second[i])
                + t.gap[i] * (t.gap[i] * t.coupling[i]) - kept * v[i]
            )
        self.design.rows.add_weighted_gram(
            &w.block, rows, scale, scale, v, s.gram + first * s.stride + first, s.stride
        )
        if k < self.m:
            for i in range(rows.n):
                v[i] = inverse[i] * (
                    t.a[i] * t.up_second[i] + t.gap[i] * t.coupling[i] - kept * t.up[i]
                )
            self.add_mixed(w, s, k, rows, v)
        if k > 0:
            for i in range(rows.n):
                v[i] = inverse[i] * (
                    t.b[i] * t.down_second[i] - t.gap[i] * t.coupling[i] + kept * t.down[i]
                )
            self.add_mixed(w, s, k - 1, rows, v)

    cdef void add_mixed(
        self, Work* w, Sums* s, Py_ssize_t k, Span rows, const double* v
    ) noexcept nogil:
        """v is minus the second derivative by z_k and tau."""
        cdef Py_ssize_t first = self.design.first_scale
        cdef Span scale = self.design.scale
        cdef double* gram = s.gram + first * s.stride
        self.design.rows.add_transposed(
            &w.block, rows, scale, -1.0, v, s.cross + k * self.design.n_slopes + first
        )
        self.design.rows.add_weighted_gram(
            &w.block, rows, scale, self.design.nonparallel, v, gram + k * self.design.q, s.stride
        )
        self.design.rows.add_weighted_gram(
            &w.block, rows, scale, self.design.parallel, v, gram + self.design.first_parallel,
            s.stride,
        )

    cdef void remove_scale(self, Work* w, Py_ssize_t n) noexcept nogil:
        """Turn derivatives by a and b into derivatives by the unscaled distances."""
        cdef Interval* t = &w.interval
        cdef const double* inverse = w.extra + NONPARALLEL_INVERSE_SCALE * STRIDE
        cdef Py_ssize_t i
        cdef double square
        for i in range(n):
            square = inverse[i] * inverse[i]
            t.up[i] *= inverse[i]
            t.down[i] *= inverse[i]
            t.up_second[i] *= square
            t.down_second[i] *= square
            t.coupling[i] *= square

    cdef void add_location(self, Work* w, Sums* s, Py_ssize_t k, Span rows) noexcept nogil:
        cdef Interval* t = &w.interval
        cdef double* v = w.extra + NONPARALLEL_SCRATCH * STRIDE
        cdef Py_ssize_t i
        if k < self.m:
            self.design.add_first(w, s, k, rows, -1.0, t.up)
        if k > 0:
            self.design.add_first(w, s, k - 1, rows, 1.0, t.down)
        if w.request.kind != HESSIAN:
            return
        if k < self.m:
            self.design.add_second_total(w, s, k, rows, t.up_second)
            add_scaled(1.0, t.coupling, rows.n, t.up_second)
            self.design.add_second(w, s, k, k, rows, t.up_second)
        if k > 0:
            self.design.add_second_total(w, s, k - 1, rows, t.down_second)
            add_scaled(1.0, t.coupling, rows.n, t.down_second)
            self.design.add_second(w, s, k - 1, k - 1, rows, t.down_second)
        if 0 < k < self.m:
            for i in range(rows.n):
                v[i] = -t.coupling[i]
            self.design.add_second(w, s, k, k - 1, rows, v)


FAMILIES["nonparallel-cumulative"] = NonparallelCumulative
