"""Makes workers see the user's modules as the calling process has them.

A worker imports a module afresh, so it would miss `mine.K = 2` in a notebook. Each value in the
caller's module is compared with a fresh import's, and those that differ are sent along.
"""

import contextlib
import importlib
import inspect
import pickle
import sys
import types
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ordbench.exceptions import UsageError, describe
from ordbench.harness.study.objects import dumps, hashed

Place = tuple[str, ...]  # a module's name, and then attributes
Overrides = dict[Place, bytes | None]  # None where the caller has no such attribute

FUNCTION_STATE = ("__code__", "__defaults__", "__kwdefaults__")
WRAPPED = ("__func__", "__wrapped__", "fget", "func")  # where decorators keep their function
DEEPEST = 6  # attributes followed from a module


def digests(modules: list[str]) -> dict[Place, str]:
    """Hash every value of some modules that can be pickled."""
    found: dict[Place, str] = {}

    def add(place: Place, value: Any) -> None:
        try:
            found[place] = hashed(value).digest
        except Exception:  # a lock or a connection is each process's own; settings beside it count
            plain = isinstance(value, types.SimpleNamespace) or type(value).__module__ in modules
            if plain and hasattr(value, "__dict__") and len(place) < DEEPEST:
                for name, each in vars(value).items():
                    add((*place, name), each)

    for name in modules:
        for place, value in _members((name,), importlib.import_module(name)):
            add(place, value)
    return found


def _members(place: Place, owner: Any) -> Iterator[tuple[Place, Any]]:
    for name, value in list(vars(owner).items()):
        here, inner = (*place, name), value
        path = here
        while len(path) < DEEPEST and (part := _wrapped_part(inner)):
            path, inner = (*path, part), getattr(inner, part)
        defined_here = isinstance(inner, types.FunctionType | type) and (
            (inner.__module__, inner.__qualname__) == (here[0], ".".join(here[1:]))
        )
        if not defined_here:
            if not name.startswith("__") or isinstance(value, types.FunctionType):
                yield here, value
        elif isinstance(inner, type):
            yield from _members(path, inner)
        else:
            yield from (((*path, part), getattr(inner, part)) for part in FUNCTION_STATE)


def _wrapped_part(value: Any) -> str | None:
    found = (part for part in WRAPPED if inspect.getattr_static(value, part, None) is not None)
    return None if isinstance(value, type | types.ModuleType) else next(found, None)


def _value_at(place: Place) -> Any:
    value: Any = importlib.import_module(place[0])
    for name in place[1:]:
        value = vars(value)[name] if isinstance(value, type) else getattr(value, name)
    return value


def differences(here: dict[Place, str], fresh: dict[Place, str]) -> dict[Place, str | None]:
    """Give this process's digests where a fresh import's differ, and None for a new method."""
    changed: dict[Place, str | None] = {p: each for p, each in here.items() if fresh.get(p) != each}
    for place in fresh.keys() - here.keys():
        member = tuple(name for name in place if name not in (*FUNCTION_STATE, *WRAPPED))
        with contextlib.suppress(AttributeError, KeyError):
            owner = _value_at(member[:-1])
            if isinstance(owner, type) and member[-1] not in vars(owner):
                changed[member] = None
    return changed


def pickled(changed: dict[Place, str | None]) -> Overrides:
    """Take this process's values."""
    return {place: dumps(_value_at(place)) if held else None for place, held in changed.items()}


def held_by_caller(files: dict[str, str]) -> list[str]:
    """List the modules that this process has imported, from the same files as the workers."""
    imported = {name: getattr(sys.modules.get(name), "__file__", None) for name in files}
    return sorted(
        n for n, f in imported.items() if f and Path(f).resolve() == Path(files[n]).resolve()
    )


def apply(overrides: Overrides) -> None:
    """Give this process's modules the caller's values."""
    for place, value in overrides.items():
        try:
            if value is None:
                delattr(_value_at(place[:-1]), place[-1])
            else:
                setattr(_value_at(place[:-1]), place[-1], pickle.loads(value))
        except Exception as error:
            raise UsageError(
                f"{shown(place)} in this process is not what its file gives, and cannot be sent "
                f"to a worker ({describe(error)}); reload {place[0]}, or restart Python"
            ) from None


def scikit_learn_settings() -> dict[str, Any]:
    """Give what `sklearn.set_config` has changed in this thread, apart from how things print."""
    sklearn = sys.modules.get("sklearn")
    if sklearn is None:
        return {}
    with ThreadPoolExecutor(1) as pool:  # a new thread has the defaults
        defaults = pool.submit(sklearn.get_config).result()
    changed = sklearn.get_config().items() - defaults.items()
    return dict(
        sorted(each for each in changed if each[0] not in ("display", "print_changed_only"))
    )


def shown(place: Place) -> str:
    return ".".join(part for part in place if part not in (*FUNCTION_STATE, *WRAPPED))
