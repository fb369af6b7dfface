"""Profile likelihood intervals: the values of a slope that a likelihood-ratio test accepts."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize

from ordbench._arrays import Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting import routes
from ordbench.estimators.layout import choose_columns
from ordbench.estimators.link_model import LinkModel
from ordbench.estimators.matrices import dense
from ordbench.inference.validity import require_likelihood, training_rows
from ordbench.links import critical_value

# A refit that stops at this step misses the log-likelihood by about its square for each row.
REFIT_TOLERANCE = 1e-6
MOST_ITERATIONS = 200
# A correction this small, as a share of the limit's distance, leaves an error far smaller.
LAST_CORRECTION = 1e-5
MOST_REFITS = 60
MOST_GROWTH = 4  # of the distance, from one refit to the next
MOST_ERRORS = 1e4  # how far a profile that may level off is followed, in standard errors
# Where to look beyond zero for the limit of a slope that diverged, per standard deviation of its
# column. If the likelihood has not fallen by the last, other columns separate the classes.
OPPOSITE_DISTANCES = (0, 1, 4, 16, 64)
HIGHER_MAXIMUM = 0.01  # a gain that is more than a separated fit leaves unclaimed


class _NoLimit(Exception):
    """A limit was not found. The argument says why."""


def profile_intervals(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    level: float = 0.95,
    *,
    offset: Any = None,
    columns: Any = None,
) -> pd.DataFrame:
    """Give each slope's profile likelihood interval, which is better than Wald's in small samples.

    Under separation a slope has no finite estimate, and its interval is open on that side.

    Parameters
    ----------
    model : fitted estimator
        A maximum likelihood fit, with `cov_type="model"`.
    X, y, sample_weight, offset
        As they were given to `fit`.
    level : float
    columns : list, optional
        The names or positions of the columns whose slopes are wanted; by default all.

    Returns
    -------
    DataFrame with `estimate`, `low`, `high` and `reason`, and the rows of `model.summary()`
    other than the cutpoints.

    Examples
    --------
    >>> from ordbench import CumulativeLink
    >>> X, y, counts = [[0]] * 3 + [[1]] * 3, [1, 2, 3] * 2, [20, 15, 5, 10, 15, 15]
    >>> model = CumulativeLink().fit(X, y, counts)
    >>> profile_intervals(model, X, y, counts)[["low", "high"]].round(2).to_numpy()
    array([[0.39, 2.1 ]])
    """
    require_likelihood(model, "profile_intervals")
    z, layout, encoded = critical_value(level), model._layout, model.coef_names_
    known = model._feature_names(), encoded, model.coef_columns_
    wanted = set(choose_columns("columns", True if columns is None else columns, *known))
    data, rows = training_rows(model, X, y, sample_weight, offset)
    sources = layout.slope_columns
    slopes = [j for j in layout.summary_order() if j < len(sources) and sources[j] in wanted]
    as_fitted = _likelihood(model, rows, np.concatenate(model._solution[:2]))
    for_scale = _centred_scale(model, data) if layout.scale and offset is None else as_fitted
    first_scale = len(sources) - len(layout.scale)
    found = [
        _Profile(model, as_fitted if j < first_scale else for_scale, j).interval(z) for j in slopes
    ]
    names = layout.names(encoded, model._cutpoint_names() if layout.nonparallel else [])
    estimate, low, high = np.array([each[:3] for each in found]).reshape(-1, 3).T
    return pd.DataFrame(
        {"estimate": estimate, "low": low, "high": high, "reason": [each[3] for each in found]},
        pd.Index([names[j] for j in slopes], name="parameter"),
        copy=False,
    )


class _Likelihood(NamedTuple):
    rows: kernel.Rows
    model: kernel.Model
    estimates: Floats  # the slopes in the kernel's order, and then the cutpoints


def _likelihood(model: LinkModel, rows: kernel.Rows, estimates: Floats) -> _Likelihood:
    family, link = model._settings.family, model._settings.link
    return _Likelihood(rows, kernel.Model(rows, range(rows.n_classes), family, link), estimates)


def _centred_scale(model: LinkModel, data: routes.Data) -> _Likelihood:
    """Take a typical row's scale as the unit, which leaves the scale effects as they are.

    With a year as a scale column, the other parameters would otherwise move like exp(2000 * gamma).
    """
    origin = np.average(dense(data.X[:, data.layout.scale]), axis=0, weights=data.weights)
    (slopes, cutpoints), r = model._solution[:2], len(origin)
    factor = np.exp(-origin @ slopes[-r:])
    estimates = np.concatenate([factor * slopes[:-r], slopes[-r:], factor * cutpoints])
    return _likelihood(model, routes.kernel_rows(data, origin), estimates)


class _Profile:
    """The likelihood, maximised over all parameters but slope j of the kernel's vector."""

    def __init__(self, model: LinkModel, likelihood: _Likelihood, j: int) -> None:
        self.rows, self.likelihood, self.estimates = likelihood
        self.solution, self.j = model._solution, j
        self.n_slopes, layout = len(self.solution.coef), model._layout
        self.concave = not layout.scale and model._settings.link != "cauchit"
        q = len(layout.nonparallel)
        column = j % q if j < layout.m * q else j - (layout.m - 1) * q
        centres, spreads = self.rows.units
        self.unit = 1 / spreads[column]
        # How the parameters move with this slope from one refit to the next. The first guess keeps
        # the mean score and the gaps between the curves; later ones follow the last refit.
        self.parallel_move = np.zeros(len(self.estimates))
        self.parallel_move[slice(column, layout.m * q, q) if column < q else j] = 1
        self.parallel_move[self.solution.dropped] = 0
        if j < self.n_slopes - len(layout.scale):
            self.parallel_move[self.n_slopes :] = centres[column]
        self.move = self.parallel_move

    def interval(self, z: float) -> tuple[float, float, float, str]:
        """Give the estimate, the limits, and the reason if any is missing or infinite."""
        estimate, divergence = self.estimates[self.j], self.solution.divergence
        if self.j in self.solution.dropped:
            return np.nan, np.nan, np.nan, "it is constant, or collinear with other columns"
        diverged = divergence is not None and divergence.slopes[self.j]
        limits, reason = [], "separation: it has no finite estimate" if diverged else ""
        for side in (-1, 1):
            try:
                limits.append(self._open_limit(side, z) if diverged else self._limit(side, z))
            except _NoLimit as error:
                limits.append(np.nan)
                reason = str(error)
        if diverged:  # with neither limit, even its sign is unknown
            estimate = np.nan if limits == [-np.inf, np.inf] else math.copysign(np.inf, estimate)
        return estimate, limits[0], limits[1], reason

    def _root(self, start: Floats) -> float:
        """Refit from a point. Give the root of the likelihood-ratio statistic, or NaN."""
        held, p = [self.j, *self.solution.dropped], self.n_slopes
        outcome = self.likelihood.fit_holding(
            held, start[:p], start[p:], REFIT_TOLERANCE, MOST_ITERATIONS
        )
        loss = self.solution.loglik - self.likelihood.loglik
        if loss < -HIGHER_MAXIMUM:
            raise _NoLimit("the likelihood has a higher maximum than the fit's")
        return math.nan if outcome == "unfinished" else math.sqrt(max(2 * loss, 0))

    def _limit(self, side: int, z: float) -> float:
        """Find the distance from a finite estimate at which the root is z.

        Distance over root is the standard error at the estimate, and changes slowly from
        there, so interpolating it takes only two or three refits.
        """
        se = self.solution.coef_se[self.j]
        last_root, last_ratio = 0.0, se
        if not se > 0:  # the fit took no standard errors
            se = 2 * self.unit / math.sqrt(self.rows.n)
        inside, outside, distance = 0.0, math.inf, z * se
        reached, point = 0.0, self.estimates
        for _ in range(MOST_REFITS):
            root = self._root(point + side * (distance - reached) * self.move)
            if math.isnan(root):  # the start was infeasible, or too far off
                distance = (distance + reached) / 2
                continue
            reached, point = distance, np.concatenate(self.likelihood.estimates())
            self.move = (point - self.estimates) / (side * distance)
            self.move[self.j] = 1
            inside, outside = (distance, outside) if root < z else (inside, distance)
            if inside > MOST_ERRORS * se and not self.concave:
                raise _NoLimit(f"there is no limit within {MOST_ERRORS:,.0f} standard errors")
            ratio = distance / root if root else math.inf
            trend = (ratio - last_ratio) / (root - last_root) if root != last_root else math.nan
            guess = z * (ratio + (trend * (z - root) if math.isfinite(trend) else 0))
            if abs(guess - distance) <= LAST_CORRECTION * distance:
                return float(self.estimates[self.j] + side * guess)
            if not inside < guess < outside:
                guess = (inside + outside) / 2
            last_root, last_ratio, distance = root, ratio, min(guess, MOST_GROWTH * distance)
        raise _NoLimit("the refits did not converge")

    def _open_limit(self, side: int, z: float) -> float:
        """Find a limit of a slope that diverged. Refits start afresh, since the fit is no guide."""
        inside = self.estimates[self.j]
        if side * inside > 0:
            return side * math.inf
        null = np.zeros(len(self.estimates))
        null[self.n_slopes :] = np.linspace(-1, 1, len(null) - self.n_slopes)

        def excess(value: float) -> float:
            root = self._root(null + value * self.parallel_move)
            if math.isnan(root):
                raise _NoLimit("the refits did not converge")
            return root - z

        # Out from zero, so that no refit holds the slope much further away than the limit.
        if excess(0) > 0:
            near, far = 0.0, -side * self.unit
            while abs(far) < MOST_GROWTH * abs(inside) and excess(far) > 0:
                near, far = far, 2 * far
            if abs(far) >= MOST_GROWTH * abs(inside):
                raise _NoLimit("the refits did not converge")
            return float(optimize.brentq(excess, near, far, xtol=1e-8 * self.unit))
        values = side * self.unit * np.array(OPPOSITE_DISTANCES)
        for near, far in pairwise(values):
            if excess(far) > 0:
                return float(optimize.brentq(excess, near, far, xtol=1e-8 * self.unit))
        return side * math.inf
