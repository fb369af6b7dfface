"""Decides how far a fit goes by quasi-Newton steps, which need no Hessian.

Costs are counted in passes of such a fit. They follow from the shape of the problem alone, so the
same data always take the same route.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ordbench._kernel import kernel
from ordbench.estimators.fitting.limits import MAX_SLOPES
from ordbench.estimators.fitting.penalties import penalty
from ordbench.estimators.fitting.rows import count_slopes
from ordbench.estimators.fitting.solution import Settings, Start

FEWEST_SLOPES = 48  # with fewer, no Hessian is costly
COSTLY = 14  # from here some 30 passes are cheaper than the Hessians that they save
COSTLY_WITH_SAMPLE = 30  # a start from a sample already saves most of them
COSTLY_IF_ROUGH = 8  # a fit that stops at a small gradient takes only a few passes
SECOND_RUN = 20  # what it usually costs to confirm an optimum without a Hessian
HESSIANS_SAVED = 3  # a fit that takes longer than so many is left to Newton's method
QR_PER_ROW = 0.7  # the cost of finding the row space
STEPS_PER_ITERATION = 50  # of `max_iter`
ROUGH_TOLERANCE = 1e-4  # from here one Hessian finishes the fit
NEAR = 0.01  # a last step from which the point is a better start than zero slopes
SHORT_STEPS = 0.1  # Newton's step from the same point may be several times as long


class Progress(NamedTuple):
    model: kernel.Model
    final: bool  # if not, its estimates are only a start
    settled: bool


def hessian_cost(rows: kernel.Rows, m: int, settings: Settings) -> float:
    """Give the cost of a Hessian, or 0 if the fit cannot do without one."""
    if settings.firth or rows.n_scale:
        return 0
    return kernel.hessian_cost(rows, m, settings.family, settings.link)


def pays(rows: kernel.Rows, cost: float, settings: Settings) -> bool:
    if settings.gradient_tol:
        return cost >= COSTLY_IF_ROUGH
    return cost >= (COSTLY_WITH_SAMPLE if rows.has_sample else COSTLY)


def most_steps(settings: Settings) -> int:
    return min(STEPS_PER_ITERATION * settings.max_iter, 2**30)


def advance(
    rows: kernel.Rows,
    target: Sequence[int],
    settings: Settings,
    start: Start | None,
    reducible: bool,
) -> Progress | None:
    """Fit without a Hessian, if that pays. If `reducible`, the alternative is the row space."""
    m = max(target)
    cost = hessian_cost(rows, m, settings)
    only_way = count_slopes(rows, m) > MAX_SLOPES and not reducible
    most = most_steps(settings)
    if not only_way:
        # Without a penalty, as many columns as rows are sure to be collinear.
        hopeless = not settings.alpha and rows.p >= rows.n
        if hopeless or not pays(rows, cost, settings):
            return None
        budget = HESSIANS_SAVED * cost
        if reducible:
            budget = budget * (rows.n / rows.p) ** 3 + QR_PER_ROW * rows.n + SECOND_RUN
        most = min(most, int(budget))

    alone = only_way or (not settings.standard_errors and (settings.alpha or cost > SECOND_RUN))
    tol = SHORT_STEPS * settings.tol if settings.standard_errors else ROUGH_TOLERANCE
    options = penalty(rows, m, settings), True, settings.gradient_tol
    model = kernel.Model(rows, target, settings.family, settings.link, *options)
    outcome = model.fit(settings.tol if alone else tol, most, start, rows.offset is not None, False)
    settled = bool(alone) and outcome == "converged" and model.confirmed(most)
    # Long steps may have led out along a tail, where a Hessian is singular and Newton's stall.
    useful = only_way or outcome == "perfect" or model.last_step < NEAR
    return Progress(model, settled or only_way, settled) if useful or settled else None
