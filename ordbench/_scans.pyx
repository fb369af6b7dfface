"""Single passes over a fit's answers, compiled because a study checks and counts every fit."""

from libc.math cimport INFINITY, NAN, sqrt
from libc.stdint cimport int64_t, uint64_t

import numpy as np


cpdef bint are_ranks(const int64_t[::1] labels, int64_t n_classes) noexcept:
    """Say whether every label lies in 0..n_classes-1."""
    cdef Py_ssize_t i
    cdef uint64_t signs = 0, last = n_classes - 1
    for i in range(labels.shape[0]):  # with no comparison, so that any processor vectorises it
        signs |= <uint64_t> labels[i] | (last - <uint64_t> labels[i])
    return signs >> 63 == 0


def confusion(
    const int64_t[::1] true, const int64_t[::1] predicted, const double[::1] weights,
    Py_ssize_t n_classes,
):
    """Sum the weights, or count the rows, with true ranks down and predicted ranks across."""
    cdef Py_ssize_t i, n = true.shape[0]
    cdef bint weighted = weights is not None
    if predicted.shape[0] != n or (weighted and weights.shape[0] != n):
        raise ValueError("each row needs a true rank, a predicted rank and any weight")
    if not (are_ranks(true, n_classes) and are_ranks(predicted, n_classes)):
        raise ValueError(f"ranks must lie in 0..{n_classes - 1}")
    result = np.zeros((n_classes, n_classes))
    cdef double[:, ::1] table = result
    for i in range(n):
        table[true[i], predicted[i]] += weights[i] if weighted else 1.0
    return result


def extremes(const double[:, ::1] matrix):
    """Give the least entry, and the least and greatest row sums. With a NaN, none is finite."""
    cdef Py_ssize_t i, k
    cdef double row, least, lowest = INFINITY, low = INFINITY, high = -INFINITY
    for i in range(matrix.shape[0]):
        row, least = 0, INFINITY
        for k in range(matrix.shape[1]):
            row += matrix[i, k]
            least = min(least, matrix[i, k])
        if row != row:
            return least if least == -INFINITY else NAN, NAN, NAN
        lowest, low, high = min(lowest, least), min(low, row), max(high, row)
    return lowest, low, high


def score_moments(const double[:, ::1] X, const double[:, :] coef):
    """List the mean of X @ slopes for each row of `coef`, and likewise the standard deviation."""
    cdef Py_ssize_t i, j, k, n = X.shape[0]
    cdef double score, first = 0, total, squares
    if coef.shape[1] != X.shape[1]:
        raise ValueError("there must be a slope for each column")
    means, deviations = [], []
    for k in range(coef.shape[0]):
        total = squares = 0
        for i in range(n):
            score = 0
            for j in range(X.shape[1]):
                score += X[i, j] * coef[k, j]
            first = score if i == 0 else first
            score -= first  # or a mean far from 0 would cancel the variance's digits
            total += score
            squares += score * score
        means.append(first + total / n)
        deviations.append(sqrt((squares - total * total / n) / n))
    return means, deviations
