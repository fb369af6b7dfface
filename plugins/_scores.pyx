"""The arithmetic of the built-in metrics, compiled because a study scores every fit.

`table` is a confusion matrix, with true ranks down and predicted ranks across.
A class with no true row has no sensitivity and no error of its own.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport NAN, fabs, log, sqrt
from libc.stdint cimport int64_t

import numpy as np

ctypedef const double[:, ::1] Table


def within(Table table, Py_ssize_t reach):
    """The share of rows predicted at most `reach` classes away."""
    cdef Py_ssize_t i, j
    cdef double near = 0, n = 0
    for i in range(table.shape[0]):
        for j in range(table.shape[0]):
            n += table[i, j]
            near += table[i, j] * (abs(i - j) <= reach)
    return near / n


cdef (double, double) row_sums(Table table, Py_ssize_t i) noexcept:
    """How many rows are truly of class i, and their summed absolute error."""
    cdef Py_ssize_t j
    cdef double n = 0, error = 0
    for j in range(table.shape[0]):
        n += table[i, j]
        error += table[i, j] * abs(i - j)
    return n, error


def mean_error(Table table):
    cdef double n = 0, error = 0
    for i in range(table.shape[0]):
        count, errors = row_sums(table, i)
        n += count
        error += errors
    return error / n


def sensitivities(Table table):
    """Of each class that has rows, in order."""
    result = []
    for i in range(table.shape[0]):
        count = row_sums(table, i)[0]
        if count:
            result.append(table[i, i] / count)
    return result


def class_errors(Table table):
    """The mean absolute error of each class that has rows, in order."""
    result = []
    for i in range(table.shape[0]):
        count, errors = row_sums(table, i)
        if count:
            result.append(errors / count)
    return result


cdef double[:, ::1] margins(Table table):
    """The counts of each true class, and of each predicted class."""
    cdef Py_ssize_t i, j
    cdef double[:, ::1] counts = np.zeros((2, table.shape[0]))
    for i in range(table.shape[0]):
        for j in range(table.shape[0]):
            counts[0, i] += table[i, j]
            counts[1, j] += table[i, j]
    return counts


def quadratic_kappa(Table table):
    cdef Py_ssize_t i, j
    cdef double[:, ::1] counts = margins(table)
    cdef double observed = 0, expected = 0, n = 0
    for i in range(table.shape[0]):
        n += counts[0, i]
        for j in range(table.shape[0]):
            observed += (i - j) * (i - j) * table[i, j]
            expected += (i - j) * (i - j) * counts[0, i] * counts[1, j]
    return 1 - observed * n / expected if expected else NAN


def kendall_tau(Table table):
    cdef Py_ssize_t i, j, K = table.shape[0]
    cdef double[:, ::1] counts = margins(table)
    cdef double[::1] above = np.zeros(K)  # each column's count in earlier true classes
    cdef double n = 0, net = 0, left, true_ties = 0, predicted_ties = 0
    for i in range(K):
        left = 0
        for j in range(K):
            net += table[i, j] * (left - (n - left - above[j]))
            left += above[j]
            above[j] += table[i, j]
        n += counts[0, i]
        true_ties += counts[0, i] * counts[0, i]
        predicted_ties += counts[1, i] * counts[1, i]
    return correlation(2 * net, n * n - true_ties, n * n - predicted_ties)


def spearman_rho(Table table):
    cdef Py_ssize_t i, j, side, K = table.shape[0]
    cdef double[:, ::1] ranks = margins(table)  # becomes centred mid-ranks
    cdef double n = 0, before, count, covariance = 0
    cdef double spread[2]
    for i in range(K):
        n += ranks[0, i]
    for side in range(2):
        before = spread[side] = 0
        for i in range(K):
            count = ranks[side, i]
            ranks[side, i] = before + (count - n) / 2
            spread[side] += count * ranks[side, i] ** 2
            before += count
    for i in range(K):
        for j in range(K):
            covariance += table[i, j] * ranks[0, i] * ranks[1, j]
    return correlation(covariance, spread[0], spread[1])


cdef double correlation(double product, double truth, double prediction) noexcept:
    # A constant prediction ranks nothing, so it scores 0. Leaving it undefined
    # would drop a method's worst replicates from its mean.
    if truth == 0:
        return NAN
    return product / sqrt(truth * prediction) if prediction else 0


cdef const double* checked_weights(const double[::1] weights, Py_ssize_t n) except? NULL:
    if weights is None:
        return NULL
    if weights.shape[0] != n:
        raise ValueError("there must be a weight for each row")
    return &weights[0]


def ranked_probability_score(
    const int64_t[::1] y, const double[:, ::1] probabilities not None, weights
):
    cdef Py_ssize_t i, k
    cdef const double* weight = checked_weights(weights, y.shape[0])
    cdef double cumulative, row, w, result = 0, total = 0
    cdef double[2] observed = [0, 1]  # looked up, since a branch on the class is mispredicted
    for i in range(y.shape[0]):
        cumulative = row = 0
        for k in range(probabilities.shape[1] - 1):
            cumulative += probabilities[i, k]
            row += (cumulative - observed[y[i] <= k]) ** 2
        w = 1 if weight == NULL else weight[i]
        result += w * row
        total += w
    return result / total


def log_loss(const int64_t[::1] y, const double[:, ::1] probabilities not None, weights):
    cdef Py_ssize_t i
    cdef const double* weight = checked_weights(weights, y.shape[0])
    cdef double clipped, product = 1, result = 0, total = 0
    for i in range(y.shape[0]):
        clipped = min(max(probabilities[i, y[i]], DBL_EPSILON), 1 - DBL_EPSILON)
        if weight != NULL:
            result -= weight[i] * log(clipped)
            total += weight[i]
            continue
        product *= clipped  # one log serves many rows
        total += 1
        if product < 1e-280:  # one more factor could underflow
            result -= log(product)
            product = 1
    return (result - log(product)) / total


def total_variation(
    const double[:, ::1] first not None, const double[:, ::1] second not None
):
    cdef Py_ssize_t i, k
    cdef double result = 0
    for i in range(first.shape[0]):
        for k in range(first.shape[1]):
            result += fabs(first[i, k] - second[i, k])
    return result / (2 * first.shape[0])
