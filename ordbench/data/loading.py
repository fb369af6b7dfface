"""From a file and its options to a Table, with an account of what was understood."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from ordbench._arrays import Array
from ordbench._cores import in_threads
from ordbench.data.cells import MISSING, fold
from ordbench.data.columns import Column, Conventions, categories_in, reading_of, understand
from ordbench.data.features import Feature, Features
from ordbench.data.options import TableOptions
from ordbench.data.reading import read_sheet
from ordbench.data.sheet import Sheet
from ordbench.data.table import MAX_CLASSES, MAX_VALUES, Table
from ordbench.data.target import labelled_rows, rank_target
from ordbench.exceptions import UsageError, listing, unknown

MAX_FEATURES = 5_000
MIN_ROWS = 8


def load_tables(options: TableOptions) -> list[tuple[str | None, Table]]:
    """Read the tables that the options name, each with the name that its source suggests."""
    return [(None, load_table(options))]


def load_dataset(X: Any, y: Array, labels: list[str], **options: Any) -> Table:
    """Make a table of a data set plugin's array, DataFrame or sparse matrix, and its ranks."""
    if scipy.sparse.issparse(X):
        matrix = scipy.sparse.csr_matrix(X, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        if not np.isfinite(matrix.data).all():
            raise UsageError("a sparse X cannot hold NaN or infinity")
        n, p = matrix.shape
        columns = tuple(Feature(str(j), "number") for j in range(p))
        features = Features(columns, matrix, np.empty((n, 0), np.int32), np.empty((n, 0), object))
        account = [f"{n:,} rows; {p:,} sparse columns"]
        ranks = np.asarray(y, np.int64)
        return Table(features, ranks, list(labels), account, np.arange(n), **options)
    frame = pd.DataFrame(X).rename(columns=str)
    names, target = list(frame.columns), "class_" if "class" in frame else "class"
    frame[target] = pd.Categorical.from_codes(np.asarray(y), labels, ordered=True)
    return load_table(TableOptions(frame, target, features=names, **options))


def load_table(options: TableOptions) -> Table:
    """Read a table and understand its columns, or say what stands in the way."""
    sheet = _named(read_sheet(options))
    target = _find(sheet, [options.target], "--target")[0]
    group = _find(sheet, [options.group] if options.group else [], "--group")
    categorical = _find(sheet, options.categorical or [], "--categorical")
    wanted = _find(sheet, options.features or [], "--features")
    if target in wanted + group:
        raise UsageError(f'the target "{sheet.names[target]}" cannot be a feature or the group')
    unused = dict.fromkeys(_find(sheet, options.drop or [], "--drop"), "left out: --drop")
    unused |= {j: "keeps its rows together" for j in group if j not in wanted}
    others = [j for j in range(len(sheet.names)) if j != target]
    unused = {
        j: "left out: not in --features" for j in others if wanted and j not in wanted
    } | unused

    kept, filled = _rows_to_keep(sheet, target, options)
    cells = sheet.columns if kept.all() else [c.take(np.flatnonzero(kept)) for c in sheet.columns]
    used = [j for j in range(len(cells)) if j not in unused]
    found = in_threads(lambda j: reading_of(cells[j], j in categorical, options.decimal), used)
    readings = dict(zip(used, found, strict=True))
    proven = {each.proven_mark() for each in readings.values() if each} - {None}
    likely = proven.pop() if len(proven) == 1 else None
    file = Conventions(sheet.rows[kept], options.decimal, likely, sheet.delimiter, options.dates)
    labels, y = rank_target(sheet.names[target], cells[target], options, file)

    def column(j: int) -> Column:
        if j in unused:
            return Column(sheet.names[j], unused[j])
        return understand(sheet.names[j], cells[j], readings[j], file, j in wanted + categorical)

    columns = in_threads(column, others)
    table = _assemble(sheet.names[target], labels, y, columns)
    source_rows = np.flatnonzero(kept[filled])
    table = replace(table, source_rows=source_rows, test_fraction=options.test_fraction)
    if not kept[filled].all():
        lost = sheet.rows[filled & ~kept]
        table.account.append(
            f"Left out for a missing target: {len(lost):,} rows ({listing(lost, 5)})"
        )
    table.account.extend(sheet.notes)
    if group:
        names, codes = categories_in(cells[group[0]])
        if codes.min() < 0 or len(names) < 2:
            why = f"is empty in row {file.rows[codes.argmin()]}" if names[1:] else "has one value"
            raise UsageError(f'the group column "{sheet.names[group[0]]}" {why}')
        table = replace(table, groups=_by_first_row(codes))
    if options.splits:
        splits = [
            _fixed_split(i, each, kept[filled], table) for i, each in enumerate(options.splits)
        ]
        table = replace(table, splits=splits)
    return table


def _named(sheet: Sheet) -> Sheet:
    names = [" ".join(name.split()) or f"unnamed {j + 1}" for j, name in enumerate(sheet.names)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise UsageError(f'the header has more than one column "{repeated[0]}"; rename one')
    return replace(sheet, names=names)


def _find(sheet: Sheet, names: list[str], option: str) -> list[int]:
    found = []
    for name in names:
        matches = [j for j, each in enumerate(sheet.names) if each == name]
        matches = matches or [j for j, each in enumerate(sheet.names) if fold(each) == fold(name)]
        if len(matches) != 1:
            raise unknown("column", name, sheet.names, f" in {option}")
        found += matches
    return found


def _rows_to_keep(sheet: Sheet, target: int, options: TableOptions) -> tuple[Array, Array]:
    """Mark the rows that have a target, and those that have anything at all."""
    if not len(sheet.rows):
        raise UsageError("it has a header but no rows")
    kept = labelled_rows(sheet.columns[target], options.order)
    if kept.sum() < MIN_ROWS:
        raise UsageError(
            f'only {kept.sum()} rows have a value in "{sheet.names[target]}"; '
            f"at least {MIN_ROWS} are needed"
        )
    if isinstance(options.path, pd.DataFrame):  # its rows all count, even empty ones
        return kept, np.ones_like(kept)
    filled = kept.copy()
    for column in sheet.columns:
        if not filled.all():
            doubtful = np.flatnonzero(~filled)
            texts, codes = column.take(doubtful).distinct()
            filled[doubtful] = np.array([fold(text) not in MISSING for text in texts])[codes]
    return kept, filled


def _assemble(target: str, labels: list[str], y: Array, columns: list[Column]) -> Table:
    counts = np.bincount(y, minlength=len(labels))
    if np.count_nonzero(counts) < 2 or len(labels) > MAX_CLASSES:
        raise UsageError(
            f'column "{target}" must have from 2 to {MAX_CLASSES:,} classes, '
            f"not {np.count_nonzero(counts):,}"
        )
    numbers = [column.numbers for column in columns if column.numbers is not None]
    codes = [column.codes for column in columns if column.codes is not None]
    if not numbers and not codes:
        why = listing(f"{column.name}: {column.treatment}" for column in columns)
        raise UsageError(f"no column can serve as a feature ({why or 'there is only the target'})")
    width = len(numbers) + sum(int(each.max()) + bool(each.min() < 0) for each in codes)
    if width > MAX_FEATURES or len(y) * (width + len(labels)) > MAX_VALUES:
        raise UsageError(
            f"{len(y):,} rows × {width:,} encoded columns is past the limit ({MAX_VALUES:,} "
            f"values, {MAX_FEATURES:,} columns); use fewer rows, or --drop wide categories"
        )
    classes = [f"{label} ({count:,})" for label, count in zip(labels, counts, strict=True)]
    treated: dict[str, list[str]] = {}
    for column in columns:
        if not (column.name.startswith("unnamed") and column.treatment.endswith("empty")):
            treated.setdefault(column.treatment, []).append(column.name)
    account = [
        f"{len(y):,} rows; {target}, lowest first: {listing(classes, 30)}",
        *(f"{listing(names, 100)}: {treatment}" for treatment, names in treated.items()),
    ]
    matrix = np.empty((len(y), len(numbers)), order="F")
    # Adding zero makes -0.0 and 0.0 hash alike.
    in_threads(lambda j: np.add(numbers[j], 0.0, out=matrix[:, j]), range(len(numbers)))
    described = tuple(
        Feature(column.name, "number" if column.codes is None else "category", column.categories)
        for column in columns
        if column.numbers is not None or column.codes is not None
    )
    coded = np.array(codes, np.int32).reshape(-1, len(y)).T
    features = Features(described, matrix, coded, np.empty((len(y), 0), object))
    return Table(features, y.astype(np.int64), labels, account, np.arange(len(y)))


def _by_first_row(codes: Array) -> Array:
    """Number groups as they first appear, so that how they are spelt cannot matter."""
    return np.argsort(np.argsort(np.unique(codes, return_index=True)[1]))[codes]


def _fixed_split(
    index: int, split: dict[str, list[int]], kept: Array, table: Table
) -> tuple[Array, Array]:
    where = f"splits[{index}]"
    test = np.array(split["test"], int)
    train = np.array(split.get("train", np.setdiff1d(np.arange(len(kept)), test)), int)
    both = np.concatenate([train, test])
    if both.min() < 0 or both.max() >= len(kept):
        raise UsageError(f"{where} must list rows from 0 to {len(kept) - 1}")
    if len(shared := np.intersect1d(train, test)):
        raise UsageError(f"{where} has row {shared[0]} in both train and test")
    place = kept.cumsum() - 1
    train, test = place[train[kept[train]]], place[test[kept[test]]]
    if not len(train) or not len(test):
        raise UsageError(f"{where} needs rows with a target in both train and test")
    if table.groups is not None and len(np.intersect1d(table.groups[train], table.groups[test])):
        raise UsageError(f"{where} has a group in both train and test")
    return train, test
