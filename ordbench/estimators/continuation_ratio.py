"""The continuation-ratio model."""

from typing import Any

from ordbench.estimators.link_model import LinkModel


class ContinuationRatio(LinkModel):
    """P(y = k | y >= k, x) = F(cutpoints_[k] - x @ coef_), by maximum likelihood.

    It suits classes that are stages, each reached through the one before. With the cloglog
    link it is the proportional hazards model in discrete time.

    Parameters
    ----------
    link, nonparallel, alpha, l1_ratio, cov_type, tol, max_iter, order, decision, standard_errors
        As in `CumulativeLink`, whose attributes it shares. Its cutpoints need not increase.
    firth : bool
        Must be False: bias reduction is not supported for this family.

    Examples
    --------
    >>> from ordbench import ContinuationRatio
    >>> model = ContinuationRatio().fit([[1], [2], [3], [4], [5], [6], [7]], [1, 2, 1, 2, 3, 2, 3])
    >>> model.predict([[0], [4], [9]])
    array([1, 2, 3])
    """

    family = "continuation-ratio"

    def __init__(
        self,
        link: str = "logit",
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
        self.link = link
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
