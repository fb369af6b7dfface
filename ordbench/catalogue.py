"""What `ordbench list` prints."""

import textwrap
from collections.abc import Iterator
from typing import Any

from ordbench.api import Metric, Plugin
from ordbench.harness.selection import choose
from ordbench.registry import description_of, kind_of, load_registry, parameters_of
from ordbench.text import printable

WIDTH = 100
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
        lines += _wrap(f"{'BROKEN':9}  {origin.label} ({origin.target}): {why}", "")
    return "\n".join(lines) + "\n"


def _wrap(text: str, first: str) -> list[str]:
    indent = " " * (len(first) or 11)
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )


def _describe(plugin: Plugin, origin: str, width: int) -> Iterator[str]:
    lead = f"{kind_of(plugin):9}  {plugin.name:{width}}  "
    text = description_of(plugin)
    if isinstance(plugin, Metric) and not plugin.greater_is_better:
        text += " Lower is better."
    yield from _wrap(f"({origin}) {text}", lead)
    shown = [
        each.replace(annotation=each.empty).__str__().replace(" ", "")
        for each in parameters_of(plugin)
    ]
    if grid := getattr(plugin, "grid", None):
        shown.append(f"(tuned over {', '.join(grid)})")
    yield from _wrap(" ".join(shown), " " * len(lead))
