"""Held-out predictions, calibration and importance."""

from dataclasses import replace

import numpy as np
import pytest
from analysis.studies import cell, study
from scipy import special
from sklearn.calibration import calibration_curve

from ordbench.analysis.predictions import importance_in_words
from ordbench.analysis.scenarios import scenarios
from ordbench.analysis.tables import table
from ordbench.stored import HeldOut, Importance


def sample(rng, rows):
    """Give three classes' true probabilities, and a draw from them."""
    below = special.expit(np.array([-1, 1]) - rng.normal(size=(rows, 1)))
    true = (below < rng.random((rows, 1))).sum(axis=1)
    return np.diff(below, prepend=0, append=1), true


def of(chances, true, splits, weights=None):
    fits = [
        HeldOut(seed, rows, true[rows], chances[rows].argmax(axis=1), chances[rows], weights)
        for seed, rows in enumerate(splits)
    ]
    return study([cell("m", [0.5] * len(fits), n_classes=3, predictions=fits)])


def test_predictions_are_in_the_users_labels():
    chances = np.array([[0.1, 0.2, 0.7], [0.5, 0.3, 0.2], [0.2, 0.6, 0.2]])
    found = of(chances, np.array([2, 1, 0]), [np.array([2, 0]), np.array([1])])
    found.datasets["table"] = replace(found.datasets["table"], classes=["low", "mid", "high"])
    columns = ["seed", "row", "true", "predicted", "p_low", "p_mid", "p_high"]
    assert table(found, "predictions")[columns].to_numpy().tolist() == [
        [0, 2, "low", "mid", 0.2, 0.6, 0.2],
        [0, 0, "high", "high", 0.1, 0.2, 0.7],
        [1, 1, "mid", "low", 0.5, 0.3, 0.2],
    ]


def test_calibration_matches_scikit_learn_for_each_cutpoint():
    chances, true = sample(np.random.default_rng(0), 1000)
    rows = table(of(chances, true, [np.arange(1000)]), "calibration")
    for k in range(2):
        above = chances[:, k + 1 :].sum(axis=1)
        expected = calibration_curve(true > k, above, n_bins=10, strategy="quantile")
        np.testing.assert_allclose(rows[rows.cutpoint == k][["observed", "predicted"]].T, expected)


def test_weights_count_as_repeated_rows():
    rng = np.random.default_rng(0)
    (chances, true), weights = sample(rng, 200), rng.integers(1, 6, 200)
    weighted = of(chances, true, [np.arange(200)], weights.astype(float))
    repeated = of(chances.repeat(weights, 0), true.repeat(weights), [np.arange(weights.sum())])
    first, second = (
        table(each, "calibration").select_dtypes(float) for each in (weighted, repeated)
    )
    np.testing.assert_allclose(first, second)


def test_calibration_intervals_cover_although_rows_are_held_out_many_times():
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        splits = [rng.permutation(600)[:150] for _ in range(30)]
        rows = table(of(*sample(rng, 600), splits), "calibration")
        covered += rows.predicted.between(rows.low, rows.high).tolist()
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


def test_only_columns_that_matter_are_named():
    rng, columns, said = np.random.default_rng(0), ["age", *(f"noise {j}" for j in range(20))], []
    for _ in range(300):
        losses = rng.normal(0, 0.01 / 3**0.5, 21) + rng.normal(0, 0.01, (10, 21))
        losses[:, 0] += 0.1
        found = study([cell("m", [0.5] * 10, importance=Importance("rps", columns, losses))])
        said.append(importance_in_words(scenarios(found)[0], "m"))
    assert said.count("It is shown to rely on age.") >= 285
    first = table(found, "importance").iloc[0]
    expected = losses[:, 0].mean(), losses[:, 0].std(ddof=1) * (1 / 10 + 1 / 3) ** 0.5
    assert (first["column"], first["mean"], first.se) == ("age", *map(pytest.approx, expected))
