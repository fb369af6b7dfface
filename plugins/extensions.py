"""The methods for when proportional odds fails, or the table is small or wide."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

import ordbench
from ordbench import AdjacentCategory, ContinuationRatio, CumulativeLink, Estimates, Method
from ordbench.plugins.likelihood import with_inference

# What a column needs before `partial-proportional` gives it a slope for each cutpoint.
ROWS_PER_SIDE = 5  # in every class, both at its commonest value and away from it
ROWS_PER_COLUMN = 8  # in the rarest class, for each such column
MOST_SLOPES = 400  # of all such columns together, which keeps the fit cheap


class PartialProportional(CumulativeLink):
    """The cumulative link model, with a slope for each cutpoint where the data can support one.

    That is what `nonparallel="auto"` means here. It may also list the columns, as usual.
    """

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None
    ) -> Self:
        given = self.nonparallel
        if isinstance(given, str) and given == "auto":
            self.nonparallel = supported_columns(np.asarray(X, float), y, sample_weight)
        try:
            return super().fit(X, y, sample_weight, offset, groups)
        finally:
            self.nonparallel = given

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse &= not (
            isinstance(self.nonparallel, str) and self.nonparallel == "auto"
        )
        return tags


def supported_columns(X: Any, y: Any, weights: Any = None) -> list[int]:
    """Choose the columns that vary within every class, as many as the rarest class allows.

    If that is not all of them, those whose slopes seem to differ most go first.
    """
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, float)
    X, y, weights = X[weights > 0], np.asarray(y)[weights > 0], weights[weights > 0]
    ranks = np.unique(y, return_inverse=True)[1]
    counts = np.bincount(ranks, weights)
    most = int(min(counts.min() // ROWS_PER_COLUMN, MOST_SLOPES // len(counts)))
    if len(counts) < 3 or not most:
        return []
    member = (ranks == np.arange(len(counts))[:, None]) * weights
    # An indicator is at an end in most rows; a measurement is away from both in nearly all.
    away = np.minimum(member @ (X.min(axis=0) < X), member @ (X.max(axis=0) > X))
    supported = np.flatnonzero(away.min(axis=0) >= ROWS_PER_SIDE)
    if len(supported) > most:
        evidence = _evidence_against_parallel(X, ranks, weights)[supported]
        supported = np.sort(supported[np.argsort(-evidence, kind="stable")[:most]])
    return supported.tolist()


def _evidence_against_parallel(X: Any, ranks: Any, weights: Any) -> Any:
    """Sum each column's squared correlations with the residuals of "y <= k" in a parallel fit."""
    model = CumulativeLink(alpha=1.0, tol=1e-4, standard_errors=False)
    Z = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), np.finfo(float).tiny)
    below = model.fit(Z, ranks, weights).predict_cumulative(Z)
    residuals = (ranks[:, None] <= np.arange(below.shape[1])) - below
    variances = (weights[:, None] * below * (1 - below)).T @ Z**2
    scores = (weights[:, None] * residuals).T @ Z
    return (scores**2 / np.maximum(variances, np.finfo(float).tiny)).sum(axis=0)


def adjacent_estimates(model: AdjacentCategory) -> Estimates:
    """Across an absent class, a shared slope would stand for two steps and for one at once."""
    found = model.estimates()
    if (np.diff(model.classes_) == 1).all() or model.nonparallel is True:
        return found
    names = [f"coef[{','.join(map(str, place))}]" for place in np.ndindex(found.coef.shape)]
    names += [f"cutpoint[{k}]" for k in range(len(found.cutpoints))]
    return replace(found, missing=dict.fromkeys(names, "absent_class"))


@ordbench.hookimpl
def ordbench_methods() -> Iterator[Method]:
    yield Method(
        "partial-proportional",
        partial(PartialProportional, nonparallel="auto"),
        CumulativeLink.estimates,
        description="The cumulative logit model, with a slope for each cutpoint where data allow.",
        linear=True,
    )
    yield with_inference(
        Method(
            "continuation-ratio",
            ContinuationRatio,
            ContinuationRatio.estimates,
            description="A model of stopping at each class, given that it was reached.",
            linear=True,
        )
    )
    yield with_inference(
        Method(
            "adjacent-category",
            AdjacentCategory,
            adjacent_estimates,
            description="A logistic model of each class against the next.",
            linear=True,
        )
    )
    yield Method(
        "firth",
        partial(CumulativeLink, firth=True, max_iter=300),
        CumulativeLink.estimates,
        description="The cumulative logit model with Firth's bias reduction, finite if separated.",
        linear=True,
    )
    yield Method(
        "elastic-net",
        partial(CumulativeLink, alpha="auto", l1_ratio=0.5, tol=1e-6),
        CumulativeLink.estimates,
        description="The cumulative logit model with an elastic net chosen by cross-validation.",
        linear=True,
    )
