"""Fits with hundreds of columns or more, by each of their routes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from oracles import draw, family_probabilities, logit_newton
from scipy import special
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import ordbench
from ordbench import (
    AdjacentCategory,
    CollinearityWarning,
    ContinuationRatio,
    CumulativeLink,
    Multinomial,
    OneVsRest,
    SeparationWarning,
    StackedBias,
)

FORMS = {
    "by row": lambda X: X,
    "by column": np.asfortranarray,
    "frame": lambda X: pd.DataFrame(X).add_prefix("x"),
    "every other column": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed view": lambda X: X[::-1].copy()[::-1],
    "single by row": lambda X: X.astype(np.float32),
    "single by column": lambda X: X.astype(np.float32, order="F"),
}


def assert_optimal(model, X, y, weights=1.0):
    step, inverse = logit_newton(X, y, model.coef_, model.cutpoints_, model.alpha_, weights)
    assert model.status_ == "ok"
    assert np.abs(step[: X.shape[1]] * X.std(axis=0)).max() < 3e-8
    if model.standard_errors:
        found = np.append(model.coef_se_, model.cutpoints_se_)
        np.testing.assert_allclose(found, np.sqrt(inverse.diagonal()), rtol=1e-6)
    return inverse


@pytest.mark.parametrize("standard_errors", [False, True])
@pytest.mark.parametrize(
    ("n", "p", "classes", "alpha"),
    [
        (2_500, 301, 4, 0),
        (1_500, 130, 3, 0),
        (3_000, 290, 40, 0),
        (14_000, 67, 5, 0),
        (2_000, 300, 2, 1e-5),
        (400, 350, 5, 3),
        (90, 700, 4, 3),
        (90, 700, 4, 1e-3),
    ],
)
def test_a_wide_fit_is_at_the_optimum(n, p, classes, alpha, standard_errors):
    X, y = draw(0, n=n, p=p, classes=classes)
    assert_optimal(CumulativeLink(alpha=alpha, standard_errors=standard_errors).fit(X, y), X, y)


@pytest.mark.parametrize("form", FORMS)
def test_any_layout_in_memory_is_read_rightly_and_rows_of_no_weight_not_at_all(form):
    X, y = draw(1, n=2_403, p=259)
    X = (X * np.geomspace(0.01, 100, 259) + 1000).astype(np.float32).astype(float)
    weights = np.random.default_rng(0).integers(0, 3, len(y)) * (np.arange(len(y)) // 300 != 2)
    given = FORMS[form](np.where(weights[:, None] > 0, X, 1e30))
    model = CumulativeLink(alpha=1.0, standard_errors=False).fit(given, y, weights)
    assert model.trace().step.size > 10  # so many steps are not Newton's
    assert_optimal(model, X, y, weights)
    z = model.cutpoints_ - (X @ model.coef_)[:, None]
    expected = family_probabilities("cumulative", "logit", z)
    np.testing.assert_allclose(model.predict_proba(FORMS[form](X)), expected, atol=1e-9)


@pytest.mark.parametrize("standard_errors", [False, True])
@pytest.mark.parametrize(("n", "alpha"), [(2_000, 0), (100, 0.1)])
def test_strong_correlation_and_mixed_units_cost_no_accuracy(n, alpha, standard_errors):
    X, y = draw(2, n=n, p=320, strength=0.5)
    X = X.cumsum(axis=1) * 10.0 ** np.where(np.arange(320) % 40, 0, np.linspace(-5, 7, 320))
    assert_optimal(CumulativeLink(alpha=alpha, standard_errors=standard_errors).fit(X, y), X, y)


@pytest.mark.parametrize(("n", "p", "alpha"), [(1_500, 270, 0), (40, 200, 2)])
def test_the_whole_covariance_matrix_is_the_inverse_hessian(n, p, alpha):
    X, y = draw(3, n=n, p=p)
    X[5], weights = X[4], np.arange(n) % 3
    model = pickle.loads(pickle.dumps(CumulativeLink(alpha=alpha).fit(X, y, weights)))
    np.testing.assert_allclose(model.covariance(), assert_optimal(model, X, y, weights), atol=1e-8)


@pytest.mark.parametrize(("n", "p", "alpha"), [(1_500, 270, 0), (40, 200, 2)])
def test_the_stacked_models_errors_are_a_sandwich(n, p, alpha):
    X, y = draw(4, n=n, p=p)
    model = StackedBias(alpha=alpha).fit(X, y)
    copies = np.stack([np.hstack([-X, np.tile(own, (n, 1))]) for own in np.eye(3)])
    below = special.expit(copies @ np.append(model.coef_, model.cutpoints_))
    hessian = np.tensordot(copies * (below * (1 - below))[..., None], copies, [(0, 1), (0, 1)])
    hessian[range(p), range(p)] += alpha
    scores = (copies * ((y <= np.arange(3)[:, None]) - below)[..., None]).sum(axis=0)
    np.testing.assert_allclose(scores.sum(axis=0)[:p], alpha * model.coef_, atol=1e-7)
    expected = np.linalg.norm(np.linalg.solve(hessian, scores.T), axis=1)
    np.testing.assert_allclose(np.append(model.coef_se_, model.cutpoints_se_), expected, 1e-6)


@pytest.mark.parametrize("standard_errors", [False, True])
@pytest.mark.parametrize(("n", "p"), [(30, 120), (2_200, 260)])
def test_a_wide_multinomial_model_is_scikit_learns(n, p, standard_errors):
    X, y = draw(5, n=n, p=p, classes=3)
    model = Multinomial(alpha=2.0, standard_errors=standard_errors).fit(X, y)
    exact = LogisticRegression(C=0.5, solver="newton-cg", tol=1e-13, max_iter=500).fit(X, y)
    np.testing.assert_allclose(model.coef_, np.diff(exact.coef_, axis=0), atol=1e-7)
    if standard_errors:
        shares, Z = exact.predict_proba(X), np.column_stack([X, np.ones(n)])
        pairs = shares[:, :, None] * (np.eye(3) - shares[:, None, :])
        hessian = np.block([[Z.T * pairs[:, a, b] @ Z for b in range(3)] for a in range(3)])
        hessian += np.diag(np.tile(np.append(np.full(p, 2.0), 0), 3))
        steps = np.kron(np.diff(np.eye(3), axis=0), np.eye(p + 1))
        variances = (steps @ np.linalg.pinv(hessian, hermitian=True) @ steps.T).diagonal()
        found = np.column_stack([model.coef_se_, model.cutpoints_se_])
        np.testing.assert_allclose(found.ravel(), np.sqrt(variances), 1e-6)


@pytest.mark.parametrize(
    "model",
    [
        CumulativeLink("probit"),
        CumulativeLink("cauchit"),
        CumulativeLink("cloglog", nonparallel=[3]),
        ContinuationRatio(nonparallel=True),
        AdjacentCategory(),
        StackedBias(penalize_cutpoints=True),
        OneVsRest(),
    ],
    ids=repr,
)
def test_steps_without_a_hessian_end_where_newtons_do_in_every_family(model):
    X, y = draw(6, n=400, p=300, classes=3)
    exact = clone(model).set_params(alpha=20.0).fit(X, y)
    free = clone(exact).set_params(standard_errors=False).fit(X, y)
    assert exact.trace().step.groupby("part").last().max() <= exact.tol
    np.testing.assert_allclose(free.coef_, exact.coef_, atol=2e-8)


@pytest.mark.parametrize("standard_errors", [False, True])
@pytest.mark.parametrize("kind", ["copy", "sum of all", "every level"])
def test_a_collinear_column_is_named_among_hundreds(kind, standard_errors):
    X, y = draw(7, n=4_000, p=400, strength=0.5)
    if kind == "every level":
        X[:, 100:300] = np.arange(4_000)[:, None] % 200 == np.arange(200)
    else:
        X[:, 299] = X[:, 7] if kind == "copy" else X[:, :299].sum(axis=1)
    with pytest.warns(CollinearityWarning, match="column x299 left out"):
        model = CumulativeLink(standard_errors=standard_errors).fit(X, y)
    assert model.coef_[299] == 0
    model.coef_, model.coef_se_ = np.delete(model.coef_, 299), np.delete(model.coef_se_, 299)
    assert_optimal(model, np.delete(X, 299, axis=1), y)


@pytest.mark.parametrize("standard_errors", [False, True])
@pytest.mark.parametrize("model", [CumulativeLink, StackedBias])
@pytest.mark.parametrize(("hidden", "named"), [(False, "column x9"), (True, "columns x3, x9")])
def test_separation_is_named_among_hundreds(model, hidden, named, standard_errors):
    X, y = draw(8, n=3_000, p=300)
    X[:, 9] = hidden * X[:, 3] + ((y == 3) & (np.arange(3_000) % 100 == 0))
    with pytest.warns(SeparationWarning, match=f"quasi-complete separation by {named}:"):
        assert model(standard_errors=standard_errors).fit(X, y).status_ == "separated"


def test_too_few_rows_for_the_columns_separate_completely():
    with pytest.warns(SeparationWarning, match="^complete"):
        CumulativeLink(standard_errors=False).fit(*draw(9, n=400, p=300, classes=2))


@pytest.mark.parametrize("repeats", [0, 5])
def test_without_a_penalty_columns_beyond_the_rows_are_left_out(repeats):
    X, y = draw(14, n=60, p=300)
    X[:, 2] = 1
    X, y = np.vstack([X, X[:repeats]]), np.append(y, y[:repeats])
    with (
        pytest.warns(CollinearityWarning, match="columns x2, x60, x61, .* and 231 more left out"),
        pytest.warns(SeparationWarning, match="^complete"),
    ):
        model = CumulativeLink().fit(X, y)
    assert np.flatnonzero(model.coef_).tolist() == [0, 1, *range(3, 60)]
    assert (model.predict(X) == y).all()
    assert model.summary().se.isna().all()


def test_a_ridge_lifts_the_limit_on_columns_and_few_rows_still_give_errors():
    X, y = draw(10, n=50, p=6_000, classes=2)
    model = CumulativeLink(alpha=5.0).fit(X, y)
    high = model.predict_proba(X)[:, 1]
    np.testing.assert_allclose((y - high) @ X, 5 * model.coef_, atol=1e-8)
    weights = high * (1 - high)
    Z = np.sqrt(weights)[:, None] * (X - np.average(X, axis=0, weights=weights))
    woodbury = (1 - (Z * np.linalg.solve(Z @ Z.T + 5 * np.eye(50), Z)).sum(axis=0)) / 5
    np.testing.assert_allclose(model.coef_se_, np.sqrt(woodbury), 1e-8)
    with pytest.raises(ValueError, match="more than 5,000 slopes"):
        model.covariance()
    for refused in (CumulativeLink(), OneVsRest()):
        with pytest.raises(ValueError, match="6,000 slopes"):
            refused.fit(X, y)


@pytest.mark.parametrize("nonparallel", [None, True])
def test_a_wide_lasso_meets_its_conditions(nonparallel):
    X, y = draw(13, n=600, p=700, classes=3)
    model = ContinuationRatio(alpha=2.0, l1_ratio=1.0, nonparallel=nonparallel).fit(X, y)
    coef, k = np.atleast_2d(model.coef_), np.arange(2)[:, None]
    residuals = (y >= k) * (special.expit(model.cutpoints_[:, None] - coef @ X.T) - (y == k))
    pull = (residuals if nonparallel else residuals.sum(axis=0, keepdims=True)) @ X / 2
    assert model.trace().step.size > 15  # so many steps are not Newton's
    np.testing.assert_allclose(pull[coef != 0], np.sign(coef[coef != 0]), atol=1e-6)
    assert np.abs(pull).max() < 1 + 1e-6


def test_a_wide_ridge_path_holds_the_separate_optima():
    X, y = draw(11, n=150, p=400)
    for alpha, row in ordbench.penalty_path(CumulativeLink(), X, y, [100, 3, 0.01]).iterrows():
        step = logit_newton(X, y, *np.split(row.to_numpy(), [400]), alpha)[0]
        assert np.abs(step).max() < 1e-6


def test_a_hessian_free_fit_that_runs_out_of_steps_says_so():
    X, y = draw(12, n=1_200, p=1_100, classes=7)
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        assert Multinomial(alpha=0.01, max_iter=1).fit(X, y).status_ == "not_converged"


@pytest.mark.filterwarnings("ignore::ordbench.CollinearityWarning")
def test_a_study_of_wide_fits_does_not_depend_on_its_jobs():
    study = {"plugins": ["newton-logistic", "latent[n_features=300]"], "sizes": [2_000], "seeds": 3}
    one, two = (ordbench.run(**study, jobs=jobs).table("recovery") for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
