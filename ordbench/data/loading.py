"""Loads a study's real data: a file, a DataFrame, a folder, or a data set plugin's arrays."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from ordbench._arrays import Array
from ordbench.data import account
from ordbench.data.cells import fold, tidy
from ordbench.data.columns.target import label_values
from ordbench.data.copies import copied_rows
from ordbench.data.features import Schema, is_sparse_frame, sparse_features
from ordbench.data.formats import is_one_table, read_sheet
from ordbench.data.formats.sheet import Layout, Sheet
from ordbench.data.new_rows import read_new_rows
from ordbench.data.options import TableOptions
from ordbench.data.published.folders import Found, find_datasets
from ordbench.data.published.split_files import read_splits
from ordbench.data.published.stacking import stack
from ordbench.data.split_rules import with_split_rule
from ordbench.data.table import Table
from ordbench.data.understanding import table_of
from ordbench.exceptions import UsageError

__all__ = ["load_dataset", "load_table", "load_tables", "read_new_rows"]


def load_tables(options: TableOptions) -> list[tuple[str | None, Table]]:
    """Read the tables that the options name, each with the name that its source suggests."""
    if is_one_table(options.path):
        return [(None, load_table(options))]
    if options.test_data is not None:
        raise UsageError("--test-data goes with one file of training rows, not with a folder")
    tables: list[tuple[str | None, Table]] = []
    for found in find_datasets(Path(options.path)):
        try:
            tables.append((found.name, _load_found(found, options)))
        except UsageError as error:
            raise UsageError(f"{found.name}: {error}") from None
    return tables


def load_table(options: TableOptions) -> Table:
    """Read one table, with any file of test rows, and understand its columns."""
    if options.target is None:
        raise UsageError("a table needs a target: name the column to predict with --target")
    layout = _layout(options, has_header=not options.no_header)
    sheet = read_sheet(options.path, layout).without_empty_rows()
    if options.test_data is None:
        return _with_frames_labels(table_of(sheet, options), options)
    sources = {"the training data": options.path, "the test data": options.test_data}
    files = [name if hasattr(each, "iloc") else Path(each).name for name, each in sources.items()]
    test = _read_named(options.test_data, files[1], layout)
    if sheet.find(options.target) is not None and test.find(options.target) is None:
        raise UsageError(
            f'{files[1]} has no column "{options.target}" to score against; for rows whose class '
            "is unknown, use ordbench predict"
        )
    table = _stacked([sheet, test], files, options)
    table.account.append(f"Tested on {files[1]}: {table.test_size():,} of these")
    return _with_frames_labels(table, options)


def load_dataset(X: Any, y: Array, labels: list[str], **options: Any) -> Table:
    """Make a table of a data set plugin's array, DataFrame or sparse matrix, and its ranks.

    `options` are any of `SPLIT_OPTIONS`.
    """
    y = np.asarray(y, np.int64)
    if scipy.sparse.issparse(X) or is_sparse_frame(X):
        features, n = sparse_features(X), len(y)
        lines = [account.class_line("class", labels, y, None), f"{X.shape[1]:,} sparse columns"]
        schema = Schema(features.columns, is_sparse=True)
        table = Table(features, schema, y, list(labels), label_values(labels), lines, np.arange(n))
        copies = copied_rows(features, y, np.ones(n, np.int64))
        return with_split_rule(table, TableOptions(None, **options), None, n, copies)
    frame = pd.DataFrame(X).rename(columns=str).reset_index(drop=True)
    target = "class_" if "class" in frame else "class"
    frame[target] = pd.Categorical.from_codes(y, labels, ordered=True)
    return table_of(
        read_sheet(frame, Layout()), TableOptions(frame, target, **options), prepared=True
    )


def _with_frames_labels(table: Table, options: TableOptions) -> Table:
    """Take the classes' values from a DataFrame's own column, where "1" may be meant as text."""
    if not isinstance(frame := options.path, pd.DataFrame) or options.bins:
        return table
    names = [tidy(name) for name in frame.columns]
    if table.schema.target not in names:  # it is the index
        return table
    known = table.source_rows < len(frame)  # the others are from the test data
    ranks, first = np.unique(table.y[known], return_index=True)
    own = frame.iloc[table.source_rows[first], names.index(table.schema.target)].tolist()
    values = list(table.labels if all(isinstance(x, str) for x in own) else table.label_values)
    for rank, value in zip(ranks, own, strict=True):
        is_whole = isinstance(value, float) and value == values[rank]  # gaps made it a float
        values[rank] = values[rank] if is_whole else value
    return replace(table, label_values=values)


def _layout(options: TableOptions, has_header: bool | None) -> Layout:
    if options.no_header and options.header_row:
        raise UsageError("give --no-header or --header-row, not both")
    labels = [options.target, options.group, options.time, *(options.categorical or ())]
    return Layout(
        frozenset([fold(options.target)] if options.target else []),
        options.sheet,
        options.header_row,
        has_header,
        options.decimal,
        as_text=frozenset(fold(name) for name in labels if name),
        all_as_text=bool(options.not_missing),
    )


def _read_named(source: Any, name: str, layout: Layout) -> Sheet:
    try:
        return read_sheet(source, layout).without_empty_rows()
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from None


def _stacked(sheets: list[Sheet], files: list[str], options: TableOptions) -> Table:
    dropped, listed = (set(map(fold, each or ())) for each in (options.drop, options.features))

    def is_needed(name: str) -> bool:
        return fold(name) in listed if listed else fold(name) not in dropped

    sheet, splits = stack(sheets, files, is_needed)
    return table_of(sheet, options, splits, prepared=not (options.target or sheet.has_header))


def _load_found(found: Found, options: TableOptions) -> Table:
    """Load one data set of a folder. Its files may or may not have a header."""
    layout = _layout(options, has_header=False if options.no_header else None)
    files = found.pairs if found.table is None else [found.table]
    first = _read_named(files[0], files[0].name, layout)
    if found.table is None:
        layout = replace(layout, has_header=first.has_header)
        sheets = [first, *(_read_named(file, file.name, layout) for file in files[1:])]
        table = _stacked(sheets, [file.name for file in files], options)
        note = f"Published partitions: {len(files) // 2}, from {files[0].name} on"
    else:
        splits, note = None, ""
        if found.splits:
            splits, how = read_splits(found.splits, found.name, len(first.rows))
            note = f"Published partitions: {len(splits)}, from {found.splits.name} ({how})"
        table = table_of(first, options, splits, prepared=not (options.target or first.has_header))
    table.account.extend([note] if note else [])
    return table
