"""The cores that this process may use."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def available_cores() -> int:
    """Count the cores that the scheduler allows, which may be fewer than there are."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_threads(function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    """Map over a few threads. Results, and the first error, come in the items' order."""
    with ThreadPoolExecutor(min(available_cores(), 4)) as pool:
        return list(pool.map(function, items))
