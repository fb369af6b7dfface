# A sparse matrix, whose entries are copied once: scaled, and in the order of the passes.
#
# Only a column with no zero is centred, which keeps it sparse. Any other lies at most sqrt(n) of
# its standard deviations from 0, so that centring it would gain few digits.

cdef enum:
    SPARSE_PROBES = 3  # entries from which the scale of a column with zeros is taken
    BLOCK_ENTRIES = 2000  # few, since the slopes and their gradient need most of the cache

cdef double ENTRY_COST = 1, ENTRY_PAIR_COST = 0.5  # rough nanoseconds


@cython.final
cdef class SparseRows(Rows):
    # The caller's arrays.
    cdef const Py_ssize_t[::1] given_starts
    cdef const int32_t[::1] given_columns
    cdef const double[::1] given_values
    # Each row has a part for each role of column, or one part if all are parallel.
    cdef Py_ssize_t n_parts
    cdef Py_ssize_t* bounds  # of the parts, in the next two
    cdef int32_t* columns  # from the first of their role
    cdef double* values

    cdef int prepare(self) except -1:
        self.given_starts = np.ascontiguousarray(self.X.indptr, np.intp)
        self.given_columns = np.ascontiguousarray(self.X.indices, np.int32)
        self.given_values = np.ascontiguousarray(self.X.data, np.float64)
        cdef Py_ssize_t size = BLOCK_ENTRIES * self.n_given // (self.X.nnz + 1) + 1
        self.sort_by_class(1, min(padded(size), <Py_ssize_t> BLOCK), False)
        self.measure_columns()
        self.copy_entries()
        self.given_starts = self.given_columns = self.given_values = None
        return 0

    cdef double element(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        """The entry must be stored."""
        cdef Py_ssize_t low = self.given_starts[i], high = self.given_starts[i + 1] - 1, half
        while low < high:
            half = (low + high) // 2
            low, high = (half + 1, high) if self.given_columns[half] < j else (low, half)
        return self.given_values[low]

    cdef int measure_columns(self) except -1:
        cdef Arena scratch = Arena()
        cdef int32_t* counts = <int32_t*> scratch.zeroed(self.p * sizeof(int32_t))
        cdef double* probes = scratch.doubles(self.p * SPARSE_PROBES)
        cdef Py_ssize_t i, j, at, first, stop, n_probes
        cdef double pairs = 0, entry
        self.n_entries = 0
        for i in range(self.n_given):
            if self.weight != NULL and not self.weight[i] > 0:
                continue
            first, stop = self.given_starts[i], self.given_starts[i + 1]
            self.n_entries += stop - first
            pairs += <double> (stop - first) * (stop - first)
            for at in range(first, stop):
                j = self.given_columns[at]
                if not 0 <= j < self.p:
                    raise ValueError(f"X has an entry in column {j}, but only {self.p} columns")
                if fabs(self.given_values[at]) > LEAST_DISTANCE:
                    if counts[j] < SPARSE_PROBES:
                        probes[j * SPARSE_PROBES + counts[j]] = fabs(self.given_values[at])
                    counts[j] += 1
        for j in range(self.p):
            n_probes = min(counts[j], <int32_t> SPARSE_PROBES)
            if counts[j] == self.n:
                self.measure_column(j)
            else:
                self.set_scale(j, middle(probes + j * SPARSE_PROBES, n_probes) if n_probes else 0)
        entry = ENTRY_COST * self.n_entries / self.n / max(self.p, 1)
        self.costs = Costs(
            entry, entry, entry, ENTRY_PAIR_COST * pairs / self.n / max(self.p, 1) ** 2
        )
        return 0

    cdef int copy_entries(self) except -1:
        cdef Py_ssize_t[4] edges = [0, self.n_nonparallel, self.p - self.n_scale, self.p]
        cdef Py_ssize_t place, part, at, stop, j, size = 0
        self.n_parts = 3 if self.n_nonparallel or self.n_scale else 1
        edges[self.n_parts] = self.p
        self.bounds = <Py_ssize_t*> self.zeroed((self.n * self.n_parts + 1) * sizeof(Py_ssize_t))
        self.columns = <int32_t*> self.reserve(self.n_entries * sizeof(int32_t))
        self.values = <double*> self.reserve(self.n_entries * sizeof(double))
        with nogil:
            for place in range(self.n):
                at = self.given_starts[self.order[place]]
                stop = self.given_starts[self.order[place] + 1]
                for part in range(self.n_parts):
                    while at < stop and self.given_columns[at] < edges[part + 1]:
                        j = self.given_columns[at]
                        self.columns[size] = j - edges[part]
                        self.values[size] = (
                            (self.given_values[at] - self.centre[j]) * self.shrink[j]
                        )
                        at += 1
                        size += 1
                    self.bounds[place * self.n_parts + part + 1] = size
        return 0

    cdef inline Span entries(self, const Block* b, Py_ssize_t i, Span columns) noexcept nogil:
        """Where some columns' entries in the block's row i lie."""
        cdef const Py_ssize_t* bounds = self.bounds + (b.place + i) * self.n_parts
        if self.n_parts > 1:
            bounds += (columns.start >= self.n_nonparallel) + (
                columns.start >= self.p - self.n_scale
            )
        return Span(bounds[0], bounds[1] - bounds[0]) if columns.n else Span(0, 0)

    cdef void product(
        self, const Block* b, Span rows, Span columns, const double* coef, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef Span row
        for i in range(rows.n):
            row = self.entries(b, rows.start + i, columns)
            out[i] = sparse_dot(self.columns + row.start, self.values + row.start, row.n, coef)

    cdef void add_transposed(
        self, const Block* b, Span rows, Span columns, double factor, const double* v, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef Span row
        for i in range(rows.n):
            row = self.entries(b, rows.start + i, columns)
            # This block is in the cache by now, so memory is free to bring the next.
            for at in range(0, min(row.n, self.n_entries - row.start - BLOCK_ENTRIES), 8):
                prefetch(self.values + row.start + BLOCK_ENTRIES + at)
                prefetch(self.columns + row.start + BLOCK_ENTRIES + at)
            add_sparse(factor * v[i], self.columns + row.start, self.values + row.start, row.n, out)

    cdef void add_diagonal(
        self, const Block* b, Span columns, const double* weight, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef Span row
        for i in range(b.rows.n):
            row = self.entries(b, i, columns)
            for at in range(row.start, row.start + row.n):
                out[self.columns[at]] += weight[i] * self.values[at] * self.values[at]

    cdef void add_weighted_gram(
        self, const Block* b, Span rows, Span left, Span right, const double* weight,
        double* out, Py_ssize_t stride,
    ) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef Span down, across
        for i in range(rows.n if right.n else 0):
            down = self.entries(b, rows.start + i, left)
            across = self.entries(b, rows.start + i, right)
            for at in range(down.start, down.start + down.n):
                add_sparse(
                    weight[i] * self.values[at], self.columns + across.start,
                    self.values + across.start,
                    at - down.start + 1 if left.start == right.start else across.n,
                    out + self.columns[at] * stride,
                )

    cdef void add_squares(self, const Block* b, double* out) noexcept nogil:
        cdef Py_ssize_t i
        cdef const Py_ssize_t* bounds
        cdef const double* row
        for i in range(b.rows.n):
            bounds = self.bounds + (b.place + i) * self.n_parts
            row = self.values + bounds[0]
            out[i] += dot(row, row, bounds[self.n_parts] - bounds[0])

    cdef void add_weighted(self, const Block* b, const double* weight, double* out) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef Span row
        for i in range(b.rows.n):
            row = self.entries(b, i, Span(0, self.p))
            for at in range(row.start, row.start + row.n):
                out[self.columns[at] * STRIDE + i] += weight[i] * self.values[at]


cdef inline double sparse_dot(
    const int32_t* index, const double* values, Py_ssize_t n, const double* x
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double result = 0
    for i in range(n):
        result += values[i] * x[index[i]]
    return result


cdef inline void add_sparse(
    double factor, const int32_t* index, const double* values, Py_ssize_t n, Out out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[index[i]] += factor * values[i]
