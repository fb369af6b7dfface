"""A change of basis for columns that are nearly collinear.

The Hessian squares the columns' condition number. So year, year² and year³ lose most of their
digits in it, and so do two columns in which one row holds 999999999. Gaussian elimination on the
columns themselves gives a basis for the same model in which neither happens. Its pivots are
the largest entries, which leaves an outlying row outlying in one column alone.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting.covariance import unpack
from ordbench.estimators.matrices import dense, with_columns

INFLATED = 1e5  # the variance inflation factor from which a column is recombined
LEAST_EIGENVALUE = 4e-16  # of a correlation matrix, for each column; less is rounding error
CANCELLED = 4 * np.finfo(float).eps  # a difference this small, relatively, is rounding error


def slope_columns(rows: kernel.Rows, m: int) -> Array:
    """Give the column of each of the kernel's slopes."""
    q = rows.n_nonparallel
    return np.concatenate([np.tile(np.arange(q), m), np.arange(q, rows.p)])


def inflated_columns(rows: kernel.Rows, model: kernel.Model, ignored: Array | None) -> Array:
    """Find the columns whose slopes are nearly determined by others, the `ignored` apart."""
    hessian = unpack(model.factors())
    kept = np.flatnonzero(
        (hessian.cholesky.diagonal() > 0) & (True if ignored is None else ~ignored)
    )
    factor = np.nan_to_num(hessian.cholesky[kept], posinf=0, neginf=0)
    factor /= np.abs(factor).max(axis=1, keepdims=True, initial=np.finfo(float).tiny)
    factor /= np.maximum(np.linalg.norm(factor, axis=1, keepdims=True), 1)
    correlations = factor @ factor.T + len(kept) * LEAST_EIGENVALUE * np.eye(len(kept))
    inflation = np.linalg.inv(correlations).diagonal()
    columns = np.unique(slope_columns(rows, len(hessian.band))[kept[np.abs(inflation) > INFLATED]])
    return columns[columns < rows.p - rows.n_scale]


def change_basis(
    rows: kernel.Rows, model: kernel.Model, columns: Array, penalize_cutpoints: bool
) -> tuple[kernel.Rows, Any]:
    """Recombine some columns, and centre all but the scale's on the rows that bear on the fit.

    Return the new rows, and the sparse matrix that takes their parameters to the old ones.
    """
    scores = np.abs(np.nan_to_num(model.scores()[:, :-1], posinf=0, neginf=0))
    m, q, located = scores.shape[1], rows.n_nonparallel, rows.p - rows.n_scale
    used = np.ones(len(scores), bool) if rows.weights is None else rows.weights > 0
    # A row that is predicted perfectly adds nothing to the Hessian, however far out it lies.
    influence = (scores.sum(axis=1) + np.finfo(float).tiny) * used
    slopes = slope_columns(rows, m)
    dropped = np.bincount(slopes[model.dropped], minlength=rows.p) == np.bincount(slopes)
    moved = np.arange(rows.p)
    if not isinstance(rows.X, np.ndarray):  # its other columns stay sparse
        moved = np.union1d(columns, np.flatnonzero(dropped | (rows.units[0] != 0)))
    Z, origin = np.asfortranarray(dense(rows.X[:, moved]), np.float64), np.zeros(rows.p)
    Z[~used] = 0
    for place, j in enumerate(moved[moved < located]):
        origin[j] = np.quantile(Z[:, place], 0.5, weights=influence, method="inverted_cdf")
    Z -= origin[moved]
    Z[:, dropped[moved]] = 0
    if penalize_cutpoints:  # that penalty bears on the fit as a row of zeros would
        Z, influence = np.vstack([Z, -origin[moved]]), np.append(influence, 1)
    basis = np.eye(rows.p)
    basis[np.ix_(moved, moved)] = _eliminate(
        Z, moved.searchsorted(columns), np.sqrt(influence), rows.units[1][moved], (moved < q).sum()
    )
    Z = with_columns(rows.X, moved, Z[: len(used)])

    each = sparse.eye_array(m)
    basis, ones = sparse.csr_array(basis), np.ones((m, 1))
    to_slopes = sparse.block_array(
        [
            [sparse.kron(each, basis[:q, :q]), sparse.kron(ones, basis[:q, q:])],
            [None, basis[q:, q:]],
        ]
    )
    shift = sparse.hstack([sparse.kron(each, origin[None, :q]), ones * origin[q:]])
    jacobian = sparse.block_array([[to_slopes, None], [shift @ to_slopes, each]], format="csr")
    shape = rows.n_classes, rows.weights, rows.offset, rows.n_nonparallel, rows.n_scale
    return kernel.make_rows(Z, rows.ranks, *shape), jacobian


def _eliminate(Z: Floats, columns: Array, weights: Floats, scale: Floats, q: int) -> Floats:
    """Eliminate in place with complete pivoting, and return B such that new Z = old Z @ B.

    The first q columns are non-parallel. They go first, since they can absorb a multiple of
    themselves in a parallel column, but not the reverse.
    """
    basis, rest = np.eye(Z.shape[1]), columns.tolist()
    while len(rest) > 1:
        candidates = [j for j in rest if j < q] or rest
        size = np.abs(Z[:, candidates]) * weights[:, None] / scale[candidates]
        row, place = np.unravel_index(size.argmax(), size.shape)
        pivot = candidates[place]
        rest.remove(pivot)
        if size[row, place] > 0:
            multiples, before = Z[row, rest] / Z[row, pivot], Z[:, rest]
            after = before - np.outer(Z[:, pivot], multiples)
            Z[:, rest] = np.where(np.abs(after) > CANCELLED * np.abs(before), after, 0)
            basis[:, rest] -= np.outer(basis[:, pivot], multiples)
    return basis
