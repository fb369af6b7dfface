"""The metrics, against scikit-learn, SciPy and skordinal."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as learn
from skordinal import metrics as ordinal

from ordbench import Predictions
from ordbench.plugins.metrics import ordbench_metrics

METRICS = {metric.name: metric.score for metric in ordbench_metrics()}


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize(("n_classes", "absent"), [(2, None), (5, None), (5, 2), (30, 11)])
def test_every_metric_matches_an_independent_one(n_classes, absent):
    rng = np.random.default_rng(n_classes)
    labels = np.arange(n_classes)
    y = rng.choice(labels[labels != absent], 3000)
    guess = np.clip(y + rng.integers(-2, 3, len(y)), 0, n_classes - 1)
    claimed, true = rng.dirichlet(np.full(n_classes, 0.3), (2, len(y)))
    claimed[0] = np.eye(n_classes)[(y[0] + 1) % n_classes]
    expected = {
        "accuracy": learn.accuracy_score(y, guess),
        "train_accuracy": learn.accuracy_score(y, guess),
        "balanced_accuracy": learn.balanced_accuracy_score(y, guess),
        "mae": learn.mean_absolute_error(y, guess),
        "qwk": learn.cohen_kappa_score(y, guess, labels=labels, weights="quadratic"),
        "log_loss": learn.log_loss(y, claimed, labels=labels),
        "kendall_tau": stats.kendalltau(y, guess).statistic,
        "spearman_rho": stats.spearmanr(y, guess).statistic,
        "off_by_one_accuracy": ordinal.accuracy_off1_score(y, guess),
        "min_sensitivity": ordinal.minimum_sensitivity(y, guess),
        "gmean_sensitivity": ordinal.geometric_mean(y, guess),
        "extreme_sensitivity": ordinal.mean_extreme_sensitivity(y, guess),
        "extreme_gmean": ordinal.gmsec(y, guess),
        "amae": ordinal.average_mean_absolute_error(y, guess),
        "mmae": ordinal.maximum_mean_absolute_error(y, guess),
        "rps": ordinal.ranked_probability_score(y, claimed),
        "total_variation": np.abs(claimed - true).sum(axis=1).mean() / 2,
    }
    predictions = Predictions(y, guess, n_classes, claimed, true)
    assert {name: score(predictions) for name, score in METRICS.items()} == pytest.approx(
        expected, rel=1e-11
    )


def test_a_constant_prediction_has_no_correlation():
    constant = Predictions([0, 1, 2, 2], [1, 1, 1, 1], 3)
    assert [METRICS[name](constant) for name in ("kendall_tau", "spearman_rho", "qwk")] == [0, 0, 0]


@pytest.mark.parametrize(
    "arguments",
    [([0, 3], [0, 1], 3), ([0, 1], [0, -1], 3), ([0], [0, 1], 3), ([0], [0], 3, [[1, 0]])],
)
def test_bad_predictions_never_reach_compiled_code(arguments):
    with pytest.raises(ValueError, match=r"must|need"):
        Predictions(*arguments)
