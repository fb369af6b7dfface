# The input checks that NumPy would need a sort or a temporary array for, and the processor's kind.

from libc.stdint cimport int64_t


def rank_integers(const int64_t[::1] y):
    """The distinct labels and each row's rank, or None if they span over 16 bits."""
    cdef Py_ssize_t i, n = y.shape[0], n_labels = 0
    cdef int64_t low = y[0], high = y[0]
    cdef Arena arena = Arena()
    for i in range(n):
        low, high = min(low, y[i]), max(high, y[i])
    if <double> high - <double> low > 60000:
        return None
    cdef uint16_t* table = <uint16_t*> arena.zeroed((high - low + 1) * sizeof(uint16_t))
    ranks, labels = np.empty(n, np.uint16), np.empty(high - low + 1, np.int64)
    cdef uint16_t[::1] rank = ranks
    cdef int64_t[::1] label = labels
    for i in range(n):
        rank[i] = y[i] - low
    for i in range(n):
        table[rank[i]] = 1
    for i in range(high - low + 1):
        if table[i]:
            table[i], label[n_labels] = n_labels, low + i
            n_labels += 1
    if n_labels <= high - low:
        for i in range(n):
            rank[i] = table[rank[i]]
    return labels[:n_labels], ranks


def sum_is_finite(const floating[::1] values):
    """True proves that every value is finite. False may only be an overflow."""
    cdef Py_ssize_t i, quarter = values.shape[0] // 4
    cdef const floating* x = &values[0]
    cdef floating a = 0, b = 0, c = 0, d = 0  # four streams keep the memory bus busy
    with nogil:
        for i in range(quarter):
            a += x[i]
            b += x[i + quarter]
            c += x[i + 2 * quarter]
            d += x[i + 3 * quarter]
        for i in range(4 * quarter, values.shape[0]):
            a += x[i]
    return isfinite(a + b + c + d)


cdef extern from "platform.h":
    bint ordbench_has_avx2()
    bint ordbench_has_avx512()


def instruction_sets():
    """The builds that this processor can run, slowest first."""
    return ["baseline"] + ["avx2"] * ordbench_has_avx2() + ["avx512"] * ordbench_has_avx512()
