"""The terms of the additive model. Each turns one column into a few penalised ones."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import BSpline

from ordbench._arrays import Floats

MIN_CURVE_VALUES = 5  # a column with fewer distinct values is linear
DEGREE = 3
SLOPE_PENALTY = 0.1  # on first differences, so that every shape but the constant is penalised


@dataclass(frozen=True)
class Line:
    """The standardised column, with a gap as the mean.

    It stops at `limits`, far outside the training values, so that one wild value has bounds.
    """

    column: int
    mean: float
    spread: float
    limits: tuple[float, float]
    width = 1

    def basis(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), 0.0, (x.clip(*self.limits) - self.mean) / self.spread)[:, None]


@dataclass(frozen=True)
class Gap:
    """An indicator of a missing value."""

    column: int
    width = 1

    def basis(self, x: Floats) -> Floats:
        return np.isnan(x).astype(np.float64)[:, None]


@dataclass(frozen=True)
class Levels:
    """Centred indicators of a category's levels. A new level counts as the average one."""

    column: int
    shares: Floats

    @property
    def width(self) -> int:
        return len(self.shares)

    def basis(self, x: Floats) -> Floats:
        return (x[:, None] == np.arange(self.width)) - np.outer(x >= 0, self.shares)


@dataclass(frozen=True)
class Curve:
    """A cubic spline, constant beyond its outer knots, where the column's `Line` goes on."""

    column: int
    spline: BSpline
    mean: float

    @property
    def width(self) -> int:
        return self.spline.c.shape[1]

    def basis(self, x: Floats) -> Floats:
        knots = self.spline.t
        return self.spline(np.where(np.isnan(x), self.mean, x).clip(knots[0], knots[-1]))


Term = Line | Gap | Levels | Curve


def category_terms(
    column: int, codes: Floats, weights: Floats, n_levels: int, ordered: bool
) -> list[Term]:
    """Give a category's levels and, if they have an order, a line through them."""
    known = codes >= 0
    counts = np.bincount(codes[known].astype(np.intp), weights[known], n_levels)
    terms: list[Term] = [Levels(column, counts / counts.sum())] if counts.any() else []
    # Multiplied by zero, the codes keep nothing but their gaps.
    return terms + numeric_terms(column, codes if ordered else codes * 0, weights, 0)


def numeric_terms(column: int, x: Floats, weights: Floats, width: int) -> list[Term]:
    """Give a column's line and, if it has enough values, a curve of up to `width` shapes."""
    known = ~np.isnan(x)
    terms: list[Term] = [] if known.all() or not known.any() else [Gap(column)]
    values, inverse = np.unique(x[known], return_inverse=True)
    if len(values) < 2:
        return terms
    shares = np.bincount(inverse, weights[known]) / weights[known].sum()
    mean = (shares * values).sum()
    extent = values[-1] - values[0]
    spread = extent * np.sqrt((shares * ((values - mean) / extent) ** 2).sum())
    terms.append(Line(column, mean, spread, (values[0] - extent, values[-1] + extent)))
    if len(values) >= MIN_CURVE_VALUES and width > 1:
        # Half by rows and half by distinct values, so that one common value cannot take all knots.
        position = shares.cumsum() - shares / 2 + np.linspace(0, 1, len(values))
        places = np.interp(np.linspace(0, 2, width + 2), position, np.arange(len(values)))
        knots = values[np.unique(places.round().astype(int))]
        if len(knots) > 3:  # a wild value must not stretch the end pieces
            margin = knots[-2] - knots[1]
            knots = knots.clip(knots[1] - margin, knots[-2] + margin)
        padded = np.concatenate([[knots[0]] * DEGREE, knots, [knots[-1]] * DEGREE])
        shapes = _smooth_shapes(len(knots) + DEGREE - 1)[:, : min(width, len(values) - 2)]
        spline = BSpline.construct_fast(padded, np.ascontiguousarray(shapes), DEGREE)
        terms.append(Curve(column, spline, mean))
    return terms


@cache
def _smooth_shapes(n: int) -> Floats:
    """Combine n B-splines so that a ridge penalty is a penalty on differences (a P-spline).

    The smoothest shape comes first.
    """
    first, second = np.diff(np.eye(n), 1, axis=0), np.diff(np.eye(n), 2, axis=0)
    roughness, shapes = np.linalg.eigh(second.T @ second + SLOPE_PENALTY * first.T @ first)
    shapes = shapes[:, 1:] / np.sqrt(roughness[1:])  # the first is the constant
    return shapes / np.sqrt((shapes**2).sum() / n)
