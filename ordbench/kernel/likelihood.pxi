# One pass over the rows gives the loss (minus the log-likelihood) and its derivatives.

from cpython.exc cimport PyErr_CheckSignals

# Rough nanoseconds, to share out work and to choose between passes.
cdef double ROW_COST = 2, LOGIT_COST = 1, OTHER_LINK_COST = 4
cdef double CUBE_COST = 0.007, SQUARE_COST = 1.5  # of the slopes, to factorise their Hessian
cdef Py_ssize_t SUMS_ALLOWANCE = 1 << 18  # doubles that the chunks' sums may always take


cdef double gradient_cost(Family family, double column_cost) noexcept:
    cdef Rows rows = family.design.rows
    cdef double term = LOGIT_COST if family.link == LOGIT else OTHER_LINK_COST
    term += rows.costs.reuse * family.design.q
    return rows.n * (ROW_COST + column_cost * rows.p + term * family.n_terms)


cdef double gram_cost(Family family, Py_ssize_t bandwidth) noexcept:
    """What a Hessian adds to a pass."""
    cdef Rows rows = family.design.rows
    cdef double q = family.design.q, p = rows.p - q, terms = family.n_terms
    cdef double pairs = terms * (1 + min(bandwidth, terms - 1) / 2.0)
    return rows.n * (1 + rows.costs.pair * (p * p + 2 * p * terms * (q + 1) + q * q * pairs))


cdef double factorising_cost(double n_slopes) noexcept:
    return n_slopes ** 2 * (SQUARE_COST + CUBE_COST * n_slopes)


def hessian_cost(Rows rows, Py_ssize_t m, family, link):
    """What a Hessian and its factors cost, in the passes of a Hessian-free fit."""
    cdef Family model = FAMILIES[family]()
    model.prepare(Design(rows, m), <Link> <int> LINKS.index(link), NULL)
    cdef double cost = gradient_cost(model, rows.costs.column) + gram_cost(model, model.bandwidth)
    cost += factorising_cost(model.design.n_slopes)
    return cost / gradient_cost(model, rows.costs.direct)


@cython.final
cdef class Passes(Arena):
    """Runs a family over its rows, in chunks that threads share.

    Where BLAS takes the Gram matrices, it brings its own threads, and those passes are one chunk.
    """

    cdef Family family
    cdef Design design
    cdef Py_ssize_t bandwidth, stride
    cdef Py_ssize_t n_first, n_cross, size  # of the first-order sums, of `cross`, and of all
    cdef Py_ssize_t chunk_size  # of the sums of each chunk but the first
    cdef int most_chunks, n_chunks, n_threads
    cdef double hessian_cost  # of a HESSIAN pass and its factors, in GRADIENT passes
    cdef double* totals  # one set of sums for each chunk
    cdef Work* work[MAX_CHUNKS]
    cdef Request request

    def __init__(
        self, Family family, Py_ssize_t bandwidth, Py_ssize_t n_vectors, bint diagonal=False
    ):
        cdef Rows rows = family.design.rows
        cdef Py_ssize_t thread, m = family.m, slopes = family.design.n_slopes
        cdef double gradient = gradient_cost(family, rows.costs.column)
        cdef double gram = 0 if diagonal else gram_cost(family, bandwidth)
        cdef bint by_blas = not diagonal and BLAS_SIZE <= max(
            family.design.q, family.design.parallel.n, family.design.scale.n
        )
        self.family, self.design, self.bandwidth = family, family.design, bandwidth
        self.stride = 0 if diagonal else slopes
        self.hessian_cost = 1 + (gram + factorising_cost(self.stride)) / gradient
        self.n_first, self.n_cross = 1 + slopes + m, 1 + 2 * rows.p if diagonal else m * slopes
        self.size = padded(
            self.n_first + m * (bandwidth + 1) + self.n_cross + max(self.stride, 1) * slopes
        )
        self.chunk_size = padded(self.n_first) if by_blas else self.size
        # The chunks' sums together stay below an eighth of the size of X.
        self.most_chunks = count_chunks(
            gradient + (0 if by_blas else gram),
            max(rows.n_entries // 8, SUMS_ALLOWANCE) // (
                self.n_first * 2 if diagonal else self.chunk_size
            ),
        )
        self.n_threads = count_threads(self.most_chunks)
        self.totals = <double*> self.reserve(
            (self.size + (self.most_chunks - 1) * self.chunk_size) * sizeof(double)
        )
        for thread in range(self.n_threads):
            self.work[thread] = <Work*> self.zeroed(sizeof(Work))
            fill(self.work[thread].weight, BLOCK, 1.0)
            self.work[thread].extra = self.doubles(n_vectors * STRIDE)
            self.work[thread].block.buffer = self.unset(rows.buffer_size)
            self.work[thread].block.scratch = self.unset(
                gram_scratch(rows.p if by_blas and thread == 0 else 0)
            )

    cdef Sums sums(self, int chunk) noexcept nogil:
        """A chunk's sums. After a pass those of chunk 0 are the totals."""
        cdef double* loss = self.totals + (chunk and self.size + (chunk - 1) * self.chunk_size)
        cdef double* band = loss + self.n_first
        cdef double* cross = band + self.design.m * (self.bandwidth + 1)
        return Sums(loss, loss + 1, band, cross, cross + self.n_cross, self.bandwidth, self.stride)

    cdef Py_ssize_t n_sums(self) noexcept nogil:
        """How many the last pass wrote. One without a Hessian leaves the old one as it was."""
        if self.request.kind == GRADIENT or self.request.kind == SCORES:
            return self.n_first
        return self.size

    cdef int run(self, Request request) except -1 nogil:
        cdef Sums totals = self.sums(0)
        cdef int chunk
        self.request = request
        self.n_chunks = self.most_chunks if self.n_sums() <= self.chunk_size else 1
        run_chunks(sum_chunk, <void*> self, self.n_chunks, min(self.n_chunks, self.n_threads))
        for chunk in range(1, self.n_chunks):
            add_scaled(1.0, self.sums(chunk).loss, self.n_sums(), self.totals)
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
    cdef Passes quick  # for GRADIENT passes, if another form of the rows is quicker; or None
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
        self.passes = Passes(family, family.bandwidth, family.n_vectors, diagonal)
        self.sums, self.hessian_cost = self.passes.sums(0), self.passes.hessian_cost
        if family.design.rows is whole and whole.for_gradients() is not whole:
            self.quick = Passes(
                family.over(whole.for_gradients()), family.bandwidth, family.n_vectors, True
            )
            self.hessian_cost *= whole.costs.column / whole.costs.direct
        self.weight, self.least_weight = whole.total_weight, whole.least_weight
        self.n_rows = family.design.rows.n
        self.convex, self.smooth = family.convex, penalty.smooth

    cdef int evaluate(self, const double* theta, Pass kind, double damping=0) except -1 nogil:
        """Set `loss`, `value` and `sums`, by a GRADIENT or HESSIAN pass."""
        cdef Sums* s = &self.sums
        cdef double inflation = self.weight / self.family.design.rows.total_weight
        cdef bint second = kind == HESSIAN
        cdef Py_ssize_t j
        if second and not s.stride and not self.convex:
            damping = 1  # a preconditioner must be positive
        if second or self.quick is None:
            self.passes.run(Request(kind, theta, damping, NULL, NULL))
        else:
            self.quick.run(Request(kind, theta, damping, NULL, NULL))
            memcpy(s.loss, self.quick.totals, self.quick.n_first * sizeof(double))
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
