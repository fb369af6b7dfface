"""States a fit's penalty in the kernel's terms."""

from typing import Any

import numpy as np
from scipy import sparse

from ordbench._arrays import Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting.conditioning import slope_columns
from ordbench.estimators.fitting.solution import Settings


def class_contrasts(m: int) -> Floats:
    """Give each class's slope less the mean of all classes', from those of adjacent categories."""
    classes = np.tri(m + 1, m, -1)
    return classes - classes.mean(axis=0)


def penalty(rows: kernel.Rows, m: int, settings: Settings, basis: Any = None) -> kernel.Penalty:
    """Make the penalty. `basis` takes the parameters of `rows` to those that are penalised."""
    alpha, spread = settings.alpha, settings.spread
    if alpha and settings.l1_ratio:
        return kernel.ElasticNet(alpha, settings.l1_ratio, spread)
    unordered = settings.unordered and m > 1
    if not alpha or not (unordered or settings.penalize_cutpoints or basis is not None):
        return kernel.Penalty(alpha, spread)
    if unordered and basis is None:
        classes = class_contrasts(m)
        return kernel.CoupledPenalty(alpha, classes.T @ classes, spread)

    columns = slope_columns(rows, m)
    p = len(columns)
    spread = np.ones(rows.p) if spread is None else spread
    if unordered:
        weights = class_contrasts(m)[:, None, :] * spread[:, None]
        index = np.broadcast_to(np.arange(p).reshape(m, -1).T, weights.shape)
        ends = np.arange(0, weights.size + 1, m)
    else:
        weights, index, ends = spread[columns], np.arange(p), np.arange(p + 1)
    weights, index = weights.ravel(), index.ravel()
    if basis is not None:
        contrasts = sparse.csr_array((weights, index, ends), shape=(len(ends) - 1, p))
        contrasts = (contrasts @ basis[:p, :p]).sorted_indices()
        weights, index, ends = contrasts.data, contrasts.indices, contrasts.indptr
    cutpoint = np.full(len(ends) - 1, -1)
    if settings.penalize_cutpoints:
        shift = np.zeros(m * p) if basis is None else basis[p:, :p].toarray().ravel()
        ends = np.append(ends, len(index) + p * np.arange(1, m + 1))
        weights, index = np.append(weights, shift), np.append(index, np.tile(np.arange(p), m))
        cutpoint = np.append(cutpoint, np.arange(m))
    keeps_constants = settings.penalize_cutpoints or basis is not None
    return kernel.ContrastPenalty(
        alpha, ends[1:].astype(np.intp), index.astype(np.intp), weights, cutpoint, keeps_constants
    )
