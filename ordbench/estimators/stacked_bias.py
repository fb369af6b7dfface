"""One logistic model on stacked copies of the rows."""

from typing import Any

from ordbench.estimators.link_model import LinkModel


class StackedBias(LinkModel):
    """One logistic model for all the questions "is y > k?", with a bias for each k.

    The biases are the cutpoints. The stacked matrix is never built. Standard errors
    are sandwich errors clustered by row, or by `groups`. `loglik_` is that of the stacked
    rows, so it cannot be compared with another model's.

    Parameters
    ----------
    penalize_cutpoints : bool
        Let `alpha` shrink the cutpoints too, which makes the fit depend on the
        columns' offsets.
    alpha, l1_ratio, tol, max_iter, order, decision, standard_errors
        As in `CumulativeLink`, whose attributes it shares.

    Examples
    --------
    >>> from ordbench import StackedBias
    >>> model = StackedBias().fit([[1], [2], [3], [4], [5], [6], [7]], [1, 2, 1, 2, 3, 2, 3])
    >>> model.predict([[0], [4], [9]])
    array([1, 2, 3])
    """

    _loss = "stacked"

    def __init__(
        self,
        *,
        alpha: float | str = 0.0,
        l1_ratio: float = 0.0,
        penalize_cutpoints: bool = False,
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        decision: str = "mode",
        standard_errors: bool = True,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.penalize_cutpoints = penalize_cutpoints
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.decision = decision
        self.standard_errors = standard_errors
