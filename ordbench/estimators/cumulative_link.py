"""The cumulative link model."""

from typing import Any

from ordbench.estimators.link_model import LinkModel


class CumulativeLink(LinkModel):
    """P(y <= k | x) = F(cutpoints_[k] - x @ coef_), by maximum likelihood.

    Parameters
    ----------
    link : {"logit", "probit", "cloglog", "loglog", "cauchit"}
        The distribution F. Cauchit can have several maxima: the best from several
        starts is kept, which is not sure to be the highest.
    nonparallel : list of columns, or True for all, optional
        The positions or names of the columns that have a slope for each cutpoint.
    scale : list of columns, or True for all, optional
        Columns s that also act on the noise: F's argument is divided by exp(s @ scale_coef_).
    firth : bool
        Reduce the bias of small samples. The slopes are then finite under separation.
    alpha : float or "auto"
        Adds alpha / 2 * |coef|² to the summed loss, as 1 / C does in scikit-learn. "auto"
        penalises standardised columns, and chooses the strength by cross-validation.
    l1_ratio : float
        The share of the penalty that is alpha * |coef|₁ instead, which sets slopes to 0.
    cov_type : {"model", "robust"}
        Standard errors from the observed information, or from the sandwich (HC0), which is
        clustered if `fit` is given `groups`.
    tol : float
        Stop when no parameter's step moves the latent score by more than this.
    max_iter : int
        The most Newton steps to take. A wide fit may take 50 cheaper steps for each.
    order : list, optional
        The labels, lowest first. Needed for three or more text labels.
    decision : {"mode", "median"}
        Predict the most probable class (best accuracy) or the median one (best MAE).
    standard_errors : bool
        If False they are NaN.

    Attributes
    ----------
    coef_, coef_se_ : ndarray of shape (n_features,)
        With `nonparallel`, of shape (n_classes - 1, n_features). `coef_names_` names them.
    scale_coef_, scale_coef_se_ : ndarray, with a value for each column of `scale`, in X's order
    cutpoints_, cutpoints_se_ : ndarray of shape (n_classes - 1,)
    classes_, order_ : ndarray of shape (n_classes,)
        The labels, sorted and in the order of the scale.
    loglik_ : float
        Without the penalty.
    aic_, bic_, alpha_ : float
    n_crossed_ : int
        With `nonparallel`, the training rows at which the cumulative curves cross.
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
        nonparallel: Any = None,
        scale: Any = None,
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
        self.scale = scale
        self.firth = firth
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.cov_type = cov_type
        self.tol = tol
        self.max_iter = max_iter
        self.order = order
        self.decision = decision
        self.standard_errors = standard_errors
