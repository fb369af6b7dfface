"""Nearly collinear columns, against the same model written in well-conditioned ones."""

import numpy as np
import pytest
from oracles import draw
from scipy import special
from sklearn.base import clone

from ordbench import (
    AdjacentCategory,
    ContinuationRatio,
    CumulativeBinary,
    CumulativeLink,
    Multinomial,
    SeparationWarning,
    StackedBias,
)

MODELS = [
    CumulativeLink(),
    CumulativeLink("probit", cov_type="robust"),
    CumulativeLink(nonparallel=[2]),
    StackedBias(),
    ContinuationRatio(),
    AdjacentCategory(),
    Multinomial(),
    CumulativeBinary(),
]


def assert_same_slopes(found, exact, columns, rtol=1e-6):
    assert found.status_ == exact.status_
    assert found.loglik_ == pytest.approx(exact.loglik_, rel=1e-8)
    for name in ("coef_", "coef_se_"):
        values = [getattr(model, name)[..., columns] for model in (found, exact)]
        np.testing.assert_allclose(*values, rtol=rtol)


def coded(code, rows):
    X, y = draw(1, classes=3)
    X[np.flatnonzero(y == 1)[:rows], :2] = code
    return X, np.column_stack([X[:, 0] - X[:, 1], X[:, 1:]]), y


@pytest.mark.parametrize("rows", [1, 7])
@pytest.mark.parametrize("code", [99999, 999999999, -1e15, 1e20])
@pytest.mark.parametrize("model", MODELS[:-2], ids=repr)
def test_a_missing_value_code_in_two_columns(model, code, rows):
    X, same, y = coded(code, rows)
    assert_same_slopes(clone(model).fit(X, y), clone(model).fit(same, y), [0, 2])


def test_a_code_in_two_columns_beside_separation_or_under_a_ridge():
    X, same, y = coded(999999999, 1)
    dummy = (y == 2) & (np.arange(300) % 20 == 0)
    with pytest.warns(SeparationWarning, match="column x3:"):
        fits = [CumulativeLink().fit(np.column_stack([each, dummy]), y) for each in (X, same)]
    assert_same_slopes(*fits, [0, 2])
    # The far row forces the second slope to be minus the first, which doubles its penalty.
    exact = CumulativeLink(alpha=5).fit(same * [0.5**0.5, 1, 1], y)
    ridge = CumulativeLink(alpha=5).fit(X, y)
    assert ridge.coef_[0] == pytest.approx(exact.coef_[0] * 0.5**0.5, rel=1e-6)
    assert ridge.coef_se_[0] == pytest.approx(exact.coef_se_[0] * 0.5**0.5, rel=1e-6)


@pytest.mark.parametrize("model", [*MODELS, CumulativeLink(firth=True)], ids=repr)
def test_raw_powers_of_a_year(model):
    rng = np.random.default_rng(0)
    t = rng.integers(-15, 16, 800).astype(float)
    y = np.digitize(t / 10 + (t / 10) ** 3 / 2 + rng.logistic(size=800), [-1, 0, 1])
    other = rng.normal(size=800)
    raw, centred = (np.column_stack([u, u**2, other, u**3]) for u in (t + 2005, t))
    assert_same_slopes(clone(model).fit(raw, y), clone(model).fit(centred, y), [2, 3], 1e-8)


def test_penalised_cutpoints_keep_their_errors_beside_columns_far_from_zero():
    X, y = draw(0, n=60, p=3)
    X += 1e6
    model = StackedBias(alpha=5.0, penalize_cutpoints=True).fit(X, y)
    # A rotation leaves the ridge as it is, and gathers the offset into one column.
    rotation = np.linalg.qr(np.ones((3, 1)), mode="complete")[0]
    copies = np.stack([np.hstack([-X @ rotation, np.tile(own, (60, 1))]) for own in np.eye(3)])
    below = special.expit(copies @ np.append(model.coef_ @ rotation, model.cutpoints_))
    hessian = np.tensordot(copies * (below * (1 - below))[..., None], copies, [(0, 1), (0, 1)])
    scores = (copies * ((y <= np.arange(3)[:, None]) - below)[..., None]).sum(axis=0)
    errors = np.linalg.norm(np.linalg.solve(hessian + 5 * np.eye(6), scores.T), axis=1)
    np.testing.assert_allclose(model.cutpoints_se_, errors[3:], 1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_nearly_collinear_columns_are_not_taken_for_a_diverging_scale(seed):
    X, y = draw(seed, n=400, p=4)
    exact = CumulativeLink(scale=[0]).fit(X, y)
    X[:, 2] = X[:, 1] + 1e-5 * X[:, 2]
    model = CumulativeLink(scale=[0]).fit(X, y)
    assert model.status_ == clone(model).set_params(standard_errors=False).fit(X, y).status_ == "ok"
    np.testing.assert_allclose(model.coef_se_[2] * 1e-5, exact.coef_se_[2], 1e-6)
    np.testing.assert_allclose(model.scale_coef_, exact.scale_coef_, 1e-6)
