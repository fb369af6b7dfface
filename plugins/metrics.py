"""The built-in scores."""

from collections.abc import Iterator
from functools import partial
from math import prod, sqrt

import ordbench
from ordbench import Metric, Predictions

from . import _scores


def accuracy(p: Predictions) -> float:
    """Share of rows predicted exactly."""
    return _scores.within(p.counts, 0)


def off_by_one_accuracy(p: Predictions) -> float:
    """Share of rows predicted at most one class away."""
    return _scores.within(p.counts, 1)


def balanced_accuracy(p: Predictions) -> float:
    """Mean of the classes' sensitivities."""
    sensitivities = _scores.sensitivities(p.counts)
    return sum(sensitivities) / len(sensitivities)


def min_sensitivity(p: Predictions) -> float:
    """Sensitivity of the worst class."""
    return min(_scores.sensitivities(p.counts))


def gmean_sensitivity(p: Predictions) -> float:
    """Geometric mean of the classes' sensitivities."""
    sensitivities = _scores.sensitivities(p.counts)
    return prod([value ** (1 / len(sensitivities)) for value in sensitivities])


def extreme_sensitivity(p: Predictions) -> float:
    """Mean sensitivity of the lowest and highest classes."""
    sensitivities = _scores.sensitivities(p.counts)
    return (sensitivities[0] + sensitivities[-1]) / 2


def extreme_gmean(p: Predictions) -> float:
    """Geometric mean sensitivity of the lowest and highest classes."""
    sensitivities = _scores.sensitivities(p.counts)
    return sqrt(sensitivities[0] * sensitivities[-1])


def mae(p: Predictions) -> float:
    """Mean absolute error, in classes."""
    return _scores.mean_error(p.counts)


def amae(p: Predictions) -> float:
    """Mean over classes of their MAE."""
    errors = _scores.class_errors(p.counts)
    return sum(errors) / len(errors)


def mmae(p: Predictions) -> float:
    """MAE of the worst class."""
    return max(_scores.class_errors(p.counts))


def qwk(p: Predictions) -> float:
    """Quadratic weighted kappa."""
    return _scores.quadratic_kappa(p.counts)


def kendall_tau(p: Predictions) -> float:
    """Kendall's tau-b."""
    return _scores.kendall_tau(p.counts)


def spearman_rho(p: Predictions) -> float:
    """Spearman's rho."""
    return _scores.spearman_rho(p.counts)


def rps(p: Predictions) -> float:
    """Ranked probability score, summed over cutpoints."""
    return _scores.ranked_probability_score(p.y_true, p.probabilities, p.weights)


def log_loss(p: Predictions) -> float:
    """Minus the mean log probability of the true class."""
    return _scores.log_loss(p.y_true, p.probabilities, p.weights)


def total_variation(p: Predictions) -> float:
    """Mean total-variation distance from the true probabilities."""
    return _scores.total_variation(p.probabilities, p.true_probabilities)


@ordbench.hookimpl
def ordbench_metrics() -> Iterator[Metric]:
    weighted = partial(Metric, weighted=True)
    yield weighted("accuracy", accuracy, bayes="mode")
    yield weighted(
        "train_accuracy", accuracy, split="train", description="Accuracy on training rows."
    )
    yield weighted("mae", mae, False, bayes="median")
    yield weighted("rps", rps, False, needs="probabilities", bayes="mode")
    yield weighted("log_loss", log_loss, False, needs="probabilities", bayes="mode")
    yield Metric("total_variation", total_variation, False, needs="truth")
    for loss in (amae, mmae):
        yield weighted(loss.__name__, loss, False)
    for score in (
        qwk,
        kendall_tau,
        spearman_rho,
        off_by_one_accuracy,
        balanced_accuracy,
        min_sensitivity,
        gmean_sensitivity,
        extreme_sensitivity,
        extreme_gmean,
    ):
        yield weighted(score.__name__, score)
