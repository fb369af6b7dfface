"""Other starting points, for likelihoods in which zero slopes may not be enough."""

from collections.abc import Sequence

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting.solution import Start
from ordbench.estimators.matrices import dense

START_ROWS = 10_000  # enough rows to find a start
QUANTILE_ROWS = 5_000  # enough rows to place a quantile
COLUMN_BLOCK = 8  # columns that are copied at once
AXIS_BUDGET = 5e6  # rows × p × (p + 20) up to which each column gets starts of its own


def without_outliers(rows: kernel.Rows, target: Sequence[int], family: str, link: str) -> Start:
    """Fit roughly, with rows that lie far out in any column all but ignored."""
    rows = _thinned(rows)
    centre, spread = _bulk(rows)
    distance = np.full(len(rows.ranks), 2.0)
    for columns in _column_blocks(rows):
        away = np.abs(dense(rows.X[:, columns]) - centre[columns]) / spread[columns]
        np.maximum(distance, away.max(axis=1), out=distance)
    weights = _weights(rows) * np.maximum((2 / distance) ** 4, 1e-280)
    model = kernel.Model(_some(rows, slice(None), weights), target, family, link)
    model.fit(1e-4, 12, None, True)
    return model.estimates()


def for_cauchit(rows: kernel.Rows, target: Sequence[int], family: str) -> list[Start]:
    """Give starts near the maxima at which a few rows lie far in the Cauchy tails.

    They use no random numbers, so that fits repeat exactly.
    """
    coef, cutpoints = without_outliers(rows, target, family, "logit")
    stretch = np.repeat([4, 1], [len(coef) - rows.n_scale, rows.n_scale])
    found = [(coef, cutpoints), (stretch * coef, 4 * cutpoints)]
    if rows.n_nonparallel or rows.n_scale:
        return found
    if rows.n * rows.p * (rows.p + 20) <= AXIS_BUDGET:
        weights = _weights(rows)
        shares = np.bincount(np.take(target, rows.ranks), weights).cumsum()[:-1] / weights.sum()
        level = np.log(shares / (1 - shares))
        axes = np.diag(4 / _bulk(rows)[1])
        found += [
            (slopes, _quantiles(rows.X @ slopes, shares, weights) + level)
            for slopes in (-coef, *axes, *-axes)
        ]
    return found


def _thinned(rows: kernel.Rows) -> kernel.Rows:
    """Keep an evenly spaced few of many rows, unless that would lose a class."""
    some = slice(None, None, max(1, rows.n // START_ROWS))
    weights = None if rows.weights is None else rows.weights[some].copy()
    if some.step == 1 or not np.bincount(rows.ranks[some], weights, rows.n_classes).all():
        return rows
    return _some(rows, some, weights)


def _some(rows: kernel.Rows, some: slice, weights: Floats | None) -> kernel.Rows:
    offset = None if rows.offset is None else rows.offset[some].copy()
    roles = rows.n_nonparallel, rows.n_scale
    ranks = rows.ranks[some].copy()
    return kernel.make_rows(rows.X[some], ranks, rows.n_classes, weights, offset, *roles)


def _column_blocks(rows: kernel.Rows) -> list[slice]:
    return [slice(j, j + COLUMN_BLOCK) for j in range(0, rows.p, COLUMN_BLOCK)]


def _weights(rows: kernel.Rows) -> Floats:
    return np.ones(len(rows.ranks)) if rows.weights is None else rows.weights


def _quantiles(values: Array, shares: Array, weights: Floats) -> Floats:
    return np.quantile(values, shares, axis=0, weights=weights, method="inverted_cdf")


def _bulk(rows: kernel.Rows) -> tuple[Floats, Floats]:
    """Give each column's median, and its spread in about standard deviations."""
    if not rows.p:
        return rows.units
    weights = _weights(rows)
    some = np.flatnonzero(weights)[:: max(1, rows.n // QUANTILE_ROWS)]
    shares = np.array([0.1601, 0.5001, 0.8399, 0, 1])  # off round numbers, where rows would tie
    blocks = (dense(rows.X[some, columns]).astype(np.float64) for columns in _column_blocks(rows))
    low, centre, high, least, most = np.hstack(
        [_quantiles(X, shares, weights[some]) for X in blocks]
    )
    spread = np.where(high > low, (high - low) / 2, most - least)
    return centre, np.where(spread > 0, spread, rows.units[1])
