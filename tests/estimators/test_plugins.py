"""The methods for other families, on tables with rare levels and rare classes."""

import numpy as np
import pytest
from oracles import draw

import ordbench
from ordbench.plugins import baselines, extensions

METHODS = {method.name: method for method in extensions.ordbench_methods()}


def raw_table(n):
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 31) / (1 / np.arange(1, 31)).sum()
    levels = [np.eye(30)[rng.choice(30, n, p=shares)] for _ in range(4)]
    X = np.hstack([rng.normal(size=(n, 2)), *levels])
    return X, np.digitize(2 * X[:, 0] - X[:, 2] + rng.logistic(size=n), [-1, 0, 1, 6])


@pytest.mark.filterwarnings("ignore::ordbench.exceptions.FitWarning")
@pytest.mark.parametrize("name", [*METHODS, "multinomial"])
def test_a_raw_table_is_fitted_to_convergence(name):
    X, y = raw_table(250)
    model = METHODS[name].factory() if name in METHODS else baselines.Multinomial()
    finite = name in ("firth", "elastic-net", "multinomial")
    assert model.fit(X, y).status_ == ("ok" if finite else "separated")
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_the_elastic_net_beats_the_shares_where_maximum_likelihood_does_not():
    X, y = raw_table(2_100)
    y = y.clip(0, 3)
    model = METHODS["elastic-net"].factory().fit(X[:100], y[:100])
    own = model.predict_proba(X[100:])[np.arange(2_000), y[100:]]
    assert np.log(own).mean() > np.log(np.bincount(y) / len(y))[y].mean() + 0.15


def test_partial_proportional_frees_what_the_data_can_support():
    X, y = draw(0, n=400)
    assert extensions.supported_columns(np.column_stack([X, np.arange(400) < 12]), y) == [0, 1, 2]
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 60))
    y = np.digitize(rng.logistic(size=600) * np.exp(X[:, 57]), [-1, 1])
    chosen = extensions.supported_columns(X, y)
    assert 57 in chosen
    assert len(chosen) == np.bincount(y).min() // extensions.ROWS_PER_COLUMN


def test_adjacent_slopes_are_missing_across_an_absent_class():
    X, y = draw(0, classes=3)
    assert not extensions.adjacent_estimates(ordbench.AdjacentCategory().fit(X, y + 1)).missing
    gap = ordbench.AdjacentCategory().fit(X, np.take([0, 1, 3], y))
    assert extensions.adjacent_estimates(gap).missing["coef[0]"] == "absent_class"
