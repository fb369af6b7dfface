"""Reads text in which commas, semicolons, tabs, bars or spaces divide the cells."""

import csv
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ordbench._cores import in_threads
from ordbench.data.cells import MISSING, Cells, fold
from ordbench.data.formats.header import HEAD_ROWS, count_names, find_header
from ordbench.data.formats.sheet import Layout, Sheet, require_width
from ordbench.data.formats.text import read_utf8
from ordbench.exceptions import UsageError, listing

DELIMITERS = "\t;|, "  # of those that fit a file equally well, the first is taken
PLAIN_NUMBER = re.compile(r"[+-]?\d*(?:([.,])\d+)?(?:[eE][+-]?\d+)?(?<=\d)")
COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
NO_MARK = "\x01"  # as Arrow's decimal mark, it makes any fraction an error


class Body(NamedTuple):
    """The data rows, and how to divide them."""

    data: Any
    delimiter: str
    quoted: bool
    skip_blank_lines: bool


def read_delimited(path: Path, layout: Layout) -> Sheet:
    data = read_utf8(path)
    start = io.StringIO(data[:2_000_000].decode(errors="ignore"), newline="")
    lines = list(itertools.islice(start, 3 * HEAD_ROWS))
    delimiter = max(DELIMITERS, key=lambda each: _fit(lines, each, layout))
    reader = _records(lines, delimiter)
    head, ends = [], [0]
    for row in itertools.islice(reader, HEAD_ROWS):
        head.append(row)
        ends.append(reader.line_num)
    classes = _declared_classes(head, data) if layout.has_header is not True else None
    if classes is not None:
        head[0], layout = [], replace(layout, has_header=False)
    header = find_header(head, layout)
    names, rows = header.names, head[header.first_row :]
    row_names = header.found and _has_row_names(len(names), rows, delimiter, lines)
    names = ["row names", *names] if row_names else names
    require_width(len(names))

    above = len("".join(lines[: ends[header.first_row]]).encode())
    body = _body(data, above, delimiter, layout.skip_blank_lines and len(names) > 1)
    first_row = header.first_row + 1
    columns, notes = _plain_columns(body, names, rows, layout), header.notes
    if columns is None:
        columns, short = _text_columns(body, len(names), first_row)
        note = f"Rows that end early, whose last cells count as missing: {listing(short, 5)}"
        notes += (note,) if short else ()
    last = [column.text[-1].as_py() or "" for column in columns if column.text is not None]
    if body.quoted and any(re.search(r"[\r\n]", cell) for cell in last) and data.count(b'"') % 2:
        raise UsageError(f"a quote opened in row {first_row + len(columns[0]) - 1} is never closed")
    if row_names:
        columns[0] = replace(columns[0], kind="row names")
    if classes and columns[-1].distinct[0] and set(columns[-1].distinct[0]) <= classes.keys():
        columns[-1] = replace(columns[-1], labels=classes)
    numbers = first_row + np.arange(len(columns[0]))
    return Sheet(names, columns, numbers, delimiter, notes, header.found, is_grid=True)


def _records(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _fit(lines: list[str], delimiter: str, layout: Layout) -> tuple[bool, bool, bool]:
    """Rate a delimiter: does it show the expected names, even rows, and several cells in a row?"""
    rows = []
    try:
        rows = [row for row in itertools.islice(_records(lines, delimiter), HEAD_ROWS) if row]
    except csv.Error:  # a quote that only the wrong delimiter leaves open
        return False, False, False
    words = replace(layout, names=frozenset(name for name in layout.names if not name.isdigit()))
    named = [i for i, row in enumerate(rows) if count_names(row, words)]
    header = next((i for i in named if len(rows[i]) > 1), named[0] if named else None)
    if header is not None:
        rows, width = rows[header:], len(rows[header])
    else:
        width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    several = width > 1
    even = sum(len(row) in (width, width + several) for row in rows) > 0.8 * len(rows)
    if header is None and rows and len(rows[0]) == 1 and delimiter == " ":
        return False, False, False  # one column of phrases, or a title over another delimiter
    return header is not None and several, even and (several or header is not None), several


def _declared_classes(head: list[list[str]], data: bytes) -> dict[str, str] | None:
    """Read scikit-learn's and skordinal's first line: rows, features, and the classes' names."""
    if len(head) < 10 or head[0][1:2] != [str(len(head[1]) - 1)]:
        return None
    if head[0][0] != str(data.rstrip().count(b"\n")):
        return None
    return {str(rank): name for rank, name in enumerate(head[0][2:])}


def _has_row_names(width: int, rows: list[list[str]], delimiter: str, lines: list[str]) -> bool:
    """Tell whether rows start with a name that the header has no cell for, as R writes them."""
    rows = [row for row in rows if any(row)]
    if any(len(row) != width + 1 for row in rows) or not any(row[-1].strip() for row in rows):
        return False
    names = [row[0] for row in rows]
    # Among commas, the extra cell could also come from an unquoted comma in every row.
    counted = names == [str(i + 1) for i in range(len(rows))]
    beyond_doubt = delimiter != "," or counted or all(line[0] in '"\r\n' for line in lines)
    return beyond_doubt and len(set(names)) == len(names)


def _body(data: bytes, above: int, delimiter: str, skip_blank_lines: bool) -> Body:
    """Give the rows under the header, rewritten where Arrow would divide them wrongly."""
    quoted = data.find(b'"', above) >= 0
    # Arrow takes each space of a run for a delimiter, and a quote after a space for text.
    if _is_padded(data) if delimiter == " " else quoted and f'{delimiter} "'.encode() in data:
        even = io.StringIO()
        rows = _records(io.StringIO(data[above:].decode(), newline=""), delimiter)
        csv.writer(even, delimiter="\t").writerows(rows)
        data, above, delimiter = even.getvalue().encode(), 0, "\t"
    tail = data[-1000:]
    end = len(data) - (len(tail) - len(tail.rstrip(b"\r\n ")))
    if end <= above:
        raise UsageError("it has a header but no rows")
    return Body(pa.py_buffer(data)[above:end], delimiter, quoted, skip_blank_lines)


def _is_padded(data: bytes) -> bool:
    """Tell whether there is more white space than one space between cells."""
    return data[:1] == b" " or any(
        x in data for x in (b"  ", b"\t", b" \n", b" \r", b"\n ", b"\r ")
    )


def _plain_columns(
    body: Body, names: list[str], rows: list[list[str]], layout: Layout
) -> list[Cells] | None:
    """Read as numbers the columns whose first rows are plain ones. None if a later row is not.

    Arrow parses numbers several times faster than it keeps text. So it gets the columns in which
    nothing that it accepts could mean something else, and one spelling of a missing value.
    """
    marks: dict[int, set[str]] = {}  # the decimal marks that each plain column proves
    gaps: dict[int, set[str]] = {}
    for j, (name, *cells) in enumerate(itertools.zip_longest(names, *rows, fillvalue="")):
        absent = {cell for cell in set(cells) if cell.lower() in MISSING}
        found = [PLAIN_NUMBER.fullmatch(cell) for cell in set(cells) - absent]
        marked = [match for match in found if match and match[1]]
        proven = {match[1] for match in marked if not COULD_BE_THOUSANDS.fullmatch(match[0])}
        plain = found and all(found) and (proven or not marked)
        if proven == {","} and all(len(cell) <= 3 for cell in set(cells) - absent):
            continue  # "1,3" may list the options that were ticked
        if plain and j < len(names) and not (layout.all_as_text or fold(name) in layout.as_text):
            marks[j], gaps[j] = proven, absent
    seen = set().union(*marks.values())
    mark = layout.decimal or (seen.pop() if len(seen) == 1 else NO_MARK)
    spellings = Counter(itertools.chain(*gaps.values()))
    for gap in [max(sorted(spellings), key=spellings.__getitem__)] if spellings else ["", "NA"]:
        types = [
            pa.float64() if j in marks and marks[j] <= {mark} and gaps[j] <= {gap} else pa.string()
            for j in range(len(names))
        ]
        try:
            table = _parse(body, types, mark, gap)
        except pa.ArrowInvalid:
            continue
        over = in_threads if len(table) > 10_000 else map  # a folder has thousands of small files
        columns = list(over(functools.partial(_cells, mark=mark, gap=gap), table.columns))
        return columns if all(each is not None for each in columns) else None
    return None


def _cells(column: Any, mark: str, gap: str) -> Any:
    """Give an Arrow column's cells, or None if it spells a missing value in a second way."""
    if column.type == pa.string():
        return Cells(column.combine_chunks())
    numbers = column.to_numpy()
    if np.count_nonzero(np.isnan(numbers)) > column.null_count:  # Arrow reads "nan" as a number
        return None
    return Cells(numbers=numbers, mark=mark, gap=gap)


def _parse(body: Body, types: list[Any], mark: str, gap: str, uneven: Any = None) -> Any:
    keys = [str(j) for j in range(len(types))]
    return pyarrow.csv.read_csv(
        pa.BufferReader(body.data),
        # Only a single thread can tell the numbers of uneven rows.
        pyarrow.csv.ReadOptions(column_names=keys, use_threads=not uneven, block_size=1 << 21),
        pyarrow.csv.ParseOptions(
            delimiter=body.delimiter,
            newlines_in_values=body.quoted,
            ignore_empty_lines=body.skip_blank_lines,
            invalid_row_handler=uneven,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict(zip(keys, types, strict=True)),
            null_values=[gap],
            decimal_point=mark,
            check_utf8=False,
        ),
    )


def _text_columns(body: Body, width: int, first_row: int) -> tuple[list[Cells], list[int]]:
    """Keep every cell as text, and even out the rows. Also list the rows that were short."""
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    table = _parse(body, [pa.string()] * width, ".", "", set_aside)
    places = np.delete(np.arange(len(table) + len(uneven)), list(uneven))
    if body.skip_blank_lines:
        uneven = {place: line for place, line in uneven.items() if line.strip()}
    rows = dict(zip(uneven, _evened(uneven, body.delimiter, width, first_row), strict=True))
    if rows:
        records = [dict(zip(table.column_names, row, strict=False)) for row in rows.values()]
        table = pa.concat_tables([table, pa.Table.from_pylist(records, table.schema)])
        table = table.take(np.argsort(np.concatenate([places, list(rows)])))
    short = [
        first_row + place
        for place, row in rows.items()
        if len(row) < width and sum(bool(cell.strip()) for cell in row) > 1
    ]
    return [Cells(column.combine_chunks()) for column in table.columns], short


def _evened(lines: dict[int, str], delimiter: str, width: int, first_row: int) -> Iterator[Any]:
    """Divide uneven lines, and refuse one with a value past the last column."""
    for place, line in lines.items():
        row: list[str] = next(_records(io.StringIO(line, newline=""), delimiter), [])
        if any(cell.strip() for cell in row[width:]):
            raise UsageError(
                f"row {first_row + place} has {len(row)} cells, but the header has {width}; "
                "put quotes round any value that holds the delimiter"
            )
        yield row
