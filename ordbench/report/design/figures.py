"""A measure against one factor, and against all of them at once."""

import numpy as np

from ordbench.analysis.effects import Value
from ordbench.analysis.factors import Factor, level_text
from ordbench.report.canvas import DASHED, LINE, panels, short
from ordbench.report.content import Figure
from ordbench.report.design import lines, names
from ordbench.stored import StoredStudy

MOST_SUBJECTS = 6  # panels of a nested-loop plot
STEPS_HEIGHT = 0.42  # inches, for one factor under a nested-loop plot


def against_factor(
    study: StoredStudy, values: list[Value], factor: Factor, measure: str, label: str
) -> Figure:
    """Put one factor on the axis, and give each combination of the others a panel."""
    values = [each for each in values if getattr(each.cell, factor.of) in factor.levels]
    places = [(each.cell.dataset, each.cell.n) for each in values]
    titles = names.titles(study, places, factor.name if factor.of == "dataset" else "")
    marks = []
    for each, title, (subject, line) in zip(
        values, titles, lines.panel_and_line(values, measure), strict=True
    ):
        level = factor.levels[getattr(each.cell, factor.of)]
        if factor.of == "method":
            line = _without(study, each.cell.method, factor) + line[len(each.cell.method) :]
        x = level if factor.numeric else level_text(level)
        panel = ",".join(filter(None, [subject, title]))
        marks.append(lines.Mark(panel, line, x, each.value, each.low, each.high))
    subjects = list(dict.fromkeys(each.subject for each in values))
    order = sorted(range(len(marks)), key=lambda i: subjects.index(values[i].subject))
    return lines.draw(study, [marks[i] for i in order], factor.name, measure, label)[0]


def _without(study: StoredStudy, label: str, factor: Factor) -> str:
    method = study.methods[label]
    rest = [f"{k}={level_text(v)}" for k, v in method.params.items() if k != factor.name]
    return method.name + f"[{','.join(rest)}]" * bool(rest)


def nested_loop(study: StoredStudy, values: list[Value], measure: str, label: str) -> Figure:
    """Draw each scenario in turn, above steps for its levels (Rücker and Schwarzer, 2014)."""
    places = list(dict.fromkeys((each.cell.dataset, each.cell.n) for each in values))
    columns = names.varying(study, places)
    levels = {name: list(dict.fromkeys(cells)) for name, cells in columns.items()}
    codes = np.array([[levels[name].index(x) for x in cells] for name, cells in columns.items()])
    order = np.lexsort(codes[::-1])
    position = {places[i]: x for x, i in enumerate(order)}
    named = lines.panel_and_line(values, measure)
    legend = lines.legend_for(study, [line for _, line in named])
    heights: dict[str, dict[str, np.ndarray]] = {}
    for each, (subject, line) in zip(values, named, strict=True):
        own = heights.setdefault(subject, {}).setdefault(line, np.full(len(places), np.nan))
        own[position[each.cell.dataset, each.cell.n]] = each.value

    steps = STEPS_HEIGHT * len(columns)
    shown, edges = list(heights)[:MOST_SUBJECTS], np.arange(len(places) + 1)
    plain = {name: {"color": look["color"]} for name, look in legend.items()}
    figure, grid = panels(len(shown), plain, 2.4 + steps, columns=1, above=1.5 * LINE, widest=9)
    for axes, subject in zip(grid, shown, strict=True):
        x, y, width, height = axes.get_position().bounds
        share = steps / (2.4 + steps)
        axes.set_position((x, y + share * height, width, (1 - share) * height))
        for line, own in heights[subject].items():
            axes.stairs(own, edges, baseline=None, linewidth=1.3, alpha=0.85, **plain[line])
        if (target := lines.reference(study, measure)) is not None:
            axes.axhline(target, **DASHED)
        axes.set(xlim=(0, len(places)), xticks=[], ylabel=label)
        axes.use_sticky_edges = False
        axes.set_title(short(subject), loc="left")
        below = figure.add_axes((x, y, width, share * height))
        for row, (name, listed) in enumerate(levels.items()):
            rise = 0.45 * codes[row][order] / (len(listed) - 1)
            below.stairs(rise - row - 0.95, edges, baseline=None, color="#666666")
            below.text(0, -row - 0.42, short(f"{name}: {'; '.join(listed)}", 130), size=8)
        below.set(xlim=(0, len(places)), ylim=(-len(levels), 0))
        below.set_axis_off()
    return figure
