"""Real data, parsed once and ready to be split."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.data.features import Features, Schema

MAX_FEATURES = 5_000  # encoded columns of a dense table
MAX_VALUES = 250_000_000  # rows × (columns + classes) in one replicate: 2 GB as floats
MAX_CLASSES = 1_000  # each fit is scored from a K × K confusion matrix
DEFAULT_REPLICATES = 30
Splits = list[tuple[Array, Array]]  # training and test rows


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that have a target, and the rule by which they are split."""

    X: Features
    schema: Schema
    y: Array  # ranks
    labels: list[str]
    label_values: list[Any]  # the labels as the source has them: numbers, booleans or text
    account: list[str]  # what was understood, in words
    source_rows: Array  # each row's position, from 0, among the data rows as given
    test_fraction: float = 0.25
    weights: Floats | None = None
    groups: Array | None = None
    times: Floats | None = None
    folds: int | None = None  # for cross-validation, in place of `test_fraction`
    splits: Splits | None = None  # where they are fixed

    @property
    def column_names(self) -> list[str]:
        """The user's feature columns."""
        return [column.name for column in self.X.columns]

    @property
    def single_test_set(self) -> bool:
        """Whether there is just one fixed split."""
        return self.splits is not None and len(self.splits) == 1

    def features(self, rows: Array) -> Features:
        """Give some rows' features, for `TableEncoder`."""
        return self.X.take(rows)

    def replicates(self, seeds: int | None) -> int:
        """Count the replicates to run. `seeds` is None if the user gave no number."""
        if self.splits:
            return min(seeds or len(self.splits), len(self.splits))
        return self.folds * (seeds or 1) if self.folds else seeds or DEFAULT_REPLICATES

    def training_size(self) -> int:
        """Count a whole split's training rows, or people. Groups and fixed splits vary about it."""
        people = count_people(self.weights, len(self.y))
        if self.splits:
            return round(np.mean([people[train].sum() for train, _ in self.splits]))
        total = int(people.sum())
        held_out = 1 / self.folds if self.folds else self.test_fraction
        return min(max(round(total * (1 - held_out)), 2), total - 1)

    def test_size(self) -> int:
        """Count a replicate's test rows, or people, on average."""
        people = count_people(self.weights, len(self.y))
        if self.splits:
            return round(np.mean([people[test].sum() for _, test in self.splits]))
        return int(people.sum()) - self.training_size()

    def digest(self) -> str:
        """Hash all that fits depend on, which leaves out every name."""
        blocks = [column.block for column in self.X.columns]
        rule = None if self.splits else self.folds or self.test_fraction
        found = hashlib.sha256(repr((len(self.labels), blocks, rule)).encode())
        X = self.X.numbers
        parts = [X.data, X.indices, X.indptr] if self.X.is_sparse else [X.T]
        parts += [self.X.codes.T, self.y, self.weights, self.groups, self.times]
        for part in [*parts, *(rows for split in self.splits or () for rows in split)]:
            found.update(repr(None if part is None else part.shape).encode())
            found.update(b"" if part is None else np.ascontiguousarray(part).data)
        found.update(repr(self.X.texts.T.tolist()).encode())
        for column in self.X.columns:
            found.update(np.array([column.categories.index(each) for each in column.order]).data)
        return found.hexdigest()


def are_counts(weights: Floats | None) -> bool:
    """Tell frequencies, which count people, from sampling weights and from no weights."""
    return weights is not None and bool((weights % 1 == 0).all())


def count_people(weights: Floats | None, n_rows: int) -> Array:
    """Give the number of people in each row."""
    if weights is not None and are_counts(weights):
        return weights.astype(np.int64)
    return np.ones(n_rows, np.int64)
