# One pass over the rows gives the loss (minus the log-likelihood) and its derivatives.

from cpython.exc cimport PyErr_CheckSignals

# Rough nanoseconds a row, to share out work and to choose between passes.
cdef double ROW_COST = 2, COLUMN_COST = 0.4, GRAM_COST = 0.03
cdef double LOGIT_COST = 1, OTHER_LINK_COST = 4
cdef Py_ssize_t SUMS_ALLOWANCE = 1 << 18  # doubles that the chunks' sums may always take


@cython.final
cdef class Passes(Arena):
    """Runs a family over its rows, in chunks that threads share."""

    cdef Family family
    cdef Design design
    cdef Py_ssize_t bandwidth, stride, size
    cdef int n_chunks, n_threads
    cdef double hessian_cost  # of a HESSIAN pass, in GRADIENT passes
    cdef double* totals  # one set of sums for each chunk
    cdef Work* work[MAX_CHUNKS]
    cdef Request request

    def __init__(self, Family family, Py_ssize_t bandwidth, bint diagonal=False):
        cdef Rows rows = family.design.rows
        cdef Py_ssize_t thread, m = family.m, slopes = family.design.n_slopes
        cdef double q = family.design.q, p = rows.p - q, terms = family.n_terms
        cdef double pairs = terms * (1 + min(bandwidth, terms - 1) / 2.0)
        cdef double gradient = ROW_COST + COLUMN_COST * (p + q) + 4 * GRAM_COST * q * terms + (
            terms * (LOGIT_COST if family.link == LOGIT else OTHER_LINK_COST)
        )
        cdef double hessian = 1 + GRAM_COST * (p * p + 2 * p * terms * (q + 1) + q * q * pairs)
        self.family, self.design, self.bandwidth = family, family.design, bandwidth
        self.stride = 0 if diagonal else slopes
        hessian = gradient if diagonal else hessian
        self.hessian_cost = 1 + hessian / gradient
        self.size = padded(1 + m * (bandwidth + 2) + (1 + m + max(self.stride, 1)) * slopes)
        # The chunks' sums together stay below an eighth of the size of X.
        self.n_chunks = max(1, min(
            count_chunks(rows.n * (gradient + hessian)),
            max(rows.n * rows.p // 8, SUMS_ALLOWANCE) // self.size,
        ))
        self.n_threads = count_threads(self.n_chunks)
        self.totals = <double*> self.reserve(self.n_chunks * self.size * sizeof(double))
        for thread in range(self.n_threads):
            self.work[thread] = <Work*> self.zeroed(sizeof(Work))
            fill(self.work[thread].weight, BLOCK, 1.0)
            self.work[thread].extra = self.doubles(family.n_vectors * STRIDE)
            if rows.cache == NULL:
                self.work[thread].block.buffer = self.doubles(rows.p * STRIDE)

    cdef Sums sums(self, int chunk) noexcept nogil:
        """A chunk's sums. After a pass those of chunk 0 are the totals."""
        cdef Py_ssize_t m = self.design.m, slopes = self.design.n_slopes
        cdef double* loss = self.totals + chunk * self.size
        cdef double* band = loss + 1 + slopes + m
        cdef double* cross = band + m * (self.bandwidth + 1)
        return Sums(loss, loss + 1, band, cross, cross + m * slopes, self.bandwidth, self.stride)

    cdef Py_ssize_t n_sums(self) noexcept nogil:
        """How many the last pass wrote. One without a Hessian leaves the old one as it was."""
        if self.request.kind == GRADIENT or self.request.kind == SCORES:
            return 1 + self.design.n_slopes + self.design.m
        return self.size

    cdef int run(self, Request request) except -1 nogil:
        cdef Sums totals = self.sums(0)
        cdef int chunk
        self.request = request
        run_chunks(sum_chunk, <void*> self, self.n_chunks, self.n_threads)
        for chunk in range(1, self.n_chunks):
            add_scaled(1.0, self.totals + chunk * self.size, self.n_sums(), self.totals)
        if request.kind == HESSIAN:
            self.design.end_pass(&totals)
        if self.n_chunks == MAX_CHUNKS or self.size > SUMS_ALLOWANCE:  # a long fit heeds Ctrl-C
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef void run_chunk(self, int chunk, Work* w) noexcept nogil:
        cdef Sums s = self.sums(chunk)
        cdef Py_ssize_t block, n = self.design.rows.n_blocks
        w.request = self.request
        fill(s.loss, self.n_sums(), 0.0)
        for block in range(n * chunk // self.n_chunks, n * (chunk + 1) // self.n_chunks):
            self.design.begin_block(block, w)
            if w.request.kind == SANDWICH:
                self.family.add_sandwich(w, &s)
                continue
            if w.request.kind == RANK:
                self.family.add_rank_terms(w, &s)
            else:
                s.loss[0] += self.family.add_terms(w, &s)
            self.design.end_block(w, &s)


cdef void sum_chunk(void* job, int chunk, int thread) noexcept nogil:
    (<Passes> job).run_chunk(chunk, (<Passes> job).work[thread])


@cython.final
cdef class Objective:
    """A family's loss plus a penalty. A sample's loss is scaled up to the weight of `whole`."""

    cdef Family family
    cdef Penalty penalty
    cdef Passes passes
    cdef double sample_ridge  # a further penalty on the slopes, on our scale
    cdef double weight, least_weight, hessian_cost
    cdef Py_ssize_t n_rows
    cdef bint convex, smooth
    cdef int gradient_passes, hessian_passes
    # At the last point evaluated.
    cdef Sums sums
    cdef double loss, value  # without and with the penalty

    def __init__(self, Family family, Penalty penalty, Rows whole, bint diagonal=False):
        self.family, self.penalty = family, penalty
        self.passes = Passes(family, family.bandwidth, diagonal)
        self.sums, self.hessian_cost = self.passes.sums(0), self.passes.hessian_cost
        self.weight, self.least_weight = whole.total_weight, whole.least_weight
        self.n_rows = family.design.rows.n
        self.convex, self.smooth = family.convex, penalty.smooth

    cdef int evaluate(self, const double* theta, Pass kind, double damping=0) except -1 nogil:
        """Set `loss`, `value` and `sums`, by a GRADIENT or HESSIAN pass."""
        cdef Sums* s = &self.sums
        cdef double inflation = self.weight / self.family.design.rows.total_weight
        cdef bint second = kind == HESSIAN
        cdef Py_ssize_t j
        self.passes.run(Request(kind, theta, damping, NULL, NULL))
        self.hessian_passes += second
        self.gradient_passes += not second
        for j in range(self.passes.n_sums() if inflation != 1 else 0):
            s.loss[j] *= inflation
        self.loss = s.loss[0]
        self.value = self.loss + self.penalty.add(theta, s, second)
        for j in range(self.family.design.n_slopes if self.sample_ridge else 0):
            self.value += add_ridge(self.sample_ridge, theta, j, s, second)
        return 0

    cdef double descent(self, const double* theta, const double* step) noexcept nogil:
        """How fast the objective falls along a step from theta, the last point evaluated."""
        cdef Py_ssize_t n = self.family.design.n_slopes + self.family.m
        return -dot(self.sums.gradient, step, n) - self.penalty.nonsmooth_change(theta, step)
