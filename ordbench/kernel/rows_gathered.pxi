# A dense matrix, copied a block at a time into centred, scaled columns. Every product is then a
# loop that vectorises, however few the columns are.

cdef enum:
    CACHE_BYTES = 4 << 20  # blocks are kept between passes up to this size

# A sample this large puts the start within the range of quadratic convergence.
cdef enum:
    SAMPLE_ROWS = 600
    SAMPLE_ROWS_PER_COLUMN = 25
    SAMPLE_ROWS_PER_CLASS = 8
    SMALLEST_STRIDE = 4  # a larger sample costs as much as the passes that it saves
    LARGEST_STRIDE = 32  # a smaller one would save nothing more


@cython.final
cdef class GatheredRows(Rows):
    cdef Matrix x
    cdef double* cache
    cdef Rows direct

    cdef int prepare(self) except -1:
        cdef Py_ssize_t j
        self.sort_by_class(1, BLOCK, False)
        self.open()
        for j in range(self.p):
            self.measure_column(j)
        self.draw_sample()
        return self.fill_cache()

    cdef int open(self) except -1:
        self.x, self.buffer_size = view_matrix(self.X), self.p * STRIDE
        self.costs = Costs(
            COLUMN_COST, DIRECT_COST if worth_reading_directly(self) else COLUMN_COST, REUSE_COST,
            PAIR_COST if self.p < BLAS_SIZE else BLAS_PAIR_COST,
        )
        return 0

    cdef double element(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        return element(&self.x, i, j)

    cdef int draw_sample(self) except -1:
        """Keep a sample to start from, if one is both small and big enough."""
        cdef GatheredRows sample
        cdef Py_ssize_t stride = min(
            <Py_ssize_t> LARGEST_STRIDE,
            self.n // (SAMPLE_ROWS + SAMPLE_ROWS_PER_COLUMN * self.p),
            self.smallest_class // SAMPLE_ROWS_PER_CLASS,
        )
        if stride >= SMALLEST_STRIDE:
            self.sample = sample = GatheredRows()
            sample.share(self, self.X)
            sample.sort_by_class(stride, BLOCK, False)
            sample.open()
            sample.fill_cache()
        return 0

    cdef int fill_cache(self) except -1:
        cdef Py_ssize_t number, size = self.buffer_size
        cdef Block b
        cdef double* cache
        if self.n_blocks * size * sizeof(double) <= CACHE_BYTES:
            cache = <double*> self.reserve(self.n_blocks * size * sizeof(double))
            for number in range(self.n_blocks):
                b.buffer = cache + number * size
                self.load(number, &b)
            self.cache, self.buffer_size = cache, 0
        return 0

    cdef Rows for_gradients(self):
        if self.cache != NULL or self.costs.direct == self.costs.column:
            return self
        if self.direct is None:
            self.direct = direct_rows(self)
        return self.direct

    cdef void load(self, Py_ssize_t number, Block* b) noexcept nogil:
        Rows.load(self, number, b)
        if self.cache != NULL:
            b.columns = self.cache + number * self.p * STRIDE
            return
        gather(
            &self.x, b.index, b.rows.n, b.place + self.window, self.centre, self.shrink, b.buffer
        )
        b.columns = b.buffer

    cdef void product(
        self, const Block* b, Span rows, Span columns, const double* coef, double* out
    ) noexcept nogil:
        combine_columns(corner(b, rows, columns), coef, columns.n, rows.n, out)

    cdef void add_transposed(
        self, const Block* b, Span rows, Span columns, double factor, const double* v, double* out
    ) noexcept nogil:
        add_dots(factor, v, corner(b, rows, columns), columns.n, rows.n, out)

    cdef void add_diagonal(
        self, const Block* b, Span columns, const double* weight, double* out
    ) noexcept nogil:
        cdef Py_ssize_t j
        cdef const double* column
        for j in range(columns.n):
            column = corner(b, b.rows, columns) + j * STRIDE
            multiply(weight, column, b.rows.n, b.scratch)
            out[j] += dot(b.scratch, column, b.rows.n)

    cdef void add_weighted_gram(
        self, const Block* b, Span rows, Span left, Span right, const double* weight,
        double* out, Py_ssize_t stride,
    ) noexcept nogil:
        if left.n:
            add_gram(
                weight, corner(b, rows, left), left.n, corner(b, rows, right), right.n, rows.n,
                b.scratch, out, stride,
            )

    cdef void add_squares(self, const Block* b, double* out) noexcept nogil:
        cdef Py_ssize_t i, j
        for j in range(self.p):
            for i in range(b.rows.n):
                out[i] += b.columns[j * STRIDE + i] * b.columns[j * STRIDE + i]

    cdef void add_weighted(self, const Block* b, const double* weight, double* out) noexcept nogil:
        cdef Py_ssize_t i, j
        for j in range(self.p):
            for i in range(b.rows.n):
                out[j * STRIDE + i] += weight[i] * b.columns[j * STRIDE + i]


cdef inline const double* corner(const Block* b, Span rows, Span columns) noexcept nogil:
    return b.columns + columns.start * STRIDE + rows.start
