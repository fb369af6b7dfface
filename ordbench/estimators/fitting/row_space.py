"""The n × n form of a ridge fit, for more columns than rows.

The slopes then lie in the span of the rows. In an orthonormal basis of that span the model has n
columns and the same penalty, and along every other direction the ridge is the only curvature.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from ordbench._arrays import Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting.limits import MAX_SLOPES
from ordbench.estimators.fitting.penalties import class_contrasts
from ordbench.estimators.fitting.rows import count_slopes, used_rows
from ordbench.estimators.fitting.solution import Settings, Solution, Start

SLOPES_PER_ROW = 3  # with fewer, the basis costs more than the smaller Hessians save
PRODUCTS_PER_ROW, USUAL_PASSES = 0.08, 60  # in passes: the cost of X X', and of a whole fit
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
        and count_slopes(rows, m) >= min(SLOPES_PER_ROW * rows.n, MAX_SLOPES + 1)
    )


def estimate(
    rows: kernel.Rows, m: int, settings: Settings, solve: Callable[[kernel.Rows, Settings], Start]
) -> Start | None:
    """Give a start from the rows' inner products, if they cost less than the passes they save.

    They need no basis, but they square the condition number, so the result has to be checked.
    """
    n_sets = m if rows.n_nonparallel else 1
    if PRODUCTS_PER_ROW * rows.n / n_sets + USUAL_PASSES * rows.n / rows.p > USUAL_PASSES:
        return None
    X = rows.X[used_rows(rows)].astype(np.float64, copy=False)
    X = X if settings.spread is None else X / settings.spread
    with np.errstate(over="ignore", invalid="ignore"):
        products = X @ X.T
    products.flat[:: rows.n + 1] *= 1 + 4 * rows.n * np.finfo(float).eps  # rows may repeat
    triangle, failed = linalg.lapack.dpotrf(products, lower=True)
    if failed or not np.isfinite(triangle).all():
        return None
    slopes, cutpoints = solve(_reduced(rows, triangle), settings._replace(spread=None))
    duals = linalg.solve_triangular(triangle, slopes.reshape(n_sets, -1).T, "T", lower=True)
    return (duals.T @ X / (1 if settings.spread is None else settings.spread)).ravel(), cutpoints


def _reduced(rows: kernel.Rows, coordinates: Floats) -> kernel.Rows:
    """Give the same problem, with other columns for the rows that have weight."""
    Z = np.zeros((len(rows.ranks), rows.n))
    Z[used_rows(rows)] = coordinates
    shape = rows.n_classes, rows.weights, rows.offset, rows.n if rows.n_nonparallel else 0
    return kernel.make_rows(Z, rows.ranks, *shape)


class RowSpace:
    """Holds the smaller problem, as `rows` and `settings`."""

    def __init__(self, rows: kernel.Rows, m: int, settings: Settings) -> None:
        self.spread = np.ones(rows.p) if settings.spread is None else settings.spread
        self.constant = rows.constant_columns & (not settings.penalize_cutpoints)
        X = rows.X[used_rows(rows)] / self.spread
        X[:, self.constant] = 0
        # Householder's method keeps the digits of columns in small units if the largest go first.
        order = np.argsort(-np.abs(X).max(axis=0), kind="stable")
        basis, triangle = linalg.qr(X.T[order], mode="economic", check_finite=False)
        self.basis = basis[np.argsort(order)]
        self.rows = _reduced(rows, triangle.T)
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
