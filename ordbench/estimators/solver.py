"""Runs the kernel's Newton driver on one model, and works out how the fit ended."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Floats
from ordbench._kernel import kernel
from ordbench.estimators import separation, starts

# Cauchy tails need margins about this much wider than logistic ones to be as sure.
CAUCHY_STRETCH = 1e3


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
    settled: bool  # whether the parameters that have a limit have reached it
    divergence: separation.Divergence | None = None


def solve(rows: kernel.Rows, target: Sequence[int], settings: Settings) -> Solution:
    """Fit the model in which class k of `rows` has rank `target[k]`."""
    newton, settled, divergence = _best_attempt(rows, target, settings)
    coef, cutpoints = newton.estimates()
    if settings.standard_errors and settled:
        coef_se, cutpoints_se = newton.standard_errors()
    else:
        coef_se, cutpoints_se = np.full_like(coef, np.nan), np.full_like(cutpoints, np.nan)
    if divergence:
        coef_se[divergence.slopes] = cutpoints_se[divergence.cutpoints] = np.nan
    status = "separated" if divergence else "ok" if settled else "not_converged"
    loglik, n_iter, dropped = newton.loglik, max(newton.n_iter, 1), newton.dropped
    return Solution(
        coef, cutpoints, coef_se, cutpoints_se, loglik, n_iter, status, dropped, divergence
    )


def _best_attempt(rows: kernel.Rows, target: Sequence[int], settings: Settings) -> _Attempt:
    link, stacked, alpha = settings.link, settings.stacked, settings.alpha

    def run(start: starts.Start | None = None, finite: bool = False) -> tuple[kernel.Newton, str]:
        newton = kernel.Newton(rows, target, link, stacked, alpha, settings.penalize_cutpoints)
        limits = settings.tol, settings.max_iter
        return newton, newton.fit(*limits, start, finite, settings.standard_errors)

    # Separation does not depend on the link, and is easiest to see under logit. Cauchit
    # would crawl along its flat tails, so there logit goes first.
    logit = _fit_logit(rows, target) if link == "cauchit" and not alpha else None
    if logit and logit[1] == "perfect":
        coef, cutpoints = logit[0].estimates()
        newton, outcome = run((CAUCHY_STRETCH * coef, CAUCHY_STRETCH * cutpoints))
    else:
        newton, outcome = run()
    if outcome != "converged" and not alpha:
        if outcome == "perfect" or (link == "logit" and outcome == "flat"):
            logit = newton, outcome
        divergence = separation.diagnose(rows, target, *(logit or _fit_logit(rows, target)))
        if divergence:
            return _Attempt(newton, outcome != "unfinished", divergence)

    best = _Attempt(newton, outcome == "converged")
    others = starts.for_cauchit(rows, target) if link == "cauchit" else []
    if outcome == "flat":  # the optimum is finite but nearly flat, or a far outlier hides it
        others += [newton.estimates(), starts.without_outliers(rows, target, link)]
    for start in others:
        newton, outcome = run(start, finite=True)
        to_beat = best.newton.penalised_loglik
        margin = 1e-11 * abs(to_beat) * (1 if best.settled else -1)
        if outcome != "unfinished" and not newton.penalised_loglik < to_beat + margin:
            best = _Attempt(newton, True)
    return best


def _fit_logit(rows: kernel.Rows, target: Sequence[int]) -> tuple[kernel.Newton, str]:
    newton = kernel.Newton(rows, target, "logit")
    return newton, newton.fit(1e-6, 200)
