"""The values that each of the estimators' parameters may take."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ordbench.exceptions import UsageError
from ordbench.links import LINKS
from ordbench.validation import Check, Expected, number, one_of, require, satisfying, switch, whole

_STRENGTH = number(0)


def _alpha(value: Any) -> Any:
    try:
        return value if isinstance(value, str) and value == "auto" else _STRENGTH(value)
    except Expected as expected:
        raise Expected(f'{expected}, or "auto"') from None


def _columns(value: Any) -> Any:
    if value is None or isinstance(value, bool | np.bool_):
        return value
    items = [value] if np.isscalar(value) else value
    if not isinstance(items, Collection) or not all(
        isinstance(item, str | int | np.integer) and not isinstance(item, bool) for item in items
    ):
        raise Expected("None, True, or a list of columns' positions or names")
    return value


RULES: dict[str, Check] = {
    "link": one_of(*LINKS),
    "alpha": _alpha,
    "l1_ratio": number(0, 1),
    "nonparallel": _columns,
    "scale": _columns,
    "firth": switch,
    "cov_type": one_of("model", "robust"),
    "tol": number(0, ends=False),
    "max_iter": whole(1, 2**31 - 1),
    "order": satisfying(
        lambda value: value is None or np.ndim(value) == 1 or isinstance(value, range),
        "a list of the labels, lowest first",
    ),
    "decision": one_of("mode", "median"),
    "threshold": number(0, 1),
    "estimator": satisfying(
        lambda value: (
            value is None or (hasattr(value, "predict_proba") and not isinstance(value, type))
        ),
        "None or a classifier with predict_proba",
    ),
    "standard_errors": switch,
    "penalize_cutpoints": switch,
}

# The last immutable value that passed each rule. Checking them all is a tenth of a small fit.
_ACCEPTED: dict[str, Any] = {}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    """Raise an error for the first known parameter that has a bad value."""
    for name, value in parameters.items():
        if _ACCEPTED.get(name, RULES) is not value and name in RULES:
            require(name, value, RULES[name])
            if value is None or type(value) in (bool, int, float, str):
                _ACCEPTED[name] = value


def check_combination(model: Any) -> None:
    """Refuse parameters that cannot be used together."""
    scale = model.scale is not None and model.scale is not False
    sparse = model.alpha and model.l1_ratio
    if not (scale or sparse or model.firth):
        return
    nonparallel = model.nonparallel is not None and model.nonparallel is not False
    robust = model.cov_type == "robust"
    conflicts = {
        "firth=True with alpha: each is a penalty, so choose one": model.firth and model.alpha,
        "firth=True with nonparallel or scale": model.firth and (nonparallel or scale),
        'firth=True with cov_type="robust", whose errors are too small in small samples': (
            model.firth and robust
        ),
        "firth=True for continuation ratios; use alpha": (
            model.firth and model.family == "continuation-ratio"
        ),
        "alpha with scale: a change of scale would undo the penalty": model.alpha and scale,
        "l1_ratio with the cauchit link, whose loss is not convex": (
            sparse and model.link == "cauchit"
        ),
        'l1_ratio with cov_type="robust": an L1 fit has no standard errors': sparse and robust,
        "l1_ratio with penalize_cutpoints": sparse and model.penalize_cutpoints,
    }
    for conflict, found in conflicts.items():
        if found:
            raise UsageError(f"ordbench does not support {conflict}")
