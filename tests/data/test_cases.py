"""Small files of kinds that are easily misread, each with its right result."""

import pytest
from table_helpers import CASES, account, load, pasted, refusal

CODES = {"missing": "-9,98,99,999"}
AGE_SLEEP = ["age", "sleep"]


@pytest.mark.parametrize(
    ("file", "target", "options", "rows", "classes", "features"),
    [
        ("none-label.csv", "pain", {"order": "None,Mild,Moderate,Severe"}, 60, 4, AGE_SLEEP),
        ("none-count-target.csv", "falls", {"order": "None,1,2,3"}, 60, 4, AGE_SLEEP),
        ("none-count-target.csv", "falls", {"missing": "falls:None"}, 45, 3, AGE_SLEEP),
        ("missing-codes.csv", "trust", CODES, 53, 5, AGE_SLEEP),
        ("labelled.sav", "trust", {}, 53, 5, AGE_SLEEP),
        ("labelled.dta", "trust", CODES, 53, 5, AGE_SLEEP),
        (
            "dont-know.csv",
            "view",
            {"order": "Disagree,Neutral,Agree", "missing": "Don't know"},
            56,
            3,
            AGE_SLEEP,
        ),
        ("numbered-labels-0-10.csv", "view", {}, 60, 11, AGE_SLEEP),
        ("anchored-ends.csv", "view", {}, 60, 5, AGE_SLEEP),
        ("qualtrics.csv", "Q3", {}, 60, 3, ["Duration (in seconds)", "Q1", "Q2"]),
        (
            "surveymonkey.csv",
            "Overall",
            {"order": "Poor,Fair,Good"},
            60,
            3,
            ["Do you nap?", "Rate the room: Quiet", "Rate the room: Dark"],
        ),
        ("repeated-question.csv", "g", {}, 60, 3, ["Comfort (1)", "age", "Comfort (2)"]),
        ("no-header-wrong-column.csv", "4", {"no_header": True}, 60, 3, ["1", "2", "3"]),
        ("no-header-spaces.0", "3", {"no_header": True}, 60, 3, ["1", "2"]),
        ("spaces.txt", "g", {}, 60, 3, AGE_SLEEP),
        ("weka.arff", "g", {}, 60, 3, AGE_SLEEP),
        ("table.csv.gz", "g", {}, 60, 3, AGE_SLEEP),
        ("r-write-table.tsv", "g", {}, 60, 3, AGE_SLEEP),
        (
            "counts.csv",
            "outcome",
            {"order": "worse,same,better", "weights": "Freq"},
            18,
            3,
            ["dose", "site"],
        ),
        ("gappy-counter.csv", "g", {}, 60, 3, ["noise"]),
        ("repeated-patients.csv", "stage", {"group": "patient_id"}, 90, 3, ["noise"]),
        ("target-copy.csv", "health", {"order": "fair,good,excellent"}, 60, 3, AGE_SLEEP),
    ],
)
def test_is_read(file, target, options, rows, classes, features):
    table = load(CASES / file, target, **options)
    assert (len(table.y), len(table.labels), table.column_names) == (rows, classes, features)


@pytest.mark.parametrize(
    ("file", "target", "options", "line"),
    [
        ("none-label.csv", "pain", {}, "--order Mild,Moderate,None,Severe"),
        ("none-count-target.csv", "falls", {}, "--order None,1,2,3"),
        ("missing-codes.csv", "trust", {}, "--missing=-9,98,99,999"),
        ("labelled.dta", "trust", {}, "--missing=-9,98,99,999"),
        ("dont-know.csv", "view", {}, '--order Agree,Disagree,Neutral --missing "Don\'t know"'),
        ("counts.csv", "outcome", {"order": "worse,same,better"}, "--weights Freq"),
        ("repeated-patients.csv", "stage", {}, "--group patient_id"),
    ],
)
def test_stops_with_a_line_that_lets_it_run(file, target, options, line):
    assert line in refusal(CASES / file, target, **options)
    assert len(load(CASES / file, target, **options, **pasted(line)).y) >= 18


@pytest.mark.parametrize(
    ("file", "target"), [("no-header-wrong-column.csv", "4"), ("no-header-spaces.0", "3")]
)
def test_a_file_with_no_header_stops(file, target):
    assert "--no-header" in refusal(CASES / file, target)


def test_codes_give_one_table_whether_declared_or_named():
    csv, sav = (
        load(CASES / "missing-codes.csv", "trust", **CODES),
        load(CASES / "labelled.sav", "trust"),
    )
    dta = load(CASES / "labelled.dta", "trust", missing="Refused,Unsure,Not asked,999")
    assert csv.digest() == sav.digest() == dta.digest()
    assert sav.labels == dta.labels == ["Very low", "Low", "Middling", "High", "Very high"]
    assert '"-9" (3 in trust), "999" (3 in age), "98" (2 in trust)' in account(sav)


def test_numbered_labels_follow_their_numbers():
    labels = load(CASES / "numbered-labels-0-10.csv", "view").labels
    assert [int(label.split()[0]) for label in labels] == list(range(11))
