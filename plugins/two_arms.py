"""Comparisons of two arms, which estimate and test a treatment's effect and predict nothing."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import special

import ordbench
from ordbench import Estimate, Estimates
from ordbench.links import critical_value
from ordbench.validation import require, switch, whole

TREATMENT = "treatment"


def _treatment(X: Any, feature_names: Sequence[str] | None) -> tuple[int, Any]:
    """Give the treatment's column, and which rows have the higher of its two values."""
    named = feature_names is not None and TREATMENT in feature_names
    column = list(feature_names or ()).index(TREATMENT) if named else 0
    values = X[:, column]
    treated = values == values.max()
    if treated.all() or not (treated | (values == values.min())).all():
        raise ordbench.Skip(f"it compares two arms, and feature {column} does not have two values")
    return column, treated


def _counts(treated: Any, y: Any, n_classes: int) -> Any:
    """Count each class, in the control arm and then in the treated arm."""
    return np.bincount(y + n_classes * treated, minlength=2 * n_classes).reshape(2, -1)


class Dichotomised:
    """Logistic regression on whether the outcome reaches one class.

    Parameters
    ----------
    cut : int, optional
        The lowest rank that counts as an event. By default, half the number of classes.
    adjust : bool
        Whether to adjust for the other features. If so it estimates the slopes of cutpoint
        k = cut - 1, and otherwise "marginal_log_odds_ratio[k]".

    Examples
    --------
    >>> X, y = np.repeat([[0.0], [1.0]], 3, axis=0), np.array([0, 1, 2, 1, 2, 2])
    >>> np.exp(Dichotomised(cut=2).fit(X, y).estimates().coef[1]).round(6)
    array([4.])
    """

    def __init__(self, cut: int | None = None, adjust: bool = True) -> None:
        if cut is not None:
            require("cut", cut, whole(1))
        require("adjust", adjust, switch)
        self.cut, self.adjust = cut, adjust

    def fit(
        self,
        X: Any,
        y: Any,
        n_classes: int | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> Self:
        column, treated = _treatment(X, feature_names)
        self.n_classes_ = n_classes or int(y.max()) + 1
        self.cut_ = self.cut or self.n_classes_ // 2
        if n_classes and self.cut_ >= n_classes:
            raise ValueError(f"cut is {self.cut_}, but the highest rank is {n_classes - 1}")
        event = y >= self.cut_
        if not 0 < np.count_nonzero(event) < len(y):
            raise ordbench.Skip("every row is on one side of the cut")
        if self.adjust and X.shape[1] > 1:
            model = ordbench.CumulativeLink().fit(X, event)
            self.slopes_, self.errors_, self.status_ = model.coef_, model.coef_se_, model.status_
            self.missing_ = model.estimates().missing
            return self
        counts = _counts(treated, event, 2)
        with np.errstate(divide="ignore"):
            (a, b), (c, d) = np.log(counts).tolist()
        # A slope is for one unit of its feature, however the arms are coded.
        unit = np.ptp(X[:, column]) if self.adjust else 1
        self.slopes_, self.missing_ = np.array([(a - b - c + d) / unit]), None
        self.errors_ = np.array([math.sqrt((1 / counts).sum()) / unit if counts.all() else np.nan])
        self.status_ = "ok" if counts.all() else "separated"
        return self

    def estimates(self) -> Estimates:
        k = self.cut_ - 1
        if not self.adjust:
            found = Estimate(self.slopes_[0], self.errors_[0])
            return Estimates(estimands={f"marginal_log_odds_ratio[{k}]": found})
        coef, errors = np.full((2, self.n_classes_ - 1, len(self.slopes_)), np.nan)
        coef[k], errors[k] = self.slopes_, self.errors_
        missing = self.missing_ and {
            name.replace("[", f"[{k},"): why
            for name, why in self.missing_.items()
            if name.startswith("coef")
        }
        return Estimates(coef, link="logit", coef_se=errors, missing=missing)


class Wilcoxon:
    """The rank-sum test, with the probability that a treated row beats a control.

    A tie counts as half a win. The test is the normal approximation, corrected for ties. The
    standard error does not assume equal distributions (DeLong's), and the interval is set on
    the logit scale.

    Parameters
    ----------
    continuity : bool
        Whether the test has a continuity correction, as R's and SciPy's do by default.

    Examples
    --------
    >>> X, y = np.repeat([[0.0], [1.0]], 2, axis=0), np.array([0, 1, 1, 2])
    >>> Wilcoxon().fit(X, y).win_probability_
    0.875
    """

    def __init__(self, continuity: bool = False) -> None:
        self.continuity = require("continuity", continuity, switch)

    def fit(self, X: Any, y: Any, feature_names: Sequence[str] | None = None) -> Self:
        counts = _counts(_treatment(X, feature_names)[1], y, int(y.max()) + 1).astype(float)
        sizes = counts.sum(axis=1)
        (n0, n1), n = sizes.tolist(), len(y)
        # For a row of each class, the share of each arm that it beats.
        beaten = (counts.cumsum(axis=1) - counts / 2) / sizes[:, None]
        win = float((counts[0].cumsum() - counts[0] / 2) @ counts[1]) / (n0 * n1)
        self.win_probability_, self.se_ = win, math.nan
        if min(n0, n1) > 1:
            treated = counts[1] @ (beaten[0] - win) ** 2 / (n1 * (n1 - 1))
            control = counts[0] @ (1 - beaten[1] - win) ** 2 / (n0 * (n0 - 1))
            self.se_ = math.sqrt(treated + control)
        null_variance = (n**3 - (counts.sum(axis=0) ** 3).sum()) / (12 * n * (n - 1) * n0 * n1)
        excess = max(abs(win - 0.5) - self.continuity * 0.5 / (n0 * n1), 0)
        self.p_ = math.erfc(excess / math.sqrt(2 * null_variance)) if excess else 1.0
        return self

    def estimates(self, level: float = 0.95) -> Estimates:
        low = high = win = self.win_probability_
        if 0 < win < 1:
            half = critical_value(level) * self.se_ / (win * (1 - win))
            low, high = special.expit(special.logit(win) + np.array([-half, half]))
        return Estimates(estimands={"win_probability": Estimate(win, self.se_, low, high, self.p_)})
