"""Figures of scores, times and confusion."""

import math
from functools import partial
from typing import Any

import numpy as np

from ordbench.analysis.ranks import ranking
from ordbench.analysis.scenarios import (
    Scenario,
    deciding_metric,
    largest,
    scenarios,
    scored_metrics,
)
from ordbench.analysis.scores import class_labels, median_seconds
from ordbench.analysis.standings import BEHIND, Standing
from ordbench.analysis.wording import percent, title
from ordbench.report.canvas import (
    DASHED,
    DOTTED,
    LINE,
    WIDTH,
    blank,
    log_ticks,
    panels,
    short,
    wrapped,
)
from ordbench.report.content import FEW_DATASETS, Figure, Plot
from ordbench.report.curves import Point, against_size, legend_of, on_scale
from ordbench.report.layout import where
from ordbench.report.scores.tables import metric_title, predicted_shares
from ordbench.stored import CellFits, StoredStudy

MOST_MATRICES = 12  # in one figure, for the best methods


def plots(study: StoredStudy) -> dict[str, Plot]:
    metrics, level = scored_metrics(study), percent(study.settings["level"])
    if not metrics:
        return {}
    alone = len(scenarios(study)) == 1
    note = (
        f"Bands and bars are {level} intervals. Two can overlap where a paired difference is clear."
    )
    if alone:
        note = f"Bars are {level} intervals."
        if len(study.methods) > 1:
            note += " The paired ones, on the right, decide: level is wholly in the grey band."
    found = {
        f"score-{metric}": Plot(
            metric_title(study, metric),
            partial(_ranked if alone else _by_size, study, metric),
            note,
            by_name_only=metric not in (deciding_metric(study), "accuracy", "rps"),
        )
        for metric in metrics
    }
    for number, each in enumerate(largest(study), 1):
        best = [each.cells[i] for i in Standing(each, metrics[0]).order[:MOST_MATRICES]]
        if cells := [cell for cell in best if cell.confusion]:
            found[f"confusion-{number}"] = Plot(
                f"Confusion on {where(each)}",
                partial(_confusion, study, cells),
                "The percentage of each true class that went to each predicted class, over the "
                "held-out rows of all replicates.",
            )
    timing = "The median time of one fit on one core, with any tuning."
    if len(study.datasets) <= FEW_DATASETS:
        found["time"] = Plot("Time against score", partial(_time, study, metrics[0]), timing)
    elif ranking(study, metrics[0]).comparable:
        timing += " Times are geometric means over the data sets."
        found["time"] = Plot(
            "Time against rank", partial(_time_and_rank, study, metrics[0]), timing
        )
    return found


def _points(scenario: Scenario, metric: str) -> list[Point]:
    found = Standing(scenario, metric)
    mean, _, low, high, *_ = found.intervals
    return [
        Point(scenario.dataset, scenario.methods[i], scenario.n, mean[i], low[i], high[i])
        for i in sorted(found.order)
        if np.isfinite(mean[i])
    ]


def _by_size(study: StoredStudy, metric: str) -> Figure:
    every = scenarios(study)
    ideal = [(each, Standing(each, metric).bayes) for each in every]
    ideal = [(each, bayes) for each, bayes in ideal if not np.isnan(bayes)]
    points = [point for each in every for point in _points(each, metric)]
    figure, grid = against_size(
        study, points, title(metric), {"true model": DASHED} if ideal else {}
    )
    for dataset, axes in grid.items():
        line = sorted((each.n, bayes) for each, bayes in ideal if each.dataset == dataset)
        if len(line) > 1:
            axes.plot(*zip(*line, strict=True), **DASHED)
        elif line:
            axes.axhline(line[0][1], **DASHED)
    return figure


def _ranked(study: StoredStudy, metric: str) -> Figure:
    """Draw one scenario with the best at the top: the means, and the gaps to the best."""
    found = Standing(scenarios(study)[0], metric)
    methods = [found.scenario.methods[i] for i in found.order]
    names, legend = list(map(short, methods)), legend_of(study, methods)
    marks = {"true model": (found.bayes, DASHED), "class shares": (found.baseline, DOTTED)}
    marks = {name: mark for name, mark in marks.items() if np.isfinite(mark[0])}
    figure, grid = panels(
        min(len(names), 2),
        {name: look for name, (_, look) in marks.items()},
        0.25 + 0.2 * len(names),
        left=0.35 + 0.07 * max(map(len, names)),
        gap=0.35,
        above=0.05,
    )
    for axes, (mean, _, low, high, *_) in zip(grid, (found.intervals, found.gaps), strict=False):
        for row, (i, method) in enumerate(zip(found.order, methods, strict=True)):
            axes.plot([low[i], mean[i], high[i]], [row] * 3, markevery=[1], **legend[method])
        axes.set_yticks(range(len(names)), names if axes is grid[0] else [""] * len(names))
        axes.set_ylim(len(names) - 0.3, -0.7)
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=6)
    grid[0].set_xlabel(title(metric))
    for value, look in marks.values():
        grid[0].axvline(value, **look)
    for axes in grid[1:]:
        axes.set_xlabel(f"behind {short(methods[0], 36)}")
        axes.axvline(0, color="#888", linewidth=0.8, zorder=1)
        if np.isfinite(found.margin):
            axes.axvspan(-found.margin, found.margin, color="#ddd", linewidth=0, zorder=0)
        _zoom_in(axes, found)
    return figure


def _zoom_in(axes: Any, found: Standing) -> None:
    """Keep methods that are far behind from squashing the rest, by writing their gaps instead."""
    mean, _, low, high = (each[found.order] for each in found.gaps[:4])
    near = np.array([found.verdicts[i] != BEHIND for i in found.order])
    near[:2] = True
    end = 3 * np.fmax.reduce([*high[near], found.margin])
    far = low > end
    if not far.any() or not end > 0:
        return
    end = min(end, np.fmax.reduce([*high[~far], found.margin]))
    start = np.fmin.reduce([*low[~far], -found.margin])
    axes.set_xlim(start - 0.05 * (end - start), end + 0.05 * (end - start))
    for row in np.flatnonzero(far):
        axes.text(end, row, f"{mean[row]:.2g} →", ha="right", va="center", size=8, color="#555")


def _time(study: StoredStudy, metric: str) -> Figure:
    parts = [(each, points) for each in largest(study) if (points := _points(each, metric))]
    legend = legend_of(study, (point.method for _, points in parts for point in points))
    figure, grid = panels(max(len(parts), 1), legend, 1.8 if len(parts) > 2 else 2.6)
    for axes, (scenario, points) in zip(grid, parts, strict=False):
        seconds = {cell.method: median_seconds(cell) for cell in scenario.cells}
        axes.set(xscale="log", xlabel=f"ms to fit {scenario.n:,} rows", ylabel=title(metric))
        for p in on_scale(points, axes):
            x = 1e3 * seconds[p.method]
            axes.plot([x] * 3, [p.low, p.value, p.high], markevery=[1], **legend[p.method])
        axes.set_title(wrapped(scenario.dataset, 36), loc="left", pad=12)
        axes.locator_params(axis="y", nbins=5)
        log_ticks(axes.xaxis)
    return figure


def _time_and_rank(study: StoredStudy, metric: str) -> Figure:
    found = ranking(study, metric)
    rows = [np.array(list(map(median_seconds, each.scenario.cells))) for each in found.standings]
    times = 1e3 * np.exp(np.nanmean(np.log(found.matrix(rows)), axis=0))
    legend = legend_of(study, found.methods)
    figure, (axes,) = panels(1, legend, 2.8, left=1.5, above=0.1)
    axes.set(xscale="log", xlabel="ms to fit", ylabel=f"mean rank on {metric} (1 is best)")
    axes.set_xlim(times.min() / 1.5, times.max() * 1.5)
    for method, time, rank in zip(found.methods, times, found.mean_ranks.mean, strict=True):
        axes.plot(time, rank, **legend[method])
    axes.invert_yaxis()
    log_ticks(axes.xaxis)
    return figure


def _confusion(study: StoredStudy, cells: list[CellFits]) -> Figure:
    """Draw every method's matrix in one axes, which is many times faster than one each."""
    widest = max(cells, key=lambda cell: cell.n_classes)
    K, labels = widest.n_classes, [short(str(each), 24) for each in class_labels(study, widest)]
    columns = min(len(cells), 4)
    rows = math.ceil(len(cells) / columns)
    left = 0.5 + 0.065 * max(map(len, labels))
    upright = max(map(len, labels)) * K > 22
    bottom = 0.55 + upright * 0.06 * max(map(len, labels))
    side = min((WIDTH - left - 0.1) / (1.1 * columns), 2.6)  # of one matrix, in inches
    across, down = 1.1, 1 + 2.2 * LINE / side
    total = bottom + rows * down * side
    figure = blank(total)
    box = left / WIDTH, bottom / total, columns * across * side / WIDTH, 1 - bottom / total
    axes = figure.add_axes(box, frameon=False)
    edges, centres = np.linspace(0, 1, K + 1), (np.arange(K) + 0.5) / K
    for i, cell in enumerate(cells):
        x, y = across * (i % columns), down * (i // columns)
        shares = predicted_shares(cell, K)
        axes.pcolormesh(
            x + edges, y + edges, shares, cmap="Blues", vmin=0, vmax=1, rasterized=K > 20
        )
        axes.text(x, y - 0.03, wrapped(cell.method, int(14 * side)), va="bottom")
        for true, predicted in np.argwhere(shares >= 0.005) if K <= 8 else ():
            share, at = shares[true, predicted], (x + centres[predicted], y + centres[true])
            colour = "white" if share > 0.6 else "black"
            axes.text(*at, f"{100 * share:.0f}", ha="center", va="center", size=7.5, color=colour)
    some = slice(None, None, math.ceil(K / 10))
    xs, ys = (
        np.add.outer(across * np.arange(columns), centres[some]),
        np.add.outer(down * np.arange(rows), centres[some]),
    )
    axes.set_xticks(xs.ravel(), labels[some] * columns, size=8, rotation=90 * upright)
    axes.set_yticks(ys.ravel(), labels[some] * rows, size=8)
    axes.set(xlim=(0, columns * across), ylim=((rows - 1) * down + 1, 1 - down))
    axes.set(xlabel="predicted class", ylabel="true class")
    axes.tick_params(length=0)
    axes.grid(False)
    return figure
