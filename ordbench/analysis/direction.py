"""Recovery that is free of scale, and so serves any link, and data with no noise."""

import numpy as np

from ordbench.analysis.averages import average, root_mean
from ordbench.analysis.estimates import lost_entirely
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.scenarios import KEYS, attempted, keys
from ordbench.status import NOT_CONVERGED
from ordbench.stored import CellFits, StoredStudy


def angles(study: StoredStudy, cell: CellFits) -> Rows | None:
    """Give a cell's row of `direction`."""
    if cell.direction is None and not lost_entirely(study, cell):
        return None
    values = np.full((attempted(cell), 2), np.nan) if cell.direction is None else cell.direction
    values = np.where((cell.columns["status"] == NOT_CONVERGED)[:, None], np.nan, values)
    angle, (rmse, rmse_mcse) = average(values[:, 0]), root_mean(values[:, 1])
    return keys(cell) | {
        "angle": float(angle.mean),
        "angle_mcse": float(angle.se),
        "cutpoint_rmse": float(rmse),
        "cutpoint_rmse_mcse": float(rmse_mcse),
        "used": int(angle.used),
        "cutpoint_used": int((~np.isnan(values[:, 1])).sum()),
        "attempted": attempted(cell),
    }


def direction(study: StoredStudy) -> Frame:
    measures = ["angle", "angle_mcse", "cutpoint_rmse", "cutpoint_rmse_mcse"]
    rows = filter(None, (angles(study, cell) for cell in study.cells))
    return frame(rows, [*KEYS, *measures, "used", "cutpoint_used", "attempted"])
