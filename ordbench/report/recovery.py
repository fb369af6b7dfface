"""The tables about parameters. The measures are those of Morris, White and Crowther (2019)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordbench._arrays import Array, Floats
from ordbench.harness.packing import Layout, Unpacked
from ordbench.report.averages import average, frame, root_mean
from ordbench.report.scores import KEYS
from ordbench.report.stored import Cell, StoredStudy

Z = 1.959963984540054  # the normal quantile of a 95% interval


class _Parameters(NamedTuple):
    """A cell's fits down, and its parameters across."""

    names: Array
    estimate: Floats
    se: Floats
    truth: Floats  # NaN where a raw error would mean nothing


def _comparable(layout: Layout) -> bool:
    """Whether each estimated row of slopes has a true one."""
    return 0 < layout.true_rows <= layout.rows


def _parameters(cell: Cell) -> _Parameters:
    columns: dict[str, int] = {}
    filled = []
    for layout, places, found in cell.estimates:
        p, m, rows = layout[:3]
        names = [
            f"coef[{k},{j}]" if rows > 1 else f"coef[{j}]" for k in range(rows) for j in range(p)
        ]
        names += [f"cutpoint[{k}]" for k in range(m)]
        pairs = [(found.coef, found.cutpoints), (found.coef_se, found.cutpoints_se)]
        if layout.same_link and _comparable(layout):
            pairs.append((np.broadcast_to(found.true_coef, found.coef.shape), found.true_cutpoints))
        values = [np.hstack([coef.reshape(len(places), -1), cuts]) for coef, cuts in pairs]
        filled.append((places, [columns.setdefault(name, len(columns)) for name in names], values))
    table = np.full((3, cell.attempted, len(columns)), np.nan)
    for places, across, values in filled:
        table[np.ix_(np.arange(len(values)), places, np.array(across))] = values
    return _Parameters(np.array(list(columns), object), *table)


def estimates(study: StoredStudy) -> pd.DataFrame:
    def block(cell: Cell) -> dict[str, Any]:
        found = _parameters(cell)
        given = ~np.isnan(found.estimate)
        fit, parameter = given.nonzero()
        return cell.keys | {
            "seed": cell.columns["seed"][fit],
            "parameter": found.names[parameter],
            "truth": found.truth[given],
            "estimate": found.estimate[given],
            "se": found.se[given],
            "status": cell.columns["status"][fit],
        }

    columns = [*KEYS, "seed", "parameter", "truth", "estimate", "se", "status"]
    return frame((block(cell) for cell in study.cells if cell.estimates), columns)


def _all_failed(study: StoredStudy, cell: Cell) -> bool:
    """Whether a cell that might have had estimates must be shown as having none."""
    return study.methods[cell.method] and not cell.real and not cell.scored


def recovery(study: StoredStudy) -> pd.DataFrame:
    def blocks() -> Iterator[dict[str, Any]]:
        for cell in study.cells:
            found = _parameters(cell)
            known = ~np.isnan(found.truth).all(axis=0)
            if known.any():
                kept = _Parameters(*(each[..., known] for each in found))
                yield cell.keys | _measures(kept, cell.columns["status"] == "ok")
            elif _all_failed(study, cell):
                yield cell.keys | {"parameter": "all", "used": 0, "attempted": cell.attempted}

    measures = ["bias", "rmse", "mse", "empirical_se", "model_se", "coverage"]
    paired = [name + suffix for name in measures for suffix in ("", "_mcse")]
    last = ["coverage_low", "coverage_high", "used", "attempted"]
    return frame(blocks(), [*KEYS, "parameter", "truth", *paired, *last])


def _measures(found: _Parameters, ok: Array) -> dict[str, Any]:
    with np.errstate(all="ignore"):
        error = np.where(ok[:, None], found.estimate - found.truth, np.nan)
        se = np.where(np.isnan(error), np.nan, found.se)
        bias, mse = average(error), average(error**2)
        covered = average(np.where(np.isnan(se), np.nan, np.abs(error) <= Z * se))
        share, count = covered.mean, covered.used
        middle = (share + Z**2 / (2 * count)) / (1 + Z**2 / count)  # Wilson's interval
        half = (
            Z * np.sqrt(share * (1 - share) / count + (Z / (2 * count)) ** 2) / (1 + Z**2 / count)
        )
        low, high = np.nanmin(found.truth, axis=0), np.nanmax(found.truth, axis=0)
        return {
            "parameter": found.names,
            "truth": np.where(low == high, low, average(found.truth).mean),
            "bias": bias.mean,
            "bias_mcse": bias.mcse,
            **dict(zip(("rmse", "rmse_mcse"), root_mean(error**2), strict=True)),
            "mse": mse.mean,
            "mse_mcse": mse.mcse,
            "empirical_se": bias.sd,
            "empirical_se_mcse": bias.sd / np.sqrt(2 * (bias.used - 1)),
            **dict(zip(("model_se", "model_se_mcse"), root_mean(se**2), strict=True)),
            "coverage": share,
            "coverage_mcse": np.sqrt(share * (1 - share) / count),
            "coverage_low": middle - half,
            "coverage_high": middle + half,
            "used": bias.used,
            "attempted": len(ok),
        }


def direction(study: StoredStudy) -> pd.DataFrame:
    def blocks() -> Iterator[dict[str, Any]]:
        for cell in study.cells:
            usable = [each for each in cell.estimates if _comparable(each[0])]
            if not usable and not _all_failed(study, cell):
                continue
            measures = np.full((cell.attempted, 2), np.nan)
            for _, places, found in usable:
                measures[places] = _scale_free(found)
            measures[cell.columns["status"] == "not_converged"] = np.nan
            angle, (rmse, rmse_mcse) = average(measures[:, 0]), root_mean(measures[:, 1])
            yield cell.keys | {
                "angle": float(angle.mean),
                "angle_mcse": float(angle.mcse),
                "cutpoint_rmse": float(rmse),
                "cutpoint_rmse_mcse": float(rmse_mcse),
                "used": int(angle.used),
                "attempted": cell.attempted,
            }

    measures = ["angle", "angle_mcse", "cutpoint_rmse", "cutpoint_rmse_mcse"]
    return frame(blocks(), [*KEYS, *measures, "used", "attempted"])


def _scale_free(found: Unpacked) -> Floats:
    """Give each fit's angle in degrees, and the mean squared error of its scaled cutpoints."""
    with np.errstate(all="ignore"):
        a, b = (x / np.linalg.norm(x, axis=2, keepdims=True) for x in (found.coef, found.true_coef))
        # Unlike the arc cosine of a dot product, this is accurate near zero.
        angles = 2 * np.arctan2(np.linalg.norm(a - b, axis=2), np.linalg.norm(a + b, axis=2))
        ours = (found.cutpoints - found.centre) / found.spread
        true = (found.true_cutpoints - found.true_centre) / found.true_spread
        return np.column_stack(
            [np.degrees(average(angles.T).mean), ((ours - true) ** 2).mean(axis=1)]
        )
