"""Where each slope lies: in the kernel's vector, in `coef_`, and in `summary()`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ordbench._arrays import Array
from ordbench.exceptions import UsageError, unknown


class Layout(NamedTuple):
    """The roles of p encoded columns, in a model with m cutpoints.

    The kernel's slopes are those of the non-parallel columns for each cutpoint in turn, then
    the parallel ones, then the scale's.
    """

    p: int
    m: int
    nonparallel: list[int]
    scale: list[int]
    by_cutpoint: bool  # whether `coef_` has a row for each cutpoint

    @property
    def parallel(self) -> list[int]:
        free = set(self.nonparallel)
        return [j for j in range(self.p) if j not in free]

    @property
    def kernel_columns(self) -> list[int]:
        return self.nonparallel + self.parallel + self.scale

    @property
    def slope_columns(self) -> list[int]:
        if not self.nonparallel:
            return [*range(self.p), *self.scale]
        return self.nonparallel * self.m + self.parallel + self.scale

    def split(self, slopes: Array) -> tuple[Array, Array]:
        """Shape a value for each of the kernel's slopes like `coef_` and `scale_coef_`."""
        located = len(slopes) - len(self.scale)
        if not self.by_cutpoint:
            return slopes[:located], slopes[located:]
        coef, free = np.empty((self.m, self.p), slopes.dtype), self.m * len(self.nonparallel)
        coef[:, self.nonparallel] = slopes[:free].reshape(self.m, -1)
        coef[:, self.parallel] = slopes[free:located]
        return coef, slopes[located:]

    def join(self, coef: Array, scale_coef: Array) -> Array:
        """Undo `split`."""
        coef = np.broadcast_to(coef, (self.m, self.p))
        free, shared = coef[:, self.nonparallel].ravel(), coef[0, self.parallel]
        return np.concatenate([free, shared, scale_coef])

    def summary_order(self) -> Array:
        """Order the kernel's parameters as slopes by column, cutpoints, and scale effects."""
        columns = self.slope_columns
        located = len(columns) - len(self.scale)
        slopes = np.argsort(columns[:located], kind="stable")
        return np.r_[slopes, len(columns) : len(columns) + self.m, located : len(columns)]

    def names(self, columns: Sequence[str], cutpoints: Sequence[str]) -> list[str]:
        """Name the kernel's parameters."""
        return [
            *(f"{columns[j]}[{cutpoint}]" for cutpoint in cutpoints for j in self.nonparallel),
            *(columns[j] for j in self.parallel),
            *(f"scale[{columns[j]}]" for j in self.scale),
            *cutpoints,
        ]


def choose_columns(
    parameter: str, choice: Any, names: Sequence[str], encoded: Sequence[str], sources: Array
) -> list[int]:
    """List the encoded columns that a parameter chooses, by position or name in X."""
    if choice is None or isinstance(choice, bool | np.bool_):
        return list(range(len(sources))) if choice else []
    chosen = np.zeros(len(sources), bool)
    for column in choice if np.iterable(choice) and not isinstance(choice, str) else [choice]:
        if not isinstance(column, str):
            if not -len(names) <= column < len(names):
                raise UsageError(f"{parameter} lists column {column}, but X has {len(names)}")
            chosen |= sources == column % len(names)
        elif column in names:
            chosen |= sources == names.index(column)
        elif column in encoded:
            chosen[encoded.index(column)] = True
        else:
            raise unknown("column", column, names, f" in {parameter}")
    return np.flatnonzero(chosen).tolist()
