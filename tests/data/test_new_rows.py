"""New rows are read as the study's table was, and none is dropped."""

import pickle

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.sparse
from table_helpers import CASES, column, load, saved, with_noise

from ordbench.data.encoding import TableEncoder
from ordbench.data.loading import load_dataset, read_new_rows
from ordbench.exceptions import UsageError

FRAME = with_noise(
    60,
    age=[30, 45, None, 71, 52],
    city=["Oslo", "Rome", "None"],
    zone=[1, 2, 3, 4],
    member=["yes", "no"],
    rated=["1 (poor)", "2", "3 (great)"],
    joined=list(pd.date_range("2020-01-20", periods=31)),
)


def table():
    return load(saved(FRAME, "first.csv"), categorical="zone")


def stored(method, name):
    getattr(FRAME, method)(name, index=False)
    return name


SOURCES = {
    "frame": lambda: FRAME.assign(zone=FRAME.zone.astype(float), member=FRAME.member == "yes"),
    "reordered, with no target": lambda: saved(
        FRAME[FRAME.columns[::-1]].drop(columns="y").assign(extra="x")
    ),
    "semicolons": lambda: saved(
        "A title\n" + FRAME.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y").upper()
    ),
    "blank lines": lambda: saved(FRAME.to_csv(index=False).replace("\n", "\n\n \n", 3)),
    "empty target": lambda: saved(FRAME.assign(y=None)),
    "xlsx": lambda: stored("to_excel", "new.xlsx"),
    "parquet": lambda: stored("to_parquet", "new.parquet"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_the_same_rows_give_the_same_features(name):
    first = table()
    new = read_new_rows(pickle.loads(pickle.dumps(first.schema)), SOURCES[name]())
    np.testing.assert_array_equal(new.numbers, first.X.numbers)
    np.testing.assert_array_equal(new.codes, first.X.codes)


@pytest.mark.parametrize("row", range(5))
def test_a_single_row_is_enough(row):
    first = table()
    new = read_new_rows(first.schema, saved(FRAME[row : row + 1]))
    np.testing.assert_array_equal(new.numbers, first.X.numbers[[row]])
    np.testing.assert_array_equal(new.codes, first.X.codes[[row]])


def test_empty_rows_and_unseen_categories_are_kept_and_reported():
    first, rows = table(), FRAME[:3].assign(city=["Lima", "Rome", "Oslo"]).reindex([0, 9, 1, 2, 8])
    new = read_new_rows(first.schema, saved(rows))
    assert column(new, "city") == [None, None, "Rome", "Oslo", None]
    assert "city: 1 row has a category that is new (Lima)" in new.notes
    assert np.isfinite(TableEncoder().fit(first.X).transform(new)).all()


def test_what_the_first_file_settled_holds_for_the_next():
    text = "x;day;y\n" + "".join(f"{i},25;{i + 10}/01/1970;{i % 2}\n" for i in range(12))
    schema = load(saved(text)).schema
    assert read_new_rows(schema, saved("day;x\n01/02/1970;1.500\n")).numbers.tolist() == [
        [1500, 31]
    ]
    assert read_new_rows(schema, saved("day,x\n01/13/1970,1.500\n")).numbers.tolist() == [[1.5, 12]]
    with pytest.raises(UsageError, match="--decimal"):
        read_new_rows(schema, saved('day,x\n1970-01-01,"1,500"\n'))
    assert read_new_rows(schema, "table.csv", decimal=".").numbers[0, 0] == 1500


def test_missing_codes_carry_over_and_new_ones_stop():
    rows = pd.DataFrame({"age": [999, 40], "sleep": [7, 8]})
    for first in (
        load(CASES / "labelled.sav", "trust"),
        load(CASES / "missing-codes.csv", "trust", missing="-9,98,99,999"),
    ):
        np.testing.assert_array_equal(
            column(read_new_rows(first.schema, rows), "age"), [np.nan, 40]
        )
    schema = load(CASES / "spaces.txt", "g").schema
    with pytest.raises(UsageError, match="--missing=999"):
        read_new_rows(schema, rows)
    assert np.isnan(read_new_rows(schema, rows, missing=["999"]).numbers[0, 0])
    assert read_new_rows(schema, rows.assign(age=99)).numbers[0, 0] == 99


def test_codes_and_their_labels_stand_for_each_other():
    labels = {"area": {1: "West", 2: "East"}}
    pyreadstat.write_sav(with_noise(area=[1, 2]), "t.sav", variable_value_labels=labels)
    rows = pd.DataFrame({"noise": 0, "area": ["1", "east"]})
    assert column(read_new_rows(load("t.sav").schema, rows), "area") == ["West", "East"]
    schema = load(with_noise(area=["East", "West"])).schema
    assert column(read_new_rows(schema, "t.sav"), "area")[:2] == ["West", "East"]


@pytest.mark.parametrize("text", ["76 5.2\n56 6.4\n", "76 5.2 3\n56 6.4 1\n"])
def test_rows_with_no_header_follow_the_first_files_columns(text):
    schema = load(CASES / "no-header-spaces.0", "3", no_header=True).schema
    assert read_new_rows(schema, saved(text)).numbers.tolist() == [[76, 5.2], [56, 6.4]]


@pytest.mark.parametrize("text", ["5,3,7.5\n", "1,2,9.5\n4,5,6.5\n", "3,1,2\n4,1,2\n"])
def test_no_first_row_is_lost_to_a_header(text):
    schema = load(CASES / "no-header-wrong-column.csv", "4", no_header=True).schema
    assert len(read_new_rows(schema, saved(text))) == text.count("\n")


def test_numbered_columns_do_not_shift_or_add_a_row():
    schema = load(CASES / "no-header-spaces.0", "3", no_header=True).schema
    frame = pd.DataFrame([[76, 5.2, 3]])
    assert read_new_rows(schema, frame).numbers.tolist() == [[76, 5.2]]
    with pytest.raises(UsageError, match="--header-row 1"):
        read_new_rows(schema, saved(frame))
    assert read_new_rows(schema, "table.csv", header_row=1).numbers.tolist() == [[76, 5.2]]


def test_one_column_with_gaps_and_decimal_commas():
    schema = load(with_noise()).schema
    np.testing.assert_array_equal(
        read_new_rows(schema, saved("noise\n1,5\n\n2,25\n")).numbers.T, [[1.5, np.nan, 2.25]]
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FRAME.drop(columns=["age", "city"]), "lack the columns age, city"),
        (FRAME.assign(age="old"), '"age" has "old" in row 2, where a number is needed'),
        (FRAME.assign(member="maybe"), "where yes or no is needed"),
        (FRAME.assign(joined=43850), "where a date is needed"),
        (FRAME.assign(age="45%"), "% sign in one file"),
    ],
)
def test_what_cannot_be_read_is_named(rows, message):
    with pytest.raises(UsageError, match=message):
        read_new_rows(table().schema, saved(rows))


def test_a_data_set_plugin_takes_matrices():
    X, y = np.random.default_rng(0).random((20, 3)), np.arange(20) % 2
    X[:, 1] = 1
    np.testing.assert_array_equal(
        read_new_rows(load_dataset(X, y, ["a", "b"]).schema, X).numbers, X[:, ::2]
    )
    schema = load_dataset(scipy.sparse.csr_matrix(X), y, ["a", "b"]).schema
    np.testing.assert_array_equal(read_new_rows(schema, X).numbers.toarray(), X)
    with pytest.raises(UsageError, match="3 columns"):
        read_new_rows(schema, X[:, :2])
