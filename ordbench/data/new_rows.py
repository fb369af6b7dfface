"""Reads rows that are to be predicted, in the way that the study's table was read."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from ordbench._arrays import Array, Floats
from ordbench.data import account
from ordbench.data.cells import Cells, comparison_for, fold, number_text
from ordbench.data.columns.codes import HIGH_CODE, LOW_CODE
from ordbench.data.columns.dates import date_order, read_clock, read_dates
from ordbench.data.columns.kinds import by_row, has_percent_sign, texts_in
from ordbench.data.columns.labels import BOOLEANS, categories_in, code_of
from ordbench.data.columns.missing import Emptied, MissingRule, empty_missing, words_by_column
from ordbench.data.columns.numbers import (
    Conventions,
    likely_mark,
    numbers_in,
    read_numbers,
    values_of,
)
from ordbench.data.features import (
    GAP,
    UNSEEN,
    Feature,
    Features,
    Schema,
    gather,
    is_sparse_frame,
    sparse_features,
)
from ordbench.data.formats import read_sheet
from ordbench.data.formats.sheet import Layout, Sheet
from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError, listing


def read_new_rows(schema: Schema, source: Any, **options: Any) -> Features:
    """Read new rows, all of them and in their order.

    Parameters
    ----------
    schema : Schema
        The `schema` of the table on which the method was fitted.
    source : path, DataFrame, Series, dict, list of rows, array or sparse matrix
        A Series, or a dict of single values, is one row. Columns are matched by name.
        The target and any further columns are ignored.
    **options
        Any of `NEW_ROWS_OPTIONS`, for what the new file leaves in doubt.

    Returns
    -------
    Features
        For `TableEncoder.transform`. Its `notes` count gaps and unseen categories.
    """
    source = _as_table(schema, source)
    if schema.is_sparse:
        return _sparse_rows(schema, source)
    said = TableOptions(source, **options)
    sheet = _read(schema, source, said)
    absent = [each.name for each in schema.columns if sheet.find(each.name) is None]
    if absent:
        raise UsageError(
            f"the new rows lack the column{'s' * (len(absent) > 1)} {listing(absent)}; they have "
            f"{listing(sheet.names)}"
        )
    columns = [_with_words(each, sheet, said) for each in schema.columns]
    emptied = [_emptied(each, sheet, said.decimal) for each in columns]
    numeric = [found for each, found in zip(columns, emptied, strict=True) if each.kind == "number"]
    # The new file's own evidence comes first. The first file's mark holds for a file like it.
    mark = likely_mark(read_numbers(found.cells) for found in numeric)
    mark = mark or (schema.decimal if sheet.delimiter in (schema.delimiter, None) else None)
    file = Conventions(sheet.place, said.decimal, mark, sheet.delimiter, said.dates)
    values = [
        _values(each, found.cells, file) for each, found in zip(columns, emptied, strict=True)
    ]

    notes = account.missing_lines(
        {each.name: found.spellings for each, found in zip(columns, emptied, strict=True)}
    )
    for each, found, codes in zip(columns, emptied, values, strict=True):
        if each.kind == "category" and (unseen := np.flatnonzero(codes == UNSEEN)).size:
            names = listing(categories_in(found.cells.take(unseen))[0], 5)
            rows = "1 row has" if len(unseen) == 1 else f"{len(unseen):,} rows have"
            notes.append(f"{each.name}: {rows} a category that is new ({names})")
    return replace(gather(schema.columns, values, len(sheet.rows)), notes=tuple(notes))


def _as_table(schema: Schema, source: Any) -> Any:
    """Make a DataFrame of rows that name their values, and an array or a list of other rows."""
    if isinstance(source, pd.Series):
        is_column = [str(source.name)] == [each.name for each in schema.columns]
        if is_column and source.name not in source.index:
            return source.to_frame()
        source = source.to_dict()
    if isinstance(source, Mapping):
        is_row = not any(map(pd.api.types.is_list_like, source.values()))
        try:
            return pd.DataFrame([source] if is_row else source)
        except ValueError as error:
            raise UsageError(f"the new rows do not make a table: {error}") from None
    if isinstance(source, list | tuple):
        named = all(isinstance(row, Mapping | pd.Series) for row in source)
        return pd.DataFrame([dict(row) for row in source]) if named else list(source)
    if scipy.sparse.issparse(source):
        return source if schema.is_sparse else source.toarray()
    if not isinstance(source, str | os.PathLike | pd.DataFrame | np.ndarray):
        raise UsageError(
            "new rows must be a file, a DataFrame, a Series, a dict, a list or an array, not "
            f"{type(source).__name__}"
        )
    return source


def _sparse_rows(schema: Schema, source: Any) -> Features:
    names = [each.name for each in schema.columns]
    width = len(names)
    if isinstance(source, pd.DataFrame) and names != [str(j) for j in range(width)]:
        source = source.rename(columns=str)
        if absent := [name for name in names if name not in source]:
            raise UsageError(f"the new rows lack the columns {listing(absent)}")
        source = source[names]
    if getattr(source, "shape", ())[1:] != (width,):
        raise UsageError(
            f"the data set is sparse, so new rows must be a matrix of {width:,} columns"
        )
    matrix = source if is_sparse_frame(source) else scipy.sparse.csr_matrix(source)
    return replace(sparse_features(matrix), columns=schema.columns)


def _read(schema: Schema, source: Any, said: TableOptions) -> Sheet:
    """Read the cells, and name the columns as the first table's if they have no names."""
    is_array = isinstance(source, np.ndarray | list)
    labels = frozenset(fold(each.name) for each in schema.columns if each.kind != "number")
    layout = Layout(
        frozenset(map(fold, schema.names)),
        said.sheet,
        said.header_row,
        schema.has_header and not said.no_header,
        said.decimal,
        as_text=labels,
        skip_blank_lines=True,
    )
    sheet = read_sheet(pd.DataFrame(source) if is_array else source, layout)
    named = schema.has_header or set(sheet.names) <= set(schema.names)
    if sheet.has_header and named and not is_array:
        return sheet
    if not sheet.has_header and not said.no_header:
        _refuse_numbered_header(schema, sheet)
    without_target = [name for name in schema.names if name != schema.target]
    for names in (list(schema.names), without_target):
        if len(names) == len(sheet.names):
            return replace(sheet, names=names)
    raise UsageError(
        f"the new rows have {len(sheet.names)} columns and no names for them; expected are "
        f"{len(schema.names)}, or {len(without_target)} without the target"
    )


def _refuse_numbered_header(schema: Schema, sheet: Sheet) -> None:
    """Stop if the first row is 0, 1, 2, ... or 1, 2, 3, ..., and unlike the study's rows."""
    first = values_of(cells.shown(0) for cells in sheet.columns)
    if first[0] in (0, 1) and len(first) > 1 and (np.diff(first) == 1).all():
        spans = [each.span or (-np.inf, np.inf) for each in schema.columns]
        if any(not low <= value <= high for value, (low, high) in zip(first, spans, strict=False)):
            raise UsageError(
                f"{sheet.place(0)} seems to number the columns; if so, add --header-row "
                f"{sheet.rows[0]}, and if it is data, add --no-header"
            )


def _with_words(feature: Feature, sheet: Sheet, said: TableOptions) -> Feature:
    """Add what the user says of missing values in the new file."""
    missing, answers = (
        words[None] | words.get(fold(feature.name), set())
        for words in (
            words_by_column(said.missing, sheet.names, "--missing"),
            words_by_column(said.not_missing, sheet.names, "--not-missing"),
        )
    )
    answers |= feature.answers | set(map(fold, feature.categories))
    return replace(feature, missing=feature.missing | missing, answers=frozenset(answers - missing))


def _emptied(feature: Feature, sheet: Sheet, decimal: str | None) -> Emptied:
    cells = sheet.columns[sheet.find(feature.name) or 0]
    cells = replace(cells, labels=dict(feature.labels) | dict(cells.labels))
    if feature.block != "numbers":
        cells = replace(cells, kind="category")
    none = set() if feature.kind == "text" else {"none"}  # unless it was one of the categories
    return empty_missing(cells, MissingRule(feature.missing | none, feature.answers), decimal)


def _values(feature: Feature, cells: Cells, file: Conventions) -> Array:
    if feature.kind == "text":
        return texts_in(cells)
    if feature.kind == "category":
        return _codes(feature, cells)
    if feature.kind == "number" or (cells.text is None and cells.kind == feature.kind):
        numbers = _numbers(feature, cells, file)
    else:
        names, codes = categories_in(cells)
        names = [cells.labels.get(fold(name), name) for name in names]
        if feature.kind == "date":
            order = file.dates or date_order(feature.name, names, feature.date_order)
            middle = sum(feature.span) / 2 if feature.span else None
            numbers = by_row(read_dates(names, order, middle), codes)
        elif feature.kind == "time":
            numbers = by_row(read_clock(names), codes)
        else:
            truths = BOOLEANS | {"1": 1.0, "0": 0.0}
            numbers = by_row([truths.get(fold(name), np.nan) for name in names], codes)
    wrong = ~np.isfinite(numbers) & ~replace(cells, gap="").blank()
    if wrong.any():
        row, kind = int(wrong.argmax()), "" if feature.kind == "yes or no" else "a "
        raise UsageError(
            f'column "{feature.name}" has "{cells.shown(row)}" in {file.place(row)}, where '
            f"{kind}{feature.kind} is needed; correct or empty that cell"
        )
    return numbers


def _numbers(feature: Feature, cells: Cells, file: Conventions) -> Floats:
    numbers = numbers_in(feature.name, read_numbers(cells, file.decimal), file)
    if feature.labels and cells.text is not None:  # such as "5 (great)", or a code's label
        names, codes = categories_in(cells)
        coded = {fold(label): code for code, label in feature.labels}
        points = [code_of(coded.get(fold(name), name)) for name in names]
        numbers = np.where(np.isnan(numbers), by_row(np.array(points, float), codes), numbers)
    if feature.kind == "number" and feature.span and not np.isnan(numbers).all():
        _refuse_misfits(feature, *feature.span, numbers, cells, file)
    return numbers


def _refuse_misfits(
    feature: Feature, least: float, most: float, numbers: Floats, cells: Cells, file: Conventions
) -> None:
    """Stop at numbers that seem to be in another unit, or to be codes for a missing value."""
    has_sign, typical = has_percent_sign(cells), np.nanmedian(np.abs(numbers))
    if feature.percent != has_sign and (typical < least / 5 if has_sign else typical > 5 * most):
        raise UsageError(
            f'column "{feature.name}" has a % sign in one file and not in the other, and 5% is '
            "read as 0.05; write it as the study's table does"
        )
    span, real = most - least, values_of(feature.answers) if feature.answers else []
    outside = (numbers > most + span) | (numbers < least - span) | ((numbers <= -7) & (least >= 0))
    for value in np.unique(numbers[outside]):
        text = number_text(value)
        if value not in real and (
            LOW_CODE.fullmatch(text) or (value > 9 and HIGH_CODE.fullmatch(text))
        ):
            where = file.place(int((numbers == value).argmax()))
            raise UsageError(
                f'column "{feature.name}" has {text} in {where}, '
                f"but ran from {least:g} to {most:g} in the study. If that is a code for a missing "
                f"answer, add --missing={text}; if it is real, add --not-missing={text}"
            )


def _codes(feature: Feature, cells: Cells) -> Array:
    """Match categories by their text, by their value label, or as numbers (2.0 is 2)."""
    names, codes = categories_in(cells)
    key = comparison_for(feature.categories)
    by_text = {key(name): i for i, name in enumerate(feature.categories)}
    by_value = {value: i for i, value in enumerate(values_of(feature.categories))}
    labelled = [cells.labels.get(fold(name), name) for name in names]
    places = [
        by_text.get(key(label), by_text.get(key(name), by_value.get(value, UNSEEN)))
        for label, name, value in zip(labelled, names, values_of(names), strict=True)
    ]
    return np.array([*places, GAP], np.int32)[codes]
