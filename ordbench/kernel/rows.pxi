# The caller's matrix as the passes read it: in blocks of centred, scaled columns,
# with the rows of each class side by side. Large matrices are never copied.
# Families reach it through three products alone: X b, X'v and X'WX.

cdef enum:
    CACHE_BYTES = 4 << 20  # blocks are kept between passes up to this size
    WINDOW = 1024  # rows are sorted by class within windows that fit the cache
    PROBES = 15  # rows from which a column's centre and scale are taken

# A sample this large puts the start within the range of quadratic convergence.
cdef enum:
    SAMPLE_ROWS = 600
    SAMPLE_ROWS_PER_COLUMN = 25
    SAMPLE_ROWS_PER_CLASS = 8
    SMALLEST_STRIDE = 4  # a larger sample costs as much as the passes that it saves
    LARGEST_STRIDE = 32  # a smaller one would save nothing more


# Neighbouring rows of one class, within a block.
cdef struct Run:
    int32_t length
    int32_t label


# One thread's view of up to BLOCK rows.
cdef struct Block:
    double panel[4 * STRIDE]
    Span rows  # from 0
    const int32_t* index  # their places in the caller's X
    const Run* runs
    Py_ssize_t n_runs
    const double* columns
    double* buffer  # for the columns, where they are not cached


cdef double middle(double* values, Py_ssize_t n) noexcept nogil:
    """Sort a few values, and return the middle one."""
    cdef Py_ssize_t i, j
    for i in range(1, n):
        for j in range(i, 0, -1):
            values[j - 1], values[j] = (
                min(values[j - 1], values[j]), max(values[j - 1], values[j])
            )
    return values[n // 2]


cdef class Rows(Arena):
    """Every `stride`-th row of each class, leaving out rows of weight zero.

    The first `n_nonparallel` columns have a slope for each cutpoint, and the last `n_scale`
    act on the scale; those are not centred. Finite values, ranks below `n_classes` and matching
    lengths are the caller's to ensure. One Rows serves any number of fits, one at a time.
    """

    cdef readonly object X, ranks, weights, offset
    cdef readonly Py_ssize_t n, p, n_classes, n_nonparallel, n_scale
    cdef Matrix x
    cdef const double* weight
    cdef const double* row_offset
    cdef double* class_weight
    cdef double total_weight, least_weight, mean_offset
    cdef Py_ssize_t n_blocks, smallest_class, window
    cdef int32_t* order
    cdef Run* runs
    cdef Py_ssize_t* first_run
    cdef double* centre
    cdef double* shrink  # 1 / scale
    cdef char* constant
    cdef char* aliased  # as found by an earlier fit with parallel slopes, or NULL
    cdef double* cache
    cdef Rows sample

    def __init__(self, X, ranks, Py_ssize_t n_classes, weights=None, offset=None,
                 Py_ssize_t n_nonparallel=0, Py_ssize_t n_scale=0, Rows whole=None,
                 Py_ssize_t stride=1):
        cdef const uint16_t[::1] rank = ranks
        cdef const double[::1] values
        self.X, self.ranks, self.weights, self.offset = X, ranks, weights, offset
        self.x = view_matrix(X)
        self.p, self.n_classes = self.x.p, n_classes
        self.n_nonparallel, self.n_scale = n_nonparallel, n_scale
        if weights is not None:
            values = weights
            self.weight = &values[0]
        if offset is not None:
            values = offset
            self.row_offset = &values[0]
            self.mean_offset = np.average(offset, weights=weights)
        self.sort_by_class(&rank[0], stride)
        if whole is None:
            self.measure_columns()
            self.draw_sample()
        else:
            self.centre, self.shrink = whole.centre, whole.shrink
        self.fill_cache(CACHE_BYTES)

    @property
    def units(self):
        """Each column's centre and scale."""
        return to_array(self.centre, self.p), 1 / to_array(self.shrink, self.p)

    cdef int sort_by_class(self, const uint16_t* rank, Py_ssize_t stride) except -1:
        cdef Py_ssize_t K = self.n_classes, rows = self.x.n
        cdef Py_ssize_t window = max(<Py_ssize_t> WINDOW, 128 * K) * stride
        cdef Py_ssize_t i, k, part, start, skipped, count, length, place = 0, n_runs = 0
        cdef Py_ssize_t most = rows // stride + K
        cdef Arena scratch = Arena()
        cdef Py_ssize_t* ends = <Py_ssize_t*> scratch.reserve(K * sizeof(Py_ssize_t))
        cdef Py_ssize_t* seen = <Py_ssize_t*> scratch.zeroed(K * sizeof(Py_ssize_t))
        cdef int32_t* ordered = <int32_t*> scratch.reserve(min(window, rows) * 4)
        self.order = <int32_t*> self.reserve((most + LANES + AHEAD) * 4)
        self.first_run = <Py_ssize_t*> self.reserve((most // BLOCK + 2) * sizeof(Py_ssize_t))
        self.runs = <Run*> self.reserve(
            (most // BLOCK + 1 + (rows // window + 1) * K) * sizeof(Run)
        )
        self.window, self.class_weight = window, self.doubles(K)
        self.least_weight = 1  # at most, so that whole weights act as repeated rows
        for part in range((rows + window - 1) // window):
            self.sort_window(rank, part * window, min((part + 1) * window, rows), ends, ordered)
            for k in range(K):
                start = ends[k - 1] if k else 0
                skipped = (stride - seen[k] % stride) % stride
                count = (ends[k] - start - skipped + stride - 1) // stride
                for i in range(count):
                    self.order[place + i] = ordered[start + skipped + i * stride]
                seen[k] += ends[k] - start
                self.weigh(k, self.order + place, count)
                while count > 0:
                    if place % BLOCK == 0:
                        self.first_run[place // BLOCK] = n_runs
                    length = min(count, BLOCK - place % BLOCK)
                    self.runs[n_runs] = Run(length, k)
                    n_runs += 1
                    place += length
                    count -= length
        self.n = self.smallest_class = place
        self.n_blocks = (place + BLOCK - 1) // BLOCK
        self.first_run[self.n_blocks] = n_runs
        self.total_weight = total(self.class_weight, K)
        for i in range(LANES + AHEAD):
            self.order[place + i] = self.order[0]
        for k in range(K):
            self.smallest_class = min(self.smallest_class, seen[k])
        return 0

    cdef void sort_window(
        self, const uint16_t* rank, Py_ssize_t start, Py_ssize_t stop,
        Py_ssize_t* ends, int32_t* out,
    ) noexcept nogil:
        """A counting sort, which leaves in `ends` where each class stops."""
        cdef const double* weight = self.weight
        cdef Py_ssize_t i, k, place = 0
        memset(ends, 0, self.n_classes * sizeof(Py_ssize_t))
        for i in range(start, stop):
            if weight == NULL or weight[i] > 0:
                ends[rank[i]] += 1
        for k in range(self.n_classes):
            ends[k], place = place, place + ends[k]
        for i in range(start, stop):
            if weight == NULL or weight[i] > 0:
                out[ends[rank[i]]] = i
                ends[rank[i]] += 1

    cdef void weigh(self, Py_ssize_t k, const int32_t* index, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        cdef double weight = 0, least = self.least_weight
        if self.weight == NULL:
            weight = n
        else:
            for i in range(n):
                weight += self.weight[index[i]]
                least = min(least, self.weight[index[i]])
        self.class_weight[k] += weight
        self.least_weight = least

    cdef int measure_columns(self) except -1:
        # Medians of a few rows cost no pass over the data, and one wild value
        # cannot move them far, as it would a mean. Newton's steps do not depend
        # on them: they only keep rounding small and give tolerances a unit.
        cdef double values[PROBES]
        cdef double distances[PROBES]
        cdef Py_ssize_t i, j, n_away, n = min(<Py_ssize_t> PROBES, self.n)
        cdef double scale
        self.centre, self.shrink = self.doubles(self.p), self.doubles(self.p)
        self.constant = <char*> self.zeroed(self.p)
        for j in range(self.p):
            for i in range(n):
                values[i] = element(&self.x, self.order[(2 * i + 1) * self.n // (2 * n)], j)
            self.centre[j] = middle(values, n) if j < self.p - self.n_scale else 0
            n_away = 0
            for i in range(n):
                distances[n_away] = self.distance(values[i], j)
                n_away += distances[n_away] > 0
            scale = middle(distances, n_away) if n_away else self.any_distance(j)
            self.constant[j] = scale == 0
            self.shrink[j] = 1 / scale if scale else 1
        return 0

    cdef inline double distance(self, double value, Py_ssize_t j) noexcept nogil:
        """From the centre; 0 where only rounding, as in 0.1 + 0.2 - 0.3, parts them."""
        cdef double away = fabs(value - self.centre[j])
        return away if away > 4.5e-16 * fabs(value) + 1e-300 else 0

    cdef double any_distance(self, Py_ssize_t j) noexcept nogil:
        """Search a nearly constant column for another value, in long strides first."""
        cdef Py_ssize_t i, step = 1021
        cdef double away
        while step:
            for i in range(self.n // step):
                away = self.distance(element(&self.x, self.order[i * step], j), j)
                if away:
                    return away
            step //= 1021
        return 0

    cdef int draw_sample(self) except -1:
        """Keep a sample to start from, if one is both small and big enough."""
        cdef Py_ssize_t stride = min(
            <Py_ssize_t> LARGEST_STRIDE,
            self.n // (SAMPLE_ROWS + SAMPLE_ROWS_PER_COLUMN * self.p),
            self.smallest_class // SAMPLE_ROWS_PER_CLASS,
        )
        if stride >= SMALLEST_STRIDE:
            self.sample = Rows(
                self.X, self.ranks, self.n_classes, self.weights, self.offset,
                self.n_nonparallel, self.n_scale, self, stride,
            )
        return 0

    cdef int fill_cache(self, size_t most_bytes) except -1:
        cdef Py_ssize_t block, size = self.p * STRIDE
        cdef double* cache
        if self.cache == NULL and self.n_blocks * size * sizeof(double) <= most_bytes:
            cache = <double*> self.reserve(self.n_blocks * size * sizeof(double))
            for block in range(self.n_blocks):
                self.gather_block(block, cache + block * size)
            self.cache = cache
        return 0

    cdef void gather_block(self, Py_ssize_t number, double* out) noexcept nogil:
        cdef Py_ssize_t first = number * BLOCK
        gather(
            &self.x, self.order + first, min(<Py_ssize_t> BLOCK, self.n - first),
            first + self.window, self.centre, self.shrink, out,
        )

    cdef void load(self, Py_ssize_t number, Block* b) noexcept nogil:
        b.rows = Span(0, min(<Py_ssize_t> BLOCK, self.n - number * BLOCK))
        b.index, b.runs = self.order + number * BLOCK, self.runs + self.first_run[number]
        b.n_runs = self.first_run[number + 1] - self.first_run[number]
        if self.cache != NULL:
            b.columns = self.cache + number * self.p * STRIDE
        else:
            self.gather_block(number, b.buffer)
            b.columns = b.buffer

    # The three products, on some rows and columns of a block. Vectors start at those rows.

    cdef void product(
        self, const Block* b, Span rows, Span columns, const double* coef, double* out
    ) noexcept nogil:
        """out = X coef."""
        combine_columns(corner(b, rows, columns), coef, columns.n, rows.n, out)

    cdef void add_transposed(
        self, const Block* b, Span rows, Span columns, double factor, const double* v, double* out
    ) noexcept nogil:
        """out += factor X'v."""
        add_dots(factor, v, corner(b, rows, columns), columns.n, rows.n, out)

    cdef void add_weighted_gram(
        self, Block* b, Span rows, Span left, Span right, const double* weight,
        double* out, Py_ssize_t stride,
    ) noexcept nogil:
        """out += X[left]' W X[right]; its lower triangle if left is right.

        With a stride of 0, only the diagonal of X'WX is wanted.
        """
        cdef Py_ssize_t j
        cdef const double* column
        for j in range(left.n if stride == 0 and left.start == right.start else 0):
            column = corner(b, rows, left) + j * STRIDE
            multiply(weight, column, rows.n, b.panel)
            out[j] += dot(b.panel, column, rows.n) if right.n else 0
        if left.n and stride:
            add_gram(
                weight, corner(b, rows, left), left.n, corner(b, rows, right), right.n, rows.n,
                b.panel, out, stride,
            )

    cdef void add_squares(self, const Block* b, double* out) noexcept nogil:
        """Add each row's squared length to out."""
        cdef Py_ssize_t i, j
        for j in range(self.p):
            for i in range(b.rows.n):
                out[i] += b.columns[j * STRIDE + i] * b.columns[j * STRIDE + i]


cdef inline const double* corner(const Block* b, Span rows, Span columns) noexcept nogil:
    return b.columns + columns.start * STRIDE + rows.start
