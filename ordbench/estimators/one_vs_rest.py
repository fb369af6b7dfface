"""Each class against the rest."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ordbench._arrays import Floats
from ordbench.estimators.base import Parameters
from ordbench.estimators.diagnoses import Part
from ordbench.estimators.reduction import BinaryReduction


class OneVsRest(BinaryReduction):
    """A binary model for each class, with probabilities normalised to sum to 1.

    It ignores the order of the classes, so its slopes estimate no common effect.

    Parameters
    ----------
    estimator : classifier, optional
        Any classifier with `predict_proba`. None is logistic regression on the kernel.
    alpha, tol, max_iter, order, decision, standard_errors
        As in `CumulativeLink`.

    Attributes
    ----------
    coef_, coef_se_ : ndarray of shape (n_classes, n_features)
        Rows follow `classes_`.
    intercept_, intercept_se_ : ndarray of shape (n_classes,)
    estimators_ : list
        In place of the above, when `estimator` is given.
    classes_, order_, loglik_, n_iter_, status_
        As in `CumulativeLink`; `loglik_` is summed over the binary models.

    Examples
    --------
    >>> from ordbench import OneVsRest
    >>> model = OneVsRest().fit([[1], [2], [3], [4], [5], [6], [7]], [1, 2, 1, 2, 3, 2, 3])
    >>> model.predict([[0], [9]])
    array([1, 3])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        alpha: float = 0.0,
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        decision: str = "mode",
        standard_errors: bool = True,
    ) -> None:
        self.estimator = estimator
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.decision = decision
        self.standard_errors = standard_errors

    def _questions(self) -> Iterable[list[int]]:
        last = len(self.order_) - 1
        return ([0] * k + [1] + [0] * (last - k) for k in self.order_.argsort().tolist())

    def _parts(self) -> list[Part]:
        return [("class {}", [label]) for label in self.classes_.tolist()]

    def _keep_cutpoints(self, cutpoints: Floats, errors: Floats) -> None:
        self.intercept_, self.intercept_se_ = -cutpoints, errors

    def _by_rank(self, X: Any) -> Floats:
        if "estimators_" in vars(self):
            yes = self._answers(X, 1)
            yes[~yes.any(axis=1)] = 1  # every model says no, so none is preferred
            by_class = yes / yes.sum(axis=1, keepdims=True)
        else:
            X = self._new_rows(X)
            by_class = self._probabilities(X, self.coef_, -self.intercept_, "logit", "one-vs-rest")
        if self.order_ is self.classes_:
            return by_class
        return by_class.take(np.searchsorted(self.classes_, self.order_), axis=1)

    def _parameters(self) -> Parameters:
        self._require_kernel()
        return self._table("class", self.classes_, "intercept", self.intercept_, self.intercept_se_)
