"""Refitting a study's method on all rows, and predicting new ones."""

import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import draw
from sklearn.linear_model import LogisticRegression, RidgeClassifier

import ordbench

SCALE = ["None", "Mild", "Severe"]
X, y = draw(0, n=340, classes=3, strength=2)
ALL = pd.DataFrame(
    {"age": 50 + 10 * X[:, 0], "dose": X[:, 1], "site": np.where(X[:, 2] > 0, "b", "a")}
)
OLD, NEW = ALL[:300].assign(pain=np.array(SCALE)[y[:300]]), ALL[300:]
STUDY = ["--data=old.csv", "--target=pain", f"--order={','.join(SCALE)}", "--seeds=10", "--no-html"]


def by_hand(**parameters):
    """The same model, fitted to the columns in their own units."""
    old, new = (each[["age", "dose"]].assign(b=each.site == "b") for each in (OLD, NEW))
    model = ordbench.CumulativeLink(**parameters).fit(old, y[:300])
    return np.array(SCALE)[model.predict(new)], model.predict_proba(new)


def predicted(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)


@pytest.mark.parametrize(("metric", "decision"), [("rps", "mode"), ("mae", "median")])
def test_the_command_predicts_a_file_in_any_form_with_the_suggested_method(cli, metric, decision):
    OLD.to_csv("old.csv", index=False)
    cli("run", *STUDY, "--plugins=class-prior,newton-logistic", f"--metric={metric}")
    NEW.assign(note="x")[["site", "note", "dose", "age"]].to_csv("new.csv", sep=";", decimal=",")
    table, (labels, probabilities) = (
        predicted(cli("predict", "--data=new.csv")),
        by_hand(decision=decision),
    )
    assert list(table) == ["prediction", "p_None", "p_Mild", "p_Severe"]
    assert (
        table.prediction.tolist()
        == labels.tolist()
        != by_hand(decision={"mode": "median", "median": "mode"}[decision])[0].tolist()
    )
    np.testing.assert_allclose(table.iloc[:, 1:], probabilities, atol=1e-9)


def test_no_row_is_dropped_and_a_changed_table_is_noted(cli):
    OLD.to_csv("old.csv", index=False)
    cli("run", *STUDY, "--plugins=newton-logistic")
    Path("new.csv").write_text("age,dose,site\n40,1,a\n,,\n55,NA,elsewhere\n40,1,A\n")
    result = cli("predict", "--data=new.csv")
    table = predicted(result)
    assert len(table) == 4
    assert table.iloc[0].tolist() == table.iloc[3].tolist()
    assert "elsewhere" in result.stderr
    assert "changed" not in result.stderr
    OLD[1:].to_csv("old.csv", index=False)
    assert "old has changed since the study" in cli("predict", "--data=new.csv").stderr
    Path("new.csv").write_text("age,site\n40,a\n")
    assert "lack the column dose" in cli("predict", "--data=new.csv", status=2).stderr
    assert (
        'did you mean "newton'
        in cli("predict", "--data=new.csv", "--method=newton", status=2).stderr
    )


def test_from_python_with_objects_and_the_labels_as_they_were_given():
    plugins = ["newton-logistic", {"ridge": RidgeClassifier(), "lr": LogisticRegression()}]
    results = ordbench.run(
        plugins=plugins, data=OLD.assign(pain=10 - y[:300]), target="pain", seeds=3
    )
    state = np.random.get_state()[1].tolist()  # noqa: NPY002
    model = pickle.loads(pickle.dumps(results.fit("newton-logistic")))
    assert np.random.get_state()[1].tolist() == state  # noqa: NPY002
    labels, probabilities = by_hand()
    assert model.predict(NEW).tolist() == [10 - SCALE.index(label) for label in labels]
    np.testing.assert_allclose(model.predict_proba(NEW), probabilities[:, ::-1], atol=1e-9)
    assert results.fit("ridge").predict_table(NEW).index.equals(NEW.index)
    with pytest.raises(ordbench.UsageError, match="no probabilities"):
        results.fit("ridge").predict_proba(NEW)


def test_where_nothing_is_suggested_a_method_must_be_named():
    noise = OLD.assign(pain=np.random.default_rng(0).permutation(y[:300]))
    results = ordbench.run(plugins="newton-logistic", data=noise, target="pain", seeds=10)
    with pytest.raises(ordbench.UsageError, match="name one with --method"):
        results.fit()
    assert len(results.fit("newton-logistic").predict(NEW)) == len(NEW)
    with pytest.raises(ordbench.UsageError, match="no real data"):
        ordbench.run(plugins="ovr", sizes=[50], seeds=1).fit()


def test_refitting_needs_only_the_method_named_and_says_if_that_has_changed(cli, write):
    source = "import ordbench\nclass M(ordbench.OneVsRest): pass\n"
    write("mine.py", source)
    OLD.to_csv("old.csv", index=False)
    cli("run", *STUDY, "--plugins=mine:M,newton-logistic")
    write("mine.py", source.replace("OneVsRest", "StackedBias"))
    assert "mine:M has changed" in cli("predict", "--data=old.csv", "--method=mine:M").stderr
    assert "not the stored scores" in cli("replay", "--method=mine:M").stderr
    Path("mine.py").unlink()
    assert "changed" not in cli("predict", "--data=old.csv", "--method=newton-logistic").stderr
