"""The built-in generators, baselines and data."""

import numpy as np
import pytest
import statsmodels.api as sm
from oracles import NOISE, draw

import ordbench
from ordbench.plugins import baselines, datasets, families, latent, methods, violations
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
    np.testing.assert_allclose(
        sample.probabilities().cumsum(axis=1)[:, :-1], cumulative, atol=1e-12
    )
    np.testing.assert_allclose(
        np.bincount(sample.y) / 60_000, sample.probabilities().mean(0), atol=0.007
    )
    np.testing.assert_allclose(np.cov(sample.X.T), 0.6 * np.eye(3) + 0.4, atol=0.02)
    assert (latent.latent(5, rng(1), **params).truth.coef == truth.coef).all()


@pytest.mark.parametrize(
    "generator",
    [
        *latent.ordbench_generators(),
        *violations.ordbench_generators(),
        *families.ordbench_generators(),
    ],
)
def test_generators_take_any_shape_and_keep_their_first_rows(generator):
    check_plugin(generator, n_features=5, n_classes=7)
    few, many = (generator.sample(n, rng()) for n in (100, 300))
    assert (many.X[:100] == few.X).all()
    assert (few.y == many.y[:100]).all()


@pytest.mark.parametrize(
    ("generator", "params", "classes"),
    [
        (latent.latent, {"n_classes": 7}, "2500214021453214651122113004334524130154"),
        (
            latent.latent,
            {"noise": "cloglog", "correlation": 0.3},
            "1200112011222212220111102002222212020022",
        ),
        (violations.heteroscedastic, {}, "2200012011222222321112202002233222020023"),
        (violations.label_noise, {}, "2200111011212212321122102002222212020022"),
        (violations.rare_classes, {"share": 0.1}, "1200112111221112321111111002112212120122"),
    ],
)
def test_generators_draw_the_classes_of_the_first_release(generator, params, classes):
    assert "".join(map(str, generator(40, rng(5), **params).y)) == classes


def test_a_shared_truth_cannot_be_changed_by_one_replicate():
    with pytest.raises(ValueError, match="read-only"):
        latent.latent(5, rng()).truth.coef[0] = 9
    assert latent.latent(5, rng(), coef=np.array([3.0])).truth.coef.tolist() == [3]
    latent.latent(5, rng(), n_features=1)
    with pytest.raises(ValueError, match="n_features must be a whole number"):
        latent.latent(5, rng(), n_features=True)


def test_a_continuous_outcome_is_fitted_by_ranks_and_needs_a_study_without_test_rows():
    plugins = ["latent[continuous=True]", "newton-logistic"]
    results = ordbench.run(plugins=plugins, sizes=[3000], seeds=5, test_size=0, jobs=1)
    slopes = results.table("recovery").set_index("parameter").loc[["coef[0]", "coef[1]"]]
    assert slopes.used.tolist() == [5, 5]
    assert (slopes.bias.abs() < 0.06).all()
    check_plugin("latent", continuous=True)
    with pytest.raises(ordbench.UsageError, match="give --test-size 0"):
        ordbench.run(plugins=plugins, sizes=[3000], seeds=5)


@pytest.mark.parametrize("link", NOISE)
def test_sequential_stops_at_each_class_as_its_truth_says(link):
    sample = families.sequential(50, rng(), coef=(0.5, -0.2), cutpoints=(0, -1, 0.5), link=link)
    reaching = sample.probabilities[:, ::-1].cumsum(axis=1)[:, ::-1]
    expected = NOISE[link].cdf([0, -1, 0.5] - (sample.X @ [0.5, -0.2])[:, None])
    np.testing.assert_allclose((sample.probabilities / reaching)[:, :-1], expected)
    assert (sample.truth.family, sample.truth.link) == ("continuation-ratio", link)


@pytest.mark.parametrize("generator", [families.adjacent, families.unordered])
def test_a_multinomial_fit_recovers_the_adjacent_category_truths(generator):
    sample = generator(20_000, rng())
    fit = sm.MNLogit(sample.y, sm.add_constant(sample.X)).fit(disp=0)
    steps = np.diff(fit.params, axis=1, prepend=0).T
    np.testing.assert_allclose(-steps[:, 0], sample.truth.cutpoints, atol=0.1)
    np.testing.assert_allclose(steps[:, 1:], sample.truth.coef * np.ones((3, 1)), atol=0.1)


def test_slopes_are_scored_by_raw_error_against_their_own_model_alone():
    plugins = [
        "newton-logistic",
        "latent",
        "sequential",
        "adjacent",
        "unordered",
        "heteroscedastic",
    ]
    results = ordbench.run(plugins=plugins, sizes=[200], seeds=3, test_size=0, jobs=1)
    assert set(results.table("recovery").dataset) == {"latent"}
    assert set(results.table("direction").dataset) == {"latent", "heteroscedastic"}


def test_rare_classes_have_the_share_asked_for():
    shares = violations.rare_classes(200_000, rng(), share=0.02).probabilities().mean(axis=0)
    np.testing.assert_allclose(shares, [0.02, 0.48, 0.48, 0.02], rtol=0.02)


def test_baselines_match_independent_fits():
    X, y = draw(0, n=2000)
    X = X * [1, 1e4, 1e-3] + 50
    rounded = np.clip(sm.OLS(y, sm.add_constant(X)).fit().predict().round(), 0, 3)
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
