"""The tables, recomputed from the rows with SciPy and statsmodels."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import ordbench
from ordbench import Estimates, Generator, Method, Sample, Truth

METHODS = ["ovr", "cumulative-binary", "newton-logistic", "cumulative-link"]


@pytest.fixture(scope="module")
def results():
    return ordbench.run(
        plugins=[*METHODS, "latent", "noiseless", "anes96"], sizes=[40, 300], seeds=25
    )


def pick(results, name, **values):
    table = results.table(name)
    return table[(table[list(values)] == list(values.values())).all(axis=1)]


@pytest.mark.parametrize(("dataset", "overlap"), [("latent", 0), ("anes96", 236 / 300)])
def test_means_and_paired_differences(results, dataset, overlap):
    wide = pick(results, "fits", dataset=dataset, n=300).pivot(
        index="seed", columns="method", values="rps"
    )
    inflation = np.sqrt(1 + 25 * overlap)
    for row in pick(results, "scores", dataset=dataset, n=300, metric="rps").itertuples():
        expected = wide[row.method].mean(), wide[row.method].sem() * inflation, 25
        assert (row.mean, row.mcse, row.scored) == pytest.approx(expected)
    pairs = pick(results, "comparison", dataset=dataset, n=300, metric="rps")
    assert len(pairs) == 6
    for row in pairs.itertuples():
        test = stats.ttest_rel(wide[row.method], wide[row.other])
        low, high = test.confidence_interval(1 - 0.05 / 6)
        middle, half = (low + high) / 2, inflation * (high - low) / 2
        p = min(1, 12 * stats.t.sf(abs(test.statistic) / inflation, 24))
        assert (row.low, row.high, row.p) == pytest.approx((middle - half, middle + half, p))


def test_mean_ranks(results):
    means = pick(results, "scores", n=300, metric="mae").pivot(
        index="dataset", columns="method", values="mean"
    )
    expected = stats.rankdata(means[METHODS].round(12), axis=1).mean(axis=0)
    assert pick(results, "ranks", metric="mae").mean_rank.tolist() == pytest.approx(expected)


def test_recovery_follows_morris_white_and_crowther(results):
    where = {"dataset": "latent", "n": 40, "method": "cumulative-binary", "parameter": "coef[2,0]"}
    rows = pick(results, "estimates", **where, status="ok")
    (row,) = pick(results, "recovery", **where).itertuples()
    error, v, R = rows.estimate + 1, rows.se**2, len(rows)
    assert 5 < R < 25  # small samples are sometimes separated
    covered = (error.abs() <= stats.norm.ppf(0.975) * rows.se).sum()
    rmse, share = np.sqrt((error**2).mean()), covered / R
    low, high = proportion_confint(covered, R, method="wilson")
    expected = {
        "truth": -1,
        "bias": error.mean(),
        "bias_mcse": error.sem(),
        "rmse": rmse,
        "rmse_mcse": (error**2).sem() / (2 * rmse),
        "empirical_se": error.std(),
        "empirical_se_mcse": error.std() / np.sqrt(2 * (R - 1)),
        "model_se": np.sqrt(v.mean()),
        "model_se_mcse": np.sqrt(v.var() / (4 * R * v.mean())),
        "coverage": share,
        "coverage_mcse": np.sqrt(share * (1 - share) / R),
        "coverage_low": low,
        "coverage_high": high,
        "used": R,
        "attempted": 25,
    }
    assert {name: getattr(row, name) for name in expected} == pytest.approx(expected)


def test_raw_errors_appear_only_under_the_true_link(results):
    recovery, direction = results.table("recovery"), results.table("direction")
    assert set(recovery.dataset) == {"latent"}
    assert set(recovery.method) == {"cumulative-binary", "newton-logistic"}
    assert set(direction.method) == set(METHODS[1:])
    separated = pick(results, "direction", dataset="noiseless", n=300)
    assert (separated.used == 25).all()
    assert (separated.angle < 2).all()


def test_direction_is_free_of_scale_and_location():
    X = np.random.default_rng(0).normal(5, [1, 3], (300, 2))
    truth = Truth([1, 0], [4, 5], None)
    data = Generator("g", lambda n, rng: Sample(X[:n], np.digitize(X[:n, 0], [4, 5]), 3, truth))
    same = Method("same", ordbench.OneVsRest, lambda _: Estimates([70, 0], [280, 350]))
    tilted = Method("tilted", ordbench.OneVsRest, lambda _: Estimates([1, 1], [8, 11]))
    table = ordbench.run(plugins=[same, tilted, data], sizes=[200], test_size=9, seeds=1).table(
        "direction"
    )
    ours, true = X[:200].sum(axis=1), X[:200, 0]
    gaps = ([8, 11] - ours.mean()) / ours.std() - ([4, 5] - true.mean()) / true.std()
    assert table.angle.tolist() == pytest.approx([0, 45])
    assert table.cutpoint_rmse.tolist() == pytest.approx([0, np.sqrt(np.mean(gaps**2))], abs=1e-12)


def test_the_bayes_accuracy_is_the_integral_of_the_largest_probability(results):
    def largest(score):
        return np.diff(stats.logistic.cdf(np.array([-np.inf, -2, -1, 2, np.inf]) - score)).max()

    exact = stats.norm(scale=np.sqrt(2)).expect(largest, lb=-12, ub=12, limit=200)
    found = pick(results, "scores", dataset="latent", metric="accuracy").bayes
    np.testing.assert_allclose(found, exact, atol=0.007)


def test_intervals_cover_and_errors_fall_as_one_over_root_n():
    plugins = ["newton-logistic", "stacked-bias"]
    table = ordbench.run(plugins=plugins, sizes=[1500, 6000], seeds=1000, test_size=10).table(
        "recovery"
    )
    assert (table.used == 1000).all()
    assert ((table.coverage - 0.95).abs() < 3 * np.sqrt(0.95 * 0.05 / 1000)).all()
    rmse = table.pivot(index=["method", "parameter"], columns="n", values="rmse")
    np.testing.assert_allclose(rmse[1500] / rmse[6000], 2, rtol=0.1)
