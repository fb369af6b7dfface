"""Makes workers see the user's modules as the calling process has them.

A worker imports a module afresh, so it would miss `mine.K = 2` in a notebook. Each value in the
caller's module is compared with a fresh import's, and those that differ are sent along.
"""

import contextlib
import functools
import importlib
import pickle
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

from ordbench.exceptions import UsageError, describe
from ordbench.harness.study.objects import dumps, hashed

Place = tuple[str, ...]  # a module's name, and then attributes
Overrides = dict[Place, bytes]

FUNCTION_STATE = ("__code__", "__defaults__", "__kwdefaults__")


def digests(modules: Iterable[str]) -> dict[Place, str]:
    """Hash every value of some modules that can be pickled."""
    found = {}
    for name in modules:
        for place, value in _members((name,), importlib.import_module(name)):
            with contextlib.suppress(Exception):  # a lock or a connection is each process's own
                found[place] = hashed(value).digest
    return found


def _members(place: Place, owner: Any) -> Iterator[tuple[Place, Any]]:
    for name, value in list(vars(owner).items()):
        here = (*place, name)
        defined_here = isinstance(value, types.FunctionType | type) and (
            (value.__module__, value.__qualname__) == (here[0], ".".join(here[1:]))
        )
        if not defined_here:
            if not name.startswith("__") or isinstance(value, types.FunctionType):
                yield here, value
        elif isinstance(value, type):
            yield from _members(here, value)
        else:
            yield from (((*here, part), getattr(value, part)) for part in FUNCTION_STATE)


def _owner(place: Place) -> Any:
    return functools.reduce(getattr, place[1:-1], importlib.import_module(place[0]))


def pickled(places: Iterable[Place]) -> Overrides:
    """Take this process's values."""

    def value(owner: Any, name: str) -> Any:
        return getattr(owner, name) if name in FUNCTION_STATE else vars(owner)[name]

    return {place: dumps(value(_owner(place), place[-1])) for place in places}


def held_by_caller(modules: Iterable[str]) -> list[str]:
    return sorted(name for name in modules if sys.modules.get(name) is not None)


def apply(overrides: Overrides) -> None:
    """Give this process's modules the caller's values."""
    for place, value in overrides.items():
        try:
            setattr(_owner(place), place[-1], pickle.loads(value))
        except Exception as error:
            raise UsageError(
                f"{shown(place)} in this process is not what its file gives, and cannot be sent "
                f"to a worker ({describe(error)}); reload {place[0]}, or restart Python"
            ) from None


def shown(place: Place) -> str:
    return ".".join(part for part in place if part not in FUNCTION_STATE)
