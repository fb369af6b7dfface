"""Every measure of the parameters that a study is about, in the form that reports show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Floats
from ordbench.analysis.averages import interval, wilson
from ordbench.analysis.estimates import (
    SLOPE,
    diverged,
    features,
    has_treatment,
    is_cutpoint,
    label_of,
    of_interest,
    subset,
)
from ordbench.analysis.frames import Frame, frame
from ordbench.analysis.pooling import FEW_FEATURES, SLOPES, Measure, mean_of_means, pool
from ordbench.analysis.power import kinds, rejections, tested
from ordbench.analysis.recovery import true_values
from ordbench.analysis.scenarios import KEYS, Scenario, deciding_metric, keys, scenarios
from ordbench.links import critical_value
from ordbench.stored import CellFits, Parameters, StoredStudy

NULL_SLOPES = "null slopes"
MOST_SLOPES = 24  # of one method, that are shown one by one
MEASURES = ("rejection", "bias", "relative_bias", "rmse", "coverage", "median_error", "diverged")
SHARES = ("rejection", "coverage", "diverged")


class Effect(NamedTuple):
    """One method's results, in one scenario, for one parameter or for many slopes together."""

    cell: CellFits
    subject: str  # a feature, an estimand, SLOPES or NULL_SLOPES
    name: str  # the subject, with "[k]" for a slope at cutpoint k
    found: Parameters
    truth: float  # for many slopes, their mean size
    kind: str  # what its rejection rate measures
    measures: dict[str, Measure]  # those of MEASURES that apply

    @property
    def diverged(self) -> float:
        return self.measures["diverged"].value if "diverged" in self.measures else 0.0

    @property
    def pooled(self) -> bool:
        return len(self.found.names) > 1


class Value(NamedTuple):
    """One measure of an effect, or a mean score, which has no subject or name."""

    cell: CellFits
    subject: str
    name: str
    value: float
    mcse: float
    low: float
    high: float
    used: int


def about_estimates(study: StoredStudy) -> bool:
    """Whether a study is about its estimates and tests, rather than its predictions."""
    settings = study.settings
    if not settings["test_size"] or settings.get("power") or settings.get("parameters"):
        return True
    with_estimands = {
        cell.dataset
        for cell in study.cells
        if cell.parameters is not None
        and not all(SLOPE.fullmatch(name) or is_cutpoint(name) for name in cell.parameters.names)
    }
    return all(has_treatment(study, each) or each in with_estimands for each in study.datasets)


def effects(study: StoredStudy) -> list[Effect]:
    return [effect for each in scenarios(study) for effect in _of_scenario(each)]


def _of_scenario(scenario: Scenario) -> Iterator[Effect]:
    study = scenario.study
    known = [
        (cell, found, features(study, cell.dataset, found.names))
        for cell in scenario.cells
        if (found := of_interest(study, cell)) is not None
    ]
    many = not study.settings.get("parameters") and any(
        len(set(columns) - {""}) > FEW_FEATURES or (columns != "").sum() > MOST_SLOPES
        for _, _, columns in known
    )
    # Slopes are pooled only over the features whose true slope every such method estimates.
    own = [set(columns[~np.isnan(true_values(found))]) - {""} for _, found, columns in known]
    common = set.intersection(*filter(None, own)) if any(own) else set()
    for cell, found, columns in known:
        found_here = [
            _effect(study, cell, columns[j] or name, subset(found, [j]))
            for j, name in enumerate(found.names)
            if not (many and columns[j])
        ]
        sizes = np.where([each in common for each in columns], np.abs(true_values(found)), np.nan)
        for subject, which in ((SLOPES, sizes > 0), (NULL_SLOPES, sizes == 0)) if many else ():
            if which.any():
                found_here.append(_effect(study, cell, subject, subset(found, which)))
        yield from (each for each in found_here if each.measures)


def _effect(study: StoredStudy, cell: CellFits, subject: str, found: Parameters) -> Effect:
    names, truth, measures = list(found.names), true_values(found), {}
    weights = np.ones(len(names))
    if tested(found).any():
        rejected = np.nan_to_num(rejections(study, cell, found))
        measures["rejection"] = mean_of_means(rejected, weights)
    if not np.isnan(truth).any():
        pooled = pool(cell, subject, names, found, study.settings["level"])._asdict()
        del pooled["diverged"]  # a bare share, which is given its error below
        if truth.all():
            with np.errstate(all="ignore"):
                ratios = np.where(found.missing == 0, found.estimate / found.truth - 1, np.nan)
                pooled["relative_bias"] = mean_of_means(ratios, weights)
        measures |= {
            name: pooled[name] for name in MEASURES if name in pooled and pooled[name].used
        }
    if (endless := diverged(found)).any():
        measures["diverged"] = mean_of_means(endless.astype(float), weights)
    for name in measures.keys() & SHARES if len(names) == 1 else ():
        share, _, used = measures[name]
        measures[name] = Measure(share, (share * (1 - share) / used) ** 0.5, used)
    return Effect(
        cell,
        subject,
        label_of(study, cell.dataset, names[0]) if len(names) == 1 else subject,
        found,
        float(truth[0] if len(names) == 1 else np.abs(truth).mean()),
        kinds(study, cell, found)[0],
        measures,
    )


def values(study: StoredStudy, found: list[Effect], measure: str) -> list[Value]:
    """Give one of MEASURES from these effects, or else each cell's mean of that metric."""
    level = study.settings["level"]
    if measure not in MEASURES:
        return [value for each in scenarios(study) for value in _scores(each, measure)]
    rows = []
    for each in found:
        if measure in each.measures:
            value, mcse, used = each.measures[measure]
            half = critical_value(level) * mcse
            limits: Floats = np.array([value - half, value + half])
            if measure in SHARES and not each.pooled:
                limits = np.array(wilson(np.array(value), np.array(used), level))
            rows.append(Value(*each[:3], value, mcse, limits[0], limits[1], used))
    return rows


def _scores(scenario: Scenario, metric: str) -> Iterator[Value]:
    found = interval(scenario.mean(scenario.scores(metric)), scenario.study.settings["level"])
    for i, cell in enumerate(scenario.cells):
        if found.used[i]:
            mean, se, low, high = (float(each[i]) for each in found[:4])
            yield Value(cell, "", "", mean, se, low, high, int(found.used[i]))


def paper(study: StoredStudy, measures: Sequence[str] = ()) -> Frame:
    """Give the figures behind the paper-sized tables, one to a row."""
    found = effects(study)
    rows = (
        keys(each.cell) | each._asdict() | {"parameter": each.name, "measure": measure}
        for measure in measures or (*MEASURES, deciding_metric(study))
        for each in values(study, found, measure)
    )
    return frame(rows, [*KEYS, "parameter", "measure", "value", "mcse", "used"])
