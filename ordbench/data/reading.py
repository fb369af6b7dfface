"""Opens a table of any kind: delimited text, Excel, Parquet or a DataFrame."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine

from ordbench.data.cells import cells_of, fold
from ordbench.data.delimited import read_delimited
from ordbench.data.options import TableOptions
from ordbench.data.sheet import (
    HEAD_ROWS,
    Sheet,
    find_header,
    header_text,
    names_target,
    require_width,
)
from ordbench.exceptions import UsageError, listing, unknown

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
MAX_BYTES = 2_000_000_000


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
        return read_delimited(path, options)
    except (OSError, csv.Error, pa.ArrowException, python_calamine.CalamineError) as error:
        raise UsageError(f"cannot read the file: {error}") from error


def _from_frame(frame: pd.DataFrame) -> Sheet:
    require_width(frame.shape[1])
    columns = [cells_of(column) for _, column in frame.items()]
    return Sheet([str(name) for name in frame.columns], columns, np.arange(len(frame)))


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
        if any(names_target(row, options) for row in rows[:HEAD_ROWS])
    ]
    if len(fitting) > 1:
        raise UsageError(
            f'several sheets hold "{options.target}" ({listing(fitting)}); choose one with --sheet'
        )
    rows = sheets[(fitting or names)[0]]
    header = find_header(rows[:HEAD_ROWS], options)
    body = pd.DataFrame(rows[header + 1 :], columns=range(len(rows[header])), dtype=object)
    columns = _from_frame(body).columns
    numbers = np.arange(len(body)) + header + 2
    return Sheet([header_text(cell) for cell in rows[header]], columns, numbers)
