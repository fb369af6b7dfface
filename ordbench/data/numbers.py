"""Reads text as numbers, whichever mark the file uses for decimals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordbench._arrays import Array, Floats
from ordbench.data.cells import MISSING, Cells

UNITS = "$€£¥₹%"
SPACES = " \u00a0\u202f\u2009"


@dataclass(frozen=True)
class Reading:
    """A column's numbers under each decimal mark, with NaN where a cell gives none."""

    values: Mapping[str, Floats]
    present: Array  # the cells that are not missing
    cells: Cells

    def strays(self, mark: str) -> Array:
        return self.present & np.isnan(self.values[mark])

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
        differs = np.abs(self.values["."] - self.values[","]) > 0
        return int(differs.argmax()) if differs.any() else None


def read_numbers(cells: Cells, decimal: str | None = None) -> Reading:
    """Read a column. It has no reading under "," where the point is beyond doubt."""
    if cells.text is None:
        assert cells.numbers is not None
        return Reading({".": cells.numbers}, ~np.isnan(cells.numbers), cells)
    if len(cells.text[:2000].unique()) < 1000:  # where cells repeat, read each only once
        distinct, places = cells.encoded
        values, present = _read_text(distinct, decimal)
        values, present = {mark: each[places] for mark, each in values.items()}, present[places]
    else:
        values, present = _read_text(cells.text, decimal)
    if cells.numbers is not None:
        stored = ~np.isnan(cells.numbers)
        values = {mark: np.where(stored, cells.numbers, each) for mark, each in values.items()}
        present = present | stored
    return Reading(values, present, cells)


def _read_text(text: Any, decimal: str | None) -> tuple[dict[str, Floats], Array]:
    plain = _cast(text)
    if plain is None:
        text = pc.utf8_trim_whitespace(text)
        text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text)
        plain = _cast(text)
    if plain is not None and decimal != "," and not _could_be_thousands(text, plain):
        return {".": plain}, ~np.isnan(plain)
    bare, divisor = _strip_unit(text)
    present = pc.invert(pc.is_null(text)).to_numpy(zero_copy_only=False)
    return {mark: _parse(bare, mark) / divisor for mark in ".,"}, present


def _cast(text: Any) -> Floats | None:
    try:
        text[:50].cast(pa.float64())  # a failure costs time for every bad cell
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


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
