"""Each fit's estimates, and which of them can be used."""

import re

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.analysis.averages import normal_quantile
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.scenarios import KEYS, completed, keys
from ordbench.status import DIVERGED, NOT_CONVERGED, NOT_REPORTED, REASONS
from ordbench.stored import CellFits, Parameters, StoredStudy

SLOPE = re.compile(r"coef\[(?:\d+,)?(\d+)\]")  # its group is the feature's position


def usable(found: Parameters, values: Floats) -> Floats:
    """Blank the values of each parameter that a fit did not estimate."""
    return np.where(found.missing == 0, values, np.nan)


def diverged(found: Parameters) -> Array:
    return found.missing == REASONS.index(DIVERGED)


def limits(found: Parameters, level: float) -> tuple[Floats, Floats]:
    """Give each fit's interval: the method's own where it gave one, and otherwise Wald's."""
    own = ~np.isnan(found.low) & ~np.isnan(found.high)
    with np.errstate(invalid="ignore"):
        half = normal_quantile(level) * found.se
        low = np.where(own, found.low, found.estimate - half)
        high = np.where(own, found.high, found.estimate + half)
    return usable(found, low), usable(found, high)


def features(study: StoredStudy, dataset: str, names: Array) -> Array:
    """Give the feature that each slope belongs to. Other parameters have none."""
    named = study.datasets[dataset].features

    def feature(name: str) -> str:
        if not (slope := SLOPE.fullmatch(name)):
            return ""
        j = int(slope[1])
        return named[j] if named and j < len(named) else f"x{j}"

    return np.array([feature(name) for name in names], object)


def lost_entirely(study: StoredStudy, cell: CellFits) -> bool:
    """Whether a cell that might have had estimates must be shown as having none."""
    real = study.datasets[cell.dataset].real
    return study.methods[cell.method].estimates and not real and not completed(cell)


def estimates(study: StoredStudy) -> Frame:
    def block(cell: CellFits, found: Parameters) -> Rows:
        given = found.missing != REASONS.index(NOT_REPORTED)
        fit, parameter = given.nonzero()
        unfinished = diverged(found) | (found.missing == REASONS.index(NOT_CONVERGED))
        return keys(cell) | {
            "seed": cell.columns["seed"][fit],
            "parameter": found.names[parameter],
            "feature": features(study, cell.dataset, found.names)[parameter],
            "truth": found.truth[given],
            **{name: usable(found, getattr(found, name))[given] for name in reported},
            "status": cell.columns["status"][fit],
            "missing": np.array(REASONS, object)[found.missing[given]],
            "stopped_at": np.where(unfinished, found.estimate, np.nan)[given],
        }

    reported = ["estimate", "se", "low", "high", "p"]
    blocks = (block(cell, cell.parameters) for cell in study.cells if cell.parameters is not None)
    first, last = ["seed", "parameter", "feature", "truth"], ["status", "missing", "stopped_at"]
    return frame(blocks, [*KEYS, *first, *reported, *last])
