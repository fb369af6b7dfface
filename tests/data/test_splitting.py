"""Splits, and what is learnt on them."""

import numpy as np
import pandas as pd
import pytest

import ordbench
from ordbench.data.loading import load_table
from ordbench.data.splitting import encode, split_rows
from ordbench.harness.study import make_study

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": np.where(rng.random(400) < 0.1, np.nan, rng.normal(size=400)),
        "kind": rng.choice(["a", "b", "c", None], 400),
        "subject": rng.integers(0, 50, 400),
        "y": [0] * 200 + [1] * 120 + [2] * 79 + [3],
    }
)


def load(frame=FRAME, **options):
    return load_table(make_study({"data": frame, "target": "y"} | options).data[0])


def test_splits_are_stratified_disjoint_and_nested():
    table, tested = load(), np.zeros(400)
    for seed in range(200):
        train, test = split_rows(table, 0.25, 300, seed)
        assert sorted([*train, *test]) == list(range(400))
        np.testing.assert_allclose(np.bincount(table.y[train]), [150, 90, 59, 1], atol=1.5)
        few, same = split_rows(table, 0.25, 40, seed)
        assert set(few) < set(train)
        assert (same == test).all()
        assert len(set(table.y[few])) == 4
        tested[test] += 1 / 200
    assert 0.12 < tested[:-1].min() < tested.max() < 0.38


def test_a_groups_rows_stay_together():
    table = load(group="subject")
    assert table.X.numbers.shape[1] == 1
    for seed in range(20):
        train, test = split_rows(table, 0.25, 300, seed)
        assert set(FRAME.subject[train]).isdisjoint(FRAME.subject[test])
        assert abs(len(test) - 100) < 10


def test_extreme_values_in_test_rows_change_nothing_that_was_learnt():
    train, test = split_rows(load(), 0.25, 300, 0)
    changed = FRAME.copy()
    changed.loc[test[:30], ["x", "kind", "subject"]] = [1e12, "Aardvark", -1000]
    assert (split_rows(load(changed), 0.25, 300, 0)[0] == train).all()
    before, after = (encode(load(frame), train, test) for frame in (FRAME, changed))
    np.testing.assert_array_equal(after[0], before[0])
    np.testing.assert_array_equal(after[1][30:], before[1][30:])
    filled = FRAME.x.fillna(FRAME.x[train].median())
    expected = (filled[test] - filled[train].mean()) / filled[train].std(ddof=0)
    np.testing.assert_allclose(before[1][:, 0], expected)


def test_fixed_splits_count_the_rows_of_the_table_as_given():
    frame = FRAME.assign(y=FRAME.y.where(FRAME.index != 0))
    table = load(frame, splits=[{"test": [0, 1, 399]}, {"train": [5, 300, 6], "test": [7]}])
    assert split_rows(table, 0.25, 200, 0)[1].tolist() == [0, 398]
    assert [rows.tolist() for rows in split_rows(table, 0.25, 200, 1)] == [[4, 299, 5], [6]]
    for split, message in [({"train": [1, 2], "test": [2]}, "both"), ({"test": [400]}, "0 to 399")]:
        with pytest.raises(ordbench.UsageError, match=message):
            load(splits=[split])


def test_rare_classes_and_unseen_categories_break_no_method(cli):
    FRAME.assign(kind=FRAME.kind.mask(FRAME.index == 9, "once")).to_csv("t.csv", index=False)
    result = cli("run", "--data=t.csv", "--target=y", "--sizes=20,300", "--seeds=8", "--no-html")
    assert "400 rows; y, lowest first: 0 (200), 1 (120), 2 (79), 3 (1)" in result.stderr
    assert "ecovery" not in result.stdout.replace("left out of recovery", "")
    results = ordbench.read_results("ordbench-results")
    assert (results.table("outcomes").scored == 8).all()
    assert "recovery" not in results.tables
    assert "no true parameters" in cli("report", "--table=recovery", status=2).stderr


def test_a_warning_names_the_users_column():
    frame = FRAME.assign(kind=np.where(FRAME.index < 30, "Rare", FRAME.kind))
    fits = ordbench.run(plugins="newton-logistic", data=frame, target="y", seeds=1).table("fits")
    assert "separation by column kind=rare:" in fits.message[0]


def test_several_tables_in_one_study():
    tables = [FRAME, {"path": FRAME, "target": "subject", "bins": 3, "name": "other"}]
    results = ordbench.run(plugins="ovr", data=tables, target="y", seeds=1)
    assert results.table("fits").dataset.tolist() == ["data", "other"]
