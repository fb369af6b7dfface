# Where a fit starts: at the caller's point, at a fit to a sample, or at zero slopes.

cdef int LOCATION_ITERATIONS = 2
cdef int SAMPLE_ITERATIONS = 12  # enough, unless the sample is separated
cdef double SAMPLE_RIDGE = 0.05  # in sampled rows; it holds slopes that the sample separates
# A sample's Hessian is worth keeping if a new one is costly, and if the sample saw every column.
cdef double WORTH_KEEPING = 1.5  # in gradient passes
cdef double SAMPLE_PIVOT = 1e-3
cdef double SAMPLE_INFORMATION = 10  # for each slope; about 50 sampled rows give this much


cdef int begin_fit(Model model, Goal goal, start) except -1:
    fill(model.newton.unit, model.n_slopes, 1.0)
    if start is not None:
        model.place(*start)
    elif model.rows.sample is not None and model.family.start_from_sample:
        if begin_from_sample(model, goal):
            return 0
        null_model(model, model.newton.theta)
    else:
        null_model(model, model.newton.theta)
        if model.design.scale.n:
            fit_location(model, goal)
    with nogil:
        model.newton.begin(goal)
    return 0


cdef int fit_location(Model model, Goal goal) except -1:
    """Take a few steps at a fixed scale, on which zero slopes give almost no information."""
    cdef Py_ssize_t first = model.design.first_scale, n = model.design.scale.n
    cdef bytes dropped = model.system.dropped[first:first + n]
    memset(model.system.dropped + first, True, n)
    with nogil:
        model.newton.begin(
            Goal(goal.tol, min(LOCATION_ITERATIONS, goal.max_iter), True, False, -INFINITY)
        )
        model.newton.iterate()
    memcpy(model.system.dropped + first, <const char*> dropped, n)
    return 0


cdef int null_model(Model model, double* theta) except -1:
    """Zero slopes, and cutpoints that match the classes' shares."""
    cdef double* class_weight = model.doubles(model.m + 1)
    cdef Py_ssize_t k
    for k in range(model.rows.n_classes):
        class_weight[model.target[k]] += model.rows.class_weight[k]
    fill(theta, model.n_slopes, 0.0)
    model.family.start(class_weight, theta + model.n_slopes)
    for k in range(model.m):
        theta[model.n_slopes + k] += model.rows.mean_offset
    return 0


cdef int begin_from_sample(Model model, Goal goal) except -1:
    """Begin at a rough fit to the sample. Return False if the other rows contradict it."""
    cdef Objective objective = Objective(
        model.family.over(model.rows.sample), model.penalty, model.rows
    )
    cdef Newton rough = Newton(objective, model.system)
    cdef double row_weight = model.rows.total_weight / objective.n_rows, null_value
    cdef double sampling_error = sqrt((model.n_slopes + 1.0) / objective.n_rows)
    objective.sample_ridge = SAMPLE_RIDGE * row_weight
    null_model(model, rough.theta)
    with nogil:
        rough.begin(
            Goal(sampling_error, SAMPLE_ITERATIONS, True, goal.final_hessian, -INFINITY)
        )
        null_value = objective.value
        rough.iterate()
        memcpy(model.newton.theta, rough.theta, rough.n_parameters * sizeof(double))
        memcpy(model.newton.unit, rough.unit, rough.n_parameters * sizeof(double))
        memcpy(model.newton.trace, rough.trace, rough.n_traced * sizeof(Record))
        model.newton.n_traced = rough.n_traced
        # The sample's Hessian is off by about twice the sampling error.
        if 2 * sampling_error < SLOWEST_CONTRACTION and sample_hessian_serves(model, row_weight):
            model.newton.begin_factorised(goal, 2 * sampling_error, False)
        else:
            model.newton.begin(goal)
    return model.objective.value < null_value


cdef bint sample_hessian_serves(Model model, double row_weight) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(model.n_slopes):
        if model.system.inverse_diagonal[j] ** 2 * SAMPLE_INFORMATION * row_weight > 1:
            return False
    return (
        model.objective.hessian_cost > WORTH_KEEPING
        and model.system.smallest_pivot > SAMPLE_PIVOT
    )
