"""The kernel's two building blocks, for authors of new methods."""

from typing import Any, NamedTuple

import numpy as np

from ordbench._arrays import Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting.limits import MAX_SLOPES
from ordbench.estimators.inputs import check_features, check_weights, require_finite
from ordbench.estimators.labels import encode_labels
from ordbench.estimators.parameters import check_parameters
from ordbench.validation import number, require


class NewtonStep(NamedTuple):
    coef: Floats
    cutpoints: Floats


def newton_step(
    X: Any,
    y: Any,
    coef: Any,
    cutpoints: Any,
    *,
    link: str = "logit",
    alpha: float = 0.0,
    sample_weight: Any = None,
) -> NewtonStep:
    """Take one IRLS update of the model P(y <= k | x) = F(cutpoints[k] - x @ coef).

    With two classes this is b + (X'WX)⁻¹ X'(y - p), and the one cutpoint is minus the
    intercept. The step is the plain, full one: far from the optimum it may overshoot.
    The arguments are as in `CumulativeLink`.

    Examples
    --------
    >>> import ordbench
    >>> step = ordbench.newton_step([[0], [0], [1], [1], [1]], [0, 1, 0, 1, 1], [0.0], [0.0])
    >>> step.coef.round(3)
    array([0.667])
    """
    check_parameters({"link": link})
    require("alpha", alpha, number(0))
    X = check_features(X)
    require_finite(X)
    if X.shape[1] > MAX_SLOPES:
        raise ValueError(f"X has {X.shape[1]:,} columns; a Hessian's limit is {MAX_SLOPES:,}")
    weights = check_weights(sample_weight, X.shape[0])
    classes, _, ranks = encode_labels(y, X.shape[0], None, weights)
    coef, cutpoints = (np.array(each, np.float64, ndmin=1) for each in (coef, cutpoints))
    if coef.shape != X.shape[1:] or cutpoints.shape != (len(classes) - 1,):
        raise ValueError(
            f"{X.shape[1]} columns and {len(classes)} classes need {X.shape[1]} slopes and "
            f"{len(classes) - 1} cutpoints, not shapes {coef.shape} and {cutpoints.shape}"
        )
    if not (np.isfinite([*coef, *cutpoints]).all() and (cutpoints[1:] > cutpoints[:-1]).all()):
        raise ValueError("coef and cutpoints must be finite, and the cutpoints increasing")
    rows = kernel.make_rows(X, ranks, len(classes), weights)
    model = kernel.Model(rows, range(len(classes)), "cumulative", link, kernel.Penalty(alpha))
    if model.dropped:
        raise ValueError(f"column {model.dropped[0]} is constant; the cutpoints play its part")
    if not model.update(coef, cutpoints):
        raise ValueError(
            "the Hessian is not positive definite here; look for collinear columns or "
            "separation, or set alpha > 0"
        )
    return NewtonStep(*model.estimates())


def class_probabilities(cumulative: Any) -> Floats:
    """Turn P(y <= k), of shape (n_samples, n_classes - 1), into class probabilities.

    Each row is sorted first, which changes nothing unless its curves cross, so that
    the result is never negative and sums to 1.

    Examples
    --------
    >>> import ordbench
    >>> ordbench.class_probabilities([[0.25, 0.5], [0.75, 0.5]])
    array([[0.25, 0.25, 0.5 ],
           [0.5 , 0.25, 0.25]])
    """
    cumulative = np.require(cumulative, np.float64, ["A", "E"])
    if cumulative.ndim != 2 or cumulative.shape[1] == 0:
        raise ValueError(
            f"cumulative must have shape (n_samples, n_classes - 1), not {cumulative.shape}"
        )
    probabilities = kernel.difference(cumulative)
    if probabilities is None:
        raise ValueError("cumulative probabilities must lie between 0 and 1, with no NaN")
    return probabilities
