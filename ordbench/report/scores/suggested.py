"""A closer look at the suggested method: its calibration, and the columns that it relies on."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ordbench._arrays import Array
from ordbench.analysis.conclusions import suggest
from ordbench.analysis.predictions import Importances, calibrations, importances
from ordbench.analysis.scenarios import Scenario, deciding_metric, largest
from ordbench.analysis.scores import class_labels
from ordbench.analysis.standings import Standing
from ordbench.analysis.wording import number, percent, title, with_error
from ordbench.report.canvas import DOTTED, looks, panels, short
from ordbench.report.content import FEW_DATASETS, Block, Figure, Fold, Picture, Plot, Table
from ordbench.report.grid import Column, Grid, from_rows
from ordbench.stored import CellFits, StoredStudy

MOST_CUTPOINTS = 12  # that are shown, evenly spaced; the `calibration` table has them all
MOST_COLUMNS = 20  # likewise, of the `importance` table


def _suggested(scenario: Scenario) -> CellFits | None:
    if not scenario.real:
        return None
    method = suggest(Standing(scenario, deciding_metric(scenario.study))).method
    return None if method is None else scenario.cells[scenario.methods.index(method)]


def _has_probabilities(cell: CellFits) -> bool:
    return any(fit.probabilities is not None for fit in cell.predictions)


def _cutpoints(cell: CellFits) -> Array:
    return np.unique(np.linspace(0, cell.n_classes - 2, MOST_CUTPOINTS).round().astype(int))


def _importance_note(study: StoredStudy, found: Importances) -> str:
    some = f" These are the first {MOST_COLUMNS} of {len(found.columns):,}."
    return (
        f"How much worse the {title(found.metric)} gets when one column of the held-out rows is "
        f"shuffled, with {percent(study.settings['level'])} intervals that hold for all columns at "
        "once. Columns that say the same thing can each look unimportant."
    ) + some * (len(found.columns) > MOST_COLUMNS)


def blocks(scenario: Scenario, place: int) -> Iterator[Block]:
    """Give figures in a small study, and in a large one tables, which take no time to draw."""
    study, cell = scenario.study, _suggested(scenario)
    if cell is None:
        return
    few = len(study.datasets) <= FEW_DATASETS
    if found := importances(scenario, cell):
        shown = Picture(f"importance-{place}") if few else _importance_table(study, found)
        yield Fold(f"The columns that {cell.method} relies on", [shown])
    if _has_probabilities(cell):
        shown = Picture(f"calibration-{place}") if few else _calibration_table(study, cell)
        yield Fold(f"Calibration of {cell.method}", [shown])


def plots(study: StoredStudy) -> dict[str, Plot]:
    found = {}
    for place, each in enumerate(largest(study), 1):
        if (cell := _suggested(each)) is None:
            continue
        subject = f"{cell.method} on {cell.dataset}"
        if losses := importances(each, cell):
            found[f"importance-{place}"] = Plot(
                f"Permutation importance for {subject}",
                partial(_importance_figure, study, cell, losses),
                _importance_note(study, losses),
            )
        if _has_probabilities(cell):
            found[f"calibration-{place}"] = Plot(
                f"Calibration of {subject}",
                partial(_calibration_figure, study, cell),
                "For each cutpoint, held-out rows are grouped by their predicted chance of being "
                "above it. Groups that are well calibrated lie on the diagonal. Bars are "
                f"{percent(study.settings['level'])} intervals, so a few miss it by chance.",
            )
    return found


def _importance_table(study: StoredStudy, found: Importances) -> Table:
    rows = [
        [name, with_error(mean, se), number(low, se), number(high, se)]
        for name, mean, se, low, high in zip(found.columns, *found.loss[:4], strict=True)
    ]
    grid = from_rows(["column", "loss ± standard error", "low", "high"], rows[:MOST_COLUMNS])
    return Table("", grid, _importance_note(study, found))


def _calibration_table(study: StoredStudy, cell: CellFits) -> Table:
    cutpoints = _cutpoints(cell)
    rows = [
        [f"{100 * p:.0f} → {100 * seen:.0f}" for p, seen in zip(*each[:2], strict=True)]
        for each in calibrations(study, cell, cutpoints)
    ]
    columns = [Column("above", list(map(str, class_labels(study, cell)[cutpoints])))]
    columns += [
        Column(str(i + 1), ["".join(row[i : i + 1]) for row in rows], True)
        for i in range(max(map(len, rows)))
    ]
    note = (
        "The predicted → observed percentage of held-out rows above each class, in groups from "
        "the least likely to the most. The calibration table has intervals."
    )
    return Table("", Grid(columns), note)


def _importance_figure(study: StoredStudy, cell: CellFits, found: Importances) -> Figure:
    names = [short(name) for name in found.columns[:MOST_COLUMNS]]
    mean, _, low, high = (each[:MOST_COLUMNS] for each in found.loss[:4])
    left, rows = 0.35 + 0.07 * max(map(len, names)), np.arange(len(names))
    figure, (axes,) = panels(1, {}, 0.25 + 0.2 * len(names), left, above=0.05)
    look = looks(study.methods)[cell.method]
    axes.hlines(rows, low, high, color=look["color"])
    axes.plot(mean, rows, linestyle="none", **look)
    axes.axvline(0, **DOTTED)
    axes.set_yticks(rows, names)
    axes.locator_params(axis="x", nbins=6)
    axes.set(ylim=(len(names) - 0.3, -0.7), xlabel=f"loss of {title(found.metric)} when shuffled")
    return figure


def _calibration_figure(study: StoredStudy, cell: CellFits) -> Figure:
    cutpoints, look = _cutpoints(cell), looks(study.methods)[cell.method]
    found, labels = calibrations(study, cell, cutpoints), class_labels(study, cell)[cutpoints]
    figure, grid = panels(len(found), {}, 2.0, above=0.3, widest=2.8)
    for axes, label, each in zip(grid, labels, found, strict=True):
        axes.plot([0, 1], [0, 1], **DOTTED)
        axes.vlines(each.predicted, each.low, each.high, color=look["color"])
        axes.plot(each.predicted, each.observed, linestyle="none", **look)
        axes.set_title(f"above {short(str(label), 28)}", loc="left")
        axes.set(xlabel="predicted", ylabel="observed", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return figure
