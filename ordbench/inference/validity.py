"""Which models each kind of inference is valid for, and the rows that a model was fitted to."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ordbench._kernel import kernel
from ordbench.estimators.base import Unavailable
from ordbench.estimators.fitting import routes
from ordbench.estimators.inputs import check_offset, check_weights
from ordbench.estimators.labels import encode_labels
from ordbench.estimators.link_model import LinkModel
from ordbench.exceptions import listing
from ordbench.status import NOT_CONVERGED

# Log-likelihoods that differ by less than this, plus this share of their size, are equal.
ABSOLUTE_ROUNDING, RELATIVE_ROUNDING = 1e-6, 1e-9


def rounding(loglik: float) -> float:
    return ABSOLUTE_ROUNDING + RELATIVE_ROUNDING * abs(loglik)


def require_unpenalised(model: Any, function: str) -> None:
    """Refuse a model whose estimates are not about normal, and centred on the truth."""
    if isinstance(model, Pipeline):
        raise Unavailable(
            f"{function} takes the last step of a Pipeline: give it pipeline[-1] and "
            "pipeline[:-1].transform(X)"
        )
    if not isinstance(model, LinkModel):
        raise Unavailable(
            f"{function} needs one model of all the classes, such as ordbench.CumulativeLink; "
            f"{type(model).__name__} has no joint likelihood or covariance matrix"
        )
    if not model.__sklearn_is_fitted__():
        check_is_fitted(model)
    if model.alpha_:
        raise Unavailable(
            f"{function} is not valid for a penalised fit, whose estimates are biased towards "
            "zero; fit with alpha=0"
        )
    if model.status_ == NOT_CONVERGED:
        raise Unavailable(f"{function} needs a fit that converged, and this one did not")


def require_likelihood(model: Any, function: str) -> None:
    """Refuse a model whose likelihood ratios do not follow a chi-squared distribution."""
    require_unpenalised(model, function)
    settings = model._settings
    if settings.family == "stacked":
        reason = "its composite likelihood counts each row once for each cutpoint"
    elif settings.firth:
        reason = "with firth=True the estimates do not maximise the likelihood"
    elif settings.robust:
        reason = 'cov_type="robust" says that the likelihood is not to be trusted'
    else:
        return
    raise Unavailable(
        f"{function} is not valid for this {type(model).__name__}: {reason}. "
        "Use the Wald tests and intervals of summary()"
    )


def training_rows(
    model: LinkModel, X: Any, y: Any, sample_weight: Any, offset: Any
) -> tuple[routes.Data, kernel.Rows]:
    """Check that these are the rows of the fit, in any order, by their likelihood."""
    X = model.encode(X)
    weights = check_weights(sample_weight, X.shape[0])
    advice = "give the X, y, sample_weight and offset that fit was given"
    try:
        _, order, ranks = encode_labels(y, X.shape[0], model.order_, weights)
    except ValueError as error:
        raise ValueError(f"these are not the data of the fit ({error}); {advice}") from None
    data = routes.Data(X, ranks, weights, check_offset(offset, X.shape[0]), model._layout)
    count = X.shape[0] if weights is None else float(weights.sum())
    if abs(count - model._weight) > RELATIVE_ROUNDING * count:
        difference = f"they count as {count:,.10g} rows, not {model._weight:,.10g}"
    elif len(order) != len(model.order_):
        difference = f"their classes are {listing(order)}, not {listing(model.order_)}"
    else:
        rows, settings = routes.kernel_rows(data), model._settings
        likelihood = kernel.Model(rows, range(len(order)), settings.family, settings.link)
        likelihood.fit_holding([], *model._solution[:2], settings.tol, 0)
        if abs(likelihood.loglik - model.loglik_) <= rounding(model.loglik_):
            return data, rows
        difference = f"their log-likelihood is {likelihood.loglik:.10g}, not {model.loglik_:.10g}"
    raise ValueError(f"these are not the data of the fit ({difference}); {advice}")
