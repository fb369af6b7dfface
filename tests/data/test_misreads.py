"""Values that look like something else: symbols, lists, stray codes, short years and periods."""

import numpy as np
import pandas as pd
import pytest
from table_helpers import column, load, refusal, saved, with_noise

from ordbench.data.encoding import TableEncoder
from ordbench.data.loading import read_new_rows

MONTHS = pd.period_range("2020-01", periods=60, freq="M")


@pytest.mark.parametrize(
    "symbols", [["AA", "Aa", "aa"], ["AA", "Aa", "aa", "AB"], ["AaBb", "AABB", "aabb"]]
)
def test_case_divides_genotypes(symbols):
    table = load(saved(with_noise(x=symbols)))
    assert column(table, "x")[: len(symbols)] == symbols
    assert column(read_new_rows(table.schema, {"noise": 0, "x": symbols[1]}), "x") == symbols[1:2]
    assert len(set(TableEncoder().fit(table.X).get_feature_names_out())) == len(symbols)


@pytest.mark.parametrize("grades", [["-", "1+", "2+", "3+", "4+"], ["-", "+1", "+2"], ["-", "±"]])
def test_a_minus_among_grades_is_never_dropped(grades):
    frame = with_noise(y=grades)
    assert "--order" in refusal(saved(frame))
    assert len(load(saved(frame), order=grades).y) == 120


def test_a_minus_among_counts_is_missing():
    assert len(load(with_noise(y=["-", "1", "2", "3+"])).y) == 90


def test_ticked_options_are_no_decimals():
    ticks = ["1", "1,2", "2,3", "3,1"]
    assert column(load(saved(with_noise(x=ticks))), "x")[:4] == ticks
    alone = with_noise(x=["1", "2", "3", "1,2", "2,3"]).drop(columns="noise")
    assert column(load(saved(alone)), "x")[3] == "1,2"
    halves = with_noise(x=[1, 1.5, 4.5, 4, 5]).to_csv(sep=";", decimal=",", index=False)
    assert column(load(saved(halves)), "x")[:3].tolist() == [1, 1.5, 4.5]


@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize(("scale", "code"), [(range(11), 66), (range(5), 55), (range(1, 5), 7)])
def test_codes_past_a_scale_stop_the_run(name, scale, code):
    values = [*scale, *scale, *scale, code]
    assert refusal(with_noise(**{name: values})).endswith(f"--missing {code}")


@pytest.mark.parametrize("stray", [33, 12, -40, 749])
def test_any_target_far_from_its_scale_stops_the_run(stray):
    frame = with_noise(y=[1, 2, 3, 4, 5])
    frame.loc[7, "y"] = stray
    assert f"also has {stray} (1 row)" in refusal(frame)
    assert len(load(frame, not_missing=str(stray)).labels) == 6


@pytest.mark.parametrize("values", [[1, 2, 5, 10, 100], [0] * 30 + [1] * 15 + [2] * 6 + [3, 4, 8]])
def test_doses_and_counts_are_not_off_their_scale(values):
    assert len(load(with_noise(y=values)).labels) == len(set(values))


def test_a_row_of_totals_stops_a_binned_target_too():
    frame = with_noise(y=np.arange(120) / 8)
    frame.loc[120] = frame.sum()
    assert "also has 892.5 (1 row)" in refusal(frame, bins=3)


@pytest.mark.parametrize("words", ["No opinion", "Not sure", "Undecided", "Does not apply"])
def test_no_view_is_a_class_only_within_the_scale(words):
    assert refusal(with_noise(y=["1 - Poor", "2 - Good", f"3 - {words}"])).endswith("--missing 3")
    assert len(load(with_noise(y=["1 - No", f"2 - {words}", "3 - Yes"])).labels) == 3


def test_not_sure_is_the_low_end_of_sureness():
    assert len(load(with_noise(y=["1 - Not sure", "2 - Sure", "3 - Very sure"])).labels) == 3


@pytest.mark.parametrize("form", ["%d-%b-%y", "%d/%m/%y"])
@pytest.mark.parametrize("years", [[1945, 1972, 2001], [1922, 1927, 1931, 1960], [2021, 2024]])
def test_two_digit_years_get_their_century(form, years):
    dates = pd.to_datetime([f"{year}-03-15" for year in years])
    table = load(with_noise(born=dates.strftime(form)))
    expected = (dates - pd.Timestamp("1970-01-01")).days.tolist()
    assert column(table, "born")[: len(years)].tolist() == expected
    new = read_new_rows(table.schema, {"noise": 0, "born": dates[0].strftime(form)})
    assert column(new, "born").tolist() == expected[:1]


@pytest.mark.parametrize(
    "times",
    [
        *(MONTHS.strftime(form) for form in ("%m/%Y", "%b-%y", "%B %Y", "%Y-%b", "%Y.%m", "%Y%m")),
        (MONTHS - 270).strftime("%b-%y"),
        [f"{each.year}.{each.month}" for each in MONTHS],
        [float(each.strftime("%Y.%m")) for each in MONTHS],
        [f"Q{1 + i % 4} {2000 + i // 4}" for i in range(60)],
        2000 + np.arange(60) / 4,
    ],
)
def test_periods_are_put_in_order(times):
    found = load(saved(with_noise(t=times)), time="t").times[:60]
    assert (np.diff(found) > 0).all()


@pytest.mark.parametrize(
    "times",
    [[float(f"{each.year}.{each.month}") for each in MONTHS], ["Jan-20", "Feb-03", "Mar-09"]],
)
def test_periods_with_two_orders_stop_the_run(times):
    frame = with_noise(t=times)
    assert "is ambiguous" in refusal(frame, time="t")
    assert "is ambiguous" in refusal(saved(frame), time="t")
