"""Joins training and test files into one table, and the splits that give them back."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ordbench._arrays import Array
from ordbench.data.cells import Cells, text_cells
from ordbench.data.columns.missing import MissingRule, empty_missing
from ordbench.data.columns.numbers import likely_mark, read_numbers
from ordbench.data.formats.sheet import Sheet
from ordbench.data.table import Splits
from ordbench.exceptions import UsageError


def stack(
    sheets: Sequence[Sheet], files: Sequence[str], is_needed: Callable[[str], bool]
) -> tuple[Sheet, Splits]:
    """Join sheets that alternate between training and test. Rows that recur are kept once."""
    if len({sheet.delimiter for sheet in sheets}) > 1:
        sheets = [_with_decimal_commas_read(sheet) for sheet in sheets]
    first, sizes = sheets[0], [len(sheet.rows) for sheet in sheets]
    aligned = [_aligned(first, *each, is_needed) for each in zip(sheets, files, strict=True)]
    whole = replace(
        first,
        columns=[_joined(parts) for parts in zip(*aligned, strict=True)],
        rows=np.concatenate([sheet.rows for sheet in sheets]),
        files=np.repeat(np.array(files, object), sizes),
        is_grid=False,
    )
    cases = np.arange(sum(sizes))
    if len(sheets) > 2:
        cases = _cases(whole, np.repeat(np.arange(len(sheets)) // 2, sizes))
        whole = whole.take(np.unique(cases, return_index=True)[1])
    parts = np.split(cases, np.cumsum(sizes)[:-1])
    return whole, list(zip(parts[::2], parts[1::2], strict=True))


def _aligned(
    first: Sheet, sheet: Sheet, file: str, is_needed: Callable[[str], bool]
) -> list[Cells]:
    """Put a sheet's columns in the order of the first."""
    if not first.has_header and len(sheet.names) != len(first.names):
        raise UsageError(f"{file} has {len(sheet.names)} columns, not {len(first.names)}")
    columns = []
    for name, own in zip(first.names, first.columns, strict=True):
        j = sheet.find(name)
        is_label = own.kind in ("index", "row names")
        if j is None and is_needed(name) and not is_label and not own.blank().all():
            raise UsageError(f'{file} has no column "{name}"')
        columns.append(
            Cells(numbers=np.full(len(sheet.rows), np.nan)) if j is None else sheet.columns[j]
        )
    return columns


def _joined(parts: Sequence[Cells]) -> Cells:
    if len({part.kind == "date" for part in parts}) > 1:
        parts = [_dates_as_text(part) if part.kind == "date" else part for part in parts]
    text = numbers = None
    if any(part.text is not None for part in parts):
        texts = [pa.nulls(len(x), pa.string()) if x.text is None else x.text for x in parts]
        text = pa.concat_arrays(texts)
    if any(part.numbers is not None for part in parts):
        stored = [np.full(len(x), np.nan) if x.numbers is None else x.numbers for x in parts]
        numbers = np.concatenate(stored)
    return replace(
        parts[0],
        text=text,
        numbers=numbers,
        labels={code: label for part in parts for code, label in part.labels.items()},
        declared_missing=frozenset().union(*(part.declared_missing for part in parts)),
        gap=max(part.gap for part in parts),
    )


def _dates_as_text(cells: Cells) -> Cells:
    moments = pd.to_datetime(cells.numbers, unit="D").round("ms")
    return text_cells(["" if pd.isna(moment) else moment.isoformat() for moment in moments])


def _with_decimal_commas_read(sheet: Sheet) -> Sheet:
    """Read a file's numbers by its own decimal mark, which the other files may not share."""
    readings = [read_numbers(empty_missing(cells, MissingRule()).cells) for cells in sheet.columns]
    if likely_mark(readings) != ",":
        return sheet
    columns = list(sheet.columns)
    for j, reading in enumerate(readings):
        if "," in reading.values and not reading.strays(",").any():
            columns[j] = replace(columns[j].emptied(reading.present), numbers=reading.values[","])
    return replace(sheet, columns=columns)


def _cases(sheet: Sheet, partitions: Array) -> Array:
    """Number the rows so that one case has one number in every partition."""
    values = [cells.numbers for cells in sheet.columns if cells.numbers is not None]
    values += [cells.encoded[1] for cells in sheet.columns if cells.text is not None]
    frame = pd.DataFrame(dict(enumerate(values)))
    keys = pd.util.hash_pandas_object(frame, index=False)
    # Two equal rows of one partition are two cases.
    occurrence = keys.groupby([keys, partitions]).cumcount()
    return keys.groupby([keys, occurrence], sort=False).ngroup().to_numpy()
