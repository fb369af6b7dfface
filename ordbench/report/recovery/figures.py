"""Figures of parameter recovery."""

from functools import partial

import numpy as np

from ordbench.analysis.direction import angles
from ordbench.analysis.pooling import CUTPOINTS, pooled
from ordbench.analysis.recovery import measures, with_truth
from ordbench.analysis.scenarios import Scenario, completed, largest, scenarios
from ordbench.analysis.wording import percent
from ordbench.links import critical_value
from ordbench.report.canvas import DASHED, DOTTED, panels, short
from ordbench.report.content import FEW_DATASETS, Figure, Plot
from ordbench.report.curves import Point, against_size, by, legend_of
from ordbench.report.layout import where
from ordbench.report.recovery.tables import has_direction, name_of
from ordbench.stored import StoredStudy

MOST_PARAMETERS = 40  # in one figure, shared among the methods


def detailed(study: StoredStudy) -> list[Scenario]:
    """Give each data set at its largest size; after a search, at the size with the most fits."""
    if not study.settings.get("power"):
        return largest(study)
    ranked = sorted(scenarios(study), key=lambda each: sum(map(completed, each.cells)))
    found = {each.dataset: each for each in ranked}
    return [found[name] for name in study.datasets if name in found]


def plots(study: StoredStudy) -> dict[str, Plot]:
    found, bars = {}, f"{percent(study.settings['level'])} Monte Carlo intervals"
    known = {cell.dataset for cell in study.cells if with_truth(cell) is not None}
    if known:
        note = f"Over the parameters that every method estimates, with {bars}."
        found["rmse"] = Plot("Root mean squared error", partial(_rmse, study), note)
    if any(cell.direction is not None and has_direction(cell) for cell in study.cells):
        title = "Angle between the estimated and true slopes"
        found["direction"] = Plot(title, partial(_direction, study), f"With {bars}.")
    for number, each in enumerate(detailed(study), 1):
        if any(with_truth(cell) is not None for cell in each.cells):
            found[f"bias-coverage-{number}"] = Plot(
                f"Bias and coverage on {where(each)}",
                partial(_bias_and_coverage, each),
                f"With {bars}, so a few miss the dashed line by chance.",
            )
    return found


def _rmse(study: StoredStudy) -> Figure:
    """Draw each data set's first group of parameters, or with few data sets, all but cutpoints."""
    z, points = critical_value(study.settings["level"]), []
    first: dict[str, str] = {}
    every = len(study.datasets) <= FEW_DATASETS
    for each in scenarios(study):
        for row in pooled(each):
            group = first.setdefault(each.dataset, row.group)
            if row.group == group or (every and row.group != CUTPOINTS):
                value, half = row.rmse.value, z * row.rmse.mcse
                panel = f"{each.dataset}: {name_of(row)}"
                points.append(
                    Point(panel, row.cell.method, each.n, value, value - half, value + half)
                )
    points = [point for point in points if np.isfinite(point.value)]
    extra = {"1 / √n": DOTTED} if len(by("n", points)) > 1 else {}
    figure, grid = against_size(study, points, "RMSE", extra, log=True)
    for panel, axes in grid.items():
        at = by("n", by("panel", points)[panel])
        if len(sizes := np.array(sorted(at))) > 1:
            last = min(point.value for point in at[sizes[-1]])
            axes.plot(sizes, 0.85 * last * np.sqrt(sizes[-1] / sizes), **DOTTED)
    return figure


def _direction(study: StoredStudy) -> Figure:
    z, points = critical_value(study.settings["level"]), []
    for cell in study.cells:
        if has_direction(cell) and (row := angles(study, cell)):
            value, half = row["angle"], z * row["angle_mcse"]
            points.append(
                Point(cell.dataset, cell.method, cell.n, value, value - half, value + half)
            )
    return against_size(study, points, "angle (degrees)", log=True)[0]


def _bias_and_coverage(scenario: Scenario) -> Figure:
    study, level = scenario.study, scenario.study.settings["level"]
    found = {cell.method: rows for cell in scenario.cells if (rows := measures(study, cell))}
    legend, most = legend_of(study, found), max(2, MOST_PARAMETERS // len(found))
    names = [rows["parameter"][:most] for rows in found.values()]
    height = 0.2 + 0.15 * sum(map(len, names))
    figure, (bias, coverage) = panels(2, legend, height, left=1.4, gap=0.35)
    places: list[float] = []
    for (method, rows), own in zip(found.items(), names, strict=True):
        y, look = (places[-1] + 1.6 if places else 0) + np.arange(len(own)), legend[method]
        value = {key: each[:most] for key, each in rows.items() if isinstance(each, np.ndarray)}
        half = critical_value(level) * value["bias_mcse"]
        bias.hlines(y, value["bias"] - half, value["bias"] + half, color=look["color"])
        bias.plot(value["bias"], y, linestyle="none", **look)
        coverage.hlines(y, value["coverage_low"], value["coverage_high"], color=look["color"])
        coverage.plot(value["coverage"], y, linestyle="none", **look)
        places += y.tolist()
    bias.set_yticks(places, [short(name, 20) for own in names for name in own], size=8)
    coverage.set_yticks([])
    targets = (bias, 0, "bias"), (coverage, level, f"coverage of {percent(level)} intervals")
    for axes, target, label in targets:
        axes.axvline(target, **DASHED)
        axes.set(xlabel=label, ylim=(places[-1] + 1, -1))
        axes.grid(False, axis="y")
    if any(len(rows["parameter"]) > most for rows in found.values()):
        bias.set_title(f"each method's first {most} parameters", loc="left")
    return figure
