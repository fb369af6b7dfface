"""Decides what each feature column holds, and turns it into numbers or category codes."""

import re
from dataclasses import dataclass

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.data.cells import MISSING, Cells, fold, number_text
from ordbench.data.dates import AmbiguousDates, looks_like_date, read_dates
from ordbench.data.numbers import Reading, read_numbers
from ordbench.exceptions import UsageError

MAX_CATEGORIES = 1_000
FEW = 20  # up to this many distinct values, a column is no identifier
BOOLEANS = {
    "true": 1.0,
    "yes": 1.0,
    "y": 1.0,
    "t": 1.0,
    "false": 0.0,
    "no": 0.0,
    "n": 0.0,
    "f": 0.0,
}
WITH_UNIT = re.compile(r"[-+]?\d[\d., ]*( ?[^\W\d]|[°/]){1,8}\.?|(usd|eur|gbp|chf|[<>~]) ?[\d.,]+")
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|key)$|^id[\W_]|^(index|unnamed.*|#)$)|[a-z]I[Dd]$")


@dataclass(frozen=True)
class Column:
    name: str
    treatment: str  # in words, for the user
    numbers: Floats | None = None
    codes: Array | None = None  # categories in sorted order; -1 where missing
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Conventions:
    """What holds for the whole file."""

    rows: Array  # each row's number, as the user sees it
    decimal: str | None  # the user's word
    likely_decimal: str | None  # what other columns prove
    delimiter: str | None
    dates: str | None


def numbers_in(name: str, reading: Reading, file: Conventions) -> Floats | None:
    """Give a column's numbers, with NaN for strays, or None if it is mostly words."""
    if reading.cells.text is None:
        return reading.values["."]
    marks = sorted(reading.values, key=lambda mark: reading.strays(mark).sum())
    found = reading.values[marks[0]]
    n_numbers = np.count_nonzero(~np.isnan(found))
    if 2 * n_numbers < reading.present.sum():
        # Rows of "unknown" may outnumber the measurements; distinct values tell.
        n_distinct = len(np.unique(found[~np.isnan(found)]))
        if n_distinct <= 5 or 4 * n_distinct < len(reading.cells.distinct()[0]):
            return None
    if len(marks) == 1:
        return found
    if file.decimal:
        return reading.values[file.decimal]
    doubt = reading.first_doubt()
    if doubt is None or reading.strays(marks[0]).sum() < reading.strays(marks[1]).sum():
        return found
    if file.likely_decimal:
        return reading.values[file.likely_decimal]
    shown = reading.cells.shown(doubt)
    if "." in shown and file.delimiter != ";":
        return reading.values["."]
    either = " or ".join(number_text(reading.values[mark][doubt]) for mark in ".,")
    raise UsageError(
        f'column "{name}" is ambiguous: "{shown}" in row {file.rows[doubt]} could be {either}; '
        'give the decimal mark with --decimal "." or --decimal ","'
    )


def refuse_strays(name: str, kind: str, strays: Array, cells: Cells, file: Conventions) -> None:
    if strays.any():
        first, count = int(strays.argmax()), int(strays.sum())
        more = f" (and {count - 1:,} more)" if count > 1 else ""
        raise UsageError(
            f'column "{name}" holds {kind}, but row {file.rows[first]} has '
            f'"{cells.shown(first)}"{more}; correct or empty that cell, or name the column in '
            "--categorical or --drop"
        )


def categories_in(cells: Cells) -> tuple[list[str], Array]:
    """Give the sorted categories, whatever their case and spacing, and each row's code."""
    texts, places = cells.distinct()
    folded = [fold(text) for text in texts]
    names = sorted(set(folded) - MISSING)
    code = {name: i for i, name in enumerate(names)}
    return names, np.array([code.get(text, -1) for text in folded], np.int32)[places]


def understand(
    name: str, cells: Cells, reading: Reading | None, file: Conventions, wanted: bool
) -> Column:
    """Interpret one feature. With no `reading` it is a category; `wanted` keeps identifiers."""
    numbers = None if reading is None else numbers_in(name, reading, file)
    named_id = not wanted and bool(ID_NAME.search(name))
    if named_id and numbers is not None and (numbers > np.floor(numbers)).any():
        named_id = False  # fractions are measurements, whatever they are called
    if reading is not None and numbers is not None and not named_id:
        refuse_strays(name, "numbers", reading.present & ~np.isfinite(numbers), cells, file)
        if not wanted and cells.kind != "date" and _counts_rows(numbers):
            return Column(name, "left out: it numbers the rows")
        return _numeric(name, "date" if cells.kind == "date" else "number", numbers)

    names, codes = categories_in(cells)
    if named_id and len(names) > FEW:
        return Column(name, "left out: an identifier (if rows share one, see --group)")
    if reading is not None and names and all(each in BOOLEANS for each in names):
        return _numeric(name, "yes or no", np.array([*map(BOOLEANS.get, names), np.nan])[codes])
    present = codes >= 0
    some = codes[present][:: max(1, len(codes) // 1000)]
    if reading is not None and 2 * sum(looks_like_date(names[i]) for i in some) > len(some):
        try:
            moments = np.append(read_dates(names, file.dates), np.nan)[codes]
        except AmbiguousDates as example:
            raise UsageError(
                f'column "{name}" is ambiguous: "{example}" could be day first or month first; '
                "say which with --dates dmy or --dates mdy"
            ) from None
        refuse_strays(name, "dates", present & np.isnan(moments), cells, file)
        return _numeric(name, "date", moments)

    if reading is not None and len(names) > FEW:
        sample = names[:: len(names) // 1000 + 1]
        if 2 * sum(bool(WITH_UNIT.fullmatch(each)) for each in sample) > len(sample):
            refuse_strays(name, "numbers with units", reading.strays("."), cells, file)
    if not wanted and len(names) > FEW:
        words = np.mean([name.count(" ") + 1 for name in names[:1000]])
        if words >= 4 and len(names) > present.sum() / 5:
            return Column(name, "left out: free text")
        if len(names) > present.sum() / 2:
            return Column(name, "left out: an identifier, different in most rows")
    if len(names) > MAX_CATEGORIES:
        raise UsageError(
            f'column "{name}" has {len(names):,} categories, and the limit is '
            f"{MAX_CATEGORIES:,}; merge some, or leave it out with --drop"
        )
    if len(names) + (not present.all()) < 2:
        return Column(name, "left out: constant" if names else "left out: empty")
    missing = "" if present.all() else f", {np.count_nonzero(~present):,} missing (as one more)"
    return Column(name, f"{len(names)} categories{missing}", codes=codes, categories=tuple(names))


def _numeric(name: str, kind: str, numbers: Floats) -> Column:
    n_missing = np.count_nonzero(np.isnan(numbers))
    if n_missing == len(numbers):
        return Column(name, "left out: empty")
    if not any(np.fmin.reduce(part) < np.fmax.reduce(part) for part in (numbers[:99], numbers)):
        return Column(name, "left out: constant")
    missing = f", {n_missing:,} missing (training median)" if n_missing else ""
    return Column(name, kind + missing, numbers=numbers)


def _counts_rows(numbers: Floats) -> bool:
    """Tell whether these are distinct whole numbers that all but fill their range."""
    n = len(numbers)
    return bool(
        n > FEW
        and (numbers[:FEW] % 1 == 0).all()
        and n - 1 <= np.ptp(numbers) < 1.25 * n
        and (numbers % 1 == 0).all()
        and len(np.unique(numbers)) == n
    )


def reading_of(cells: Cells, categorical: bool, decimal: str | None) -> Reading | None:
    return None if categorical or cells.kind == "category" else read_numbers(cells, decimal)
