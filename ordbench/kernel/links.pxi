# The five noise distributions, and what one row adds to the likelihood.

from libc.math cimport (
    INFINITY, M_1_PI, M_PI, M_SQRT1_2, atan, atan2, erfc, expm1, fabs, log1p, pow, tan,
)


cdef enum Link:
    LOGIT, PROBIT, CLOGLOG, LOGLOG, CAUCHIT

LINKS = ("logit", "probit", "cloglog", "loglog", "cauchit")

cdef double NORMAL_PEAK = 0.3989422804014327  # 1 / sqrt(2 pi)


# A distribution at a block of points. Each tail is accurate where it is small.
cdef struct Tails:
    double lower[BLOCK]  # F
    double upper[BLOCK]  # 1 - F
    double density[BLOCK]  # f
    double log_slope[BLOCK]  # f' / f


# One row's log-likelihood is log(F(a) - F(b)), where a and b are the distances
# from its score up to the cutpoints above and below its class.
cdef struct RowTerms:
    double loglik
    double up  # the derivative by a
    double down  # minus the derivative by b
    double up_second  # minus the derivative of `up` as a and b move together
    double down_second  # the derivative of `down` as a and b move together


cdef inline void logistic_decay(
    const double* z, Py_ssize_t n, Out scratch, Out out
) noexcept nogil:
    """exp(-|z|), from which every logistic quantity follows without overflow."""
    cdef Py_ssize_t i
    for i in range(padded(n)):
        scratch[i] = -fabs(z[i])
    exponentials(scratch, n, out)


cdef inline void mirror_tail(const double* z, Py_ssize_t n, Tails* t) noexcept nogil:
    """Both tails of a symmetric distribution, from the smaller one in `t.lower`."""
    cdef Py_ssize_t i
    cdef double small
    for i in range(n):
        small = t.lower[i]
        t.lower[i] = small if z[i] < 0 else 1 - small
        t.upper[i] = 1 - small if z[i] < 0 else small


cdef void gumbel_tails(
    const double* z, Py_ssize_t n, double sign, Out near, Out far, Out density, Out log_slope
) noexcept nogil:
    """near = 1 - exp(-exp(sign * z)), and far = 1 - near."""
    cdef Py_ssize_t i
    cdef double e, series
    for i in range(n):
        near[i] = sign * z[i]
    exponentials(near, n, log_slope)
    for i in range(n):
        near[i] = -log_slope[i]
    exponentials(near, n, far)
    for i in range(n):
        # 1 - exp(-e) cancels for small e; below 0.03 this series is good to 1e-15.
        e = min(log_slope[i], 0.03)
        series = e * (1 - e * (1 / 2. - e * (1 / 6. - e * (1 / 24. - e * (
            1 / 120. - e * (1 / 720. - e * (1 / 5040.)))))))
        near[i] = series if log_slope[i] < 0.03 else 1 - far[i]
        density[i] = log_slope[i] * far[i]
        log_slope[i] = sign * (1 - log_slope[i])


cdef void evaluate_tails(
    Link link, const double* z, Py_ssize_t n, bint derivatives, Tails* t
) noexcept nogil:
    """Fill `t` at z."""
    cdef Py_ssize_t i
    n = padded(n)
    if link == CLOGLOG:
        gumbel_tails(z, n, 1.0, t.lower, t.upper, t.density, t.log_slope)
        return
    if link == LOGLOG:
        gumbel_tails(z, n, -1.0, t.upper, t.lower, t.density, t.log_slope)
        return
    if link == LOGIT:
        logistic_decay(z, n, t.upper, t.lower)
        for i in range(n):
            t.lower[i] /= 1 + t.lower[i]
        for i in range(n if derivatives else 0):
            t.density[i] = t.lower[i] * (1 - t.lower[i])
            t.log_slope[i] = 1 - 2 * t.lower[i] if z[i] < 0 else 2 * t.lower[i] - 1
    elif link == PROBIT:
        for i in range(n):
            t.lower[i] = min(fabs(z[i]), 37.5) * M_SQRT1_2  # erfc underflows beyond
        for i in range(n):
            t.lower[i] = erfc(t.lower[i])
        for i in range(n):
            t.lower[i] = 0.5 * t.lower[i] if fabs(z[i]) < 37.5 else 0.0
        if derivatives:
            for i in range(n):
                t.log_slope[i] = -0.5 * z[i] * z[i]
            exponentials(t.log_slope, n, t.density)
            for i in range(n):
                t.density[i] *= NORMAL_PEAK
                t.log_slope[i] = -z[i]
    else:
        for i in range(n):
            t.lower[i] = atan(1 / fabs(z[i])) * M_1_PI
        if derivatives:
            for i in range(n):
                t.density[i] = M_1_PI / (1 + z[i] * z[i])
                t.log_slope[i] = -2 * M_PI * z[i] * t.density[i]
    mirror_tail(z, n, t)


cdef void infinite_tails(bint top, Py_ssize_t n, Tails* t) noexcept nogil:
    """Fill `t` at the infinite cutpoint above the top class or below the bottom one."""
    fill(t.lower, n, top)
    fill(t.upper, n, not top)
    fill(t.density, n, 0.0)
    fill(t.log_slope, n, 0.0)


cdef inline void difference_tails(
    const Tails* above, const Tails* below, Py_ssize_t n, Out out
) noexcept nogil:
    """The probability between two cutpoints, taken in the tail where it is exact."""
    cdef Py_ssize_t i
    cdef double by_lower, by_upper
    for i in range(n):
        by_lower = above.lower[i] - below.lower[i]
        by_upper = below.upper[i] - above.upper[i]
        out[i] = max(by_upper if below.lower[i] > 0.5 else by_lower, 0.0)


cdef (double, double, double) log_lower_tail(Link link, double z) noexcept nogil:
    """log F(z), its derivative and minus its second derivative, for z far below 0."""
    cdef double excess = 0
    cdef int depth
    if link == LOGIT or link == CLOGLOG:
        return z, 1.0, 0.0
    if link == LOGLOG:
        return -exp(-z), exp(-z), exp(-z)
    for depth in range(12, 0, -1):  # Laplace's continued fraction for f / F + z
        excess = depth / (excess - z)
    return log(NORMAL_PEAK / (excess - z)) - 0.5 * z * z, excess - z, (excess - z) * excess


cdef RowTerms tail_row(Link link, double a, double b) noexcept nogil:
    """A row whose probability underflows, worked in log space."""
    cdef RowTerms t
    cdef double log_a, slope_a, second_a, odds = 0
    cdef double log_b = -INFINITY, slope_b = 0, second_b = 0
    if not a > b:  # the row's two curves cross
        return RowTerms(-INFINITY, 0, 0, 0, 0)
    if b > 0:
        link = LOGLOG if link == CLOGLOG else CLOGLOG if link == LOGLOG else link
        t = tail_row(link, -b, -a)
        return RowTerms(t.loglik, t.down, t.up, t.down_second, t.up_second)
    if a > -6:  # in no tail: the two cutpoints coincide
        return RowTerms(-INFINITY, 0, 0, 0, 0)
    log_a, slope_a, second_a = log_lower_tail(link, a)
    if b > -INFINITY:
        log_b, slope_b, second_b = log_lower_tail(link, b)
        odds = 1 / expm1(log_a - log_b)  # F(b) / (F(a) - F(b))
    if odds == 0:
        return RowTerms(log_a, slope_a, 0, second_a, 0)
    return RowTerms(
        log_a - log1p(odds),
        slope_a * (1 + odds),
        slope_b * odds,
        (1 + odds) * (second_a + slope_a * odds * (slope_a - slope_b)),
        odds * (slope_b * (1 + odds) * (slope_b - slope_a) - second_b),
    )


cdef RowTerms cauchy_tail_row(double a, double b, double gap) noexcept nogil:
    """A middle-class row so far out that two Cauchy tails would cancel."""
    cdef double angle = atan2(gap, 1 + a * b)
    cdef double up = 1 / ((1 + a * a) * angle), down = 1 / ((1 + b * b) * angle)
    cdef double net = -gap * (a + b) * up * down * angle  # up - down
    return RowTerms(
        log(angle * M_1_PI), up, down,
        up * (net + 2 * a / (1 + a * a)), -down * (net + 2 * b / (1 + b * b)),
    )


cdef double starting_cutpoint(Link link, double below, double above) noexcept nogil:
    """Where F divides the weight into `below` and `above`."""
    cdef double share = below / (below + above), rest = above / (below + above)
    if link == LOGIT:
        return log(below / above)
    if link == PROBIT:  # Tukey's lambda distribution is close enough for a start
        return 4.91 * (pow(share, 0.14) - pow(rest, 0.14))
    if link == CLOGLOG:
        return log(log1p(below / above))
    if link == LOGLOG:
        return -log(log1p(above / below))
    return tan(M_PI * (share - 0.5))
