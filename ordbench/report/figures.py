"""The figures of a study. Each is built only when asked for."""

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.figure import Figure

from ordbench.report.canvas import LINE, WIDTH, looks, panels, short, wrapped
from ordbench.report.findings import TITLES, standing
from ordbench.report.recovery import Z
from ordbench.report.stored import Cell

if TYPE_CHECKING:
    from ordbench.results import Results

TRUE_MODEL = {"color": "black", "linestyle": "--", "linewidth": 1}
ROOT_N = {"color": "black", "linestyle": ":", "linewidth": 1}
MOST_PARAMETERS = 40  # in one figure, shared among the methods
MOST_DATASETS = 48  # that are drawn; the tables have the rest
MOST_MATRICES = 80  # in a report; past that, only each data set's leaders are drawn


class Plot(NamedTuple):
    section: str
    title: str
    draw: Callable[[], Figure]


def catalogue(results: "Results") -> dict[str, Plot]:
    """List the figures that this study has the data for, by file name."""
    plots = {}

    def add(name: str, section: str, title: str, draw: Callable[..., Figure], *more: Any) -> None:
        plots[name] = Plot(section, title, functools.partial(draw, results, *more))

    def drawable(name: str, column: str) -> pd.DataFrame:
        table = results.table_or_empty(name).dropna(subset=column)
        return table[table.dataset.isin(list(results.study.datasets)[:MOST_DATASETS])]

    scores = drawable("scores", "mean")
    for metric in ("accuracy", "rps"):
        if len(part := scores[scores.metric == metric]):
            better = "higher" if results.study.metrics[metric] else "lower"
            title = f"{TITLES[metric].capitalize()} ({better} is better)"
            add(f"score-{metric}", "scores", title, _scores, part, TITLES[metric])
    recovery = drawable("recovery", "rmse")
    if len(recovery):
        add("rmse", "recovery", "Error of the parameters", _rmse, recovery)
    if len(direction := drawable("direction", "angle")):
        add("direction", "recovery", "Error in the direction of the slopes", _direction, direction)
    crowded = len(results.study.methods) * len(results.study.datasets) > MOST_MATRICES
    for i, cells in enumerate(results.study.final_contests()[:MOST_DATASETS], 1):
        name, n = cells[0].dataset, cells[0].n
        where = f"{name}, {n:,} training rows"
        if len(part := recovery[(recovery.dataset == name) & (recovery.n == n)]):
            add(f"bias-coverage-{i}", "bias", where, _bias_and_coverage, part)
        scored = [cell for cell in cells if cell.scored]
        if crowded and len(scored) > 4:
            scored = [cells[j] for j in standing(results.study, cells, "accuracy").order[:4]]
            where += ": the four most accurate methods"
        if scored:
            add(f"confusion-{i}", "confusion", where, _confusion, scored)
    if len(scores):
        add("time", "time", "Time against accuracy", _time, scores[scores.metric == "accuracy"])
    return plots


def _legend(results: "Results", table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    present = set(table.method)
    return {name: look for name, look in looks(results.study.methods).items() if name in present}


def _plain_log(axis: Any, ticks: Any = None) -> None:
    """Label a log axis with ordinary numbers."""
    low, high = axis.get_view_interval()
    if ticks is None or len(ticks) > 5:
        steps = (1,) if high > 40 * low else (1, 2, 5) if high > 3.5 * low else (1, 1.5, 2, 3, 5, 7)
        locator = (
            ticker.LogLocator(subs=steps, numticks=6) if high > 1.8 * low else ticker.MaxNLocator(3)
        )
        axis.set_major_locator(locator)
    else:
        axis.set_major_locator(ticker.FixedLocator(ticks))
    axis.set_major_formatter(lambda x, _: f"{x:,.0f}" if x >= 100 else f"{x:.3g}")
    axis.set_minor_locator(ticker.NullLocator())


def _on_scale(part: pd.DataFrame, axes: Any) -> pd.DataFrame:
    """Leave out a method so far from the rest that it would squash them, and say so."""
    final = part[part.n == part.n.max()].set_index("method").value
    if len(final) < 4:
        return part
    far = (final - final.median()).abs().idxmax()
    rest = part[part.method != far]
    span = (rest.value + Z * rest.error.fillna(0)).max() - (
        rest.value - Z * rest.error.fillna(0)
    ).min()
    if (rest.value - final[far]).abs().min() <= 1.5 * span:
        return part
    note = f"off scale: {short(far, 24)}, {final[far]:.3g}"
    axes.text(
        1, 1.0, note, transform=axes.transAxes, ha="right", va="bottom", size=7.5, color="#555"
    )
    return rest


def _against_size(
    results: "Results", table: pd.DataFrame, label: str, extra: dict[str, Any], log: bool = False
) -> tuple[Figure, list[tuple[Any, pd.DataFrame]]]:
    """Draw `value` ± `error` for each data set: curves, or dots where it has one size."""
    legend, parts = _legend(results, table), list(table.groupby("dataset", sort=False))
    height = 2.0 if len(parts) > 2 else 2.9
    figure, grid = panels(len(parts), legend | extra, height)
    for axes, (dataset, part) in zip(grid, parts, strict=True):
        axes.set_title(wrapped(dataset, 36), loc="left", pad=12)
        part = part if log else _on_scale(part, axes)
        sizes = sorted(set(part.n))
        for i, (method, line) in enumerate(part.groupby("method", sort=False)):
            value, half, look = line.value.to_numpy(), Z * line.error.to_numpy(), legend[method]
            if len(sizes) == 1:
                axes.errorbar(i, value, half, **look)
            else:
                axes.plot(line.n.to_numpy(), value, **look)
                low = np.maximum(value - half, value / 3) if log else value - half
                axes.fill_between(
                    line.n,
                    low,
                    value + half,
                    color=look["color"],
                    alpha=min(0.15, 0.7 / len(legend)),
                    lw=0,
                )
        if len(sizes) == 1:
            axes.set(xticks=[], xlim=(-0.7, part.method.nunique() - 0.3))
            axes.set_xlabel(f"{sizes[0]:,} training rows")
        else:
            axes.set(xscale="log", xlabel="training rows")
            _plain_log(axes.xaxis, sizes)
        axes.set_ylabel(label)
        if log and (part.value > 0).all():
            axes.set_yscale("log")
            _plain_log(axes.yaxis)
        else:
            axes.locator_params(axis="y", nbins=5)
    return figure, [(axes, part) for axes, (_, part) in zip(grid, parts, strict=True)]


def _scores(results: "Results", table: pd.DataFrame, label: str) -> Figure:
    table = table.rename(columns={"mean": "value", "mcse": "error"})
    if table.dataset.nunique() == 1 and table.n.nunique() == 1:
        return _ladder(results, table, label)
    extra = {"true model (Bayes)": TRUE_MODEL} if table.bayes.notna().any() else {}
    figure, drawn = _against_size(results, table, label, extra)
    for axes, part in drawn:
        bayes = part.groupby("n").bayes.median().dropna()
        if len(bayes) > 1:
            axes.plot(bayes.index, bayes.to_numpy(), **TRUE_MODEL)
        elif len(bayes):
            axes.axhline(bayes.iloc[0], **TRUE_MODEL)
    return figure


def _ladder(results: "Results", table: pd.DataFrame, label: str) -> Figure:
    """Draw one contest, with the best method at the top."""
    greater = results.study.metrics[table.metric.iloc[0]]
    table, legend = table.sort_values("value", ascending=greater), _legend(results, table)
    names, bayes = [short(name) for name in table.method], table.bayes.median()
    extra = {} if np.isnan(bayes) else {"true model (Bayes)": TRUE_MODEL}
    left = 0.4 + 0.07 * max(map(len, names))
    figure, (axes,) = panels(1, extra, 0.3 + 0.24 * len(table), left)
    for i, row in enumerate(table.itertuples()):
        axes.errorbar(row.value, i, xerr=Z * row.error, **legend[row.method])
    if extra:
        axes.axvline(bayes, **TRUE_MODEL)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=label, ylim=(-0.7, len(names) - 0.3))
    axes.set_title(f"{short(table.dataset.iloc[0])}, {table.n.iloc[0]:,} training rows", loc="left")
    return figure


def _rmse(results: "Results", table: pd.DataFrame) -> Figure:
    grouped = table.groupby(["dataset", "method", "n"], sort=False)
    pooled = grouped[["mse", "mse_mcse"]].mean().reset_index()
    # The parameters' errors are correlated; their mean error bounds that of their mean.
    pooled = pooled.assign(
        value=np.sqrt(pooled.mse), error=pooled.mse_mcse / (2 * np.sqrt(pooled.mse))
    )
    extra = {"1 / √n": ROOT_N} if pooled.n.nunique() > 1 else {}
    figure, drawn = _against_size(results, pooled, "RMSE", extra, log=True)
    for axes, part in drawn:
        sizes = np.unique(part.n)
        last = part[part.n == sizes[-1]].value.min()
        if len(sizes) > 1:
            axes.plot(sizes, 0.85 * last * np.sqrt(sizes[-1] / sizes), **ROOT_N)
    return figure


def _direction(results: "Results", table: pd.DataFrame) -> Figure:
    table = table.rename(columns={"angle": "value", "angle_mcse": "error"})
    return _against_size(results, table, "angle (degrees)", {}, log=True)[0]


def _bias_and_coverage(results: "Results", table: pd.DataFrame) -> Figure:
    legend = _legend(results, table)
    size = (
        (table.bias / table.bias_mcse)
        .abs()
        .groupby(table.method)
        .rank(ascending=False, method="first")
    )
    most = max(2, MOST_PARAMETERS // len(legend))
    shown = table[size.fillna(table.groupby("method").cumcount() + 1) <= most]
    figure, (bias, coverage) = panels(2, legend, 0.2 + 0.15 * len(shown), left=1.1, gap=0.35)
    places = np.arange(len(shown)) + 0.6 * pd.factorize(shown.method)[0]
    for method, look in legend.items():
        own = (shown.method == method).to_numpy()
        part, y = shown[own], places[own]
        bias.errorbar(part.bias, y, xerr=Z * part.bias_mcse, linestyle="none", **look)
        coverage.hlines(y, part.coverage_low, part.coverage_high, color=look["color"])
        coverage.plot(part.coverage, y, linestyle="none", **look)
    bias.set_yticks(places, shown.parameter, size=8)
    coverage.set_yticks([])
    for axes, target, label in ((bias, 0, "bias"), (coverage, 0.95, "coverage of 95% intervals")):
        axes.axvline(target, **TRUE_MODEL)
        axes.set(xlabel=label, ylim=(places[-1] + 1, -1))
        axes.grid(False, axis="y")
    if len(shown) < len(table):
        bias.set_title(f"each method's {most} most biased parameters", loc="left")
    return figure


def _time(results: "Results", table: pd.DataFrame) -> Figure:
    table = table[table.n == table.groupby("dataset").n.transform("max")]
    table = table.merge(results.table("outcomes")[["dataset", "method", "n", "median_seconds"]])
    table = table.rename(columns={"mean": "value", "mcse": "error"})
    legend, parts = _legend(results, table), list(table.groupby("dataset", sort=False))
    figure, grid = panels(len(parts), legend, 1.8 if len(parts) > 2 else 2.6)
    for axes, (dataset, part) in zip(grid, parts, strict=True):
        for row in _on_scale(part, axes).itertuples():
            x, half, look = 1e3 * row.median_seconds, Z * row.error, legend[row.method]
            axes.plot(
                [x] * 3, [row.value - half, row.value, row.value + half], markevery=[1], **look
            )
        axes.set_title(wrapped(dataset, 36), loc="left", pad=12)
        axes.set(xscale="log", xlabel=f"ms to fit {part.n.iloc[0]:,} rows", ylabel="accuracy")
        axes.locator_params(axis="y", nbins=5)
        _plain_log(axes.xaxis)
    return figure


def _confusion(results: "Results", cells: list[Cell]) -> Figure:
    """Draw every method's matrix in one axes, which is many times faster than one each."""
    K = max(cell.n_classes for cell in cells)
    named = results.study.datasets[cells[0].dataset]["classes"]
    labels = [short(label, 24) for label in named or map(str, range(K))]
    columns = min(len(cells), 4)
    rows = math.ceil(len(cells) / columns)
    left = 0.5 + 0.065 * max(map(len, labels))
    upright = max(map(len, labels)) * K > 22
    bottom = 0.55 + upright * 0.06 * max(map(len, labels))
    side = min((WIDTH - left - 0.1) / (1.1 * columns), 2.6)  # of one matrix, in inches
    across, down = 1.1, 1 + 2.2 * LINE / side
    total = bottom + rows * down * side
    figure = Figure(figsize=(WIDTH, total))
    box = left / WIDTH, bottom / total, columns * across * side / WIDTH, 1 - bottom / total
    axes = figure.add_axes(box, frameon=False)
    edges, centres = np.linspace(0, 1, K + 1), (np.arange(K) + 0.5) / K
    for i, cell in enumerate(cells):
        x, y = across * (i % columns), down * (i // columns)
        counts = np.zeros((K, K))
        for (is_test, true, predicted), count in cell.confusion.items():
            counts[true, predicted] += count * is_test
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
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
