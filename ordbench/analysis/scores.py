"""The tables that describe fits and their scores, and draw no conclusion."""

import itertools
from collections.abc import Iterator

import numpy as np

from ordbench._arrays import Array
from ordbench.analysis.averages import Average, interval
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.scenarios import KEYS, Scenario, attempted, completed, keys, scenarios
from ordbench.status import STATUSES
from ordbench.stored import CellFits, StoredStudy

MOST_CLASSES = 20  # past this, `confusion` leaves out zero counts


def fits(study: StoredStudy) -> Frame:
    blocks = (
        keys(cell) | cell.columns | dict(zip(study.metrics, cell.scores.T, strict=True))
        for cell in study.cells
    )
    first, last = ("seed", "status", "message", "fit_seconds"), ("tuned", "warnings", "traceback")
    table = frame(blocks, [*KEYS, *first, *study.metrics, "n_train", "n_test", *last])
    counts = {name: table[name].round().astype("Int64") for name in ("n_train", "n_test")}
    return table.assign(**counts)


def median_seconds(cell: CellFits) -> float:
    return float(np.nanmedian(cell.columns["fit_seconds"])) if completed(cell) else np.nan


def outcomes(study: StoredStudy) -> Frame:
    def block(cell: CellFits) -> Rows:
        counts = {status: int((cell.columns["status"] == status).sum()) for status in STATUSES}
        totals = {"scored": completed(cell), "attempted": attempted(cell)}
        more = {"planned": len(cell.seeds), "median_seconds": median_seconds(cell)}
        return keys(cell) | counts | totals | more

    columns = [*KEYS, *STATUSES, "scored", "attempted", "planned", "median_seconds"]
    return frame(map(block, study.cells), columns)


def applicable(scenario: Scenario) -> Array:
    """Mark the metrics that some fit has; all, if there were test rows and no fit was scored."""
    known = np.any([~np.isnan(cell.scores).all(axis=0) for cell in scenario.cells], axis=0)
    return known if known.any() or not scenario.has_test_rows else ~known


def scores(study: StoredStudy) -> Frame:
    names = np.array(list(study.metrics), object)

    def blocks() -> Iterator[Rows]:
        for scenario in scenarios(study):
            if not (shown := applicable(scenario)).any():
                continue
            by_metric = [scenario.mean(scenario.scores(metric)) for metric in names[shown]]
            means = Average(*map(np.array, zip(*by_metric, strict=True)))
            found = interval(means, study.settings["level"])
            for i, cell in enumerate(scenario.cells):
                yield keys(cell) | {
                    "metric": names[shown],
                    "mean": found.mean[:, i],
                    **dict.fromkeys(("se", "mcse"), found.se[:, i]),
                    "low": found.low[:, i],
                    "high": found.high[:, i],
                    "bayes": cell.bayes[shown],
                    "scored": found.used[:, i],
                    "attempted": attempted(cell),
                    "error": scenario.error_name,
                }

    measures = ["mean", "mcse", "se", "low", "high", "bayes", "scored", "attempted", "error"]
    return frame(blocks(), [*KEYS, "metric", *measures])


def comparison(study: StoredStudy) -> Frame:
    """Give paired differences, with intervals that hold jointly over one metric's pairs."""

    def blocks() -> Iterator[Rows]:
        for scenario in scenarios(study):
            methods, tried = np.array(scenario.methods, object), scenario.tried.astype(np.int64)
            first, second = np.triu_indices(len(methods), 1)
            for metric in itertools.compress(study.metrics, applicable(scenario)):
                own = scenario.scores(metric)
                parts = [
                    scenario.mean_difference(own.column(i), own.columns(slice(i + 1, None)))
                    for i in range(len(methods))
                ]
                means = Average(*map(np.concatenate, zip(*parts, strict=True)))
                found = interval(means, study.settings["level"], max((means.df > 0).sum(), 1))
                yield found._asdict() | {
                    "dataset": scenario.dataset,
                    "n": scenario.n,
                    "metric": metric,
                    "method": methods[first],
                    "other": methods[second],
                    "difference": found.mean,
                    "mcse": found.se,
                    "scored": found.used,
                    "attempted": (tried.T @ tried)[first, second],
                    "error": scenario.error_name,
                }

    measures = ["difference", "mcse", "se", "low", "high", "p", "scored", "attempted", "error"]
    return frame(blocks(), ["dataset", "n", "metric", "method", "other", *measures])


def class_labels(study: StoredStudy, cell: CellFits) -> Array:
    named = study.datasets[cell.dataset].classes
    return np.array(named, object) if named else np.arange(cell.n_classes)


def confusion(study: StoredStudy) -> Frame:
    """Sum counts over replicates."""

    def block(cell: CellFits) -> Rows:
        every = itertools.product(range(2), range(cell.n_classes), range(cell.n_classes))
        places = list(every) if cell.n_classes <= MOST_CLASSES else sorted(cell.confusion)
        split, true, predicted = np.array(places).T
        labels = class_labels(study, cell)
        return keys(cell) | {
            "split": np.array(["train", "test"], object)[split],
            "true": labels[true],
            "predicted": labels[predicted],
            "count": np.array([cell.confusion[place] for place in places]),
            "scored": completed(cell),
            "attempted": attempted(cell),
        }

    columns = [*KEYS, "split", "true", "predicted", "count", "scored", "attempted"]
    return frame((block(cell) for cell in study.cells if cell.confusion), columns)
