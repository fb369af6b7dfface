"""The cores that this process may use."""

import functools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


@functools.cache  # it reads files, which takes as long as a fit
def available_cores() -> int:
    """Count the cores that the scheduler's affinity and a container's CPU quota allow."""
    import joblib  # slow to import, and the command line starts without it

    return joblib.cpu_count()


def in_threads(function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    """Map over a few threads. Results, and the first error, come in the items' order."""
    with ThreadPoolExecutor(min(available_cores(), 4)) as pool:
        return list(pool.map(function, items))
