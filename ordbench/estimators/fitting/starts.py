"""Other starting points, for likelihoods in which zero slopes may not be enough."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting import hessian_free
from ordbench.estimators.fitting.penalties import penalty
from ordbench.estimators.fitting.rows import row_weights
from ordbench.estimators.fitting.solution import Settings, Start
from ordbench.estimators.matrices import dense

START_ROWS = 10_000  # enough rows to find a start
QUANTILE_VALUES, QUANTILE_ROWS = 10_000, 100  # enough to place the columns' quantiles, at least
PIECE = 1 << 15  # entries of X that are copied at once
ROUGH_TOLERANCE = 3e-3  # enough to tell one maximum from another
ROUGH_STEPS = {False: 30, True: 150}  # with a Hessian, and free of one
# Each column gets starts of its own on data up to these sizes, in rows × p × (p + 20). The second
# holds where several maxima are likely: with few rows, an outlying one, or starts that end apart.
AXIS_BUDGETS = 3e4, 5e6
FEW_ROWS = 40  # for each column
OUTLYING = 4.5  # in standard deviations of the bulk
WILD = 100  # so far out, one row can flatten a logit fit as separation does
APART = 0.01  # in log-likelihood


def without_outliers(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, basis: Any
) -> Start:
    """Fit roughly, with rows that lie far out in any column all but ignored."""
    return _Bulk(rows).fit(target, settings, basis)


def for_cauchit(rows: kernel.Rows, target: Sequence[int], settings: Settings, basis: Any) -> Start:
    """Climb roughly from several starts, and give the highest point that is reached.

    Maxima differ in which few rows lie far in the Cauchy tails. The starts use no random numbers,
    so that fits repeat exactly.
    """
    bulk, (model, steps) = _Bulk(rows), _rough_model(rows, target, settings, basis)
    found: list[tuple[float, Start]] = []

    def climb(start: Start | None) -> bool:
        settled = model.approach(ROUGH_TOLERANCE, steps, start)
        if np.isfinite(model.penalised_loglik) or not found:
            found.append((model.penalised_loglik, model.estimates()))
        return settled

    settled, outlying = climb(None), bool(bulk.distance.max() > OUTLYING)
    if not (settled or settings.alpha or bulk.distance.max() > WILD):
        logit = kernel.Model(rows, target, settings.family, "logit")
        if logit.fit(ROUGH_TOLERANCE, 100, None, False, False) in ("perfect", "flat"):
            return found[0][1]  # the classes are separated, so there is no maximum
    coef, cutpoints = bulk.fit(target, settings._replace(link="logit"), basis)
    stretch = np.repeat([4, 1], [len(coef) - rows.n_scale, rows.n_scale])
    settled |= climb((coef, cutpoints)) | climb((stretch * coef, 4 * cutpoints))
    heights = [height for height, _ in found]
    doubtful = outlying or rows.n < FEW_ROWS * rows.p or max(heights) - min(heights) > APART
    small = rows.n * rows.p * (rows.p + 20) <= AXIS_BUDGETS[doubtful]
    if small and settled and rows.n > rows.p and not (rows.n_nonparallel or rows.n_scale):
        weights, axes = row_weights(rows), np.diag(4 / bulk.spread)
        shares = np.bincount(np.take(target, rows.ranks), weights).cumsum()[:-1] / weights.sum()
        slopes = np.vstack([-coef, axes, -axes])
        levels = _quantiles(rows.X @ slopes.T, shares, weights).T + np.log(shares / (1 - shares))
        for start in zip(slopes, levels, strict=True):
            climb(start)
    return max(found, key=lambda each: each[0])[1]


def _rough_model(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, basis: Any
) -> tuple[kernel.Model, int]:
    """Give a model, and the most steps that a rough fit of it should take."""
    m = max(target)
    free = hessian_free.pays(rows, hessian_free.hessian_cost(rows, m, settings), settings)
    strength = penalty(rows, m, settings, basis)
    model = kernel.Model(rows, target, settings.family, settings.link, strength, free)
    return model, ROUGH_STEPS[free]


class _Bulk:
    """Where most of each column lies, and how far some of the rows are from that."""

    def __init__(self, rows: kernel.Rows) -> None:
        self.rows = rows = _thinned(rows)
        weights = row_weights(rows)
        step = rows.n // max(QUANTILE_VALUES // max(rows.p, 1), QUANTILE_ROWS)
        some = np.flatnonzero(weights)[:: max(step, 1)]
        shares = np.array([0.1601, 0.5001, 0.8399, 1e-9, 1 - 1e-9])  # rows tie at round numbers
        low, centre, high, least, most = _quantiles(dense(rows.X[some]), shares, weights[some])
        spread = np.where(high > low, (high - low) / 2, most - least)
        self.spread = np.where(spread > 0, spread, rows.units[1])  # in about standard deviations
        pieces = np.array_split(np.arange(len(weights)), 1 + len(weights) * rows.p // PIECE)
        distances = [self._distances(dense(rows.X[piece]), centre) for piece in pieces]
        self.distance = np.where(weights > 0, np.concatenate(distances), 0)

    def _distances(self, X: Array, centre: Floats) -> Floats:
        away = np.subtract(X.T, centre[:, None], order="C" if X.shape[1] < 32 else "F")
        away /= self.spread[:, None]
        return np.abs(away, out=away).max(axis=0, initial=0)

    def fit(self, target: Sequence[int], settings: Settings, basis: Any) -> Start:
        trust = np.maximum((2 / np.maximum(self.distance, 2)) ** 4, 1e-280)
        rows = _some(self.rows, slice(None), row_weights(self.rows) * trust / trust.max())
        model, steps = _rough_model(rows, target, settings, basis)
        model.approach(ROUGH_TOLERANCE, steps // 2)
        return model.estimates()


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


def _quantiles(values: Array, shares: Array, weights: Floats) -> Floats:
    """Give a row of weighted quantiles for each share. NumPy's would loop over the columns."""
    order = np.argsort(values.T)
    totals = weights[order].cumsum(axis=1) / weights.sum()
    places = [np.count_nonzero(totals < share, axis=1) for share in shares]
    columns = np.arange(values.shape[1])
    return values[order[columns, np.minimum(places, len(weights) - 1)], columns].astype(np.float64)
