"""What the trees add. Input handling is tested beside the additive model, which shares it."""

import pickle
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ordbench import AdditiveSplines, Skip, StackedBoosting
from ordbench.estimators.boosting import ensemble, stacking, trees

CUTPOINTS = np.array([-1.5, 0, 1.5])


def draw(n, log_odds, p=4, seed=0):
    """Give rows, classes, and the true P(y <= k), whose log odds are a function of the rows."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1.5, 1.5, (n, p))
    truth = expit(log_odds(X))
    return X, (rng.random((n, 1)) > truth).sum(axis=1), truth


def interaction(X, cutpoints=CUTPOINTS):
    return cutpoints - (X[:, [0]] + 2 * X[:, [1]] * X[:, [2]])


def changing_spread(X):
    return CUTPOINTS * np.exp(X[:, [0]])


def distance(model, X, truth):
    return ((model.predict_cumulative(X) - truth) ** 2).mean()


@pytest.mark.parametrize("log_odds", [interaction, changing_spread])
@pytest.mark.parametrize("times", [None, np.arange(2500)])
def test_it_learns_what_the_additive_model_cannot(log_odds, times):
    X, y, _ = draw(2500, log_odds)
    new, _, truth = draw(1000, log_odds, seed=1)
    model, additive = StackedBoosting().fit(X, y, times=times), AdditiveSplines().fit(X, y)
    assert distance(model, new, truth) < distance(additive, new, truth) / 3


def test_where_the_linear_model_is_true_it_mostly_keeps_no_trees():
    without = 0
    for seed in range(10):
        X, y, _ = draw(1000, lambda X: CUTPOINTS - X[:, [0]] + X[:, [1]], seed=seed)
        model, additive = StackedBoosting().fit(X, y), AdditiveSplines().fit(X, y)
        if not model.n_rounds_:
            without += 1
            assert model.tree_share_ == 0
            np.testing.assert_array_equal(model.predict_proba(X), additive.predict_proba(X))
        assert distance(model, X, additive.predict_cumulative(X)) < 0.001
    assert without >= 7


def test_a_table_of_counts_gives_its_shares_though_they_are_not_additive():
    cells = pd.DataFrame({"arm": list("AAABBB"), "site": list("xyzxyz")})
    counts = np.array([[48, 9, 3], [20, 20, 20], [3, 9, 48], [3, 9, 48], [20, 20, 20], [48, 9, 3]])
    table = cells.loc[cells.index.repeat(3)]
    model = StackedBoosting().fit(table, np.tile([0, 1, 2], 6), counts.ravel())
    np.testing.assert_allclose(model.predict_proba(cells), counts / 60, atol=0.07)


def test_it_splits_on_gaps_and_on_unordered_levels():
    rng = np.random.default_rng(0)
    level, gap = rng.integers(12, size=3000), rng.random(3000) < 0.5
    table = pd.DataFrame({"level": pd.Categorical(level), "x": np.where(gap, np.nan, 1.0)})
    truth = expit(CUTPOINTS - np.where((level % 2 == 0) == gap, 2, -2)[:, None])
    model = StackedBoosting().fit(table, (rng.random((3000, 1)) > truth).sum(axis=1))
    assert distance(model, table, truth) < 0.003  # the class shares have 0.1


def test_a_thousand_classes_cost_the_trees_no_more_rows_than_four(monkeypatch):
    def log_odds(X):
        return interaction(X, np.linspace(-4, 4, 999))

    sizes = []
    monkeypatch.setattr(trees, "stack", lambda *a: sizes.append(len(a[2])) or stacking.stack(*a))
    X, y, _ = draw(8000, log_odds)
    model = StackedBoosting().fit(X, y)
    assert max(sizes) < 3 * len(X)
    new, _, truth = draw(500, log_odds, seed=1)
    truth = truth[:, model.order_[:-1]]
    assert distance(model, new, truth) < distance(AdditiveSplines().fit(X, y), new, truth) / 8
    assert model.predict_proba(new).min() > 0


def test_the_plan_for_large_tables_learns_too_and_keeps_a_class_of_one_row(monkeypatch):
    monkeypatch.setattr(ensemble, "MANY_ROWS", 1000)
    X, y, truth = draw(5000, interaction)
    y[0] = 4
    model = StackedBoosting().fit(X, y)
    assert ((model.predict_cumulative(X)[:, :3] - truth) ** 2).mean() < 0.01
    assert 0 < model.predict_proba(X)[:, 4].mean() < 0.005


def test_in_time_order_later_classes_do_not_reach_an_earlier_folds_predictions(monkeypatch):
    X, y, _ = draw(1200, interaction)
    X[:, 3] = np.arange(1200)
    seen, make = defaultdict(list), ensemble.Grower

    def spy(rows, columns, below, weights, start, settings, rng, held_out=None):
        fitted = rows.X[weights > 0, 3]
        if held_out is None:
            seen["final"].append(len(fitted))
        else:
            assert fitted.max() < rows.X[held_out.rows, 3].min()
            seen[fitted.max()].append(start.scores[np.argsort(rows.X[:, 3])])
        return make(rows, columns, below, weights, start, settings, rng, held_out)

    monkeypatch.setattr(ensemble, "Grower", spy)
    StackedBoosting().fit(X, y, times=X[:, 3])
    assert set(seen.pop("final")) == {1200}
    StackedBoosting().fit(X, np.r_[y[:1000], 3 - y[1000:]], times=X[:, 3])
    for latest in (599, 799, 999):
        np.testing.assert_allclose(*seen[latest], atol=1e-9)


def test_the_seed_matters_and_the_number_of_threads_does_not():
    X, y, _ = draw(6000, interaction)
    one, two, other = (
        StackedBoosting(**each).fit(X, y).predict_proba(X)
        for each in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    np.testing.assert_array_equal(one, two)
    assert abs(one - other).max() > 0.01


def test_the_trees_run_once_for_the_same_rows_and_again_for_changed_ones(monkeypatch):
    X, y, _ = draw(800, interaction)
    model = StackedBoosting().fit(X, y)
    size, calls, corrections = len(pickle.dumps(model)), [], ensemble.Ensemble.corrections
    monkeypatch.setattr(
        ensemble.Ensemble, "corrections", lambda *a: calls.append(1) or corrections(*a)
    )
    model.predict(X)
    first = model.predict_proba(X)
    assert len(calls) == 1
    X[:] = X[::-1]
    np.testing.assert_allclose(model.predict_proba(X), first[::-1])
    assert len(pickle.dumps(model)) == size
    assert (model.fit(X, 3 - y[::-1]).predict_proba(X) - first[::-1]).max() > 0.5


def test_without_lightgbm_the_method_is_skipped_with_the_cure(monkeypatch):
    class NoOpenMP:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("Library not loaded: @rpath/libomp.dylib")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [NoOpenMP(), *sys.meta_path])
    with pytest.raises(Skip, match=r"brew install libomp.*libomp\.dylib") as caught:
        StackedBoosting().fit([[0], [1]], [0, 1])
    assert isinstance(caught.value, ImportError)


def test_registering_the_plugins_does_not_load_lightgbm():
    code = (
        "import sys; from ordbench.plugins.flexible import ordbench_methods as methods;"
        "print(*[each.name for each in methods() if each.factory()], 'lightgbm' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == ["splines", "stacked-boosting", "False"]


@pytest.mark.parametrize("setting", [{"n_jobs": 0}, {"decision": "mean"}, {"order": "abc"}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
        StackedBoosting(**setting).fit([[0], [1]], [0, 1])
