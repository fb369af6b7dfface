# The diagonal of the covariance matrix, from a factorised System.

cdef int variances(System system, Design design, const Sums* meat, double* out) except -1:
    """Of each slope, and of each cutpoint on the caller's scale.

    They are sandwich variances if `meat` holds a SANDWICH pass.
    """
    cdef Py_ssize_t i, k, panel, first, count, p = system.n_slopes, m = system.m
    cdef Py_ssize_t most = PANEL if p >= BLAS_SIZE else 1
    cdef Arena arena = Arena()
    cdef double* v = arena.unset(2 * most * p)
    cdef double* inverse = arena.doubles(m * (system.bandwidth + 1))
    cdef double own
    with nogil:
        for panel in range((p + most - 1) // most):
            first, count = panel * most, min(most, p - panel * most)
            fill(v, count * p, 0.0)
            for i in range(count):
                v[i * p + first + i] = 1
            slope_variances(system, v, count, first, meat, out + first)
        invert_band(system, inverse)
        for panel in range((m + most - 1) // most):
            first, count = panel * most, min(most, m - panel * most)
            for i in range(count):
                design.cutpoint_shift(first + i, v + i * p)
                add_scaled(-1.0, system.multiplier + (first + i) * p, p, v + i * p)
            slope_variances(system, v, count, 0, meat, out + p + first)
            for k in range(first, first + count):
                own = system.entry(inverse, k, k)[0]
                if meat != NULL:  # a composite family's cutpoint block is diagonal
                    own *= own * meat.band[k * (meat.bandwidth + 1)] + 2 * dot(
                        v + (k - first) * p, meat.cross + k * p, p
                    )
                out[p + k] += own
    return 0


cdef void slope_variances(
    System system, double* v, Py_ssize_t count, Py_ssize_t first, const Sums* meat, double* out
) noexcept nogil:
    """Of v . slopes, for several v that are zero before `first`. As many more are scratch.

    With `meat`, each v is left multiplied by the inverse Hessian.
    """
    cdef Py_ssize_t i, p = system.n_slopes
    system.substitute(v, count, first, False)
    if meat == NULL:
        for i in range(count):
            out[i] = dot(v + i * p, v + i * p, p)
    else:
        system.substitute(v, count, 0, True)
        quadratic_forms(meat.gram, p, v, count, v + count * p, out)


cdef void invert_band(System system, double* out) noexcept nogil:
    """The entries of the cutpoint block's inverse that lie in the band (Takahashi, 1973)."""
    cdef Py_ssize_t j, k, h, stop
    cdef double value
    for k in reversed(range(system.m)):
        stop = min(k + 1 + system.bandwidth, system.m)
        for h in reversed(range(k, stop)):
            value = 1 / system.pivot(k) if h == k else 0
            for j in range(k + 1, stop):
                value -= (
                    system.entry(system.band, j, k)[0] * system.entry(out, max(j, h), min(j, h))[0]
                )
            system.entry(out, h, k)[0] = value
