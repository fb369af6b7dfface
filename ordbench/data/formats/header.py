"""Finds the column names, and the first row of data, in a text file or a worksheet."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordbench.data.cells import MISSING, fold, tidy
from ordbench.data.formats.sheet import Layout
from ordbench.exceptions import UsageError, listing

HEAD_ROWS = 100  # the header is sought among this many rows
SAMPLED_COLUMNS = 60  # enough to tell a header from data
NUMBER = re.compile(r"[-+−]?[\d.,]*\d\.?(e[-+]?\d+)?")
SURVEYMONKEY_IDS = {"respondent id", "respondentid", "respondent_id"}
SURVEYMONKEY_PLAIN = {"response", "open-ended response"}  # stands under a question with no parts
Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    names: list[str]
    first_row: int  # of the data, from 0
    found: bool = True  # False if the columns are named by position
    notes: tuple[str, ...] = ()


def find_header(head: Rows, layout: Layout) -> Header:
    """Take the row that has the expected names, or failing that the first full one."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    if not any(filled):
        raise UsageError("it is empty")
    if layout.header_row is not None:
        if layout.header_row > len(head):
            raise UsageError(f"--header-row must be at most {len(head)}")
        return _with_extra_rows(head, layout.header_row - 1)
    first = next(i for i, count in enumerate(filled) if count >= min(2, max(filled)))
    if layout.has_header is False:
        return _by_position(head, first)
    if _is_surveymonkey(head, first):
        return _with_extra_rows(head, first)

    full = [i for i, count in enumerate(filled) if count > 0.6 * max(filled)]
    matches = [count_names(row, layout) for row in head]
    named = [i for i in dict.fromkeys([*full, *range(len(head))]) if matches[i] == max(matches) > 0]
    # A cell of the data can equal a column's name, most often a number.
    candidates = (i for i in named[:3] if i == full[0] or not _all_numbers(head[i]))
    row = next((i for i in candidates if not _is_data(head, i)), full[0])
    if not _is_data(head, row):
        if row + 1 in named and filled[row + 1] >= filled[row] and not _is_data(head, row + 1):
            row += 1  # names merged over two rows
        return _with_extra_rows(head, row)
    if layout.has_header is None:
        return _by_position(head, first)
    raise UsageError(
        f"row {row + 1} ({listing(map(tidy, head[row]), 6)}) looks like data, not column names. "
        f"If there is no header, add --no-header, and the columns are named 1 to {len(head[row])}; "
        f"if these are the names, add --header-row {row + 1}"
    )


def count_names(row: Sequence[str], layout: Layout) -> int:
    """Count the expected column names in a row."""
    line = fold(" ".join(row))  # one search clears most rows, however wide
    found = {name for name in layout.names if name in line}
    return len(found.intersection(map(fold, row))) if found else 0


def _by_position(head: Rows, first: int) -> Header:
    return Header([str(j + 1) for j in range(len(head[first]))], first, found=False)


def _with_extra_rows(head: Rows, row: int) -> Header:
    """Take a row as the names, and step over the further header rows of survey exports."""
    names, extra = list(head[row]), 0
    for offset, below in enumerate(head[row + 1 : row + 3], 1):
        if any(cell.lstrip().startswith('{"ImportId"') for cell in below):  # Qualtrics
            extra = offset
    if not extra and _is_surveymonkey(head, row):
        names, extra = _with_parts(names, head[row + 1]), 1
    elif not extra and _describes_columns(head, row + 1):
        extra = 1
    rows = f"Rows {row + 2} and {row + 3}" if extra > 1 else f"Row {row + 2}"
    return Header(names, row + 1 + extra, notes=(f"{rows}: part of the header",) if extra else ())


def _is_surveymonkey(head: Rows, row: int) -> bool:
    if row + 1 >= len(head) or not head[row] or not any(head[row + 1]):
        return False
    under = [fold(cell) for cell in head[row + 1]]
    if fold(head[row][0]) in SURVEYMONKEY_IDS and not under[0]:
        return not any(map(NUMBER.fullmatch, under)) or not SURVEYMONKEY_PLAIN.isdisjoint(under)
    later = {fold(cell) for each in head[row + 2 :] for cell in each[:SAMPLED_COLUMNS]}
    is_header = not SURVEYMONKEY_PLAIN.isdisjoint(set(under) - later)
    return is_header and "response" not in map(fold, head[row]) and _stands_apart(head, row)


def _stands_apart(head: Rows, row: int) -> bool:
    """Tell whether the row under a header has no number, and the header is no title."""
    under = head[row + 1]
    return sum(map(bool, head[row])) > 1 and not any(NUMBER.fullmatch(fold(c)) for c in under)


def _with_parts(questions: list[str], parts: Sequence[str]) -> list[str]:
    """Name each column of a question with several parts "question: part"."""
    names, question = [], ""
    pairs = list(itertools.zip_longest(questions, parts[: len(questions)], fillvalue=""))
    for (own, part), (following, next_part) in zip(pairs, [*pairs[1:], ("", "")], strict=True):
        question = own.strip() or question
        has_parts = not own.strip() or (not following.strip() and next_part.strip())
        named = has_parts and part.strip() and fold(part) not in SURVEYMONKEY_PLAIN
        names.append(f"{question}: {part}" if named else own)
    return names


def _over_columns(head: Rows, row: int) -> list[tuple[str, list[str], bool]]:
    """Give each cell of a row that has a value, the values under it, and if those are numbers."""
    below = head[row + 1 :] if len(head) - row > 5 else [*head[row + 1 :], *head[1:row]]
    found = []
    for j, cell in enumerate(map(fold, head[row][:SAMPLED_COLUMNS])):
        values = [x for each in below if j < len(each) and (x := fold(each[j])) not in MISSING]
        if values and cell not in MISSING and cell != "none":
            numbers = [value for value in values if NUMBER.fullmatch(value)]
            numeric = len(numbers) > 0.8 * len(values)
            found.append((cell, numbers if numeric else values, numeric))
    return found


def _all_numbers(row: Sequence[str]) -> bool:
    return all(cell in MISSING or NUMBER.fullmatch(cell) for cell in map(fold, row))


def _is_data(head: Rows, row: int) -> bool:
    """Tell whether a row is like the rows under it."""
    votes, numbers = 0, []
    for cell, values, numeric in _over_columns(head, row):
        if numeric and NUMBER.fullmatch(cell):
            numbers.append((_value(cell), np.array([_value(value) for value in values])))
        elif numeric:
            return False
        elif 2 * len(set(values)) <= len(values) or NUMBER.fullmatch(cell):
            votes += 1 if cell in values else -1
    # Columns may be named by years or by 0, 1, 2: numbers in a run, or unlike those under them.
    own = np.array([value for value, _ in numbers])
    inside = [under.min() <= value <= under.max() for value, under in numbers]
    in_a_run = len(own) > 1 and (np.diff(own) > 0).all() and (np.diff(own) == 1).mean() > 0.8
    all_whole = all((under % 1 == 0).all() for _, under in numbers)
    if in_a_run:
        are_names = not (all(inside) and all_whole)
    else:
        are_names = not any(inside) and len(head) - row > 5
    return votes + (-len(own) if are_names else len(own)) > 0


def _value(number: str) -> float:
    """Read a number roughly, whichever its decimal mark."""
    digits = number.replace("−", "-").replace(",", ".")
    return float(digits.replace(".", "", max(digits.count(".") - 1, 0)))


def _describes_columns(head: Rows, row: int) -> bool:
    """Tell whether a row holds questions or units: words over numbers, and nothing that recurs."""
    if row >= len(head) - 1:
        return False
    cells = _over_columns(head, row)
    if any(cell in values or NUMBER.fullmatch(cell) for cell, values, _ in cells):
        return False
    over_numbers = {cell for cell, _, numeric in cells if numeric and cell[0].isdigit() is False}
    return len(over_numbers) > 1 or "response id" in [cell for cell, _, _ in cells]
