"""Covariance matrices, from the factors that the kernel's `System` holds at the end of a fit."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting.rows import row_weights
from ordbench.estimators.matrices import dense, standardised

Factors = tuple[tuple[int, int, int, int], bytes, bytes, tuple[bytes, int] | None]

CHUNK = 1 << 20  # entries of the rows' gradients held at once


class Hessian(NamedTuple):
    """A factorised Hessian, on the kernel's scale."""

    band: Floats  # of the cutpoint block's L D L'
    multiplier: Floats
    cholesky: Floats  # of the slopes' Schur complement; a dropped slope has a zero column
    shrink: Floats  # a caller's slope is the kernel's times this
    shift: Floats  # a caller's cutpoints are the kernel's plus shift @ slopes


def unpack(factors: Factors) -> Hessian:
    (p, m, q, bandwidth), system, units, _ = factors
    sizes = np.cumsum([m * (bandwidth + 1), m * p, p])
    band, multiplier, inverse_diagonal, factor = np.split(np.frombuffer(system), sizes)
    shrink, centre = np.frombuffer(units).reshape(2, p)
    diagonal = np.divide(1, inverse_diagonal, out=np.zeros(p), where=inverse_diagonal > 0)
    acts = np.hstack([np.eye(m).repeat(q, axis=1), np.ones((m, p - m * q))]) if q else 1
    return Hessian(
        band.reshape(m, -1),
        multiplier.reshape(m, p),
        np.tril(factor.reshape(p, p), -1) + np.diag(diagonal),
        shrink,
        np.broadcast_to(centre * acts, (m, p)),
    )


def _lower(band: Floats) -> Floats:
    m, width = band.shape
    matrix = np.zeros((m, m))
    for d in range(min(width, m)):
        matrix[np.arange(d, m), np.arange(m - d)] = band[d:, d]
    return matrix


def _inverses(hessian: Hessian) -> tuple[Floats, Floats]:
    """Give square roots of the inverses of the Schur complement and of the cutpoint block."""
    kept = np.flatnonzero(hessian.cholesky.diagonal())
    slopes = np.zeros((len(hessian.shrink), len(kept)))
    if len(kept):
        factor = hessian.cholesky[np.ix_(kept, kept)]
        slopes[kept] = linalg.lapack.dtrtri(factor, lower=True)[0].T
    unit = np.tril(_lower(hessian.band), -1) + np.eye(len(hessian.band))
    cutpoints = linalg.lapack.dtrtri(unit, lower=True)[0].T / np.sqrt(hessian.band[:, 0])
    return slopes, cutpoints


def _to_caller(hessian: Hessian, slopes: Floats, cutpoints: Floats) -> Floats:
    """Join matrices that act on the slopes and on the cutpoints, once those are decoupled."""
    return np.block(
        [
            [hessian.shrink[:, None] * slopes, np.zeros((len(slopes), len(cutpoints)))],
            [(hessian.shift - hessian.multiplier) @ slopes, cutpoints],
        ]
    )


def model_covariance(factors: Factors) -> Floats | None:
    """Give the inverse Hessian, or a composite family's sandwich if the kernel summed all of it."""
    hessian, sandwich = unpack(factors), factors[3]
    m, p = hessian.multiplier.shape
    if sandwich is not None and sandwich[1] < m - 1:
        return None
    slopes, cutpoints = _inverses(hessian)
    if sandwich is None:
        root = _to_caller(hessian, slopes, cutpoints)
        return root @ root.T
    sizes = np.cumsum([1 + p + m, m * m, m * p, p * p])
    _, band, cross, gram, _ = np.split(np.frombuffer(sandwich[0]), sizes)
    meat = np.zeros((p + m, p + m))
    meat[:p, :p], meat[p:, :p] = np.tril(gram.reshape(p, p)), cross.reshape(m, p)
    meat[p:, p:] = _lower(band.reshape(m, m))
    bread = _to_caller(hessian, slopes @ slopes.T, cutpoints @ cutpoints.T)
    return bread @ (meat + np.tril(meat, -1).T) @ bread.T


def robust_covariance(rows: kernel.Rows, model: kernel.Model, groups: Array | None) -> Floats:
    """Give the sandwich covariance (HC0), with each row or each group as a cluster."""
    hessian, scores = unpack(model.factors()), model.scores()
    slopes, cutpoints = _inverses(hessian)
    bread = _to_caller(hessian, slopes @ slopes.T, cutpoints @ cutpoints.T)
    p, size = len(slopes), len(bread)
    bread[:, p:] -= bread[:, :p] @ hessian.multiplier.T
    weights = row_weights(rows)
    used = np.flatnonzero(weights)
    meat = np.zeros((size, size))
    totals = np.zeros((0 if groups is None else groups.max() + 1, size))
    for some in np.array_split(used, 1 + len(used) * size // CHUNK):
        gradients = _gradients(rows, some, scores[some])
        if groups is None:  # a row of weight w stands for w independent rows
            meat += gradients.T @ (gradients / weights[some, None])
        else:
            entries = np.ones(len(some)), groups[some], np.arange(len(some) + 1)
            totals += sparse.csc_array(entries, shape=(len(totals), len(some))) @ gradients
    return bread @ (meat + totals.T @ totals) @ bread.T


def _gradients(rows: kernel.Rows, some: Array, scores: Floats) -> Floats:
    """Give the gradients of some rows' weighted losses, on the kernel's scale."""
    Z = dense(standardised(rows.X[some], *rows.units))
    nonparallel, parallel, dispersion = np.split(Z, [rows.n_nonparallel, rows.p - rows.n_scale], 1)
    by_distance = scores[:, :-1]
    return np.hstack(
        [
            -(by_distance[:, :, None] * nonparallel[:, None, :]).reshape(len(Z), -1),
            -by_distance.sum(axis=1, keepdims=True) * parallel,
            scores[:, -1:] * dispersion,
            by_distance,
        ]
    )
