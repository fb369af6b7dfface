"""Finds where power reaches a target, from the rejections counted at some sample sizes.

For most tests the probit of power is close to linear in √n. That line is fitted only to sizes
near the answer, so the answer does not depend on its holding far away.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.links import critical_value

CLEAR_RISE = 4  # standard errors in its slope; with fewer, a line cannot place the answer
POOR_FIT = 0.01  # the p-value below which the counts are taken to stray from the line


class Counts(NamedTuple):
    """One test's results, by increasing size."""

    sizes: Array
    rejected: Floats
    tried: Array

    @property
    def shares(self) -> Floats:
        """The rejection rates, kept off 0 and 1."""
        return (self.rejected + 0.5) / (self.tried + 1)


class Line(NamedTuple):
    """Where a fitted line reaches the target."""

    n: float
    low: float
    high: float
    mcse: float  # of the fitted power there


def crossing(counts: Counts, target: float) -> float:
    """Interpolate the size with this power. Give 0 or infinity if it lies beyond those tried."""
    from scipy import special

    # The rates made monotone: each is the least, over runs that end at or after it, of the
    # greatest pooled rate of such a run that starts at or before it (isotonic regression).
    rejected, tried = (np.concatenate([[0], each.cumsum()]) for each in counts[1:])
    start, end = np.indices((len(counts.sizes),) * 2)
    pooled = (rejected[end + 1] - rejected[start]) / (tried[end + 1] - tried[start]).clip(1)
    greatest = np.maximum.accumulate(np.where(start <= end, pooled, 0), axis=0)
    rising = np.where(start <= end, greatest, np.inf).min(axis=1)
    if rising[0] >= target or rising[-1] < target:
        return 0.0 if rising[0] >= target else np.inf
    after = int((rising >= target).argmax())
    pair = slice(after - 1, after + 1)
    edge = 0.5 / (counts.tried[pair] + 1)
    probits = special.ndtri(rising[pair].clip(edge, 1 - edge))
    return float(np.interp(special.ndtri(target), probits, np.sqrt(counts.sizes[pair])) ** 2)


def fitted_line(counts: Counts, target: float, level: float, window: float) -> Line | None:
    """Fit a line to the sizes within a factor `window` of the crossing, then of its own answer."""
    n, line = crossing(counts, target), None
    for _ in range(2 * (0 < n < np.inf)):
        near = np.abs(np.log(counts.sizes / n)) <= np.log(window)
        after = int(np.searchsorted(counts.sizes, n).clip(1, len(near) - 1))
        near[after - 1 : after + 1] = True
        if (line := _line(Counts(*(each[near] for each in counts)), n, target, level)) is None:
            break
        n = line.n
    return line


def _line(counts: Counts, centre: float, target: float, level: float) -> Line | None:
    """Fit a probit regression by Fisher scoring, and invert it with Fieller's interval."""
    from scipy import special

    X = np.column_stack([np.ones(len(counts.sizes)), np.sqrt(counts.sizes / centre) - 1])
    eta, observed = special.ndtri(counts.shares), counts.rejected / counts.tried
    for _ in range(25):
        share, density = special.ndtr(eta), np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)
        weights = counts.tried * density**2 / (share * (1 - share))
        covariance = np.linalg.inv(X.T * weights @ X)
        coef = covariance @ (X.T * weights @ (eta + (observed - share) / density))
        before, eta = eta, (X @ coef).clip(-6, 6)  # further out, the weights underflow
        if np.abs(eta - before).max() < 1e-6:
            break
    gap, slope = coef[0] - special.ndtri(target), coef[1]
    if slope < CLEAR_RISE * np.sqrt(covariance[1, 1]):
        return None
    at = np.array([1, -gap / slope])
    if not X[0, 1] <= at[1] <= X[-1, 1]:
        return None
    mcse = NormalDist().pdf(special.ndtri(target)) * np.sqrt(at @ covariance @ at)

    # A test on few counts gains power in steps. Finney's heterogeneity factor allows for that.
    pearson, df = (counts.tried * (observed - share) ** 2 / (share - share**2)).sum(), len(X) - 2
    strays = df and special.chdtrc(df, pearson) < POOR_FIT
    V = covariance * critical_value(level) ** 2 * (pearson / df if strays else 1)
    a, b, c = slope**2 - V[1, 1], gap * slope - V[0, 1], gap**2 - V[0, 0]
    ends = (-b + np.array([-1, 1]) * np.sqrt(b**2 - a * c)) / a if a > 0 else X[[0, -1], 1]
    low, high = centre * (1 + ends).clip(0) ** 2
    return Line(float(centre * (1 + at[1]) ** 2), float(low), float(high), float(mcse))
