"""Draws a measure against the training size, with a panel for each data set."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ordbench.report.canvas import log_ticks, looks, panels, short, wrapped
from ordbench.report.content import Figure
from ordbench.stored import StoredStudy

MOST_PANELS = 48  # the tables have the rest


class Point(NamedTuple):
    panel: str
    method: str
    n: int
    value: float
    low: float
    high: float


def by(field: str, points: Iterable[Point]) -> dict[Any, list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[getattr(point, field)].append(point)
    return dict(groups)


def legend_of(study: StoredStudy, methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Give some methods' looks. Each keeps its own from figure to figure."""
    present = set(methods)
    return {name: look for name, look in looks(study.methods).items() if name in present}


def against_size(
    study: StoredStudy,
    points: list[Point],
    label: str,
    extra: dict[str, Any] | None = None,
    log: bool = False,
) -> tuple[Figure, dict[str, Any]]:
    """Draw curves with bands, or dots with bars where a panel has one size.

    `extra` adds entries to the legend. Give the figure, and each panel's axes by its name.
    """
    points = [point for point in points if np.isfinite(point.value)]
    legend = legend_of(study, (point.method for point in points))
    parts = dict(list(by("panel", points).items())[:MOST_PANELS])
    figure, grid = panels(
        max(len(parts), 1), legend | (extra or {}), 2.0 if len(parts) > 2 else 2.9
    )
    for axes, (name, part) in zip(grid, parts.items(), strict=False):
        axes.set_title(wrapped(name, 36), loc="left", pad=12)
        axes.set_ylabel(label)
        logged = log and all(point.value > 0 for point in part)
        if logged:
            axes.set_yscale("log")
            part = [point._replace(low=max(point.low, point.value / 3)) for point in part]
        else:
            axes.locator_params(axis="y", nbins=5)
            part = on_scale(part, axes)
        (_curves if len(by("n", part)) > 1 else _dots)(axes, part, legend)
        if logged:
            log_ticks(axes.yaxis)
    return figure, dict(zip(parts, grid, strict=False))


def _curves(axes: Any, points: list[Point], legend: dict[str, Any]) -> None:
    from matplotlib.collections import PolyCollection

    axes.set(xscale="log", xlabel="training rows")
    bands, colours = [], []
    for method, line in by("method", points).items():
        line = sorted(line)
        axes.plot([p.n for p in line], [p.value for p in line], **legend[method])
        if known := [p for p in line if np.isfinite(p.high - p.low)]:
            bands.append([(p.n, p.low) for p in known] + [(p.n, p.high) for p in known[::-1]])
            colours.append(legend[method]["color"])
    alpha = min(0.15, 0.7 / len(legend))
    axes.add_collection(PolyCollection(bands, facecolors=colours, alpha=alpha, linewidths=0))
    axes.autoscale_view()
    log_ticks(axes.xaxis, sorted(by("n", points)))


def _dots(axes: Any, points: list[Point], legend: dict[str, Any]) -> None:
    for i, p in enumerate(points):
        axes.plot([i] * 3, [p.low, p.value, p.high], markevery=[1], **legend[p.method])
    axes.set(xticks=[], xlim=(-0.7, len(points) - 0.3), xlabel=f"{points[0].n:,} training rows")


def on_scale(points: list[Point], axes: Any) -> list[Point]:
    """Leave out a method so far from the rest that it would squash them, and say so."""
    final = max(by("n", points).items())[1]
    if len(final) < 4:
        return points
    middle = np.median([point.value for point in final])
    far = max(final, key=lambda point: abs(point.value - middle))
    rest = [point for point in points if point.method != far.method]
    values = np.array([(point.value, point.low, point.high) for point in rest])
    if np.abs(values[:, 0] - far.value).min() <= 1.5 * (np.nanmax(values) - np.nanmin(values)):
        return points
    note = f"off scale: {short(far.method, 24)}, {far.value:.3g}"
    axes.text(1, 1, note, transform=axes.transAxes, ha="right", va="bottom", size=7.5, color="#555")
    return rest
