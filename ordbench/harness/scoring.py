"""Applies a study's metrics to one fit."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ordbench._kernel import kernel
from ordbench.api import Metric, Plugin, Predictions
from ordbench.exceptions import Skip, describe
from ordbench.harness.replicate import InvalidOutput, Replicate


def score(metric: Metric, predictions: Predictions) -> float:
    """Give the metric's value, or NaN where it does not apply."""
    if metric.needs != "labels":
        if predictions.probabilities is None:
            return math.nan
        if metric.needs == "truth" and predictions.true_probabilities is None:
            return math.nan
    try:
        return float(metric.score(predictions))
    except Skip:
        return math.nan
    except Exception as error:
        raise InvalidOutput(f"the metric {metric.name} failed: {describe(error)}") from error


def tunable(plugins: Iterable[Plugin]) -> dict[str, Metric]:
    """Give the metrics that a validation fold can supply, by name.

    It has no training rows to score, and no true probabilities.
    """
    return {
        each.name: each
        for each in plugins
        if isinstance(each, Metric) and each.split == "test" and each.needs != "truth"
    }


def bayes_scores(metrics: Sequence[Metric], rows: Replicate) -> list[float] | None:
    """Score the true probabilities themselves, if they are known."""
    known = rows.probabilities
    if known is None:
        return None
    ideal = {
        decision: Predictions(
            rows.y_test, kernel.decide(known, decision == "median"), rows.n_classes, known, known
        )
        for decision in ("mode", "median")
    }
    return [score(metric, ideal[metric.bayes]) if metric.bayes else np.nan for metric in metrics]
