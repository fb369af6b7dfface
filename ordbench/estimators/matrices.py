"""The few operations that are spelt differently for a float array and for a CSR array."""

from typing import Any

import numpy as np
from scipy import sparse

from ordbench._arrays import Array, Floats, Matrix


def dense(X: Matrix) -> Array:
    """Give a small piece of a matrix as an array."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def take_columns(X: Matrix, columns: Any) -> Matrix:
    """Give some columns in the order listed, in a form that the kernel takes."""
    if isinstance(X, np.ndarray):
        return X[:, columns] if isinstance(columns, slice) else X.take(columns, axis=1)
    return X[:, columns].sorted_indices()


def shifted(X: Matrix, origin: Floats) -> Matrix:
    """Subtract a row from every row. Sparse columns fill up only where it is not 0."""
    if isinstance(X, np.ndarray):
        return X - origin
    ones = sparse.csr_array(np.ones((X.shape[0], 1)))
    return (X - ones @ sparse.csr_array(origin[None])).sorted_indices()


def standardised(X: Matrix, centre: Floats, scale: Floats) -> Matrix:
    """Put rows in the kernel's units, which centre a sparse column only if it has no zero."""
    if isinstance(X, np.ndarray):
        return (X - centre) / scale
    values = (X.data - centre[X.indices]) / scale[X.indices]
    return sparse.csr_array((values, X.indices, X.indptr), X.shape)


def with_ones(X: Matrix) -> Matrix:
    """Append a column of ones."""
    ones = np.ones((X.shape[0], 1))
    return np.hstack([X, ones]) if isinstance(X, np.ndarray) else sparse.hstack([X, ones], "csr")


def scaled_rows(X: Matrix, factors: Floats) -> Matrix:
    return X * factors[:, None] if isinstance(X, np.ndarray) else sparse.diags_array(factors) @ X


def with_columns(X: Matrix, columns: Array, values: Floats) -> Matrix:
    """Replace some columns, listed in increasing order. Of an array, it must be all of them."""
    if isinstance(X, np.ndarray):
        return values
    kept = np.ones(X.shape[1])
    kept[columns] = 0
    places = sparse.eye_array(X.shape[1], format="csr")[columns]
    return (X @ sparse.diags_array(kept) + sparse.csr_array(values) @ places).sorted_indices()


def column(X: Matrix, j: int) -> Floats:
    """Give one column as a vector. For many, make a sparse X CSC first."""
    return dense(X[:, j : j + 1])[:, 0].astype(np.float64, copy=False)
