"""The metrics as scikit-learn scorers."""

import numpy as np
import pytest
import sklearn
from oracles import draw
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import cohen_kappa_score, log_loss, mean_absolute_error
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import ordbench

X, y = draw(0, n=400)
WEIGHTS = np.random.default_rng(0).uniform(0, 3, len(y))


def test_scorers_work_in_scikit_learn_with_text_labels():
    words = np.array(["none", "low", "mid", "high"])
    model = make_pipeline(StandardScaler(), ordbench.CumulativeLink(order=list(words)))
    for ours, theirs in [("mae", "neg_mean_absolute_error"), ("log_loss", "neg_log_loss")]:
        found = cross_val_score(model, X, words[y], scoring=ordbench.get_scorer(ours))
        np.testing.assert_allclose(
            found, cross_val_score(ordbench.CumulativeLink(), X, y, scoring=theirs)
        )
    search = GridSearchCV(
        SGDClassifier("log_loss", random_state=0),
        {"alpha": [1e3, 0.01]},
        scoring=ordbench.get_scorer("rps"),
    )
    assert search.fit(X, 10 * y).best_params_ == {"alpha": 0.01}
    with pytest.raises(ValueError, match="text labels"):
        ordbench.get_scorer("mae")(LogisticRegression().fit(X, words[y]), X, words[y])


@pytest.mark.parametrize("scale", [["none", "low", "mid", "high"], [3, 1, 0, 2]])
def test_an_order_is_found_inside_any_wrapper(scale):
    inner = make_pipeline(
        PolynomialFeatures(1, include_bias=False), ordbench.OneVsRest(order=scale)
    )
    labels = np.array(scale)[y]
    model = CalibratedClassifierCV(inner, cv=2).fit(X, labels)
    ranks = [scale.index(label) for label in model.predict(X)]
    assert ordbench.get_scorer("mae")(model, X, labels) == -mean_absolute_error(y, ranks)


def test_weights_count_as_in_scikit_learn():
    model = ordbench.CumulativeLink().fit(X, y)
    predicted, probabilities = model.predict(X), model.predict_proba(X)
    squares = (probabilities.cumsum(axis=1) - (y[:, None] <= np.arange(4))) ** 2
    expected = {
        "mae": -mean_absolute_error(y, predicted, sample_weight=WEIGHTS),
        "log_loss": -log_loss(y, probabilities, sample_weight=WEIGHTS),
        "qwk": cohen_kappa_score(y, predicted, weights="quadratic", sample_weight=WEIGHTS),
        "rps": -np.average(squares.sum(axis=1), weights=WEIGHTS),
    }
    found = {name: ordbench.get_scorer(name)(model, X, y, WEIGHTS) for name in expected}
    assert found == pytest.approx(expected)


def test_weights_reach_a_scorer_by_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True)
        scorers = ordbench.get_scorer("mae"), sklearn.metrics.get_scorer("neg_mean_absolute_error")
        ours, theirs = (
            cross_val_score(
                model,
                X,
                y,
                scoring=each.set_score_request(sample_weight=True),
                params={"sample_weight": WEIGHTS},
            )
            for each in scorers
        )
    np.testing.assert_allclose(ours, theirs)
