"""What went wrong in a study, or is missing from it, in words."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ordbench import status
from ordbench._arrays import Array
from ordbench.analysis.scenarios import attempted, completed, deciding_metric, scored_metrics
from ordbench.analysis.wording import count, joined
from ordbench.exceptions import listing
from ordbench.stored import CellFits, StoredStudy

VERBS = {
    status.ERROR: "ended in an error",
    status.TIMEOUT: "timed out",
    status.CRASHED: "crashed",
    status.NOT_CONVERGED: "did not converge",
    status.SEPARATED: "met separation",
    status.SKIPPED: "were skipped",
}


class Trouble(NamedTuple):
    status: str
    text: str
    message: str  # of the first such fit
    first: tuple[str, str, int, int]  # that fit's data set, method, size and seed


def troubles(study: StoredStudy) -> list[Trouble]:
    """Describe the fits that did not end ok: failures by method, the rest by status."""
    groups: dict[str, dict[str, list[tuple[CellFits, Array]]]] = {
        ending: defaultdict(list) for ending in VERBS
    }
    for cell in study.cells:
        for ending in VERBS.keys() & set(cell.columns["status"].tolist()):
            hits = np.flatnonzero(cell.columns["status"] == ending)
            groups[ending][cell.method if ending in status.FAILED else ""].append((cell, hits))
    return [
        _trouble(study, ending, method, group)
        for ending, by_method in groups.items()
        for method, group in by_method.items()
    ]


def _trouble(
    study: StoredStudy, ending: str, method: str, group: list[tuple[CellFits, Array]]
) -> Trouble:
    hit = sum(len(hits) for _, hits in group)
    total = sum(attempted(cell) for cell in study.cells if method in ("", cell.method))
    text = f"{hit:,} of {total:,} fits{f' of {method}' if method else ''} {VERBS[ending]}"
    if len(study.datasets) > 1:
        text += f", on {listing(dict.fromkeys(cell.dataset for cell, _ in group), 3)}"
    if not method:
        text += f", by {listing(dict.fromkeys(cell.method for cell, _ in group), 3)}"
    cell, place = group[0][0], group[0][1][0]
    first = cell.dataset, cell.method, cell.n, int(cell.columns["seed"][place])
    return Trouble(ending, f"{text}.", cell.columns["message"][place], first)


def caveats(study: StoredStudy) -> list[str]:
    """Say what the study lacks: fits, plugins, and scores."""
    run, planned = sum(map(attempted, study.cells)), sum(len(cell.seeds) for cell in study.cells)
    unfinished = [f"The study is unfinished: {run:,} of {planned:,} fits have run."]
    return unfinished * (run < planned) + study.problems + _failed_metrics(study) + _unscored(study)


def _failed_metrics(study: StoredStudy) -> list[str]:
    found = []
    for metric in study.metrics:
        if cells := [cell for cell in study.cells if metric in cell.metric_failures]:
            fits = count(sum(cell.metric_failures[metric][0] for cell in cells), "fit")
            methods = joined(list(dict.fromkeys(cell.method for cell in cells)))
            found.append(
                f"The metric {metric} failed on {fits} of {methods}, whose other scores stand. "
                f"First: {cells[0].metric_failures[metric][1][:240]}"
            )
    return found


def _unscored(study: StoredStudy) -> list[str]:
    """Name the methods that predict, and that the deciding metric cannot judge."""
    metric = deciding_metric(study)
    if metric not in scored_metrics(study):
        return []
    k = list(study.metrics).index(metric)
    cells = [cell for cell in study.cells if completed(cell) and not np.isnan(cell.scores).all()]
    judged = {cell.method for cell in cells if not np.isnan(cell.scores[:, k]).all()}
    names = list(dict.fromkeys(cell.method for cell in cells if cell.method not in judged))
    if not names:
        return []
    return [
        f"{joined(names)} cannot be scored on {metric}, and so cannot lead. To compare methods "
        "that give no probabilities, use a metric of labels, such as --metric mae."
    ]
