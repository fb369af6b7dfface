"""The tables about predictions."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ordbench._arrays import Floats
from ordbench.harness.job import FAILED, SCORED
from ordbench.report.averages import average, frame
from ordbench.report.stored import Cell, StoredStudy

KEYS = ("dataset", "method", "n")
STATUSES = (*SCORED, "skipped", *FAILED)
LEVEL = 0.95


def fits(study: StoredStudy) -> pd.DataFrame:
    blocks = (
        cell.keys | cell.columns | dict(zip(study.metrics, cell.scores.T, strict=True))
        for cell in study.cells
    )
    first, last = ("seed", "status", "message", "fit_seconds"), ("tuned", "warnings", "traceback")
    table = frame(blocks, [*KEYS, *first, *study.metrics, "n_train", "n_test", *last])
    return table.astype({"n_train": "Int64", "n_test": "Int64"})


def outcomes(study: StoredStudy) -> pd.DataFrame:
    def block(cell: Cell) -> dict[str, Any]:
        seconds = np.nanmedian(cell.columns["fit_seconds"]) if cell.scored else np.nan
        counts = {status: int((cell.columns["status"] == status).sum()) for status in STATUSES}
        totals = {"scored": cell.scored, "attempted": cell.attempted, "planned": cell.planned}
        return cell.keys | counts | totals | {"median_seconds": seconds}

    columns = [*KEYS, *STATUSES, "scored", "attempted", "planned", "median_seconds"]
    return frame(map(block, study.cells), columns)


def _applicable(cells: list[Cell]) -> Any:
    """Mark the metrics that some fit in a contest has; all, if no fit was scored."""
    known = np.any([~np.isnan(cell.scores).all(axis=0) for cell in cells], axis=0)
    return known if known.any() else ~known


def scores(study: StoredStudy) -> pd.DataFrame:
    names = np.array(list(study.metrics), object)

    def blocks() -> Iterator[dict[str, Any]]:
        for cells in study.contests():
            shown = _applicable(cells)
            for cell in cells:
                found = average(cell.scores[:, shown], cell.overlap)
                yield cell.keys | {
                    "metric": names[shown],
                    "mean": found.mean,
                    "mcse": found.mcse,
                    "bayes": cell.bayes[shown],
                    "scored": found.used,
                    "attempted": cell.attempted,
                }

    return frame(blocks(), [*KEYS, "metric", "mean", "mcse", "bayes", "scored", "attempted"])


def compare(cells: list[Cell], metrics: Any) -> dict[str, Any]:
    """Give paired differences for every pair in a contest, as pairs × metrics arrays.

    Intervals and p-values hold jointly over the pairs of one metric (Bonferroni).
    """
    by_seed: Floats = np.full((cells[0].planned, len(cells), len(metrics)), np.nan)
    tried = np.zeros(by_seed.shape[:2], np.int64)
    for i, cell in enumerate(cells):
        by_seed[cell.columns["seed"], i] = cell.scores[:, metrics]
        tried[cell.columns["seed"], i] = 1
    overlap = max(cell.overlap for cell in cells)
    with np.errstate(all="ignore"):
        parts = [average(by_seed[:, [i]] - by_seed[:, i + 1 :], overlap) for i in range(len(cells))]
        mean, _, mcse, used = (np.concatenate(each) for each in zip(*parts, strict=True))
        # A few differences in a count can coincide by chance; that shows no certainty.
        mcse[(mcse < 1e-14) & (np.abs(mean) > 1e-12) & (used < 10)] = np.nan
        family = np.maximum((used > 1).sum(axis=0), 1)
        half = mcse * special.stdtrit(used - 1.0, 1 - (1 - LEVEL) / (2 * family))
        t = np.where((mean == 0) & (mcse == 0), 0, np.abs(mean) / mcse)
        p = np.minimum(2 * family * special.stdtr(used - 1.0, -t), 1)
    attempted = (tried.T @ tried)[np.triu_indices(len(cells), 1)]
    return {
        "difference": mean,
        "mcse": mcse,
        "low": mean - half,
        "high": mean + half,
        "p": p,
        "scored": used,
        "attempted": np.broadcast_to(attempted[:, None], mean.shape),
    }


def comparison(study: StoredStudy) -> pd.DataFrame:
    names, methods = np.array(list(study.metrics), object), np.array(list(study.methods), object)
    first, second = np.triu_indices(len(methods), 1)

    def block(cells: list[Cell]) -> dict[str, Any]:
        shown = np.flatnonzero(_applicable(cells))
        return {
            "dataset": cells[0].dataset,
            "n": cells[0].n,
            "metric": names[shown].repeat(len(first)),
            "method": np.tile(methods[first], len(shown)),
            "other": np.tile(methods[second], len(shown)),
        } | {name: values.T.ravel() for name, values in compare(cells, shown).items()}

    measures = ["difference", "mcse", "low", "high", "p", "scored", "attempted"]
    return frame(
        map(block, study.contests()), ["dataset", "n", "metric", "method", "other", *measures]
    )


def ranks(study: StoredStudy) -> pd.DataFrame:
    """Rank at each data set's largest size. A method with no score there comes last."""
    contests = study.final_contests()
    averages = [[average(cell.scores) for cell in cells] for cells in contests]
    means = np.array([[each.mean for each in row] for row in averages])
    used = np.array([[each.used for each in row] for row in averages])
    attempted = np.array([[cell.attempted for cell in cells] for cells in contests])

    def blocks() -> Iterator[dict[str, Any]]:
        for k, (metric, greater) in enumerate(study.metrics.items()):
            datasets, methods = used[:, :, k].any(axis=1), used[:, :, k].any(axis=0)
            among = np.ix_(datasets, methods)
            # Rounding keeps methods that differ only in the last bits level.
            table = pd.DataFrame(means[:, :, k][among].round(12))
            yield {
                "metric": metric,
                "method": np.array(list(study.methods), object)[methods],
                "mean_rank": table.rank(axis=1, ascending=not greater, na_option="bottom")
                .mean()
                .to_numpy(),
                "datasets": int(datasets.sum()),
                "scored": used[:, :, k][among].sum(axis=0),
                "attempted": attempted[among].sum(axis=0),
            }

    return frame(blocks(), ["metric", "method", "mean_rank", "datasets", "scored", "attempted"])


def confusion(study: StoredStudy) -> pd.DataFrame:
    """Sum counts over replicates. With over 20 classes, zero counts are left out."""

    def block(cell: Cell) -> dict[str, Any]:
        every = itertools.product(range(2), *[range(cell.n_classes)] * 2)
        keys = list(every) if cell.n_classes <= 20 else sorted(cell.confusion)
        split, true, predicted = np.array(keys).T
        named = study.datasets[cell.dataset]["classes"]
        labels = np.array(named, object) if named else np.arange(cell.n_classes)
        return cell.keys | {
            "split": np.array(["train", "test"], object)[split],
            "true": labels[true],
            "predicted": labels[predicted],
            "count": np.array([cell.confusion[key] for key in keys]),  # type: ignore[index]
            "scored": cell.scored,
            "attempted": cell.attempted,
        }

    columns = [*KEYS, "split", "true", "predicted", "count", "scored", "attempted"]
    return frame((block(cell) for cell in study.cells if cell.scored), columns)
