"""Sparse X gives what the same dense X gives, and is never made dense."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from oracles import draw
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import ordbench
from ordbench import (
    AdjacentCategory,
    CollinearityWarning,
    ContinuationRatio,
    CumulativeBinary,
    CumulativeLink,
    Multinomial,
    NewtonLogistic,
    OneVsRest,
    SeparationWarning,
    StackedBias,
    inference,
)


def mixed(seed, n=500):
    """Counts, dummies, tiny units, and a time stamp that is never zero."""
    X, y = draw(seed, n=n, p=7)
    X[:, :3] *= np.abs(X[:, :3]) > 1
    X[:, 3], X[:, 4], X[:, 5] = X[:, 3] > 1, np.maximum(X[:, 4], 0) * 1e-7, 1.7e9 + 100 * X[:, 5]
    return X, y


def words(seed, n, p, classes):
    rng = np.random.default_rng(seed)
    places = np.arange(n).repeat(20), (p ** rng.random(20 * n)).astype(int)
    X = sparse.csr_array((np.ones(20 * n), places), (n, p))
    latent = 0.5 * X @ rng.normal(size=p) + rng.logistic(size=n)
    return X, np.searchsorted(np.quantile(latent, np.arange(1, classes) / classes), latent)


@pytest.mark.parametrize(
    "model",
    [
        CumulativeLink(),
        CumulativeLink("cauchit"),
        CumulativeLink("probit", nonparallel=[3, 0], scale=[1, 6]),
        CumulativeLink(cov_type="robust"),
        CumulativeLink(alpha=2.0, l1_ratio=0.5),
        CumulativeLink(alpha="auto"),
        CumulativeLink(alpha="auto", l1_ratio=1.0, nonparallel=[2]),
        StackedBias(),
        ContinuationRatio(nonparallel=True),
        AdjacentCategory(),
        Multinomial(alpha=1.0),
        OneVsRest(),
        CumulativeBinary(alpha=1.0),
    ],
    ids=repr,
)
def test_every_model_fits_and_predicts_as_on_dense_rows(model):
    (X, y), weights = mixed(0), np.arange(500) % 4
    expected, found = (clone(model).fit(each, y, weights) for each in (X, sparse.csr_array(X)))
    pd.testing.assert_frame_equal(found.summary(), expected.summary(), rtol=1e-5, atol=1e-12)
    new = sparse.csc_array(X)
    np.testing.assert_allclose(found.predict_proba(new), expected.predict_proba(X), atol=1e-7)
    assert (found.predict(new) == found.predict(X)).all()


def untidy(X):
    """With indices out of order, each entry in two parts, and stored zeros."""
    n, p = X.shape
    halves = np.tile(X[:, ::-1] / 2, 2).ravel()
    return sparse.csr_matrix((halves, np.tile(np.arange(p)[::-1], 2 * n), np.arange(n + 1) * 2 * p))


def long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


@pytest.mark.parametrize(
    "form",
    [
        sparse.csc_matrix,
        sparse.coo_array,
        sparse.lil_matrix,
        untidy,
        long_indices,
        lambda X: sparse.csr_array(X, dtype=np.float32),
        lambda X: sparse.csr_array(X, dtype=np.int8),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    ],
)
def test_every_form_is_read_and_left_as_it_was(form):
    X, y = draw(1, p=5)
    X = np.trunc(X)
    given = form(X)
    before = pickle.dumps(getattr(given, "indices", None))
    np.testing.assert_allclose(
        CumulativeLink().fit(given, y).coef_, CumulativeLink().fit(X, y).coef_, 1e-10
    )
    assert pickle.dumps(getattr(given, "indices", None)) == before


@pytest.mark.parametrize("model", [CumulativeLink(), ContinuationRatio(nonparallel=[0])], ids=repr)
def test_separation_and_collinearity_are_named(model):
    X, y = mixed(2)
    X = np.column_stack([X, (y == 0) & (np.arange(500) < 30), X[:, 1] - X[:, 3], np.zeros(500)])
    with (
        pytest.warns(SeparationWarning, match="by column x7:"),
        pytest.warns(CollinearityWarning, match="columns x8, x9 left out"),
    ):
        model.fit(sparse.csr_array(X), y)
    with pytest.warns(SeparationWarning, match="^complete separation by column x0"):
        CumulativeLink().fit(sparse.csr_array(np.column_stack([y + X[:, 3] / 2, X[:, 0]])), y)


def test_nearly_collinear_columns_keep_their_digits():
    X, y = mixed(3)
    exact = CumulativeLink().fit(X, y)
    X[:, 1] = X[:, 0] + 1e-5 * X[:, 1]
    model = CumulativeLink().fit(sparse.csr_array(X), y)
    np.testing.assert_allclose(model.coef_[1] * 1e-5, exact.coef_[1], 1e-7)
    np.testing.assert_allclose(model.coef_se_[1] * 1e-5, exact.coef_se_[1], 1e-7)


@pytest.mark.parametrize(
    "function",
    [
        inference.lr_tests,
        inference.parallel_tests,
        inference.profile_intervals,
        lambda model, X, y: inference.probability_intervals(model, X),
        lambda model, X, y: inference.marginal_effects(model, X),
    ],
)
def test_inference_takes_sparse_rows(function):
    X, y = mixed(4)
    X = np.delete(X, 5, axis=1)
    found, expected = (
        function(CumulativeLink().fit(each, y), each, y) for each in (sparse.csr_array(X), X)
    )
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5)


@pytest.mark.parametrize(("model", "classes"), [(NewtonLogistic, 2), (Multinomial, 3)])
def test_a_ridge_on_many_words_is_scikit_learns(model, classes):
    X, y = words(5, 1_500, 8_000, classes)
    exact = LogisticRegression(solver="newton-cg", tol=1e-12, max_iter=500).fit(X, y)
    found = model(alpha=1.0).fit(X, y)
    slopes = exact.coef_[0] if classes == 2 else np.diff(exact.coef_, axis=0)
    np.testing.assert_allclose(found.coef_, slopes, atol=1e-7)
    with pytest.raises(ValueError, match="more than 5,000 slopes"):
        found.covariance()


@pytest.mark.parametrize("l1_ratio", [0.1, 1.0])
def test_an_l1_penalty_meets_its_conditions_with_thousands_of_slopes(l1_ratio):
    X, y = words(10, 12_000, 30_000, 2)
    model = NewtonLogistic(alpha=0.3, l1_ratio=l1_ratio).fit(X, y)
    coef, residuals = model.coef_, y - model.predict_proba(X)[:, 1]
    pull, active = (residuals @ X - 0.3 * (1 - l1_ratio) * coef) / (0.3 * l1_ratio), coef != 0
    assert 5_000 < active.sum() < 25_000
    np.testing.assert_allclose(pull[active], np.sign(coef[active]), atol=2e-5)
    assert np.abs(pull[~active]).max() < 1 + 2e-5
    assert abs(residuals.sum()) < 1e-6


@pytest.mark.parametrize("model", [CumulativeLink(), StackedBias(), Multinomial()], ids=repr)
def test_empty_columns_change_nothing_however_many(model):
    X, y = words(11, 400, 150, 3)
    hashed = sparse.csr_array((X.data, X.indices * 1_000, X.indptr), (400, 150_000))
    expected, found = (clone(model).set_params(alpha=2.0).fit(each, y) for each in (X, hashed))
    np.testing.assert_allclose(found.coef_[..., ::1_000], expected.coef_, atol=1e-7)
    np.testing.assert_allclose(found.coef_se_[..., ::1_000], expected.coef_se_, 1e-6)
    assert np.count_nonzero(found.coef_) == np.count_nonzero(expected.coef_)


def test_a_column_in_large_units_does_not_spoil_a_ridge_on_many_words():
    X, y = words(6, 1_500, 8_000, 2)
    X = sparse.hstack([X, 1e5 * np.random.default_rng(0).normal(y)[:, None]], "csr")
    model = NewtonLogistic(alpha=1.0).fit(X, y)
    pull = (y - model.predict_proba(X)[:, 1]) @ X - model.coef_
    assert np.abs(pull / np.append(np.ones(8_000), 1e5)).max() < 1e-6


@pytest.mark.parametrize(
    "model",
    [
        CumulativeLink(alpha=1.0),
        CumulativeLink(alpha=2.0, l1_ratio=1.0),
        CumulativeLink(alpha="auto"),
        StackedBias(alpha=1.0),
        OneVsRest(alpha=1.0),
    ],
    ids=repr,
)
def test_no_dense_copy_is_made(model):
    X, y = words(7, 3_000, 20_000, 3)
    tracemalloc.start()
    try:
        model.fit(X, y).predict(X)
        assert tracemalloc.get_traced_memory()[1] < 3_000 * 20_000 * 8 / 20
    finally:
        tracemalloc.stop()


def test_bad_sparse_input_names_its_cause():
    X, y = mixed(8)
    model = CumulativeLink().fit(X, y)
    with pytest.raises(TypeError, match=r"firth=True takes no sparse X.*toarray"):
        CumulativeLink(firth=True).fit(sparse.csr_array(X), y)
    broken = sparse.csr_array(X)
    broken.indices[-1] = 7
    with pytest.raises(ValueError, match="entry in column 7, but only 7 columns"):
        CumulativeLink().fit(broken, y)
    X[17, 2] = np.nan
    for call in (lambda X: CumulativeLink().fit(X, y), model.predict):
        with pytest.raises(ValueError, match="NaN in column 2, first at row 17"):
            call(sparse.csc_array(X))


def test_a_study_of_many_words_fits_what_is_penalised_and_skips_the_rest():
    X, y = words(9, 300, 6_000, 3)
    methods = ["newton-logistic[alpha=1]", "multinomial", "class-prior", "ovr", "firth"]
    data = ordbench.Dataset("words", lambda: ordbench.Sample(X, y, 3))
    fits = ordbench.run(plugins=[*methods, data], seeds=1).table("fits").set_index("method")
    assert fits.status[methods].tolist() == ["ok"] * 3 + ["skipped"] * 2
    assert "alpha > 0" in fits.message["ovr"]
