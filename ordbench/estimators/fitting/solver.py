"""Runs the kernel on one model, and works out how the fit ended."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ordbench._kernel import kernel
from ordbench.estimators.fitting import (
    conditioning,
    firth,
    hessian_free,
    nonparallel,
    row_space,
    separation,
    starts,
)
from ordbench.estimators.fitting.covariance import model_covariance, robust_covariance
from ordbench.estimators.fitting.penalties import penalty
from ordbench.estimators.fitting.solution import Divergence, Settings, Solution, Start
from ordbench.estimators.matrices import take_columns
from ordbench.status import NOT_CONVERGED, OK, SEPARATED

# Cauchy tails need margins about this much wider than logistic ones to be as sure.
CAUCHY_STRETCH = 1e3
# A standard error's relative error is about 1e-16 over the smallest relative pivot. Estimates
# bear far worse, since each step corrects the last.
ACCURATE_PIVOT = 1e-7
USABLE_PIVOT = 1e-11
MOST_CHANGES_OF_BASIS = 4  # each gains up to 16 digits
# A scale model's parameter has no estimate if its standard error is this many latent units.
UNBOUNDED_ERROR = 1e3


class _Attempt(NamedTuple):
    model: kernel.Model
    settled: bool  # whether the parameters that have a limit have reached it
    divergence: Divergence | None = None


def solve(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, start: Start | None = None
) -> Solution:
    """Fit the model in which class k of `rows` has rank `target[k]`."""
    n_slopes = rows.p + (max(target) - 1) * rows.n_nonparallel
    route = _by_newton if n_slopes < hessian_free.FEWEST_SLOPES else _by_cheapest
    solution = route(rows, target, settings, start)
    # A sparse table has empty columns as a matter of course, and a penalty makes their slopes 0.
    if settings.alpha and not isinstance(rows.X, np.ndarray):
        return solution._replace(dropped=[])
    return solution


def _by_cheapest(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, start: Start | None
) -> Solution:
    m = max(target)
    reducible, trace, first = row_space.applies(rows, m, settings), b"", None
    # The row space is the way to standard errors, and to a non-convex optimum that is confirmed.
    if not (reducible and (settings.standard_errors or settings.link == "cauchit")):
        if start is None and reducible:
            tighter = settings._replace(tol=settings.tol / 100)
            start = row_space.estimate(rows, m, tighter, partial(_estimates, target))
        elif start is None and settings.link == "cauchit":
            start = starts.for_cauchit(rows, target, settings, None)
        if first := hessian_free.attempt(rows, target, settings, start, reducible):
            start, trace = first.model.estimates(), first.model.trace
    if first and first.final:
        plain = settings._replace(standard_errors=False)
        solution, trace = describe(rows, first.model, first.settled, None, plain), b""
    elif reducible:
        space = row_space.RowSpace(rows, m, settings)
        solution = space.lifted(solve(space.rows, target, space.settings, space.lowered(start)))
    else:
        solution = _by_newton(rows, target, settings, start)
    return solution._replace(trace=trace + solution.trace)


def _estimates(target: Sequence[int], rows: kernel.Rows, settings: Settings) -> Start:
    return solve(rows, target, settings)[:2]


def _by_newton(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, start: Start | None
) -> Solution:
    attempt = _best_attempt(rows, target, settings, None, start)
    dropped, basis = attempt.model.dropped, None
    enough = ACCURATE_PIVOT if settings.standard_errors or settings.firth else USABLE_PIVOT
    for _ in range(MOST_CHANGES_OF_BASIS):
        model, _, divergence = attempt
        ignored = divergence.slopes if divergence else None
        if divergence and rows.n_scale and basis is None:
            # That verdict rests on large standard errors, which collinear columns give too.
            model = kernel.Model(rows, target, settings.family, settings.link)
            model.fit(settings.tol, 0)
            ignored = np.arange(len(divergence.slopes))[::-1] < rows.n_scale
        if model.smallest_pivot >= enough or (ignored is not None and ignored.all()):
            break
        columns = conditioning.inflated_columns(rows, model, ignored)
        if not len(columns) and (divergence or basis is not None):
            break
        rows, change = conditioning.change_basis(rows, model, columns, settings.penalize_cutpoints)
        basis = change if basis is None else basis @ change
        attempt = _best_attempt(rows, target, settings, basis, None)
    if attempt.model.smallest_pivot < USABLE_PIVOT and not attempt.divergence:
        attempt = attempt._replace(settled=False)

    if settings.firth:
        solution = firth.solve(rows, attempt.model, settings)
    else:
        solution = describe(rows, *attempt, settings)
    if basis is None:
        return solution
    solution = solution._replace(dropped=sorted({*dropped, *solution.dropped}))
    return solution.transformed(basis @ np.concatenate(solution[:2]), basis)


def describe(
    rows: kernel.Rows,
    model: kernel.Model,
    settled: bool,
    divergence: Divergence | None,
    settings: Settings,
) -> Solution:
    """Collect the results of a model that has been fitted."""
    coef, cutpoints = model.estimates()
    with_errors = settings.standard_errors and settled
    if with_errors and not settings.robust:
        coef_se, cutpoints_se = model.standard_errors()
        covariance = partial(model_covariance, model.factors())
    else:
        coef_se, cutpoints_se, covariance = coef * np.nan, cutpoints * np.nan, None
    if divergence:
        coef_se[divergence.slopes] = cutpoints_se[divergence.cutpoints] = np.nan
    status = SEPARATED if divergence else OK if settled else NOT_CONVERGED
    ending = model.loglik, max(model.n_iter, 1), status, model.dropped, divergence, model.trace
    solution = Solution(coef, cutpoints, coef_se, cutpoints_se, *ending, covariance)
    if with_errors and settings.robust:
        return solution.with_covariance(robust_covariance(rows, model, settings.groups))
    return solution


def _best_attempt(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, basis: Any, first: Start | None
) -> _Attempt:
    link, alpha = settings.link, settings.alpha

    def run(start: Start | None = None, finite: bool = False) -> tuple[kernel.Model, str]:
        strength = penalty(rows, max(target), settings, basis) if alpha else None
        model = kernel.Model(rows, target, settings.family, link, strength)
        # Offsets alone can classify every row rightly, which then proves no separation.
        finite = finite or rows.offset is not None
        limits = settings.tol, 0 if settings.firth else settings.max_iter
        return model, model.fit(*limits, start, finite, settings.standard_errors or settings.firth)

    if settings.firth:  # the kernel only finds the start, the rank and the conditioning
        return _Attempt(run()[0], True)

    if link == "cauchit" and first is None:
        first = starts.for_cauchit(rows, target, settings, basis)
    model, outcome = run(first)
    # Separation does not depend on the link, and cauchit only crawls along its flat tails.
    logit = None
    if link == "cauchit" and outcome != "converged" and not alpha:
        logit = _fit_logit(rows, target, settings.family)
        if logit[2] == "perfect":
            coef, cutpoints = logit[1].estimates()
            coef = np.append(coef, np.zeros(rows.n_scale))
            model, outcome = run((CAUCHY_STRETCH * coef, CAUCHY_STRETCH * cutpoints))
    if outcome != "converged" and not alpha:
        if not rows.n_scale and _shows_separation(rows, settings, outcome):
            logit = rows, model, outcome
        divergence = _diagnose(rows, target, settings.family, logit)
        if rows.n_scale:
            divergence = _with_scale(rows, model, outcome, divergence)
        if divergence:
            return _Attempt(model, outcome != "unfinished", divergence)

    best = _Attempt(model, outcome == "converged")
    if outcome == "flat":  # the optimum is finite but nearly flat, or an outlier hides it
        for start in (model.estimates(), starts.without_outliers(rows, target, settings, basis)):
            model, outcome = run(start, finite=True)
            to_beat = best.model.penalised_loglik
            margin = 1e-11 * abs(to_beat) * (1 if best.settled else -1)
            if outcome != "unfinished" and not model.penalised_loglik < to_beat + margin:
                best = _Attempt(model, True)
    return best


_Logit = tuple[kernel.Rows, kernel.Model, str]


def _shows_separation(rows: kernel.Rows, settings: Settings, outcome: str) -> bool:
    """Say whether a fit's own margins serve to diagnose it."""
    return outcome == "perfect" or (
        outcome == "flat"
        and settings.link == "logit"
        and rows.offset is None
        and (rows.n_nonparallel > 0 or settings.family in ("cumulative", "stacked"))
    )


def _fit_logit(rows: kernel.Rows, target: Sequence[int], family: str) -> _Logit:
    """Fit the simplest model that the same directions separate.

    Offsets and scale change no such direction. With parallel slopes, neither does the family.
    """
    if rows.n_scale or rows.offset is not None:
        located = take_columns(rows.X, slice(rows.p - rows.n_scale))
        rows = kernel.make_rows(
            located, rows.ranks, rows.n_classes, rows.weights, None, rows.n_nonparallel
        )
    model = kernel.Model(rows, target, family if rows.n_nonparallel else "cumulative", "logit")
    return rows, model, model.fit(1e-6, 200)


def _diagnose(
    rows: kernel.Rows, target: Sequence[int], family: str, logit: _Logit | None
) -> Divergence | None:
    rows, model, outcome = logit or _fit_logit(rows, target, family)
    if rows.n_nonparallel:
        return nonparallel.diagnose(rows, family, model, outcome)
    return separation.diagnose(rows, target, model, outcome)


def _with_scale(
    rows: kernel.Rows, model: kernel.Model, outcome: str, located: Divergence | None
) -> Divergence | None:
    """Add what diverges through the scale, which no linear programme can find."""
    slopes, cutpoints = model.standard_errors()
    centre, scale = rows.units
    columns = conditioning.slope_columns(rows, len(cutpoints))
    limit = UNBOUNDED_ERROR if outcome != "unfinished" else np.inf
    unbounded = slopes * scale[columns] > limit
    loose = cutpoints > limit * (1 + np.abs(centre / scale).sum())
    if outcome == "perfect":
        unbounded[:], loose[:] = True, True
    if located:
        unbounded[: len(located.slopes)] |= located.slopes
        loose |= located.cutpoints
    if not unbounded.any():
        return None
    blamed = located.columns if located else np.flatnonzero(unbounded).tolist()
    return Divergence(unbounded, loose, blamed, outcome == "perfect")
