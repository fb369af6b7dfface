"""The adjacent-category model, and the multinomial model that is its most general case."""

from typing import Any

from ordbench.estimators.link_model import LinkModel


class AdjacentCategory(LinkModel):
    """log(P(y = k | x) / P(y = k + 1 | x)) = cutpoints_[k] - x @ coef_, by maximum likelihood.

    A slope is the log odds ratio for each class against the one below it.

    Parameters
    ----------
    nonparallel, firth, alpha, l1_ratio, cov_type, tol, max_iter, order, decision, standard_errors
        As in `CumulativeLink`, whose attributes it shares. Its cutpoints need not increase.

    Examples
    --------
    >>> from ordbench import AdjacentCategory
    >>> model = AdjacentCategory().fit([[1], [2], [3], [4], [5], [6], [7]], [1, 2, 1, 2, 3, 2, 3])
    >>> model.predict([[0], [4], [9]])
    array([1, 2, 3])
    """

    family = "adjacent-category"

    def __init__(
        self,
        *,
        nonparallel: Any = None,
        firth: bool = False,
        alpha: float | str = 0.0,
        l1_ratio: float = 0.0,
        cov_type: str = "model",
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        decision: str = "mode",
        standard_errors: bool = True,
    ) -> None:
        self.nonparallel = nonparallel
        self.firth = firth
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.cov_type = cov_type
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.decision = decision
        self.standard_errors = standard_errors


class Multinomial(LinkModel):
    """Multinomial logistic regression, whose probabilities ignore the order of the classes.

    Its parameters are those of `AdjacentCategory(nonparallel=True)`: row k of `coef_` compares
    class k + 1 of `order_` with class k. `coef_.cumsum(axis=0)` compares each with the first.

    Parameters
    ----------
    alpha : float or "auto"
        Penalises every class's slopes alike, as 1 / C does in scikit-learn.
    cov_type, tol, max_iter, order, decision, standard_errors
        As in `CumulativeLink`, whose attributes it shares.

    Examples
    --------
    >>> from ordbench import Multinomial
    >>> model = Multinomial().fit([[1], [2], [3], [4], [5], [6], [7]], [1, 2, 1, 2, 3, 2, 3])
    >>> model.coef_.shape
    (2, 1)
    """

    family = "adjacent-category"
    nonparallel = True
    _unordered = True

    def __init__(
        self,
        *,
        alpha: float | str = 0.0,
        cov_type: str = "model",
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        decision: str = "mode",
        standard_errors: bool = True,
    ) -> None:
        self.alpha = alpha
        self.cov_type = cov_type
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.decision = decision
        self.standard_errors = standard_errors
