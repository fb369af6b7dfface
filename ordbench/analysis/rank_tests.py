"""Friedman's test, Wilcoxon's signed-rank test and Holm's correction.

They give SciPy's p-values. Where a few data sets have ties, `scipy.stats.wilcoxon` tries every
assignment of signs in turn, which at 13 data sets takes half a second for each of many pairs.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Floats

# SciPy's limits for an exact p-value: with any ties or zeros, and with none.
EXACT_WITH_TIES, EXACT_WITHOUT = 13, 50


def midranks(values: Floats) -> Floats:
    """Rank from 1, giving equal values the mean of their ranks."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


def friedman(ranks: Floats) -> float:
    """Give the p-value for data sets × methods of ranks, allowing for ties."""
    from scipy import special

    n, k = ranks.shape
    centred = ranks - (k + 1) / 2
    if n < 2 or k < 3:
        return math.nan
    if not centred.any():
        return 1.0
    statistic = (k - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return float(special.chdtrc(k - 1, statistic))


class SignedRanks(NamedTuple):
    signed_sum: float  # of the ranks of the differences' sizes
    p: float  # two-sided


def wilcoxon(differences: Floats) -> SignedRanks:
    """Test whether differences centre on zero. Those that are zero are left out."""
    signed = differences[differences != 0]
    if not len(signed):
        return SignedRanks(0.0, 1.0)
    ranks = midranks(np.abs(signed))
    total = float(np.sign(signed) @ ranks)
    distinct = len(set(ranks.tolist())) == len(differences)
    if len(differences) <= (EXACT_WITHOUT if distinct else EXACT_WITH_TIES):
        doubled = tuple(sorted((2 * ranks).astype(int).tolist()))
        tail = _null_distribution(doubled)[int(ranks.sum() - abs(total))]
        return SignedRanks(total, min(1.0, 2 * float(tail)))
    return SignedRanks(total, math.erfc(abs(total) / math.sqrt(2 * (ranks**2).sum())))


@functools.lru_cache(maxsize=256)
def _null_distribution(ranks: tuple[int, ...]) -> Floats:
    """Give P(sum ≤ s) for each s, where each rank counts with probability one half."""
    mass = np.zeros(sum(ranks) + 1)
    mass[0] = 1
    for rank in ranks:
        mass = (mass + np.roll(mass, rank)) / 2
    return mass.cumsum()


def holm(p: Floats) -> Floats:
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)
