"""The parsed feature columns of some rows."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ordbench._arrays import Array

GAP = -1  # the code of a missing category
UNSEEN = -2  # the code of a category that the study's table did not have

Kind = Literal["number", "date", "yes or no", "category", "text"]


@dataclass(frozen=True)
class Feature:
    """One of the user's columns, and what it was found to hold."""

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()

    @property
    def block(self) -> str:
        """The attribute of `Features` that holds its values."""
        return {"category": "codes", "text": "texts"}.get(self.kind, "numbers")


@dataclass(frozen=True, eq=False)
class Features:
    """Rows of parsed columns, in one matrix for each kind of value. `TableEncoder` takes it."""

    columns: tuple[Feature, ...]
    numbers: Any  # floats with NaN for gaps, or a SciPy CSR matrix
    codes: Array  # positions in each column's `categories`, GAP or UNSEEN
    texts: Array  # of str objects

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.numbers, np.ndarray)

    def of(self, block: str) -> list[Feature]:
        """List the columns of "numbers", "codes" or "texts"."""
        return [column for column in self.columns if column.block == block]

    def take(self, rows: Array) -> "Features":
        """Select rows by position."""
        return Features(self.columns, self.numbers[rows], self.codes[rows], self.texts[rows])

    def shuffled(self, column: int, rng: np.random.Generator) -> "Features":
        """Copy these rows, with the column at this position permuted among them."""
        block, order = self.columns[column].block, rng.permutation(len(self))
        j = sum(each.block == block for each in self.columns[:column])
        values = getattr(self, block)
        if self.is_sparse:
            values = values.tocoo(copy=True)
            moved = values.col == j
            values.row[moved] = np.argsort(order)[values.row[moved]]
            return replace(self, numbers=values.tocsr())
        values = values.copy()
        values[:, j] = values[order, j]
        return replace(self, **{block: values})
