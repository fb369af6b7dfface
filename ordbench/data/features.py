"""The parsed feature columns of some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ordbench._arrays import Array
from ordbench._cores import in_threads
from ordbench.exceptions import UsageError

GAP = -1  # the code of a missing category
UNSEEN = -2  # the code of a category that the study's table did not have

Kind = Literal["number", "date", "time", "yes or no", "category", "text"]


@dataclass(frozen=True)
class Feature:
    """One of the user's columns: what it holds, and what is needed to read it in new rows."""

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    span: tuple[float, float] | None = None  # of its numbers
    percent: bool = False  # whether they were written with %
    date_order: str | None = None
    labels: tuple[tuple[str, str], ...] = ()  # the file's value labels: code, label
    missing: frozenset[str] = frozenset()  # what is missing here, beside the usual spellings
    answers: frozenset[str] = frozenset()  # what is never missing here
    order: tuple[str, ...] = ()  # the categories, lowest first, if the source declares an order

    @property
    def block(self) -> str:
        """The attribute of `Features` that holds its values."""
        return {"category": "codes", "text": "texts"}.get(self.kind, "numbers")


@dataclass(frozen=True)
class Schema:
    """How a table was read, so that new rows can be read in the same way."""

    columns: tuple[Feature, ...]
    names: tuple[str, ...] = ()  # of all the file's columns, in order
    target: str | None = None
    has_header: bool = True
    delimiter: str | None = None
    decimal: str | None = None
    is_sparse: bool = False


@dataclass(frozen=True, eq=False)
class Features:
    """Rows of parsed columns, in one matrix for each kind of value. `TableEncoder` takes it."""

    columns: tuple[Feature, ...]
    numbers: Any  # floats with NaN for gaps, or a SciPy CSR matrix
    codes: Array  # positions in each column's `categories`, GAP or UNSEEN
    texts: Array  # of str objects
    notes: tuple[str, ...] = ()  # for the user, on what was found in new rows

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.numbers, np.ndarray)

    def of(self, block: str) -> list[Feature]:
        """List the columns of "numbers", "codes" or "texts"."""
        return [column for column in self.columns if column.block == block]

    def by_column(self) -> list[Array]:
        """Give each column's values, in the order of `columns`."""
        blocks = {name: iter(getattr(self, name).T) for name in ("numbers", "codes", "texts")}
        return [next(blocks[column.block]) for column in self.columns]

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


def gather(columns: Sequence[Feature], values: Sequence[Array], n_rows: int) -> Features:
    """Put each column's values into the matrix of its kind."""
    blocks = {}
    for block, dtype in (("numbers", np.float64), ("codes", np.int32), ("texts", object)):
        own = [each for column, each in zip(columns, values, strict=True) if column.block == block]
        matrix = blocks[block] = np.empty((n_rows, len(own)), dtype, order="F")
        in_threads(lambda pair: _copy(*pair), zip(own, matrix.T, strict=True))
    return Features(tuple(columns), blocks["numbers"], blocks["codes"], blocks["texts"])


def _copy(source: Array, target: Array) -> None:
    if target.dtype == np.float64:
        np.add(source, 0.0, out=target)  # makes -0.0 and 0.0 hash alike
    else:
        target[:] = source


def is_sparse_frame(X: Any) -> bool:
    """Tell whether this is a pandas sparse DataFrame that leaves out zeros, and has no gaps."""
    dtypes = list(getattr(X, "dtypes", ()))
    zeros = all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes)
    return bool(dtypes) and zeros and bool(np.isfinite(X.sparse.to_coo().data).all())


def sparse_features(matrix: Any) -> Features:
    """Take a sparse DataFrame, or a SciPy sparse matrix with its columns named by position."""
    names = getattr(matrix, "columns", range(matrix.shape[1]))
    matrix = matrix.sparse.to_coo() if hasattr(matrix, "columns") else matrix
    matrix = matrix.tocsr().astype(np.float64)
    matrix.sum_duplicates()
    if not np.isfinite(matrix.data).all():
        raise UsageError("a sparse X cannot hold NaN or infinity")
    n = matrix.shape[0]
    columns = tuple(Feature(str(name), "number") for name in names)
    return Features(columns, matrix, np.empty((n, 0), np.int32), np.empty((n, 0), object))
