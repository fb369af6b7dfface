"""Divides rows into training and test parts, for replicates and for tuning."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.data.table import Table, are_counts, count_people
from ordbench.exceptions import Skip


class Part(NamedTuple):
    """Some rows, and the weight, group and time of each, where the table has them.

    A row of a frequency table can be in both parts of a split, with some of its people in each.
    """

    rows: Array
    weights: Floats | None
    groups: Array | None
    times: Floats | None


def split(table: Table, n: int, seed: int) -> tuple[Part, Part]:
    """Give a replicate's training and test parts. For one seed, smaller training sets nest."""
    whole = table.training_size()
    if n > whole:
        raise Skip(f"the table has only {whole:,} training rows")
    rng = np.random.default_rng(seed)
    everyone = Part(np.arange(len(table.y)), table.weights, table.groups, table.times)
    units = everyone.rows if table.splits else _units(everyone)
    y = table.y[units]
    if table.splits:
        train, test = table.splits[seed]
    elif table.folds:
        repeat = np.random.default_rng(seed // table.folds)
        fold = _fold_numbers(y, table.groups, table.folds, repeat)
        held_out = fold == seed % table.folds
        train, test = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    elif table.groups is None:
        train, test = np.split(stratified_order(y, rng), [whole])
    else:
        train, test = _hold_out_groups(table, table.groups, rng)
    if table.times is not None:
        train = train[np.argsort(table.times[train], kind="stable")]
    as_people = _splits_people(everyone) and not table.splits
    if n < whole:
        latest_first = table.times is not None
        train = train[::-1] if latest_first else train[stratified_order(y[train], rng)]
        people = count_people(None if as_people else table.weights, len(units))[train]
        train = train[: max(np.searchsorted(people.cumsum(), n) + 1, 2)]
        train = train[::-1] if latest_first else train
    if not table.splits:
        train = rng.permutation(train)
    return _part(everyone, units[train], as_people), _part(everyone, units[test], as_people)


def inner_folds(y: Array, part: Part, folds: int, random_state: int) -> list[tuple[Part, Part]]:
    """Divide a training part for tuning, by the same rule as the table.

    `y` holds the part's ranks. The rows of the parts returned are positions within `part`.
    There are fewer folds than asked for where there are too few rows, groups or times.
    """
    from sklearn.model_selection import StratifiedKFold  # slow to import

    within = part._replace(rows=np.arange(len(y)))
    units = _units(within)
    pairs: Iterable[tuple[Array, Array]] = []
    if part.times is not None:
        pairs = forward_splits(part.times, part.groups, folds, folds / (folds + 1))
    elif part.groups is not None:
        groups = np.unique(part.groups, return_inverse=True)[1]
        fold = _fold_numbers(y, groups, folds, np.random.default_rng(random_state))
        pairs = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    elif (n_folds := min(folds, np.bincount(y[units]).max())) > 1:
        splitter = StratifiedKFold(n_folds, shuffle=True, random_state=random_state)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            warnings.filterwarnings("ignore", "The number of unique classes")
            pairs = list(splitter.split(units, y[units]))
    as_people = _splits_people(within)
    found = [
        (_part(within, units[train], as_people), _part(within, units[test], as_people))
        for train, test in pairs
        if len(train)
    ]
    if not found:
        raise Skip("the training rows have too few rows, groups or times to tune on")
    return found


def forward_splits(
    times: Floats, groups: Array | None, folds: int, share: float
) -> list[tuple[Array, Array]]:
    """Cut the latest `share` of rows into periods, each to be predicted from all earlier rows.

    Rows of one time stay together, which TimeSeriesSplit does not ensure. A group with rows in
    the period is left out of that period's training rows.
    """
    order = np.argsort(times, kind="stable")
    changes = np.flatnonzero(np.diff(times[order])) + 1
    if not len(changes):
        return []
    wanted = len(times) * (1 - share + share * np.arange(folds) / folds)
    starts = np.unique([changes[np.abs(changes - each).argmin()] for each in wanted])
    splits = []
    for start, end in zip(starts, [*starts[1:], len(times)], strict=True):
        train, test = order[:start], order[start:end]
        if groups is not None:
            train = train[~np.isin(groups[train], groups[test])]
        if len(train) > 1:
            splits.append((train, test))
    return splits


def stratified_order(y: Array, rng: np.random.Generator) -> Array:
    """Shuffle so that every prefix has each class in proportion, and at least once.

    scikit-learn's stratified splitters refuse a class with one row, and do not nest.
    """
    by_class = _shuffled_by_class(y, rng)
    counts = np.bincount(y.astype(np.intp))
    within = np.arange(len(y)) - np.repeat(counts.cumsum() - counts, counts)
    position = (within + np.repeat(rng.random(len(counts)), counts)) / np.repeat(counts, counts)
    return by_class[np.argsort(position - (within == 0), kind="stable")]


def _shuffled_by_class(y: Array, rng: np.random.Generator) -> Array:
    shuffled = rng.permutation(len(y))
    return shuffled[np.argsort(y[shuffled].astype(np.int16), kind="stable")]


def _group_classes(y: Array, groups: Array) -> Array:
    """Give each group its mean rank, rounded, to stratify by."""
    return (np.bincount(groups, y) / np.bincount(groups)).round()


def _hold_out_groups(table: Table, groups: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    sizes = np.bincount(groups, count_people(table.weights, len(groups)))
    order = stratified_order(_group_classes(table.y, groups), rng)
    n_groups = np.abs(sizes[order].cumsum()[:-1] - table.training_size()).argmin() + 1
    trains = np.isin(groups, order[:n_groups])
    return np.flatnonzero(trains), np.flatnonzero(~trains)


def _fold_numbers(y: Array, groups: Array | None, folds: int, rng: np.random.Generator) -> Array:
    """Deal rows, or whole groups, to the folds in turn, class by class.

    StratifiedGroupKFold loops over groups in Python, which is too slow for every replicate.
    """
    classes = y if groups is None else _group_classes(y, groups)
    fold = np.empty(len(classes), np.intp)
    fold[_shuffled_by_class(classes, rng)] = np.arange(len(classes)) % folds
    return fold if groups is None else fold[groups]


def _splits_people(part: Part) -> bool:
    """Tell whether a row's people may go to different sides."""
    return part.groups is None and part.times is None and are_counts(part.weights)


def _units(part: Part) -> Array:
    """List what is dealt out, by its row: each row once, or once for each of its people."""
    if not _splits_people(part):
        return part.rows
    return np.repeat(part.rows, count_people(part.weights, len(part.rows)))


def _part(source: Part, rows: Array, as_people: bool) -> Part:
    if as_people:
        counts = np.bincount(rows)
        rows = np.flatnonzero(counts)
        return Part(rows, counts[rows].astype(np.float64), None, None)
    weights, groups, times = (None if each is None else each[rows] for each in source[1:])
    return Part(rows, weights, groups, times)
