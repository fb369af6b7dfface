"""Chooses each term's penalty by marginal likelihood, on a quadratic form of the loss.

A ridge penalty is a normal prior. Its variance is estimated by the fixed-point iteration of
Fellner and Schall, which needs the Gram matrix alone, so that no rows are held out or refitted.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.linalg import lapack

from ordbench._arrays import Array, Floats
from ordbench.estimators.splines.rows import Rows

START_VARIANCE = 0.1  # an effect of about 0.3 in log odds
START_DF = 0.1  # its weight in each kind's common variance, which it keeps above zero
COMMON_DF = 2.0  # the weight of that common variance in each term's own
N_STEPS = 5
CHUNK = 20_000  # rows
RIDGE_FLOOR = 1e-10  # relative to the diagonal; collinear columns need it to factorise


class Quadratic(NamedTuple):
    """The log likelihood near the current fit: linear @ coef - coef @ gram @ coef / 2."""

    gram: Floats
    linear: Floats
    inflation: Floats  # for each term, how much groups raise the variance of its estimate


def approximate(
    design: Floats, term: Array, rows: Rows, coef: Floats, cutpoints: Floats
) -> Quadratic:
    """Expand the log likelihood about a fit. `term` numbers the term of each design column."""
    scores = design @ coef + (0.0 if rows.offset is None else rows.offset)
    edges = np.concatenate([[-np.inf], cutpoints, [np.inf]])
    low, high = (special.expit(edges[rows.ranks + side] - scores) for side in (0, 1))
    residuals = low + high - 1
    curvatures = rows.weights * (low * (1 - low) + high * (1 - high) + 1e-12)
    centre = curvatures @ design / curvatures.sum()  # the cutpoints absorb the mean
    gram, gradient = np.zeros((len(coef), len(coef))), rows.weights * residuals
    alone = np.zeros(len(coef))
    for start in range(0, len(rows), CHUNK):
        part = slice(start, start + CHUNK)
        centred = design[part] - centre
        if rows.groups is not None:
            alone += (gradient * residuals)[part] @ centred**2
        centred *= np.sqrt(curvatures[part, None])
        gram += centred.T @ centred
    inflation = np.ones(term[-1] + 1)
    if rows.groups is not None:
        members = sparse.csr_array((gradient, (rows.groups, np.arange(len(rows)))))
        together = ((members @ design - np.outer(members.sum(axis=1), centre)) ** 2).sum(axis=0)
        inflation = np.maximum(np.bincount(term, together) / (np.bincount(term, alone) + 1e-300), 1)
    return Quadratic(gram, gram @ coef + gradient @ design - gradient.sum() * centre, inflation)


def update_variances(quadratic: Quadratic, term: Array, kind: Array, variances: Floats) -> Floats:
    """Improve the terms' prior variances.

    Each is drawn towards that of all the terms of its `kind`. Otherwise some of many useless
    columns would be left unpenalised by chance.
    """
    gram, linear, inflation = quadratic
    for _ in range(N_STEPS):
        penalties = np.maximum((inflation / variances)[term], RIDGE_FLOOR * gram.diagonal())
        factor, _ = lapack.dpotrf(gram + np.diag(penalties), lower=True)
        inverse, _ = lapack.dtrtri(factor, lower=True)
        squares = np.bincount(term, (inverse.T @ (inverse @ linear)) ** 2)
        df = np.bincount(term, 1 - penalties * (inverse**2).sum(axis=0))
        # Terms with large effects count for less, or a few would free all the rest to overfit.
        weights = np.bincount(kind)[kind] / (variances * np.bincount(kind, 1 / variances)[kind])
        common = (np.bincount(kind, weights * squares) + START_DF * START_VARIANCE) / (
            np.bincount(kind, weights * df) + START_DF
        )
        variances = (squares + COMMON_DF * common[kind]) / (df + COMMON_DF)
    return variances
