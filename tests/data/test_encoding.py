"""What is learnt from training rows, and what each kind of method is given."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from table_helpers import load

import ordbench
from ordbench.data.encoding import TableEncoder
from ordbench.data.loading import load_dataset
from ordbench.exceptions import Skip

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": np.where(rng.random(400) < 0.1, np.nan, rng.normal(5, 2, 400)),
        "kind": rng.choice(["a", "B", "c", None], 400, p=[0.4, 0.2, 0.2, 0.2]),
        "smokes": rng.choice(["yes", "no", None], 400),
        "remark": [f"this is remark number {i}" if i % 5 else None for i in range(400)],
        "y": rng.integers(0, 3, 400),
    }
)
TRAIN, TEST = np.arange(300), np.arange(300, 400)


def encoded(frame, kind="scaled"):
    table = load(frame)
    encoder = pickle.loads(pickle.dumps(TableEncoder(kind).fit(table.features(TRAIN))))
    return pd.DataFrame(
        encoder.transform(table.features(np.arange(400))), columns=encoder.get_feature_names_out()
    )


def test_numbers_are_filled_and_scaled_by_the_training_rows():
    filled = FRAME.x.fillna(FRAME.x[TRAIN].median())
    np.testing.assert_allclose(encoded(FRAME, "encoded").x, filled)
    np.testing.assert_allclose(
        encoded(FRAME).x, (filled - filled[TRAIN].mean()) / filled[TRAIN].std(ddof=0)
    )


def test_test_rows_change_nothing_that_was_learnt():
    changed = FRAME.copy()
    changed.loc[TEST[:30], ["x", "kind"]] = [1e12, "Aardvark"]
    pd.testing.assert_frame_equal(encoded(changed).drop(TEST[:30]), encoded(FRAME).drop(TEST[:30]))
    assert not encoded(changed).filter(like="kind").loc[TEST[:30]].any(axis=None)


def test_gaps_of_every_kind_reach_the_model():
    X = encoded(
        FRAME.assign(twin=FRAME.x**2, rare=np.where(FRAME.index == 3, np.nan, rng.random(400)))
    )
    assert list(X.filter(like="(missing)")) == ["x=(missing)", "smokes=(missing)", "kind=(missing)"]
    for name in ("x", "smokes", "kind"):
        assert (X[f"{name}=(missing)"] == FRAME[name].isna()).all()


def test_a_frame_keeps_names_categories_text_and_gaps():
    X = encoded(FRAME, "frame")
    assert list(X) == ["x", "kind", "smokes", "remark"]
    np.testing.assert_array_equal(X.x, FRAME.x)
    assert X.kind.cat.categories.tolist() == ["a", "B", "c"]
    assert (X.kind.astype(object).fillna("") == FRAME.kind.fillna("")).all()
    assert X.remark.tolist() == FRAME.remark.fillna("").tolist()
    with pytest.raises(Skip, match="free text"):
        encoded(FRAME[["remark", "y"]])


def test_a_weight_counts_as_that_many_rows():
    table, weights = load(FRAME), rng.integers(1, 5, 60)
    weighted = TableEncoder().fit(
        table.features(np.arange(60)), sample_weight=weights.astype(float)
    )
    repeated = TableEncoder().fit(table.features(np.arange(60).repeat(weights)))
    np.testing.assert_allclose(
        *(each.transform(table.features(TEST)) for each in (weighted, repeated)), atol=1e-12
    )


@pytest.mark.parametrize("kind", ["scaled", "encoded", "frame"])
def test_a_sparse_matrix_stays_sparse_and_uncentred(kind):
    X = scipy.sparse.random(400, 30, 0.1, format="csc", random_state=0)
    table = load_dataset(X, FRAME.y, list("abc"))
    found = TableEncoder(kind).fit(table.features(TRAIN)).transform(table.features(TEST))
    scale = X.toarray()[TRAIN].std(axis=0) if kind == "scaled" else 1
    np.testing.assert_allclose(found.toarray(), X.toarray()[TEST] / scale)


@pytest.mark.parametrize("j", range(4))
def test_shuffling_moves_one_column_alone(j):
    order = np.random.default_rng(1).permutation(100)
    features = load(FRAME).features(TEST)
    before, after = (
        TableEncoder("frame").fit_transform(each)
        for each in (features, features.shuffled(j, np.random.default_rng(1)))
    )
    pd.testing.assert_frame_equal(
        after, before.assign(**{before.columns[j]: before.iloc[order, j].values})
    )
    X = scipy.sparse.random(100, 4, 0.3, random_state=0)
    expected = X.toarray()
    expected[:, j] = expected[order, j]
    sparse = load_dataset(X, FRAME.y[:100], list("abc")).features(np.arange(100))
    np.testing.assert_array_equal(
        sparse.shuffled(j, np.random.default_rng(1)).numbers.toarray(), expected
    )


def test_rare_classes_and_unseen_categories_break_no_method(cli):
    frame = FRAME.assign(
        kind=FRAME.kind.mask(FRAME.index == 9, "once"), y=FRAME.y.mask(FRAME.index == 5, 3)
    )
    frame.to_csv("t.csv", index=False)
    methods = "--plugins=ovr,cumulative-binary,newton-logistic,multinomial"
    result = cli(
        "run", "--data=t.csv", "--target=y", "--sizes=20,300", "--seeds=8", methods, "--no-html"
    )
    assert "400 rows; y, lowest first: 0 (" in result.stderr
    assert (ordbench.read_results("ordbench-results").table("outcomes").scored == 8).all()


def test_a_warning_names_the_users_column():
    frame = FRAME.assign(kind=FRAME.kind.mask((FRAME.y == 0) & (FRAME.index < 90), "Rare"))
    fits = ordbench.run(plugins="newton-logistic", data=frame, target="y", seeds=1).table("fits")
    assert "separation by column kind=rare" in fits.message[0]


def test_several_tables_in_one_study():
    tables = [FRAME, {"path": FRAME, "target": "x", "bins": 3, "name": "other"}]
    results = ordbench.run(plugins="ovr", data=tables, target="y", seeds=1)
    assert results.table("fits").dataset.unique().tolist() == ["data", "other"]
