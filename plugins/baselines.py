"""What an ordinal method has to beat."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin

import ordbench
from ordbench import Estimates, Method


def _units(X: Any) -> tuple[Any, Any]:
    return X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)


class _WeaklyPenalised(ordbench.Multinomial):
    # So slight a penalty leaves some slopes of a wide table all but free. Pinning them down
    # would take thousands of passes and change no probability, so such a fit stops where
    # scikit-learn's does, at a small gradient.
    _gradient_tol = 1e-5


class Multinomial(ClassifierMixin, BaseEstimator):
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
        centre = np.average(X, axis=0, weights=sample_weight)
        spread = np.sqrt(np.average((X - centre) ** 2, axis=0, weights=sample_weight))
        self.varying_ = (X[0] != X).any(axis=0) & (spread > 0)
        self.scale_ = spread[self.varying_]
        self.model_ = self._model().fit(self._scaled(X), y, sample_weight)
        self.classes_, self.status_ = self.model_.classes_, self.model_.status_
        return self

    def _scaled(self, X: Any) -> Any:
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


class ClassPrior(ClassifierMixin, BaseEstimator):
    """Ignores the features, and predicts the training shares of the classes."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, counts = np.unique(y, return_counts=True)
        self.shares_ = counts / counts.sum()
        return self

    def predict(self, X: Any) -> Any:
        return np.full(len(X), self.classes_[self.shares_.argmax()])

    def predict_proba(self, X: Any) -> Any:
        return np.tile(self.shares_, (len(X), 1))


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
