"""What pandas and scikit-learn objects declare is kept, and their settings change nothing."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from table_helpers import column, load, with_noise

from ordbench.data.encoding import TableEncoder
from ordbench.data.loading import load_dataset, read_new_rows
from ordbench.exceptions import UsageError

ROW = {"arm": "b", "noise": 0.5}  # not in the table's order
SPARSE = scipy.sparse.random(60, 5, 0.5, format="csr", random_state=0)


@pytest.mark.parametrize(
    "row", [ROW, pd.Series(ROW), [ROW], (pd.Series(ROW),), {"arm": ["b"], "noise": [0.5]}]
)
def test_one_new_row_in_any_container(row):
    new = read_new_rows(load(with_noise(arm="ab")).schema, row)
    assert (column(new, "arm"), column(new, "noise").tolist()) == (["b"], [0.5])


def test_a_series_named_as_the_only_feature_is_a_column():
    new = read_new_rows(load(with_noise()).schema, pd.Series([1.5, 2.5], name="noise"))
    assert column(new, "noise").tolist() == [1.5, 2.5]


@pytest.mark.parametrize("rows", [3, None, {"noise": [1, 2], "arm": ["a"]}])
def test_new_rows_that_are_no_table_are_refused(rows):
    with pytest.raises(UsageError, match="new rows"):
        read_new_rows(load(with_noise(arm="ab")).schema, rows)


def test_a_sparse_frame_stays_sparse_and_keeps_its_names():
    frame = pd.DataFrame(SPARSE.toarray(), columns=[*"abcde"]).astype(pd.SparseDtype(float, 0))
    table = load_dataset(frame, np.arange(60) % 3, list("abc"))
    assert table.column_names == [*"abcde"]
    for features in (table.X, read_new_rows(table.schema, frame[[*"edcba"]])):
        assert (TableEncoder("encoded").fit_transform(features) != SPARSE).nnz == 0


def test_an_ordered_category_reaches_a_frame_in_its_order():
    frame = with_noise(size=["mid", "low", None, "high"], arm="ab")
    frame["size"] = pd.Categorical(frame["size"], ["low", "mid", "high"], ordered=True)
    table = load(frame)
    found = TableEncoder("frame").fit_transform(table.X)
    assert found["size"].cat.ordered
    assert found["size"].cat.codes.tolist() == frame["size"].cat.codes.tolist()
    assert not found["arm"].cat.ordered
    assert table.digest() != load(frame.assign(size=frame["size"].cat.as_unordered())).digest()


def test_the_encoder_ignores_scikit_learns_output_setting():
    dense, sparse = load(with_noise(arm="ab")), load_dataset(SPARSE, np.arange(60) % 2, ["a", "b"])
    with sklearn.config_context(transform_output="pandas"):
        assert type(TableEncoder().fit_transform(dense.X)) is np.ndarray
        assert type(TableEncoder().fit(dense.X).transform(dense.X)) is np.ndarray
        assert scipy.sparse.issparse(TableEncoder().fit_transform(sparse.X))
