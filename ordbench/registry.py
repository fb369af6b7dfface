"""Finds and loads plugins: the built-in ones, installed packages and single files."""

import contextlib
import functools
import hashlib
import importlib.metadata
import inspect
import pkgutil
import re
import sys
import traceback
import types
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from ordbench import hookspecs
from ordbench.api import Dataset, Generator, Method, Metric, Plugin
from ordbench.exceptions import UsageError, describe, unknown

HOOKS: dict[str, type[Plugin]] = {
    "ordbench_methods": Method,
    "ordbench_generators": Generator,
    "ordbench_datasets": Dataset,
    "ordbench_metrics": Metric,
}
NAME = re.compile(r"\w[\w .+-]*(?<! )")  # nothing that --plugins gives a meaning to


class Origin(NamedTuple):
    """Where plugins come from, in a form that another process can load."""

    label: str
    target: str  # an importable "module" or "module:object", or a file's path
    is_file: bool = False


BUILT_IN = [
    Origin("built in", f"ordbench.plugins.{module}")
    for module in ("methods", "baselines", "latent", "violations", "datasets", "metrics")
]


class Provider(NamedTuple):
    module: str
    plugins: list[Plugin]


@dataclass(frozen=True)
class Entry:
    plugin: Plugin
    origin: Origin
    module: str


@dataclass(frozen=True)
class Registry:
    """Metrics are named apart from the plugins that `--plugins` selects."""

    selectable: dict[str, Entry]
    metrics: dict[str, Entry]
    broken: dict[Origin, str]

    def problems(self) -> list[str]:
        return [f"plugin {origin.label} did not load: {why}" for origin, why in self.broken.items()]


def load_registry(files: Iterable[str | Path] = ()) -> Registry:
    """Load everything. A fault in a file is an error; one in a package is only recorded."""
    points = importlib.metadata.entry_points(group="ordbench")
    installed = {
        Origin(point.dist.name if point.dist else point.name, point.value) for point in points
    }
    loaded = [Origin(Path(file).name, str(Path(file).resolve()), True) for file in files]
    registry = Registry({}, {}, {})
    for origin in [*BUILT_IN, *sorted(installed), *dict.fromkeys(loaded)]:
        try:
            _add(registry, origin, load_origin(origin))
        except (Exception, SystemExit) as error:
            if origin in BUILT_IN:
                raise
            why = str(error) if isinstance(error, UsageError) else _locate(error, origin)
            if origin.is_file:
                raise UsageError(f"cannot load {origin.label}: {why}") from error
            registry.broken[origin] = why
    return registry


def _locate(error: BaseException, origin: Origin) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == origin.target]
    return describe(error) + (f" (line {lines[-1]})" if lines else "")


def _add(registry: Registry, origin: Origin, provider: Provider) -> None:
    selectable, metrics = dict(registry.selectable), dict(registry.metrics)
    for plugin in provider.plugins:
        names = metrics if isinstance(plugin, Metric) else selectable
        if plugin.name in names:
            raise UsageError(
                f'duplicate name "{plugin.name}": it is already registered by '
                f"{names[plugin.name].origin.label}; rename one of them"
            )
        names[plugin.name] = Entry(plugin, origin, provider.module)
    registry.selectable.update(selectable)
    registry.metrics.update(metrics)


def load_origin(origin: Origin) -> Provider:
    """Import one origin and call its hooks."""
    with contextlib.redirect_stdout(sys.stderr):  # stdout is for tables
        if origin.is_file:
            source = _import_file(Path(origin.target))
        else:
            source = pkgutil.resolve_name(origin.target)
        module = source.__name__ if origin.is_file else origin.target.partition(":")[0]
        return Provider(module, _call_hooks(source))


def _import_file(path: Path) -> types.ModuleType:
    if not path.is_file():
        raise UsageError(f"there is no file {path}")
    # Named by content, so that it shadows no real module and an edit is picked up.
    source = path.read_bytes()
    name = f"_ordbench_file_{hashlib.sha256(source).hexdigest()[:16]}"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    with contextlib.suppress(ValueError):
        sys.path.remove(str(path.parent))
    sys.path.insert(_after_installed_packages(), str(path.parent))  # for the modules beside it
    exec(compile(source, path, "exec"), vars(module))
    return module


def _after_installed_packages() -> int:
    return max((i + 1 for i, entry in enumerate(sys.path) if "-packages" in entry), default=0)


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


def kind_of(plugin: Plugin) -> str:
    return next(kind.__name__.lower() for kind in HOOKS.values() if isinstance(plugin, kind))


def description_of(plugin: Plugin) -> str:
    function = function_of(plugin)
    if isinstance(function, functools.partial):
        function = function.func
    return (plugin.description or inspect.getdoc(function) or "").partition("\n")[0]


def parameters_of(plugin: Plugin) -> list[inspect.Parameter]:
    """List what may go in a plugin's brackets, with a `**` entry if anything may."""
    try:
        parameters = list(inspect.signature(function_of(plugin)).parameters.values())
    except (TypeError, ValueError):
        return [inspect.Parameter("params", inspect.Parameter.VAR_KEYWORD)]
    given = 2 if isinstance(plugin, Generator) else 1 if isinstance(plugin, Metric) else 0
    return [each for each in parameters[given:] if each.kind is not each.VAR_POSITIONAL]
