"""Decides what each feature column holds, and turns it into numbers, category codes or text."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from ordbench._arrays import Array, Floats
from ordbench.data.cells import Cells, comparison_for, fold, tidy
from ordbench.data.columns.dates import date_order, looks_like_date, read_clock, read_dates
from ordbench.data.columns.labels import categories_in, code_of, leading_numbers, truth_values
from ordbench.data.columns.numbers import Conventions, Reading, mostly_numbers, numbers_in
from ordbench.data.features import Feature, Kind
from ordbench.exceptions import UsageError

MAX_CATEGORIES = 1_000
FEW = 20  # up to this many distinct values, a column is no identifier
WITH_UNIT = re.compile(r"[-+]?\d[\d., ]*( ?[^\W\d]|[°/]){1,8}\.?|(usd|eur|gbp|chf|[<>~]) ?[\d.,]+")
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|key)$|^id[\W_]|^(index|unnamed.*|#)$)|[a-z]I[Dd]$")
BAND = re.compile(r"\d+ ?(\+|(-|–|to) ?\d+|(or|and) (more|over|above))")
COUNTER = "left out: it numbers the rows"


@dataclass(frozen=True)
class Column:
    """One column, as it was understood. It has no `feature` if it is left out."""

    name: str
    treatment: str  # in words, for the user
    feature: Feature | None = None
    values: Array | None = None  # numbers, category codes or texts; an identifier keeps its codes

    def left_out(self, why: str) -> "Column":
        return Column(self.name, f"left out: {why}")

    def with_nan(self) -> Floats:
        """Give the numbers or category codes, with NaN for gaps."""
        assert self.values is not None
        codes = self.values
        return codes if codes.dtype.kind == "f" else np.where(codes < 0, np.nan, codes)


def understand(
    name: str, cells: Cells, reading: Reading | None, file: Conventions, wanted: bool
) -> Column:
    """Interpret one feature. With no `reading` it is a category; `wanted` keeps identifiers."""
    named_id = not wanted and bool(ID_NAME.search(name))
    if reading is not None and mostly_numbers(reading):
        numbers = numbers_in(name, reading, file)
        strays = reading.present & ~np.isfinite(numbers)
        # Fractions are measurements, whatever they are called.
        is_id = named_id and not (numbers > np.floor(numbers)).any()
        if not is_id and not (strays.any() and _is_numbered_scale(cells)):
            refuse_strays(name, "numbers", strays, cells, file)
            if not wanted and cells.kind != "date" and _counts_rows(numbers):
                return Column(name, COUNTER)
            kind: Kind = "date" if cells.kind == "date" else "number"
            if column := _numeric(Feature(name, kind, percent=has_percent_sign(cells)), numbers):
                return column

    names, codes = categories_in(cells)
    if named_id and len(names) > FEW:
        return Column(name, "left out: an identifier (if rows share one, see --group)", None, codes)
    if reading is not None and (column := _numbers_in_words(name, names, codes, cells, file)):
        return column
    n_present = np.count_nonzero(codes >= 0)
    if reading is not None and len(names) > FEW:
        sample = names[:: len(names) // 1000 + 1]
        if 2 * sum(bool(WITH_UNIT.fullmatch(fold(each))) for each in sample) > len(sample):
            refuse_strays(name, "numbers with units", reading.strays("."), cells, file)
    if len(names) > FEW and (reading is not None or not wanted):
        words = np.mean([name.count(" ") + 1 for name in names[:1000]])
        if words >= 4 and len(names) > n_present / 5:
            treatment = 'left out: free text, but for methods with input="frame"'
            return Column(name, treatment, Feature(name, "text"), texts_in(cells))
        if not wanted and len(names) > n_present / 2:
            return Column(name, "left out: an identifier, different in most rows", None, codes)
    if len(names) > MAX_CATEGORIES:
        raise UsageError(
            f'column "{name}" has {len(names):,} categories, and the limit is '
            f"{MAX_CATEGORIES:,}; merge some, or leave it out with --drop"
        )
    if len(names) + (n_present < len(codes)) < 2:
        return Column(name, "left out: constant" if names else "left out: empty")
    key = comparison_for(names)
    declared = {key(each): each for each in names}
    order = tuple(declared.pop(k) for k in map(key, cells.order or ()) if k in declared)
    order = () if declared else order  # a test file may bring categories of its own
    treatment = f"{len(names)} categories" if len(names) > 1 else "given or missing"
    return Column(name, treatment, Feature(name, "category", tuple(names), order=order), codes)


def texts_in(cells: Cells) -> Array:
    """Give each row's text, with "" where it has none."""
    texts, places = cells.distinct
    return np.array([tidy(text) for text in texts], object)[places]


def has_percent_sign(cells: Cells) -> bool:
    return cells.text is not None and bool(pc.any(pc.ends_with(cells.text[:1000], "%")).as_py())


def refuse_strays(name: str, kind: str, strays: Array, cells: Cells, file: Conventions) -> None:
    if strays.any():
        first, count = int(strays.argmax()), int(strays.sum())
        more = f" (and {count - 1:,} more)" if count > 1 else ""
        raise UsageError(
            f'column "{name}" holds {kind}, but {file.place(first)} has "{cells.shown(first)}"'
            f"{more}; correct or empty that cell, list it in --missing, or name the column in "
            "--categorical or --drop"
        )


def by_row(values: Floats | list[float], codes: Array) -> Floats:
    """Spread a value for each category over the rows, with NaN for gaps."""
    return np.append(values, np.nan)[codes]


def _is_numbered_scale(cells: Cells) -> bool:
    """Tell whether the cells are a few labels such as 1, 2, 3+, or 1 (poor), 2, 3 (great)."""
    if cells.text is None or not cells.repeats or len(cells.distinct[0]) > 2 * FEW:
        return False
    names = categories_in(cells)[0]
    points = np.sort(leading_numbers(names) or [np.nan])
    in_a_run = (np.diff(points) == 1).all()
    in_bands = all(code_of(name) is not None or BAND.fullmatch(fold(name)) for name in names)
    return bool(len(names) <= FEW and (points % 1 == 0).all() and (in_a_run or in_bands))


def _numbers_in_words(
    name: str, names: list[str], codes: Array, cells: Cells, file: Conventions
) -> Column | None:
    """Read yes or no, dates, times, or a scale with words at some of its points."""
    if not names:
        return None
    if (truths := truth_values(names)) is not None:
        return _numeric(Feature(name, "yes or no"), by_row(truths, codes))
    present = codes >= 0
    some = [names[i] for i in codes[present][:: max(1, len(codes) // 1000)]]
    if 2 * sum(map(looks_like_date, some)) > len(some):
        order = file.dates or date_order(name, names)
        moments = by_row(read_dates(names, order), codes)
        refuse_strays(name, "dates", present & np.isnan(moments), cells, file)
        return _numeric(Feature(name, "date", date_order=order), moments)
    if len(names) > FEW and np.isfinite(read_clock(some)).mean() > 0.5:
        seconds = by_row(read_clock(names), codes)
        refuse_strays(name, "times", present & np.isnan(seconds), cells, file)
        return _numeric(Feature(name, "time"), seconds)
    # Where every value has words ("1. White", "2. Black"), the numbers may be mere codes.
    if len(names) <= FEW and any(map(str.isdigit, names)):
        points = [point for point in map(code_of, names) if point is not None]
        if len(set(points)) == len(names) and any(map(str.isalpha, "".join(names))):
            labels = tuple((f"{point:g}", each) for point, each in zip(points, names, strict=True))
            return _numeric(Feature(name, "number", labels=labels), by_row(points, codes))
    return None


def _numeric(feature: Feature, numbers: Floats) -> Column | None:
    """Give None for one value and gaps, such as a box that was ticked or not: a category."""
    least, most = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
    if np.isnan(least):
        return Column(feature.name, "left out: empty")
    if least < most:
        return Column(feature.name, feature.kind, replace(feature, span=(least, most)), numbers)
    return None if np.isnan(numbers).any() else Column(feature.name, "left out: constant")


def _counts_rows(numbers: Floats) -> bool:
    """Tell whether these are distinct whole numbers that all but fill their range."""
    if (numbers[:FEW] % 1 > 0).any():
        return False
    known = numbers[~np.isnan(numbers)]  # --missing 99 also empties the 99th number
    n = len(known)
    return bool(
        n > max(FEW, 0.9 * len(numbers))
        and n - 1 <= np.ptp(known) < 1.25 * n
        and (known % 1 == 0).all()
        and len(np.unique(known)) == n
    )
