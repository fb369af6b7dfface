"""Puts months, quarters and weeks in order, for a time column."""

import re

import numpy as np

from ordbench.data.cells import fold
from ordbench.data.columns.dates import MONTH, MONTHS, first_year, full_year
from ordbench.exceptions import UsageError

DOTTED = re.compile(r"(?P<year>\d{4})[.,](?P<part>\d\d?)")  # 2024.3, which may be a number
SHORT = re.compile(rf"(?P<part>{MONTH})[-/ ']*(?P<year>\d\d)")  # Mar-24, which may be a day
FORMS = (
    re.compile(rf"(?P<year>\d{{4}})(?:[-/ ]?[mqw]|[-/ ]|(?=[a-z]))(?P<part>\d\d?|{MONTH})"),
    re.compile(rf"[mqw]?(?P<part>\d\d?(?!\d)|{MONTH})[-/, ]*(?P<year>\d{{4}})"),
    re.compile(r"(?P<part>0\d|1[0-2])\.(?P<year>(19|20)\d\d)"),
    SHORT,
    DOTTED,
)


def looks_like_period(text: str) -> bool:
    return any(form.fullmatch(fold(text)) for form in FORMS)


def read_periods(name: str, texts: list[str]) -> list[float] | None:
    """Give numbers in the order of the periods, or None unless all are periods of one form."""
    for form in FORMS:
        matches = [match for text in texts if (match := form.fullmatch(fold(text)))]
        if len(matches) == len(texts):
            break
    else:
        return None
    years, parts = [int(each["year"]) for each in matches], [each["part"] for each in matches]
    numbers = [int(each) if each.isdigit() else MONTHS.index(each[:3]) + 1 for each in parts]
    if form is SHORT:
        # Years follow one another; the days of several months are scattered, or start at 1.
        in_a_run = len(set(years)) == np.ptp(years) + 1 and min(years) > 1
        are_years = in_a_run or not 1 <= min(years) <= max(years) <= 31
        as_days = [100 * month + day for month, day in zip(numbers, years, strict=True)]
        start = first_year(years)
        years = [full_year(year, start) for year in years]
    periods = [100.0 * year + number for year, number in zip(years, numbers, strict=True)]
    if form is SHORT and not are_years:
        _require_one_order(name, texts, periods, as_days, "a month and a year, or a day")
    if form is DOTTED:
        if max(numbers) > 53 or any(part[0] == "0" for part in parts):
            return None  # fractions of a year, or periods that sort as fractions do
        if not any(part[-1] == "0" for part in parts):  # which a number would have lost
            decimals = [float(text.replace(",", ".")) for text in texts]
            _require_one_order(name, texts, periods, decimals, "a year and a period, or a number")
    return periods


def _require_one_order(
    name: str, texts: list[str], one: list[float], other: list[float] | list[int], either: str
) -> None:
    differs = np.argsort(one) != np.argsort(other)
    if differs.any():
        raise UsageError(
            f'the time column "{name}" is ambiguous: "{texts[np.argsort(one)[differs.argmax()]]}" '
            f"could be {either}, and the two give different orders; write it as 2024-03 or "
            "2024-03-31"
        )
