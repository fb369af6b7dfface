# What each row of a block adds to the loss and to its derivatives by the row's score.

# Below this a probability is worked in log space. It leaves room for the part
# of a difference that underflowed to be negligible.
cdef double UNDERFLOW = 1e-250


# One thread's buffers.
cdef struct Work:
    double eta[BLOCK + LANES]
    double weight[BLOCK + LANES]
    double label[BLOCK]
    double slope[BLOCK]  # the loss's derivative by each row's score
    double curve[BLOCK]  # and its second derivative
    double a[BLOCK]
    double b[BLOCK]
    double up[BLOCK]
    double down[BLOCK]
    double up_curve[BLOCK]
    double down_curve[BLOCK]
    double value[BLOCK]
    double grow[BLOCK]
    double fade[BLOCK]
    double panel[4 * STRIDE]
    Tails above
    Tails below
    double* columns
    double* scores


cdef inline double logistic_terms(
    const double* margin, Out decay, const double* weight, Py_ssize_t n,
    Out slope, Out curve,
) noexcept nogil:
    """The sum of log(1 + exp(-margin)), given decay = exp(-|margin|), which it spoils."""
    cdef Py_ssize_t i
    cdef double near, far, hinge = 0, product = 1
    for i in range(n):
        near = 1 / (1 + decay[i])
        far = decay[i] * near
        slope[i] = far if margin[i] > 0 else near
        curve[i] = far * near
        hinge += max(-margin[i], 0.0)
        product *= 1 + decay[i]  # at most 2 ** BLOCK, so one log serves every row
    if weight == NULL:
        return hinge + log(product)
    hinge = 0
    for i in range(n):
        slope[i] *= weight[i]
        curve[i] *= weight[i]
        hinge += weight[i] * max(-margin[i], 0.0)
        decay[i] += 1
    take_logs(decay, n)
    return hinge + dot(weight, decay, n)


cdef inline void distances(
    double cutpoint, double sign, const double* eta, Py_ssize_t n, Out out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(padded(n)):
        out[i] = sign * (cutpoint - eta[i])


cdef inline double logistic_side(
    Work* w, double cutpoint, double sign, Py_ssize_t start, Py_ssize_t n,
    const double* weight, Out slope, Out curve,
) noexcept nogil:
    if fabs(cutpoint) == INFINITY:
        fill(slope, n, 0.0)
        fill(curve, n, 0.0)
        return 0
    distances(cutpoint, sign, w.eta + start, n, w.a)
    logistic_decay(w.a, n, w.b, w.value)
    return logistic_terms(w.a, w.value, weight, n, slope, curve)


cdef (double, double, double) logit_run(
    Work* w, double high, double low, Py_ssize_t start, Py_ssize_t n, bint weighted
) noexcept nogil:
    """A run's loss, the push between its two cutpoints, and their coupling.

    F(a) - F(b) = F(a) (1 - F(b)) (1 - exp(b - a)), and a - b is the same in every
    row: two binary terms and a constant, all exact however far out a row lies.
    """
    cdef const double* weight = w.weight + start if weighted else NULL
    cdef double count, odds
    cdef double loss = (
        logistic_side(w, high, 1.0, start, n, weight, w.up, w.up_curve)
        + logistic_side(w, low, -1.0, start, n, weight, w.down, w.down_curve)
    )
    if high - low == INFINITY:
        return loss, 0.0, 0.0
    count = total(weight, n) if weighted else n
    odds = 1 / expm1(high - low)
    return loss + count * log1p(odds), count * odds, count * odds * (1 + odds)


cdef (double, double, double) general_run(
    Work* w, Link link, double high, double low, Py_ssize_t start, Py_ssize_t n, double relief
) noexcept nogil:
    """As logit_run, for any other link, less the share `relief` of negative curvature."""
    cdef const double* weight = w.weight + start
    cdef bint cauchy = link == CAUCHIT and high - low < INFINITY
    cdef double reach = 1e3 if cauchy else INFINITY  # Cauchy tails cancel 1e-13 here
    cdef double inverse, coupling = 0
    cdef Py_ssize_t i, n_far = 0
    cdef RowTerms t
    distances(high, 1.0, w.eta + start, n, w.a)
    distances(low, 1.0, w.eta + start, n, w.b)
    if high < INFINITY:
        evaluate_tails(link, w.a, n, True, &w.above)
    else:
        endless_tails(True, n, &w.above)
    if low > -INFINITY:
        evaluate_tails(link, w.b, n, True, &w.below)
    else:
        endless_tails(False, n, &w.below)
    difference_tails(&w.above, &w.below, n, w.grow)
    for i in range(n):
        n_far += (w.grow[i] < UNDERFLOW) | (fabs(w.a[i]) > reach)
        w.value[i] = max(w.grow[i], UNDERFLOW)
        inverse = 1 / w.value[i]
        w.up[i] = w.above.density[i] * inverse
        w.down[i] = w.below.density[i] * inverse
        w.up_curve[i] = w.up[i] * (w.up[i] - w.down[i] - w.above.bend[i])
        w.down_curve[i] = w.down[i] * (w.down[i] - w.up[i] + w.below.bend[i])
    take_logs(w.value, n)
    for i in range(n if n_far else 0):
        if cauchy and fabs(w.a[i]) > reach:
            t = far_cauchy_row(w.a[i], w.b[i], high - low)
        elif w.grow[i] < UNDERFLOW:
            t = far_row(link, w.a[i], w.b[i])
        else:
            continue
        w.value[i], w.up[i], w.down[i] = t.loglik, t.up, t.down
        w.up_curve[i], w.down_curve[i] = t.up_curve, t.down_curve
    for i in range(n if relief else 0):
        w.up_curve[i] -= relief * min(w.up_curve[i], 0.0)
        w.down_curve[i] -= relief * min(w.down_curve[i], 0.0)
    for i in range(n):
        coupling += weight[i] * w.up[i] * w.down[i]
        w.up[i] *= weight[i]
        w.down[i] *= weight[i]
        w.up_curve[i] *= weight[i]
        w.down_curve[i] *= weight[i]
    return -dot(weight, w.value, n), 0.0, coupling


cdef bint share_exponential(Work* w, Py_ssize_t n) noexcept nogil:
    """Take exp(eta) once for all of a block's thresholds, unless a row is too far out."""
    cdef Py_ssize_t i, n_far = 0
    exponentials(w.eta, n, w.grow)
    for i in range(n):
        n_far += fabs(w.eta[i]) > 300
        w.fade[i] = 1 / w.grow[i]
    return n_far == 0


cdef double stacked_copy(
    Work* w, Py_ssize_t k, double cutpoint, Py_ssize_t n, bint shared, bint weighted
) noexcept nogil:
    """The loss of copy k of a block, with its derivatives in `w.up` and `w.up_curve`."""
    cdef Py_ssize_t i
    cdef double loss, grow, fade, threshold = k
    for i in range(n):
        w.a[i] = cutpoint - w.eta[i] if w.label[i] <= threshold else w.eta[i] - cutpoint
    if shared and fabs(cutpoint) <= 300:
        grow = exp(cutpoint)
        fade = 1 / grow
        for i in range(n):
            w.value[i] = min(w.grow[i] * fade, w.fade[i] * grow)
    else:
        logistic_decay(w.a, n, w.b, w.value)
    loss = logistic_terms(
        w.a, w.value, &w.weight[0] if weighted else NULL, n, w.up, w.up_curve
    )
    for i in range(n):
        w.up[i] = w.up[i] if w.label[i] <= threshold else -w.up[i]
    return loss
