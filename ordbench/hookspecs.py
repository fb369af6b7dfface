"""The hooks through which every plugin, built in or not, is registered."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from ordbench.api import Dataset, Generator, Method, Metric

hookspec = pluggy.HookspecMarker("ordbench")
hookimpl = pluggy.HookimplMarker("ordbench")


@hookspec
def ordbench_methods() -> "Iterable[Method] | None":
    """Yield classifiers to benchmark."""


@hookspec
def ordbench_generators() -> "Iterable[Generator] | None":
    """Yield sources of simulated data."""


@hookspec
def ordbench_datasets() -> "Iterable[Dataset] | None":
    """Yield real data sets."""


@hookspec
def ordbench_metrics() -> "Iterable[Metric] | None":
    """Yield scores, which are computed for every fit."""
