"""Fits one model by the route that suits its shape and conditioning."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ordbench._kernel import kernel
from ordbench.estimators.fitting import conditioning, firth, hessian_free, row_space, starts
from ordbench.estimators.fitting.attempts import best_attempt
from ordbench.estimators.fitting.covariance import model_covariance, robust_covariance
from ordbench.estimators.fitting.limits import MAX_SLOPES
from ordbench.estimators.fitting.rows import count_slopes
from ordbench.estimators.fitting.solution import Divergence, Settings, Solution, Start
from ordbench.estimators.fitting.subsets import Subset
from ordbench.status import NOT_CONVERGED, OK, SEPARATED

# A standard error's relative error is about 1e-16 over the smallest relative pivot. Estimates
# bear far worse, since each step corrects the last.
ACCURATE_PIVOT = 1e-7
USABLE_PIVOT = 1e-11
SPARE_COLUMNS = 30  # in case some of the leading ones are constant or collinear
MOST_CHANGES_OF_BASIS = 4  # each gains up to 16 digits


def solve(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, start: Start | None = None
) -> Solution:
    """Fit the model in which class k of `rows` has rank `target[k]`."""
    n_slopes = count_slopes(rows, max(target))
    route = _by_newton if n_slopes < hessian_free.FEWEST_SLOPES else _by_cheapest
    if not settings.alpha or isinstance(rows.X, np.ndarray):
        return route(rows, target, settings, start)
    # A sparse table has empty columns as a matter of course, and a penalty makes their slopes 0.
    used = np.flatnonzero(np.bincount(rows.X.indices, minlength=rows.p))
    if n_slopes <= MAX_SLOPES or len(used) > rows.p / 2:
        return route(rows, target, settings, start)._replace(dropped=[])
    some = Subset(rows, max(target), used)
    narrowed = None if start is None else (start[0][some.slopes], start[1])
    return some.widened(solve(some.rows, target, some.settings(settings), narrowed))


def _by_cheapest(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, start: Start | None
) -> Solution:
    if saturated := _by_leading_columns(rows, target, settings):
        return saturated
    m = max(target)
    reducible, trace, first = row_space.applies(rows, m, settings), b"", None
    # The row space is the way to standard errors, and to a non-convex optimum that is confirmed.
    if not (reducible and (settings.standard_errors or settings.link == "cauchit")):
        if start is None and reducible:
            tighter = settings._replace(tol=settings.tol / 100)
            start = row_space.estimate(rows, m, tighter, partial(_estimates, target))
        elif start is None and settings.link == "cauchit":
            start = starts.for_cauchit(rows, target, settings, None)
        if first := hessian_free.advance(rows, target, settings, start, reducible):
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


def _by_leading_columns(
    rows: kernel.Rows, target: Sequence[int], settings: Settings
) -> Solution | None:
    """Fit the first columns alone, if they span all the rows and no penalty keeps the others.

    Those are then collinear, and the classes completely separated.
    """
    width = rows.n + SPARE_COLUMNS
    plain = not (settings.alpha or settings.firth or rows.n_nonparallel or rows.n_scale)
    if not plain or rows.p < 1.25 * width:
        return None
    some = Subset(rows, max(target), np.arange(width))
    solution = _by_newton(some.rows, target, settings._replace(standard_errors=False), None)
    if width - len(solution.dropped) < rows.n - 1:
        return None
    return some.widened(solution)._replace(dropped=[*solution.dropped, *range(width, rows.p)])


def _estimates(target: Sequence[int], rows: kernel.Rows, settings: Settings) -> Start:
    return solve(rows, target, settings)[:2]


def _by_newton(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, start: Start | None
) -> Solution:
    attempt = best_attempt(rows, target, settings, None, start)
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
            enough = ACCURATE_PIVOT
        if model.smallest_pivot >= enough or (ignored is not None and ignored.all()):
            break
        columns = conditioning.inflated_columns(rows, model, ignored)
        if not len(columns) and (divergence or basis is not None):
            break
        rows, change = conditioning.change_basis(rows, model, columns, settings.penalize_cutpoints)
        basis = change if basis is None else basis @ change
        attempt = best_attempt(rows, target, settings, basis, None)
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
