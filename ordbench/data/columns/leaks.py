"""Finds columns that give the target away, or that describe the rows and not the cases."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordbench._arrays import Array, Floats
from ordbench.data.columns.kinds import COUNTER, FEW, Column
from ordbench.data.columns.labels import pasteable
from ordbench.exceptions import UsageError

SAMPLE = 2_000  # rows on which most columns are cleared, before all rows are looked at
COUNT_NAME = re.compile(
    r"(^|[\W_])(freq\w*|counts?|n|num|number|total|cases|people|persons|patients|w|wt|weights?)($|[\W_])",
    re.I,
)


def without_leak(column: Column, y: Array, continuous: Floats | None) -> Column:
    """Leave a column out if it is a copy of the target, or a counter along which classes run.

    `continuous` is the target before it was cut into bins, if it was.
    """
    if column.feature is None or column.values is None or column.feature.kind == "text":
        return column
    if len(y) <= FEW:
        return column
    values = column.with_nan()
    some = slice(None, None, len(y) // SAMPLE + 1)
    if _is_recoding(values[some], y[some]) and _is_recoding(values, y):
        return column.left_out("a copy of the target")
    if column.feature.kind != "number":
        return column
    if continuous is not None and all(_same_order(values[i], continuous[i]) for i in (some, ...)):
        return column.left_out("a copy of the target")
    distinct = _all_differ(values[some]) and _all_differ(values)
    if distinct and _counts_sorted_rows(values, y, binned=continuous is not None):
        return Column(column.name, f"{COUNTER}, which were once sorted by class")
    return column


def refuse_frequencies(columns: Sequence[Column], y: Array) -> None:
    """Stop if the rows are the cells of a cross-classification, and one column counts them."""
    used = [each for each in columns if each.feature and each.feature.kind != "text"]
    if not 2 <= len(used) <= 15 or len(y) > 100_000:
        return
    frame = pd.DataFrame({j: each.with_nan() for j, each in enumerate(used)})
    n_classes = len(np.unique(y))
    for j, column in enumerate(used):
        is_number = column.feature is not None and column.feature.kind == "number"
        named, counts = COUNT_NAME.search(column.name), frame[j]
        if not is_number or not ((counts >= 0) & (counts % 1 == 0)).all():
            continue
        # A balanced experiment has the same shape, so other names need more evidence.
        like_counts = (
            j == len(used) - 1 < 5 and counts.nunique() > 3 and 5 * counts.min() < counts.max()
        )
        # Many factors with a count that is often 0 are an experiment and its outcome.
        if not named and not (like_counts and (j < 3 or (counts == 0).mean() < 0.25)):
            continue
        cells = frame.groupby([k for k in frame if k != j], dropna=False).ngroup().to_numpy()
        # Cells with a count of zero are often left out of the file.
        filled = len(y) / (cells.max() + 1)
        if filled >= (max(1.5, n_classes / 2) if named else n_classes) and _all_differ(
            cells * (y.max() + 1) + y
        ):
            raise UsageError(
                f'this looks like a frequency table, in which "{column.name}" counts the people of '
                f"each row. If so, add {pasteable('--weights', [column.name])}; if that column is "
                "a feature, list it in --features"
            )


def _all_differ(values: Array) -> bool:
    """Tell whether nearly all rows have a value, and these are distinct whole numbers."""
    known = values[~np.isnan(values)]
    whole = len(known) > 0.9 * len(values) and not (known % 1).any()
    return whole and len(pd.unique(known)) == len(known)


def _is_recoding(values: Floats, y: Array) -> bool:
    """Tell whether each class has its own value and each value its own class, slips aside."""
    known = ~np.isnan(values)
    codes, distinct = pd.factorize(values[known])
    n_classes = y.max() + 1
    if not 1 < len(distinct) <= 2 * n_classes or known.sum() < max(FEW, 2 * len(distinct)):
        return False
    counts = np.bincount(codes * n_classes + y[known], minlength=len(distinct) * n_classes)
    counts = counts.reshape(-1, n_classes)
    # Goodman and Kruskal's lambda: the share of errors in guessing one that the other saves.
    slips = [counts.sum() - counts.max(axis).sum() for axis in (0, 1)]
    blind = [counts.sum() - counts.sum(axis).max() for axis in (1, 0)]
    return all(own < 0.05 * most for own, most in zip(slips, blind, strict=True))


def _same_order(values: Floats, target: Floats) -> bool:
    known = ~np.isnan(values)
    if known.sum() <= FEW:
        return False
    steps = np.diff(values[known][np.argsort(target[known])])
    fine = 2 * np.count_nonzero(steps) >= len(np.unique(target[known]))
    return bool(fine and ((steps >= 0).all() or (steps <= 0).all()))


def _counts_sorted_rows(values: Floats, y: Array, binned: bool) -> bool:
    """Tell whether distinct whole numbers are row numbers from a file that was sorted by class."""
    known = ~np.isnan(values)
    values, y = values[known], y[known]
    order, n = np.argsort(values), len(values)
    changes = int(np.count_nonzero(np.diff(y[order])))
    by_chance = n * (1 - np.sum((np.bincount(y) / n) ** 2))
    if by_chance < 10:
        return False
    # Measurements so close together would have ties: about n² / (2 × range) of them.
    if n * n > 14 * np.ptp(values):
        return bool(changes < by_chance - 4 * np.sqrt(by_chance / 2))
    # A thin sample of row numbers is spread evenly from near zero, unlike a trend over time.
    from_zero = 0 <= values.min() < 10 * np.ptp(values) / n
    if from_zero and _is_even(values) and changes < by_chance / 4:
        return True
    # Each class may have been sampled at its own rate.
    classes = np.unique(y)
    return not binned and changes < len(classes) and all(_is_even(values[y == k]) for k in classes)


def _is_even(values: Floats) -> bool:
    """Test for a uniform spread, by Kolmogorov's statistic at about the 0.1% level."""
    expected = np.linspace(values.min(), values.max(), len(values))
    return bool(np.abs(np.sort(values) - expected).max() <= 2 * np.ptp(values) / len(values) ** 0.5)
