"""Identities that every right fit obeys."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import NOISE, as_fit, assert_fit, draw, loglik
from sklearn.linear_model import LogisticRegression

from ordbench import CumulativeBinary, CumulativeLink, NewtonLogistic, OneVsRest, StackedBias
from ordbench._kernel import AVAILABLE, kernel, load
from ordbench.estimators.fitting.penalties import penalty
from ordbench.estimators.fitting.solution import Settings

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
links = st.sampled_from(list(NOISE))
data = st.builds(
    draw,
    seed=st.integers(0, 10**6),
    n=st.sampled_from([151, 256, 700, 9_001]),
    p=st.integers(1, 9),
    classes=st.integers(2, 6),
)
models = st.one_of(
    links.map(lambda link: lambda: CumulativeLink(link)),
    st.sampled_from([StackedBias, CumulativeBinary, OneVsRest]),
)


@seeded
@given(data, links, st.booleans(), st.booleans(), st.sampled_from([0.0, 2.0]))
def test_derivatives_match_finite_differences(data, link, stacked, weighted, alpha):
    X, y = data
    rng = np.random.default_rng(0)
    (n, p), m, link = X.shape, y.max(), "logit" if stacked else link
    weights = rng.uniform(0.1, 3, n) if weighted else np.ones(n)
    rows = kernel.make_rows(X, y.astype(np.uint16), m + 1, weights if weighted else None)
    family = "stacked" if stacked else "cumulative"
    ridge = penalty(rows, m, Settings(link, alpha, 1e-8, 100, True, penalize_cutpoints=stacked))
    newton = kernel.Model(rows, range(m + 1), family, link, ridge)
    theta = np.concatenate([rng.normal(size=p) / (3 * p), np.linspace(-1, 1, m)])
    value, gradient, hessian = newton.derivatives(theta)

    centre, scale = rows.units
    coef = theta[:p] / scale
    cuts = theta[p:] + centre @ coef
    if stacked:
        expected = sum(loglik(X, 1 * (y > k), coef, [cuts[k]], link, weights) for k in range(m))
    else:
        expected = loglik(X, y, coef, cuts, link, weights)
    assert value == pytest.approx(alpha / 2 * (coef @ coef + stacked * cuts @ cuts) - expected)
    for j, step in enumerate(1e-5 * np.eye(p + m)):
        up, down = newton.derivatives(theta + step), newton.derivatives(theta - step)
        assert gradient[j] == pytest.approx((up[0] - down[0]) / 2e-5, rel=1e-6, abs=1e-8 * n)
        np.testing.assert_allclose(hessian[j], (up[1] - down[1]) / 2e-5, 1e-6, 1e-8 * n)


@seeded
@given(data, models, st.booleans())
def test_row_order_does_not_matter(data, model, by_class):
    X, y = data
    order = np.argsort(y) if by_class else np.random.default_rng(0).permutation(len(y))
    assert_fit(model().fit(X[order], y[order]), as_fit(model().fit(X, y)))


@seeded
@given(data, models, st.integers(0, 100))
def test_units_and_offsets_do_not_matter(data, model, seed):
    X, y = data
    rng = np.random.default_rng(seed)
    scale = rng.choice([-1, 1], X.shape[1]) * 10.0 ** rng.integers(-100, 100, X.shape[1])
    moved = (X + rng.normal(size=X.shape[1]) * 1e4) * scale
    plain, changed = model().fit(X, y), model().fit(moved, y)
    np.testing.assert_allclose(changed.coef_ * scale, plain.coef_, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(changed.coef_se_ * abs(scale), plain.coef_se_, rtol=1e-7)
    np.testing.assert_allclose(changed.predict_proba(moved), plain.predict_proba(X), atol=1e-8)


@seeded
@given(data, links)
def test_reversing_the_scale_mirrors_the_fit(data, link):
    X, y = data
    model = CumulativeLink(link).fit(X, y)
    other = {"cloglog": "loglog", "loglog": "cloglog"}.get(link, link)
    mirrored = as_fit(model) | {
        "coef": -model.coef_,
        "cutpoints": -model.cutpoints_[::-1],
        "cutpoints_se": model.cutpoints_se_[::-1],
    }
    assert_fit(CumulativeLink(other).fit(X, -y), mirrored)


@seeded
@given(data, models)
def test_whole_weights_equal_repeated_rows(data, model):
    X, y = data
    weights = np.random.default_rng(0).integers(0, 5, len(y))
    repeated = model().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_fit(model().fit(X, y, weights), as_fit(repeated))


@seeded
@given(data, links, st.booleans())
def test_every_instruction_set_agrees_with_the_baseline(data, link, stacked):
    if len(AVAILABLE) == 1:
        pytest.skip("this processor runs only the baseline build")
    X, y = data
    link, results = "logit" if stacked else link, []
    for build in map(load, AVAILABLE):
        rows = build.make_rows(X, y.astype(np.uint16), y.max() + 1)
        newton = build.Model(rows, range(y.max() + 1), "stacked" if stacked else "cumulative", link)
        assert newton.fit(1e-8, 100) == "converged"
        coef, cutpoints = newton.estimates()
        probabilities = build.predict(X, coef[None], cutpoints, link)
        results.append(
            [*coef, *cutpoints, *np.hstack(newton.standard_errors()), *probabilities[-1]]
        )
    for result in results[1:]:
        np.testing.assert_allclose(result, results[0], rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("model", [CumulativeLink, StackedBias, OneVsRest])
def test_the_thread_count_changes_no_bit(model, monkeypatch):
    X, y = draw(0, n=120_000, p=12)
    results = []
    for threads in ("1", "2", "5"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        fitted = model().fit(X, y)
        results.append(fitted.summary().to_numpy().tobytes() + fitted.predict_proba(X).tobytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize(("n", "p"), [(60_000, 6), (25_000, 70)])
def test_a_start_from_a_sample_ends_at_the_exact_optimum(n, p):
    X, y = draw(1, n=n, p=p, classes=2)
    X[:, -1] = np.arange(n) % 1500 == 7  # a dummy that the sample all but misses
    for columns in (slice(None), slice(-1)):
        exact = sm.Logit(y, sm.add_constant(X[:, columns])).fit(disp=0, tol=1e-12)
        fit = {"coef": exact.params[1:], "coef_se": exact.bse[1:], "intercept": exact.params[0]}
        assert_fit(NewtonLogistic().fit(X[:, columns], y), fit | {"loglik": exact.llf})


@pytest.mark.parametrize("alpha", [0.01, 30])
def test_alpha_is_one_over_scikit_learns_c(alpha):
    X, y = draw(2, classes=2)
    X = np.column_stack([X * [0.1, 1, 50] + 10, X[:, 1]])
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-13).fit(
        X, y, np.full(len(y), 1 / alpha)
    )
    fit = {"coef": exact.coef_[0], "intercept": exact.intercept_[0]}
    assert_fit(NewtonLogistic(alpha=alpha).fit(X, y), fit)


def test_thousands_of_classes():
    X, y = draw(3, n=3_000, classes=3_000)
    model = CumulativeLink().fit(X, y)
    assert (np.diff(model.cutpoints_) > 0).all()
    assert (model.predict(X) == model.predict_proba(X).argmax(axis=1)).all()
    assert model.loglik_ == pytest.approx(loglik(X, y, model.coef_, model.cutpoints_))
    for step in 1e-3 * np.vstack([np.eye(3), -np.eye(3)]):
        assert loglik(X, y, model.coef_ + step, model.cutpoints_) < model.loglik_
