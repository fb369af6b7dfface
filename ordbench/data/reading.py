"""Opens CSV, TSV, Excel and Parquet files, and finds the table in them."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import python_calamine

from ordbench._arrays import Array
from ordbench.data.cells import Cells, cells_of, fold, number_text
from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError, listing, unknown

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DELIMITERS = ",;\t|"
HEAD_ROWS = 100  # the header is sought among this many rows
MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 10_000


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    columns: list[Cells]
    rows: Array  # each row's number, as the user sees it
    delimiter: str | None = None
    notes: tuple[str, ...] = ()


def read_sheet(options: TableOptions) -> Sheet:
    """Read the cells, without interpreting them."""
    if isinstance(options.path, pd.DataFrame):
        return _from_frame(options.path)
    path = Path(options.path)
    if not path.is_file():
        beside = sorted(each.name for each in path.parent.glob("*") if each.is_file())
        raise unknown("file", path, beside, " (no such file)")
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"the file is larger than the limit of {MAX_BYTES / 1e9:.0f} GB")
    suffix = path.suffix.lower()
    if options.sheet is not None and suffix not in WORKBOOKS:
        raise UsageError("--sheet applies to Excel workbooks only")
    try:
        if suffix in (".parquet", ".pq"):
            return _from_frame(pd.read_parquet(path))
        if suffix in WORKBOOKS:
            return _read_workbook(path, options)
        return _read_text(path, options)
    except (OSError, csv.Error, pa.ArrowException, python_calamine.CalamineError) as error:
        raise UsageError(f"cannot read the file: {error}") from error


def _from_frame(frame: pd.DataFrame) -> Sheet:
    _require_width(frame.shape[1])
    columns = [cells_of(column) for _, column in frame.items()]
    return Sheet([str(name) for name in frame.columns], columns, np.arange(len(frame)))


def _require_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise UsageError(f"the table has {width:,} columns; the limit is {MAX_COLUMNS:,}")


def _find_header(head: Sequence[Sequence[Any]], options: TableOptions) -> int:
    """Give the row that names the target, or failing that the first full one."""
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in head]
    if not any(filled):
        raise UsageError("it is empty")
    if options.header_row is not None:
        if options.header_row > len(head):
            raise UsageError(f"--header-row must be at most {len(head)}")
        return options.header_row - 1
    naming = [i for i, row in enumerate(head) if _names_target(row, options)]
    if naming:
        return max(naming, key=filled.__getitem__)
    return next(i for i, count in enumerate(filled) if count > 0.6 * max(filled))


def _names_target(row: Sequence[Any], options: TableOptions) -> bool:
    return fold(options.target) in [fold(_header_text(cell)) for cell in row]


def _header_text(cell: Any) -> str:
    return number_text(cell) if isinstance(cell, float) else str(cell)


def _read_workbook(path: Path, options: TableOptions) -> Sheet:
    with python_calamine.CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        if options.sheet is not None:
            names = [name for name in names if fold(name) == fold(options.sheet)]
            if not names:
                raise unknown("sheet", options.sheet, book.sheet_names)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in names
        }
    fitting = [
        name
        for name, rows in sheets.items()
        if any(_names_target(row, options) for row in rows[:HEAD_ROWS])
    ]
    if len(fitting) > 1:
        raise UsageError(
            f'several sheets hold "{options.target}" ({listing(fitting)}); choose one with --sheet'
        )
    rows = sheets[(fitting or names)[0]]
    header = _find_header(rows[:HEAD_ROWS], options)
    body = pd.DataFrame(rows[header + 1 :], columns=range(len(rows[header])), dtype=object)
    columns = _from_frame(body).columns
    numbers = np.arange(len(body)) + header + 2
    return Sheet([_header_text(cell) for cell in rows[header]], columns, numbers)


def _read_text(path: Path, options: TableOptions) -> Sheet:
    # Not .best(), which judges by prose and takes a table of UTF-8 symbols for cp1252.
    text = str(
        min(
            charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=2),
            key=lambda match: ENCODINGS.index(match.encoding),
            default="\0",
        )
    )
    if "\0" in text:
        raise UsageError(
            "it holds NUL bytes, or is not text in UTF-8, UTF-16 or cp1252; save it as CSV UTF-8"
        )
    lines = list(itertools.islice(io.StringIO(text[:2_000_000], newline=""), 3 * HEAD_ROWS))
    delimiter = _sniff(lines, options.target)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    head, ends = [], []
    for row in itertools.islice(reader, HEAD_ROWS):
        head.append(row)
        ends.append(reader.line_num)
    header = _find_header(head, options)
    _require_width(len(head[header]))
    body = text[sum(map(len, lines[: ends[header]])) :]
    del text
    if f'{delimiter} "' in body:  # Arrow would take a quote that follows a space for text
        tidy = io.StringIO()
        csv.writer(tidy, delimiter=delimiter).writerows(_records(body, delimiter))
        body = tidy.getvalue()
    return _split(body, delimiter, head[header], header + 2)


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


def _split(body: str, delimiter: str, names: list[str], first_row: int) -> Sheet:
    """Split the rows below the header into columns of text."""
    width = len(names)
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    keys = [str(j) for j in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body.encode() or b"\n"),
        # Only a single thread can tell the numbers of uneven rows.
        pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(keys, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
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
        evened.append(dict(zip(keys, row, strict=False)))
    if uneven:
        places = np.delete(np.arange(len(table) + len(uneven)), list(uneven))
        table = pa.concat_tables([table, pa.Table.from_pylist(evened, table.schema)])
        table = table.take(np.argsort(np.concatenate([places, list(uneven)])))
    for cell in table.slice(len(table) - 1).to_pylist()[0].values():
        if cell and re.search(r"[\r\n]", cell) and body.count('"') % 2:
            raise UsageError(f"a quote opened in row {first_row + len(table) - 1} is never closed")
    notes = [f"Rows that end early, whose last cells count as missing: {listing(short, 5)}"]
    columns = [Cells(column.combine_chunks()) for column in table.columns]
    rows = first_row + np.arange(len(table))
    return Sheet(names, columns, rows, delimiter, tuple(notes if short else ()))
