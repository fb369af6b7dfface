"""What an ordinal method has to beat."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin

import ordbench
from ordbench import Estimates, Method


def _units(X: Any) -> tuple[Any, Any]:
    return X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)


def _spreads(X: Any, weights: Any) -> Any:
    """Give each column's standard deviation, which is exactly 0 if it is constant."""
    shares = np.asarray(weights) / np.sum(weights)
    if not sparse.issparse(X):
        return np.sqrt(shares @ (X - shares @ X) ** 2) * (X[0] != X).any(axis=0)
    X = sparse.csr_array(X)
    varying = (X.max(axis=0) - X.min(axis=0)).toarray().ravel() > 0
    return np.sqrt(np.abs(shares @ X**2 - (shares @ X) ** 2)) * varying


class _TakesSparse(ClassifierMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _WeaklyPenalised(ordbench.Multinomial):
    # So slight a penalty leaves some slopes of a wide table all but free. Pinning them down
    # would take thousands of passes and change no probability, so such a fit stops where
    # scikit-learn's does, at a small gradient.
    _gradient_tol = 1e-5


class Multinomial(_TakesSparse):
    """Multinomial logistic regression, which ignores the order of the classes.

    `alpha` penalises the slopes of standardised columns. The default is just enough
    to keep them finite where classes are separated.
    """

    def __init__(self, alpha: float | str = 1e-3, max_iter: int = 1000) -> None:
        self.alpha = alpha
        self.max_iter = max_iter

    def _validate_params(self) -> None:
        self._model()._validate_params()

    def _model(self) -> ordbench.Multinomial:
        return _WeaklyPenalised(
            alpha=self.alpha, tol=1e-5, max_iter=self.max_iter, standard_errors=False
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        spread = _spreads(X, np.ones(len(y)) if sample_weight is None else sample_weight)
        self.varying_ = spread > 0
        self.scale_ = spread[self.varying_]
        self.model_ = self._model().fit(self._scaled(X), y, sample_weight)
        self.classes_, self.status_ = self.model_.classes_, self.model_.status_
        return self

    def _scaled(self, X: Any) -> Any:
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        return (X if self.varying_.all() else X[:, self.varying_]) / self.scale_

    def predict(self, X: Any) -> Any:
        return self.model_.predict(self._scaled(X))

    def predict_proba(self, X: Any) -> Any:
        return self.model_.predict_proba(self._scaled(X))


class RoundedRegression(ClassifierMixin, BaseEstimator):
    """Least squares on the ranks, rounded; probabilities assume normal residuals."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, ranks = np.unique(y, return_inverse=True)
        centre, scale = _units(X)
        self.coef_ = np.linalg.lstsq((X - centre) / scale, ranks - ranks.mean())[0] / scale
        intercept = ranks.mean() - centre @ self.coef_
        self.cutpoints_ = np.arange(0.5, len(self.classes_) - 1) - intercept
        self.sigma_ = max(np.std(ranks - X @ self.coef_), 1e-6)
        return self

    def predict(self, X: Any) -> Any:
        return self.classes_[np.searchsorted(self.cutpoints_, X @ self.coef_, side="right")]

    def predict_proba(self, X: Any) -> Any:
        distances = self.cutpoints_ - (X @ self.coef_)[:, None]
        return ordbench.class_probabilities(special.ndtr(distances / self.sigma_))


class ClassPrior(_TakesSparse):
    """Ignores the features, and predicts the training shares of the classes."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, counts = np.unique(y, return_counts=True)
        self.shares_ = counts / counts.sum()
        return self

    def predict(self, X: Any) -> Any:
        return np.full(np.shape(X)[0], self.classes_[self.shares_.argmax()])

    def predict_proba(self, X: Any) -> Any:
        return np.tile(self.shares_, (np.shape(X)[0], 1))


@ordbench.hookimpl
def ordbench_methods() -> Iterator[Method]:
    yield Method("multinomial", Multinomial, linear=True)
    yield Method(
        "rounded-regression",
        RoundedRegression,
        lambda m: Estimates(m.coef_, m.cutpoints_),
        linear=True,
    )
    yield Method("class-prior", ClassPrior)
