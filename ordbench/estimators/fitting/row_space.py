"""The n × n form of a ridge fit, for more columns than rows.

The slopes then lie in the span of the rows. In an orthonormal basis of that span the model has n
columns and the same penalty, and along every other direction the ridge is the only curvature.
"""

from functools import partial

import numpy as np
from scipy import linalg

from ordbench._arrays import Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting.limits import MAX_SLOPES
from ordbench.estimators.fitting.penalties import class_contrasts
from ordbench.estimators.fitting.solution import Settings, Solution, Start

SLOPES_PER_ROW = 3  # with fewer, the basis costs more than the smaller Hessians save
NEARLY_SPANNED = 1e-3  # below this, 1 less a squared length has lost digits


def applies(rows: kernel.Rows, m: int, settings: Settings) -> bool:
    """Say whether the form exists, and is the cheaper way to a Hessian."""
    q = rows.n_nonparallel
    n_sets = m if q else 1
    return (
        settings.alpha > 0
        and rows.p > rows.n
        and q in (0, rows.p)
        and isinstance(rows.X, np.ndarray)  # the basis would be dense
        and n_sets * rows.n <= MAX_SLOPES
        and n_sets * rows.p >= min(SLOPES_PER_ROW * rows.n, MAX_SLOPES + 1)
    )


class RowSpace:
    """Holds the smaller problem, as `rows` and `settings`."""

    def __init__(self, rows: kernel.Rows, m: int, settings: Settings) -> None:
        used = slice(None) if rows.weights is None else rows.weights > 0
        self.spread = np.ones(rows.p) if settings.spread is None else settings.spread
        self.constant = rows.constant_columns & (not settings.penalize_cutpoints)
        X = rows.X[used] / self.spread
        X[:, self.constant] = 0
        # Householder's method keeps the digits of columns in small units if the largest go first.
        order = np.argsort(-np.abs(X).max(axis=0), kind="stable")
        basis, triangle = linalg.qr(X.T[order], mode="economic", check_finite=False)
        self.basis = basis[np.argsort(order)]

        Z = np.zeros((len(rows.ranks), rows.n))
        Z[used] = triangle.T
        shape = rows.n_classes, rows.weights, rows.offset, rows.n if rows.n_nonparallel else 0
        self.rows = kernel.make_rows(Z, rows.ranks, *shape)
        # For the stacked model this gives the same errors, and always the whole matrix.
        robust = settings.robust or settings.family == "stacked"
        self.settings = settings._replace(spread=None, robust=robust)
        # The covariance of one direction's slopes, outside the span. A sandwich has none there.
        self.n_sets = m if rows.n_nonparallel else 1
        weights = class_contrasts(m) if settings.unordered and m > 1 else np.eye(self.n_sets)
        self.outside = np.linalg.inv(settings.alpha * weights.T @ weights) * (not robust)

    def lowered(self, start: Start | None) -> Start | None:
        if start is None:
            return None
        return ((start[0].reshape(self.n_sets, -1) * self.spread) @ self.basis).ravel(), start[1]

    def lifted(self, solution: Solution) -> Solution:
        """Give the solution of the caller's problem, from that of the smaller one."""
        n = self.rows.p
        basis = self.basis.copy()
        basis[:, [j for j in solution.dropped if j < n]] = 0  # no row varies along these
        coef = solution.coef.reshape(self.n_sets, n) @ basis.T / self.spread
        errors, inner, covariance = coef * np.nan, solution.matrix(), None
        if inner is not None:
            parts = [slice(k * n, (k + 1) * n) for k in range(self.n_sets)]
            inside = [np.einsum("ij,ij->i", basis @ inner[part, part], basis) for part in parts]
            outside = np.outer(self.outside.diagonal(), _unspanned(basis))
            errors = np.sqrt(np.abs(inside + outside)) / self.spread
            covariance = partial(_covariance, inner, basis, self.spread, self.outside)
        coef[:, self.constant], errors[:, self.constant] = 0, np.nan
        dropped = np.flatnonzero(np.tile(self.constant, self.n_sets)).tolist()
        return solution._replace(
            coef=coef.ravel(), coef_se=errors.ravel(), dropped=dropped, covariance=covariance
        )


def _unspanned(basis: Floats) -> Floats:
    """Give the squared length of the part of each column's own axis that is outside the span."""
    squares = 1 - np.einsum("ij,ij->i", basis, basis)
    close = np.flatnonzero(squares < NEARLY_SPANNED)
    rest = basis[close] @ basis.T
    rest[np.arange(len(close)), close] -= 1
    squares[close] = np.einsum("ij,ij->i", rest, rest)
    return squares


def _covariance(inner: Floats, basis: Floats, spread: Floats, outside: Floats) -> Floats | None:
    if len(basis) * len(outside) > MAX_SLOPES:
        return None
    m = len(inner) - len(outside) * basis.shape[1]
    jacobian = linalg.block_diag(*[basis / spread[:, None]] * len(outside), np.eye(m))
    rest = -basis @ basis.T
    np.fill_diagonal(rest, _unspanned(basis))
    matrix = jacobian @ inner @ jacobian.T
    matrix[:-m, :-m] += np.kron(outside, rest / np.outer(spread, spread))
    return matrix
