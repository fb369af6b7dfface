"""Each fit's estimates, and which of them can be used."""

import re

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.scenarios import KEYS, completed, keys
from ordbench.exceptions import unknown
from ordbench.links import critical_value
from ordbench.status import DIVERGED, NOT_CONVERGED, NOT_REPORTED, REASONS
from ordbench.stored import CellFits, Parameters, StoredStudy

SLOPE = re.compile(r"coef\[(?:\d+,)?(\d+)\]")  # its group is the feature's position
TREATMENT = "treatment"  # the name of the feature that a trial is about


def usable(found: Parameters, values: Floats) -> Floats:
    """Blank the values of each parameter that a fit did not estimate."""
    return np.where(found.missing == 0, values, np.nan)


def diverged(found: Parameters) -> Array:
    return found.missing == REASONS.index(DIVERGED)


def own(found: Parameters, values: Floats) -> Floats:
    """Blank a method's own limits or p-values where they cannot be used.

    They stand where the estimate diverged, as a likelihood-ratio test and its interval do.
    """
    return np.where((found.missing == 0) | diverged(found), values, np.nan)


def answered(found: Parameters) -> Array:
    """Mark the parameters about which some fit says something."""
    return np.logical_or.reduce(~np.isnan(found.estimate) | ~np.isnan(found.p) | diverged(found))


def subset(found: Parameters, which: Array | list[int]) -> Parameters:
    return Parameters(*(each[..., which] for each in found))


def limits(found: Parameters, level: float) -> tuple[Floats, Floats]:
    """Give each fit's interval: the method's own where it gave one, and otherwise Wald's."""
    given = ~np.isnan(found.low) & ~np.isnan(found.high)
    with np.errstate(invalid="ignore"):
        half = usable(found, critical_value(level) * found.se)
        low = np.where(given, own(found, found.low), found.estimate - half)
        high = np.where(given, own(found, found.high), found.estimate + half)
    return low, high


def features(study: StoredStudy, dataset: str, names: Array) -> Array:
    """Give the feature that each slope belongs to. Other parameters have none."""
    named = study.datasets[dataset].features

    def feature(name: str) -> str:
        if not (slope := SLOPE.fullmatch(name)):
            return ""
        j = int(slope[1])
        return named[j] if named and j < len(named) else f"x{j}"

    return np.array([feature(name) for name in names], object)


def label_of(study: StoredStudy, dataset: str, name: str) -> str:
    """Name a slope by its feature, with "[k]" if it is at cutpoint k. Other names stand."""
    (feature,) = features(study, dataset, np.array([name], object))
    cutpoint, comma, _ = name.removeprefix("coef[").partition(",")
    return feature + f"[{cutpoint}]" * bool(comma) if feature else name


def is_cutpoint(name: str) -> bool:
    return name.startswith("cutpoint[")


def has_treatment(study: StoredStudy, dataset: str) -> bool:
    return TREATMENT in (study.datasets[dataset].features or ())


def of_interest(study: StoredStudy, cell: CellFits) -> Parameters | None:
    """Keep the parameters that a study is about, of those that the cell's method answers.

    They are the study's `parameters`. By default they are the estimands and the slopes, of which
    only the treatment's count where there is a treatment.
    """
    if (found := cell.parameters) is None:
        return None
    pairs = zip(found.names, features(study, cell.dataset, found.names), strict=True)
    if wanted := study.settings.get("parameters"):
        keep = [name in wanted or feature in wanted for name, feature in pairs]
    elif has_treatment(study, cell.dataset):
        keep = [not is_cutpoint(name) and feature in ("", TREATMENT) for name, feature in pairs]
    else:
        keep = [not is_cutpoint(name) for name in found.names]
    found = subset(found, np.array(keep, bool))
    return subset(found, kept) if (kept := answered(found)).any() else None


def check_parameter_names(study: StoredStudy) -> None:
    """Refuse a name in the study's `parameters` that no method has."""
    known = dict.fromkeys(
        name
        for cell in study.cells
        if cell.parameters is not None
        for names in [cell.parameters.names[answered(cell.parameters)]]
        for name in (*features(study, cell.dataset, names), *names)
        if name
    )
    for name in study.settings.get("parameters") or ():
        if known and name not in known:
            raise unknown("parameter", name, known)


def lost_entirely(study: StoredStudy, cell: CellFits) -> bool:
    """Whether a cell that might have had estimates must be shown as having none."""
    real = study.datasets[cell.dataset].real
    return study.methods[cell.method].estimates and not real and not completed(cell)


def estimates(study: StoredStudy) -> Frame:
    def block(cell: CellFits, found: Parameters) -> Rows:
        given = found.missing != REASONS.index(NOT_REPORTED)
        # A method may give only some slopes. No reason is then needed for the lack of the others.
        fitted = np.isfinite(cell.columns["fit_seconds"])
        given &= answered(found) | given[fitted].all(axis=0)
        fit, parameter = given.nonzero()
        unfinished = diverged(found) | (found.missing == REASONS.index(NOT_CONVERGED))
        return keys(cell) | {
            "seed": cell.columns["seed"][fit],
            "parameter": found.names[parameter],
            "feature": features(study, cell.dataset, found.names)[parameter],
            "truth": found.truth[given],
            **{name: usable(found, getattr(found, name))[given] for name in reported[:2]},
            **{name: own(found, getattr(found, name))[given] for name in reported[2:]},
            "status": cell.columns["status"][fit],
            "missing": np.array(REASONS, object)[found.missing[given]],
            "stopped_at": np.where(unfinished, found.estimate, np.nan)[given],
        }

    reported = ["estimate", "se", "low", "high", "p"]
    blocks = (block(cell, cell.parameters) for cell in study.cells if cell.parameters is not None)
    first, last = ["seed", "parameter", "feature", "truth"], ["status", "missing", "stopped_at"]
    return frame(blocks, [*KEYS, *first, *reported, *last])
