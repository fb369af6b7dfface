"""Finds and loads plugins: the built-in ones, installed packages and single files.

A registry holds descriptions, not the plugins themselves, so one can be built from what another
process has imported.
"""

import contextlib
import functools
import importlib.metadata
import inspect
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from ordbench import hookspecs
from ordbench.api import Dataset, Generator, Method, Metric, Plugin
from ordbench.exceptions import UsageError, describe, unknown
from ordbench.importing import import_file
from ordbench.origins import BUILT_IN, Origin

HOOKS: dict[str, type[Plugin]] = {
    "ordbench_methods": Method,
    "ordbench_generators": Generator,
    "ordbench_datasets": Dataset,
    "ordbench_metrics": Metric,
}
NAME = re.compile(r"\w[\w .+-]*(?<! )")  # nothing that --plugins gives a meaning to


class Entry(NamedTuple):
    """What is known of a plugin without holding it."""

    kind: type[Plugin]
    name: str
    origin: Origin | None  # None unless a hook registered it
    description: str
    parameters: dict[str, str]  # each one's name, or ** for any, and how a signature shows it
    traits: dict[str, Any]  # the plugin's plain fields; a function or a grid counts as True

    @classmethod
    def of(cls, plugin: Plugin, origin: Origin | None = None) -> "Entry":
        function = function_of(plugin)
        function = function.func if isinstance(function, functools.partial) else function
        description = (plugin.description or inspect.getdoc(function) or "").partition("\n")[0]
        parameters = {
            "**" if each.kind is each.VAR_KEYWORD else each.name: str(
                each.replace(annotation=each.empty)
            ).replace(" ", "")
            for each in parameters_of(plugin)
        }
        traits: dict[str, Any] = {
            name: value if isinstance(value, str | int | None) else bool(value)
            for name, value in vars(plugin).items()
        }
        traits["tuned"] = [str(name) for name in getattr(plugin, "grid", None) or ()]
        traits["takes_level"] = takes_level(getattr(plugin, "estimates", None))
        kind = next(kind for kind in HOOKS.values() if isinstance(plugin, kind))
        return cls(kind, plugin.name, origin, description, parameters, traits)


@dataclass(frozen=True)
class Registry:
    """Metrics are named apart from the plugins that `--plugins` selects."""

    selectable: dict[str, Entry] = field(default_factory=dict)
    metrics: dict[str, Entry] = field(default_factory=dict)
    broken: dict[Origin, str] = field(default_factory=dict)

    def problems(self) -> list[str]:
        return [f"plugin {origin.label} did not load: {why}" for origin, why in self.broken.items()]


def entries_of(origin: Origin) -> list[Entry]:
    """Import one origin in this process, and describe what it registers."""
    return [Entry.of(plugin, origin) for plugin in plugins_of(origin)]


def load_registry(
    files: Iterable[str | Path] = (), read: Callable[[Origin], list[Entry]] = entries_of
) -> Registry:
    """Describe everything. A fault in a file is an error; one in a package is only recorded."""
    points = importlib.metadata.entry_points(group="ordbench")
    installed = {
        Origin(point.dist.name if point.dist else point.name, point.value) for point in points
    }
    loaded = [Origin(Path(file).name, str(Path(file).resolve()), True) for file in files]
    registry = Registry()
    for origin in [*BUILT_IN, *sorted(installed), *dict.fromkeys(loaded)]:
        try:
            _add(registry, read(origin))
        except UsageError as error:
            if origin.is_file or origin in BUILT_IN:
                name = origin.label if origin.is_file else origin.target
                raise UsageError(f"cannot load {name}: {error}") from error
            registry.broken[origin] = str(error)
    return registry


def _add(registry: Registry, entries: list[Entry]) -> None:
    selectable, metrics = dict(registry.selectable), dict(registry.metrics)
    for entry in entries:
        names = metrics if entry.kind is Metric else selectable
        if (earlier := names.setdefault(entry.name, entry)) is not entry:
            raise UsageError(
                f'duplicate name "{entry.name}": it is already registered by '
                f"{earlier.origin and earlier.origin.label}; rename one of them"
            )
    registry.selectable.update(selectable)
    registry.metrics.update(metrics)


def plugins_of(origin: Origin) -> list[Plugin]:
    """Import one origin in this process, and call its hooks."""
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for tables
            return _call_hooks(source_of(origin))
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == origin.target]
        raise UsageError(describe(error) + (f" (line {lines[-1]})" if lines else "")) from error


def source_of(origin: Origin) -> Any:
    """Give the module, or other object, that holds an origin's hooks."""
    if origin.is_file:
        return import_file(Path(origin.target))
    return pkgutil.resolve_name(origin.target)


def _call_hooks(source: Any) -> list[Plugin]:
    manager = pluggy.PluginManager("ordbench")
    manager.add_hookspecs(hookspecs)
    try:
        manager.register(source)
    except pluggy.PluginValidationError as error:
        raise UsageError(f"a hook takes no arguments: {' '.join(str(error).split())}") from None
    for caller in manager.get_hookcallers(source) or []:
        if caller.name not in HOOKS:
            raise unknown("hook", caller.name, HOOKS)
    for name in dir(source):
        undecorated = name.startswith("ordbench_") and not manager.parse_hookimpl_opts(source, name)
        if undecorated and inspect.isroutine(getattr(source, name)):
            if name not in HOOKS:
                raise unknown("hook", name, HOOKS)
            raise UsageError(f"{name} needs the decorator @ordbench.hookimpl")
    plugins = [
        validated(plugin, kind, hook)
        for hook, kind in HOOKS.items()
        for result in getattr(manager.hook, hook)()
        for plugin in (result if isinstance(result, Iterable) else [result])
    ]
    if not plugins:
        raise UsageError(
            "it registers nothing; define a hook such as ordbench_methods, decorate it with "
            "@ordbench.hookimpl, and yield from it"
        )
    return plugins


def validated(plugin: Any, kind: type[Plugin], source: str) -> Plugin:
    """Return the plugin if it is a well-formed `kind`."""
    if not isinstance(plugin, kind):
        raise UsageError(f"{source} must yield ordbench.{kind.__name__}, not {plugin!r}")
    if not isinstance(plugin.name, str) or not NAME.fullmatch(plugin.name) or plugin.name == "all":
        raise UsageError(
            f'{plugin.name!r} cannot be a name: use letters, digits, spaces and "_.+-", not "all"'
        )
    if not callable(function_of(plugin)):
        raise UsageError(
            f'"{plugin.name}" needs a class or a function as its second argument, not an '
            f"instance of {type(function_of(plugin)).__name__}"
        )
    return plugin


def function_of(plugin: Plugin) -> Callable[..., Any]:
    """Give the callable to which a plugin's parameters go."""
    match plugin:
        case Method():
            return plugin.factory
        case Generator():
            return plugin.sample
        case Dataset():
            return plugin.load
    return plugin.score


def takes_level(estimates: Any) -> bool:
    """Tell whether a function that reports estimates wants the level of its intervals."""
    return callable(estimates) and "level" in inspect.signature(estimates).parameters


def parameters_of(plugin: Plugin) -> list[inspect.Parameter]:
    """List what may go in a plugin's brackets, with a `**` entry if anything may."""
    try:
        parameters = list(inspect.signature(function_of(plugin)).parameters.values())
    except (TypeError, ValueError):
        return [inspect.Parameter("params", inspect.Parameter.VAR_KEYWORD)]
    given = 2 if isinstance(plugin, Generator) else 1 if isinstance(plugin, Metric) else 0
    return [each for each in parameters[given:] if each.kind is not each.VAR_POSITIONAL]
