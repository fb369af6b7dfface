"""Recovery, recomputed from the estimates with SciPy and statsmodels."""

from dataclasses import replace

import numpy as np
import pytest
from analysis.studies import estimating, study
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import ordbench
from ordbench import Estimates, Generator, Method, Sample, Truth
from ordbench.analysis.pooling import pooled
from ordbench.analysis.scenarios import scenarios
from ordbench.analysis.tables import table

METHODS = ["ovr", "cumulative-binary", "newton-logistic", "cumulative-link"]


@pytest.fixture(scope="module")
def results():
    return ordbench.run(plugins=[*METHODS, "latent", "noiseless"], sizes=[40, 300], seeds=25)


def pick(results, name, **values):
    rows = results.table(name)
    return rows[(rows[list(values)] == list(values.values())).all(axis=1)]


def test_recovery_follows_morris_white_and_crowther(results):
    where = {"dataset": "latent", "n": 40, "method": "cumulative-binary", "parameter": "coef[2,0]"}
    rows = pick(results, "estimates", **where, missing="")
    (row,) = pick(results, "recovery", **where).itertuples()
    error, v, R = rows.estimate + 1, rows.se**2, len(rows)
    assert R > 5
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
    found = ordbench.run(plugins=[same, tilted, data], sizes=[200], test_size=9, seeds=1).table(
        "direction"
    )
    ours, true = X[:200].sum(axis=1), X[:200, 0]
    gaps = ([8, 11] - ours.mean()) / ours.std() - ([4, 5] - true.mean()) / true.std()
    assert found.angle.tolist() == pytest.approx([0, 45])
    assert found.cutpoint_rmse.tolist() == pytest.approx([0, np.sqrt(np.mean(gaps**2))], abs=1e-12)


def test_intervals_cover_and_errors_fall_as_one_over_root_n():
    plugins = ["newton-logistic", "stacked-bias"]
    found = ordbench.run(plugins=plugins, sizes=[1500, 6000], seeds=1000, test_size=10).table(
        "recovery"
    )
    assert (found.used == 1000).all()
    assert ((found.coverage - 0.95).abs() < 3 * np.sqrt(0.95 * 0.05 / 1000)).all()
    rmse = found.pivot(index=["method", "parameter"], columns="n", values="rmse")
    np.testing.assert_allclose(rmse[1500] / rmse[6000], 2, rtol=0.1)


def summarised(*cells):
    (scenario,) = scenarios(study(list(cells), real=False))
    return {(row.cell.method, row.group): row for row in pooled(scenario)}


def test_each_parameter_and_each_measure_has_its_own_denominator():
    estimate = [[0.4, 0], [0.7, 1.5], [0.5, 19], [0.6, 2.1], [0.3, 17], [0.5, 1.8]]
    missing = [["", why] for why in ("aliased", "", "diverged", "", "diverged", "")]
    se = [[1, np.nan], [1, 0.1], [1, np.nan], [1, 0.1], [1, np.nan], [1, np.nan]]
    found = study([estimating("m", ["coef[0]", "coef[1]"], [0.5, 2], estimate, se, missing)], False)
    found.datasets["sim"] = replace(found.datasets["sim"], features=["treatment", "rare"])
    treatment, rare = table(found, "recovery").itertuples()
    assert (treatment.feature, treatment.used, treatment.diverged) == ("treatment", 6, 0)
    assert (rare.used, rare.coverage_used, rare.model_se_used, rare.median_used) == (3, 2, 2, 5)
    assert (rare.bias, rare.coverage, rare.diverged) == pytest.approx((-0.2, 0.5, 1 / 3))
    assert rare.median_error == pytest.approx(0.1)  # of -0.5, -0.2, 0.1 and two infinities
    rows = table(found, "estimates").query("feature == 'rare'")
    assert rows.estimate.isna().tolist() == [True, False, True, False, True, False]
    assert rows.stopped_at.dropna().tolist() == [19, 17]


def test_coverage_takes_the_methods_own_interval_and_the_studys_level():
    own = {"low": [[1], [np.nan], [np.nan]], "high": [[2], [np.nan], [np.nan]]}
    cells = [estimating("m", ["risk"], 0, [0.1, 1.8, 0.2], 1, **own)]
    for level, expected in ((0.95, 2 / 3), (0.9, 1 / 3)):
        assert table(study(cells, False, level=level), "recovery").coverage[0] == expected


def test_methods_are_pooled_only_on_what_all_of_them_estimate():
    rng = np.random.default_rng(0)
    wide, narrow = rng.normal(0, [0.15, 0.6, 0.3], (500, 3)), rng.normal(0, 0.21, 500)
    found = summarised(
        estimating("ordinal", ["coef[0]", "coef[1]", "cutpoint[0]"], 0, wide),
        estimating("binary", ["coef[0]"], 0, narrow),
    )
    assert found["ordinal", "x0"].rmse.value == pytest.approx(np.mean(wide[:, 0] ** 2) ** 0.5)
    assert found["binary", "x0"].rmse.value == pytest.approx(np.mean(narrow**2) ** 0.5)
    assert found["ordinal", "cutpoints"].parameters == ["cutpoint[0]"]
    assert len(found) == 4


def test_a_treatment_stands_alone_however_many_slopes_there_are():
    names = [f"coef[{j}]" for j in range(5)]
    found = study([estimating("m", names, 0, np.ones((9, 5)) * [1, 1, 0, 1, 1])], False)
    found.datasets["sim"] = replace(found.datasets["sim"], features=[*"ab", "treatment", *"cd"])
    rows = pooled(*scenarios(found))
    assert [(row.group, row.bias.value) for row in rows] == [("treatment", 0), ("slopes", 1)]


def test_pooled_measures_have_errors_that_allow_for_correlation():
    rng, names, rows = np.random.default_rng(0), [f"coef[{j}]" for j in range(12)], []
    truth = np.resize([1.0, -1.0], 12)
    for _ in range(300):
        noise = 0.8 * rng.normal(size=(100, 1)) * truth + 0.6 * rng.normal(size=(100, 12))
        row = summarised(estimating("m", names, truth, truth + noise, 1))["m", "slopes"]
        rows.append([each[:2] for each in (row.bias, row.rmse, row.coverage)])
    values, errors = np.moveaxis(rows, 2, 0)
    np.testing.assert_allclose(values.mean(axis=0), [0, 1, 0.95], atol=0.015)
    np.testing.assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.12)


def test_the_median_has_the_error_that_theory_gives():
    errors = np.random.default_rng(0).normal(size=(2000, 40))
    cells = [estimating("m", [f"e{j}" for j in range(40)], 0, errors)]
    found = table(study(cells, False), "recovery")
    assert found.median_error.tolist() == pytest.approx(np.median(errors, axis=0))
    assert found.median_error_mcse.mean() == pytest.approx(np.sqrt(np.pi / 2 / 2000), rel=0.06)
