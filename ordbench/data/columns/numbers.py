"""Reads text as numbers, whichever mark the file uses for decimals."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordbench._arrays import Array, Floats
from ordbench.data.cells import Cells, number_text, plain_numbers, text_cells
from ordbench.exceptions import UsageError

OPTIONS = re.compile(r"\d\d?(, ?[1-9]\d?)*")
UNITS = "$€£¥₹%"
SPACES = " \u00a0\u202f\u2009"


@dataclass(frozen=True)
class Conventions:
    """What holds for the whole file."""

    place: Callable[[int], str]  # words a row's position for a message: "row 7"
    decimal: str | None = None  # the user's word
    likely_decimal: str | None = None  # what other columns prove
    delimiter: str | None = None
    dates: str | None = None


@dataclass(frozen=True)
class Reading:
    """A column's numbers under each decimal mark, with NaN where a cell gives none."""

    values: Mapping[str, Floats]
    present: Array  # the cells that are not missing
    cells: Cells

    def strays(self, mark: str) -> Array:
        return self.present & np.isnan(self.values[mark])

    def best(self, preferred: str | None = None) -> Floats:
        """Give the numbers under the mark that reads the most cells."""
        marks = sorted(self.values, key=lambda mark: (self.strays(mark).sum(), mark != preferred))
        return self.values[marks[0]]

    def proven_mark(self) -> str | None:
        """Give the decimal mark, if only one of them reads the whole column."""
        if "," not in self.values:
            values = self.values["."]
            decimals = any((part > np.floor(part)).any() for part in (values[:1000], values))
            return (self.cells.mark if self.cells.text is None else ".") if decimals else None
        fitting = [mark for mark in ".," if not self.strays(mark).any()]
        return fitting[0] if len(fitting) == 1 else None

    def first_doubt(self) -> int | None:
        """Give a row that the two marks read differently."""
        if "," not in self.values:
            return None
        point, comma = self.values["."], self.values[","]
        differs = (point < comma) | (point > comma)  # false where either gives no number
        return int(differs.argmax()) if differs.any() else None


def read_numbers(cells: Cells, decimal: str | None = None) -> Reading:
    """Read a column whose missing values are already empty.

    It has no reading under "," where the point is beyond doubt.
    """
    if cells.text is None:
        assert cells.numbers is not None
        return Reading({".": cells.numbers}, ~np.isnan(cells.numbers), cells)
    if cells.repeats:
        distinct, places = cells.encoded
        distinct = pc.if_else(pc.equal(distinct, ""), None, distinct)
        values, present = _read_text(distinct, plain_numbers(distinct), decimal)
        values, present = {mark: each[places] for mark, each in values.items()}, present[places]
    else:
        values, present = _read_text(cells.text, cells.plain, decimal)
    if cells.numbers is not None:
        stored = ~np.isnan(cells.numbers)
        values = {mark: np.where(stored, cells.numbers, each) for mark, each in values.items()}
        present = present | stored
    return Reading(values, present, cells)


def values_of(texts: Iterable[str]) -> list[float]:
    """Read words that the user typed as numbers, with NaN for those that are none."""
    return read_numbers(text_cells(list(texts))).values["."].tolist()


def likely_mark(readings: Iterable[Reading | None]) -> str | None:
    """Give the decimal mark that a file's columns prove, if they agree."""
    proven = {each.proven_mark() for each in readings if each} - {None}
    return proven.pop() if len(proven) == 1 else None


def are_lists(reading: Reading, file_has_point: bool) -> bool:
    """Tell the ticked options of a question, such as "1,3", from numbers with a decimal comma."""
    cells = reading.cells
    if "," not in reading.values or cells.numbers is not None or not cells.repeats:
        return False
    texts = [text.strip() for text in cells.distinct[0] if text]
    if not all(OPTIONS.fullmatch(text) for text in texts):
        return False
    lists = [[int(part) for part in text.split(",")] for text in texts if "," in text]
    if not lists or any(len(set(each)) < len(each) for each in lists):
        return False
    ticked_alone = all(str(option) in texts for each in lists for option in each)
    rising = all(each == sorted(each) for each in lists)
    return file_has_point or (ticked_alone and rising and len({each[-1] for each in lists}) > 1)


def mostly_numbers(reading: Reading) -> bool:
    """Tell a column of numbers, perhaps with strays, from a column of words."""
    if reading.cells.text is None:
        return True
    found = reading.best()
    known = ~np.isnan(found)
    if 2 * np.count_nonzero(known) >= np.count_nonzero(reading.present):
        return True
    # Rows of "unknown" may outnumber the measurements; distinct values tell.
    n_distinct = len(np.unique(found[known]))
    return n_distinct > 5 and 4 * n_distinct >= len(reading.cells.distinct[0])


def numbers_in(name: str, reading: Reading, file: Conventions) -> Floats:
    """Give a column's numbers, with NaN for strays, or stop if the decimal mark is in doubt."""
    if len(reading.values) == 1:
        return reading.values["."]
    if file.decimal:
        return reading.values[file.decimal]
    doubt = reading.first_doubt()
    if doubt is None or reading.strays(".").sum() != reading.strays(",").sum():
        return reading.best()
    if file.likely_decimal:
        return reading.values[file.likely_decimal]
    shown = reading.cells.shown(doubt)
    if "." in shown and file.delimiter != ";":
        return reading.values["."]
    either = " or ".join(number_text(reading.values[mark][doubt]) for mark in ".,")
    raise UsageError(
        f'column "{name}" is ambiguous: "{shown}" in {file.place(doubt)} could be {either}; '
        'give the decimal mark with --decimal "." or --decimal ","'
    )


def _read_text(
    text: Any, plain: Floats | None, decimal: str | None
) -> tuple[dict[str, Floats], Array]:
    if plain is None:
        text = pc.utf8_trim_whitespace(text)
        plain = plain_numbers(text)
    present = text.is_valid().to_numpy(zero_copy_only=False)
    if plain is not None and decimal != "," and not _could_be_thousands(text, plain):
        return {".": plain}, present
    bare, divisor = _strip_unit(text)
    return {mark: _parse(bare, mark) / divisor for mark in ".,"}, present


def _could_be_thousands(text: Any, plain: Floats) -> bool:
    """Tell whether some cells look like 1.234, and none proves the point decimal."""
    grouped = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
    if not np.fmax.reduce(np.abs(plain), initial=0) < np.inf:
        return False
    for part in (text[:200], text):
        pointed = part.filter(pc.match_substring(part, "."))
        if pc.all(pc.match_substring_regex(pointed, grouped)).as_py() is False:
            return False
    return len(pointed) > 0


def _strip_unit(text: Any) -> tuple[Any, float]:
    """Remove the column's currency or percent sign. A second kind of sign stays a stray."""
    text = pc.replace_substring(text, "\u2212", "-")
    if not pc.any(pc.match_substring_regex(text, f"[{UNITS}(]|-$")).as_py():
        return text, 1
    counts = {unit: pc.sum(pc.match_substring(text, unit)).as_py() for unit in UNITS}
    unit = max(counts, key=counts.__getitem__)
    bare = pc.replace_substring_regex(
        text, f"[{SPACES}]*[{unit}][{SPACES}]*", "", max_replacements=1
    )
    if unit == "%":  # 5 among percentages could be 5% or 500%
        known = pc.or_(pc.ends_with(text, "%"), pc.equal(text, "0"))
        bare = pc.if_else(known, bare, "%")
    accounting = pc.replace_substring_regex(bare, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    return accounting, 100 if unit == "%" else 1


def _parse(text: Any, mark: str) -> Floats:
    separators = f"[{',' if mark == '.' else '.'}'’{SPACES}]"
    thousands = rf"[1-9]\d{{0,2}}({separators}\d{{3}})+"
    lakhs = rf"[1-9]\d?({separators}\d\d)+{separators}\d{{3}}"
    whole = rf"(\d+|{thousands}|{lakhs})"
    pattern = rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"
    text = pc.if_else(pc.match_substring_regex(text, pattern), text, None)
    if pc.any(pc.match_substring_regex(text, separators)).as_py():
        text = pc.replace_substring_regex(text, separators, "")
    digits = pc.replace_substring(text, mark, ".")
    return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)
