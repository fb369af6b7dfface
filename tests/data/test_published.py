"""Folders of published partitions give exactly the published rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from table_helpers import account, load_all, refusal, saved

from ordbench.data.splitting import split

rng = np.random.default_rng(0)
N = 40
ROWS = np.column_stack([rng.normal(size=(N, 2)).round(3), np.arange(N), rng.integers(1, 4, N)])
ROWS[1] = ROWS[0]
FRAME = (
    pd.DataFrame(ROWS, columns=["a", "b", "c", "grade"])
    .astype({"grade": int})
    .assign(c=lambda f: f.c / 7)
)
SPLITS = [np.split(rng.permutation(N), [30]) for _ in range(12)]
MASKS = [np.isin(np.arange(N), train) for train, _ in SPLITS]


def bare(frame, delimiter=" "):
    return frame.to_csv(sep=delimiter, header=False, index=False)


def weka(frame):
    head = "".join(f"@attribute {name} numeric\n" for name in "abc")
    return f"@relation toy\n{head}@attribute grade {{1,2,3}}\n@data\n{bare(frame, ',')}"


def pairs(pattern, write=bare, first=0):
    for i, rows in enumerate(SPLITS, first):
        for side, each in zip(("train", "test"), rows, strict=True):
            saved(write(FRAME.iloc[each]), pattern.format(side=side, i=i))


def beside(name, content, table="set/toy.csv"):
    saved(FRAME, table)
    saved(content if isinstance(content, str) else json.dumps(content), f"set/{name}")


def lines(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def orca():
    pairs("set/toy/matlab/{side}_toy.{i}", lambda frame: bare(frame).replace("\n", " \n"))
    pairs("set/toy/weka/{side}_toy-{i}.arff", weka)
    saved("About the data", "set/README.txt")


def scikit_learn_header():
    saved(f"{N},3,low,mid,high\n" + bare(FRAME.assign(grade=FRAME.grade - 1), ","), "set/toy.csv")
    saved(json.dumps([mask.tolist() for mask in MASKS]), "set/toy.masks.json")


LAYOUTS = {
    "ORCA": orca,
    "ARFF alone": lambda: pairs("set/toy/weka/{side}_toy-{i}.arff", weka),
    "CSV pairs": lambda: pairs("set/toy/{side}_toy_{i}.csv", lambda frame: bare(frame, ",")),
    "pairs with a header": lambda: pairs("set/toy-{side}-{i}.csv", lambda frame: frame, first=1),
    "a folder for each fold": lambda: pairs("set/toy/fold{i}/{side}.csv", lambda frame: frame),
    "masks": lambda: beside("toy.masks.json", [mask.tolist() for mask in MASKS]),
    "masks, and counts for a header": scikit_learn_header,
    "shared masks": lambda: beside(
        "train_masks.json",
        {f"toy_seed_{i}": mask.tolist() for i, mask in enumerate(MASKS)},
        "set/toy/toy.csv",
    ),
    "masks in columns": lambda: beside(
        "toy_test_masks.csv", pd.DataFrame(~np.array(MASKS).T).to_csv(index=False)
    ),
    "words in columns": lambda: beside("splits.csv", lines(np.where(MASKS, "train", "test").T)),
    "indices": lambda: beside("toy.splits.json", [{"test": test.tolist()} for _, test in SPLITS]),
    "indices from 1": lambda: beside(
        "toy_train_indices.txt", lines(train + 1 for train, _ in SPLITS)
    ),
}


def as_rows(numbers, y):
    return sorted(map(tuple, np.column_stack([numbers, y]).round(9)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_partition_i_is_seed_i(layout):
    LAYOUTS[layout]()
    [(name, table)] = load_all("set")
    assert (name, len(table.y), table.replicates(None), table.replicates(3)) == ("toy", N, 12, 3)
    for seed, published in enumerate(SPLITS):
        for part, rows in zip(split(table, 30, seed), published, strict=True):
            expected = as_rows(FRAME.iloc[rows, :3], FRAME.grade.iloc[rows] - 1)
            assert as_rows(table.X.numbers[part.rows], table.y[part.rows]) == expected
    assert "Published partitions: 12" in account(table)


def test_any_folder_of_one_data_set_can_be_named():
    orca()
    assert [load_all(path)[0][0] for path in ("set/toy", "set/toy/matlab", "set/toy/weka")] == [
        "toy"
    ] * 3


def test_a_tree_gives_each_data_set_a_name_of_its_own():
    for home in ("5bins/bank1-5", "5bins/stock", "10bins/stock"):
        pairs(f"set/{home}/matlab/{{side}}_{Path(home).name}.{{i}}")
    saved(FRAME[:30], "set/abalone10/train_abalone10.csv")
    saved(FRAME[30:], "set/abalone10/test_abalone10.csv")
    tables = dict(load_all("set"))
    assert list(tables) == ["10bins-stock", "5bins-stock", "abalone10", "bank1-5"]
    assert tables["abalone10"].single_test_set


def test_no_data_set_is_lost_to_its_name_or_its_neighbours():
    pairs("set/wheat-seed/{side}_wheat-seed.{i}")
    pairs("set/blood-test_{side}_{i}.csv")
    pairs("set/more/csv/{side}_one.{i}")
    pairs("set/more/two/{side}_two.{i}")
    beside("flat/masked.masks.json", [MASKS[0].tolist()], "set/flat/masked.csv")
    saved(FRAME, "set/flat/plain.csv")
    names = ["blood-test", "masked", "one", "plain", "two", "wheat-seed"]
    assert [name for name, _ in load_all("set")] == names
    saved(bare(FRAME), "set/half/train_half.0")
    assert "train_half.0 of half has no test file" in refusal("set", None)


def test_published_rows_keep_their_order_and_their_values():
    frame = FRAME.assign(c=np.arange(N), b=[1, 2, 3, 99] * 10)
    saved(bare(frame[:30]), "set/train_toy.0")
    saved(bare(frame[30:]), "set/test_toy.0")
    [(_, table)] = load_all("set")
    np.testing.assert_array_equal(table.X.numbers[split(table, 30, 0)[0].rows], frame.iloc[:30, :3])


def test_a_column_of_folds_and_a_named_target():
    beside("toy_folds.csv", "fold\n" + lines([i % 4 + 1] for i in range(N)))
    saved(FRAME[["grade", "a"]], "set/toy.csv")
    [(_, table)] = load_all("set", target="grade")
    assert [test.tolist() for _, test in table.splits] == [list(range(k, N, 4)) for k in range(4)]


def test_a_folder_of_plain_tables_is_split_at_random():
    saved(FRAME, "set/blood_test.csv")
    saved(FRAME, "set/other.csv")
    assert [(name, table.splits) for name, table in load_all("set")] == [
        ("blood_test", None),
        ("other", None),
    ]


def test_a_faulty_folder_is_named():
    Path("set").mkdir()
    assert "holds no data set" in refusal("set", None)
    orca()
    saved("1 2 lots 1\n" * 5, "set/toy/matlab/test_toy.3")
    assert "row 1 of test_toy.3" in refusal("set", None)
    Path("set/toy/matlab/test_toy.3").unlink()
    assert "train_toy.3 of toy has no test file" in refusal("set", None)
    Path("set/toy/matlab/train_toy.3").unlink()
    assert "up to 11, but not 3" in refusal("set", None)
    assert "needs a target" in refusal(saved(FRAME), None)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("toy.masks.json", [[True, False]], "a mask has 2 entries"),
        ("toy.indices.json", [[3, 4, 5]], '"train" or "test" in its name'),
        ("toy.splits.json", [{"test": [99]}], "rows from 0 to 39"),
        ("toy.splits.json", "{", "cannot read the splits"),
    ],
)
def test_a_faulty_file_of_splits_is_named(name, content, message):
    beside(name, content)
    assert message in refusal("set", None)
