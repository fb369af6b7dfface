"""One ridge score for the columns that are too many to have a term each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ordbench._arrays import Array, Floats, Matrix
from ordbench.estimators.splines.rows import Rows, folds

N_FOLDS = 5
PENALTIES = np.array([0.03, 0.3, 3, 30, 300])  # in units of a row's mean squared length


@dataclass(frozen=True)
class RidgeScore:
    """A linear score of some numeric columns, and of the levels of some categories."""

    numeric: Array
    n_levels: Mapping[int, int]
    means: Floats
    spreads: Floats
    coef: Floats
    constant: float = 0.0

    def design(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            return sparse.csr_array((np.nan_to_num(X.data), X.indices, X.indptr), X.shape)
        numbers = np.nan_to_num((X[:, self.numeric] - self.means) / self.spreads, copy=False)
        blocks = [numbers]
        for j, n_levels in self.n_levels.items():
            rows = np.flatnonzero(X[:, j] >= 0)
            places = rows.astype(np.int32), X[rows, j].astype(np.int32)
            blocks.append(sparse.csr_array((np.ones(len(rows)), places), (len(X), n_levels)))
        return sparse.hstack(blocks, format="csr") if self.n_levels else numbers

    def score(self, X: Matrix) -> Floats:
        return self.design(X) @ self.coef + self.constant

    def effect(self, column: int, x: Floats) -> Floats:
        """Give what one column adds to the score at some of its values."""
        start = len(self.numeric)
        for j, n_levels in self.n_levels.items():
            if j == column:
                return np.where(x >= 0, self.coef[start + np.nan_to_num(x).astype(np.intp)], 0.0)
            start += n_levels
        place = np.searchsorted(self.numeric, column)
        if place == len(self.numeric) or self.numeric[place] != column:
            return np.zeros(len(x))
        return np.nan_to_num((x - self.means[place]) / self.spreads[place]) * self.coef[place]


def fit_ridge(
    rows: Rows, numeric: Array, n_levels: Mapping[int, int], rng: np.random.Generator
) -> tuple[RidgeScore, Floats]:
    """Fit the ranks by least squares, with a cross-validated penalty.

    Also gives each row's score from the fold that held it out, since with so many columns the
    fitted scores would look far better than they are. Sparse columns keep their units.
    """
    from sklearn.linear_model import Ridge  # slow to import, and only wide tables need it

    means, spreads = np.zeros(len(numeric)), np.ones(len(numeric))
    if not sparse.issparse(rows.X):
        X = np.ma.masked_invalid(rows.X[:, numeric])
        means = X.mean(axis=0).filled(0.0)
        spreads = X.std(axis=0).filled(0.0)
        spreads[(spreads == 0) | (np.ma.ptp(X, axis=0).filled(0.0) == 0)] = np.inf
    model = RidgeScore(numeric, n_levels, means, spreads, np.empty(0))
    design, weights = model.design(rows.X), rows.weights
    shares = weights / weights.sum()
    centre = design.T @ shares
    target = rows.ranks - shares @ rows.ranks
    targets = np.tile(target[:, None], len(PENALTIES))
    ridge = Ridge(PENALTIES * (shares @ (design**2).sum(axis=1) or 1.0), tol=1e-3)
    held_out, coefs = np.zeros(targets.shape), []
    for fold in folds(rows, N_FOLDS, rng):
        used, scored = np.flatnonzero(fold.fitting), np.flatnonzero(fold.scoring)
        coefs.append(ridge.fit(design[used], targets[used], fold.fitting[used]).coef_.T)
        share = (fold.scoring / weights)[scored, None]
        held_out[scored] += share * (design[scored] @ coefs[-1] - centre @ coefs[-1])
    sizes = np.sqrt(shares @ held_out**2)
    sizes[sizes == 0] = np.inf
    covariances = (shares * target) @ held_out / sizes
    best = np.argmax(covariances)
    # Held-out scores that point the wrong way are noise, not a signal to be turned round.
    if covariances[best] <= 0:
        return replace(model, coef=np.zeros(len(centre))), np.zeros(len(rows))
    coef = np.mean(coefs, axis=0)[:, best] / sizes[best]
    return replace(model, coef=coef, constant=-centre @ coef), held_out[:, best] / sizes[best]
