"""How often each parameter's test rejects: type I error where its null is true, or else power."""

from collections.abc import Iterator

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.analysis.averages import ROUNDING, wilson
from ordbench.analysis.estimates import (
    diverged,
    features,
    is_cutpoint,
    lost_entirely,
    own,
    subset,
    usable,
)
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.recovery import true_values
from ordbench.analysis.scenarios import KEYS, attempted, keys
from ordbench.links import critical_value
from ordbench.stored import CellFits, Parameters, StoredStudy

POWER, TYPE_I_ERROR, UNKNOWN = "power", "type I error", "rejection rate"


def significance(study: StoredStudy) -> float:
    # Rounded, so that at a level of 0.9 a p-value of exactly 0.1 rejects.
    return round(1 - study.settings["level"], 12)


def nulls(study: StoredStudy, cell: CellFits, found: Parameters) -> Floats:
    stated = study.datasets[cell.dataset].nulls
    return np.array([stated.get(name, 0.0) for name in found.names])


def tested(found: Parameters) -> Array:
    """Mark the parameters that the method tests, or would if their estimates were finite."""
    means = ~np.isnan(found.p) | ~np.isnan(found.se) | ~np.isnan(found.low) | diverged(found)
    return np.logical_or.reduce(means)


def rejections(study: StoredStudy, cell: CellFits, found: Parameters) -> Floats:
    """Give fits × parameters of 1 where the null is rejected, 0 where not, NaN with no answer.

    The method's own p-value decides; without one, Wald's test; without that, its interval.
    """
    null, p = nulls(study, cell, found), own(found, found.p)
    with np.errstate(all="ignore"):
        z = usable(found, np.abs(found.estimate - null) / found.se)
        outside = own(found, np.maximum(found.low - null, null - found.high))
    return np.select(
        [~np.isnan(p), ~np.isnan(z), ~np.isnan(outside)],
        [p <= significance(study), z >= critical_value(study.settings["level"]), outside > 0],
        np.nan,
    )


def kinds(study: StoredStudy, cell: CellFits, found: Parameters) -> Array:
    """Say what each parameter's rejection rate measures."""
    distance = np.fmax.reduce(np.abs(found.truth - nulls(study, cell, found)), axis=0)
    known = np.where(distance <= ROUNDING, TYPE_I_ERROR, POWER)
    return np.where(np.isnan(distance), UNKNOWN, known).astype(object)


def rates(study: StoredStudy, cell: CellFits) -> Rows | None:
    """Give a cell's rows of `power`. A fit that gives no answer does not reject."""
    if (found := cell.parameters) is None:
        return None
    # That a cutpoint is zero is no hypothesis of interest, unless the study names it.
    named = study.settings.get("parameters") or ()
    wanted = np.array([not is_cutpoint(name) or name in named for name in found.names], bool)
    found = subset(found, tested(found) & wanted)
    if not len(found.names):
        return None
    rejected, tried = rejections(study, cell, found), attempted(cell)
    share = np.nansum(rejected, axis=0) / tried
    low, high = wilson(share, np.array(tried), study.settings["level"])
    return keys(cell) | {
        "parameter": found.names,
        "feature": features(study, cell.dataset, found.names),
        "truth": true_values(found),
        "null": nulls(study, cell, found),
        "measures": kinds(study, cell, found),
        "rejection": share,
        "rejection_mcse": np.sqrt(share * (1 - share) / tried),
        "rejection_low": low.clip(0, 1),
        "rejection_high": high.clip(0, 1),
        "used": (~np.isnan(rejected)).sum(axis=0),
        "attempted": tried,
    }


def power(study: StoredStudy) -> Frame:
    def blocks() -> Iterator[Rows]:
        for cell in study.cells:
            if rows := rates(study, cell):
                yield rows
            elif lost_entirely(study, cell):
                blank = {"parameter": "all", "feature": "", "measures": UNKNOWN, "used": 0}
                yield keys(cell) | blank | {"attempted": attempted(cell)}

    shares = [f"rejection{suffix}" for suffix in ("", "_mcse", "_low", "_high")]
    described = ["parameter", "feature", "truth", "null", "measures"]
    return frame(blocks(), [*KEYS, *described, *shares, "used", "attempted"])
