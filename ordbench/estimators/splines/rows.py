"""The training rows, and the folds on which a fit scores itself."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ordbench._arrays import Array, Floats, Matrix

# Repeats count as copies of one row when this share of them agree on the class...
COPY_AGREEMENT = 0.9
# ...unless the table has so few distinct rows that it is a table of counts.
MIN_ROWS_FOR_COPIES = 50


@dataclass(frozen=True)
class Rows:
    """Distinct rows, each with the number of times that it occurs as its weight."""

    X: Matrix
    ranks: Array
    n_classes: int
    weights: Floats
    offset: Floats | None = None  # with mean 0
    groups: Array | None = None  # codes from 0
    times: Array | None = None  # codes from 0, in time order

    def __len__(self) -> int:
        return len(self.ranks)

    def take(self, index: Array) -> "Rows":
        arrays = {name: value for name, value in vars(self).items() if name != "n_classes"}
        return replace(self, **{name: a[index] for name, a in arrays.items() if a is not None})


class Fold(NamedTuple):
    """Each row's weight on the two sides. A row that counts several people can be on both."""

    fitting: Floats
    scoring: Floats


def merge_repeats(rows: Rows) -> Rows:
    """Merge identical rows, and sort by hash, so that neither order nor repeats matter.

    Copies of a row form a group, since they would leak from one fold to another.
    """
    features = _hash_rows(rows.X)
    key = features
    for part in (rows.ranks, rows.offset, rows.groups, rows.times):
        if part is not None:
            key = pd.util.hash_array(key) + pd.util.hash_array(part + 0.0)
    _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
    weights = np.asarray(np.bincount(inverse, rows.weights), np.float64)
    rows = replace(rows.take(first), weights=weights)
    if rows.groups is None:
        return replace(rows, groups=_copies(features[first], rows))
    return rows


def _hash_rows(X: Matrix) -> Array:
    factors = pd.util.hash_array(np.arange(1, X.shape[1] + 1)) | np.uint64(1)
    if sparse.issparse(X):
        hashes = pd.util.hash_array(X.data + 0.0)  # adding zero makes -0.0 equal to 0.0
        return sparse.csr_array((hashes, X.indices, X.indptr), X.shape) @ factors
    total = np.zeros(len(X), np.uint64)
    for column, factor in zip(X.T, factors, strict=True):
        total += factor * pd.util.hash_array(column + 0.0)
    return total


def _copies(features: Array, rows: Rows) -> Array | None:
    """Group the rows by their features, if the same features nearly always mean the same class."""
    cells, distinct = pd.factorize(features)
    totals = np.bincount(cells, rows.weights)
    repeated = totals > 1
    if len(distinct) < MIN_ROWS_FOR_COPIES or not repeated.any():
        return None
    pairs, _ = pd.factorize(cells * rows.n_classes + rows.ranks)
    commonest = np.zeros(len(totals))
    np.maximum.at(commonest, cells, np.bincount(pairs, rows.weights)[pairs])
    agreeing = (commonest[repeated] - 1).sum() / (totals[repeated] - 1).sum()
    return cells if agreeing >= COPY_AGREEMENT else None


def folds(rows: Rows, n_folds: int, rng: np.random.Generator) -> Iterator[Fold]:
    """Give up to `n_folds` folds, or none if the rows cannot be divided.

    Groups stay together. Rows in time order are scored from earlier rows alone, the latest first.
    """
    if rows.times is not None:
        found = _look_forward(rows, rows.times, n_folds, rng)
    elif rows.groups is not None:
        number = _deal_groups(rows.groups, n_folds, rng)
        found = (
            Fold(rows.weights * (number != i), rows.weights * (number == i)) for i in range(n_folds)
        )
    else:
        found = _deal_people(rows, n_folds, rng)
    return (fold for fold in found if fold.fitting.any() and fold.scoring.any())


def _look_forward(
    rows: Rows, times: Array, n_folds: int, rng: np.random.Generator
) -> Iterator[Fold]:
    counts = np.bincount(times, rows.weights)
    period = ((counts.cumsum() - counts / 2) / counts.sum() * (n_folds + 1)).astype(np.intp)[times]
    for i in range(n_folds, 0, -1):
        fitting, scoring = period < i, period == i
        if rows.groups is not None and fitting.any():
            # Where most groups last throughout, only some are scored, and the others are fitted.
            if np.isin(rows.groups[fitting], rows.groups[scoring]).mean() > 0.5:
                scoring &= _deal_groups(rows.groups, n_folds, rng) == i - 1
            fitting &= ~np.isin(rows.groups, rows.groups[scoring])
        yield Fold(rows.weights * fitting, rows.weights * scoring)


def _deal_groups(groups: Array, n_folds: int, rng: np.random.Generator) -> Array:
    codes, distinct = pd.factorize(groups)
    return rng.permutation(len(distinct))[codes] % n_folds


def _deal_people(rows: Rows, n_folds: int, rng: np.random.Generator) -> Iterator[Fold]:
    """Deal the people that the weights count to the folds in turn, class by class."""
    people = np.maximum(np.round(rows.weights), 1)
    order = np.lexsort((rng.random(len(rows)), rows.ranks))
    last = np.empty(len(rows))
    last[order] = people[order].cumsum()
    for i in range(n_folds):
        dealt = (last + i) // n_folds - (last - people + i) // n_folds
        yield Fold(rows.weights * (1 - dealt / people), rows.weights * (dealt / people))
