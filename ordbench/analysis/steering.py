"""Decides which cells need more replicates, for `until_mcse` and `power`.

Each decision is a function of the stored fits alone. So a study takes the same steps with any
number of workers, and a resumed one finds every step already done.
"""

from collections import defaultdict

import numpy as np

from ordbench._arrays import Floats
from ordbench.analysis.averages import average
from ordbench.analysis.estimates import check_parameter_names, of_interest
from ordbench.analysis.power import rejections, significance, tested
from ordbench.analysis.recovery import errors
from ordbench.analysis.sample_size import GROWTH, Search, Target, in_blocks, searches
from ordbench.analysis.scenarios import attempted, completed, deciding_metric
from ordbench.stored import CellFits, Request, StoredStudy

FEWEST = 30  # replicates; with fewer, a small Monte Carlo error may be luck


def requests(study: StoredStudy) -> list[Request]:
    """Say how many replicates each cell should have, new sizes included. Empty when done."""
    check_parameter_names(study)
    wanted: dict[tuple[str, str, int], int] = {}
    for cell, error in imprecise(study):
        have, shortfall = attempted(cell), (error / study.settings["until_mcse"]) ** 2
        count = in_blocks(max(have * min(shortfall, GROWTH), have + 1))
        if (count := min(count, study.settings["max_seeds"])) > len(cell.seeds):
            wanted[cell.dataset, cell.method, cell.n] = count
    found = searches(study)
    steps = {target: search.next_step() for target, search in found.items()}
    for target, step in (steps if any(steps.values()) else _null_checks(study, found)).items():
        for n, count in step.items():
            key = target.dataset, target.method, n
            wanted[key] = max(count, wanted.get(key, 0))
    return [Request(*key, count) for key, count in sorted(wanted.items())]


def _null_checks(study: StoredStudy, found: dict[Target, Search]) -> dict[Target, dict[int, int]]:
    """Measure type I error at the smallest size found for that method on the same generator."""
    sizes = defaultdict(list)
    for target, search in found.items():
        if n := search.nearest:
            sizes[study.datasets[target.dataset].name, target.method].append(n)
    alpha, steps = significance(study), {}
    for target, search in found.items():
        if search.null and (own := sizes[study.datasets[target.dataset].name, target.method]):
            count = in_blocks(alpha * (1 - alpha) / search.limits.mcse**2)
            steps[target] = search.lacking({min(own): count})
    return steps


def imprecise(study: StoredStudy) -> list[tuple[CellFits, float]]:
    """List the cells that have not yet met `until_mcse`, each with its largest error."""
    if not (limit := study.settings.get("until_mcse")):
        return []
    found = [(cell, _watched_errors(study, cell)) for cell in study.cells if completed(cell)]
    return [
        (cell, error)
        for cell, known in found
        if len(known) and ((error := float(known.max())) > limit or attempted(cell) < FEWEST)
    ]


def _watched_errors(study: StoredStudy, cell: CellFits) -> Floats:
    """Give the errors of the deciding score, or of bias, coverage and rejection.

    The second kind count where there is no such score, or where the study names parameters.
    """
    watched = [np.empty(0)]
    score = cell.scores[:, list(study.metrics).index(deciding_metric(study))]
    if scored := np.isfinite(score).any():
        watched.append(_of_means(score[:, None]))
    found = of_interest(study, cell)
    if found is not None and (study.settings.get("parameters") or not scored):
        error, covered, _ = errors(found, study.settings["level"])
        rejected = np.nan_to_num(rejections(study, cell, found))[:, tested(found)]
        watched += [_of_means(error), _of_shares(covered), _of_shares(rejected)]
    return np.concatenate(watched)


def _of_means(values: Floats) -> Floats:
    found = average(np.where(np.isfinite(values), values, np.nan))
    return np.nan_to_num(found.se[found.used > 0], nan=np.inf)


def _of_shares(values: Floats) -> Floats:
    """Add two successes and two failures, or a run with no failure would seem to have no error."""
    used = (~np.isnan(values)).sum(axis=0)
    share = (np.nansum(values, axis=0) + 2) / (used + 4)
    return np.sqrt(share * (1 - share) / used.clip(1))[used > 0]
