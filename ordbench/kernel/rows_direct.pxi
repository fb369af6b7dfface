# A wide dense matrix, read where it lies. A block is a run of its rows, short enough to be in the
# cache still when X'v follows X b, so that a pass reads X from memory once.

cdef enum:
    DIRECT_BYTES = 256 << 10  # of a block
    FEWEST_BLOCKS = 8  # so that threads can share even a few rows
    DIRECT_COLUMNS = 32  # with fewer, copying a block costs less than it saves
    DIRECT_CLASSES = 16  # with more, a class's runs in a span of rows are too short
    VERY_WIDE = 256  # columns, from which reading them outweighs all else


cdef bint worth_reading_directly(Rows rows) except -1:
    return rows.p >= VERY_WIDE or (
        rows.p >= DIRECT_COLUMNS and rows.n_classes <= DIRECT_CLASSES
        and (by_column(rows) or rows.X.strides[1] == rows.X.itemsize)
    )


cdef bint by_column(Rows rows) except -1:
    """Whether X can be read down its columns. Non-parallel ones need a class's rows alone."""
    return rows.X.strides[0] == rows.X.itemsize and not rows.n_nonparallel and not rows.n_scale


cdef Rows direct_rows(Rows rows):
    """X is copied only if neither its rows nor its columns can be read where they lie."""
    cdef DirectRows direct
    cdef Py_ssize_t span = BLOCK
    X = rows.X
    if by_column(rows):
        direct = ColumnMajorRows()
    else:
        X = X if X.strides[1] == X.itemsize else np.ascontiguousarray(X)
        direct, span = RowMajorRows(), min(span, DIRECT_BYTES // (rows.p * X.itemsize))
    direct.share(rows, X)
    direct.span = padded(max(min(span, rows.n_given // FEWEST_BLOCKS), 1))
    direct.sort_by_class(1, direct.span, by_column(rows) or rows.n_classes <= DIRECT_CLASSES)
    direct.x, direct.costs, direct.buffer_size = view_matrix(X), rows.costs, BLOCK
    direct.costs.column = rows.costs.direct
    return direct


# Some columns of X, with their units.
cdef struct Slab:
    const char* data
    Py_ssize_t step  # in bytes, from one row to the next if row-major, or else column
    Py_ssize_t p
    const double* centre
    const double* shrink


cdef class DirectRows(Rows):
    cdef Matrix x
    cdef Py_ssize_t span  # X's rows in a block

    cdef inline Slab slab(self, Py_ssize_t first, Span columns, Py_ssize_t step) noexcept nogil:
        return Slab(
            self.x.data + first * self.x.row_step + columns.start * self.x.column_step, step,
            columns.n, self.centre + columns.start, self.shrink + columns.start,
        )


@cython.final
cdef class RowMajorRows(DirectRows):
    cdef void product(
        self, const Block* b, Span rows, Span columns, const double* coef, double* out
    ) noexcept nogil:
        cdef Slab x = self.slab(0, columns, self.x.row_step)
        if self.x.single:
            dot_rows(<float> 0, x, b.index + rows.start, rows.n, coef, out)
        else:
            dot_rows(<double> 0, x, b.index + rows.start, rows.n, coef, out)

    cdef void add_transposed(
        self, const Block* b, Span rows, Span columns, double factor, const double* v, double* out
    ) noexcept nogil:
        cdef Slab x = self.slab(0, columns, self.x.row_step)
        if self.x.single:
            add_rows(<float> 0, x, b.index + rows.start, rows.n, factor, v, out)
        else:
            add_rows(<double> 0, x, b.index + rows.start, rows.n, factor, v, out)

    cdef void add_diagonal(
        self, const Block* b, Span columns, const double* weight, double* out
    ) noexcept nogil:
        cdef Slab x = self.slab(0, columns, self.x.row_step)
        if self.x.single:
            add_squared_rows(<float> 0, x, b.index, b.rows.n, weight, out)
        else:
            add_squared_rows(<double> 0, x, b.index, b.rows.n, weight, out)


@cython.final
cdef class ColumnMajorRows(DirectRows):
    """Its products run down the block's whole span, and put the vectors in X's order instead."""

    cdef Span clear_span(self, const Block* b) noexcept nogil:
        """Give the block's rows of X, and set a value of 0 for each in its buffer."""
        cdef Py_ssize_t first = b.index[0] - b.index[0] % self.span
        fill(b.buffer, self.span, 0.0)
        return Span(first, min(self.span, self.n_given - first))

    cdef Span spread(
        self, const Block* b, Span rows, double factor, const double* v
    ) noexcept nogil:
        cdef Span span = self.clear_span(b)
        cdef Py_ssize_t i
        for i in range(rows.n):
            b.buffer[b.index[rows.start + i] - span.start] = factor * v[i]
        return span

    cdef void product(
        self, const Block* b, Span rows, Span columns, const double* coef, double* out
    ) noexcept nogil:
        cdef Span span = self.clear_span(b)
        cdef Slab x = self.slab(span.start, columns, self.x.column_step)
        cdef Py_ssize_t i
        if self.x.single:
            add_columns(<float> 0, x, span.n, coef, b.buffer)
        else:
            add_columns(<double> 0, x, span.n, coef, b.buffer)
        for i in range(rows.n):
            out[i] = b.buffer[b.index[rows.start + i] - span.start]

    cdef void add_transposed(
        self, const Block* b, Span rows, Span columns, double factor, const double* v, double* out
    ) noexcept nogil:
        cdef Span span = self.spread(b, rows, factor, v)
        cdef Slab x = self.slab(span.start, columns, self.x.column_step)
        if self.x.single:
            dot_columns(<float> 0, x, span.n, b.buffer, out)
        else:
            dot_columns(<double> 0, x, span.n, b.buffer, out)

    cdef void add_diagonal(
        self, const Block* b, Span columns, const double* weight, double* out
    ) noexcept nogil:
        cdef Span span = self.spread(b, b.rows, 1.0, weight)
        cdef Slab x = self.slab(span.start, columns, self.x.column_step)
        if self.x.single:
            dot_squared_columns(<float> 0, x, span.n, b.buffer, out)
        else:
            dot_squared_columns(<double> 0, x, span.n, b.buffer, out)


# The products take several rows or columns at once, to share the loads of the other operands. The
# last one replaces any that is missing. `kind` only picks the type of X.

cdef void dot_rows(
    floating kind, Slab x, const int32_t* index, Py_ssize_t n, const double* coef, Out out
) noexcept nogil:
    cdef const floating* row[8]
    cdef double sums[8]
    cdef Py_ssize_t i, j, k
    for i in range(0, n, 8):
        for k in range(8):
            row[k], sums[k] = <const floating*> (x.data + index[min(i + k, n - 1)] * x.step), 0
        for j in range(x.p):
            for k in range(8):
                sums[k] += (row[k][j] - x.centre[j]) * (x.shrink[j] * coef[j])
        for k in range(min(8, n - i)):
            out[i + k] = sums[k]


cdef void add_rows(
    floating kind, Slab x, const int32_t* index, Py_ssize_t n, double factor, const double* v,
    Out out,
) noexcept nogil:
    cdef const floating* row[8]
    cdef double weight[8]
    cdef double combined
    cdef Py_ssize_t i, j, k
    for i in range(0, n, 8):
        for k in range(8):
            row[k] = <const floating*> (x.data + index[min(i + k, n - 1)] * x.step)
            weight[k] = factor * v[i + k] if i + k < n else 0
        for j in range(x.p):
            combined = 0
            for k in range(8):
                combined += weight[k] * (row[k][j] - x.centre[j])
            out[j] += combined * x.shrink[j]


cdef void add_squared_rows(
    floating kind, Slab x, const int32_t* index, Py_ssize_t n, const double* weight, Out out
) noexcept nogil:
    cdef const floating* row
    cdef Py_ssize_t i, j
    for i in range(n):
        row = <const floating*> (x.data + index[i] * x.step)
        for j in range(x.p):
            out[j] += weight[i] * squared((row[j] - x.centre[j]) * x.shrink[j])


cdef void add_columns(
    floating kind, Slab x, Py_ssize_t n, const double* coef, Out out
) noexcept nogil:
    cdef const floating* column[4]
    cdef double centre[4]
    cdef double slope[4]
    cdef Py_ssize_t i, j, k, at
    for j in range(0, x.p, 4):
        for k in range(4):
            at = min(j + k, x.p - 1)
            column[k], centre[k] = <const floating*> (x.data + at * x.step), x.centre[at]
            slope[k] = x.shrink[at] * coef[at] if j + k < x.p else 0
        for i in range(n):
            for k in range(4):
                out[i] += (column[k][i] - centre[k]) * slope[k]


cdef void dot_columns(floating kind, Slab x, Py_ssize_t n, const double* v, Out out) noexcept nogil:
    cdef const floating* column[4]
    cdef double centre[4]
    cdef double sums[4]
    cdef Py_ssize_t i, j, k, at
    for j in range(x.p - 1, -1, -4):  # the last columns are the likeliest to be in the cache
        for k in range(4):
            at, sums[k] = max(j - k, 0), 0
            column[k], centre[k] = <const floating*> (x.data + at * x.step), x.centre[at]
        for i in range(n):
            for k in range(4):
                sums[k] += v[i] * (column[k][i] - centre[k])
        for k in range(min(4, j + 1)):
            out[j - k] += sums[k] * x.shrink[j - k]


cdef void dot_squared_columns(
    floating kind, Slab x, Py_ssize_t n, const double* weight, Out out
) noexcept nogil:
    cdef const floating* column
    cdef double result, z
    cdef Py_ssize_t i, j
    for j in range(x.p):
        column, result = <const floating*> (x.data + j * x.step), 0
        for i in range(n):
            z = (column[i] - x.centre[j]) * x.shrink[j]
            result += weight[i] * squared(z) if weight[i] else 0  # an unused row's may overflow
        out[j] += result


cdef inline double squared(double x) noexcept nogil:
    return x * x
