"""Runs the kernel's Newton driver on one model, and works out how the fit ended."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Floats
from ordbench._kernel import kernel
from ordbench.estimators import separation, starts


class Settings(NamedTuple):
    link: str
    alpha: float
    tol: float
    max_iter: int
    standard_errors: bool
    stacked: bool = False
    penalize_cutpoints: bool = False


class Solution(NamedTuple):
    coef: Floats
    cutpoints: Floats
    coef_se: Floats
    cutpoints_se: Floats
    loglik: float
    n_iter: int
    status: str  # ok, separated or not_converged
    dropped: list[int]
    divergence: separation.Divergence | None


class _Attempt(NamedTuple):
    newton: kernel.Newton
    converged: bool
    divergence: separation.Divergence | None = None


def solve(rows: kernel.Rows, target: Sequence[int], settings: Settings) -> Solution:
    """Fit the model in which class k of `rows` has rank `target[k]`."""
    newton, converged, divergence = _best_attempt(rows, target, settings)
    coef, cutpoints = newton.estimates()
    if settings.standard_errors and (converged or divergence):
        coef_se, cutpoints_se = newton.standard_errors()
    else:
        coef_se, cutpoints_se = np.full_like(coef, np.nan), np.full_like(cutpoints, np.nan)
    if divergence:
        coef_se[divergence.slopes] = cutpoints_se[divergence.cutpoints] = np.nan
    status = "separated" if divergence else "ok" if converged else "not_converged"
    loglik, n_iter, dropped = newton.loglik, max(newton.n_iter, 1), newton.dropped
    return Solution(
        coef, cutpoints, coef_se, cutpoints_se, loglik, n_iter, status, dropped, divergence
    )


def _best_attempt(rows: kernel.Rows, target: Sequence[int], settings: Settings) -> _Attempt:
    def run(start: starts.Start | None = None) -> tuple[kernel.Newton, str]:
        newton = kernel.Newton(
            rows,
            target,
            settings.link,
            settings.stacked,
            settings.alpha,
            settings.penalize_cutpoints,
        )
        return newton, newton.fit(settings.tol, settings.max_iter, start, start is not None)

    newton, outcome = run()
    best = _Attempt(newton, outcome == "converged")
    others: list[starts.Start] = []
    if outcome == "perfect":
        return _Attempt(newton, False, separation.complete(rows, target, newton))
    if not best.converged:
        if settings.alpha == 0:
            divergence = separation.diagnose(rows, target, newton, settings.link)
            if divergence:
                return _Attempt(newton, False, divergence)
        if outcome == "flat":
            # The optimum is finite but nearly flat, or a far outlier hides it.
            others = [newton.estimates(), starts.without_outliers(rows, target, settings.link)]
    if settings.link == "cauchit":
        others += starts.for_cauchit(rows, target)
    for start in others:
        newton, outcome = run(start)
        if outcome != "unfinished":
            to_beat = best.newton.penalised_loglik
            margin = 1e-11 * abs(to_beat) * (1 if best.converged else -1)
            if newton.penalised_loglik >= to_beat + margin:
                best = _Attempt(newton, True)
    return best
