"""What `ordbench list` prints."""

from collections.abc import Iterator
from typing import Any

from ordbench.api import Metric, Plugin
from ordbench.harness.selection import choose
from ordbench.registry import description_of, kind_of, load_registry, parameters_of
from ordbench.text import wrap

KINDS = ("method", "generator", "dataset", "metric")


def catalogue(plugins: list[Any], load: list[str]) -> str:
    registry = load_registry(load)
    if plugins:
        found = [
            (each.plugin, each.reference.origin.label if each.reference.origin else "imported")
            for each in choose(plugins, registry)
        ]
    else:
        entries = [*registry.selectable.values(), *registry.metrics.values()]
        found = [(entry.plugin, entry.origin.label) for entry in entries]
    found.sort(key=lambda pair: KINDS.index(kind_of(pair[0])))
    names = max(len(plugin.name) for plugin, _ in found)
    lines = [line for plugin, origin in found for line in _describe(plugin, origin, names)]
    for origin, why in registry.broken.items():
        lines += wrap(f"{'BROKEN':9}  {origin.label} ({origin.target}): {why}", " " * 11)
    return "\n".join(lines) + "\n"


def _describe(plugin: Plugin, origin: str, width: int) -> Iterator[str]:
    lead = f"{kind_of(plugin):9}  {plugin.name:{width}}  "
    indent = " " * len(lead)
    text = description_of(plugin)
    if isinstance(plugin, Metric) and not plugin.greater_is_better:
        text += " Lower is better."
    yield from wrap(f"({origin}) {text}", indent, lead)
    shown = [
        each.replace(annotation=each.empty).__str__().replace(" ", "")
        for each in parameters_of(plugin)
    ]
    if grid := getattr(plugin, "grid", None):
        shown.append(f"(tuned over {', '.join(grid)})")
    yield from wrap(" ".join(shown), indent, indent)
