"""The built-in generators, baselines and data."""

import numpy as np
import pytest
import statsmodels.api as sm
from oracles import NOISE, draw
from sklearn.linear_model import LinearRegression

import ordbench
from ordbench.plugins import baselines, datasets, latent, methods, violations
from ordbench.testing import check_plugin


def rng(seed=0):
    return np.random.default_rng(seed)


def test_every_built_in_passes_its_checks(cli):
    assert " 0 failed, 0 skipped" in cli("check").stdout


def test_latent_defaults_to_the_worked_example_with_logistic_noise():
    truth = latent.latent(10, rng()).truth
    assert (truth.coef.tolist(), truth.cutpoints.tolist(), truth.link) == (
        [-1, 1],
        [-2, -1, 2],
        "logit",
    )
    sample = latent.noiseless(500, rng())
    assert (sample.y == np.digitize(sample.X @ [-1, 1], [-2, -1, 2])).all()
    assert sample.truth.link is None


@pytest.mark.parametrize("link", NOISE)
def test_the_truth_is_on_the_links_standard_scale(link):
    params = {
        "noise": link,
        "noise_scale": 2.5,
        "n_features": 3,
        "n_classes": 6,
        "correlation": 0.4,
    }
    sample = latent.latent(60_000, rng(), **params)
    truth = sample.truth
    cumulative = NOISE[link].cdf(truth.cutpoints - (sample.X @ truth.coef)[:, None])
    np.testing.assert_allclose(sample.probabilities.cumsum(axis=1)[:, :-1], cumulative, atol=1e-12)
    np.testing.assert_allclose(
        np.bincount(sample.y) / 60_000, sample.probabilities.mean(0), atol=0.007
    )
    np.testing.assert_allclose(np.cov(sample.X.T), 0.6 * np.eye(3) + 0.4, atol=0.02)
    assert (latent.latent(5, rng(1), **params).truth.coef == truth.coef).all()


@pytest.mark.parametrize(
    "generator", [*latent.ordbench_generators(), *violations.ordbench_generators()]
)
def test_generators_take_any_shape_and_keep_their_first_rows(generator):
    check_plugin(generator, n_features=5, n_classes=7)
    few, many = (generator.sample(n, rng()) for n in (100, 300))
    assert (many.X[:100] == few.X).all()
    assert (few.y == many.y[:100]).all()


def test_rare_classes_have_the_share_asked_for():
    shares = violations.rare_classes(200_000, rng(), share=0.02).probabilities.mean(axis=0)
    np.testing.assert_allclose(shares, [0.02, 0.48, 0.48, 0.02], rtol=0.02)


def test_baselines_match_independent_fits():
    X, y = draw(0, n=2000)
    X = X * [1, 1e4, 1e-3] + 50
    rounded = np.clip(LinearRegression(tol=1e-14).fit(X, y).predict(X).round(), 0, 3)
    assert (baselines.RoundedRegression().fit(X, y).predict(X) == rounded).all()
    exact = sm.MNLogit(y, sm.add_constant((X - X.mean(0)) / X.std(0))).fit(disp=0).predict()
    np.testing.assert_allclose(baselines.Multinomial().fit(X, y).predict_proba(X), exact, atol=1e-3)
    prior = baselines.ClassPrior().fit(X[:4], [0, 1, 1, 1])
    assert (prior.predict(X[:1]).tolist(), prior.predict_proba(X[:1]).tolist()) == (
        [1],
        [[0.25, 0.75]],
    )


def test_newton_logistic_on_two_classes_is_the_binary_estimator():
    X, y = draw(1, classes=2)
    plugin, binary = (
        kind(threshold=0.7).fit(X, y) for kind in (methods.NewtonLogit, ordbench.NewtonLogistic)
    )
    assert (plugin.predict(X) == binary.predict(X)).all()


def test_anes96_is_the_data_that_statsmodels_ships():
    theirs, ours = sm.datasets.anes96.load_pandas().data, datasets.anes96()
    assert (ours.y == theirs.PID).all()
    np.testing.assert_allclose(ours.X, theirs[ours.X.columns])
