"""Finds rows that are copies of one another, which must not be split between training and test."""

import itertools

import numpy as np
import pandas as pd

from ordbench._arrays import Array
from ordbench._cores import in_threads
from ordbench.data.features import Features

MIN_SHARE = 0.01  # fewer copies than this cannot move a score by more than its error
MIN_DISTINCT = 10  # so few distinct rows are a design, with replicates
MIN_AGREEMENT = 0.85  # of repeats in their class, beyond what chance gives
MIN_ODDS_RATIO = 10  # by which repeats exceed those that chance would give
BLOCK_ROWS = 1 << 15  # hashed at a time, to stay in the cache


def copied_rows(X: Features, y: Array, people: Array) -> Array | None:
    """Number the rows so that copies share a number, or give None if there are none to speak of.

    Rows with the same features are copies if they nearly always have the same class, and are far
    more than would be expected of separate cases. A row of several people counts as that many.
    """
    keys = _keys(X, np.arange(len(X.columns)))
    n_distinct = 1 + np.count_nonzero(np.diff(np.sort(keys)))
    if people.sum() - n_distinct < max(3, MIN_SHARE * people.sum()) or n_distinct < MIN_DISTINCT:
        return None
    patterns = pd.factorize(keys)[0]
    sizes = np.bincount(patterns, people)
    _, first, cells = np.unique(
        patterns * (y.max() + 1) + y, return_index=True, return_inverse=True
    )
    agreeing = np.bincount(patterns[first], _pairs(np.bincount(cells, people)))
    agreement = agreeing / np.maximum(_pairs(sizes), 1)
    by_chance = np.sum((np.bincount(y, people) / sizes.sum()) ** 2)
    if agreement[sizes > 1].mean() - by_chance < MIN_AGREEMENT * (1 - by_chance):
        return None
    if _could_be_chance(X, people, sizes):
        return None
    # Rows that differ in class are no copies; all those with no answers, for instance.
    own = np.where(agreement[patterns] > 0.5, patterns, len(sizes) + np.arange(len(y)))
    return pd.factorize(own)[0]


def _could_be_chance(X: Features, people: Array, sizes: Array) -> bool:
    """Tell whether separate cases would match as often, as they do on a few discrete columns.

    Take pairs of rows, and whether they match on one block of columns and on the rest. For
    separate cases the two are about independent, while copies match on both or on neither.
    """
    columns = np.arange(len(X.columns))
    if len(columns) == 1:
        return len(sizes) < 5 * MIN_DISTINCT
    both, everyone = _pairs(sizes).sum(), _pairs(np.array(float(people.sum())))
    edges = np.unique(np.linspace(0, len(columns), 4).round().astype(int))
    for start, end in itertools.pairwise(edges):
        one, other = (
            _pairs(np.bincount(pd.factorize(_keys(X, block))[0], people)).sum() - both
            for block in (columns[start:end], np.delete(columns, slice(start, end)))
        )
        if one * other and both * (everyone - both - one - other) < MIN_ODDS_RATIO * one * other:
            return True
    return False


def _pairs(sizes: Array) -> Array:
    return sizes * (sizes - 1) / 2


def _keys(X: Features, columns: Array) -> Array:
    """Hash each row's values in some columns."""
    if X.is_sparse:
        return X.numbers[:, columns] @ np.random.default_rng(0).normal(size=len(columns))
    every = X.by_column()
    values = [pd.factorize(every[j])[0] if every[j].dtype == object else every[j] for j in columns]

    def hashed(start: int) -> Array:
        keys = np.zeros(min(BLOCK_ROWS, len(X) - start), np.uint64)
        for each in values:
            keys ^= each[start : start + BLOCK_ROWS].astype(np.float64, copy=False).view(np.uint64)
            keys ^= keys >> 32  # whole numbers differ only in a float's high bits
            keys *= np.uint64(0x9E3779B97F4A7C15)
        return keys

    return np.concatenate(in_threads(hashed, range(0, len(X), BLOCK_ROWS)))
