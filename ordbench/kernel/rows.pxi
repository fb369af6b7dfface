# The caller's matrix as the passes read it: in blocks of centred, scaled rows, with those of each
# class side by side. Families reach it through three products alone: X b, X'v and X'WX.
# Each rows_*.pxi supplies them for one way of holding X.

cdef enum:
    WINDOW = 1024  # rows are sorted by class within windows that fit the cache
    PROBES = 15  # rows from which a column's centre and scale are taken

cdef double LEAST_DISTANCE = 1e-300  # the inverse of a smaller scale would overflow


# Neighbouring rows of one class, within a block.
cdef struct Run:
    int32_t length
    int32_t label


# Where a block starts, in Rows.order and in Rows.runs.
cdef struct Start:
    Py_ssize_t place, run


# One thread's view of up to BLOCK rows.
cdef struct Block:
    Span rows  # from 0
    Py_ssize_t place  # of the first, in Rows.order
    const int32_t* index  # their places in the caller's X
    const Run* runs
    Py_ssize_t n_runs
    const double* columns  # if the rows are gathered
    double* buffer  # of Rows.buffer_size doubles
    double* scratch  # for add_gram


# Rough nanoseconds a row, to share out work and to choose between kinds of pass.
cdef struct Costs:
    double column  # to read one, and use it in X b and X'v
    double direct  # the same, for the rows that `for_gradients` gives
    double reuse  # to use it again, for another cutpoint
    double pair  # of columns, in X'WX

cdef double COLUMN_COST = 0.4, DIRECT_COST = 0.22, REUSE_COST = 0.12  # for a dense X
cdef double PAIR_COST = 0.03, BLAS_PAIR_COST = 0.02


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
    """The rows of positive weight. `make_rows` picks the subclass.

    The first `n_nonparallel` columns have a slope for each cutpoint, and the last `n_scale`
    act on the scale; those are not centred. Finite values, ranks below `n_classes` and matching
    lengths are the caller's to ensure. One Rows serves any number of fits, one at a time.
    """

    cdef readonly object X, ranks, weights, offset
    cdef readonly Py_ssize_t n, p, n_classes, n_nonparallel, n_scale
    cdef Py_ssize_t n_given  # the rows of X, with those of weight zero
    cdef Py_ssize_t n_entries, buffer_size
    cdef Costs costs
    cdef const uint16_t* rank
    cdef const double* weight
    cdef const double* row_offset
    cdef double* class_weight
    cdef double total_weight, least_weight, mean_offset
    cdef Py_ssize_t n_blocks, smallest_class, window
    cdef int32_t* order
    cdef Run* runs
    cdef Start* starts
    cdef double* centre
    cdef double* shrink  # 1 / scale
    cdef char* constant
    cdef char* aliased  # as found by an earlier fit with parallel slopes, or NULL
    cdef Rows sample  # to start from, or None

    cdef int hold(
        self, X, ranks, Py_ssize_t n_classes, weights, offset, Py_ssize_t n_nonparallel,
        Py_ssize_t n_scale,
    ) except -1:
        cdef const uint16_t[::1] rank = ranks
        cdef const double[::1] values
        self.X, self.ranks, self.weights, self.offset = X, ranks, weights, offset
        self.n_given, self.p = X.shape
        self.rank, self.n_classes = &rank[0], n_classes
        self.n_nonparallel, self.n_scale = n_nonparallel, n_scale
        if weights is not None:
            values = weights
            self.weight = &values[0]
        if offset is not None:
            values = offset
            self.row_offset = &values[0]
            self.mean_offset = np.average(offset, weights=weights)
        return 0

    cdef int share(self, Rows other, X) except -1:
        """Hold the same problem as `other`, in the same units. It must outlive these rows."""
        self.centre, self.shrink, self.constant = other.centre, other.shrink, other.constant
        return self.hold(
            X, other.ranks, other.n_classes, other.weights, other.offset, other.n_nonparallel,
            other.n_scale,
        )

    @property
    def units(self):
        """Each column's centre and scale."""
        return to_array(self.centre, self.p), 1 / to_array(self.shrink, self.p)

    @property
    def constant_columns(self):
        return np.frombuffer(self.constant[:self.p], bool)

    @property
    def has_sample(self):
        return self.sample is not None

    # Blocks.

    cdef int sort_by_class(self, Py_ssize_t stride, Py_ssize_t size, bint aligned) except -1:
        """Put every `stride`-th row of each class into blocks of `size` rows.

        If `aligned`, each block has instead the rows of positive weight among `size` of X's.
        """
        cdef Py_ssize_t K = self.n_classes, rows = self.n_given
        cdef Py_ssize_t window = size if aligned else max(<Py_ssize_t> WINDOW, 128 * K) * stride
        cdef Py_ssize_t i, k, part, start, skipped, count, length, place = 0, n_runs = 0, room = 0
        cdef Py_ssize_t most = rows // stride + K, most_blocks = most // size + 1
        cdef Arena scratch = Arena()
        cdef Py_ssize_t* ends = <Py_ssize_t*> scratch.reserve(K * sizeof(Py_ssize_t))
        cdef Py_ssize_t* seen = <Py_ssize_t*> scratch.zeroed(K * sizeof(Py_ssize_t))
        cdef int32_t* ordered = <int32_t*> scratch.reserve(min(window, rows) * 4)
        self.order = <int32_t*> self.reserve((most + LANES + AHEAD) * 4)
        self.starts = <Start*> self.reserve((most_blocks + 1) * sizeof(Start))
        self.runs = <Run*> self.reserve(
            min(most_blocks + (rows // window + 1) * K, most) * sizeof(Run)
        )
        self.window, self.class_weight = window, self.doubles(K)
        self.least_weight = 1  # at most, so that whole weights act as repeated rows
        for part in range((rows + window - 1) // window):
            self.sort_window(part * window, min((part + 1) * window, rows), ends, ordered)
            room = 0 if aligned else room
            for k in range(K):
                start = ends[k - 1] if k else 0
                skipped = (stride - seen[k] % stride) % stride
                count = (ends[k] - start - skipped + stride - 1) // stride
                for i in range(count):
                    self.order[place + i] = ordered[start + skipped + i * stride]
                seen[k] += ends[k] - start
                self.weigh(k, self.order + place, count)
                while count > 0:
                    if room == 0:
                        self.starts[self.n_blocks], room = Start(place, n_runs), size
                        self.n_blocks += 1
                    length = min(count, room)
                    self.runs[n_runs] = Run(length, k)
                    n_runs += 1
                    place += length
                    count -= length
                    room -= length
        self.n = self.smallest_class = place
        self.n_entries = self.n * self.p
        self.starts[self.n_blocks] = Start(place, n_runs)
        self.total_weight = total(self.class_weight, K)
        for i in range(LANES + AHEAD):
            self.order[place + i] = self.order[0]
        for k in range(K):
            self.smallest_class = min(self.smallest_class, seen[k])
        return 0

    cdef void sort_window(
        self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* ends, int32_t* out
    ) noexcept nogil:
        """A counting sort, which leaves in `ends` where each class stops."""
        cdef const uint16_t* rank = self.rank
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

    cdef void load(self, Py_ssize_t number, Block* b) noexcept nogil:
        cdef const Start* start = self.starts + number
        b.rows, b.place = Span(0, start[1].place - start.place), start.place
        b.index, b.runs = self.order + start.place, self.runs + start.run
        b.n_runs = start[1].run - start.run

    # Units.

    cdef void measure_column(self, Py_ssize_t j) noexcept nogil:
        # Medians of a few rows cost no pass over the data, and one wild value
        # cannot move them far, as it would a mean. Newton's steps do not depend
        # on them: they only keep rounding small and give tolerances a unit.
        cdef double values[PROBES]
        cdef double distances[PROBES]
        cdef Py_ssize_t i, n_away = 0, n = min(<Py_ssize_t> PROBES, self.n)
        for i in range(n):
            values[i] = self.element(self.order[(2 * i + 1) * self.n // (2 * n)], j)
        self.centre[j] = middle(values, n) if j < self.p - self.n_scale else 0
        for i in range(n):
            distances[n_away] = self.distance(values[i], j)
            n_away += distances[n_away] > 0
        self.set_scale(j, middle(distances, n_away) if n_away else self.any_distance(j))

    cdef inline void set_scale(self, Py_ssize_t j, double scale) noexcept nogil:
        self.constant[j], self.shrink[j] = scale == 0, 1 / scale if scale else 1

    cdef inline double distance(self, double value, Py_ssize_t j) noexcept nogil:
        """From the centre; 0 where only rounding, as in 0.1 + 0.2 - 0.3, parts them."""
        cdef double away = fabs(value - self.centre[j])
        return away if away > 4.5e-16 * fabs(value) + LEAST_DISTANCE else 0

    cdef double any_distance(self, Py_ssize_t j) noexcept nogil:
        """Search a nearly constant column for another value, in long strides first."""
        cdef Py_ssize_t i, step = 1021
        cdef double away
        while step:
            for i in range(self.n // step):
                away = self.distance(self.element(self.order[i * step], j), j)
                if away:
                    return away
            step //= 1021
        return 0

    # What a subclass supplies. Products are on some rows of a block, at which their vectors
    # start, and on all the columns of one role.

    cdef int prepare(self) except -1:
        """Sort the rows, and measure the columns."""
        return 0

    cdef double element(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        """X[i, j]."""
        return 0

    cdef Rows for_gradients(self):
        """The same rows, in the form that is quickest for many passes without a Hessian."""
        return self

    cdef void product(
        self, const Block* b, Span rows, Span columns, const double* coef, double* out
    ) noexcept nogil:
        """out = X coef."""

    cdef void add_transposed(
        self, const Block* b, Span rows, Span columns, double factor, const double* v, double* out
    ) noexcept nogil:
        """out += factor X'v."""

    cdef void add_diagonal(
        self, const Block* b, Span columns, const double* weight, double* out
    ) noexcept nogil:
        """out += the diagonal of X'WX."""

    # The rest are needed only where a Hessian is formed.

    cdef void add_weighted_gram(
        self, const Block* b, Span rows, Span left, Span right, const double* weight,
        double* out, Py_ssize_t stride,
    ) noexcept nogil:
        """out += X[left]' W X[right]; its lower triangle if left is right."""

    cdef void add_squares(self, const Block* b, double* out) noexcept nogil:
        """Add each row's squared length to out."""

    cdef void add_weighted(self, const Block* b, const double* weight, double* out) noexcept nogil:
        """out += W X, in columns that are STRIDE apart. Every column must be parallel."""


def make_rows(X, ranks, Py_ssize_t n_classes, weights=None, offset=None,
              Py_ssize_t n_nonparallel=0, Py_ssize_t n_scale=0):
    """Give the Rows of a float array, or of a CSR array with sorted, distinct indices."""
    cdef Rows rows = GatheredRows() if isinstance(X, np.ndarray) else SparseRows()
    rows.hold(X, ranks, n_classes, weights, offset, n_nonparallel, n_scale)
    rows.centre, rows.shrink = rows.doubles(rows.p), rows.doubles(rows.p)
    rows.constant = <char*> rows.zeroed(rows.p)
    rows.prepare()
    return rows
