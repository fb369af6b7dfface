"""Arranges the columns for the kernel, and sends a fit to the solver that it needs."""

from typing import NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats, Matrix
from ordbench._kernel import kernel
from ordbench.estimators.fitting import paths, selection, solver
from ordbench.estimators.fitting.limits import require_feasible_size
from ordbench.estimators.fitting.solution import Settings, Solution
from ordbench.estimators.layout import Layout
from ordbench.estimators.matrices import dense, shifted, take_columns
from ordbench.estimators.prediction import predict

LARGEST_LOG_SCALE = 300  # beyond this the covariances overflow


class Data(NamedTuple):
    X: Matrix  # encoded, in the caller's order
    ranks: Array
    weights: Floats | None
    offset: Floats | None
    layout: Layout


def kernel_rows(data: Data, scale_origin: Floats | None = None) -> kernel.Rows:
    """Give the rows with the non-parallel columns first, and the scale's last."""
    X, layout = data.X, data.layout
    q, r = len(layout.nonparallel), len(layout.scale)
    if r or (q and layout.nonparallel != list(range(q))):
        X = take_columns(X, layout.kernel_columns)
        if scale_origin is not None:
            X = shifted(X, np.append(np.zeros(layout.p), scale_origin))
    return kernel.make_rows(X, data.ranks, layout.m + 1, data.weights, data.offset, q, r)


def fit(data: Data, settings: Settings, family: str, auto: bool) -> tuple[Solution, float]:
    """Give the solution, and its alpha, which is chosen if `auto`."""
    layout = data.layout
    require_feasible_size(layout, settings._replace(alpha=1.0) if auto else settings)
    if settings.firth and not isinstance(data.X, np.ndarray):
        raise TypeError("firth=True takes no sparse X, since its work is dense; give X.toarray()")
    if layout.scale and data.offset is None:
        return _fit_centred_scale(data, settings), 0.0
    rows = kernel_rows(data)
    if auto:
        settings = settings._replace(spread=paths.standard_deviations(rows))
        q = rows.n_nonparallel
        arranged = Layout(rows.p, layout.m, list(range(q)), [], q > 0)

        def held_out(X: Matrix, slopes: Floats, cutpoints: Floats, offset: Floats | None) -> Floats:
            found = predict(X, arranged.split(slopes)[0], cutpoints, settings.link, family, offset)
            return np.zeros((X.shape[0], layout.m + 1)) if found is None else found

        settings = settings._replace(alpha=selection.choose_alpha(rows, settings, held_out))
    if settings.alpha and settings.l1_ratio:
        return paths.solve_l1(rows, settings), settings.alpha
    return solver.solve(rows, range(layout.m + 1), settings), settings.alpha


def _fit_centred_scale(data: Data, settings: Settings) -> Solution:
    """Fit with a typical row's scale as the unit, and then convert to that of s = 0.

    Otherwise every parameter would grow like exp(2000 * gamma) with a year as a scale column.
    An offset fixes the unit, so this cannot be done with one.
    """
    used = np.arange(len(data.ranks)) if data.weights is None else np.flatnonzero(data.weights)
    S = dense(data.X[used[:: max(1, len(used) // 1000)]][:, data.layout.scale]).astype(np.float64)
    away = np.abs(S - np.median(S, axis=0))
    origin = S[(away / (away.mean(axis=0) + np.finfo(float).tiny)).sum(axis=1).argmin()]
    solution = solver.solve(kernel_rows(data, origin), range(data.layout.m + 1), settings)

    values = np.concatenate(solution[:2])
    effects = slice(len(solution.coef) - len(origin), len(solution.coef))
    log_unit = origin @ values[effects]
    if abs(log_unit) > LARGEST_LOG_SCALE:
        raise ValueError(
            f"the scale columns lie so far from 0 that the slopes would be exp({log_unit:.0f}) "
            "times their natural size; subtract a typical value from those columns"
        )
    factor = np.full(len(values), np.exp(log_unit))
    factor[effects] = 1
    jacobian = np.diag(factor)
    jacobian[:, effects] = np.outer(values * factor, origin)
    jacobian[effects, effects] = np.eye(len(origin))
    return solution.transformed(values * factor, jacobian)


def count_crossed(data: Data, coef: Floats, cutpoints: Floats) -> int:
    """Count the training rows at which some cumulative curves are out of order."""
    free = data.layout.nonparallel
    closing = np.diff(coef[:, free], axis=0) @ data.X[:, free].T
    crossed = (closing > np.diff(cutpoints)[:, None]).any(axis=0)
    return int(crossed.sum() if data.weights is None else np.round(data.weights @ crossed))
