"""Reads text as dates, in days since 1970."""

import re

import numpy as np
import pandas as pd

from ordbench._arrays import Floats
from ordbench.data.cells import days

TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
CLEAR = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?\.?[- ]{MONTH}[-, ]+\d\d(?:\d\d)?"
    rf"|{MONTH} \d\d?,? \d{{4}}){TIME}",
    re.I,
)
TWO_WAYS = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)({TIME})")


class AmbiguousDates(Exception):
    """Its argument is a date that reads both day first and month first."""


def looks_like_date(text: str) -> bool:
    return bool(CLEAR.fullmatch(text) or TWO_WAYS.fullmatch(text))


def read_dates(texts: list[str], order: str | None) -> Floats:
    """Give NaN for what is no date. `order` is "dmy" or "mdy", if the user has said."""
    matches = [TWO_WAYS.fullmatch(text) for text in texts]
    doubtful = [match for match in matches if match and int(match[1]) != int(match[3])]
    if order is None and doubtful:
        day_first = sum(int(match[1]) > 12 for match in doubtful)
        month_first = sum(int(match[3]) > 12 for match in doubtful)
        if not day_first and not month_first and doubtful[0][2] != ".":  # dots mean day first
            raise AmbiguousDates(doubtful[0][0])
        order = "mdy" if month_first > day_first else "dmy"

    def year_first(text: str, match: re.Match[str] | None) -> str | None:
        if match is None:
            return text.upper() if CLEAR.fullmatch(text) else None
        month, day = (match[1], match[3]) if order == "mdy" else (match[3], match[1])
        year = int(match[4])
        year += 0 if year > 99 else 2000 if year < 30 else 1900  # as Excel does
        return f"{year}-{month:0>2}-{day:0>2}{match[5]}" if int(month) <= 12 else None

    tidy = pd.Series(map(year_first, texts, matches), dtype=object)
    found = days(pd.to_datetime(tidy, format="ISO8601", errors="coerce", utc=True)).copy()
    rest = np.isnan(found) & tidy.notna().to_numpy()
    found[rest] = days(pd.to_datetime(tidy[rest], format="mixed", errors="coerce", utc=True))
    return found
