"""Reads CSV and TSV files."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from ordbench._cores import in_threads
from ordbench.data.cells import MISSING, Cells, fold
from ordbench.data.options import TableOptions
from ordbench.data.sheet import HEAD_ROWS, Sheet, find_header, require_width
from ordbench.exceptions import UsageError, listing

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DELIMITERS = ",;\t|"
NULLS = sorted({spell(word) for word in MISSING for spell in (str, str.upper, str.title)})
PLAIN_NUMBER = re.compile(r"[+-]?\d*(?:([.,])\d+)?(?:[eE][+-]?\d+)?(?<=\d)")
COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _as_utf8(path: Path) -> bytes:
    matches = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=2)
    # Not .best(), which judges by prose and takes a table of UTF-8 symbols for cp1252.
    match = min(matches, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    data = b"\0"
    if match is not None:
        data = bytes(match.raw) if match.encoding == "utf_8" else str(match).encode()
    if b"\0" in data:
        raise UsageError(
            "it holds NUL bytes, or is not text in UTF-8, UTF-16 or cp1252; save it as CSV UTF-8"
        )
    return data.removeprefix(codecs.BOM_UTF8)


def read_delimited(path: Path, options: TableOptions) -> Sheet:
    data = _as_utf8(path)
    start = io.StringIO(data[:2_000_000].decode(errors="ignore"), newline="")
    lines = list(itertools.islice(start, 3 * HEAD_ROWS))
    delimiter = _sniff(lines, options.target)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    head = [(row, reader.line_num) for row in itertools.islice(reader, HEAD_ROWS)]
    header = find_header([row for row, _ in head], options)
    names, above = head[header][0], len("".join(lines[: head[header][1]]).encode())
    require_width(len(names))
    quoted = data.find(b'"', above) >= 0
    if quoted and f'{delimiter} "'.encode() in data:  # Arrow takes a quote after a space for text
        tidy = io.StringIO()
        csv.writer(tidy, delimiter=delimiter).writerows(_records(data[above:].decode(), delimiter))
        data, above = tidy.getvalue().encode(), 0
    body = pa.py_buffer(data)[above:]
    if not body.size:
        raise UsageError("it has a header but no rows")

    first_row, notes = header + 2, ()
    types, mark = _plain_columns(names, [row for row, _ in head[header + 1 :]], options, delimiter)
    try:
        table = _parse(body, delimiter, types, mark, quoted)
    except pa.ArrowInvalid:  # further down, a row is uneven or a number is not plain
        table, notes = _parse_as_text(body, delimiter, len(names), first_row)
    last = [cell for column in table.columns if isinstance(cell := column[-1].as_py(), str)]
    if any(re.search(r"[\r\n]", cell) for cell in last) and data.count(b'"', above) % 2:
        raise UsageError(f"a quote opened in row {first_row + len(table) - 1} is never closed")

    def cells(column: Any) -> Cells:
        if column.type == pa.string():
            return Cells(column.combine_chunks())
        return Cells(numbers=np.asarray(column.to_numpy(), np.float64), mark=mark)

    columns = in_threads(cells, table.columns)
    return Sheet(names, columns, first_row + np.arange(len(table)), delimiter, notes)


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _sniff(lines: list[str], target: str) -> str:
    """Find the delimiter, going by the header line and not by any title above it."""
    edge = rf"[{DELIMITERS}]"
    names_target = re.compile(rf'(^|{edge})[ "]*{re.escape(target)}[ "]*({edge}|$)', re.I)
    headers = [
        i
        for i, line in enumerate(lines)
        if names_target.search(line.rstrip("\r\n")) and re.search(edge, line)
    ]
    sample = lines[headers[-1] if headers else 0 :][:20]
    seen = sample[0] if headers else "".join(sample)
    candidates = [delimiter for delimiter in DELIMITERS if delimiter in seen] or [","]
    if len(candidates) > 1:
        dialect = clevercsv.Sniffer().sniff("".join(sample)[:20_000], delimiters=candidates)
        if dialect is not None and dialect.delimiter:
            return dialect.delimiter
    return max(candidates, key=seen.count)


def _plain_columns(
    names: list[str], rows: list[list[str]], options: TableOptions, delimiter: str
) -> tuple[list[Any], str]:
    """Choose each column's Arrow type from the first rows, and the decimal mark.

    Arrow parses numbers several times faster than it keeps text. So it gets the columns
    in which nothing that it accepts could mean something else.
    """
    labels = {fold(name) for name in [options.target, options.group, *(options.categorical or ())]}
    marks: list[set[str] | None] = []  # those that a column proves; None if it must stay text
    for name, cells in zip(names, itertools.zip_longest(names, *rows, fillvalue=""), strict=False):
        found = [PLAIN_NUMBER.fullmatch(cell) for cell in cells[1:] if cell not in NULLS]
        marked = [match for match in found if match and match[1]]
        proven = {match[1] for match in marked if not COULD_BE_THOUSANDS.fullmatch(match[0])}
        plain = found and all(found) and (proven or not marked) and fold(name) not in labels
        marks.append(proven if plain else None)
    seen = {mark for proven in marks for mark in proven or ()}
    mark = options.decimal or ("," if seen == {","} else ".")
    # A whole-number column may have a 1.234 further down, where points can group thousands.
    whole = pa.float64() if seen == {"."} == {mark} and delimiter != ";" else pa.int64()
    types = [
        pa.float64() if each == {mark} else whole if each == set() else pa.string()
        for each in marks
    ]
    return types, mark


def _parse(
    body: Any, delimiter: str, types: list[Any], mark: str, quoted: bool, uneven: Any = None
) -> Any:
    keys = [str(j) for j in range(len(types))]
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        # Only a single thread can tell the numbers of uneven rows.
        pyarrow.csv.ReadOptions(column_names=keys, use_threads=not uneven, block_size=1 << 21),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=uneven,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict(zip(keys, types, strict=True)),
            null_values=NULLS,
            decimal_point=mark,
            check_utf8=False,
        ),
    )


def _parse_as_text(body: Any, delimiter: str, width: int, first_row: int) -> tuple[Any, Any]:
    """Keep every cell as text, and even out the rows. Give notes on those that were short."""
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    table = _parse(body, delimiter, [pa.string()] * width, ".", True, set_aside)
    evened, short = [], []
    for place, line in uneven.items():
        row = next(_records(line, delimiter), [])
        if any(cell.strip() for cell in row[width:]):
            raise UsageError(
                f"row {first_row + place} has {len(row)} cells, but the header has {width}; "
                f"put quotes round any value that holds {delimiter!r}"
            )
        if len(row) < width and sum(bool(cell.strip()) for cell in row) > 1:
            short.append(first_row + place)
        evened.append(dict(zip(table.column_names, row, strict=False)))
    if uneven:
        places = np.delete(np.arange(len(table) + len(uneven)), list(uneven))
        table = pa.concat_tables([table, pa.Table.from_pylist(evened, table.schema)])
        table = table.take(np.argsort(np.concatenate([places, list(uneven)])))
    note = f"Rows that end early, whose last cells count as missing: {listing(short, 5)}"
    return table, (note,) if short else ()
