"""Stacked boosting as a scikit-learn estimator."""

import hashlib
from typing import Any

import numpy as np
from scipy import sparse

from ordbench._arrays import Floats, Matrix
from ordbench._cores import available_cores
from ordbench.estimators.boosting.ensemble import fit_ensemble
from ordbench.estimators.boosting.trees import load_lightgbm
from ordbench.estimators.splines.base import TableClassifier
from ordbench.estimators.splines.columns import Columns
from ordbench.estimators.splines.rows import Rows
from ordbench.validation import require, satisfying

_JOBS = satisfying(
    lambda n: n is None or (isinstance(n, int | np.integer) and (n >= 1 or n == -1)),
    "None, -1 or a whole number, 1 or more",
)


class StackedBoosting(TableClassifier):
    """Boosted trees for all the questions "is y <= k?", mixed with an additive model.

    The number of trees and their share in the mix are chosen on held-out training rows, so there
    is nothing to tune. Where trees add nothing, the result is that of `AdditiveSplines`.

    Parameters
    ----------
    order : list, optional
        The labels, lowest first. Needed for three or more text labels.
    decision : {"mode", "median"}
        Predict the most probable class (best accuracy) or the median one (best MAE).
    random_state : int, RandomState or None
        Seeds the folds and the trees.
    n_jobs : int, optional
        LightGBM's threads: one by default, or -1 for all cores. The result is the same.

    Attributes
    ----------
    n_rounds_ : int
        The trees in each of the sequences that are averaged; 0 if they added nothing.
    tree_share_ : float
        Their weight in the predicted probabilities. The additive model has the rest.
    classes_, order_ : ndarray of shape (n_classes,)
        The labels, sorted and in the order of the scale.

    Examples
    --------
    >>> import numpy as np
    >>> from ordbench import StackedBoosting
    >>> X = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    >>> y = np.digitize(X[:, 0] * X[:, 1], [-0.2, 0.2])
    >>> StackedBoosting().fit(X, y).predict([[0.8, -0.8], [0, 0.3], [-0.8, -0.8]]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        *,
        order: Any = None,
        decision: str = "mode",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.order = order
        self.decision = decision
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _validate_params(self) -> None:
        super()._validate_params()
        require("n_jobs", self.n_jobs, _JOBS)

    def _threads(self) -> int:
        return available_cores() if self.n_jobs == -1 else int(self.n_jobs or 1)

    def _fit_rows(self, rows: Rows, columns: Columns, rng: np.random.Generator) -> None:
        load_lightgbm()  # so that its absence shows at once, whatever the table
        self._ensemble = fit_ensemble(rows, columns, self._threads(), rng)
        self._latest = _LatestRows()
        self.n_rounds_, self.tree_share_ = self._ensemble.n_rounds, self._ensemble.share

    def _by_rank(self, X: Matrix, offset: Floats) -> Floats:
        ensemble, digest = self._ensemble, _digest(X)
        entry = self._latest.entry
        if entry is None or entry[0] != digest:
            entry = digest, ensemble.additive.score(X), ensemble.corrections(X, self._threads())
            self._latest.entry = entry
        return ensemble.probabilities(entry[1], offset, entry[2])


class _LatestRows:
    """The scores of the last rows predicted, since `predict_proba` often follows `predict`.

    The entry is replaced whole, so threads can share it, and it is left out of pickles.
    """

    entry: tuple[bytes, Floats, Floats] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()


def _digest(X: Matrix) -> bytes:
    digest = hashlib.sha256(repr(X.shape).encode())
    for array in (X.indptr, X.indices, X.data) if sparse.issparse(X) else (X,):
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()
