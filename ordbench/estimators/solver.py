"""Runs the kernel's Newton driver on one model, and works out how the fit ended."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Floats
from ordbench._kernel import kernel
from ordbench.estimators import separation, starts
from ordbench.status import NOT_CONVERGED, OK, SEPARATED

# Cauchy tails need margins about this much wider than logistic ones to be as sure.
CAUCHY_STRETCH = 1e3


class Settings(NamedTuple):
    link: str
    alpha: float
    tol: float
    max_iter: int
    standard_errors: bool
    family: str = "cumulative"
    penalize_cutpoints: bool = False


class Solution(NamedTuple):
    coef: Floats
    cutpoints: Floats
    coef_se: Floats
    cutpoints_se: Floats
    loglik: float
    n_iter: int
    status: str
    dropped: list[int]
    divergence: separation.Divergence | None
    trace: bytes


class _Attempt(NamedTuple):
    model: kernel.Model
    settled: bool  # whether the parameters that have a limit have reached it
    divergence: separation.Divergence | None = None


def solve(rows: kernel.Rows, target: Sequence[int], settings: Settings) -> Solution:
    """Fit the model in which class k of `rows` has rank `target[k]`."""
    model, settled, divergence = _best_attempt(rows, target, settings)
    coef, cutpoints = model.estimates()
    if settings.standard_errors and settled:
        coef_se, cutpoints_se = model.standard_errors()
    else:
        coef_se, cutpoints_se = np.full_like(coef, np.nan), np.full_like(cutpoints, np.nan)
    if divergence:
        coef_se[divergence.slopes] = cutpoints_se[divergence.cutpoints] = np.nan
    status = SEPARATED if divergence else OK if settled else NOT_CONVERGED
    loglik, n_iter, dropped = model.loglik, max(model.n_iter, 1), model.dropped
    return Solution(
        coef,
        cutpoints,
        coef_se,
        cutpoints_se,
        loglik,
        n_iter,
        status,
        dropped,
        divergence,
        model.trace,
    )


def penalty(rows: kernel.Rows, target: Sequence[int], settings: Settings) -> kernel.Penalty:
    if not (settings.penalize_cutpoints and settings.alpha):
        return kernel.Penalty(settings.alpha)
    p, m = rows.p, max(target)
    ends = np.repeat([1, p], [p, m]).cumsum()
    weights, cutpoint = np.repeat([1.0, 0.0], [p, m * p]), np.r_[[-1] * p, :m]
    index = np.tile(np.arange(p), m + 1)
    return kernel.ContrastPenalty(settings.alpha, ends, index, weights, cutpoint, True)


def _best_attempt(rows: kernel.Rows, target: Sequence[int], settings: Settings) -> _Attempt:
    link, alpha = settings.link, settings.alpha

    def run(start: starts.Start | None = None, finite: bool = False) -> tuple[kernel.Model, str]:
        model = kernel.Model(rows, target, settings.family, link, penalty(rows, target, settings))
        limits = settings.tol, settings.max_iter
        return model, model.fit(*limits, start, finite, settings.standard_errors)

    # Separation does not depend on the link, and is easiest to see under logit. Cauchit
    # would crawl along its flat tails, so there logit goes first.
    logit = _fit_logit(rows, target) if link == "cauchit" and not alpha else None
    if logit and logit[1] == "perfect":
        coef, cutpoints = logit[0].estimates()
        model, outcome = run((CAUCHY_STRETCH * coef, CAUCHY_STRETCH * cutpoints))
    else:
        model, outcome = run()
    if outcome != "converged" and not alpha:
        if outcome == "perfect" or (link == "logit" and outcome == "flat"):
            logit = model, outcome
        divergence = separation.diagnose(rows, target, *(logit or _fit_logit(rows, target)))
        if divergence:
            return _Attempt(model, outcome != "unfinished", divergence)

    best = _Attempt(model, outcome == "converged")
    others = starts.for_cauchit(rows, target) if link == "cauchit" else []
    if outcome == "flat":  # the optimum is finite but nearly flat, or a far outlier hides it
        others += [model.estimates(), starts.without_outliers(rows, target, link)]
    for start in others:
        model, outcome = run(start, finite=True)
        to_beat = best.model.penalised_loglik
        margin = 1e-11 * abs(to_beat) * (1 if best.settled else -1)
        if outcome != "unfinished" and not model.penalised_loglik < to_beat + margin:
            best = _Attempt(model, True)
    return best


def _fit_logit(rows: kernel.Rows, target: Sequence[int]) -> tuple[kernel.Model, str]:
    model = kernel.Model(rows, target, "cumulative", "logit")
    return model, model.fit(1e-6, 200)
