"""The methods whose score need not be linear in the features."""

from collections.abc import Iterator

import ordbench
from ordbench import AdditiveSplines, Method, StackedBoosting


@ordbench.hookimpl
def ordbench_methods() -> Iterator[Method]:
    yield Method("splines", AdditiveSplines, input="frame")
    yield Method("stacked-boosting", StackedBoosting, input="frame")
