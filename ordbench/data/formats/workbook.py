"""Reads Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ordbench.data.cells import fold
from ordbench.data.formats.frame import as_text, from_frame
from ordbench.data.formats.header import HEAD_ROWS, count_names, find_header
from ordbench.data.formats.sheet import Layout, Sheet
from ordbench.exceptions import UsageError, listing, unknown

ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as row and column


def read_workbook(path: Path, layout: Layout) -> Sheet:
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: _rows(book, name, path) for name in _sheet_names(book, layout)}
    except CalamineError as error:
        raise UsageError(f"cannot read it as a {path.suffix} workbook ({error})") from error
    heads = {
        name: [[as_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
        for name, rows in sheets.items()
        if rows
    }
    if not heads:
        raise UsageError("it is empty")
    matches = {name: max(count_names(row, layout) for row in head) for name, head in heads.items()}
    most = max(matches.values()) if layout.has_header else 0
    fitting = [name for name in heads if matches[name] >= most]
    if len(fitting) > 1 and (most or not layout.has_header):
        raise UsageError(
            f"several sheets could hold the table ({listing(fitting)}); choose one with --sheet"
        )
    header = find_header(heads[fitting[0]], layout)
    rows = sheets[fitting[0]][header.first_row :]
    body = pd.DataFrame(rows, columns=range(len(header.names)), dtype=object)
    sheet = from_frame(body, header.first_row + 1)
    return replace(
        sheet, names=header.names, notes=header.notes, has_header=header.found, is_grid=True
    )


def _sheet_names(book: CalamineWorkbook, layout: Layout) -> list[str]:
    """List the sheet that was asked for, or else those that the user can see."""
    if layout.sheet is None:
        return [
            each.name
            for each in book.sheets_metadata
            if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
        ]
    names = [name for name in book.sheet_names if fold(name) == fold(layout.sheet)]
    if not names:
        raise unknown("sheet", layout.sheet, book.sheet_names)
    return names


def _rows(book: CalamineWorkbook, name: str, path: Path) -> list[list[Any]]:
    """Give a sheet's cells, with errors as CSV spells them, and merged cells filled."""
    is_ods = path.suffix.lower() == ".ods"
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    rows: list[list[Any]] = [
        [cell.value if type(cell) is CellError else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    for (top, left), (bottom, right) in (
        _ods_merges(path, name) if is_ods else sheet.merged_cell_ranges
    ):
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value = rows[top][left]
        if sum(cell != "" for cell in rows[top]) > 1 or left == right:  # not a title or a footnote
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [value] * len(row[left : right + 1])
    return rows


def _ods_merges(path: Path, name: str) -> Iterator[Range]:
    """Find an OpenDocument sheet's merged cells, which calamine does not report."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"-spanned" not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{ODS}table")
    table, top = next(each for each in tables if each.get(f"{ODS}name") == name), 0
    for row in table.iter(f"{ODS}table-row"):
        left = 0
        for cell in row:
            height, width, repeats = (
                int(cell.get(f"{ODS}number-{key}", 1))
                for key in ("rows-spanned", "columns-spanned", "columns-repeated")
            )
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += repeats
        top += int(row.get(f"{ODS}number-rows-repeated", 1))
