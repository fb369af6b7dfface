"""Probabilities and average effects, with intervals by the delta method."""

from bisect import bisect
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordbench._arrays import Array, Floats, Matrix
from ordbench.estimators.inputs import check_offset, check_weights
from ordbench.estimators.link_model import LinkModel
from ordbench.estimators.matrices import column
from ordbench.inference.gradients import Columns, DeltaMethod
from ordbench.inference.products import find_products
from ordbench.inference.validity import require_unpenalised
from ordbench.links import critical_value

# A central difference over this much of the score is right to about eight digits.
SCORE_STEP = 1e-4
DIVERGED = "separation: it depends on a parameter that has no finite estimate"


def probability_intervals(
    model: Any, X: Any, level: float = 0.95, *, offset: Any = None
) -> pd.DataFrame:
    """Give each row's class probabilities, with standard errors and intervals.

    The intervals are symmetric in the log odds, so they lie between 0 and 1. They use
    `model.covariance()`, and so are robust or clustered if that is.

    Parameters
    ----------
    model : fitted estimator
        With no penalty.
    X : array-like of shape (n_samples, n_features)
        Any rows.
    level : float
    offset : array-like of shape (n_samples,), optional

    Returns
    -------
    DataFrame with `probability`, `se`, `low`, `high` and `reason`, indexed by row and class.

    Examples
    --------
    >>> from ordbench import CumulativeLink
    >>> X, y, counts = [[0]] * 3 + [[1]] * 3, [1, 2, 3] * 2, [20, 15, 5, 10, 15, 15]
    >>> model = CumulativeLink().fit(X, y, counts)
    >>> probability_intervals(model, [[1]]).probability.round(2).tolist()
    [0.23, 0.4, 0.36]
    """
    require_unpenalised(model, "probability_intervals")
    z, encoded = critical_value(level), model.encode(X)
    offset = check_offset(offset, encoded.shape[0])
    probabilities, errors = DeltaMethod(model).by_row(encoded, offset)
    # Summed, since 1 - p has no digits left when p is nearly 1.
    others = probabilities @ (1 - np.eye(probabilities.shape[1]))
    p, rest, se = probabilities.ravel(), others.ravel(), errors.ravel()
    with np.errstate(all="ignore"):
        log_odds, half = np.log(p) - np.log(rest), z * np.where(p * rest > 0, se / p / rest, se * 0)
    rows = X.index.to_flat_index() if isinstance(X, pd.DataFrame) else range(encoded.shape[0])
    columns = {"low": special.expit(log_odds - half), "high": special.expit(log_odds + half)}
    reason = _texts(["", DIVERGED], np.isnan(se).astype(np.intp))
    columns = {"probability": p, "se": se, **columns, "reason": reason}
    return pd.DataFrame(columns, _by_class(rows, "row", model), copy=False)


def _texts(texts: list[str], places: Array) -> Any:
    """Give a column of some texts, many times sooner than pandas would from NumPy's strings."""
    return pd.Index(texts).array.take(places)


def _by_class(labels: Any, name: str, model: LinkModel) -> pd.MultiIndex:
    """Index each class under each label. `from_product` would take longer than a small table."""
    labels, classes = pd.Index(labels, tupleize_cols=False), np.arange(len(model.order_))
    codes, labels = (np.arange(len(labels)), labels) if labels.is_unique else labels.factorize()
    places = [codes.repeat(len(classes)), np.tile(classes, len(codes))]
    return pd.MultiIndex(
        [labels, model.order_], places, names=[name, "class"], verify_integrity=False
    )


class _Change(NamedTuple):
    """A change of one encoded column, from `before` to `after`, whose effect is over `size`."""

    kind: str
    columns: list[int]  # it, and the other indicators of its categorical column, which are 0
    before: Any
    after: Any
    size: float = 1.0


def marginal_effects(
    model: Any, X: Any, sample_weight: Any = None, level: float = 0.95, *, offset: Any = None
) -> pd.DataFrame:
    """Give each column's effect on each class's probability, averaged over the rows.

    For a level of a categorical column it is the change from the first level; for a column of
    0s and 1s, the change from 0 to 1; and otherwise the derivative. A column that is the
    product of two others, as an interaction or a square is, moves with them, and has no
    effect of its own. The intervals use `model.covariance()`, and take the rows as fixed.

    Parameters
    ----------
    model : fitted estimator
        With no penalty.
    X : array-like of shape (n_samples, n_features)
        The rows to average over. For a subgroup, give all rows, and 0 as the others' weight.
    sample_weight, offset : array-like of shape (n_samples,), optional
    level : float

    Returns
    -------
    DataFrame with `effect`, `se`, `low`, `high`, `change` and `reason`, indexed by column and
    class.

    Examples
    --------
    >>> from ordbench import CumulativeLink
    >>> X, y, counts = [[0]] * 3 + [[1]] * 3, [1, 2, 3] * 2, [20, 15, 5, 10, 15, 15]
    >>> model = CumulativeLink().fit(X, y, counts)
    >>> marginal_effects(model, X, counts).effect.round(2).tolist()
    [-0.28, 0.06, 0.22]
    """
    require_unpenalised(model, "marginal_effects")
    z, delta, names = critical_value(level), DeltaMethod(model), model.coef_names_
    X, layout = model.encode(X), model._layout
    X, n = X if isinstance(X, np.ndarray) else X.tocsc(), X.shape[0]
    weights, offset = check_weights(sample_weight, n), check_offset(offset, n)
    shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    products, by_row = find_products(X, names), X if isinstance(X, np.ndarray) else X.tocsr()
    entangled = {*layout.nonparallel, *layout.scale, *chain(*products.values())}

    def mean_at(columns: list[int], value: Any) -> Floats:
        changed: Columns = dict.fromkeys(columns, np.zeros(n))
        changed[columns[0]] = np.broadcast_to(value, n)
        for product, factors in products.items():
            if changed.keys() & factors:
                a, b = (changed[j] if j in changed else column(X, j) for j in factors)
                changed[product] = a * b
        return delta.mean(by_row, offset, shares, changed)

    @cache
    def by_score() -> Floats:
        """Give the derivative by the score, which serves every column that acts on that alone."""
        step, known = SCORE_STEP * delta.least_scale(X), np.zeros(n) if offset is None else offset
        after, before = (delta.mean(by_row, known + move, shares, {}) for move in (step, -step))
        return (after - before) / (2 * step)

    def effect_of(j: int, change: _Change) -> Floats:
        if change.kind != "derivative" or j in entangled:
            after, before = (mean_at(change.columns, at) for at in (change.after, change.before))
            return (after - before) / change.size
        slope = layout.m * len(layout.nonparallel) + j - bisect(layout.nonparallel, j)
        found = model._solution.coef[slope] * by_score()
        found[:, 1 + slope] += by_score()[:, 0]
        return found

    n_classes, dropped = len(model.order_), model._solution.dropped
    aliased = {layout.slope_columns[j] for j in dropped if j < delta.n_located}
    effects, errors = np.full((2, len(names), n_classes), np.nan)
    kinds, reasons = [""] * len(names), [""] * len(names)
    for j, change in enumerate(_changes(model, X)):
        if j in products:
            a, b = (names[factor] for factor in products[j])
            reasons[j] = f"it is the product of {a} and {b}, and moves with them"
        elif j in aliased:
            reasons[j] = "it is constant, or collinear with other columns"
        else:
            found = effect_of(j, change)
            effects[j], errors[j], kinds[j] = found[:, 0], delta.errors(found[:, 1:]), change.kind
            reasons[j] = DIVERGED if np.isnan(errors[j]).any() else ""
    effect, se = effects.ravel(), errors.ravel()
    columns = {"effect": effect, "se": se, "low": effect - z * se, "high": effect + z * se}
    places = np.arange(len(names)).repeat(n_classes)
    columns |= {"change": _texts(kinds, places), "reason": _texts(reasons, places)}
    return pd.DataFrame(columns, _by_class(names, "column", model), copy=False)


def _changes(model: LinkModel, X: Matrix) -> Iterator[_Change]:
    levels = {} if model._indicators is None else model._indicators.levels
    sources, solution = model.coef_columns_, model._solution
    # The most that a unit of each column may move a score.
    strength = np.zeros(X.shape[1])
    bounds = np.abs(solution.coef) + np.nan_to_num(solution.coef_se)
    np.maximum.at(strength, model._layout.slope_columns, bounds)
    for j, source in enumerate(sources):
        values = column(X, j).copy()  # to be contiguous
        if source in levels:
            others = [i for i in np.flatnonzero(sources == source).tolist() if i != j]
            yield _Change(f"from {levels[source][0]}", [j, *others], 0, 1)
        elif ((values == 0) | (values == 1)).all():
            yield _Change("from 0 to 1", [j], 0, 1)
        else:
            spread = np.ptp(values)
            step = SCORE_STEP / (max(strength[j], 1 / spread if spread else 0) or 1)
            yield _Change("derivative", [j], values - step, values + step, 2 * step)
