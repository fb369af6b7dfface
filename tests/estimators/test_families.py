"""Every family against a likelihood written in NumPy, and the identities that it obeys."""

import json
import warnings

import numpy as np
import pytest
from oracles import (
    REFERENCE,
    diverging_slopes,
    draw,
    family_probabilities,
    gradient,
    read_case,
)
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from ordbench import (
    AdjacentCategory,
    CollinearityWarning,
    ContinuationRatio,
    CumulativeLink,
    Multinomial,
    NewtonLogistic,
    SeparationWarning,
)

PLAIN = [
    CumulativeLink(nonparallel=[1]),
    CumulativeLink("probit", nonparallel=True),
    CumulativeLink(scale=[0]),
    ContinuationRatio(),
    ContinuationRatio("cloglog", nonparallel=[0]),
    AdjacentCategory(),
    AdjacentCategory(nonparallel=[1]),
    Multinomial(),
]
MODELS = [
    *PLAIN,
    CumulativeLink(),
    CumulativeLink("cauchit", nonparallel=[2]),
    CumulativeLink("loglog", nonparallel=[2], scale=[0, 2]),
    CumulativeLink("cauchit", scale=[1]),
    *(ContinuationRatio(link) for link in ("probit", "loglog", "cauchit")),
]
HARD = json.loads((REFERENCE / "hard" / "expected.json").read_text())


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr)


def row_probabilities(model, X, offset=0):
    """As a function of the parameters in the order of `summary()`, read from their names."""
    names, m = model.summary().index, len(model.classes_) - 1

    def at(values):
        named = dict(zip(names, values, strict=True))
        cuts = [f"{k}|{k + 1}" for k in range(m)]
        columns = [f"x{j}" for j in range(X.shape[1])]
        coef = [[named.get(x, named.get(f"{x}[{cut}]")) for cut in cuts] for x in columns]
        z = np.array([named[cut] for cut in cuts]) - X @ coef - np.reshape(offset, (-1, 1))
        scale = np.exp(X @ [named.get(f"scale[{x}]", 0) for x in columns])
        return family_probabilities(model.family, model.link, z / scale[:, None])

    return at


@pytest.mark.parametrize("extras", [False, True])
@each(MODELS)
def test_the_fit_is_the_optimum_and_its_covariances_are_the_numerical_ones(model, extras):
    X, y = draw(3, n=600)
    X, rng, groups = X + 1, np.random.default_rng(0), np.arange(600) % 50
    weights, offset = (rng.uniform(0.5, 2, 600), 2 + rng.random(600)) if extras else (None, None)
    model = clone(model).fit(X, y, weights, offset)
    probabilities = row_probabilities(model, X, 0 if offset is None else offset)
    w, best = np.ones(600) if weights is None else weights, model.summary().estimate.to_numpy()

    def logliks(values):
        return np.log(probabilities(values)[np.arange(600), y])

    assert model.loglik_ == pytest.approx(w @ logliks(best), rel=1e-11)
    scores = gradient(logliks, best)
    np.testing.assert_allclose(scores @ w, 0, atol=1e-5)
    inverse = np.linalg.inv(-gradient(lambda v: gradient(logliks, v, 1e-4) @ w, best, 1e-4))
    np.testing.assert_allclose(model.covariance(), inverse, atol=1e-6, rtol=1e-4)
    np.testing.assert_allclose(model.summary().se ** 2, inverse.diagonal(), rtol=1e-4)
    assert model.bic_ == pytest.approx(len(best) * np.log(w.sum()) - 2 * model.loglik_)

    crossed = (probabilities(best) < 0).any(axis=1)
    assert getattr(model, "n_crossed_", 0) == round(w @ crossed)
    found = model.predict_proba(X, offset)
    np.testing.assert_allclose(found[~crossed], probabilities(best)[~crossed], atol=1e-13)
    assert found.min() >= 0

    model.set_params(cov_type="robust")
    totals = (scores * w) @ np.eye(50)[groups]
    for clusters, meat in [(None, (scores * w) @ scores.T), (groups, totals @ totals.T)]:
        found = model.fit(X, y, weights, offset, clusters).covariance()
        np.testing.assert_allclose(found, inverse @ meat @ inverse, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize(("seed", "n", "classes"), [(0, 300, 3), (1, 1_000, 6), (2, 20_000, 4)])
@each([*PLAIN, CumulativeLink(firth=True), AdjacentCategory(firth=True)])
def test_row_order_weights_and_units(model, seed, n, classes):
    X, y = draw(seed, n=n, classes=classes)
    rng = np.random.default_rng(seed)
    weights, order = rng.integers(0, 4, n), rng.permutation(n)
    weighted = clone(model).fit(X[order], y[order], weights[order])
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.summary(), repeated.summary(), rtol=1e-5, atol=1e-8)

    unit = rng.choice([-1, 1], 3) * 10.0 ** rng.integers(-60, 60, 3)
    moved = (X + np.array([500, -1e4, 1e4])) * unit
    changed = clone(model).fit(moved, y, weights)
    np.testing.assert_allclose(changed.predict_proba(moved), weighted.predict_proba(X), atol=1e-7)
    if model.scale:
        np.testing.assert_allclose(changed.scale_coef_se_ * abs(unit[0]), weighted.scale_coef_se_)
    else:
        np.testing.assert_allclose(changed.coef_se_ * abs(unit), weighted.coef_se_, rtol=1e-6)


@each([CumulativeLink(nonparallel=True), ContinuationRatio(), AdjacentCategory(), Multinomial()])
def test_with_two_classes_every_family_is_logistic_regression(model):
    X, y = draw(4, classes=2)
    for alpha in (0, 3):
        exact = NewtonLogistic(alpha=alpha).fit(X, y)
        found = clone(model).set_params(alpha=alpha).fit(X, y)
        np.testing.assert_allclose(np.ravel(found.coef_), exact.coef_)
        np.testing.assert_allclose(found.predict_proba(X), exact.predict_proba(X))


def test_the_multinomial_penalty_is_scikit_learns():
    X, y = draw(5, classes=5)
    X = X * [0.1, 1, 20] + 3
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    model = Multinomial(alpha=1).fit(X, y)
    np.testing.assert_allclose(model.coef_, np.diff(exact.coef_, axis=0), atol=1e-8)


def fit_quietly(model, *data):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        return clone(model).fit(*data), {each.category for each in said}


@pytest.mark.parametrize("name", HARD)
@each(PLAIN)
def test_hard_inputs(model, name):
    X, y, weights = read_case(REFERENCE / "hard" / f"{name}.csv")
    X, case = X.to_numpy(), HARD[name]
    if X.shape[1] < 2 and model.nonparallel == [1]:
        model = clone(model).set_params(nonparallel=[0])
    if model.scale and name == "large_offset":  # the slopes would be about exp(-16000)
        with pytest.raises(ValueError, match="subtract a typical value"):
            clone(model).fit(X, y)
        return
    model, said = fit_quietly(model, X, y, weights)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert "dropped_columns" not in case or CollinearityWarning in said
    if not case["finite_mle"]:
        assert model.status_ == "separated"
    elif name not in ("all_distinct", "singleton_class") or not (model.nonparallel or model.scale):
        assert model.status_ == "ok"
        kept = np.ones(X.shape[1], bool)
        kept[case.get("dropped_columns", [])] = False
        assert (np.isfinite(model.coef_se_) == kept).all()
    assert (SeparationWarning in said) == (model.status_ == "separated")
    assert model.status_ != "not_converged"


@each([model for model in PLAIN if not model.scale])
def test_separation_is_found_exactly_when_a_linear_programme_finds_it(model):
    seen = set()
    for seed in range(16):
        rng = np.random.default_rng(seed)
        X, y = draw(seed, n=rng.integers(20, 70), classes=rng.integers(3, 5), strength=3)
        if seed % 2:
            X = np.column_stack([rng.random((len(X), 2)) < 0.25, X[:, 0].round()])
            X[:, 0] *= y == y.max() if seed % 4 == 1 else 1
        free = [0, 1, 2] if model.nonparallel is True else model.nonparallel or []
        expected = diverging_slopes(model.family, X, y, free)
        fitted, said = fit_quietly(model, X, y)
        assert (np.isnan(fitted.coef_se_) == expected).all(), seed
        if CollinearityWarning not in said:
            assert fitted.status_ == ("separated" if expected.any() else "ok"), seed
        seen.add(expected.any())
    assert seen == {False, True}


def test_a_group_with_no_spread_has_no_finite_scale():
    X, y = draw(6, classes=3)
    X[:, 2] = (y == 1) & (np.arange(300) % 4 == 0)
    with pytest.warns(SeparationWarning, match="column x2"):
        model = CumulativeLink(scale=[2]).fit(X, y)
    assert model.estimates().missing["scale[2]"] == "diverged"
    assert np.isfinite(model.coef_se_[:2]).all()
