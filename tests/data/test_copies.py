"""Copied rows stay together, and rows that match by chance do not."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.neighbors import KNeighborsClassifier
from table_helpers import account, load, with_noise

from ordbench.data.encoding import TableEncoder
from ordbench.data.loading import load_dataset
from ordbench.data.splitting import inner_folds, split


def noise(kind, seed, n=400):
    rng = np.random.default_rng(seed)
    X = {
        "measurements": lambda: rng.normal(size=(n, 5)).round(2),
        "one measurement": lambda: rng.normal(size=(n, 1)),
        "answers": lambda: rng.integers(1, 6, (n, 9)),
        "mixed": lambda: np.column_stack([rng.integers(0, 2, (n, 2)), rng.normal(size=n)]),
    }[kind]()
    return pd.DataFrame(X).add_prefix("x").assign(y=rng.integers(0, 3, n))


def nearest_neighbour_accuracy(table):
    scores = []
    for seed in range(10):
        train, test = split(table, table.training_size(), seed)
        encoder = TableEncoder().fit(table.features(train.rows))
        X, X_test = (encoder.transform(table.features(part.rows)) for part in (train, test))
        scores.append(
            KNeighborsClassifier(1).fit(X, table.y[train.rows]).score(X_test, table.y[test.rows])
        )
    return np.mean(scores)


@pytest.mark.parametrize("kind", ["measurements", "one measurement", "answers", "mixed"])
@pytest.mark.parametrize("n_copies", [40, 400])
def test_copies_in_noise_cannot_be_memorised(kind, n_copies):
    frame = noise(kind, 0)
    table = load(pd.concat([frame, frame[:n_copies]]))
    assert (table.groups[:n_copies] == table.groups[400:]).all()
    assert "are copies of others" in account(table)
    assert nearest_neighbour_accuracy(table) < 0.42


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n", [100, 3000])
@pytest.mark.parametrize("shape", ["even", "skewed", "correlated", "indicators", "single"])
def test_chance_repeats_stay_apart_though_the_features_fix_the_class(shape, n, seed):
    rng = np.random.default_rng(seed)
    X = {
        "even": lambda: rng.integers(0, 4, (n, 4)),
        "skewed": lambda: rng.poisson(0.4, (n, 6)),
        "correlated": lambda: (rng.normal(size=(n, 4)) + rng.normal(size=(n, 1))).round(),
        "indicators": lambda: np.eye(4)[rng.integers(0, 4, (n, 3))].reshape(n, 12),
        "single": lambda: rng.integers(0, 30, (n, 1)),
    }[shape]()
    score = X @ np.linspace(1, 2, X.shape[1])
    assert (
        load_dataset(X, np.digitize(score, np.quantile(score, [0.4, 0.7])), list("abc")).groups
        is None
    )


@pytest.mark.parametrize("name", ["era", "lev", "esl", "swd", "balance_scale"])
def test_classic_tables_with_repeated_features_are_split_by_row(name):
    X, y = getattr(pytest.importorskip("skordinal.datasets"), f"load_{name}")(return_X_y=True)
    assert load(pd.DataFrame(X).assign(y=y)).groups is None


def test_a_rare_class_does_not_make_chance_repeats_agree():
    rng = np.random.default_rng(0)
    frame = noise("measurements", 0)
    assert load(pd.concat([frame] * 2).assign(y=rng.random(800) < 0.04)).groups is None


def test_copies_join_the_groups_that_they_span():
    frame = noise("measurements", 0).assign(site=np.arange(400) // 10)
    table = load(pd.concat([frame, frame[:10].assign(site=39)]), group="site")
    assert table.groups[0] == table.groups[399] != table.groups[10]


def test_copies_in_a_sparse_matrix():
    X = scipy.sparse.random(100, 500, 0.05, format="csr", random_state=0)
    y = np.arange(100) % 3
    assert load_dataset(X, y, list("abc")).groups is None
    groups = load_dataset(scipy.sparse.vstack([X, X]), np.tile(y, 2), list("abc")).groups
    assert groups.tolist() == [*range(100)] * 2


def test_people_who_are_one_respondent_weighted_up_stay_together():
    table = load(with_noise(x=[0, 1, 2], wt=[1500, 2200, 900]), weights="wt")
    train, test = split(table, table.training_size(), 0)
    assert set(train.rows).isdisjoint(test.rows)


def test_copies_across_a_given_split_are_pointed_out():
    frame = noise("measurements", 0)
    assert "25% of test rows are copies" in account(load(frame[:300], test_data=frame[280:360]))


STAMPS = {
    "timestamp": lambda n: {"at": pd.date_range("2024-01-01", periods=n, freq="37min")},
    "seconds": lambda n: {"at": 1.7e9 + np.arange(n) * 61.5},
    "batch": lambda n: {"batch": np.where(np.arange(n) < 400, "one", "two")},
    "day and batch": lambda n: {
        "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n) // 9, "D"),
        "batch": np.arange(n) // 100,
    },
}


@pytest.mark.parametrize("kind", ["measurements", "answers"])
@pytest.mark.parametrize("stamp", STAMPS)
@pytest.mark.parametrize("n_copies", [40, 400])
def test_near_copies_stay_together(kind, stamp, n_copies):
    frame = noise(kind, 0)
    table = load(pd.concat([frame, frame[:n_copies]]).assign(**STAMPS[stamp](400 + n_copies)))
    assert (table.groups[:n_copies] == table.groups[400:]).all()
    assert table.groups.max() > 390


def test_near_copies_are_found_in_a_table_that_is_only_sampled():
    frame = noise("measurements", 0, 30_000)
    table = load(pd.concat([frame, frame[:2000]]).assign(batch=np.arange(32_000) // 30_000))
    assert (table.groups[:2000] == table.groups[30_000:]).all()


def test_under_time_no_copy_of_a_tested_row_trains():
    frame = noise("measurements", 0)
    twice = pd.concat([frame] * 2).sample(frac=1, random_state=0).assign(t=np.arange(800))
    table, source = load(twice.reset_index(drop=True), time="t"), twice.index.to_numpy()
    assert "are copies of others" in account(table)
    for seed in range(5):
        train, test = split(table, table.training_size(), seed)
        assert set(source[train.rows]).isdisjoint(source[test.rows])
        for fitted, held in inner_folds(table.y[train.rows], train, 3, 0):
            assert set(source[train.rows[fitted.rows]]).isdisjoint(source[train.rows[held.rows]])
