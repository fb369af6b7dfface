"""The cumulative link model."""

from typing import Any

from ordbench._kernel import kernel
from ordbench.estimators.base import ParallelSlopes
from ordbench.estimators.solver import solve


class CumulativeLink(ParallelSlopes):
    """P(y <= k | x) = F(cutpoints_[k] - x @ coef_), by maximum likelihood.

    Parameters
    ----------
    link : {"logit", "probit", "cloglog", "loglog", "cauchit"}
        The distribution F. Cauchit can have several maxima: the best from several
        starts is kept, which is not sure to be the highest.
    alpha : float
        Adds alpha / 2 * |coef|² to the summed loss, as 1 / C does in scikit-learn.
    tol : float
        Stop when no parameter's step moves the latent score by more than this.
    max_iter : int
        The most Newton steps to take.
    order : list, optional
        The labels, lowest first. Needed for three or more text labels.
    decision : {"mode", "median"}
        Predict the most probable class (best accuracy) or the median one (best MAE).
    standard_errors : bool
        If False they are NaN.

    Attributes
    ----------
    coef_, coef_se_ : ndarray of shape (n_features,)
    cutpoints_, cutpoints_se_ : ndarray of shape (n_classes - 1,)
    classes_, order_ : ndarray of shape (n_classes,)
        The labels, sorted and in the order of the scale.
    loglik_ : float
        Without the penalty.
    n_iter_ : int
    status_ : {"ok", "separated", "not_converged"}

    Examples
    --------
    >>> from ordbench import CumulativeLink
    >>> X = [[1], [2], [3], [4], [5], [6], [7]]
    >>> y = ["low", "mid", "low", "mid", "high", "mid", "high"]
    >>> CumulativeLink(order=["low", "mid", "high"]).fit(X, y).predict([[0], [9]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        link: str = "logit",
        *,
        alpha: float = 0.0,
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        decision: str = "mode",
        standard_errors: bool = True,
    ) -> None:
        self.link = link
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.decision = decision
        self.standard_errors = standard_errors

    def _fit_rows(self, rows: kernel.Rows) -> None:
        solution = solve(rows, range(rows.n_classes), self._settings(self.link))
        self._keep(solution)
        self._conclude([solution])
