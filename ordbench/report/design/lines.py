"""Draws a measure as lines with error bars, in panels that share a legend."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ordbench.analysis.effects import SHARES, Value
from ordbench.analysis.power import significance
from ordbench.report.canvas import DASHED, log_ticks, looks, panels, short, wrapped
from ordbench.report.content import Figure
from ordbench.report.curves import MOST_PANELS
from ordbench.stored import StoredStudy

WIDE_RANGE = 8  # positive numbers that span this factor go on a log axis
DODGE = 2.5  # points by which neighbouring lines are set apart


class Mark(NamedTuple):
    panel: str
    line: str
    x: float | str
    value: float
    low: float
    high: float


def panel_and_line(values: Sequence[Value], measure: str) -> list[tuple[str, str]]:
    """Give each value's subject, if that needs a panel of its own, and the name of its line.

    Rates share a panel where each method has one subject. Errors never do, as their units differ.
    """
    own = Counter((id(each.cell), each.subject) for each in values)
    one_each = len(own) == len({cell for cell, _ in own})
    together = len({each.subject for each in values}) == 1 or (one_each and measure in SHARES)
    return [
        (
            "" if together else each.subject,
            each.cell.method + f": {each.name}" * (own[id(each.cell), each.subject] > 1),
        )
        for each in values
    ]


def legend_for(study: StoredStudy, lines: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Give each line a look. A method keeps the one that it has in other figures."""
    every = looks(dict.fromkeys([*study.methods, *lines]))
    return {name: look for name, look in every.items() if name in set(lines)}


def reference(study: StoredStudy, measure: str) -> float | None:
    """Give the value that a measure should have, or for a rejection rate, under the null."""
    shares = {"coverage": study.settings["level"], "rejection": significance(study)}
    return (shares | dict.fromkeys(("bias", "relative_bias", "median_error"), 0.0)).get(measure)


def draw(
    study: StoredStudy, marks: list[Mark], x_label: str, measure: str, y_label: str
) -> tuple[Figure, dict[str, Any]]:
    """Give the figure, and each panel's axes by its name."""
    from matplotlib.transforms import offset_copy

    legend = legend_for(study, [each.line for each in marks])
    parts: dict[str, dict[str, list[Mark]]] = {}
    for each in marks:
        parts.setdefault(each.panel, {}).setdefault(each.line, []).append(each)
    shown = list(parts)[:MOST_PANELS]
    figure, grid = panels(
        len(shown), legend, 2.0 if len(shown) > 2 else 2.9, 0.9, gap=0.9, above=0.42
    )
    for axes, panel in zip(grid, shown, strict=True):
        levels = list(dict.fromkeys(each.x for line in parts[panel].values() for each in line))
        words = any(isinstance(each, str) for each in levels)
        gap = min(DODGE, 4 * DODGE / len(parts[panel]))
        for i, (name, line) in enumerate(parts[panel].items()):
            rows = sorted((levels.index(m.x) if words else m.x, *m[3:]) for m in line)
            x, y, low, high = np.array(rows, float).T
            bars = axes.vlines(x, low, high, color=legend[name]["color"], linewidth=0.8, alpha=0.6)
            # Equivalent methods would hide each other. The limits are set before the shift.
            shift = gap * (i - (len(parts[panel]) - 1) / 2)
            for drawn in (bars, *axes.plot(x, y, **legend[name])):
                drawn.set_transform(offset_copy(axes.transData, figure, shift, units="points"))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.set_title(wrapped(panel, 40), loc="left")
        _x_axis(axes, levels)
        if (target := reference(study, measure)) is not None:
            axes.axhline(target, **DASHED)
        if measure == "rejection" and axes.get_ylim()[1] > 0.3:
            axes.set_ylim(0, 1.02)
    return figure, dict(zip(shown, grid, strict=True))


def _x_axis(axes: Any, levels: list[Any]) -> None:
    if any(isinstance(each, str) for each in levels):
        axes.set_xticks(range(len(levels)), [short(each, 42 // len(levels) + 4) for each in levels])
        axes.set_xlim(-0.4, len(levels) - 0.6)
    elif 0 < WIDE_RANGE * min(levels) <= max(levels):
        axes.set_xscale("log")
        log_ticks(axes.xaxis, sorted(levels))
    elif len(levels) <= 5:
        axes.set_xticks(levels, [f"{each:,g}" for each in levels])
