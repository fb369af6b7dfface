# The Newton system. Its tridiagonal cutpoint block is eliminated first, so that
# factorising, solving and the variances all cost time linear in the classes.

from libc.math cimport sqrt
from libc.string cimport memcpy

# A pivot below this share of its diagonal entry is rounding error.
cdef double WEAK_PIVOT = 1e-14


@cython.final
cdef class System(Arena):
    cdef Py_ssize_t p, m
    cdef double* pivots  # m: D of the cutpoint block's L D L'
    cdef double* ratios  # m: L's subdiagonal
    cdef double* tilt  # m x p: the cutpoint block's inverse times the cross block
    cdef double* factor  # p x p: Cholesky factor of what is left for the slopes
    cdef double* inverse  # p: one over its diagonal; 0 for a dropped column
    cdef char* dropped  # p: slopes held at zero
    cdef double smallest  # the least slope pivot, as a share of its diagonal entry
    cdef bint weak, indefinite

    def __init__(self, Py_ssize_t p, Py_ssize_t m):
        self.p, self.m = p, m
        self.pivots, self.ratios = self.doubles(m), self.doubles(m)
        self.tilt, self.factor = self.doubles(m * p), self.doubles(p * p)
        self.inverse = self.doubles(p)
        self.dropped = <char*> self.zeroed(p)

    cdef inline double usable(self, double pivot, double diagonal) noexcept nogil:
        """Raise a pivot that is lost in rounding, which damps the step along it."""
        cdef double floor = WEAK_PIVOT * fabs(diagonal) + 1e-280
        if pivot > floor:
            return pivot
        self.weak = True
        self.indefinite |= pivot < -10 * floor
        return floor

    cdef void factorise(self, const Sums* s, double drop_below) noexcept nogil:
        """Also drop each column whose pivot is under a positive `drop_below`."""
        self.weak = self.indefinite = False
        self.smallest = 1
        memcpy(self.factor, s.gram, self.p * self.p * sizeof(double))
        self.eliminate_cutpoints(s)
        self.cholesky(s.gram, drop_below)

    cdef void eliminate_cutpoints(self, const Sums* s) noexcept nogil:
        cdef Py_ssize_t j, k, p = self.p
        cdef double pivot
        cdef double* row
        memcpy(self.tilt, s.cross, self.m * p * sizeof(double))
        for k in range(self.m):
            row, pivot = self.tilt + k * p, s.diagonal[k]
            if k:
                pivot -= self.ratios[k - 1] * s.beside[k - 1]
                add_scaled(-self.ratios[k - 1], row - p, p, row)
            self.pivots[k] = pivot = self.usable(pivot, s.diagonal[k])
            self.ratios[k] = s.beside[k] / pivot
            for j in range(p):
                add_scaled(-row[j] / pivot, row, j + 1, self.factor + j * p)
        for k in reversed(range(self.m)):
            row = self.tilt + k * p
            for j in range(p):
                row[j] /= self.pivots[k]
            if k + 1 < self.m:
                add_scaled(-self.ratios[k], row + p, p, row)

    cdef void cholesky(self, const double* gram, double drop_below) noexcept nogil:
        # In column order, so that of several collinear columns the last is dropped.
        cdef Py_ssize_t i, j, first, p = self.p
        cdef double* L = self.factor
        cdef double* panel
        cdef double pivot, diagonal, reach
        for first in range(0, p, 4):
            panel = L + first * p
            add_panel(-1.0, panel, p - first, panel, min(4, p - first), p, first,
                      panel + first, p)
            for j in range(first, min(first + 4, p)):
                for i in range(j, p):
                    L[i * p + j] -= dot(L + i * p + first, L + j * p + first, j - first)
                pivot, diagonal = L[j * p + j], gram[j * p + j]
                if drop_below > 0 and pivot <= drop_below * diagonal:
                    self.dropped[j] = True
                self.inverse[j] = reach = 0
                if not self.dropped[j]:
                    self.smallest = min(self.smallest, pivot / diagonal if diagonal else 0)
                    self.inverse[j] = 1 / sqrt(self.usable(pivot, diagonal))
                    reach = self.inverse[j] if pivot > WEAK_PIVOT * diagonal else 0
                for i in range(j + 1, p):
                    L[i * p + j] *= reach

    cdef void forward(self, double* v, Py_ssize_t first) noexcept nogil:
        """v = L^-1 v, where v is zero before `first`."""
        cdef Py_ssize_t j
        cdef const double* row
        for j in range(first, self.p):
            row = self.factor + j * self.p
            v[j] = (v[j] - dot(row + first, v + first, j - first)) * self.inverse[j]

    cdef void backward(self, double* v) noexcept nogil:
        cdef Py_ssize_t j
        for j in reversed(range(self.p)):
            v[j] *= self.inverse[j]
            add_scaled(-v[j], self.factor + j * self.p, j, v)

    cdef void solve(self, const double* gradient, double* step) noexcept nogil:
        """step = -H^-1 gradient."""
        cdef Py_ssize_t k, p = self.p, m = self.m
        cdef double* cuts = step + p
        for k in range(p + m):
            step[k] = -gradient[k]
        for k in range(m):
            add_scaled(gradient[p + k], self.tilt + k * p, p, step)
        self.forward(step, 0)
        self.backward(step)
        for k in range(1, m):
            cuts[k] -= self.ratios[k - 1] * cuts[k - 1]
        for k in reversed(range(m)):
            cuts[k] /= self.pivots[k]
            if k + 1 < m:
                cuts[k] -= self.ratios[k] * cuts[k + 1]
        for k in range(m):
            cuts[k] -= dot(self.tilt + k * p, step, p)

    cdef void variances(
        self, const double* offset, const Sums* meat, double* v, double* out
    ) noexcept nogil:
        """Of each slope, and of each cutpoint plus offset . slopes.

        They are sandwich variances if `meat` holds a SANDWICH pass.
        """
        cdef Py_ssize_t j, k, p = self.p
        cdef double own = 0  # the diagonal of the cutpoint block's inverse
        for j in range(p):
            fill(v, p, 0.0)
            v[j] = 1
            out[j] = self.slope_variance(v, j, meat)
        for k in reversed(range(self.m)):
            for j in range(p):
                v[j] = offset[j] - self.tilt[k * p + j]
            own = 1 / self.pivots[k] + self.ratios[k] * self.ratios[k] * own
            out[p + k] = self.slope_variance(v, 0, meat)
            if meat == NULL:
                out[p + k] += own
            else:
                out[p + k] += own * (own * meat.diagonal[k] + 2 * dot(v, meat.cross + k * p, p))

    cdef double slope_variance(
        self, double* v, Py_ssize_t first, const Sums* meat
    ) noexcept nogil:
        """Of v . slopes. With `meat`, v is left multiplied by the inverse Hessian."""
        cdef Py_ssize_t j
        cdef const double* row
        cdef double result = 0
        self.forward(v, first)
        if meat == NULL:
            return dot(v, v, self.p)
        self.backward(v)
        for j in range(self.p):
            row = meat.gram + j * self.p
            result += v[j] * (2 * dot(row, v, j) + row[j] * v[j])
        return result
