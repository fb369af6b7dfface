"""A binary model for each cutpoint (Frank and Hall, 2001)."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from ordbench._arrays import Floats
from ordbench.api import Estimates
from ordbench.estimators.base import Parameters
from ordbench.estimators.diagnoses import Part, by_name
from ordbench.estimators.functions import class_probabilities
from ordbench.estimators.reduction import BinaryReduction


class CumulativeBinary(BinaryReduction):
    """A binary model of y > k for each k; a class's probability is a difference of two.

    The curves can cross, so each row's cumulative values are sorted first.

    Parameters
    ----------
    estimator : classifier, optional
        Any classifier with `predict_proba`. None is a `link` model on the kernel.
    link, alpha, tol, max_iter, order, decision, standard_errors
        As in `CumulativeLink`.

    Attributes
    ----------
    coef_, coef_se_ : ndarray of shape (n_classes - 1, n_features)
    cutpoints_, cutpoints_se_ : ndarray of shape (n_classes - 1,)
        P(y <= k | x) = F(cutpoints_[k] - x @ coef_[k]).
    estimators_ : list
        In place of the above, when `estimator` is given.
    classes_, order_, loglik_, n_iter_, status_
        As in `CumulativeLink`; `loglik_` is summed over the binary models.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from ordbench import CumulativeBinary
    >>> X, y = [[1], [2], [3], [4], [5], [6], [7]], [1, 2, 1, 2, 3, 2, 3]
    >>> CumulativeBinary(GaussianNB()).fit(X, y).predict([[1], [4], [7]])
    array([1, 2, 3])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        link: str = "logit",
        alpha: float = 0.0,
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        decision: str = "mode",
        standard_errors: bool = True,
    ) -> None:
        self.estimator = estimator
        self.link = link
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.decision = decision
        self.standard_errors = standard_errors

    def predict_latent(self, X: Any) -> Floats:
        """Give each cutpoint's own latent score, X @ coef_.T."""
        self._require_kernel()
        return self.encode(X) @ self.coef_.T

    def estimates(self) -> Estimates | None:
        """Give the parameters in the form that the harness compares with the truth."""
        if "estimators_" in vars(self):
            return None
        missing = {}
        if self._reasons:
            coef, cutpoints = map(np.array, zip(*self._reasons, strict=True))
            missing = by_name(coef=coef, cutpoint=cutpoints.ravel())
        arrays = self.coef_, self.cutpoints_, self.link, self.coef_se_, self.cutpoints_se_
        return Estimates(*arrays, missing=missing)

    def _questions(self) -> Iterable[list[int]]:
        n_classes = len(self.order_)
        return ([0] * k + [1] * (n_classes - k) for k in range(1, n_classes))

    def _parts(self) -> list[Part]:
        return [("cutpoint {}|{}", pair) for pair in pairwise(self.order_.tolist())]

    def _keep_cutpoints(self, cutpoints: Floats, errors: Floats) -> None:
        self.cutpoints_, self.cutpoints_se_ = cutpoints, errors

    def _by_rank(self, X: Any) -> Floats:
        if "estimators_" in vars(self):
            return class_probabilities(self._answers(X, 0))
        return self._probabilities(self._new_rows(X), self.coef_, self.cutpoints_, self.link)

    def _parameters(self) -> Parameters:
        self._require_kernel()
        parts = self._cutpoint_names()
        return self._table("between", parts, "cutpoint", self.cutpoints_, self.cutpoints_se_)
