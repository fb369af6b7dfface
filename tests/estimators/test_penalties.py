"""Firth's correction, the elastic net, paths, and the choice of alpha."""

import numpy as np
import pytest
from oracles import NOISE, draw, family_probabilities, gradient
from sklearn.base import clone

import ordbench
from ordbench import (
    AdjacentCategory,
    ContinuationRatio,
    CumulativeLink,
    Multinomial,
    NewtonLogistic,
    StackedBias,
)


def probabilities_of(model, X):
    p = X.shape[1]
    return lambda v: family_probabilities(model.family, model.link, v[p:] - (X @ v[:p])[:, None])


@pytest.mark.parametrize(
    "model", [AdjacentCategory(firth=True), *(CumulativeLink(link, firth=True) for link in NOISE)]
)
def test_firth_solves_the_adjusted_score_equations(model):
    X, y = draw(0, n=40, p=2)
    model.fit(X, y)
    at, best = probabilities_of(model, X), np.append(model.coef_, model.cutpoints_)
    first, second = gradient(at, best), gradient(lambda v: gradient(at, v, 1e-4), best, 1e-4)
    inverse = np.linalg.inv(np.einsum("sic,tic->st", first / at(best), first))
    counts = np.eye(4)[y] + np.einsum("st,stic->ic", inverse, second) / 2
    np.testing.assert_allclose(np.einsum("sic,ic->s", first, counts / at(best)), 0, atol=1e-5)
    np.testing.assert_allclose(model.covariance(), inverse, atol=1e-6)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    model = NewtonLogistic(firth=True).fit([[0], [0], [1], [1]], [0, 1, 0, 1], [7, 2, 0, 1])
    assert model.coef_[0] == pytest.approx(np.log(7.5 * 1.5 / (2.5 * 0.5)))


@pytest.mark.parametrize("estimator", [CumulativeLink, AdjacentCategory])
def test_firth_is_finite_under_separation(estimator):
    for seed in range(20):
        X, _ = draw(seed, n=12 + 5 * seed)
        y = np.digitize(X.sum(axis=1), np.quantile(X.sum(axis=1), [0.3, 0.7]))
        model = estimator(firth=True).fit(X, y)
        assert model.status_ == "ok"
        assert np.isfinite(model.coef_se_).all()


@pytest.mark.parametrize("estimator", [CumulativeLink, AdjacentCategory])
def test_firth_converges_with_as_many_skewed_columns_as_rows(estimator):
    for seed in range(25):
        X, y = draw(seed, n=20, p=19 - seed % 3, strength=4)
        assert estimator(firth=True, max_iter=300).fit(np.exp(2 * X), y).status_ == "ok", seed


@pytest.mark.parametrize(("n", "p"), [(200, 8), (60, 300)])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.3])
@pytest.mark.parametrize(
    "model",
    [CumulativeLink("probit"), ContinuationRatio(nonparallel=[1]), AdjacentCategory()],
    ids=repr,
)
def test_the_elastic_net_meets_its_optimality_conditions(model, l1_ratio, n, p):
    X, y = draw(1, n=n, p=p, strength=2)
    X[:, 2], X[:, 3] = X[:, 0] + 1e-3 * X[:, 2], 5 * X[:, 3] + 100
    alpha = 3 / l1_ratio
    model = clone(model).set_params(alpha=alpha, l1_ratio=l1_ratio).fit(X, y)
    coef = np.broadcast_to(model.coef_, (3, p))

    def logliks(change):
        z = model.cutpoints_ - X @ coef.T + change
        return np.log(family_probabilities(model.family, model.link, z)[np.arange(n), y])

    by_distance = gradient(logliks, np.zeros(3))
    pull = -by_distance @ X
    shared = np.delete(np.arange(p), model.nonparallel or [])
    pull[:, shared] = pull[:, shared].sum(axis=0)
    pull -= alpha * (1 - l1_ratio) * coef
    np.testing.assert_allclose(by_distance.sum(axis=1), 0, atol=1e-6)
    np.testing.assert_allclose(pull[coef != 0], 3 * np.sign(coef[coef != 0]), atol=1e-4)
    assert np.abs(pull[coef == 0]).max(initial=0) <= 3 + 1e-4


@pytest.mark.parametrize(
    "model",
    [CumulativeLink(l1_ratio=1.0), StackedBias(l1_ratio=0.5), Multinomial(), ContinuationRatio()],
    ids=repr,
)
def test_a_path_holds_the_separate_fits(model):
    X, y = draw(2, p=6)
    path = ordbench.penalty_path(model, X, y)
    for alpha in path.index[[0, 7, -1]]:
        fit = clone(model).set_params(alpha=alpha).fit(X, y).summary().estimate
        assert path.columns.tolist() == fit.index.tolist()
        np.testing.assert_allclose(path.loc[alpha], fit, atol=1e-7)
    if model.l1_ratio:
        assert (path.iloc[:2, :6] != 0).any(axis=1).tolist() == [False, True]


def test_a_lasso_converges_on_smooth_spectra():
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 100)
    amounts = rng.normal(size=(200, 12)) * 0.4 ** np.arange(12)
    X = amounts @ np.cos(np.arange(12)[:, None] * grid * np.pi) + 1e-5 * rng.normal(size=(200, 100))
    y = amounts[:, 4] / amounts[:, 4].std() + 0.3 * rng.logistic(size=200) > 0
    model = ordbench.NewtonLogistic(alpha=0.01, l1_ratio=1.0).fit(X, y)
    pull, active = (y - model.predict_proba(X)[:, 1]) @ X / 0.01, model.coef_ != 0
    np.testing.assert_allclose(pull[active], np.sign(model.coef_[active]), atol=1e-5)
    assert np.abs(pull).max() < 1 + 1e-5


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5])
def test_auto_depends_on_no_unit_row_order_or_spelling_of_weights(l1_ratio):
    X, y = draw(4, n=120, p=10)
    weights, unit = np.arange(120) % 3, np.geomspace(1e-6, 1e6, 10)
    model = CumulativeLink(alpha="auto", l1_ratio=l1_ratio)
    weighted = clone(model).fit((X[::-1] + 9) * unit, y[::-1], weights[::-1])
    X, y = X.repeat(weights, axis=0), y.repeat(weights)
    model.fit(X, y)
    assert model.alpha_ == pytest.approx(weighted.alpha_)
    np.testing.assert_allclose(weighted.coef_ * unit, model.coef_, atol=1e-7)
    fixed = CumulativeLink(alpha=model.alpha_, l1_ratio=l1_ratio).fit(X / X.std(axis=0), y)
    np.testing.assert_allclose(fixed.coef_, model.coef_ * X.std(axis=0), atol=1e-7)


def test_auto_keeps_a_signal_and_with_groups_is_not_fooled_by_copies():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 200))
    model = CumulativeLink(alpha="auto", l1_ratio=1.0)
    model.fit(X, np.digitize(3 * X[:, 0] - 3 * X[:, 1] + rng.logistic(size=100), [-2, 2]))
    assert set(np.argsort(-np.abs(model.coef_))[:2]) == {0, 1}
    groups = np.arange(100).repeat(4)
    noise = X[groups], rng.integers(0, 3, 100)[groups]
    assert np.count_nonzero(model.fit(*noise).coef_) > 50
    assert np.count_nonzero(model.fit(*noise, groups=groups).coef_) < 15


@pytest.mark.parametrize(
    "model",
    [
        CumulativeLink(firth=True, alpha=1),
        CumulativeLink(firth=True, nonparallel=[0]),
        CumulativeLink(scale=[0], alpha="auto"),
        CumulativeLink("cauchit", alpha=1, l1_ratio=1),
        ContinuationRatio(firth=True),
        ordbench.OneVsRest(alpha="auto"),
    ],
    ids=repr,
)
def test_an_unsupported_combination_is_refused(model):
    with pytest.raises(ValueError, match="does not support"):
        model.fit(*draw(0))
