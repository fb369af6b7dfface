# The adjacent-category model, log(P(y = k) / P(y = k + 1)) = z_k. With every column
# non-parallel it is the multinomial model. Each row couples all the cutpoints.

cdef void softmax(
    double* logits, Py_ssize_t m, Py_ssize_t n, Out log_total, Out scratch
) noexcept nogil:
    """Turn m + 1 vectors of logits, whose largest is 0 in each row, into probabilities."""
    cdef Py_ssize_t i, k
    fill(log_total, n, 0.0)
    for k in range(m + 1):
        memcpy(scratch, logits + k * STRIDE, n * sizeof(double))
        exponentials(scratch, n, logits + k * STRIDE)
        add_scaled(1.0, logits + k * STRIDE, n, log_total)
    for i in range(n):
        scratch[i] = 1 / log_total[i]
    for k in range(m + 1):
        for i in range(n):
            logits[k * STRIDE + i] *= scratch[i]
    take_logs(log_total, n)


cdef void class_logits(double* logits, Py_ssize_t m, Py_ssize_t n, Out largest) noexcept nogil:
    """Given z_k in vector k + 1, set each class's log odds against the row's likeliest class."""
    cdef Py_ssize_t i, k
    cdef double* v
    fill(logits, n, 0.0)
    fill(largest, n, 0.0)
    for k in range(1, m + 1):
        v = logits + k * STRIDE
        for i in range(n):
            v[i] = v[i - STRIDE] - v[i]
            largest[i] = max(largest[i], v[i])
    for k in range(m + 1):
        add_scaled(-1.0, largest, n, logits + k * STRIDE)


@cython.final
cdef class Adjacent(Family):
    """Work.extra holds m + 1 vectors for the classes, then m of P(y <= k) and m of P(y > k)."""

    cdef int describe(self) except -1:
        self.bandwidth, self.n_terms, self.n_vectors = self.m - 1, self.m + 1, 3 * self.m + 1
        return 0

    cdef void start(self, const double* class_weight, double* cutpoints) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.m):
            cutpoints[k] = log(class_weight[k] / class_weight[k + 1])

    cdef double add_terms(self, Work* w, Sums* s) noexcept nogil:
        cdef Span rows = w.block.rows
        cdef double* below = w.extra + (self.m + 1) * STRIDE
        cdef double* above = below + self.m * STRIDE
        cdef double* rank = w.interval.a
        cdef double* v = w.interval.b
        cdef double loss = self.set_probabilities(w), threshold, lower, upper
        cdef Py_ssize_t i, k
        self.set_tails(w.extra, rows.n, below, above)
        self.fill_ranks(w, rank)
        for k in range(self.m):
            threshold = k
            for i in range(rows.n):
                lower, upper = below[k * STRIDE + i], above[k * STRIDE + i]
                v[i] = w.weight[i] * (lower if rank[i] > threshold else -upper)
            self.design.add_first(w, s, k, rows, 1.0, v)
        if w.request.kind == HESSIAN:
            self.add_hessian(w, s, below, above)
        return loss

    cdef double set_probabilities(self, Work* w) noexcept nogil:
        """Leave the classes' probabilities in `w.extra`, and return the loss."""
        cdef Interval* t = &w.interval
        cdef Span rows = w.block.rows
        cdef Py_ssize_t k, run, n = rows.n
        cdef double loss = 0
        for k in range(self.m):
            distances(
                self.design.cutpoint(w, k), 1.0, self.design.score(w, k, rows, t.a), n,
                w.extra + (k + 1) * STRIDE,
            )
        class_logits(w.extra, self.m, n, t.a)
        for run in range(w.block.n_runs):
            k = self.next_run(w, run, &rows)
            loss -= dot(w.weight + rows.start, w.extra + k * STRIDE + rows.start, rows.n)
        softmax(w.extra, self.m, n, t.loglik, t.a)
        return loss + dot(w.weight, t.loglik, n)

    cdef void set_tails(
        self, const double* probability, Py_ssize_t n, double* below, double* above
    ) noexcept nogil:
        """Each is a sum from its own end, so that it is accurate where it is small."""
        cdef Py_ssize_t k, m = self.m
        memcpy(below, probability, m * STRIDE * sizeof(double))
        memcpy(above, probability + STRIDE, m * STRIDE * sizeof(double))
        for k in range(1, m):
            add_scaled(1.0, below + (k - 1) * STRIDE, n, below + k * STRIDE)
            add_scaled(1.0, above + (m - k) * STRIDE, n, above + (m - k - 1) * STRIDE)

    cdef void add_hessian(
        self, Work* w, Sums* s, const double* below, double* above
    ) noexcept nogil:
        """The second derivative by z_k and z_h, for h <= k, is P(y <= h) P(y > k)."""
        cdef Span rows = w.block.rows
        cdef Py_ssize_t i, k, h, n = rows.n
        cdef double* totals = w.extra  # the probabilities are no longer needed
        cdef double* running = w.interval.a
        cdef double* v = w.interval.b
        for k in range(self.m):
            for i in range(n):
                above[k * STRIDE + i] *= w.weight[i]
        fill(running, n, 0.0)
        for k in range(self.m):
            add_scaled(1.0, below + k * STRIDE, n, running)
            multiply(running, above + k * STRIDE, n, totals + k * STRIDE)
        fill(running, n, 0.0)
        for k in reversed(range(self.m)):
            for i in range(n):
                totals[k * STRIDE + i] += running[i] * below[k * STRIDE + i]
            add_scaled(1.0, above + k * STRIDE, n, running)
            self.design.add_second_total(w, s, k, rows, totals + k * STRIDE)
        if not (self.design.q and s.stride):
            self.add_band(s, below, above, n, totals)
            return
        for k in range(self.m):
            for h in range(k + 1):
                multiply(above + k * STRIDE, below + h * STRIDE, n, v)
                self.design.add_second(w, s, k, h, rows, v)

    cdef void add_band(
        self, Sums* s, const double* below, const double* above, Py_ssize_t n, double* scratch
    ) noexcept nogil:
        """Where each pair of cutpoints needs only a sum, those are a product of two matrices."""
        cdef Py_ssize_t first, k, h, stop
        for first in range(0, self.m, 4):
            stop = min(first + 4, self.m)
            fill(scratch, 4 * stop, 0.0)
            add_panel(1.0, below, stop, above + first * STRIDE, stop - first, STRIDE, n, scratch, 4)
            for k in range(first, stop):
                for h in range(k + 1):
                    s.band[k * (s.bandwidth + 1) + k - h] += scratch[4 * h + k - first]


@cython.final
cdef class AdjacentPredictor(Predictor):
    cdef void put_classes(self, Forecast* f, Out out) noexcept nogil:
        cdef Py_ssize_t i, k, m = self.m
        for k in range(m):
            self.distance(f, k, f.curves + (k + 1) * STRIDE)
        class_logits(f.curves, m, f.n, f.z)
        softmax(f.curves, m, f.n, f.probability, f.z)
        for k in range(m + 1):
            for i in range(f.n):
                out[i * (m + 1) + k] = f.curves[k * STRIDE + i]


FAMILIES["adjacent-category"] = Adjacent
PREDICTORS["adjacent-category"] = AdjacentPredictor
