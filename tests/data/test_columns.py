"""What is missing and what is an answer, what labels say, and what gives the target away."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from table_helpers import account, column, load, pasted, refusal, saved, with_noise

rng = np.random.default_rng(0)
AGES = rng.integers(18, 81, 200).tolist()
SCALE = [1, 2, 3, 4, 5] * 10


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*AGES, 999], "999"),
        ([*AGES, -1, -1, -1], "-1"),
        ([*AGES, -99, -99], "-99"),
        ([*SCALE, 9, 9], "9"),
        ([*SCALE, 8, 8, 9], "8,9"),
        ([*SCALE, -1, -1], "-1"),
        ([*SCALE, -9, -8, 97], "-9,-8,97"),
        ([*range(11), *range(11), 77, 88], "77,88"),
        ([*range(11), *range(11), -9, -9], "-9"),
        ([0, 1] * 20 + [9, 9], "9"),
        ([*rng.normal(size=99).round(2), -999], "-999"),
        ([*rng.normal(25, 4, 99).round(1), 99.9], "99.9"),
        ([0, 0, *(rng.lognormal(10, 1, 99) // 1), -9, -9, -9], "-9"),
    ],
)
def test_codes_far_from_a_column_stop_the_run(values, codes):
    frame = with_noise(len(values), x=values)
    line = refusal(saved(frame)).split("add: ")[1]
    assert pasted(line) == {"missing": codes}
    expected = frame.x.mask(frame.x.isin(map(float, codes.split(","))))
    np.testing.assert_array_equal(column(load("table.csv", missing=codes), "x"), expected)
    np.testing.assert_array_equal(column(load("table.csv", not_missing=codes), "x"), frame.x)


@pytest.mark.parametrize(
    "values",
    [
        [*AGES, 99, 99],
        [*SCALE, 77],
        [*range(51, 64)] * 9 + [57.5, 95],
        [*range(60, 100)] * 2,
        [*range(-9, 10)] * 2,
        [*range(-3, 21)] * 3,
        [-2, -1, 1, 2] * 9,
        [-1, 0, 1] * 9,
        [-1, 1] * 9,
        [-5, 0, 5, 10] * 9,
        [1, 3, 9] * 9,
        [0] * 60 + [1] * 20 + [2] * 9 + [3, 3, 4, 9, 9],
        [*(rng.normal(size=200) * 30 // 1), -99],
        [*(np.geomspace(1, 700, 100) // 1), 999],
    ],
)
def test_real_values_that_look_like_codes_are_kept(values):
    assert column(load(with_noise(len(values), x=values)), "x").tolist() == values


def test_a_code_in_one_column_can_be_an_age_in_another():
    frame = with_noise(age=list(range(60, 100)), q=[*SCALE, 99])
    assert refusal(frame).endswith("--missing q:99")
    for missing in ("q:99", {"Q": [99]}):
        table = load(frame, missing=missing)
        assert (column(table, "age").max(), np.nanmax(column(table, "q"))) == (99, 5)
    assert 'unknown column "r" in --missing' in refusal(frame, missing={"r": [99]})
    frame["r"] = frame.q[::-1].to_numpy()
    assert refusal(frame).endswith("--missing 99 --not-missing age:99")
    assert column(load(frame, missing=99, not_missing="age:99"), "age").max() == 99


def test_codes_match_by_value_and_spare_the_weights():
    frame = with_noise(x=["1,5", "2,25", "99,0"], Freq=[99, 2])
    table = load(
        saved(frame.to_csv(sep=";", decimal=",", index=False)), missing="99", weights="Freq"
    )
    np.testing.assert_array_equal(column(table, "x")[:3], [1.5, 2.25, np.nan])
    assert table.weights[0] == 99


def test_a_label_that_is_no_answer_stops_the_run_however_near_its_code():
    frame = with_noise(y=["1 - Low", "2 - Mid", "3 - High", "4 - Don't know"])
    assert refusal(frame).endswith("--missing 4")
    assert load(frame, missing=4).labels == ["1 - Low", "2 - Mid", "3 - High"]
    labels = {"kids": {6: "Refused"}}
    pyreadstat.write_sav(with_noise(kids=range(7)), "t.sav", variable_value_labels=labels)
    assert '6 ("Refused"' in refusal("t.sav")


def test_a_missing_category_leaves_the_scale():
    frame = with_noise().assign(y=pd.Categorical(["a", "b", "unsure"] * 40, ordered=True))
    assert load(frame, missing="unsure").labels == ["a", "b"]


def test_infinity_is_refused_in_a_frame_too():
    assert 'row 1 has "inf"' in refusal(with_noise(x=[1.5, np.inf]))


def test_none_is_an_answer_among_words_and_missing_among_measurements():
    frame = with_noise(
        drug=["None", "A", None, "B"], mass=["1.5", "None", "2.25"], ok=["True", "False", "None"]
    )
    table = load(saved(frame))
    assert column(table, "drug")[:4] == ["None", "A", None, "B"]
    np.testing.assert_array_equal(table.X.numbers[:3, 1:], [[1.5, 1], [np.nan, 0], [2.25, np.nan]])
    assert '"None" (80 in mass, ok), empty (30 in drug)' in account(table)
    assert "--categorical kids" in refusal(with_noise(kids=["None", "1", "2", "3"]))
    assert "--missing None" in refusal(with_noise(y=["None", "a", "b"]), order="a,b")
    assert len(load(with_noise(y=["None", "0", "1", "2"])).y) == 90


@pytest.mark.parametrize("spellings", [["NA"], ["", "NA"], ["NaN", "null", "?"], ["nan"]])
@pytest.mark.parametrize("start", [0, 2500])
def test_each_spelling_of_missing_is_counted_wherever_it_first_appears(spellings, start):
    frame = with_noise(3000, x=[f"{i}.25" for i in range(3000)])
    for i, spelling in enumerate(spellings):
        frame.loc[start + 10 * i : start + 11 * i, "x"] = spelling
    found = account(load(saved(frame)))
    for i, spelling in enumerate(spellings):
        assert (f'"{spelling}"' if spelling else "empty") + f" ({i + 1} in x)" in found


def test_words_that_only_look_missing():
    table = load(with_noise(sign=["--", "-", "+"], area=["NA", "EU"]), not_missing="NA")
    assert column(table, "sign")[:3] == ["--", "-", "+"]
    assert column(table, "area")[:2] == ["NA", "EU"]
    assert 'row 3 has "NA"' in refusal(saved(with_noise(x=[1, "NA", 2])), not_missing="NA")


@pytest.mark.parametrize("letters", [["F", "N"], ["T", "Y"], ["T", "N", "F"]])
def test_letters_are_yes_and_no_only_in_their_own_pairs(letters):
    assert column(load(with_noise(x=letters)), "x")[: len(letters)] == letters


def test_a_box_that_is_ticked_or_left_empty_is_a_feature():
    table = load(with_noise(a=[1, None], b=["Yes", None, None]))
    assert (column(table, "a")[:2], column(table, "b")[:2]) == (["1", None], ["Yes", None])


def test_case_width_and_a_full_stop_do_not_divide_a_category():
    assert set(column(load(with_noise(x=["Oslo", "oslo.", "Ｏｓｌｏ", "Rome"])), "x")) == {
        "Oslo",
        "Rome",
    }


@pytest.mark.parametrize(
    "labels",
    [
        ["-1 = Worse", "0 = Same", "1 = Better"],
        ["1. Poor", "2. Fair", "10. Best"],
        ["(1) Poor", "(2) Fair", "(3) Good"],
        ["1 Poor", "2 Fair", "3 Good"],
        ["1 star", "2 stars", "5 stars"],
        ["0", "1-2", "3-9", "10+"],
        ["1", "2", "3 or more"],
    ],
)
def test_labels_that_start_with_numbers_carry_their_order(labels):
    assert load(with_noise(y=labels[::-1])).labels == labels


@pytest.mark.parametrize(
    "labels",
    [
        ["1 year", "2 weeks", "3 days"],
        ["1 - 2 weeks", "3 - 4 days"],
        ["1 - Poor", "1 - Bad", "2 - Good"],
    ],
)
def test_numbers_that_do_not_order_their_labels_are_not_trusted(labels):
    assert "give their order" in refusal(with_noise(y=labels))


@pytest.mark.parametrize(
    ("values", "options", "in_frame", "in_file"),
    [
        ([2, None, 10], {}, [2, 10], [2, 10]),
        ([True, False], {}, [False, True], [False, True]),
        (["2", "1"], {}, ["1", "2"], [1, 2]),
        (["b", "a"], {"order": "a,b,c"}, ["a", "b", "c"], ["a", "b", "c"]),
        ([0.5, 1.0], {"order": "0,0.5,1"}, [0.0, 0.5, 1.0], [0.0, 0.5, 1.0]),
    ],
)
def test_labels_keep_the_type_that_their_source_gives_them(values, options, in_frame, in_file):
    frame = with_noise(y=values)
    assert repr(load(frame, **options).label_values) == repr(in_frame)
    assert repr(load(saved(frame), **options).label_values) == repr(in_file)


def test_numbered_labels_of_a_feature():
    frame = with_noise(
        rated=["1 (poor)", "2", "3", "4 (great)"],
        race=["1. White", "2. Black"],
        kids=["0", "1", "2+"],
    )
    table = load(frame)
    assert column(table, "rated")[:4].tolist() == [1, 2, 3, 4]
    assert column(table, "race")[:2] == ["1. White", "2. Black"]
    assert column(table, "kids")[:3] == ["0", "1", "2+"]
    assert '"7 kg"' in refusal(with_noise(mass=["2", "4", "7 kg", "11"]))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_source", [130, 1_000, 100_000])
@pytest.mark.parametrize("blocks", [1, 3])
def test_row_numbers_from_a_file_sorted_by_class_are_left_out(n_source, blocks, seed):
    frame = with_noise(100, seed)
    frame["X"] = np.random.default_rng(seed).choice(n_source, 100, replace=False)
    frame["y"] = frame.X * 3 * blocks // n_source % 3
    assert load(frame).column_names == ["noise"]
    assert load(frame, features="X").column_names == ["X"]


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_strong_predictor_in_whole_numbers_is_kept(noise):
    income = np.random.default_rng(1).lognormal(13, 1, 200) // 1
    frame = with_noise(200, income=income)
    frame["y"] = pd.qcut(np.log(income) + noise * frame.noise, 3, labels=False)
    assert load(frame.sort_values("income")).column_names == ["noise", "income"]


def test_copies_of_the_target_are_left_out_and_its_relatives_kept():
    frame = with_noise(200)
    frame = frame.assign(
        backwards=(10 - frame.y).mask(frame.index % 9 == 0),
        words=frame.y.map({1: "b", 2: "c", 3: "a"}).mask(frame.index == 5, "x"),
        related=frame.y.where(frame.index % 4 > 0, 2),
    )
    assert "backwards, words: left out: a copy of the target" in account(load(frame))
    assert load(frame).column_names == ["noise", "related"]
    assert (
        load(frame.assign(log=np.exp(frame.noise)), "noise", bins=3, drop="words").column_names[-1]
        == "related"
    )


@pytest.mark.parametrize("name", ["id", "Subject", "patient_no", "who"])
@pytest.mark.parametrize("n_subjects", [12, 60, 150])
@pytest.mark.parametrize("spell", [int, "P{}".format])
def test_repeated_subjects_stop_the_run(name, n_subjects, spell):
    frame = with_noise(240, **{name: [spell(i) for i in range(n_subjects)]})
    frame["y"] = np.random.default_rng(1).integers(0, 3, n_subjects)[frame.index % n_subjects]
    assert f"--group {name}" in refusal(frame)
    assert load(frame, group=name).column_names == ["noise"]


def test_subjects_that_were_numbered_class_by_class_stop_the_run():
    chicks = np.arange(120) // 6
    assert "--group chick" in refusal(with_noise(chick=chicks, y=chicks // 5))


def test_a_repeated_value_that_says_little_of_the_class_is_no_subject():
    assert load(with_noise(store_id=range(12))).column_names == ["noise", "store_id"]
    score = with_noise(score=range(30))
    assert load(score.assign(y=score.score // 10)).column_names == ["noise", "score"]


@pytest.mark.parametrize("name", ["n", "Count", "Anzahl"])
def test_a_frequency_table_stops_the_run(name):
    cells = pd.MultiIndex.from_product(
        [[*"ab"], [*"cde"], [1, 2, 3]], names=["u", "v", "y"]
    ).to_frame(index=False)
    cells[name] = rng.geometric(0.05, len(cells))
    assert f"--weights {name}" in refusal(cells)
    assert name in load(pd.concat([cells, cells[::2]])).column_names


def test_the_account_stays_short_and_on_its_lines():
    wide = {f"q{j}": rng.choice([*"abcdefghij"[: 2 + j % 9], None], 200) for j in range(250)}
    wide |= {
        f"x{j}\nmore": np.where(rng.random(200) < j / 500, np.nan, rng.random(200))
        for j in range(250)
    }
    frame = pd.DataFrame(wide).assign(
        y=pd.Categorical(["low\nish", "high\x1b[0m"] * 100, ordered=True)
    )
    lines = load(frame).account
    assert len(lines) == 4
    assert sum(map(len, lines)) < 600
    assert all(line.isprintable() for line in lines)
