"""Probabilities and marginal effects, against the delta method by finite differences."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from by_hand import MODELS, delta_method, probabilities, sample
from numpy.testing import assert_allclose
from sklearn.base import clone

import ordbench
from ordbench import CumulativeLink, NewtonLogistic
from ordbench.inference import gradients, marginal_effects, probability_intervals


@MODELS
def test_probabilities_and_their_errors(model, monkeypatch):
    monkeypatch.setattr(gradients, "PIECE", 200)
    X, y, weights, offset = sample()
    model = clone(model).fit(X, y, weights, offset)
    X, offset = X[:20], offset[:20]
    table = probability_intervals(model, X, offset=offset)
    expected, errors = delta_method(lambda theta: probabilities(model, theta, X, offset), model)
    assert_allclose(table.probability, expected, atol=1e-12)
    assert_allclose(table.se, errors, atol=1e-7)
    assert ((table.low > 0) & (table.low < expected) & (table.high > expected)).all()


@MODELS
def test_effects_and_their_robust_errors(model, monkeypatch):
    monkeypatch.setattr(gradients, "PIECE", 1000)
    X, y, weights, offset = sample()
    model = clone(model).set_params(cov_type="robust")
    model.fit(X, y, weights, offset, groups=np.arange(len(y)) // 4)

    def effects(theta):
        def mean(changed):
            return np.average(probabilities(model, theta, changed, offset), 0, weights)

        slopes = [(mean(X + h) - mean(X - h)) / 2e-4 for h in 1e-4 * np.eye(3)]
        slopes[1] = mean(X * [1, 0, 1] + [0, 1, 0]) - mean(X * [1, 0, 1])
        return np.array(slopes)

    table = marginal_effects(model, X, weights, 0.9, offset=offset)
    expected, errors = delta_method(effects, model)
    assert_allclose(table[["effect", "se"]], np.c_[expected, errors], atol=1e-6)
    assert_allclose(table.high, expected + 1.644854 * errors, atol=1e-6)
    assert table.change[::4].tolist() == ["derivative", "from 0 to 1", "derivative"]


def test_two_classes_agree_with_statsmodels():
    X, y, _, _ = sample()
    theirs = sm.Logit(y > 1, sm.add_constant(X)).fit(disp=0).get_margeff(dummy=True)
    ours = marginal_effects(NewtonLogistic().fit(X, y > 1), X).xs(True, level="class")
    assert_allclose(ours[["effect", "se"]], np.c_[theirs.margeff, theirs.margeff_se], atol=1e-7)


def test_units_change_only_the_effects_units():
    X, y, _, _ = sample()
    moved = X * [1e-7, 1, 1e5] + [0, 0, 1e8]
    plain, found = (marginal_effects(CumulativeLink().fit(each, y), each) for each in (X, moved))
    scale = np.repeat([1e-7, 1, 1e5], 4)
    assert_allclose(found.iloc[:, :4].mul(scale, axis=0), plain.iloc[:, :4], atol=1e-7)


def with_products(table):
    products = {"first": table.age * (table.site == "b"), "second": table.age * (table.site == "c")}
    return table.assign(cube=table.age**3, **products, square=table.age**2)


def test_levels_exclude_each_other_and_products_move_with_their_factors():
    X, y, _, _ = sample()
    table = pd.DataFrame({"age": X[:, 0], "site": pd.cut(X[:, 2], 3, labels=list("abc"))})
    model = CumulativeLink().fit(with_products(table), y)

    def mean(**changes):
        return model.predict_proba(with_products(table.assign(**changes))).mean(axis=0)

    found = marginal_effects(model, with_products(table))
    slope = (mean(age=table.age + 1e-5) - mean(age=table.age - 1e-5)) / 2e-5
    assert_allclose(found.effect["age"], slope, atol=1e-7)
    assert_allclose(found.effect["site=c"], mean(site="c") - mean(site="a"), atol=1e-12)
    assert found.change["site=c"].iloc[0] == "from a"
    assert found.effect[["cube", "first", "second", "square"]].isna().all()
    assert found.reason["first"].iloc[0].startswith("it is the product of age and site=b")


def test_a_product_named_for_its_factors_is_known_from_one_row():
    X, y, _, _ = sample()
    table = pd.DataFrame({"age": X[:, 0], "arm": X[:, 1], "age:arm": X[:, 0] * X[:, 1]})
    model, row = CumulativeLink().fit(table, y), int(X[:, 1].argmax())
    chosen = marginal_effects(model, table, np.arange(len(y)) == row)
    assert_allclose(marginal_effects(model, table[row : row + 1]).effect, chosen.effect, atol=1e-8)


def test_crossed_curves_give_the_probabilities_that_are_predicted():
    X, y, _, _ = sample()
    model, far = CumulativeLink(nonparallel=True).fit(X, y), 20 * (X[:50] - X.mean(axis=0))
    assert (np.diff(model.cutpoints_ - model.predict_latent(far)) < 0).any()
    table = probability_intervals(model, far)
    assert_allclose(table.probability, model.predict_proba(far).ravel(), atol=1e-12)
    assert (table.low <= table.high).all()


def test_far_rows_keep_their_labels_and_their_limits():
    X, y, _, _ = sample()
    model = CumulativeLink("probit").fit(pd.DataFrame(X, columns=list("abc")), y)
    far = pd.DataFrame([[40, 0, 0], [-1e6, 0, 0]], ["up", "down"], list("abc"))
    table = probability_intervals(model, far)
    assert table.low["up", 3] > 0.999
    assert table.loc["down", ["low", "high"]].to_numpy().T.tolist() == [[1, 0, 0, 0]] * 2


def test_what_depends_on_a_diverged_slope_has_no_error():
    X, y, _, _ = sample(n=80)
    X[:, 1] = (y == 3) & (X[:, 0] > 1.5)
    with pytest.warns(ordbench.SeparationWarning):
        model = CumulativeLink().fit(X, y)
    table = probability_intervals(model, X)
    assert (table.se.isna() == np.repeat(X[:, 1] == 1, 4)).all()
    assert (table.low.isna() == table.reason.str.contains("separation")).all()
    assert marginal_effects(model, X).reason["x1"].str.contains("separation").all()


def test_a_collinear_column_has_no_effect_of_its_own():
    X, y, _, _ = sample()
    wide = np.c_[X, np.full(len(y), 3)]
    with pytest.warns(ordbench.CollinearityWarning):
        table = marginal_effects(CumulativeLink().fit(wide, y), wide)
    assert_allclose(table.se[:12], marginal_effects(CumulativeLink().fit(X, y), X).se)
    assert table.reason["x3"].str.contains("constant").all()


@pytest.mark.parametrize("model", [ordbench.StackedBias(), CumulativeLink(firth=True)], ids=repr)
def test_a_valid_covariance_is_enough(model):
    X, y, _, _ = sample()
    model = clone(model).fit(X, y)
    _, errors = delta_method(lambda theta: probabilities(model, theta, X[:5]), model)
    assert_allclose(probability_intervals(model, X[:5]).se, errors, atol=1e-7)


@pytest.mark.parametrize("function", [marginal_effects, probability_intervals])
def test_what_has_no_valid_intervals_is_refused(function):
    X, y, _, _ = sample()
    for model, labels, reason in [
        (CumulativeLink(alpha=1), y, "penalised"),
        (CumulativeLink(standard_errors=False), y, "standard_errors is False"),
        (ordbench.OneVsRest(), y, "no joint likelihood"),
        (CumulativeLink(), np.arange(len(y)), "400 classes"),
    ]:
        with pytest.raises(ValueError, match=reason):
            function(model.fit(X, labels), X)
    with pytest.raises(ValueError, match="level must be"):
        function(CumulativeLink().fit(X, y), X, level=95)
