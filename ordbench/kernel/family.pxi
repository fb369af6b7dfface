# What the solver needs to know of a model. docs/kernel.md has the steps to add one.

FAMILIES = {}


cdef class Family:
    """A loss for rows whose classes `target` maps to the ranks 0..m."""

    cdef Design design
    cdef Link link
    cdef const int32_t* target
    cdef Py_ssize_t m
    # `describe` may change these.
    cdef Py_ssize_t bandwidth  # no row's loss couples two cutpoints further apart than this
    cdef Py_ssize_t n_vectors  # in Work.extra
    cdef Py_ssize_t n_sandwich_vectors  # the same, in a SANDWICH pass
    cdef double n_terms  # the cutpoints that a row's loss involves, to estimate costs
    cdef bint convex
    cdef bint start_from_sample  # whether a sample's optimum is a good start
    cdef bint composite  # whether the loss is no likelihood, and so needs sandwich errors

    cdef int prepare(self, Design design, Link link, const int32_t* target) except -1:
        self.design, self.link, self.target, self.m = design, link, target, design.m
        self.convex = self.start_from_sample = link != CAUCHIT
        self.n_terms = self.m
        return self.describe()

    cdef Family over(self, Rows rows):
        """The same model, of other rows."""
        cdef Family family = type(self)()
        family.prepare(Design(rows, self.m), self.link, self.target)
        return family

    cdef int describe(self) except -1:
        return 0

    cdef void start(self, const double* class_weight, double* cutpoints) noexcept nogil:
        """Set the cutpoints that fit the m + 1 classes' weights when all slopes are zero."""
        cdef Py_ssize_t k
        cdef double below = 0
        weights_above(class_weight, self.m, cutpoints)
        for k in range(self.m):
            below += class_weight[k]
            cutpoints[k] = starting_cutpoint(self.link, below, cutpoints[k])

    cdef bint feasible(self, const double* cutpoints) noexcept nogil:
        """False spares a pass whose loss would be infinite."""
        return True

    cdef Span cutpoints_of(self, Py_ssize_t rank) noexcept nogil:
        """The cutpoints on which the loss of a row of this rank depends."""
        return Span(0, self.m)

    cdef double add_terms(self, Work* w, Sums* s) noexcept nogil:
        """Return a block's loss, and report its derivatives to `design`."""
        return 0

    cdef void add_sandwich(self, Work* w, Sums* s) noexcept nogil:
        """Add a block to a SANDWICH pass. Only a composite family is asked."""

    cdef inline const double* weights(self, Work* w, Span rows) noexcept nogil:
        """The rows' weights, or NULL if all are 1."""
        return NULL if self.design.rows.weight == NULL else w.weight + rows.start

    cdef inline Py_ssize_t next_run(self, const Work* w, Py_ssize_t run, Span* rows) noexcept nogil:
        """Move `rows` on to a run of one class, and return its rank."""
        rows[0] = Span(rows.start + rows.n if run else 0, w.block.runs[run].length)
        return self.target[w.block.runs[run].label]

    cdef void fill_ranks(self, const Work* w, double* out) noexcept nogil:
        cdef Py_ssize_t run, rank
        cdef Span rows = Span(0, 0)
        for run in range(w.block.n_runs):
            rank = self.next_run(w, run, &rows)
            fill(out + rows.start, rows.n, rank)

    cdef void add_rank_terms(self, Work* w, Sums* s) noexcept nogil:
        """Add a block to a RANK pass, which is singular where parameters are not identified."""
        cdef Block* b = &w.block
        cdef double* weight = w.logistic.scratch
        cdef Py_ssize_t i, k, run, rank, first = self.design.first_scale
        cdef Span rows = Span(0, 0), cutpoints
        fill(weight, b.rows.n, 1.0)
        self.design.rows.add_squares(b, weight)
        for i in range(b.rows.n):
            weight[i] = 1 / weight[i]  # so that no outlying row hides the others
        for run in range(b.n_runs):
            rank = self.next_run(w, run, &rows)
            # For parallel slopes, one intercept does the work of all the cutpoints.
            cutpoints = self.cutpoints_of(rank) if self.design.q else Span(0, 1)
            for k in range(cutpoints.start, cutpoints.start + cutpoints.n):
                self.design.add_second_total(w, s, k, rows, weight + rows.start)
                self.design.add_second(w, s, k, k, rows, weight + rows.start)
        self.design.rows.add_weighted_gram(
            b, b.rows, self.design.scale, self.design.scale, weight,
            s.gram + first * s.stride + first, s.stride,
        )


cdef void weights_above(const double* class_weight, Py_ssize_t m, double* out) noexcept nogil:
    """The total weight of the classes above each cutpoint."""
    cdef Py_ssize_t k
    for k in reversed(range(m)):
        out[k] = class_weight[k + 1] + (out[k + 1] if k + 1 < m else 0)
