"""Each rule for splitting, and tuning folds that follow it."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as sk
from table_helpers import CASES, column, load, refusal, saved

from ordbench.data.splitting import Part, inner_folds, split
from ordbench.exceptions import Skip

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": rng.normal(size=400),
        "subject": rng.integers(0, 50, 400),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 90, 400), "D"),
        "y": [0] * 200 + [1] * 120 + [2] * 79 + [3],
    }
)


def whole_splits(table, seeds=None):
    return [split(table, table.training_size(), seed) for seed in range(table.replicates(seeds))]


def tuning_folds(table, train):
    return inner_folds(table.y[train.rows], train, 4, 0)


def test_splits_are_stratified_disjoint_and_nested():
    table, tested = load(FRAME), np.zeros(400)
    assert (table.training_size(), table.test_size(), table.replicates(None)) == (300, 100, 30)
    for seed, (train, test) in enumerate(whole_splits(table, 200)):
        assert sorted([*train.rows, *test.rows]) == list(range(400))
        np.testing.assert_allclose(np.bincount(table.y[train.rows]), [150, 90, 59, 1], atol=1.5)
        few, same = split(table, 40, seed)
        assert len(few.rows) == 40
        assert set(few.rows) < set(train.rows)
        assert (same.rows == test.rows).all()
        assert len(set(table.y[few.rows])) == 4
        tested[test.rows] += 1 / 200
    assert 0.12 < tested[:-1].min() < tested.max() < 0.38
    with pytest.raises(Skip, match="only 300 training rows"):
        split(table, 301, 0)


def test_tuning_folds_of_plain_rows_are_scikit_learns():
    y = rng.integers(0, 3, 90)
    expected = sk.StratifiedKFold(5, shuffle=True, random_state=7).split(y, y)
    for parts, rows in zip(
        inner_folds(y, Part(np.arange(90), None, None, None), 5, 7), expected, strict=True
    ):
        assert [part.rows.tolist() for part in parts] == [each.tolist() for each in rows]


@pytest.mark.parametrize("folds", [None, 4])
def test_a_groups_rows_stay_together_in_tuning_too(folds):
    table = load(FRAME, group="subject", folds=folds)
    assert table.column_names == ["x", "day"]
    subjects = FRAME.subject.to_numpy()
    for train, test in whole_splits(table, 5):
        assert set(subjects[train.rows]).isdisjoint(subjects[test.rows])
        assert abs(len(test.rows) - 100) < (40 if folds else 10)
        inner = tuning_folds(table, train)
        assert sorted(row for _, held in inner for row in held.rows) == list(range(len(train.rows)))
        for fitted, held in inner:
            assert set(subjects[train.rows[fitted.rows]]).isdisjoint(
                subjects[train.rows[held.rows]]
            )


def test_cross_validation_tests_each_row_once_in_each_repeat():
    table = load(FRAME, folds=5)
    assert (table.replicates(None), table.replicates(2), table.training_size()) == (5, 10, 320)
    tests = [test.rows for _, test in whole_splits(table, 2)]
    for repeat in (tests[:5], tests[5:]):
        assert sorted(np.concatenate(repeat)) == list(range(400))
        assert all(np.bincount(table.y[rows])[:2].tolist() == [40, 24] for rows in repeat)
    assert set(tests[0]) != set(tests[5])
    assert "more than the 50 groups" in refusal(FRAME, folds=51, group="subject")


@pytest.mark.parametrize("options", [{}, {"folds": 3}, {"folds": sk.TimeSeriesSplit(3, gap=15)}])
def test_no_training_row_is_later_than_a_row_that_scores_it(options):
    table, days = load(FRAME, time="day", **options), FRAME.day.to_numpy()
    assert table.column_names == ["x", "subject"]
    assert table.replicates(None) == (3 if options else 10)
    for seed in range(table.replicates(None)):
        for n in (50, table.training_size()):
            train, test = split(table, n, seed)
            assert pd.Index(days[train.rows]).is_monotonic_increasing
            assert days[train.rows].max() < days[test.rows].min()
            for fitted, held in tuning_folds(table, train):
                assert days[train.rows[fitted.rows]].max() < days[train.rows[held.rows]].min()


def test_time_tests_the_latest_rows_and_leaves_their_groups_out_of_training():
    tested = np.concatenate([test.rows for _, test in whole_splits(load(FRAME, time="day"))])
    assert sorted(tested) == FRAME.index[FRAME.day >= FRAME.day[tested].min()].tolist()
    assert abs(len(tested) - 100) < 6
    for train, test in whole_splits(load(FRAME, time="day", group="subject")):
        assert set(train.groups).isdisjoint(test.groups)


@pytest.mark.parametrize(
    "times",
    [
        ["2019Q4", "2020Q1"],
        ["2020-9", "2020-10"],
        ["31/12/2019", "01/02/2020"],
        [9, 10],
        ["9:30", "10:00"],
    ],
)
def test_two_times_give_one_test_set(times):
    table = load(saved(FRAME.assign(day=times * 200)), time="day")
    assert table.single_test_set
    assert table.splits[0][1].tolist() == list(range(1, 400, 2))


def test_a_time_must_be_known_and_ordered():
    assert "must hold dates or numbers" in refusal(
        FRAME.assign(day=["May", "June"] * 200), time="day"
    )
    assert "is empty in row 7" in refusal(
        FRAME.assign(day=FRAME.day.mask(FRAME.index == 7)), time="day"
    )
    assert "later than a test row" in refusal(FRAME, time="day", folds=sk.KFold(3))


@pytest.mark.parametrize(
    ("splitter", "group"),
    [
        (sk.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), None),
        (sk.GroupKFold(4), "subject"),
        (sk.TimeSeriesSplit(3), None),
    ],
)
def test_a_splitter_gives_its_own_splits(splitter, group):
    expected = list(splitter.split(FRAME, FRAME.y, FRAME[group] if group else None))
    for folds in (splitter, expected):
        table = load(FRAME, folds=folds, group=group)
        found = [{frozenset(test.rows) for _, test in whole_splits(table)}]
        assert found == [{frozenset(test) for _, test in expected}]
        assert (table.times is not None) == isinstance(splitter, sk.TimeSeriesSplit)


def test_a_splitter_that_cannot_serve_is_refused():
    assert "name the column with group=" in refusal(FRAME, folds=sk.GroupKFold(3))
    assert "a group in both" in refusal(FRAME, folds=sk.KFold(3), group="subject")
    assert "give only one" in refusal(FRAME, folds=3, test_data=FRAME)


def test_fixed_splits_count_the_rows_of_the_table_as_given():
    frame = FRAME.assign(y=FRAME.y.where(FRAME.index != 0))
    table = load(frame, splits=[{"test": [0, 1, 399]}, {"train": [5, 300, 6], "test": [7]}])
    (_, first), second = whole_splits(table)
    assert table.source_rows[first.rows].tolist() == [1, 399]
    assert [table.source_rows[part.rows].tolist() for part in second] == [[5, 300, 6], [7]]
    assert (table.replicates(1), table.replicates(10**9)) == (1, 2)
    table = load(frame, folds=sk.PredefinedSplit(np.where(FRAME.index == 9, 0, -1)))
    assert table.source_rows[table.splits[0][1]].tolist() == [9]
    assert "both" in refusal(FRAME, splits=[{"train": [1, 2], "test": [2]}])
    assert "0 to 399" in refusal(FRAME, splits=[{"test": [400]}])


def test_a_test_file_is_read_by_its_own_conventions():
    test = FRAME[300:][::-1]
    saved(
        test[["y", "day", "x", "subject"]].to_csv(sep=";", decimal=",", quoting=1, index=False),
        "test.csv",
    )
    FRAME[:300].to_parquet("train.parquet")
    table = load("train.parquet", test_data="test.csv")
    assert table.single_test_set
    [(train, held)] = whole_splits(table, 30)
    assert train.rows.tolist() == list(range(300))
    assert table.y[held.rows].tolist() == test.y.tolist()
    np.testing.assert_array_equal(column(table, "x")[held.rows], test.x)
    np.testing.assert_array_equal(column(table, "day")[held.rows], column(load(test), "day"))


def test_a_faulty_test_file_is_named():
    saved(FRAME[:300], "train.csv")
    for test, message in [
        (FRAME.drop(columns="y"), "use ordbench predict"),
        (FRAME.drop(columns="x"), 'test.csv has no column "x"'),
        (FRAME.assign(x="lots")[:5], "row 2 of test.csv"),
    ]:
        assert message in refusal("train.csv", test_data=saved(test, "test.csv"))


@pytest.mark.parametrize("folds", [None, 5])
def test_a_frequency_table_is_split_as_its_people_would_be(folds):
    counts, order = pd.read_csv(CASES / "counts.csv"), "worse,same,better"
    cell = counts.index.repeat(counts.Freq).to_numpy()
    table = load(counts, "outcome", order=order, weights="Freq", folds=folds)
    people = load(counts.loc[cell].drop(columns="Freq"), "outcome", order=order, folds=folds)
    assert table.training_size() + table.test_size() == 360
    for n in (30, table.training_size()):
        for part, expected in zip(split(table, n, 3), split(people, n, 3), strict=True):
            np.testing.assert_array_equal(
                part.rows.repeat(part.weights.astype(int)), np.sort(cell[expected.rows])
            )
    train = split(table, table.training_size(), 0)[0]
    tested = np.zeros(len(train.rows))
    for fitted, held in tuning_folds(table, train):
        assert fitted.weights.sum() + held.weights.sum() == train.weights.sum()
        tested[held.rows] += held.weights
    np.testing.assert_array_equal(tested, train.weights)


def test_sampling_weights_go_with_their_rows():
    weights = np.append(0, rng.random(399) + 0.5)
    table = load(FRAME.assign(w=weights), weights="w")
    train, test = split(table, table.training_size(), 0)
    assert sorted(table.source_rows[[*train.rows, *test.rows]]) == list(range(1, 400))
    np.testing.assert_array_equal(train.weights, weights[table.source_rows[train.rows]])
    assert '"-1" in row 0' in refusal(FRAME.assign(w=-1), weights="w")


def test_the_digest_follows_the_rule():
    frame = FRAME.assign(w=1.5)
    rules = [
        {},
        {"test_fraction": 0.3},
        {"folds": 4},
        {"time": "day"},
        {"group": "subject"},
        {"weights": "w"},
    ]
    assert len({load(frame, features="x", **rule).digest() for rule in rules}) == len(rules)
