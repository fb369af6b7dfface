"""What a study shows, in plain words, worked out from the paired comparisons."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.exceptions import listing
from ordbench.harness.job import FAILED
from ordbench.report.averages import average
from ordbench.report.formats import number
from ordbench.report.scores import compare
from ordbench.report.stored import Cell, StoredStudy

TITLES = {
    "accuracy": "accuracy",
    "rps": "ranked probability score",
    "mae": "mean absolute error",
    "qwk": "quadratic weighted kappa",
    "log_loss": "log loss",
}
VERBS = {
    "error": "ended in an error",
    "timeout": "timed out",
    "crashed": "crashed",
    "not_converged": "did not converge (scored, but left out of recovery)",
    "separated": "met separation (scored, but left out of any bias and coverage)",
    "skipped": "were skipped",
}


class Standing(NamedTuple):
    """How the methods of one contest stand on one metric."""

    cells: list[Cell]
    metric: str
    mean: Floats
    mcse: Floats
    bayes: float
    order: list[int]  # the methods that have a score, best first
    level: Array  # marks those within noise of the best, itself included
    tested: bool  # whether there were enough replicates to compare


def standing(study: StoredStudy, cells: list[Cell], metric: str) -> Standing:
    k, sign = list(study.metrics).index(metric), 1 if study.metrics[metric] else -1
    found = [average(cell.scores[:, k], cell.overlap) for cell in cells]
    mean, mcse = np.array([each.mean for each in found]), np.array([each.mcse for each in found])
    order = [i for i in np.argsort(-sign * mean.round(12), kind="stable").tolist() if found[i].used]
    pairs = compare(cells, [k])
    # ahead[i, j]: i beats j beyond noise, on the replicates that both finished.
    ahead = np.zeros((len(cells),) * 2, bool)
    upper = np.triu_indices(len(cells), 1)
    ahead[upper], ahead.T[upper] = pairs["low"][:, 0] > 1e-12, pairs["high"][:, 0] < -1e-12
    ahead = ahead if sign > 0 else ahead.T
    # A mean over the replicates that a method survived can flatter it.
    order.sort(key=lambda i: bool(ahead[:, i].any()))
    level = ~ahead[order[0]] & ~np.isnan(mean) if order else np.zeros(len(cells), bool)
    bayes = max(cells, key=lambda cell: cell.scored).bayes[k]
    return Standing(
        cells, metric, mean, mcse, bayes, order, level, bool((pairs["scored"] > 1).any())
    )


def _names(cells: list[Cell], which: list[int]) -> str:
    names = [cells[i].method for i in which]
    if len(names) > 7:
        return listing(names, 6)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def verdict(found: Standing) -> str:
    """Say who leads on one metric, and who is within noise of the leader."""
    cells, title = found.cells, TITLES[found.metric]
    best, *rest = found.order
    leader, error = cells[best], found.mcse[best]
    facts = [number(found.mean[best], error)]
    if not np.isnan(found.bayes):
        facts.append(f"the true model gets {number(found.bayes, error)}")
    if leader.scored < leader.attempted:
        facts.append(f"only {leader.scored} of its {leader.attempted} fits were scored")
    if not rest:
        return f"The {title} of {leader.method} is {'; '.join(facts)}."
    text = f"{leader.method} has the best {title} ({'; '.join(facts)})"
    level = [i for i in rest if found.level[i]]
    behind = [i for i in rest if not found.level[i]]
    if not found.tested:
        return f"{text}, but one replicate cannot tell whether that is noise."
    if not behind:
        return f"{text}, but no method is behind it by more than noise."
    if not level:
        gap = number(abs(found.mean[best] - found.mean[behind[0]]), error)
        return f"{text}, clearly ahead of {cells[behind[0]].method}, which is next, by {gap}."
    verbs = ["is" if len(each) == 1 else "are" for each in (level, behind)]
    losers = _names(cells, behind) if len(behind) <= 2 else f"the other {len(behind)}"
    return (
        f"{text}. {_names(cells, level)} {verbs[0]} within noise of it; "
        f"{losers} {verbs[1]} clearly behind."
    )


def _suggestion(study: StoredStudy, cells: list[Cell]) -> str:
    """Prefer, in turn: few failures, often level with the best, sound fits, good places."""
    standings = [each for metric in TITLES if (each := standing(study, cells, metric)).order]

    def merit(i: int) -> tuple[int, ...]:
        places = [[*each.order, i].index(i) for each in standings]
        level = sum(bool(each.level[i]) for each in standings)
        return cells[i].scored, level, (cells[i].columns["status"] == "ok").sum(), -sum(places)

    best = max(range(len(cells)), key=merit)
    return (
        f"Suggested: {cells[best].method}, which is best or within noise of the best on "
        f"{merit(best)[1]} of the {len(standings)} main scores."
    )


def leaders(study: StoredStudy) -> list[tuple[str, list[str]]]:
    """Give each data set's heading, and its verdicts at the largest size."""
    found = []
    for cells in study.final_contests():
        standings = [standing(study, cells, metric) for metric in ("accuracy", "rps")]
        verdicts = [verdict(each) for each in standings if each.order] or ["No fit was scored."]
        if cells[0].real and standings[0].tested:
            verdicts.append(_suggestion(study, cells))
        found.append((f"{cells[0].dataset}, with {cells[0].n:,} training rows", verdicts))
    return found


class Trouble(NamedTuple):
    status: str
    text: str
    message: str  # of the first such fit
    replay: tuple[str, str, int, int]  # that fit's data set, method, size and seed


def troubles(study: StoredStudy) -> list[Trouble]:
    """Describe the fits that did not end ok: failures by method, the rest by status."""
    found = []
    for status, verb in VERBS.items():
        groups: dict[str, list[tuple[Cell, Array]]] = defaultdict(list)
        for cell in study.cells:
            if len(hits := np.flatnonzero(cell.columns["status"] == status)):
                groups[cell.method if status in FAILED else ""].append((cell, hits))
        for method, group in groups.items():
            count = sum(len(hits) for _, hits in group)
            total = sum(cell.attempted for cell in study.cells if method in ("", cell.method))
            where = listing(dict.fromkeys(cell.dataset for cell, _ in group), 4)
            who = listing(dict.fromkeys(cell.method for cell, _ in group), 5)
            subject = f"fits of {method}" if method else "fits"
            text = f"{count:,} of {total:,} {subject} {verb}, on {where}"
            cell, first = group[0][0], group[0][1][0]
            message, seed = cell.columns["message"][first], cell.columns["seed"][first]
            replay = cell.dataset, cell.method, cell.n, int(seed)
            found.append(Trouble(status, text if method else f"{text}, by {who}", message, replay))
    return found


def caveats(study: StoredStudy) -> list[str]:
    """Say what the study lacks."""
    attempted = sum(cell.attempted for cell in study.cells)
    planned = sum(cell.planned for cell in study.cells)
    unfinished = f"The study is unfinished: {attempted:,} of {planned:,} fits have run."
    return [unfinished] * (attempted < planned) + study.problems
