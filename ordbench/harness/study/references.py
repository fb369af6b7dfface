"""How a plugin is named to a worker, and how the worker gets hold of it."""

import copy
import dataclasses
import functools
import inspect
import os
import pickle
import pkgutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

from ordbench.api import Method, Metric, Plugin
from ordbench.exceptions import UsageError, describe, unknown
from ordbench.origins import BUILT_IN, Origin
from ordbench.registry import Entry, plugins_of, takes_level, validated


class Reference(NamedTuple):
    """A plugin by name from its origin, or pickled, or else by the import path in `name`."""

    name: str
    origin: Origin | None = None
    is_metric: bool = False
    pickled: bytes | None = None

    @classmethod
    def to(cls, entry: Entry) -> "Reference":
        return cls(entry.name, entry.origin, entry.kind is Metric)

    @property
    def built_in(self) -> bool:
        """Whether ordbench's own version says all that there is to know of its code."""
        return self.origin in BUILT_IN


class Loader:
    """Gets plugins in this process, and calls each origin's hooks once."""

    def __init__(self) -> None:
        self._registered = functools.cache(plugins_of)

    def __call__(self, reference: Reference) -> Any:
        if reference.pickled is not None:
            return pickle.loads(reference.pickled)
        if reference.origin is None:
            return import_method(reference.name)
        for plugin in self._registered(reference.origin):
            if (plugin.name, isinstance(plugin, Metric)) == (reference.name, reference.is_metric):
                return plugin
        raise UsageError(f"{reference.origin.label} no longer registers {reference.name}")


def import_method(path: str) -> Method:
    """Make a method of `module:Class`. The module may be in the current directory."""
    module, _, name = path.partition(":")
    if module.endswith(".py"):
        module = module.removesuffix(".py")
        raise UsageError(f'write "{Path(module).name}:{name}", with the module\'s name alone')
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(path)
    except (Exception, SystemExit) as error:
        if isinstance(error, AttributeError) and module in sys.modules:
            public = [each for each in dir(sys.modules[module]) if not each.startswith("_")]
            raise unknown("class", name, public, f" in {module}") from None
        raise UsageError(f"cannot import {path}: {describe(error)}") from None
    return _as_method(found, path)


def imported_entry(path: str) -> Entry:
    return Entry.of(import_method(path))


def as_plugin(item: Any, name: str | None = None) -> Plugin:
    """Make a plugin of an object given in Python: one already, an estimator, or a factory."""
    if isinstance(item, Plugin):
        return validated(dataclasses.replace(item, name=name or item.name), type(item), "plugins")
    described = hasattr(item, "get_params") and not isinstance(item, type)
    own = " ".join(repr(item).split()).removesuffix("()") if described else None
    return _as_method(item, name or own or getattr(item, "__name__", type(item).__name__))


def _as_method(item: Any, name: str) -> Method:
    if isinstance(item, Method):
        return item
    if hasattr(item, "fit") and (hasattr(item, "predict") or hasattr(item, "estimates")):
        factory = item if isinstance(item, type) else functools.partial(_fresh_copy, item)
        at_level = takes_level(getattr(item, "estimates", None))
        return Method(name, factory, _own_estimates_at if at_level else _own_estimates)
    if callable(item) and not isinstance(item, type):
        return Method(name, item, _own_estimates_at)
    raise UsageError(f"{name} is not a classifier: it needs fit, and predict or estimates")


def _own_estimates(model: Any) -> Any:
    """Read an estimator that reports its own parameters, as ordbench's do."""
    return model.estimates() if inspect.ismethod(getattr(model, "estimates", None)) else None


def _own_estimates_at(model: Any, level: float) -> Any:
    if takes_level(getattr(model, "estimates", None)):
        return model.estimates(level=level)
    return _own_estimates(model)


def _fresh_copy(estimator: Any) -> Any:
    from sklearn.base import clone

    return clone(estimator) if hasattr(estimator, "get_params") else copy.deepcopy(estimator)
