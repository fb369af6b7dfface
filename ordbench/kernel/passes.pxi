# One pass over the rows gives the loss (minus the log-likelihood) and its derivatives.

cdef enum Pass:
    GRADIENT  # loss and gradient
    HESSIAN  # and the exact Hessian
    SPAN  # a Gram matrix in which no row can drown the others, to find the rank
    SANDWICH  # the stacked model's scores, summed by row


# What a pass adds up, for p slopes and m cutpoints, in one run of memory.
cdef struct Sums:
    double* loss
    double* gradient  # slopes, then cutpoints
    double* diagonal  # m: the cutpoint block is tridiagonal
    double* beside  # m: between cutpoints k and k + 1
    double* cross  # m x p
    double* gram  # p x p, lower triangle


@cython.final
cdef class Likelihood(Arena):
    """A model's loss on some rows, whose classes `target` maps to the model's ranks."""

    cdef Rows rows
    cdef Link link
    cdef bint stacked
    cdef const int32_t* target
    cdef Py_ssize_t p, m, size
    cdef int n_chunks, n_threads
    cdef double hessian_cost  # of a HESSIAN pass, in GRADIENT passes
    cdef double* totals  # one set of sums for each chunk
    cdef Sums sums
    cdef Work* work[MAX_CHUNKS]
    cdef Pass kind
    cdef const double* theta
    cdef double relief  # see general_run; from 1 up the Hessian is never indefinite
    cdef const double* tilt  # for SANDWICH: see System.tilt

    cdef int prepare(
        self, Rows rows, Link link, bint stacked, const int32_t* target, Py_ssize_t m
    ) except -1:
        cdef Py_ssize_t p = rows.p, thread
        # Rough nanoseconds a row, to share out work and to choose between passes.
        cdef double copies = m if stacked else 2
        cdef double gradient = 2 + 0.4 * p + copies * (1 if link == LOGIT else 4)
        self.hessian_cost = 1 + (0.03 * p * p + 0.06 * p * copies + 1) / gradient
        self.rows, self.link, self.stacked, self.target = rows, link, stacked, target
        self.p, self.m = p, m
        self.size = padded(1 + p + 3 * m + m * p + p * p)
        # The chunks' sums together stay below an eighth of the size of X.
        self.n_chunks = max(1, min(
            count_chunks(rows.n * gradient * self.hessian_cost),
            max(rows.n * p // 8, 1 << 18) // self.size,
        ))
        self.n_threads = count_threads(self.n_chunks)
        self.totals = <double*> self.reserve(self.n_chunks * self.size * sizeof(double))
        self.sums = self.chunk_sums(0)
        for thread in range(self.n_threads):
            self.work[thread] = <Work*> self.zeroed(sizeof(Work))
            fill(self.work[thread].weight, BLOCK, 1.0)
            if rows.cache == NULL:
                self.work[thread].columns = self.doubles(p * STRIDE)
            if stacked:
                self.work[thread].scores = self.doubles(p * STRIDE)
        return 0

    cdef Sums chunk_sums(self, int chunk) noexcept nogil:
        cdef double* start = self.totals + chunk * self.size
        cdef double* diagonal = start + 1 + self.p + self.m
        return Sums(
            start, start + 1, diagonal, diagonal + self.m, diagonal + 2 * self.m,
            diagonal + (2 + self.p) * self.m,
        )

    cdef inline Py_ssize_t extent(self) noexcept nogil:
        return 1 + self.p + self.m if self.kind == GRADIENT else self.size

    cdef void evaluate(self, const double* theta, Pass kind) noexcept nogil:
        """Fill `sums` at theta. A GRADIENT pass leaves the Hessian as it was."""
        cdef int chunk
        self.theta, self.kind = theta, kind
        run_chunks(sum_chunk, <void*> self, self.n_chunks, self.n_threads)
        for chunk in range(1, self.n_chunks):
            add_scaled(1.0, self.totals + chunk * self.size, self.extent(), self.totals)

    cdef void add_block(self, Py_ssize_t block, Work* w, Sums* s) noexcept nogil:
        cdef const double* z = self.rows.columns(block, w.columns)
        cdef const int32_t* index = self.rows.order + block * BLOCK
        cdef const double* weight = self.rows.weight
        cdef Py_ssize_t i, n = self.rows.length(block)
        if self.kind == SPAN:
            self.add_span(z, n, w, s)
            return
        for i in range(n if weight != NULL else 0):
            w.weight[i] = weight[index[i]]
        combine_columns(z, self.theta, self.p, n, w.eta)
        if self.kind == SANDWICH:
            self.add_sandwich(block, z, n, w, s)
            return
        if self.stacked:
            self.add_stacked(block, z, n, w, s)
        else:
            self.add_cumulative(block, z, w, s)
        add_dots(1.0, w.slope, z, self.p, n, s.gradient)
        if self.kind != GRADIENT:
            add_gram(w.curve, z, self.p, n, w.panel, s.gram)

    cdef void add_cumulative(
        self, Py_ssize_t block, const double* z, Work* w, Sums* s
    ) noexcept nogil:
        cdef Py_ssize_t i, k, n, run, start = 0, p = self.p
        cdef bint second = self.kind != GRADIENT
        cdef double high, low, loss, push, coupling
        for run in range(self.rows.first_run[block], self.rows.first_run[block + 1]):
            n, k = self.rows.runs[run].length, self.target[self.rows.runs[run].label]
            high = self.theta[p + k] if k < self.m else INFINITY
            low = self.theta[p + k - 1] if k > 0 else -INFINITY
            if self.link == LOGIT:
                loss, push, coupling = logit_run(
                    w, high, low, start, n, self.rows.weight != NULL
                )
            else:
                loss, push, coupling = general_run(w, self.link, high, low, start, n, self.relief)
            s.loss[0] += loss
            for i in range(n):
                w.slope[start + i] = w.up[i] - w.down[i]
                w.curve[start + i] = w.up_curve[i] + w.down_curve[i]
            if k < self.m:
                s.gradient[p + k] -= total(w.up, n) + push
                if second:
                    self.add_curvature(k, w.up_curve, coupling, z + start, n, s)
            if k > 0:
                s.gradient[p + k - 1] += total(w.down, n) + push
                if second:
                    self.add_curvature(k - 1, w.down_curve, coupling, z + start, n, s)
                    s.beside[k - 1] -= coupling
            start += n

    cdef inline void add_curvature(
        self, Py_ssize_t k, const double* curve, double coupling, const double* z,
        Py_ssize_t n, Sums* s,
    ) noexcept nogil:
        s.diagonal[k] += total(curve, n) + coupling
        add_dots(-1.0, curve, z, self.p, n, s.cross + k * self.p)

    cdef bint start_stacked(self, Py_ssize_t block, Py_ssize_t n, Work* w) noexcept nogil:
        cdef Py_ssize_t run, start = 0
        cdef const Run* runs = self.rows.runs
        for run in range(self.rows.first_run[block], self.rows.first_run[block + 1]):
            fill(w.label + start, runs[run].length, self.target[runs[run].label])
            start += runs[run].length
        fill(w.slope, n, 0.0)
        fill(w.curve, n, 0.0)
        return share_exponential(w, n)

    cdef void add_stacked(
        self, Py_ssize_t block, const double* z, Py_ssize_t n, Work* w, Sums* s
    ) noexcept nogil:
        cdef bint shared = self.start_stacked(block, n, w)
        cdef Py_ssize_t k
        for k in range(self.m):
            s.loss[0] += stacked_copy(
                w, k, self.theta[self.p + k], n, shared, self.rows.weight != NULL
            )
            s.gradient[self.p + k] -= total(w.up, n)
            add_scaled(1.0, w.up, n, w.slope)
            if self.kind != GRADIENT:
                add_scaled(1.0, w.up_curve, n, w.curve)
                self.add_curvature(k, w.up_curve, 0.0, z, n, s)

    cdef void add_sandwich(
        self, Py_ssize_t block, const double* z, Py_ssize_t n, Work* w, Sums* s
    ) noexcept nogil:
        # Each row's slope scores are first freed of its cutpoint scores. Then no
        # product of two different cutpoints' scores is needed, and the cost
        # stays linear in the number of classes.
        cdef bint shared = self.start_stacked(block, n, w)
        cdef Py_ssize_t j, k, i, p = self.p
        fill(w.scores, p * STRIDE, 0.0)
        for k in range(self.m):
            stacked_copy(w, k, self.theta[p + k], n, shared, False)
            add_scaled(1.0, w.up, n, w.slope)
            for j in range(p):
                add_scaled(self.tilt[k * p + j], w.up, n, w.scores + j * STRIDE)
        for j in range(p):
            for i in range(n):
                w.scores[j * STRIDE + i] += w.slope[i] * z[j * STRIDE + i]
        add_gram(w.weight, w.scores, p, n, w.panel, s.gram)
        for k in range(self.m):
            stacked_copy(w, k, self.theta[p + k], n, shared, False)
            multiply(w.weight, w.up, n, w.down)
            s.diagonal[k] += dot(w.down, w.up, n)
            add_dots(-1.0, w.down, w.scores, p, n, s.cross + k * p)

    cdef void add_span(self, const double* z, Py_ssize_t n, Work* w, Sums* s) noexcept nogil:
        cdef Py_ssize_t i, j
        fill(w.curve, n, 1.0)
        for j in range(self.p):
            for i in range(n):
                w.curve[i] += z[j * STRIDE + i] * z[j * STRIDE + i]
        for i in range(n):
            w.curve[i] = 1 / w.curve[i]
        self.add_curvature(0, w.curve, 0.0, z, n, s)
        add_gram(w.curve, z, self.p, n, w.panel, s.gram)


cdef void sum_chunk(void* job, int chunk, int thread) noexcept nogil:
    cdef Sums sums = (<Likelihood> job).chunk_sums(chunk)
    cdef Py_ssize_t block, n_blocks = (<Likelihood> job).rows.n_blocks
    cdef int n_chunks = (<Likelihood> job).n_chunks
    fill(sums.loss, (<Likelihood> job).extent(), 0.0)
    for block in range(n_blocks * chunk // n_chunks, n_blocks * (chunk + 1) // n_chunks):
        (<Likelihood> job).add_block(block, (<Likelihood> job).work[thread], &sums)
