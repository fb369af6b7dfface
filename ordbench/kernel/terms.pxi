# What a row adds to the loss, and to its derivatives by the row's distances from the cutpoints.

# Below this a probability is worked in log space. It leaves room for the part
# of a difference that underflowed to be negligible.
cdef double UNDERFLOW = 1e-250
cdef double CAUCHY_TAIL = 1e3  # beyond this the difference of two Cauchy tails loses 3 digits


# The terms of a run of rows, each of which lies between an upper and a lower cutpoint.
cdef struct Interval:
    double a[BLOCK]  # from the row's score to the upper cutpoint
    double b[BLOCK]  # and to the lower
    double gap[BLOCK]  # a - b, without its cancellation
    double up[BLOCK]  # these four are as in RowTerms, times the row's weight
    double down[BLOCK]
    double up_second[BLOCK]
    double down_second[BLOCK]
    double coupling[BLOCK]  # minus the loss's mixed derivative by a and b
    double probability[BLOCK]
    double loglik[BLOCK]
    Tails above
    Tails below


# The terms of some rows in a logistic regression.
cdef struct Logistic:
    double margin[BLOCK]  # positive where the row is on its own side
    double decay[BLOCK]  # exp(-|margin|)
    double scratch[BLOCK]


cdef inline void distances(
    double cutpoint, double sign, const double* eta, Py_ssize_t n, Out out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(padded(n)):
        out[i] = sign * (cutpoint - eta[i])


cdef inline double logistic_terms(
    Logistic* t, const double* weight, Py_ssize_t n, Out first, Out second
) noexcept nogil:
    """The sum of log(1 + exp(-margin)), minus its derivatives, and its second derivatives.

    `t.margin` and `t.decay` must be set. A NULL weight is 1.
    """
    cdef Py_ssize_t i
    cdef double larger, smaller, hinge = 0, product = 1
    for i in range(n):
        larger = 1 / (1 + t.decay[i])
        smaller = t.decay[i] * larger
        first[i] = smaller if t.margin[i] > 0 else larger
        second[i] = smaller * larger
        hinge += max(-t.margin[i], 0.0)
        product *= 1 + t.decay[i]  # at most 2 ** BLOCK, so one log serves every row
    if weight == NULL:
        return hinge + log(product)
    hinge = 0
    for i in range(n):
        first[i] *= weight[i]
        second[i] *= weight[i]
        hinge += weight[i] * max(-t.margin[i], 0.0)
        t.scratch[i] = 1 + t.decay[i]
    take_logs(t.scratch, n)
    return hinge + dot(weight, t.scratch, n)


cdef inline double logistic_side(
    Logistic* t, double cutpoint, double sign, const double* eta, const double* weight,
    Py_ssize_t n, Out first, Out second,
) noexcept nogil:
    """logistic_terms for rows below a cutpoint (sign 1) or above it (sign -1)."""
    if fabs(cutpoint) == INFINITY:
        fill(first, n, 0.0)
        fill(second, n, 0.0)
        return 0
    distances(cutpoint, sign, eta, n, t.margin)
    logistic_decay(t.margin, n, t.scratch, t.decay)
    return logistic_terms(t, weight, n, first, second)


cdef double interval_terms(
    Interval* t, Link link, bint top, bint bottom, const double* weight, Py_ssize_t n,
    double damping,
) noexcept nogil:
    """The sum of -log(F(a) - F(b)). It fills the rest of `t` from `a`, `b` and `gap`.

    In the `top` class a is infinite, and in the `bottom` one b is. The share `damping` of any
    negative curvature is left out.
    """
    cdef bint cauchy = link == CAUCHIT and not top and not bottom
    cdef double limit = CAUCHY_TAIL if cauchy else INFINITY, inverse
    cdef Py_ssize_t i, n_in_tails = 0
    cdef RowTerms row
    if top:
        infinite_tails(True, n, &t.above)
    else:
        evaluate_tails(link, t.a, n, True, &t.above)
    if bottom:
        infinite_tails(False, n, &t.below)
    else:
        evaluate_tails(link, t.b, n, True, &t.below)
    difference_tails(&t.above, &t.below, n, t.probability)
    for i in range(n):
        n_in_tails += (t.probability[i] < UNDERFLOW) | (fabs(t.a[i]) > limit)
        t.loglik[i] = max(t.probability[i], UNDERFLOW)
        inverse = 1 / t.loglik[i]
        t.up[i] = t.above.density[i] * inverse
        t.down[i] = t.below.density[i] * inverse
        t.up_second[i] = t.up[i] * (t.up[i] - t.down[i] - t.above.log_slope[i])
        t.down_second[i] = t.down[i] * (t.down[i] - t.up[i] + t.below.log_slope[i])
    take_logs(t.loglik, n)
    for i in range(n if n_in_tails else 0):
        if fabs(t.a[i]) > limit and t.gap[i] > 0:
            row = cauchy_tail_row(t.a[i], t.b[i], t.gap[i])
        elif t.probability[i] < UNDERFLOW:
            row = tail_row(link, INFINITY if top else t.a[i], -INFINITY if bottom else t.b[i])
        else:
            continue
        t.loglik[i], t.up[i], t.down[i] = row.loglik, row.up, row.down
        t.up_second[i], t.down_second[i] = row.up_second, row.down_second
    for i in range(n if damping else 0):
        t.up_second[i] -= damping * min(t.up_second[i], 0.0)
        t.down_second[i] -= damping * min(t.down_second[i], 0.0)
    for i in range(n):
        t.coupling[i] = weight[i] * t.up[i] * t.down[i]
        t.up[i] *= weight[i]
        t.down[i] *= weight[i]
        t.up_second[i] *= weight[i]
        t.down_second[i] *= weight[i]
    return -dot(weight, t.loglik, n)
