"""Settles how a table is to be split, from its options and from what its rows are like."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from ordbench._arrays import Array
from ordbench.data.options import TableOptions
from ordbench.data.splitting import forward_splits
from ordbench.data.table import MAX_VALUES, Splits, Table, are_counts, count_people
from ordbench.exceptions import UsageError, describe

MAX_PEOPLE = 20_000_000  # in a frequency table, since each is dealt to a side in every replicate
# Under --time, unless --folds says. Few periods cannot tell methods apart, nor can tiny ones.
MIN_PERIODS, MAX_PERIODS, PERIOD_ROWS = 5, 10, 4


def with_split_rule(
    table: Table, options: TableOptions, given: Splits | None, n_rows: int, copies: Array | None
) -> Table:
    """Give the table its fixed splits or its folds, and keep copied rows together.

    `given` are splits that came with the data, as positions among its `n_rows` data rows.
    """
    if sum(each is not None for each in (given, options.splits, options.folds)) > 1:
        raise UsageError(
            "--folds, --test-data, splits and published partitions each say how to split the "
            "rows; give only one"
        )
    table = replace(table, test_fraction=options.test_fraction, account=list(table.account))
    folds, splits = options.folds, None
    if options.splits:
        tests = [np.array(each["test"]) for each in options.splits]
        given = [
            (np.array(each.get("train", np.setdiff1d(np.arange(n_rows), test))), test)
            for each, test in zip(options.splits, tests, strict=True)
        ]
    elif isinstance(folds, list):
        given = folds
    elif hasattr(folds, "test_fold"):  # a PredefinedSplit numbers the rows as they were given
        given = list(folds.split())
    if given is not None:
        splits = [_among_kept(i, *each, table, n_rows) for i, each in enumerate(given)]
    elif hasattr(folds, "get_n_splits"):
        splits = _from_splitter(folds, table)
    elif table.times is not None:
        if copies is not None:  # as a group, a tested row's copies are left out of training
            table, copies = _with_copies_together(table, copies), None
        periods = int(len(table.y) * table.test_fraction) // PERIOD_ROWS
        splits = _by_time(table, folds or min(max(periods, MIN_PERIODS), MAX_PERIODS))
    if splits is not None:
        _require_separate(splits, table)
        table = replace(table, splits=splits)
        if folds is not None and table.times is None and _run_forward(splits):
            table = replace(table, times=np.arange(len(table.y), dtype=np.float64))
    if copies is not None:
        table = _with_copies_together(table, copies)

    n_units = len(table.y)
    if table.groups is not None:
        n_units = int(table.groups.max()) + 1
    elif table.times is None and are_counts(table.weights):
        n_units = int(count_people(table.weights, n_units).sum())
        if n_units > MAX_PEOPLE:
            raise UsageError(
                f"the weights count {n_units:,} people, and the limit is {MAX_PEOPLE:,}; if they "
                "are sampling weights, divide them by their mean"
            )
    if splits is None and folds is not None:
        if folds > n_units:
            kind = "rows" if table.groups is None else "groups"
            raise UsageError(f"--folds {folds} is more than the {n_units} {kind}")
        table.account.append(f"Split by {folds}-fold cross-validation")
        table = replace(table, folds=folds)
    return table


def _among_kept(
    index: int, train: Sequence[int] | Array, test: Sequence[int] | Array, table: Table, n_rows: int
) -> tuple[Array, Array]:
    """Turn positions among the data rows into positions among those that have a target."""
    both = np.concatenate([train, test]).astype(int)
    if both.min() < 0 or both.max() >= n_rows:
        raise UsageError(f"splits[{index}] must list rows from 0 to {n_rows - 1}")
    place = np.full(n_rows, -1)
    place[table.source_rows] = np.arange(len(table.y))
    sides = np.split(place[both], [len(train)])
    return sides[0][sides[0] >= 0], sides[1][sides[1] >= 0]


def _from_splitter(splitter: Any, table: Table) -> Splits:
    """Ask a scikit-learn splitter for its splits. Under --time it sees the rows in time order."""
    from ordbench.data.encoding import TableEncoder  # scikit-learn is slow to import

    n = len(table.y)
    order = np.arange(n) if table.times is None else np.argsort(table.times, kind="stable")
    X = TableEncoder("frame").fit_transform(table.features(order))
    groups = None if table.groups is None else table.groups[order]
    splits: Splits = []
    try:
        with warnings.catch_warnings():  # a group on both sides is refused later
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = splitter.split(X, table.y[order], groups)
        for train, test in pairs:
            splits.append((order[train], order[test]))
            if len(splits) * n > MAX_VALUES:
                raise ValueError(f"splits × rows may be at most {MAX_VALUES:,}")
    except Exception as error:
        hint = "; name the column with group=" if groups is None and "groups" in str(error) else ""
        raise UsageError(f"{splitter!r} cannot split the rows: {describe(error)}{hint}") from error
    if not splits:
        raise UsageError(f"{splitter!r} gives no split")
    table.account.append(f"Split by {type(splitter).__name__}, {len(splits):,} times")
    return splits


def _by_time(table: Table, periods: int) -> Splits:
    assert table.times is not None
    splits = forward_splits(table.times, table.groups, periods, table.test_fraction)
    if not splits:
        why = ", once their groups and copies are left out; remove copied rows, or any --group"
        why = "" if table.groups is None else why
        raise UsageError(f"--time leaves the latest rows no earlier ones to train on{why}")
    n_tested = sum(len(test) for _, test in splits)
    table.account.append(
        f"Split by time: the latest {n_tested:,} rows are tested in {len(splits)} "
        f"period{'s' * (len(splits) > 1)}, each after training on earlier rows"
    )
    return splits


def _require_separate(splits: Splits, table: Table) -> None:
    for index, (train, test) in enumerate(splits):
        where = f"splits[{index}]" if len(splits) > 1 else "the split"
        if not len(train) or not len(test):
            raise UsageError(f"{where} needs rows with a target in both train and test")
        if (shared := np.isin(test, train)).any():
            row = table.source_rows[test[shared.argmax()]]
            raise UsageError(f"{where} has row {row} in both train and test")
        if table.groups is not None and np.isin(table.groups[test], table.groups[train]).any():
            raise UsageError(f"{where} has a group in both train and test")
        if table.times is not None and table.times[train].max() > table.times[test].min():
            raise UsageError(f"{where} has a training row that is later than a test row")


def _run_forward(splits: Iterable[tuple[Array, Array]]) -> bool:
    """Tell whether the splits treat the order of the rows as time, as TimeSeriesSplit does."""
    return all(train.max() < test.min() for train, test in splits)


def _with_copies_together(table: Table, copies: Array) -> Table:
    groups = copies
    if table.groups is not None:  # a copy joins the groups that it spans
        from scipy.sparse.csgraph import connected_components  # slow to import

        n = len(copies)
        links = scipy.sparse.coo_matrix((np.ones(n), (table.groups, n + copies)), (2 * n, 2 * n))
        joined = connected_components(links, directed=False)[1]
        groups = np.unique(joined[table.groups], return_inverse=True)[1]
        if groups.max() == table.groups.max():
            return table
        if not groups.any():
            raise UsageError("copied rows join all the groups into one; remove the copies")
    n_copies = len(copies) - copies.max() - 1
    if table.splits:
        shares = [np.isin(copies[test], copies[train]).mean() for train, test in table.splits]
        note = (
            f"{np.mean(shares):.0%} of test rows are copies of training rows, which inflates scores"
        )
        table.account.extend([note] if any(shares) else [])
    elif table.times is not None:
        note = f"{n_copies:,} rows are copies of others, and never train for a test of those"
        table.account.extend([note] if n_copies else [])
    elif are_counts(table.weights):
        table.account.append("The people of a row stay together, since no other row is like theirs")
    else:
        table.account.append(
            f"{n_copies:,} rows are copies of others, and stay with them in splits"
        )
    return replace(table, groups=groups)
