"""From a sheet of cells to a Table, with an account of what was understood."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench._cores import Result, in_threads
from ordbench.data import account
from ordbench.data.cells import Cells, fold
from ordbench.data.columns import leaks, roles, target
from ordbench.data.columns.codes import doubt_about, off_scale, refuse_doubts
from ordbench.data.columns.kinds import Column, understand
from ordbench.data.columns.labels import categories_in, with_labels
from ordbench.data.columns.missing import Emptied, empty_missing
from ordbench.data.columns.numbers import Conventions, Reading, are_lists, likely_mark, read_numbers
from ordbench.data.columns.roles import Roles
from ordbench.data.columns.subjects import refuse_repeated_subjects
from ordbench.data.copies import copied_rows
from ordbench.data.features import Features, Schema, gather
from ordbench.data.formats.sheet import Sheet
from ordbench.data.options import TableOptions
from ordbench.data.split_rules import with_split_rule
from ordbench.data.table import MAX_FEATURES, MAX_VALUES, Splits, Table, count_people
from ordbench.exceptions import UsageError, listing

MIN_ROWS = 8


def table_of(
    sheet: Sheet, options: TableOptions, splits: Splits | None = None, prepared: bool = False
) -> Table:
    """Understand a sheet that has no empty rows, or say what stands in the way.

    `splits` came with the data. A `prepared` table is taken at its word: no number in it is a
    code for a missing value, and every column is a feature.
    """
    role, n_rows = roles.assign(sheet, options, prepared), len(sheet.rows)
    name = sheet.names[role.target]
    sheet, kept, weights, target_spellings, notes = _rows_in_use(sheet, role, options)
    people = count_people(weights, len(sheet.rows))
    columns, spellings, file = _feature_columns(sheet, role, options, prepared)

    cells = sheet.columns[role.target]
    scale = target.scale_of(name, cells, options, file)
    if not prepared:
        _refuse_codes(sheet, role, scale, columns, binned=bool(options.bins))
    labels, y = target.rank_target(name, cells, scale, options, file, people)
    notes += target.notes_on(name, cells, labels, options)

    unasked = [j for j in role.features if j not in role.wanted]
    continuous = scale.numbers if scale and options.bins else None
    columns |= _by_column(lambda j: leaks.without_leak(columns[j], y, continuous), unasked)
    ordered = [columns[j] for j in sorted(columns)]
    X = _features(ordered, len(y), len(labels))
    copies = copied_rows(X, y, people)
    if weights is None and not role.listed:
        leaks.refuse_frequencies(ordered, y)
    if splits is None and not roles.has_split_rule(options):
        rows = np.arange(len(y)) if copies is None else np.unique(copies, return_index=True)[1]
        dropped = in_threads(lambda j: _dropped_column(sheet, j, role, options, file), role.dropped)
        used = [each for each in ordered if each.feature]
        refuse_repeated_subjects([columns[j] for j in unasked], dropped, used, y, rows)

    spellings = {name: target_spellings} | {each.name: spellings[each.name] for each in X.columns}
    lines = [account.class_line(name, labels, y, weights), *account.column_lines(ordered)]
    lines += [*account.missing_lines(spellings), *notes, *sheet.notes]
    mark = file.decimal or file.likely_decimal
    table = Table(
        X,
        Schema(X.columns, tuple(sheet.names), name, sheet.has_header, sheet.delimiter, mark),
        y,
        labels,
        target.label_values(labels),
        lines,
        source_rows=np.flatnonzero(kept),
        weights=weights,
        groups=roles.groups_in(sheet, role.group, options.folds),
        times=roles.times_in(sheet, role.time, file),
    )
    return with_split_rule(table, options, splits, n_rows, copies)


def _rows_in_use(
    sheet: Sheet, role: Roles, options: TableOptions
) -> tuple[Sheet, Array, Floats | None, Counter[str], list[str]]:
    """Keep the rows that have a target and are not counted zero times.

    Also give their mask, their weights, the target's spellings of missing, and notes.
    """
    j, name = role.target, sheet.names[role.target]
    found = empty_missing(sheet.columns[j], role.missing[j], options.decimal, is_target=True)
    if found.none_in_doubt:
        raise target.none_in_doubt(name, found.cells, is_target=True)
    kept = ~replace(found.cells, gap="").blank()
    notes = _left_out("a missing target", sheet.rows[~kept])
    cells, absent = found.cells, role.missing[j].missing - role.missing[j].answers
    if cells.order:
        cells = replace(cells, order=[label for label in cells.order if fold(label) not in absent])
    sheet = replace(sheet, columns=[*sheet.columns[:j], cells, *sheet.columns[j + 1 :]])
    sheet = sheet.take(kept)
    weights = roles.weights_in(sheet, role.weights, options.decimal) if kept.any() else None
    if weights is not None:
        kept[kept] = weights > 0
        notes += _left_out("a weight of 0", sheet.rows[weights == 0])
        sheet, weights = sheet.take(weights > 0), weights[weights > 0]
    if count_people(weights, len(sheet.rows)).sum() < MIN_ROWS:
        raise UsageError(
            f'only {kept.sum()} rows have a value in "{name}"; at least {MIN_ROWS} are needed'
        )
    return sheet, kept, weights, found.spellings, notes


def _left_out(reason: str, rows: Array) -> list[str]:
    return [f"Left out for {reason}: {len(rows):,} rows ({listing(rows, 5)})"] if len(rows) else []


def _by_column(function: Callable[[int], Result], positions: list[int]) -> dict[int, Result]:
    return dict(zip(positions, in_threads(function, positions), strict=True))


def _feature_columns(
    sheet: Sheet, role: Roles, options: TableOptions, prepared: bool
) -> tuple[dict[int, Column], dict[str, Counter[str]], Conventions]:
    """Understand every column but the target.

    Also give each one's spellings of missing, and what they show of the file as a whole.
    """
    read = _by_column(lambda j: _read(sheet, j, role, options), role.features)
    for j, (found, _) in read.items():
        if found.none_in_doubt and not prepared:
            raise target.none_in_doubt(sheet.names[j], found.cells, is_target=False)
    if options.decimal is None:
        has_point = any(each and each.proven_mark() == "." for _, each in read.values())
        for j, (found, reading) in read.items():
            if reading and are_lists(reading, has_point):
                read[j] = found, None
    mark = likely_mark(reading for _, reading in read.values())
    file = Conventions(sheet.place, options.decimal, mark, sheet.delimiter, options.dates)

    def column(j: int) -> Column:
        found, reading = read[j]
        return _column(sheet.names[j], found.cells, reading, file, role, j)

    columns = _by_column(column, role.features)
    columns |= {j: Column(sheet.names[j], why) for j, why in role.unused.items()}
    return columns, {sheet.names[j]: found.spellings for j, (found, _) in read.items()}, file


def _read(
    sheet: Sheet, j: int, role: Roles, options: TableOptions
) -> tuple[Emptied, Reading | None]:
    """Empty a feature's missing cells, and read the rest as numbers unless they are categories."""
    cells = sheet.columns[j]
    if j in role.categorical:
        cells = replace(cells, kind="category")
    found = empty_missing(cells, role.missing[j], options.decimal)
    found = found._replace(cells=with_labels(found.cells))
    return found, None if cells.kind == "category" else read_numbers(found.cells, options.decimal)


def _column(
    name: str, cells: Cells, reading: Reading | None, file: Conventions, role: Roles, j: int
) -> Column:
    if cells.kind == "index" and j not in role.wanted:
        return Column(name, "left out: the index", None, categories_in(cells)[1])
    column = understand(name, cells, reading, file, j in role.wanted)
    if column.feature is None:
        return column
    feature = replace(
        column.feature,
        labels=column.feature.labels or tuple(cells.labels.items()),
        missing=role.missing[j].missing | cells.declared_missing,
        answers=role.missing[j].answers,
    )
    return replace(column, feature=feature)


def _dropped_column(
    sheet: Sheet, j: int, role: Roles, options: TableOptions, file: Conventions
) -> Column:
    """Read a column that the user left out, since it may still show whose rows these are."""
    found, reading = _read(sheet, j, role, options)
    try:
        return understand(sheet.names[j], found.cells, reading, file, wanted=False)
    except UsageError:  # which may be why it was left out
        return Column(sheet.names[j], role.unused[j], None, categories_in(found.cells)[1])


def _refuse_codes(
    sheet: Sheet, role: Roles, scale: target.Scale | None, columns: dict[int, Column], binned: bool
) -> None:
    """Stop if the target or a column of numbers has values that may be codes for missing."""
    scales = {role.target: scale} if scale else {}
    for j, column in columns.items():
        if column.feature and column.feature.kind == "number" and column.values is not None:
            scales[j] = target.Scale(column.values, dict(column.feature.labels))
    doubts = []
    for j, each in scales.items():
        strays = off_scale(each.numbers, binned) if j == role.target else []
        doubts.append(doubt_about(sheet.names[j], *each, role.missing[j].answers, strays))
    numbers = {sheet.names[j]: each.numbers for j, each in scales.items()}
    refuse_doubts([doubt for doubt in doubts if doubt], numbers)


def _features(columns: list[Column], n_rows: int, n_classes: int) -> Features:
    used = [(c.feature, c.values) for c in columns if c.feature and c.values is not None]
    if not used:
        why = listing(f"{column.name}: {column.treatment}" for column in columns)
        raise UsageError(f"no column can serve as a feature ({why or 'there is only the target'})")
    width = sum(
        int(values.max()) + bool(values.min() < 0) if feature.kind == "category" else 1
        for feature, values in used
    )
    if width > MAX_FEATURES or n_rows * (width + n_classes) > MAX_VALUES:
        raise UsageError(
            f"{n_rows:,} rows × {width:,} encoded columns is past the limit ({MAX_VALUES:,} "
            f"values, {MAX_FEATURES:,} columns); use fewer rows, or --drop wide categories"
        )
    return gather([feature for feature, _ in used], [values for _, values in used], n_rows)
