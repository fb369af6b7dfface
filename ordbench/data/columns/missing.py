"""Empties the cells that hold no value, and counts each spelling of that."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordbench._arrays import Array
from ordbench.data.cells import MISSING, Cells, fold, number_text, tidy
from ordbench.data.columns.dates import looks_like_date
from ordbench.data.columns.labels import TRUE_FALSE, code_of
from ordbench.data.columns.numbers import mostly_numbers, read_numbers, values_of
from ordbench.exceptions import unknown

GRADE = re.compile(r"\(?(\++|\+/?-|±|\d ?\+|\+\d)\)?")
Words = Sequence[str] | Mapping[str, Sequence[str]] | None


@dataclass(frozen=True)
class MissingRule:
    """What the user or the file says of one column, as folded text."""

    missing: frozenset[str] = frozenset()
    answers: frozenset[str] = frozenset()


class Emptied(NamedTuple):
    cells: Cells
    spellings: Counter[str]  # of what was missing
    none_in_doubt: bool = False  # "None" was emptied, but could be a count of zero


def words_by_column(words: Words, names: Sequence[str], option: str) -> dict[str | None, set[str]]:
    """Sort the user's words by the folded name of their column, or None if they are for all."""
    columns = set(map(fold, names))
    found: dict[str | None, set[str]] = {None: set()}
    if isinstance(words, Mapping):
        for name, own in words.items():
            if fold(name) not in columns:
                raise unknown("column", name, names, f" in {option}")
            found[fold(name)] = set(map(fold, own))
        return found
    for word in words or ():
        name, _, own = word.rpartition(":")
        column, word = (fold(name), own) if fold(name) in columns else (None, word)
        found.setdefault(column, set()).add(fold(word))
    return found


def empty_missing(
    cells: Cells, rule: MissingRule, decimal: str | None = None, is_target: bool = False
) -> Emptied:
    """Empty the usual spellings of a missing value, and those of the rule and the file."""
    words = (rule.missing | cells.declared_missing) - rule.answers
    words |= {code for code, label in cells.labels.items() if fold(label) in words}
    codes = [value for value in values_of(words) if not np.isnan(value)] if words else []
    spellings = Counter[str]()
    if cells.text is None:
        assert cells.numbers is not None
        spellings[cells.gap] = int(np.count_nonzero(np.isnan(cells.numbers)))
    else:
        absent, spellings = _missing_text(cells, words, rule.answers, codes)
        cells = cells.emptied(absent)
    if codes and cells.kind != "date":
        numbers = read_numbers(cells, decimal).best(decimal)
        coded = np.isin(numbers, codes)
        for value, count in zip(*np.unique(numbers[coded], return_counts=True), strict=True):
            spellings[number_text(value)] += int(count)
        cells = cells.emptied(coded)
    if cells.text is None or cells.kind == "category" or "none" in rule.answers:
        return Emptied(cells, +spellings)
    return _settle_none(cells, +spellings, is_target)


def _missing_text(
    cells: Cells, words: frozenset[str], answers: frozenset[str], codes: list[float]
) -> tuple[Array, Counter[str]]:
    """Mark the text cells that are missing, and count their spellings with the empty cells."""
    if cells.repeats:
        distinct, places = cells.encoded
        folded = [fold(text) for text in distinct.to_pylist()]
        if _is_scale_of_signs(folded):
            answers |= {"-", "--", "–"}
        missing = (MISSING - answers) | words | {""}
        marked = [text in missing or (bool(codes) and code_of(text) in codes) for text in folded]
        absent = np.array(marked, bool)[places]
    elif cells.plain is not None:
        absent = np.isnan(cells.plain)
    else:  # numbers, identifiers or free text, among which "None" is no answer
        listed = pa.array(sorted(((MISSING | {"none"}) - answers) | words | {""}))
        lower = pc.utf8_lower(pc.utf8_trim_whitespace(cells.text.fill_null("")))
        absent = pc.is_in(lower, listed).to_numpy(zero_copy_only=False)
    if cells.numbers is not None:
        absent = absent & np.isnan(cells.numbers)
    spellings = Counter[str]()
    for each in cells.text.filter(absent).value_counts().to_pylist():
        spellings[tidy(each["values"] or "")] += each["counts"]
    return absent, spellings


def _is_scale_of_signs(texts: list[str]) -> bool:
    """Tell grades such as +, ++ or 1+, 2+, where "-" is the lowest, from counts such as 2, 3+."""
    grades = {text for text in texts if GRADE.fullmatch(text)}
    if any(not text.strip("+-/()±") for text in grades):
        return True
    has_numbers = any(text.lstrip("-").isdigit() for text in texts)
    return not has_numbers and (len(grades) > 1 or "1+" in grades)


def _settle_none(cells: Cells, spellings: Counter[str], is_target: bool) -> Emptied:
    """Take "None" as an answer among words, and as missing among numbers, dates and booleans."""
    if not cells.repeats:
        return Emptied(cells, spellings)
    distinct, places = cells.encoded
    texts = distinct.to_pylist()
    is_none = np.array([text.strip().lower() == "none" for text in texts], bool)
    if not is_none.any():
        return Emptied(cells, spellings)
    rest = cells.emptied(is_none[places])
    reading, in_doubt = read_numbers(rest), False
    others = {fold(text) for text in texts} - {"", "none"}
    if reading.present.any() and mostly_numbers(reading):
        numbers = reading.best()[reading.present]
        if np.isnan(numbers).any() and len(others) <= 20:  # as in None, 1, 2, 3+
            return Emptied(cells, spellings)
        least = np.fmin.reduce(numbers)
        in_doubt = bool(
            (numbers == numbers.round()).all() and (least == 1 or (is_target and least > 0))
        )
    elif not others or not (others <= TRUE_FALSE.keys() or all(map(looks_like_date, others))):
        return Emptied(cells, spellings)
    spellings[tidy(texts[is_none.argmax()])] = int(is_none[places].sum())
    return Emptied(rest, spellings, in_doubt)
