"""The compiled passes over a fit's answers, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix

from ordbench import _scans


@pytest.mark.parametrize("label", [-1, 4, 2**62, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("place", [0, 17, 36])
def test_one_label_out_of_range_is_found(label, place):
    labels = np.arange(37) % 4
    assert _scans.are_ranks(labels, 4)
    labels[place] = label
    assert not _scans.are_ranks(labels, 4)
    for pair in [(labels, np.zeros_like(labels)), (np.zeros_like(labels), labels)]:
        with pytest.raises(ValueError, match=r"ranks must lie in 0\.\.3"):
            _scans.confusion(*pair, None, 4)


@pytest.mark.parametrize("weighted", [False, True])
def test_confusion_matches_scikit_learn(weighted):
    rng = np.random.default_rng(0)
    true, predicted = rng.integers(4, size=(2, 300))
    weights = rng.random(300) if weighted else None
    expected = confusion_matrix(true, predicted, labels=range(5), sample_weight=weights)
    assert_allclose(_scans.confusion(true, predicted, weights, 5), expected)


@pytest.mark.parametrize("odd", [0.5, -3.0, np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("place", [(0, 0), (4, 2), (8, 4)])
def test_extremes_match_numpy(odd, place):
    matrix = np.random.default_rng(0).integers(1, 99, (9, 5)).astype(float)
    matrix[place] = odd
    sums = matrix.sum(axis=1)
    assert_array_equal(_scans.extremes(matrix), [matrix.min(), sums.min(), sums.max()])


@pytest.mark.parametrize("centre", [0, 1e8])
def test_score_moments_keep_their_digits_far_from_zero(centre):
    rng = np.random.default_rng(0)
    X, coef = centre + rng.normal(size=(200, 3)), rng.normal(size=(3, 2)).T
    scores = X @ coef.T
    expected = scores.mean(axis=0), scores.std(axis=0)
    assert_allclose(_scans.score_moments(X, coef), expected, rtol=1e-8)


def test_scores_of_an_infinite_slope_have_no_spread():
    assert np.isnan(_scans.score_moments(np.ones((3, 1)), np.array([[np.inf]]))[1]).all()
