"""Checks on metrics."""

import numpy as np

from ordbench.api import Metric, Predictions
from ordbench.exceptions import InvalidOutput


def direction(metric: Metric) -> bool:
    y = np.arange(4).repeat([70, 60, 80, 90])
    right, wrong = (
        float(metric.score(Predictions(y, guess, 4, 0.8 * np.eye(4)[guess] + 0.05, np.eye(4)[y])))
        for guess in (y, 3 - y)
    )
    if (wrong - right) * (1 if metric.greater_is_better else -1) > 0:
        raise InvalidOutput(
            f"right answers score {right:.3g} and wrong ones {wrong:.3g}, "
            f"but greater_is_better is {metric.greater_is_better}"
        )
    return True


CHECKS = (direction,)
