"""The values that each of the estimators' parameters may take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ordbench.links import LINKS
from ordbench.validation import Check, number, one_of, require, satisfying, switch, whole

RULES: dict[str, Check] = {
    "link": one_of(*LINKS),
    "alpha": number(0),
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


def check_parameters(parameters: Mapping[str, Any]) -> None:
    """Raise an error for the first known parameter that has a bad value."""
    for name, value in parameters.items():
        if name in RULES:
            require(name, value, RULES[name])
