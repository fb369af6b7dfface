"""Binary logistic regression."""

from typing import Any

import numpy as np
import pandas as pd

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.api import Estimates
from ordbench.estimators.base import OrdinalClassifier
from ordbench.estimators.solver import solve


class NewtonLogistic(OrdinalClassifier):
    """P(y is the upper class | x) = expit(intercept_ + x @ coef_), by Newton-Raphson.

    Parameters
    ----------
    threshold : float
        Predict the upper class where its probability is at least this.
    alpha, tol, max_iter, order, standard_errors
        As in `CumulativeLink`, which takes more than two classes.

    Attributes
    ----------
    coef_, coef_se_ : ndarray of shape (n_features,)
    intercept_, intercept_se_ : float
    classes_, order_, loglik_, n_iter_, status_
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
        alpha: float = 0.0,
        threshold: float = 0.5,
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        standard_errors: bool = True,
    ) -> None:
        self.alpha = alpha
        self.threshold = threshold
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.standard_errors = standard_errors

    def predict(self, X: Any) -> Array:
        """Give the upper class where its probability reaches `threshold`."""
        upper = self._by_rank(X)[:, 1] >= self.threshold
        return self.order_.take(upper)

    def predict_latent(self, X: Any) -> Floats:
        """Give the latent score X @ coef_, which is cut at minus `intercept_`."""
        return self._latent(X)

    def estimates(self) -> Estimates:
        """Give the parameters in the form that the harness compares with the truth."""
        cutpoints, cutpoints_se = [-self.intercept_], [self.intercept_se_]
        return Estimates(self.coef_, cutpoints, "logit", self.coef_se_, cutpoints_se)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit_rows(self, rows: kernel.Rows) -> None:
        if rows.n_classes > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {rows.n_classes} classes; "
                "CumulativeLink fits the same model to any number"
            )
        solution = solve(rows, (0, 1), self._settings())
        self.coef_, self.coef_se_ = solution.coef, solution.coef_se
        self.intercept_, self.intercept_se_ = -solution.cutpoints[0], solution.cutpoints_se[0]
        self._conclude([solution])

    def _by_rank(self, X: Any) -> Floats:
        X = self._new_rows(X)
        return self._probabilities(X, self.coef_, np.array([-self.intercept_]), "logit")

    def _parameters(self) -> tuple[pd.Index, Floats, Floats]:
        return (
            pd.Index([*self._column_names(), "intercept"], name="parameter"),
            np.append(self.coef_, self.intercept_),
            np.append(self.coef_se_, self.intercept_se_),
        )
