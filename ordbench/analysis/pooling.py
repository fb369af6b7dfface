"""Recovery in brief: many slopes together, cutpoints together, and anything else alone.

Methods are set side by side only on the parameters that all of them estimate.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Floats
from ordbench.analysis.averages import average
from ordbench.analysis.estimates import SLOPE, TREATMENT, diverged, features, is_cutpoint, subset
from ordbench.analysis.recovery import errors, median, with_truth
from ordbench.analysis.scenarios import Scenario
from ordbench.stored import CellFits, Parameters

SLOPES, CUTPOINTS = "slopes", "cutpoints"
FEW_FEATURES = 3  # up to this many, each feature's slope stands alone


class Measure(NamedTuple):
    value: float
    mcse: float
    used: int  # fits, for the parameter that has fewest


class Pooled(NamedTuple):
    """One method's recovery of one group of parameters.

    With several parameters, `bias` and `median_error` count away from zero as positive, so that
    slopes of opposite signs do not cancel.
    """

    cell: CellFits
    group: str  # SLOPES, CUTPOINTS, or the name of an estimand or a feature
    parameters: list[str]
    bias: Measure
    rmse: Measure
    coverage: Measure
    median_error: Measure
    diverged: float  # the share of estimates


def pooled(scenario: Scenario) -> list[Pooled]:
    """Summarise a scenario: any treatment first, then estimands, slopes and cutpoints."""
    known = [(cell, found) for cell in scenario.cells if (found := with_truth(cell)) is not None]
    every = {name for _, found in known for name in found.names}
    targets = [[_target(name, every) for name in found.names] for _, found in known]
    group_of = _groups(scenario, list(dict.fromkeys(name for names in targets for name in names)))
    rows = []
    for group in dict.fromkeys(group_of.values()):
        own = [{name for name in names if group_of[name] == group} for names in targets]
        common = set.intersection(*filter(None, own))
        for (cell, found), names in zip(known, targets, strict=True):
            if kept := [j for j, name in enumerate(names) if name in common]:
                level = scenario.study.settings["level"]
                rows.append(pool(cell, group, [names[j] for j in kept], subset(found, kept), level))
    return rows


def _target(name: str, every: set[str]) -> str:
    """Name what is estimated. Where the true slopes are parallel, coef[k,j] estimates coef[j]."""
    slope = SLOPE.fullmatch(name)
    return f"coef[{slope[1]}]" if slope and f"coef[{slope[1]}]" in every else name


def _groups(scenario: Scenario, names: list[str]) -> dict[str, str]:
    """Give each parameter's group, in the order in which the groups are shown."""
    columns = features(scenario.study, scenario.dataset, np.array(names, object))
    apart = set(columns) - {""}
    if len(apart) > FEW_FEATURES:
        apart = {TREATMENT, *(scenario.study.settings.get("parameters") or ())}

    def ranked(name: str, feature: str) -> tuple[int, str]:
        if not feature:
            return (4, CUTPOINTS) if is_cutpoint(name) else (1, name)
        return (2 * (feature != TREATMENT), feature) if feature in apart else (3, SLOPES)

    found = sorted(zip(names, map(ranked, names, columns), strict=True), key=lambda x: x[1][0])
    return {name: group for name, (_, group) in found}


def pool(cell: CellFits, group: str, names: list[str], found: Parameters, level: float) -> Pooled:
    error, covered, signed = errors(found, level)
    repeats = Counter(names)
    weights = np.array([1 / repeats[name] for name in names])
    outward = np.where(found.truth < 0, -1, 1) if len(repeats) > 1 else 1
    with np.errstate(all="ignore"):
        mse = mean_of_means(error**2, weights)
        root = mse.value**0.5
        bias = mean_of_means(error * outward, weights)
        middle, mcse = median((signed * outward).ravel())
    return Pooled(
        cell,
        group,
        list(repeats),
        bias,
        Measure(root, mse.mcse / (2 * root) if root else 0.0, mse.used),
        mean_of_means(covered, weights),
        # At worst, one fit's estimates move together, and count as one.
        Measure(middle, mcse * len(names) ** 0.5, int((~np.isnan(signed)).sum(axis=0).min())),
        float(diverged(found).mean()),
    )


def mean_of_means(values: Floats, weights: Floats) -> Measure:
    """Average the columns' means. The error allows for the correlation within a fit."""
    each = average(values)
    fits, used = len(values), int(each.used.min())
    if not used:
        return Measure(np.nan, np.nan, 0)
    weights = weights / weights.sum()
    influence = np.nansum((values - each.mean) * (weights * fits / each.used), axis=1)
    mcse = float(average(influence).se) if used > 1 else np.nan
    return Measure(float(each.mean @ weights), mcse, used)
