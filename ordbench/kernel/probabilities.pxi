# From scores or cumulative probabilities to class probabilities and decisions.

cdef enum Recipe:
    PARALLEL  # one set of slopes, cut at increasing cutpoints
    CROSSING  # slopes for each cutpoint, so that the curves may cross
    AGAINST_REST  # slopes and a cutpoint for each class


cdef struct Forecast:
    Tails tails[2]
    double eta[BLOCK]
    double z[BLOCK]
    double probability[BLOCK]
    int32_t index[BLOCK + LANES + AHEAD]
    double* columns
    double* curves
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
        endless_tails(False, n, &f.tails[1])
    if k == m:
        endless_tails(True, n, &f.tails[k % 2])
    difference_tails(&f.tails[k % 2], &f.tails[1 - k % 2], n, f.probability)
    for i in range(n):
        out[i * (m + 1) + k] = f.probability[i]


@cython.final
cdef class Predictor(Arena):
    cdef Matrix x
    cdef Recipe recipe
    cdef Link link
    cdef Py_ssize_t m, n_classes
    cdef const double* coef
    cdef const double* cutpoints
    cdef double* zeros
    cdef double* ones
    cdef double* out
    cdef int n_chunks
    cdef Forecast* work[MAX_CHUNKS]

    cdef void predict_block(self, Py_ssize_t first, Forecast* f) noexcept nogil:
        cdef Py_ssize_t i, k, m = self.m, p = self.x.p
        cdef Py_ssize_t n = min(<Py_ssize_t> BLOCK, self.x.n - first)
        cdef double* out = self.out + first * self.n_classes
        cdef double* z = f.z
        for i in range(padded(n) + AHEAD):
            f.index[i] = min(first + i, self.x.n - 1)
        gather(&self.x, f.index, n, first + BLOCK, self.zeros, self.ones, f.columns)
        for k in range(1 if self.recipe == PARALLEL else m):
            combine_columns(f.columns, self.coef + k * p, p, padded(n), f.eta)
            f.failed |= not isfinite(total(f.eta, n))
            if self.recipe != PARALLEL:
                distances(self.cutpoints[k], 1.0, f.eta, n, f.curves + k * STRIDE)
        if self.recipe == AGAINST_REST:
            self.normalise(f, n, out)
            return
        if self.recipe == CROSSING:
            uncross(f.curves, m, n)
        for k in range(m):
            if self.recipe == PARALLEL:
                distances(self.cutpoints[k], 1.0, f.eta, n, z)
            else:
                z = f.curves + k * STRIDE
            evaluate_tails(self.link, z, n, False, &f.tails[k % 2])
            put_class(f, k, m, n, out)
        put_class(f, m, m, n, out)

    cdef void normalise(self, Forecast* f, Py_ssize_t n, Out out) noexcept nogil:
        # Where every class is unlikely all could underflow. Beyond 40 the logistic
        # is an exponential, so moving such a row back to 40 keeps its ratios.
        cdef Py_ssize_t i, k, m = self.m
        cdef double* curve
        fill(f.eta, n, INFINITY)
        fill(f.probability, n, 0.0)
        for k in range(m):
            for i in range(n):
                f.eta[i] = min(f.eta[i], f.curves[k * STRIDE + i])
        for k in range(m):
            curve = f.curves + k * STRIDE
            for i in range(n):
                f.z[i] = curve[i] - f.eta[i]
            for i in range(n):
                curve[i] = max(f.z[i] + 40, 40.0) if f.eta[i] > 40 else curve[i]
            evaluate_tails(LOGIT, curve, n, False, &f.tails[0])
            memcpy(curve, f.tails[0].upper, n * sizeof(double))
            add_scaled(1.0, curve, n, f.probability)
        for k in range(m):
            for i in range(n):
                out[i * m + k] = f.curves[k * STRIDE + i] / f.probability[i]


cdef void predict_chunk(void* job, int chunk, int thread) noexcept nogil:
    cdef Py_ssize_t block, n_blocks = ((<Predictor> job).x.n + BLOCK - 1) // BLOCK
    cdef int n_chunks = (<Predictor> job).n_chunks
    for block in range(n_blocks * chunk // n_chunks, n_blocks * (chunk + 1) // n_chunks):
        (<Predictor> job).predict_block(block * BLOCK, (<Predictor> job).work[thread])


def predict(X, const double[:, ::1] coef, const double[::1] cutpoints, link,
            bint against_rest=False):
    """Class probabilities, or None if a row's score is not finite.

    `coef` has one row, or one for each cutpoint.
    """
    cdef Predictor job = Predictor()
    cdef Py_ssize_t m = cutpoints.shape[0], p = coef.shape[1]
    cdef int thread, n_threads
    job.x, job.link, job.m = view_matrix(X), <Link> <int> LINKS.index(link), m
    if job.x.p != p or m == 0 or coef.shape[0] not in (1, m):
        raise ValueError("the shapes of X, the slopes and the cutpoints do not match")
    job.recipe = AGAINST_REST if against_rest else CROSSING if coef.shape[0] > 1 else PARALLEL
    job.n_classes = m if against_rest else m + 1
    result = np.empty((job.x.n, job.n_classes))
    cdef double[:, ::1] out = result
    job.coef, job.cutpoints, job.out = &coef[0, 0], &cutpoints[0], &out[0, 0]
    job.zeros, job.ones = job.doubles(p), job.doubles(p)
    fill(job.ones, p, 1.0)
    job.n_chunks = count_chunks(job.x.n * (0.4 * p + 2.0 * m))
    n_threads = count_threads(job.n_chunks)
    for thread in range(n_threads):
        job.work[thread] = <Forecast*> job.zeroed(sizeof(Forecast))
        job.work[thread].columns = <double*> job.reserve(p * STRIDE * sizeof(double))
        job.work[thread].curves = job.doubles(coef.shape[0] * STRIDE)
    with nogil:
        run_chunks(predict_chunk, <void*> job, job.n_chunks, n_threads)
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
