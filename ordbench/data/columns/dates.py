"""Reads text as dates, in days since 1970, and as times of day, in seconds."""

import re

import numpy as np
import pandas as pd

from ordbench._arrays import Floats
from ordbench.data.cells import days
from ordbench.exceptions import UsageError

TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
CLEAR = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?\.?[- ]{MONTH}[-, ]+\d\d(?:\d\d)?"
    rf"|{MONTH} \d\d?,? \d{{4}}){TIME}",
    re.I,
)
TWO_WAYS = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)({TIME})")
SHORT_YEAR = re.compile(rf"(\d\d?\.?[- ]{MONTH}[-, ]+|\d\d?[-/.]\d\d?[-/.])(\d\d)({TIME})", re.I)
CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])\.?m\.?)?", re.I)


def looks_like_date(text: str) -> bool:
    return bool(CLEAR.fullmatch(text) or TWO_WAYS.fullmatch(text))


def date_order(name: str, texts: list[str], otherwise: str | None = None) -> str | None:
    """Give "dmy" or "mdy" as the dates show it, or `otherwise`. None if no date needs it."""
    matches = map(TWO_WAYS.fullmatch, texts)
    doubtful = [match for match in matches if match and int(match[1]) != int(match[3])]
    day_first = sum(int(match[1]) > 12 for match in doubtful)
    month_first = sum(int(match[3]) > 12 for match in doubtful)
    if day_first or month_first:
        return "mdy" if month_first > day_first else "dmy"
    if not doubtful or otherwise:
        return otherwise
    if doubtful[0][2] == ".":  # dots are used only where the day comes first
        return "dmy"
    raise UsageError(
        f'column "{name}" is ambiguous: "{doubtful[0][0]}" could be day first or month first; '
        "say which with --dates dmy or --dates mdy"
    )


def first_year(years: list[int]) -> int:
    """Give the start of the hundred years in which two-digit years lie.

    It is 1930, as in Excel, unless that would part years that follow one another.
    """
    known = np.unique(years)
    if not (np.isin(known, range(25, 30)).any() and np.isin(known, range(30, 35)).any()):
        return 1930
    gaps = np.diff(known, prepend=known[-1] - 100)
    return 1900 + int(known[gaps.argmax()])


def full_year(year: int, start: int) -> int:
    return start + (year - start) % 100


def read_dates(texts: list[str], order: str | None, near: float | None = None) -> Floats:
    """Give NaN for what is no date. Two-digit years are put close to the day `near`, if given."""
    short = [SHORT_YEAR.fullmatch(text) for text in texts]
    years = [int(match[2]) for match in short if match]
    start = first_year(years) if near is None else 1970 + round(near / 365.25) - 50
    texts = [
        f"{match[1]}{full_year(int(match[2]), start)}{match[3]}" if match else text
        for text, match in zip(texts, short, strict=True)
    ]
    matches = [TWO_WAYS.fullmatch(text) for text in texts]

    def year_first(text: str, match: re.Match[str] | None) -> str | None:
        if match is None:
            return text.upper() if CLEAR.fullmatch(text) else None
        month, day = (match[1], match[3]) if order == "mdy" else (match[3], match[1])
        return f"{match[4]}-{month:0>2}-{day:0>2}{match[5]}" if int(month) <= 12 else None

    tidy = pd.Series(map(year_first, texts, matches), dtype=object)
    found = days(pd.to_datetime(tidy, format="ISO8601", errors="coerce", utc=True)).copy()
    rest = np.isnan(found) & tidy.notna().to_numpy()
    found[rest] = days(pd.to_datetime(tidy[rest], format="mixed", errors="coerce", utc=True))
    return found


def read_clock(texts: list[str]) -> Floats:
    """Read 14:30, 2:30 pm or 1:05:20 as seconds. Give NaN for anything else."""
    seconds = np.full(len(texts), np.nan)
    for i, match in enumerate(map(CLOCK.fullmatch, texts)):
        if match:
            hours = int(match[1]) % 12 + 12 * (match[4] in "pP") if match[4] else int(match[1])
            seconds[i] = 3600 * hours + 60 * int(match[2]) + float(match[3] or 0)
    return seconds
