"""The scores of one or several scenarios, as tables for people."""

import numpy as np

from ordbench._arrays import Floats
from ordbench.analysis.averages import Interval
from ordbench.analysis.conclusions import suggest
from ordbench.analysis.scenarios import Scenario, attempted, completed, only_estimates
from ordbench.analysis.scores import class_labels, median_seconds
from ordbench.analysis.standings import (
    BEHIND,
    BEST,
    LEVEL,
    MARGIN_OF_GAIN,
    MARGIN_OF_SCORE,
    UNCLEAR,
    UNSCORED,
    Standing,
)
from ordbench.analysis.wording import count, number, percent, title, with_error
from ordbench.report.content import Table
from ordbench.report.grid import Column, Grid, from_rows
from ordbench.report.layout import heading, shortfall
from ordbench.stored import CellFits, StoredStudy

MARKS = {BEST: "*", LEVEL: "=", UNCLEAR: "?"}
IN_WORDS = {LEVEL: "level with the best", UNCLEAR: "too noisy to tell", BEHIND: "clearly behind"}
TRUE_MODEL = "(true model)"


def metric_title(study: StoredStudy, metric: str) -> str:
    name, better = title(metric), "higher" if study.metrics[metric].greater_is_better else "lower"
    is_prose = name != metric or name == "accuracy"  # a user's name for a metric stays as typed
    return f"{name.capitalize() if is_prose else name} ({better} is better)"


def score_text(found: Standing, i: int, with_failures: bool = True) -> str:
    """Give a mean, its error, and any count of scored fits that falls short.

    Without `with_failures`, only a metric that failed by itself gets the count.
    """
    if not found.scored[i] and completed(found.scenario.cells[i]):
        return "n/a"
    text = with_error(found.means.mean[i], found.means.se[i], found.precision) or "-"
    cell = found.scenario.cells[i]
    counted = with_failures or found.scored[i] < completed(cell)
    return text + shortfall(found.scored[i], attempted(cell)) * bool(counted)


def _column(lines: list[str], found: Standing, methods: list[str], with_failures: bool) -> Column:
    own = found.scenario.methods
    texts = {method: score_text(found, i, with_failures) for i, method in enumerate(own)}
    texts[TRUE_MODEL] = number(found.bayes, found.precision)
    verdicts = dict(zip(own, found.verdicts, strict=True)) if len(found.order) > 1 else {}
    marks = [MARKS.get(verdicts.get(method, ""), "") for method in methods]
    bold = [row for row, mark in enumerate(marks) if mark == MARKS[BEST]]
    return Column(lines, [texts.get(method, "") for method in methods], True, bold, marks)


def _grid(columns: list[tuple[list[str], Standing]], methods: list[str]) -> Grid:
    known = any(not np.isnan(found.bayes) for _, found in columns)
    names = methods + [TRUE_MODEL] * known
    scenario = columns[0][1].scenario
    several = any(found.scenario is not scenario for _, found in columns)
    filled = [_column(lines, found, names, several) for lines, found in columns]
    if not several:  # a failed fit costs every metric, so its count stands once, by the name
        counts = {c.method: shortfall(completed(c), attempted(c)) for c in scenario.cells}
        names = [name + counts.get(name, "") for name in names]
    return Grid([Column("", names), *filled], footer=known)


def by_metric(scenario: Scenario, metrics: list[str], first: str) -> Grid:
    """Give methods down, best first on the metric `first`, and metrics across."""
    order = dict.fromkeys([*Standing(scenario, first).order, *range(len(scenario.cells))])
    standings = [Standing(scenario, metric) for metric in metrics]
    columns = [
        ([found.metric], found) for found in standings if found.order or found is standings[0]
    ]
    return _grid(
        columns, [scenario.methods[i] for i in order if not only_estimates(scenario.cells[i])]
    )


def by_scenario(scenarios: list[Scenario], metric: str) -> Grid:
    """Give methods down, and scenarios across."""
    present = {c.method for each in scenarios for c in each.cells if not only_estimates(c)}
    methods = [method for method in scenarios[0].study.methods if method in present]
    return _grid([(heading(each), Standing(each, metric)) for each in scenarios], methods)


def errors_note(scenarios: list[Scenario]) -> str:
    """Say what the means are over, and what follows ±."""
    lengths = sorted({len(cell.seeds) for each in scenarios for cell in each.cells})
    replicates = f"{lengths[0]:,} to " * (len(lengths) > 1) + count(lengths[-1], "replicate")
    names = dict.fromkeys(each.error_name for each in scenarios)
    note = f"Means of {replicates} ± {', or on real data '.join(sorted(names))}."
    cells = [cell for each in scenarios for cell in each.cells]
    if any(completed(cell) < attempted(cell) or cell.metric_failures for cell in cells):
        known = any(np.isfinite(cell.baseline).any() for cell in cells)
        fate = "count as the class shares" if known else "are left out"
        note += f" Where (scored/attempted) follows, the other fits {fate}."
    return note


def marks_note(scenarios: list[Scenario]) -> str:
    if max(sum(not only_estimates(cell) for cell in each.cells) for each in scenarios) < 2:
        return errors_note(scenarios)
    return (
        f"{errors_note(scenarios)} * best; = shown to be within {percent(MARGIN_OF_SCORE)} of it; "
        f"? too noisy to tell; the rest are clearly behind (paired, "
        f"{percent(scenarios[0].study.settings['level'])})."
    )


def leaders(scenarios: list[Scenario], metric: str) -> Table:
    """Give a row for each scenario: its best method, and how many stand where."""
    real = any(each.real for each in scenarios)
    rows = []
    for each in scenarios:
        found = Standing(each, metric)
        best = each.methods[found.order[0]] if found.order else "-"
        score = score_text(found, found.order[0]) if found.order else "-"
        if each.real and found.order and suggest(found).method != best:
            best += " (!)"
        counts = [str(found.verdicts.count(verdict)) for verdict in (LEVEL, UNCLEAR, BEHIND)]
        rows.append([each.dataset, best, f"{each.n:,}", score, *counts])
    note = (
        f"{errors_note(scenarios)} The counts are of methods shown to be within "
        f"{percent(MARGIN_OF_SCORE)} of the best, too noisy to tell, and clearly behind."
    )
    if real and any(row[1].endswith(" (!)") for row in rows):
        note += " (!) It is not shown to beat a guess, and is not suggested."
    grid = from_rows(["data set", "best", "n", metric, "level", "noisy", "behind"], rows, 2)
    return Table(f"{metric_title(scenarios[0].study, metric)}, on each data set", grid, note)


def against_best(found: Standing) -> Table:
    """Give the paired differences that the conclusions rest on."""
    cells, gaps, gains = found.scenario.cells, found.gaps, found.gains()

    def limits(of: Interval, i: int) -> str:
        mean, low, high = (number(x[i], found.precision) for x in (of.mean, of.low, of.high))
        return f"{mean} ({low} to {high})" if low else mean

    rows = [
        [
            cells[i].method,
            IN_WORDS.get(found.verdicts[i], found.verdicts[i]),
            score_text(found, i),
            "" if found.verdicts[i] == BEST else limits(gaps, i),
            limits(gains, i),
            number(1e3 * median_seconds(cells[i])),
        ]
        for i in [*found.order, *np.flatnonzero(np.array(found.verdicts) == UNSCORED)]
        if not only_estimates(cells[i])
    ]
    headings = ["method", "", found.metric, "behind the best", "gain on class shares", "ms a fit"]
    note = (
        f"{errors_note([found.scenario])} Differences are paired, and their {percent(found.level)} "
        "intervals hold for all methods at once. A method is level with the best if its whole "
        f"interval lies within {found.margin:.2g}: {percent(MARGIN_OF_SCORE)} of the best score, "
        f"or {percent(MARGIN_OF_GAIN)} of its gain on the class shares if that is less."
    )
    grid = from_rows(headings, rows, 2)
    grid = Grid([column for column in grid.columns if any(column.cells)], 2)
    return Table(metric_title(found.scenario.study, found.metric), grid, note)


def predicted_shares(cell: CellFits, n_classes: int) -> Floats:
    """Give the share of each true class, down, that went to each predicted class, across."""
    counts = np.zeros((n_classes, n_classes))
    for (is_test, true, predicted), rows in cell.confusion.items():
        counts[true, predicted] += rows * is_test
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def confusion(study: StoredStudy, cell: CellFits) -> Table:
    labels, shares = (
        list(map(str, class_labels(study, cell))),
        predicted_shares(cell, cell.n_classes),
    )
    columns = [
        Column(label, [f"{100 * share:.0f}" for share in column], True, shades=column.tolist())
        for label, column in zip(labels, shares.T, strict=True)
    ]
    note = "The percentage of each true class (down) that went to each predicted class (across)."
    return Table(f"Predictions of {cell.method}", Grid([Column("", labels), *columns]), note)
