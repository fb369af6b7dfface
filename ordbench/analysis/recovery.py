"""How well each parameter is estimated, by the measures of Morris, White and Crowther (2019)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Floats
from ordbench.analysis.averages import average, root_mean, wilson
from ordbench.analysis.estimates import (
    diverged,
    features,
    limits,
    lost_entirely,
    subset,
    usable,
)
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.scenarios import KEYS, attempted, keys
from ordbench.stored import CellFits, Parameters, StoredStudy


class Errors(NamedTuple):
    """Fits × parameters. NaN is where a fit does not count towards a measure."""

    error: Floats
    covered: Floats  # 1 or 0
    signed: Floats  # the error, or ±infinity where the estimate diverged


def with_truth(cell: CellFits) -> Parameters | None:
    """Keep the parameters that a method estimates, and whose true value is known."""
    found = cell.parameters
    if found is None:
        return None
    answered = ~np.isnan(found.estimate) | ~np.isnan(found.low) | diverged(found)
    known = np.logical_or.reduce(~np.isnan(found.truth) & answered)
    return subset(found, known) if known.any() else None


def errors(found: Parameters, level: float) -> Errors:
    low, high = limits(found, level)
    with np.errstate(invalid="ignore"):
        error = usable(found, found.estimate - found.truth)
        endless = np.copysign(np.inf, found.estimate) - found.truth
    unknown = np.isnan(low) | np.isnan(found.truth)
    covered = np.where(unknown, np.nan, (low <= found.truth) & (found.truth <= high))
    return Errors(error, covered, np.where(diverged(found), endless, error))


def true_values(found: Parameters) -> Floats:
    """Give each parameter's true value, or its mean where that varies between replicates."""
    low, high = np.fmin.reduce(found.truth, axis=0), np.fmax.reduce(found.truth, axis=0)
    return np.where(low == high, low, average(found.truth).mean)


def median(values: Floats) -> tuple[float, float]:
    """Give the median of the known values, and its error from the order statistics around it."""
    known = np.sort(values[~np.isnan(values)])
    if not (n := len(known)):
        return np.nan, np.nan
    middle = (known.item((n - 1) // 2) + known.item(n // 2)) / 2
    # The rank of the true median has a standard deviation of √n / 2.
    low = max(round((n - 1) / 2 - n**0.5), 0)
    ranks = n - 1 - 2 * low
    spread = known.item(-1 - low) - known.item(low)
    return middle, spread / ranks * n**0.5 / 2 if ranks else np.nan


def measures(study: StoredStudy, cell: CellFits) -> Rows | None:
    """Give a cell's rows of `recovery`."""
    if (found := with_truth(cell)) is None:
        return None
    level = study.settings["level"]
    error, covered, signed = errors(found, level)
    with np.errstate(all="ignore"):
        variance = np.where(np.isnan(error), np.nan, found.se**2)
        bias, mse, coverage = average(error), average(error**2), average(covered)
        share, medians = coverage.mean, np.array([median(column) for column in signed.T])
        interval = wilson(share, coverage.used, level)
        return keys(cell) | {
            "parameter": found.names,
            "feature": features(study, cell.dataset, found.names),
            "truth": true_values(found),
            "bias": bias.mean,
            "bias_mcse": bias.se,
            **dict(zip(("rmse", "rmse_mcse"), root_mean(error**2), strict=True)),
            "mse": mse.mean,
            "mse_mcse": mse.se,
            "empirical_se": bias.sd,
            "empirical_se_mcse": bias.sd / np.sqrt(2 * (bias.used - 1)),
            **dict(zip(("model_se", "model_se_mcse"), root_mean(variance), strict=True)),
            "coverage": share,
            "coverage_mcse": np.sqrt(share * (1 - share) / coverage.used),
            **dict(zip(("coverage_low", "coverage_high"), interval, strict=True)),
            **dict(zip(("median_error", "median_error_mcse"), medians.T, strict=True)),
            "diverged": diverged(found).mean(axis=0),
            "used": bias.used,
            "model_se_used": (~np.isnan(variance)).sum(axis=0),
            "coverage_used": coverage.used,
            "median_used": (~np.isnan(signed)).sum(axis=0),
            "attempted": attempted(cell),
        }


def recovery(study: StoredStudy) -> Frame:
    counts = ["used", "model_se_used", "coverage_used", "median_used"]

    def blocks() -> Iterator[Rows]:
        for cell in study.cells:
            if rows := measures(study, cell):
                yield rows
            elif lost_entirely(study, cell):
                blank = {"parameter": "all", "feature": "", "attempted": attempted(cell)}
                yield keys(cell) | blank | dict.fromkeys(counts, 0)

    means = ["bias", "rmse", "mse", "empirical_se", "model_se", "coverage"]
    paired = [name + suffix for name in means for suffix in ("", "_mcse")]
    more = ["coverage_low", "coverage_high", "median_error", "median_error_mcse", "diverged"]
    columns = [*KEYS, "parameter", "feature", "truth", *paired, *more, *counts, "attempted"]
    return frame(blocks(), columns)
