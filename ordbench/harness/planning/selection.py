"""Turns a study's `plugins` into the methods, data sources and metrics to run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ordbench.api import Dataset, Generator, Method, Metric
from ordbench.exceptions import UsageError, describe, unknown
from ordbench.harness.study.objects import Hashed, dumps, hashed
from ordbench.harness.study.references import Reference, as_plugin, imported_entry
from ordbench.harness.study.settings import Study, Tuning
from ordbench.harness.study.specs import Spec, parse_specs
from ordbench.registry import Entry, Registry

Describe = Callable[[str], Entry]  # from "module:Class"


class Choice(NamedTuple):
    """A plugin as it was selected."""

    label: str
    spec: Spec
    entry: Entry
    reference: Reference
    by_name: bool = True  # rather than as one of "all"
    value: Hashed | None = None  # of an object given in Python
    tuning: Tuning | None = None  # the study's, which replaces the method's own

    @classmethod
    def of(cls, entry: Entry, spec: Spec | None = None, by_name: bool = True) -> "Choice":
        spec = spec or Spec(entry.name, {})
        return cls(spec.label, spec, entry, Reference.to(entry), by_name)


@dataclass
class Selection:
    methods: list[Choice] = field(default_factory=list)
    sources: list[Choice] = field(default_factory=list)  # generators and data sets
    metrics: list[Choice] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # plugins asked for that cannot run

    def __iter__(self) -> Iterator[Choice]:
        return iter([*self.methods, *self.sources, *self.metrics])


def choose(
    plugins: Iterable[Any],
    registry: Registry,
    imported: Describe = imported_entry,
    everything: Any = object,
) -> list[Choice]:
    """Resolve specs and objects, dropping repeats. `all` means the kinds in `everything`."""
    chosen: dict[tuple[bool, str], Choice] = {}
    for item in plugins:
        for choice in _resolve(item, registry, imported, everything):
            key = choice.entry.kind is Metric, choice.spec.identity
            earlier = chosen.setdefault(key, choice)
            if earlier.reference != choice.reference:
                raise UsageError(
                    f'two plugins are both called "{choice.label}"; name them with '
                    "plugins={'first': ..., 'second': ...}"
                )
            chosen[key] = earlier._replace(by_name=earlier.by_name or choice.by_name)
    return list(chosen.values())


def select(study: Study, registry: Registry, imported: Describe) -> Selection:
    """Apply the defaults for what the study leaves out."""
    tune = study.tune or {}
    chosen = choose(study.plugins, registry, imported, Method if study.data else object)
    kinds = {each.entry.kind for each in chosen}
    if Method not in kinds and not any(tuning.method for tuning in tune.values()):
        chosen += choose(["all"], registry, everything=Method)
    if not study.data and kinds.isdisjoint({Generator, Dataset}):
        chosen += choose(["latent"], registry)

    selection = Selection(metrics=[Choice.of(entry) for entry in registry.metrics.values()])
    if not all(each.by_name for each in chosen):
        selection.problems = registry.problems()
    for choice in chosen:
        if choice.entry.kind is Method:
            selection.methods.append(choice._replace(tuning=tune.get(choice.label)))
        elif choice.entry.kind is not Metric:
            selection.sources.append(choice)
        elif choice.label in registry.metrics:
            raise UsageError(f'there is already a metric called "{choice.label}"')
        else:
            selection.metrics.append(choice)

    labels = [method.label for method in selection.methods]
    for name, tuning in tune.items():
        if tuning.method is None:
            if name not in labels:
                raise unknown("method", name, labels, " in [tune]")
            continue
        base = choose([tuning.method], registry, imported)
        if name in labels or len(base) != 1 or base[0].entry.kind is not Method:
            raise UsageError(f"tune.{name} must have a new name, and one method in `method`")
        selection.methods.append(base[0]._replace(label=name, tuning=tuning))
    _check_names(study, selection)
    return selection


def _check_names(study: Study, selection: Selection) -> None:
    metrics = [each.label for each in selection.metrics if each.entry.traits["split"] == "test"]
    if study.metric not in metrics:
        raise unknown("metric", study.metric, metrics, " for held-out rows")
    names = [name for each in selection for name in (each.label, each.spec.name)]
    for name in study.trust:
        if name not in names:
            raise unknown("plugin", name, names, " in --trust")


def _resolve(
    item: Any, registry: Registry, imported: Describe, everything: Any
) -> Iterator[Choice]:
    if isinstance(item, Mapping):
        yield from (_from_object(each, name) for name, each in item.items())
        return
    if not isinstance(item, str):
        yield _from_object(item)
        return
    for spec in parse_specs(item):
        if spec == Spec("all", {}):
            entries = registry.selectable.values()
            yield from (
                Choice.of(e, None, False) for e in entries if issubclass(e.kind, everything)
            )
        elif ":" in spec.name:
            yield Choice(spec.label, spec, imported(spec.name), Reference(spec.name))
        elif spec.name in registry.selectable:
            yield _from_entry(spec, registry.selectable[spec.name])
        else:
            error = unknown("plugin", spec.name, [*registry.selectable, "all"])
            raise UsageError(". But ".join([str(error), *registry.problems()]))


def _from_entry(spec: Spec, entry: Entry) -> Choice:
    if entry.kind is not Method and "**" not in entry.parameters:  # a method's show as it is built
        for key in spec.params:
            if key not in entry.parameters:
                raise unknown("parameter", key, entry.parameters, f" for {spec.name}")
    return Choice.of(entry, spec)


def _from_object(item: Any, name: str | None = None) -> Choice:
    plugin = as_plugin(item, name)
    try:
        reference, value = Reference(plugin.name, pickled=dumps(plugin)), hashed(plugin)
    except Exception as error:
        raise UsageError(
            f"{plugin.name} cannot be sent to a worker process ({describe(error)}); define it "
            "in a file, and give that to load="
        ) from None
    return Choice(plugin.name, Spec(plugin.name, {}), Entry.of(plugin), reference, value=value)
