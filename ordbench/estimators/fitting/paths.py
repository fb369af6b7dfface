"""Fits along a path of penalties, each starting from the last."""

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting import hessian_free, solver
from ordbench.estimators.fitting.conditioning import slope_columns
from ordbench.estimators.fitting.limits import MAX_SLOPES
from ordbench.estimators.fitting.penalties import penalty
from ordbench.estimators.fitting.rows import row_weights
from ordbench.estimators.fitting.solution import Settings, Solution, Start
from ordbench.estimators.fitting.subsets import Subset
from ordbench.estimators.matrices import standardised
from ordbench.status import OK

# Under an L1 penalty most slopes of a wide table stay 0, so only a working set of columns is
# fitted. It is chosen again, with some slack, whenever an outside column should enter.
WORKING_SET = 128  # at least
SLACK = 1.25
ENTRY_MARGIN = 1 + 1e-9  # a gradient must pass its threshold by more than rounding
LARGEST_RATIO = 3.0  # between one alpha and the next, for a warm start to be close
PATH_LENGTH = 20
PATH_RANGE = 1e-3  # of the last alpha to the first, under an L1 penalty
WIDE_PATH_RANGE = 1e-2  # with more columns than rows, smaller alphas only interpolate
RIDGE_RANGE = (10.0, 0.03)  # on standardised columns: the first for each row, and the last
CHUNK = 1 << 16  # matrix entries worked on at once
COSTLY = 40  # a Hessian of so many passes is not worth keeping from one alpha to the next
STEPS_UNDER_L1 = 500  # after which a Hessian takes over, if it can
PASSING_TOLERANCE = 1e-4  # for a fit that is only a start for the next
ALL_ZERO = 1e30  # an alpha that leaves no slope


def standard_deviations(rows: kernel.Rows) -> Floats:
    """Give each column's weighted standard deviation, or 1 where it is constant."""
    centre, scale = rows.units
    weights = row_weights(rows)
    used = np.flatnonzero(weights)
    moments = np.zeros((2, rows.p))
    for some in np.array_split(used, min(1 + rows.X.size // CHUNK, len(used))):
        Z = standardised(rows.X[some], centre, scale)
        moments += weights[some] @ Z, weights[some] @ (Z * Z)
    # The centre is a typical value, so that this difference loses few digits.
    mean, square = moments / weights.sum()
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    return np.where(spread > 1e-12, spread, 1) * scale


def _largest(values: Floats, count: int) -> Array:
    return np.sort(np.argsort(-values, kind="stable")[:count])


class Path:
    """One model's fits at falling values of alpha."""

    def __init__(self, rows: kernel.Rows, settings: Settings) -> None:
        self.rows, self.settings, self.m = rows, settings, rows.n_classes - 1
        self.spread = np.ones(rows.p) if settings.spread is None else settings.spread
        self.slope_columns = slope_columns(rows, self.m)
        self.coef, self.cutpoints = np.zeros(len(self.slope_columns)), np.zeros(0)
        self.alpha = self.largest = np.inf
        cost = 0 if settings.l1_ratio else hessian_free.hessian_cost(rows, self.m, settings)
        self.wide = len(self.coef) >= hessian_free.FEWEST_SLOPES and cost >= (
            hessian_free.COSTLY_IF_ROUGH if settings.gradient_tol else COSTLY
        )
        if not self.wide:
            self._use(np.arange(0 if settings.l1_ratio else rows.p))
        if settings.l1_ratio:
            self._fit(ALL_ZERO, settings.tol)
            pull = self._pull()
            self.alpha = self.largest = pull.max(initial=0) * ENTRY_MARGIN
            self._use(_largest(pull, WORKING_SET))

    def alphas(self) -> Floats:
        """Give a geometric sequence that starts where the slopes are, or are nearly, all 0."""
        rows = self.rows
        total = rows.n if rows.weights is None else rows.weights.sum()
        if self.settings.l1_ratio:
            last = WIDE_PATH_RANGE if rows.p > total else PATH_RANGE
            return (self.largest or 1.0) * np.geomspace(1, last, PATH_LENGTH)
        unit = np.median((standard_deviations(rows) / self.spread) ** 2) if rows.p else 1
        return unit * np.geomspace(RIDGE_RANGE[0] * max(total, 1), RIDGE_RANGE[1], PATH_LENGTH)

    def fit(self, alpha: float, tol: float | None = None) -> bool:
        """Move `coef` and `cutpoints` to the optimum at alpha. Return whether it was reached."""
        tol = tol or self.settings.tol
        if self.wide:
            settings = self.settings._replace(alpha=alpha, standard_errors=False)
            solution = solver.solve(
                self.rows, range(self.m + 1), settings, self._start(slice(None))
            )
            self.coef, self.cutpoints = solution[:2]
            return solution.status == OK
        while len(self.columns) < self.rows.p and self.alpha > LARGEST_RATIO * alpha:
            self.fit(self.alpha / (LARGEST_RATIO - 1), PASSING_TOLERANCE)
        self.alpha = alpha
        converged = self._fit(alpha, tol)
        while len(self.columns) < self.rows.p:
            pull = self._pull()
            entering = int((np.delete(pull, self.columns) > alpha * ENTRY_MARGIN).sum())
            if not entering:
                break
            active = np.unique(self.slope_columns[self.coef != 0])
            pull[active] = np.inf
            size = len(active) + min(entering, max(len(active), WORKING_SET))
            self._use(_largest(pull, max(int(SLACK * size), WORKING_SET)))
            converged = self._fit(alpha, tol)
        return converged

    def _use(self, columns: Array) -> None:
        """Make some columns the working set."""
        self.working = some = Subset(self.rows, self.m, columns)
        self.columns, self.slopes = columns, some.slopes
        cost = hessian_free.hessian_cost(some.rows, self.m, self.settings)
        costly = len(self.slopes) > MAX_SLOPES or cost > COSTLY
        self._make_model(costly and self.settings.l1_ratio > 0)

    def _make_model(self, free: bool) -> None:
        rows, settings = self.working.rows, self.working.settings(self.settings._replace(alpha=1.0))
        self.penalty, self.free, self.fitted = penalty(rows, self.m, settings), free, False
        model = settings.family, settings.link, self.penalty, free
        self.model = kernel.Model(rows, range(self.m + 1), *model)

    def _start(self, slopes: Array | slice) -> Start | None:
        return (self.coef[slopes], self.cutpoints) if len(self.cutpoints) else None

    def _fit(self, alpha: float, tol: float) -> bool:
        self.penalty.alpha, limits = alpha, (tol, self.settings.max_iter)
        if self.free:
            limits = hessian_free.SHORT_STEPS * tol, hessian_free.most_steps(self.settings)
            if len(self.slopes) <= MAX_SLOPES:
                limits = limits[0], min(limits[1], STEPS_UNDER_L1)
        if self.fitted and not self.free:
            outcome = self.model.refit(*limits)
        else:
            outcome = self.model.fit(*limits, self._start(self.slopes), True, False)
        self.fitted = True
        self.coef = np.zeros_like(self.coef)
        self.coef[self.slopes], self.cutpoints = self.model.estimates()
        if self.free and outcome != "converged" and len(self.slopes) <= MAX_SLOPES:
            self._make_model(False)
            return self._fit(alpha, tol)
        return outcome != "unfinished"

    def _pull(self) -> Floats:
        """Give, for each column, the alpha below which a slope of 0 is no longer optimal."""
        rows, q = self.rows, self.rows.n_nonparallel
        scores = self.model.scores()[:, :-1]
        # Each cutpoint's scores sum to 0 but for the tolerance, which centring keeps out.
        centre, total = rows.units[0], scores.sum(axis=1)
        gradient = np.abs(total @ rows.X - total.sum() * centre)
        if q:
            each = scores.T @ rows.X[:, :q] - np.outer(scores.sum(axis=0), centre[:q])
            gradient[:q] = np.abs(each).max(axis=0)
        return gradient / (self.spread * self.settings.l1_ratio)


def solve_l1(rows: kernel.Rows, settings: Settings) -> Solution:
    """Fit under an L1 penalty, whose estimates have no standard errors."""
    path = Path(rows, settings)
    converged = path.fit(settings.alpha)
    plain = settings._replace(standard_errors=False)
    solution = path.working.widened(solver.describe(rows, path.model, converged, None, plain))
    return solution._replace(dropped=[])  # a constant column's slope is 0 like many another
