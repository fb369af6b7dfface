"""Binary logistic regression."""

from typing import Any

import numpy as np
import pandas as pd

from ordbench._arrays import Array, Floats, Matrix
from ordbench.estimators.base import Parameters
from ordbench.estimators.layout import Layout
from ordbench.estimators.link_model import LinkModel


class NewtonLogistic(LinkModel):
    """P(y is the upper class | x) = expit(intercept_ + x @ coef_), by Newton-Raphson.

    Parameters
    ----------
    threshold : float
        Predict the upper class where its probability is at least this.
    firth, alpha, l1_ratio, cov_type, tol, max_iter, order, standard_errors
        As in `CumulativeLink`, which takes more than two classes.

    Attributes
    ----------
    coef_, coef_se_ : ndarray of shape (n_features,)
    intercept_, intercept_se_ : float
    classes_, order_, loglik_, aic_, bic_, alpha_, n_iter_, status_
        As in `CumulativeLink`.

    Examples
    --------
    >>> from ordbench import NewtonLogistic
    >>> model = NewtonLogistic().fit([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1])
    >>> model.predict_proba([[1]]).round(3)
    array([[0.333, 0.667]])
    """

    def __init__(
        self,
        *,
        firth: bool = False,
        alpha: float | str = 0.0,
        l1_ratio: float = 0.0,
        cov_type: str = "model",
        threshold: float = 0.5,
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        standard_errors: bool = True,
    ) -> None:
        self.firth = firth
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.cov_type = cov_type
        self.threshold = threshold
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.standard_errors = standard_errors

    @property
    def intercept_(self) -> float:
        """Minus the one cutpoint."""
        return -self.cutpoints_[0]

    @intercept_.setter
    def intercept_(self, value: float) -> None:
        self.cutpoints_ = -np.array(value, np.float64, ndmin=1)

    @property
    def intercept_se_(self) -> float:
        return self.cutpoints_se_[0]

    def predict(self, X: Any, offset: Any = None) -> Array:
        """Give the upper class where its probability reaches `threshold`."""
        upper = self._by_rank(X, offset)[:, 1] >= self.threshold
        return self.order_.take(upper)

    def covariance(self) -> pd.DataFrame:
        """Give the covariance matrix of the slopes and the intercept."""
        signs = np.append(np.ones(len(self.coef_)), -1)
        return super().covariance() * np.outer(signs, signs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = tags.classifier_tags.poor_score = False
        return tags

    def _choose_layout(self, X: Matrix, ranks: Array, weights: Floats | None) -> Layout:
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes; "
                "CumulativeLink fits the same model to any number"
            )
        return super()._choose_layout(X, ranks, weights)

    def _cutpoint_names(self) -> list[str]:
        return ["intercept"]

    def _parameters(self) -> Parameters:
        parameters = super()._parameters()
        parameters.estimates[-1] *= -1
        return parameters
