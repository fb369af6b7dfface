"""Copies each row for several cutpoints, so that one model can answer every "y <= k?"."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ordbench._arrays import Array, Floats, Matrix
from ordbench.estimators.splines.columns import Columns
from ordbench.estimators.splines.rows import Rows

MAX_CUTPOINTS = 16
MAX_FEATURES = 400
START_SHARE = 0.4  # of the additive model's log odds
SMALL_RESIDUAL = 0.2  # a copy with a larger one is always kept, within the next limit
MAX_COPIES = 2.5  # for each row, on average...
FEW_COPIES = 5000  # ...unless that is fewer than this in all
LEAST_CHANCE = 0.01  # bounds the weight of a copy that is kept by chance
LEAST_COPIES = 100  # expected to be kept, if there are as many


class Copies(NamedTuple):
    """Some pairs of a row and a cutpoint, with their weights."""

    rows: Array
    cuts: Array  # places among the chosen cutpoints
    weights: Floats


@dataclass(frozen=True)
class Start:
    """An additive fit, at the chosen cutpoints, and the point from which the trees set out.

    That point is shrunk towards even odds. From the additive fit itself, trees would inherit its
    errors, and a mix of the two would gain less.
    """

    cutpoints: Floats
    scores: Floats
    offset: Floats

    def additive(self, rows: Array, cuts: Array) -> Floats:
        return self.cutpoints[cuts] - self.scores[rows] - self.offset[rows]

    def for_trees(self, rows: Array, cuts: Array) -> Floats:
        return START_SHARE * (self.cutpoints[cuts] - self.scores[rows]) - self.offset[rows]


def choose_cutpoints(rows: Rows) -> Array:
    """Give all cutpoints or, with many classes, some that divide the rows evenly."""
    if rows.n_classes - 1 <= MAX_CUTPOINTS:
        return np.arange(rows.n_classes - 1)
    below = np.bincount(rows.ranks, rows.weights).cumsum()[:-1] / rows.weights.sum()
    # Half by rows and half by classes, so that one common class cannot take them all.
    position = below + np.linspace(0, 1, len(below))
    wanted = (np.arange(MAX_CUTPOINTS) + 0.5) * 2 / MAX_CUTPOINTS
    return np.unique(np.interp(wanted, position, np.arange(len(below))).round().astype(np.intp))


def sample_copies(below: Array, weights: Floats, start: Start, rng: np.random.Generator) -> Copies:
    """Copy the rows that have weight. `below` says if each row is at or below each cutpoint.

    A copy that the start already gets right teaches little. So such copies are kept by chance,
    in proportion to their residuals, and weighted up, which leaves the loss unbiased.
    """
    rows = np.flatnonzero(weights)
    log_odds = start.for_trees(rows[:, None], np.arange(below.shape[1]))
    residuals = np.abs(below[rows] - special.expit(log_odds))
    small = max(SMALL_RESIDUAL, residuals.sum() / max(MAX_COPIES * len(rows), FEW_COPIES))
    relative = weights[rows, None] / weights[rows].mean()
    least = max(LEAST_CHANCE, LEAST_COPIES / residuals.size)
    chances = np.minimum(np.maximum(residuals * relative / small, least), 1)
    kept, cuts = np.nonzero(rng.random(chances.shape) < chances)
    return Copies(rows[kept], cuts, weights[rows[kept]] / chances[kept, cuts])


def choose_features(rows: Rows, columns: Columns, weights: Floats) -> Array:
    """Give all columns or, of very many, those most correlated with the rank."""
    X = rows.X
    if X.shape[1] <= MAX_FEATURES:
        return np.arange(X.shape[1])
    shares = weights / weights.sum()
    if sparse.issparse(X):
        X = sparse.csr_array((np.nan_to_num(X.data), X.indices, X.indptr), X.shape)
    else:
        X = np.ma.masked_invalid(X)
        X = (X - X.mean(axis=0)).filled(0.0)
    covariances = X.T @ (shares * (rows.ranks - shares @ rows.ranks))
    variances = (X**2).T @ shares - (X.T @ shares) ** 2
    strength = covariances**2 / np.where(variances > 0, variances, np.inf)
    # Level codes have no order to correlate, and words must not crowd out a table's columns.
    strength[list(columns.levels)] = np.inf
    if columns.n_given <= MAX_FEATURES:
        strength[: columns.n_given] = np.inf
    return np.sort(np.argsort(-strength, kind="stable")[:MAX_FEATURES])


def stack(X: Matrix, features: Array, rows: Array, cuts: Array) -> Matrix:
    """Give the trees' input: some columns of some rows, and then each copy's cutpoint."""
    if sparse.issparse(X):
        blocks = [X[:, features][rows], sparse.csr_array(cuts[:, None] + 0.0)]
        return sparse.csr_matrix(sparse.hstack(blocks))  # LightGBM takes no sparse arrays
    widened = np.empty((len(X), len(features) + 1))
    widened[:, :-1] = X if len(features) == X.shape[1] else X[:, features]
    stacked = widened.take(rows, axis=0)
    stacked[:, -1] = cuts
    return stacked
