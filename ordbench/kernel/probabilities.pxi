# From scores or cumulative probabilities to class probabilities and decisions.

# Beyond this the logistic function is an exponential, to within rounding.
cdef double LOGISTIC_TAIL = 40

PREDICTORS = {}


# One thread's buffers. They come first, to be aligned.
cdef struct Forecast:
    Tails tails[2]
    double eta[BLOCK]
    double z[BLOCK]
    double probability[BLOCK]
    int32_t index[BLOCK + LANES + AHEAD]
    double* columns
    double* curves  # m + 1 vectors, STRIDE apart
    Py_ssize_t first, n  # its block of rows
    bint failed


cdef void uncross(double* curves, Py_ssize_t m, Py_ssize_t n) noexcept nogil:
    """Sort each row's m values, by exchanging neighbours until none is out of order."""
    cdef Py_ssize_t i, k, crossed = 1
    cdef double low, high
    cdef double* curve
    while crossed:
        crossed = 0
        for k in range(m - 1):
            curve = curves + k * STRIDE
            for i in range(n):
                low, high = curve[i], curve[STRIDE + i]
                crossed += high < low
                curve[i] = high if high < low else low
                curve[STRIDE + i] = low if high < low else high


cdef inline void put_class(
    Forecast* f, Py_ssize_t k, Py_ssize_t m, Py_ssize_t n, Out out
) noexcept nogil:
    """Write class k of m + 1, once `f.tails[k % 2]` holds cutpoint k, if there is one."""
    cdef Py_ssize_t i
    if k == 0:
        infinite_tails(False, n, &f.tails[1])
    if k == m:
        infinite_tails(True, n, &f.tails[k % 2])
    difference_tails(&f.tails[k % 2], &f.tails[1 - k % 2], n, f.probability)
    for i in range(n):
        out[i * (m + 1) + k] = f.probability[i]


cdef class Predictor(Arena):
    """The cumulative family's probabilities. Another family overrides `put_classes`."""

    cdef Matrix x
    cdef Link link
    cdef Py_ssize_t m, n_classes
    cdef bint parallel
    cdef const double* coef
    cdef const double* cutpoints
    cdef const double* offset
    cdef const double* scale
    cdef double* zeros
    cdef double* ones
    cdef double* out
    cdef int n_chunks
    cdef Forecast* work[MAX_CHUNKS]

    cdef Py_ssize_t count_classes(self) noexcept:
        return self.m + 1

    cdef void put_classes(self, Forecast* f, Out out) noexcept nogil:
        """Write the probabilities of a block of rows, one row after another."""
        cdef Py_ssize_t k
        if not self.parallel:
            for k in range(self.m):
                self.distance(f, k, f.curves + k * STRIDE)
            uncross(f.curves, self.m, f.n)
        for k in range(self.m):
            if self.parallel:
                self.distance(f, k, f.z)
            evaluate_tails(
                self.link, &f.z[0] if self.parallel else f.curves + k * STRIDE, f.n, False,
                &f.tails[k % 2],
            )
            put_class(f, k, self.m, f.n, out)
        put_class(f, self.m, self.m, f.n, out)

    cdef inline void distance(self, Forecast* f, Py_ssize_t k, Out out) noexcept nogil:
        """Write z_k. It must be called for k = 0 first."""
        cdef Py_ssize_t i
        if k == 0 or not self.parallel:
            combine_columns(f.columns, self.coef + k * self.x.p, self.x.p, padded(f.n), f.eta)
            if self.offset != NULL:
                add_scaled(1.0, self.offset + f.first, f.n, f.eta)
            f.failed |= not isfinite(total(f.eta, f.n))
        distances(self.cutpoints[k], 1.0, f.eta, f.n, out)
        for i in range(f.n if self.scale != NULL else 0):
            out[i] /= self.scale[f.first + i]

    cdef void predict_chunk(self, int chunk, Forecast* f) noexcept nogil:
        cdef Py_ssize_t i, block, n = (self.x.n + BLOCK - 1) // BLOCK
        for block in range(n * chunk // self.n_chunks, n * (chunk + 1) // self.n_chunks):
            f.first = block * BLOCK
            f.n = min(<Py_ssize_t> BLOCK, self.x.n - f.first)
            for i in range(padded(f.n) + AHEAD):
                f.index[i] = min(f.first + i, self.x.n - 1)
            gather(&self.x, f.index, f.n, f.first + BLOCK, self.zeros, self.ones, f.columns)
            self.put_classes(f, self.out + f.first * self.n_classes)


@cython.final
cdef class OneVsRestPredictor(Predictor):
    """Slopes and a cutpoint for each class, whose probabilities are then normalised."""

    cdef Py_ssize_t count_classes(self) noexcept:
        return self.m

    cdef void put_classes(self, Forecast* f, Out out) noexcept nogil:
        # Where every class is unlikely all could underflow. Moving such a row back to
        # LOGISTIC_TAIL keeps its ratios.
        cdef Py_ssize_t i, k, m = self.m, n = f.n
        cdef double* least = f.curves + m * STRIDE
        cdef double* curve
        fill(least, n, INFINITY)
        fill(f.probability, n, 0.0)
        for k in range(m):
            self.distance(f, k, f.curves + k * STRIDE)
            for i in range(n):
                least[i] = min(least[i], f.curves[k * STRIDE + i])
        for k in range(m):
            curve = f.curves + k * STRIDE
            for i in range(n):
                f.z[i] = curve[i] - least[i]
            for i in range(n):
                if least[i] > LOGISTIC_TAIL:
                    curve[i] = max(f.z[i] + LOGISTIC_TAIL, LOGISTIC_TAIL)
            evaluate_tails(LOGIT, curve, n, False, &f.tails[0])
            memcpy(curve, f.tails[0].upper, n * sizeof(double))
            add_scaled(1.0, curve, n, f.probability)
        for k in range(m):
            for i in range(n):
                out[i * m + k] = f.curves[k * STRIDE + i] / f.probability[i]


PREDICTORS["cumulative"] = Predictor
PREDICTORS["one-vs-rest"] = OneVsRestPredictor


cdef void run_predictor(void* job, int chunk, int thread) noexcept nogil:
    (<Predictor> job).predict_chunk(chunk, (<Predictor> job).work[thread])


def predict(X, const double[:, ::1] coef, const double[::1] cutpoints, link, family="cumulative",
            const double[::1] offset=None, const double[::1] scale=None):
    """Class probabilities, or None if a row's score is not finite.

    `coef` has one row, or one for each cutpoint. `offset` and `scale` have a value for each row.
    """
    cdef Predictor job = PREDICTORS[family]()
    cdef Py_ssize_t m = cutpoints.shape[0], p = coef.shape[1]
    cdef int thread, n_threads
    job.x, job.link, job.m = view_matrix(X), <Link> <int> LINKS.index(link), m
    if job.x.p != p or m == 0 or coef.shape[0] not in (1, m):
        raise ValueError("the shapes of X, the slopes and the cutpoints do not match")
    job.parallel, job.n_classes = coef.shape[0] == 1, job.count_classes()
    result = np.empty((job.x.n, job.n_classes))
    cdef double[:, ::1] out = result
    job.coef, job.cutpoints, job.out = &coef[0, 0] if p else NULL, &cutpoints[0], &out[0, 0]
    if offset is not None:
        job.offset = &offset[0]
    if scale is not None:
        job.scale = &scale[0]
    job.zeros, job.ones = job.doubles(p), job.doubles(p)
    fill(job.ones, p, 1.0)
    job.n_chunks = count_chunks(job.x.n * (COLUMN_COST * p + 2 * LOGIT_COST * m))
    n_threads = count_threads(job.n_chunks)
    for thread in range(n_threads):
        job.work[thread] = <Forecast*> job.zeroed(sizeof(Forecast))
        job.work[thread].columns = <double*> job.reserve(p * STRIDE * sizeof(double))
        job.work[thread].curves = <double*> job.reserve((m + 1) * STRIDE * sizeof(double))
    with nogil:
        run_chunks(run_predictor, <void*> job, job.n_chunks, n_threads)
    for thread in range(n_threads):
        if job.work[thread].failed:
            return None
    return result


def difference(const double[:, :] cumulative):
    """Class probabilities from cumulative ones, or None if one is outside [0, 1]."""
    cdef Py_ssize_t rows = cumulative.shape[0], m = cumulative.shape[1]
    cdef Py_ssize_t i, k, block, first, n
    cdef Arena arena = Arena()
    cdef Forecast* f = <Forecast*> arena.zeroed(sizeof(Forecast))
    cdef double* curves = arena.doubles(m * STRIDE)
    cdef double value
    cdef bint valid = True
    result = np.empty((rows, m + 1))
    cdef double[:, ::1] out = result
    with nogil:
        for block in range((rows + BLOCK - 1) // BLOCK):
            first = block * BLOCK
            n = min(<Py_ssize_t> BLOCK, rows - first)
            for k in range(m):
                for i in range(n):
                    value = cumulative[first + i, k]
                    valid &= -1e-9 <= value <= 1 + 1e-9  # a sum may round past either end
                    curves[k * STRIDE + i] = min(max(value, 0.0), 1.0)
            uncross(curves, m, n)
            for k in range(m):
                for i in range(n):
                    f.tails[k % 2].lower[i] = curves[k * STRIDE + i]
                    f.tails[k % 2].upper[i] = 1 - curves[k * STRIDE + i]
                put_class(f, k, m, n, &out[first, 0])
            put_class(f, m, m, n, &out[first, 0])
    return result if valid else None


def decide(const double[:, ::1] probabilities, bint median):
    """Each row's most probable rank, or its median rank."""
    cdef Py_ssize_t i, k, rank
    cdef double level
    result = np.empty(probabilities.shape[0], np.intp)
    cdef Py_ssize_t[::1] out = result
    with nogil:
        for i in range(probabilities.shape[0]):
            rank, level = 0, probabilities[i, 0]
            for k in range(1, probabilities.shape[1]):
                if median:
                    rank += level <= 0.5  # a score on a cutpoint goes to the upper class
                    level += probabilities[i, k]
                else:
                    rank += (k - rank) * (probabilities[i, k] > level)
                    level = max(level, probabilities[i, k])
            out[i] = rank
    return result
