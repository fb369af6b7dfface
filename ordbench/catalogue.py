"""What `ordbench list` prints."""

from collections.abc import Callable, Iterator

from ordbench.api import Metric
from ordbench.harness.planning.plugins import isolated_plugins
from ordbench.harness.planning.selection import choose
from ordbench.harness.study.settings import Study
from ordbench.registry import HOOKS, Entry
from ordbench.text import wrap


def catalogue(study: Study, note: Callable[[str], None]) -> str:
    """Describe the study's `plugins`, or with none everything that is registered."""
    with isolated_plugins(study, note) as plugins:
        registry = plugins.registry
        entries = [choice.entry for choice in choose(study.plugins, registry, plugins.imported)]
    entries = entries or [*registry.selectable.values(), *registry.metrics.values()]
    entries.sort(key=lambda entry: list(HOOKS.values()).index(entry.kind))
    width = max(len(entry.name) for entry in entries)
    lines = [line for entry in entries for line in _describe(entry, width)]
    for origin, why in registry.broken.items():
        lines += wrap(f"{'BROKEN':9}  {origin.label} ({origin.target}): {why}", " " * 11)
    return "\n".join(lines) + "\n"


def _describe(entry: Entry, width: int) -> Iterator[str]:
    lead = f"{entry.kind.__name__.lower():9}  {entry.name:{width}}  "
    indent, text = " " * len(lead), entry.description
    if entry.kind is Metric and not entry.traits["greater_is_better"]:
        text += " Lower is better."
    yield from wrap(f"({entry.origin.label if entry.origin else 'imported'}) {text}", indent, lead)
    shown = list(entry.parameters.values())
    if entry.traits["tuned"]:
        shown.append(f"(tuned over {', '.join(entry.traits['tuned'])})")
    yield from wrap(" ".join(shown), indent, indent)
