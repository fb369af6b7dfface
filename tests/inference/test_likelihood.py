"""Likelihood-ratio tests and profile intervals: every family, separation, and refusals."""

import warnings

import numpy as np
import pandas as pd
import pytest
from by_hand import MODELS, deviance_holding, sample
from numpy.testing import assert_allclose
from oracles import REFERENCE, read_case
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import ordbench
from ordbench import AdjacentCategory, ContinuationRatio, CumulativeLink, NewtonLogistic
from ordbench.inference import lr_tests, parallel_tests, profile_intervals
from ordbench.plugins.violations import non_proportional

FUNCTIONS = pytest.mark.parametrize("function", [lr_tests, parallel_tests, profile_intervals])
FAMILIES = pytest.mark.parametrize(
    "model",
    [CumulativeLink(), CumulativeLink("probit"), ContinuationRatio(), AdjacentCategory()],
    ids=repr,
)


def quietly(model, *arguments):
    with warnings.catch_warnings(action="ignore"):
        return clone(model).fit(*arguments)


@MODELS
def test_the_likelihood_at_each_limit_is_the_critical_one(model):
    X, y, weights, offset = sample(n=250)
    model = clone(model).fit(X, y, weights, offset)
    table = profile_intervals(model, X, y, weights, 0.9, offset=offset)
    summary = model.summary()
    assert_allclose(table.estimate, summary.estimate[table.index])
    assert len(table) == len(summary) - 3
    assert ((table.low < table.estimate) & (table.estimate < table.high)).all()
    for row, side in [(0, "low"), (1, "high"), (-1, "low")]:
        place, limit = summary.index.get_loc(table.index[row]), table[side].iloc[row]
        found = deviance_holding(model, place, limit, X, y, weights, offset)
        assert found == pytest.approx(stats.chi2.ppf(0.9, 1), abs=1e-4)


def test_a_column_goes_with_its_slopes_and_its_scale_effect():
    X, y, _, _ = sample()
    model = CumulativeLink(nonparallel=[2], scale=[0]).fit(X, y)
    smaller = [
        CumulativeLink(nonparallel=[1]).fit(X[:, 1:], y),
        CumulativeLink(nonparallel=[1], scale=[0]).fit(X[:, ::2], y),
        CumulativeLink(scale=[0]).fit(X[:, :2], y),
    ]
    table = lr_tests(model, X, y)
    assert table.df.tolist() == [2, 1, 3]
    assert_allclose(table.statistic, [2 * (model.loglik_ - each.loglik_) for each in smaller])
    assert_allclose(table.p, stats.chi2.sf(table.statistic, table.df))
    parallel = parallel_tests(model, X, y)
    assert parallel.reason.tolist() == [
        "it has a scale effect",
        "",
        "it is already non-parallel",
        "",
    ]
    assert parallel.statistic["all"] == parallel.statistic["x1"]


def test_a_single_column_is_tested_against_the_class_shares():
    counts = np.array([[12, 7], [5, 16]])
    X, y = [[0], [0], [1], [1]], ["no", "yes"] * 2
    found = lr_tests(NewtonLogistic().fit(X, y, counts.ravel()), X, y, counts.ravel())
    expected = stats.chi2_contingency(counts, False, "log-likelihood")
    assert_allclose(found[["statistic", "df", "p"]], [[expected.statistic, 1, expected.pvalue]])


def test_columns_can_be_chosen_and_tested_together():
    X, y, _, _ = sample()
    X = pd.DataFrame(X, columns=["a", "b", "c"])
    model = CumulativeLink().fit(X, y)
    table = lr_tests(model, X, y, columns=[2, ["a", "b"]])
    assert table.df.to_dict() == {"c": 1, "a + b": 2}
    alone = CumulativeLink().fit(X[["c"]], y).loglik_
    assert table.statistic.iloc[1] == pytest.approx(2 * (model.loglik_ - alone))
    assert lr_tests(model, X, y, columns={"both": [0, 1]}).p["both"] == table.p.iloc[1]
    assert profile_intervals(model, X, y, columns=["b"]).index.tolist() == ["b"]
    with pytest.raises(ValueError, match='unknown column "d"'):
        lr_tests(model, X, y, columns=["d"])


@FUNCTIONS
def test_units_row_order_and_weights_as_repeats_change_nothing(function):
    X, y, weights, _ = sample()
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(y)), weights))
    moved = X * [1e-6, 1, 1e5] + [0, 2000, 1e9]
    first = function(CumulativeLink().fit(X, y, weights), X, y, weights)
    second = function(CumulativeLink().fit(moved, y, weights), moved[rows], y[rows])
    if function is profile_intervals:
        second = second[["estimate", "low", "high"]].mul([1e-6, 1, 1e5], axis=0)
    assert_allclose(first.iloc[:, :3], second.iloc[:, :3], rtol=1e-5)


def test_collinear_columns_have_no_test_and_cost_the_others_nothing():
    X, y, _, _ = sample()
    wide = np.c_[X, 2 * X[:, 0], np.ones(len(y))]
    model, plain = quietly(CumulativeLink(), wide, y), CumulativeLink().fit(X, y)
    tests = lr_tests(model, wide, y)
    assert tests.reason.str.contains("collinear").tolist() == [True, False, False, True, True]
    assert_allclose(tests.p[1:3], lr_tests(plain, X, y).p[1:])
    limits = profile_intervals(model, wide, y)
    assert_allclose(limits.high, [*profile_intervals(plain, X, y).high, np.nan, np.nan])
    together, expected = parallel_tests(model, wide, y), parallel_tests(plain, X, y)
    assert_allclose(together.iloc[-1, :3].astype(float), expected.iloc[-1, :3].astype(float))


@FAMILIES
@pytest.mark.parametrize("sign", [1, -1])
def test_a_slope_that_diverged_has_a_test_and_one_finite_limit(model, sign):
    X, y, _, _ = sample(n=60)
    X[:, 1] = sign * (np.cumsum(y == 3) * (y == 3) % 3 == 1)
    model = quietly(model, X, y)
    table = profile_intervals(model, X, y)
    open_side, other = ("high", "low")[::sign]
    assert table.estimate["x1"] == table[open_side]["x1"] == sign * np.inf
    assert table.reason.str.contains("separation").tolist() == [False, True, False]
    start = np.r_[0, 0, 0, -1, 0, 1.0]
    for place, limit in [(1, table[other]["x1"]), (0, table.high["x0"])]:
        start[1] = 5 * sign
        assert deviance_holding(model, place, limit, X, y, start=start) == pytest.approx(
            3.8415, 1e-3
        )
    without = clone(model).fit(X[:, ::2], y).loglik_
    assert lr_tests(model, X, y).statistic["x1"] == pytest.approx(2 * (model.loglik_ - without))


@FAMILIES
def test_under_complete_separation_a_needless_column_has_no_limit(model):
    X = sample(n=40)[0][:, ::2]
    y = np.digitize(X[:, 0], [0.5, 1.5])
    X[:, 0] += y
    model = quietly(model, X, y)
    table, tests = profile_intervals(model, X, y), lr_tests(model, X, y)
    assert 0 < table.low["x0"] < table.high["x0"] == np.inf
    assert_allclose(table.loc["x1"][:3].astype(float), [np.nan, -np.inf, np.inf])
    assert tests.p["x0"] < 1e-10
    assert tests.p["x1"] > 0.85


def test_a_continuous_outcome_needs_no_dense_matrix():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2))
    y = stats.rankdata(X[:, 0] + rng.logistic(size=len(X)))
    model = CumulativeLink().fit(X, y)
    wald = model.summary()[:2]
    assert_allclose(
        profile_intervals(model, X, y)[["low", "high"]], wald[["low", "high"]], atol=1e-3
    )


def test_a_fit_without_standard_errors_has_the_same_profile():
    X, y, _, _ = sample()
    both = (CumulativeLink(standard_errors=each).fit(X, y) for each in (True, False))
    assert_allclose(*(profile_intervals(model, X, y).low for model in both), rtol=1e-6)


@FUNCTIONS
@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (ordbench.StackedBias(), "composite likelihood"),
        (ordbench.CumulativeBinary(), "no joint likelihood"),
        (CumulativeLink(alpha=1), "penalised"),
        (CumulativeLink(firth=True), "firth"),
        (CumulativeLink(cov_type="robust"), "robust"),
        (CumulativeLink(max_iter=1), "converged"),
        (make_pipeline(CumulativeLink()), "last step"),
    ],
)
def test_a_model_whose_likelihood_ratio_is_not_valid_is_refused(function, model, reason):
    X, y, _, _ = sample()
    with pytest.raises(ValueError, match=reason):
        function(quietly(model, X, y), X, y)


@FUNCTIONS
def test_other_data_than_the_fits_are_refused(function):
    X, y, weights, offset = sample()
    model = CumulativeLink().fit(X, y, weights, offset)
    one_changed = np.where(np.arange(len(y)) == weights.argmax(), (y + 1) % 4, y)
    for arguments, given in [
        ((X, y), offset),
        ((X, y, weights), None),
        ((X, one_changed, weights), offset),
        ((X, y + 1, weights), offset),
        ((X, y.clip(1), weights), offset),
        ((X[:, ::-1], y, weights), offset),
    ]:
        with pytest.raises(ValueError, match="not the data of the fit"):
            function(model, *arguments, offset=given)
    with pytest.raises(NotFittedError):
        function(CumulativeLink(), X, y)


def test_slopes_that_cannot_differ_or_already_do_are_not_tested():
    X, y, _, _ = sample()
    with pytest.raises(ValueError, match="two classes"):
        parallel_tests(CumulativeLink().fit(X, y > 1), X, y > 1)
    with pytest.raises(ValueError, match="already non-parallel"):
        parallel_tests(ordbench.Multinomial().fit(X, y), X, y)


@FAMILIES
def test_the_test_of_parallel_slopes_finds_the_column_that_needs_it(model):
    drawn = non_proportional(3000, np.random.default_rng(0))
    table = parallel_tests(clone(model).fit(drawn.X, drawn.y), drawn.X, drawn.y)
    assert table.statistic["all"] >= table.statistic["x0"] > 10 * table.statistic["x1"]


@pytest.mark.parametrize("path", sorted((REFERENCE / "hard").glob("*.csv")), ids=lambda p: p.stem)
def test_on_hard_inputs_an_interval_excludes_zero_when_the_test_rejects(path):
    X, y, weights = read_case(path)
    model = quietly(CumulativeLink(), X, y, weights)
    tests, limits = (each(model, X, y, weights) for each in (lr_tests, profile_intervals))
    assert not limits.reason.str.contains("converge").any()
    assert np.isfinite(limits[["low", "high"]][limits.reason == ""]).all(axis=None)
    assert (((limits.low > 0) | (limits.high < 0)) == (tests.p < 0.05))[tests.df > 0].all()


@pytest.mark.parametrize("origin", [5, 2000])
def test_a_scale_effects_profile_does_not_depend_on_its_columns_origin(origin):
    X, y, _, _ = sample()
    first, second = (
        profile_intervals(CumulativeLink(scale=[0]).fit(each, y), each, y)
        for each in (X, np.add(X, [origin, 0, 0]))
    )
    assert_allclose(first.iloc[-1, :3].astype(float), second.iloc[-1, :3].astype(float), atol=1e-6)


@pytest.mark.parametrize("label", [0, 3])
def test_one_far_outlier_does_not_hide_a_limit(label):
    X, y, _, _ = sample()
    X[:, 2] = np.random.default_rng(1).normal(size=len(y))
    rest = CumulativeLink().fit(X[1:], y[1:])
    X[0, 2], y[0] = 1e7, label
    side = "high" if label else "low"  # on this side of zero the outlier is fitted perfectly
    model = CumulativeLink().fit(X, y)
    limit, start = profile_intervals(model, X, y)[side]["x2"], rest.summary().estimate.to_numpy()
    assert deviance_holding(model, 2, limit, X, y, start=start) == pytest.approx(3.8415, 1e-3)


def test_nearly_collinear_columns_have_the_profile_of_their_centred_form():
    X, y, _, _ = sample()
    first, second = (
        profile_intervals(CumulativeLink().fit(each, y), each, y).iloc[-1, :3].astype(float)
        for each in (np.c_[x, x**2] for x in (X[:, 0], X[:, 0] + 2000))
    )
    assert_allclose(first, second, atol=1e-6)
