"""What a fit is asked for, and what it gives. Slopes are in the kernel's order."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats

Start = tuple[Floats, Floats]  # slopes and cutpoints


class Settings(NamedTuple):
    link: str
    alpha: float
    tol: float
    max_iter: int
    standard_errors: bool
    family: str = "cumulative"  # one of the kernel's FAMILIES
    l1_ratio: float = 0.0
    spread: Floats | None = None  # the penalty is on each slope times its column's entry
    unordered: bool = False  # the penalty treats the classes alike
    penalize_cutpoints: bool = False
    firth: bool = False
    robust: bool = False
    groups: Array | None = None  # each row's cluster, from 0
    gradient_tol: float = 0.0  # if positive, a Hessian-free fit stops at a mean gradient this small


class Divergence(NamedTuple):
    slopes: Array  # masks of the parameters with no finite estimate
    cutpoints: Array
    columns: list[int]  # the slopes to blame
    complete: bool


class Solution(NamedTuple):
    coef: Floats
    cutpoints: Floats
    coef_se: Floats
    cutpoints_se: Floats
    loglik: float
    n_iter: int
    status: str
    dropped: list[int]
    divergence: Divergence | None
    trace: bytes
    covariance: Callable[[], Floats | None] | Floats | None  # few want it, so it can wait

    def matrix(self) -> Floats | None:
        """Give the covariance matrix of the slopes and the cutpoints, if there is one."""
        return self.covariance() if callable(self.covariance) else self.covariance

    def with_covariance(self, matrix: Floats | None) -> "Solution":
        """Take the standard errors from a matrix. What is dropped or diverged has none."""
        p = len(self.coef)
        errors = np.full(p + len(self.cutpoints), np.nan)
        if matrix is not None:
            errors = np.sqrt(np.abs(matrix.diagonal()))
        errors[self.dropped] = np.nan
        if self.divergence:
            errors[np.concatenate(self.divergence[:2])] = np.nan
        return self._replace(coef_se=errors[:p], cutpoints_se=errors[p:], covariance=matrix)

    def transformed(self, values: Floats, jacobian: Any) -> "Solution":
        """Express the solution in other parameters, given their derivatives by these."""
        p, divergence, matrix = len(self.coef), self.divergence, self.matrix()
        if divergence:
            moved = abs(jacobian) @ np.concatenate(divergence[:2]) > 0
            divergence = divergence._replace(slopes=moved[:p], cutpoints=moved[p:])
        changed = self._replace(coef=values[:p], cutpoints=values[p:], divergence=divergence)
        return changed.with_covariance(None if matrix is None else jacobian @ (jacobian @ matrix).T)
