"""Held-out predictions on real data, their calibration, and the columns that they rest on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.analysis.averages import ROUNDING, Interval, interval, wilson
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.scenarios import BOOTSTRAP, KEYS, Scenario, Scores, keys, scenarios
from ordbench.analysis.scores import class_labels
from ordbench.analysis.wording import joined
from ordbench.stored import CellFits, HeldOut, StoredStudy

MOST_BINS = 10
ROWS_IN_A_BIN = 40  # a smaller table gets fewer bins


def predictions(study: StoredStudy) -> Frame:
    def block(cell: CellFits, fit: HeldOut) -> Rows:
        labels = class_labels(study, cell)
        rows = keys(cell) | {
            "seed": fit.seed,
            "row": fit.rows,
            "true": labels[fit.true],
            "predicted": labels[fit.predicted],
            "weight": 1.0 if fit.weights is None else fit.weights,
        }
        if fit.probabilities is not None:
            rows |= dict(zip((f"p_{label}" for label in labels), fit.probabilities.T, strict=True))
        return rows

    stored = [(cell, fit) for cell in study.cells for fit in cell.predictions]
    blocks = [block(*each) for each in stored]
    weight = ["weight"] * any(fit.weights is not None for _, fit in stored)
    classes = dict.fromkeys(name for rows in blocks for name in rows if name.startswith("p_"))
    return frame(blocks, [*KEYS, "seed", "row", "true", "predicted", *weight, *classes])


class Calibration(NamedTuple):
    """The chance of a class above one cutpoint, in bins of about equal size, lowest first."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    rows: Floats  # how many independent rows a bin is worth


def calibrations(study: StoredStudy, cell: CellFits, cutpoints: Array) -> list[Calibration]:
    """Pool a cell's held-out predictions. Give nothing if it has no probabilities."""
    fits = [fit for fit in cell.predictions if fit.probabilities is not None]
    if not fits:
        return []
    rows = np.unique(np.concatenate([fit.rows for fit in fits]), return_inverse=True)[1]
    true = np.concatenate([fit.true for fit in fits])
    weights = np.concatenate(
        [np.ones(len(f.rows)) if f.weights is None else f.weights for f in fits]
    )
    given = [fit.probabilities for fit in fits if fit.probabilities is not None]
    below = np.concatenate(given, dtype=float).cumsum(axis=1)
    people = np.zeros(rows.max() + 1)  # that each row of the table stands for, at the least
    np.maximum.at(people, rows, weights)
    level = study.settings["level"]
    return [
        _binned((1 - below[:, k]).clip(0, 1), true > k, rows, weights, people, level)
        for k in cutpoints
    ]


def _binned(
    chance: Floats, above: Array, rows: Array, weights: Floats, people: Floats, level: float
) -> Calibration:
    count = int(np.clip(people.sum() // ROWS_IN_A_BIN, 2, MOST_BINS))
    edges = np.quantile(chance, np.arange(1, count) / count, method="inverted_cdf", weights=weights)
    bins = edges.searchsorted(chance)
    # Splits hold a row out many times, but it is one observation (Kish's effective sample size).
    by_row = np.bincount(bins * len(people) + rows, weights, count * len(people)).reshape(count, -1)
    total = by_row.sum(axis=1)
    kept = total > 0
    effective = total[kept] ** 2 / (by_row[kept] ** 2 / np.where(people, people, 1)).sum(axis=1)
    predicted, observed = (
        np.bincount(bins, weights * each, count)[kept] / total[kept] for each in (chance, above)
    )
    return Calibration(predicted, observed, *wilson(observed, effective, level), effective)


def calibration(study: StoredStudy) -> Frame:
    def blocks() -> Iterator[Rows]:
        for cell in study.cells:
            cutpoints = np.arange(cell.n_classes - 1)
            for k, found in enumerate(calibrations(study, cell, cutpoints)):
                above = str(class_labels(study, cell)[k])
                yield keys(cell) | {"cutpoint": k, "above": above} | found._asdict()

    return frame(blocks(), [*KEYS, "cutpoint", "above", *Calibration._fields])


class Importances(NamedTuple):
    """How much worse a metric gets when each column is shuffled; the most important first."""

    metric: str
    columns: list[str]
    loss: Interval  # the intervals hold jointly over the columns


def importances(scenario: Scenario, cell: CellFits) -> Importances | None:
    if cell.importance is None or not cell.importance.losses.size:
        return None
    metric, columns, losses = cell.importance
    found = scenario.mean(Scores(losses, None))
    if scenario.error_name == BOOTSTRAP:  # replicates on one test set do not show its error
        found = found._replace(se=np.full(len(columns), np.nan))
    order = np.argsort(-found.mean, kind="stable")
    loss = interval(found, scenario.study.settings["level"], len(columns))
    return Importances(metric, [columns[j] for j in order], Interval(*(x[order] for x in loss)))


def importance(study: StoredStudy) -> Frame:
    def blocks() -> Iterator[Rows]:
        for scenario in scenarios(study):
            for cell in scenario.cells:
                if found := importances(scenario, cell):
                    names = {"metric": found.metric, "column": np.array(found.columns, object)}
                    yield keys(cell) | names | found.loss._asdict()

    return frame(blocks(), [*KEYS, "metric", "column", "mean", "se", "low", "high", "used"])


def importance_in_words(scenario: Scenario, method: str) -> str:
    """Name the columns that a method is shown to rely on, if any."""
    found = importances(scenario, scenario.cells[scenario.methods.index(method)])
    if found is None:
        return ""
    shown = [
        name for name, low in zip(found.columns, found.loss.low, strict=True) if low > ROUNDING
    ]
    return f"It is shown to rely on {joined(shown, 6)}." if shown else ""
