"""Turns a study's `plugins` and `data` into the methods and data sources to run."""

import copy
import dataclasses
import functools
import inspect
import os
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ordbench.api import Dataset, Generator, Method, Metric, Plugin
from ordbench.exceptions import Skip, UsageError, describe, unknown
from ordbench.harness import sending
from ordbench.harness.job import MethodSpec, Reference, SourceSpec
from ordbench.harness.scoring import tunable
from ordbench.harness.specs import Spec, parse_specs
from ordbench.harness.study import TUNING, Study, Tuning, checked
from ordbench.harness.study_file import FROM_PYTHON
from ordbench.harness.tables import dataset_source, file_sources
from ordbench.registry import Entry, Registry, parameters_of, validated


class Choice(NamedTuple):
    """A plugin as selected. `module` is the one that registered it, if any did."""

    spec: Spec
    plugin: Plugin
    reference: Reference
    module: str | None = None

    @classmethod
    def of(cls, spec: Spec, entry: Entry) -> "Choice":
        return cls(spec, entry.plugin, Reference(spec.name, entry.origin), entry.module)


@dataclass
class Selection:
    methods: list[tuple[MethodSpec, Choice]] = field(default_factory=list)
    sources: list[tuple[SourceSpec, Choice | None]] = field(default_factory=list)
    metrics: list[Choice] = field(default_factory=list)
    specs: list[str] = field(default_factory=list)  # as a study file would name them
    problems: list[str] = field(default_factory=list)  # plugins asked for that cannot run
    notes: list[str] = field(default_factory=list)


def choose(plugins: list[Any], registry: Registry, everything: Any = object) -> list[Choice]:
    """Resolve specs and objects, dropping repeats. `all` means the kinds in `everything`."""
    chosen: dict[tuple[bool, str], Choice] = {}
    for item in plugins:
        for choice in _resolve(item, registry, everything):
            key = isinstance(choice.plugin, Metric), choice.spec.label
            if chosen.setdefault(key, choice).reference != choice.reference:
                raise UsageError(
                    f'two plugins are both called "{key[1]}"; name them with '
                    "plugins={'first': ..., 'second': ...}"
                )
    return list(chosen.values())


def select(study: Study, registry: Registry) -> Selection:
    """Apply the defaults for what the study leaves out, and load its tables."""
    chosen = choose(study.plugins, registry, Method if study.data else object)
    wants_all = any(
        spec.name == "all"
        for each in study.plugins
        if isinstance(each, str)
        for spec in parse_specs(each)
    )
    defined = any(tuning.method for tuning in study.tune.values())
    if not defined and not any(isinstance(each.plugin, Method) for each in chosen):
        chosen, wants_all = chosen + choose(["all"], registry, Method), True
    if not study.data and not any(isinstance(each.plugin, Generator | Dataset) for each in chosen):
        chosen += choose(["latent"], registry)

    selection = Selection(problems=registry.problems() if wants_all else [])
    selection.specs = [FROM_PYTHON if c.reference.pickled else c.spec.label for c in chosen]
    metrics = {name: Choice.of(Spec(name, {}), each) for name, each in registry.metrics.items()}
    for choice in chosen:
        label, plugin = choice.spec.label, choice.plugin
        if isinstance(plugin, Method):
            selection.methods.append(_method(label, choice, study.tune.get(label)))
        elif isinstance(plugin, Generator):
            source = SourceSpec(label, choice.reference, choice.spec.params)
            selection.sources.append((source, choice))
        elif isinstance(plugin, Dataset):
            try:
                selection.sources.append((dataset_source(plugin, choice.spec), None))
            except UsageError as error:
                if not wants_all or choice.spec.params:
                    raise
                skipped = isinstance(error.__cause__, Skip)
                (selection.notes if skipped else selection.problems).append(str(error))
                selection.specs.remove(label)
        elif metrics.setdefault(label, choice) is not choice:
            raise UsageError(f'there is already a metric called "{label}"')
    selection.metrics = list(metrics.values())
    _add_tuned(selection, study, registry)
    taken = [source.label for source, _ in selection.sources]
    selection.sources += [(source, None) for source in file_sources(study.data, taken)]
    return selection


def _method(label: str, choice: Choice, tuning: Tuning | None) -> tuple[MethodSpec, Choice]:
    method = choice.plugin
    assert isinstance(method, Method)
    if tuning is None and method.grid:
        own = {"grid": method.grid, "metric": method.tune_on, "folds": method.folds}
        tuning = Tuning(**checked(own, TUNING, f"{method.name}."))
        # A value given in brackets is not searched over.
        grid = {key: values for key, values in tuning.grid.items() if key not in choice.spec.params}
        tuning = dataclasses.replace(tuning, grid=grid) if grid else None
    return MethodSpec(label, choice.reference, choice.spec.params, tuning), choice


def _add_tuned(selection: Selection, study: Study, registry: Registry) -> None:
    labels = [method.label for method, _ in selection.methods]
    for name, tuning in study.tune.items():
        if tuning.method is None:
            if name not in labels:
                raise unknown("method", name, labels, " in [tune]")
            continue
        base = choose([tuning.method], registry)
        if name in labels or len(base) != 1 or not isinstance(base[0].plugin, Method):
            raise UsageError(f"tune.{name} must have a new name, and one method in `method`")
        selection.methods.append(_method(name, base[0], tuning))
    usable = tunable(each.plugin for each in selection.metrics)
    for method, _ in selection.methods:
        if method.tuning and method.tuning.metric not in usable:
            raise unknown("metric", method.tuning.metric, usable, f" for tuning {method.label}")


def _resolve(item: Any, registry: Registry, everything: Any) -> Iterator[Choice]:
    if isinstance(item, Mapping):
        for name, each in item.items():
            yield _from_object(each, name)
    elif not isinstance(item, str):
        yield _from_object(item)
    else:
        for spec in parse_specs(item):
            if spec == Spec("all", {}):
                for name, entry in registry.selectable.items():
                    if isinstance(entry.plugin, everything):
                        yield _from_entry(Spec(name, {}), entry)
            elif ":" in spec.name:
                yield Choice(spec, import_method(spec.name), Reference(spec.name))
            elif spec.name in registry.selectable:
                yield _from_entry(spec, registry.selectable[spec.name])
            else:
                error = unknown("plugin", spec.name, [*registry.selectable, "all"])
                raise UsageError(". But ".join([str(error), *registry.problems()]))


def _from_entry(spec: Spec, entry: Entry) -> Choice:
    if not isinstance(entry.plugin, Method):  # a method's are checked as it is built
        parameters = parameters_of(entry.plugin)
        if all(each.kind is not each.VAR_KEYWORD for each in parameters):
            names = [each.name for each in parameters]
            for key in spec.params:
                if key not in names:
                    raise unknown("parameter", key, names, f" for {spec.name}")
    return Choice.of(spec, entry)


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


def _as_method(item: Any, name: str) -> Method:
    if isinstance(item, Method):
        return item
    if hasattr(item, "fit") and hasattr(item, "predict"):
        if isinstance(item, type):
            return Method(name, item, _known_estimates)
        return Method(name, functools.partial(_fresh_copy, item), _known_estimates)
    if callable(item) and not isinstance(item, type):
        return Method(name, item, _known_estimates)
    raise UsageError(f"{name} is not a classifier: it needs fit and predict")


def _known_estimates(model: Any) -> Any:
    """Read an estimator that reports its own parameters, as ordbench's do."""
    return model.estimates() if inspect.ismethod(getattr(model, "estimates", None)) else None


def _fresh_copy(estimator: Any) -> Any:
    from sklearn.base import clone

    return clone(estimator) if hasattr(estimator, "get_params") else copy.deepcopy(estimator)


def _from_object(item: Any, name: str | None = None) -> Choice:
    if isinstance(item, Plugin):
        plugin = validated(dataclasses.replace(item, name=name or item.name), type(item), "plugins")
    else:
        described = hasattr(item, "get_params") and not isinstance(item, type)
        own = " ".join(repr(item).split()).removesuffix("()") if described else None
        plugin = _as_method(item, name or own or getattr(item, "__name__", type(item).__name__))
    try:
        pickled = sending.dumps(plugin)
    except Exception as error:
        raise UsageError(
            f"{plugin.name} cannot be sent to a worker process ({describe(error)}); define it "
            "in a file, and give that to load="
        ) from None
    return Choice(Spec(plugin.name, {}), plugin, Reference(plugin.name, pickled=pickled))
