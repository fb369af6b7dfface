"""A model of only some columns, whose other slopes are 0."""

import numpy as np

from ordbench._arrays import Array
from ordbench._kernel import kernel
from ordbench.estimators.fitting.conditioning import slope_columns
from ordbench.estimators.fitting.solution import Settings, Solution
from ordbench.estimators.matrices import take_columns


class Subset:
    """Holds the `rows` of some `columns`, in increasing order, and the places of their `slopes`."""

    def __init__(self, rows: kernel.Rows, m: int, columns: Array) -> None:
        self.rows, self.columns = rows, columns
        if len(columns) < rows.p:
            q = int(np.count_nonzero(columns < rows.n_nonparallel))
            shape = rows.ranks, rows.n_classes, rows.weights, rows.offset, q
            self.rows = kernel.make_rows(take_columns(rows.X, columns), *shape)
        chosen = np.isin(slope_columns(rows, m), columns)
        self.slopes, self.n_slopes = np.flatnonzero(chosen), len(chosen)

    def settings(self, settings: Settings) -> Settings:
        if settings.spread is None:
            return settings
        return settings._replace(spread=settings.spread[self.columns])

    def widened(self, solution: Solution) -> Solution:
        """Give the solution a slope for every column, with no covariance matrix."""
        divergence = solution.divergence
        if divergence:
            blamed = self.slopes[divergence.columns].tolist()
            slopes = self._placed(divergence.slopes, False)
            divergence = divergence._replace(slopes=slopes, columns=blamed)
        return solution._replace(
            coef=self._placed(solution.coef, 0.0),
            coef_se=self._placed(solution.coef_se, np.nan),
            dropped=self.slopes[solution.dropped].tolist(),
            divergence=divergence,
            covariance=None,
        )

    def _placed(self, values: Array, others: float) -> Array:
        placed = np.full(self.n_slopes, others)
        placed[self.slopes] = values
        return placed
