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
SAMPLE_FACTOR = 50  # times √n rows hold both rows of 25 pairs, if 1% of rows are copies
MIN_NEAR = 10  # near copies; among so many sets of columns, fewer could be chance
MIN_GAIN = 0.02  # in accuracy, for which near copies are worth another way of splitting
N_PROBES, N_NEIGHBOURS = 200, 5_000  # rows from which that gain is estimated
MAX_TRIES = 3  # sets of columns that are tested on all rows
BLOCK_ROWS = 1 << 15  # hashed at a time, to stay in the cache


def copied_rows(X: Features, y: Array, people: Array) -> Array | None:
    """Number the rows so that copies share a number, or give None if there are none to speak of.

    Copies may differ in a few columns, such as a timestamp or a batch. A row of several people
    counts as that many.
    """
    copies = _copies_in(X, np.arange(len(X.columns)), y, people)
    if X.is_sparse:
        return copies
    for columns in _likely_copied_columns(X, y):
        # Copies that are already known are no evidence of further ones.
        known = np.arange(len(y)) if copies is None else copies
        rows = np.unique(known, return_index=True)[1]
        distinct = X.take(rows)
        near = _copies_in(distinct, columns, y[rows], np.ones(len(rows), np.int64))
        if near is None or len(rows) - near.max() <= MIN_NEAR:
            continue
        if _gain(distinct, columns, y[rows], near) >= MIN_GAIN:
            copies = near[known]
    return copies


def _likely_copied_columns(X: Features, y: Array) -> list[Array]:
    """List sets of columns in which rows of one class match, though they differ elsewhere.

    A set leaves out the columns that hardly repeat, perhaps the dates and times, and perhaps one
    more column. It keeps at least half of all columns, and at least two.
    """
    n, p = len(y), len(X.columns)
    size = min(n, int(SAMPLE_FACTOR * n**0.5))
    rows = np.sort(np.random.default_rng(0).choice(n, size, replace=False))
    enough = max(3, MIN_SHARE * size**2 / n / 3)
    # A sum of hashes gives the hash of all columns but one by a subtraction.
    codes = [pd.factorize(each[rows])[0] for each in X.by_column()]
    hashes = [pd.util.hash_array((each + 2) * p + j) for j, each in enumerate(codes)]
    whole, first = np.unique(sum(hashes), return_index=True)
    hashes, y = [each[first] for each in hashes], y[rows][first]
    by_chance = np.sum((np.bincount(y) / len(y)) ** 2)
    repeating = tuple(j for j in range(p) if len(whole) - len(pd.unique(hashes[j])) >= enough)
    undated = tuple(j for j in repeating if X.columns[j].kind not in ("date", "time", "text"))
    found = []
    for base in dict.fromkeys([repeating, undated]):
        total = sum(hashes[j] for j in base)
        for skipped in (None, *base):
            if len(base) - (skipped is not None) < max(2, p / 2):
                break
            keys = pd.factorize(total if skipped is None else total - hashes[skipped])[0]
            repeats = np.diff(np.maximum.accumulate(keys), prepend=-1) == 0
            agreeing = np.count_nonzero(y[repeats] == y[~repeats][keys[repeats]])
            if repeats.sum() >= enough and agreeing > (1 + by_chance) / 2 * repeats.sum():
                found.append((agreeing, np.array([j for j in base if j != skipped])))
    return [columns for _, columns in sorted(found, key=lambda each: -each[0])[:MAX_TRIES]]


def _gain(X: Features, columns: Array, y: Array, copies: Array) -> float:
    """Estimate the accuracy that a model gains from copies, over the nearest rows that are none.

    It is small where rows match because the class follows from the features.
    """
    rng, every = np.random.default_rng(0), X.by_column()
    first = np.unique(copies, return_index=True)[1]
    repeats = np.delete(np.arange(len(y)), first)
    probes, others = rng.permutation(repeats)[:N_PROBES], rng.permutation(first)[:N_NEIGHBOURS]
    distances = np.where(copies[probes, None] == copies[others], np.inf, 0)
    for j in columns:
        places = pd.factorize(every[j][np.concatenate([probes, others])], sort=True)[0]
        apart = np.abs(places[: len(probes), None] - places[len(probes) :])
        distances += apart / max(places.max(), 1) if X.columns[j].block == "numbers" else apart > 0
    by_copy = np.mean(y[repeats] == y[first[copies[repeats]]])
    by_neighbour = np.mean(y[probes] == y[others[distances.argmin(axis=1)]])
    return float((by_copy - by_neighbour) * len(repeats) / len(y))


def _copies_in(X: Features, columns: Array, y: Array, people: Array) -> Array | None:
    """Number the rows by their values in some columns, if those that match there are copies.

    They are if they nearly always have the same class, and are far more than would be expected
    of separate cases.
    """
    keys = _keys(X, columns)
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
    if _could_be_chance(X, columns, people, sizes):
        return None
    # Rows that differ in class are no copies; all those with no answers, for instance.
    own = np.where(agreement[patterns] > 0.5, patterns, len(sizes) + np.arange(len(y)))
    return pd.factorize(own)[0]


def _could_be_chance(X: Features, columns: Array, people: Array, sizes: Array) -> bool:
    """Tell whether separate cases would match as often, as they do on a few discrete columns.

    Take pairs of rows, and whether they match on one block of columns and on the rest. For
    separate cases the two are about independent, while copies match on both or on neither.
    """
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
