"""What the fitting code asks of the kernel's rows."""

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel


def count_slopes(rows: kernel.Rows, m: int) -> int:
    return rows.p + (m - 1) * rows.n_nonparallel


def row_weights(rows: kernel.Rows) -> Floats:
    """Give a weight for every row of X, which is 1 where none was given."""
    return np.ones(len(rows.ranks)) if rows.weights is None else rows.weights


def used_rows(rows: kernel.Rows) -> Array | slice:
    """Index the rows of positive weight, with no copy if that is all of them."""
    return slice(None) if rows.weights is None else rows.weights > 0
