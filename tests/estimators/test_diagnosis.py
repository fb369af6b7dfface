"""Fresh draws of each kind of hard input."""

import warnings

import mpmath
import numpy as np
import pytest
from oracles import NOISE, as_fit, assert_fit, diverging_columns, draw, loglik
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

from ordbench import (
    CollinearityWarning,
    CumulativeLink,
    NewtonLogistic,
    SeparationWarning,
    StackedBias,
)
from ordbench._kernel import kernel

MODELS = [*NOISE, "stacked"]


def make(name, **parameters):
    return StackedBias(**parameters) if name == "stacked" else CumulativeLink(name, **parameters)


@pytest.mark.parametrize("name", MODELS)
def test_separation_is_found_exactly_when_a_linear_programme_finds_it(name):
    seen = set()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, y = draw(seed, n=rng.integers(12, 40), classes=rng.integers(2, 5), strength=4)
        if seed % 2:
            X = np.column_stack([X[:, :2].round(), rng.random((len(X), 2)) < 0.15])
        if np.linalg.matrix_rank(X - X[0]) < X.shape[1]:
            continue
        expected = diverging_columns(X, y)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SeparationWarning)
            model = make(name).fit(X, y)
        assert model.status_ == ("separated" if expected else "ok"), seed
        assert np.flatnonzero(np.isnan(model.coef_se_)).tolist() == expected, seed
        seen.add((len(expected) > 0) + (len(expected) == X.shape[1]))
    assert seen == {0, 1, 2}


@pytest.mark.parametrize("n", [200, 30_000])
@pytest.mark.parametrize("name", MODELS)
def test_a_rare_dummy_seen_only_in_the_top_class(name, n):
    X, y = draw(1, n=n)
    dummy = np.zeros(n)
    dummy[np.flatnonzero(y == 3)[[5, 6, 7]]] = 1
    with pytest.warns(SeparationWarning, match="quasi-complete separation by column x3:"):
        model = make(name).fit(np.column_stack([X, dummy]), y)
    limit = make(name).fit(X[dummy == 0], y[dummy == 0])
    assert_fit(model, as_fit(limit), rtol=1e-6, columns=slice(3))


def test_separation_by_a_combination_names_both_columns():
    X, y = draw(2)
    twin = X[:, 0] + 2.5 * ((y == 0) & (np.arange(len(y)) % 9 == 0))
    with pytest.warns(SeparationWarning, match="columns x0, x3:"):
        model = CumulativeLink().fit(np.column_stack([X, twin]), y)
    assert np.isnan(model.coef_se_).tolist() == [True, False, False, True]
    assert np.isfinite(model.cutpoints_se_).all()


def test_a_leaked_target_is_the_column_blamed():
    X, y = draw(3)
    with pytest.warns(SeparationWarning, match="^complete separation by column x3:"):
        CumulativeLink().fit(np.column_stack([X, y]), y)


@pytest.mark.parametrize("name", MODELS)
def test_one_overlapping_pair_is_enough_to_be_finite(name):
    x = np.linspace(-1, 1, 2000)
    y = (x > 0).astype(int)
    y[[999, 1000]] = 1, 0
    model = make(name).fit(x[:, None], y)
    assert model.status_ == "ok"
    assert model.coef_[0] > 300
    assert np.isfinite(model.coef_se_[0])


@pytest.mark.parametrize("name", MODELS)
def test_a_gap_at_one_cutpoint_is_not_separation(name):
    X, y = draw(4, classes=2, p=1, strength=2)
    far = 300 * np.sign(np.corrcoef(X[:, 0], y)[0, 1]) + X[:50]
    assert make(name).fit(np.vstack([X, far]), np.append(y, [2] * 50)).status_ == "ok"


@pytest.mark.parametrize("size", [1e3, 1e8, 1e15, 1e40])
@pytest.mark.parametrize("name", ["logit", "probit", "cloglog", "loglog", "stacked"])
@pytest.mark.parametrize("columns", [1, 3])
def test_an_agreeing_outlier_changes_nothing(name, size, columns):
    X, y = draw(5)
    clean = make(name).fit(X, y)
    outlier = size * np.sign(clean.coef_) * (np.arange(3) < columns)
    assert_fit(make(name).fit(np.vstack([X, outlier]), np.append(y, 3)), as_fit(clean), rtol=1e-6)


def test_an_agreeing_outlier_among_many_rows_changes_nothing():
    X, y = draw(5, n=50_000)
    clean = CumulativeLink().fit(X, y)
    outlier = 1e40 * np.sign(clean.coef_)
    assert_fit(CumulativeLink().fit(np.vstack([outlier, X]), np.append(3, y)), as_fit(clean))


def exact_loglik(link, high, low):
    lower = {
        "logit": lambda z: 1 / (1 + mpmath.exp(-z)),
        "probit": mpmath.ncdf,
        "cloglog": lambda z: -mpmath.expm1(-mpmath.exp(z)),
        "loglog": lambda z: mpmath.exp(-mpmath.exp(-z)),
        "cauchit": lambda z: mpmath.acot(-z) / mpmath.pi + (z > 0),
    }
    if low is not None and low > 0:
        link = {"cloglog": "loglog", "loglog": "cloglog"}.get(link, link)
        high, low = -low, None if high is None else -high
    top = 1 if high is None else lower[link](high)
    return mpmath.log(top - (0 if low is None else lower[link](low)))


@pytest.mark.parametrize("rank", [0, 1, 2])
@pytest.mark.parametrize("link", NOISE)
def test_the_likelihood_and_its_derivatives_hold_far_into_the_tails(link, rank):
    ordinary = np.tile([[-1.0], [0.0], [1.0]], (3, 1))
    ranks = np.array([0] * 3 + [1] * 3 + [2] * 3 + [rank], np.uint16)
    far = {"cloglog": [-900, 30], "loglog": [-30, 900], "cauchit": [-1e7, 1e7]}
    for x in [-7, 7, -36, 36, *far.get(link, [-900, 900])]:
        x = -x if link in ("cloglog", "loglog") else x
        X = np.vstack([ordinary, [[x]]])
        rows = kernel.make_rows(X, ranks, 3)
        (centre,), (scale,) = rows.units

        def loss(slope, first, second, X=X, centre=centre, scale=scale):
            total = 0
            for value, k in zip(X[:, 0], ranks, strict=True):
                eta = slope * (value - centre) / scale
                edges = [None, first - eta, second - eta, None]
                total -= exact_loglik(link, edges[k + 1], edges[k])
            return total

        theta = [scale, -0.3, 0.2]
        value, gradient, hessian = kernel.Model(rows, range(3), "cumulative", link).derivatives(
            np.array(theta)
        )
        unit = np.eye(3, dtype=int)
        with mpmath.workdps(60):
            theta = [mpmath.mpf(t) for t in theta]
            assert value == pytest.approx(float(loss(*theta)), rel=1e-12)
            for i in range(3):
                exact = float(mpmath.diff(loss, theta, unit[i].tolist()))
                assert gradient[i] == pytest.approx(exact, rel=1e-8, abs=1e-8), x
                exact = float(mpmath.diff(loss, theta, (unit[i] + unit[0]).tolist()))
                assert hessian[0, i] == pytest.approx(exact, rel=1e-7, abs=1e-7), x


def contaminated(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 2))
    y = np.digitize(2.5 * X[:, 0] + 0.6 * rng.standard_cauchy(60), [-1, 1])
    X[:4, 0], y[:4] = rng.uniform(8, 30, 4), 0
    return X, y


def test_cauchit_finds_the_better_maximum_where_zero_slopes_do_not():
    rescued = 0
    for seed in range(8):
        X, y = contaminated(seed)

        def loss(v, X=X, y=y):
            return -loglik(X, y, v[:2], np.array([v[2], v[2] + np.exp(v[3])]), "cauchit")

        best = min(optimize.minimize(loss, [slope, 0, -1, 0.5]).fun for slope in (-1, 0, 4))
        model = CumulativeLink("cauchit").fit(X, y)
        assert model.loglik_ >= -best - 1e-6
        once = kernel.Model(
            kernel.make_rows(X, y.astype(np.uint16), 3), range(3), "cumulative", "cauchit"
        )
        once.fit(1e-8, 100)
        rescued += model.loglik_ > once.loglik + 1
    assert rescued >= 4


@pytest.mark.parametrize("n", [150, 40_000])
@pytest.mark.parametrize("name", MODELS)
def test_collinear_and_constant_columns_are_named_and_left_out(name, n):
    X, y = draw(6, n=n)
    dummies = np.eye(3)[np.arange(n) % 3]
    clean = np.column_stack([X, dummies[:, :2]])
    extra = np.column_stack([dummies[:, 2], np.full(n, 0.1), 1e6 + X @ [3, -2e3, 0]])
    with pytest.warns(CollinearityWarning, match="columns x5, x6, x7 "):
        model = make(name).fit(np.hstack([clean, extra]), y)
    assert_fit(model, as_fit(make(name).fit(clean, y)), columns=slice(5))
    assert (model.coef_[5:] == 0).all()
    assert np.isnan(model.coef_se_[5:]).all()


def test_nearly_collinear_columns_are_kept():
    X, y = draw(7)
    mix = np.array([[1, 1, 0], [0, 1e-4, 0], [0, 0, 1]])
    model = CumulativeLink().fit(X @ mix, y)
    np.testing.assert_allclose(mix @ model.coef_, CumulativeLink().fit(X, y).coef_, rtol=1e-6)


@pytest.mark.parametrize("estimator", [CumulativeLink, StackedBias, NewtonLogistic])
def test_running_out_of_iterations_is_reported(estimator):
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        model = estimator(max_iter=1).fit(*draw(8, classes=2))
    assert (model.status_, model.n_iter_) == ("not_converged", 1)
    assert np.isnan(model.coef_se_).all()


def test_a_loose_tolerance_does_not_hide_separation():
    with pytest.warns(SeparationWarning):
        CumulativeLink("cloglog", tol=10).fit([[0], [0], [0], [1], [1]], [0, 1, 0, 1, 1])
