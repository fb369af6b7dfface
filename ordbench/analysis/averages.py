"""Means over replicates, with their standard errors and intervals."""

from typing import NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.links import critical_value

ROUNDING = 1e-12  # scores that differ by less than this are equal


class Average(NamedTuple):
    mean: Floats
    sd: Floats
    se: Floats
    used: Array
    df: Floats  # the degrees of freedom of `se`


class Interval(NamedTuple):
    mean: Floats
    se: Floats
    low: Floats
    high: Floats
    p: Floats  # for a true mean of zero
    used: Array
    df: Floats


def average(values: Floats, overlap: float = 0.0) -> Average:
    """Average along the first axis, leaving out NaN.

    Parameters
    ----------
    values : replicates × anything
    overlap : float
        n_test / n_train, if the replicates are splits of one table (Nadeau and Bengio, 2003).
    """
    known = ~np.isnan(values)
    used = known.sum(axis=0)
    with np.errstate(all="ignore"):
        mean = np.where(known, values, 0).sum(axis=0) / used
        squares = (np.where(known, values - mean, 0) ** 2).sum(axis=0)
        df = np.where(used > 1, used - 1, np.nan)
        sd = np.sqrt(squares / df)
        sd = np.where(sd < 1e-14 * np.abs(mean), 0, sd)  # equal values, whose mean was rounded
        return Average(mean, sd, sd * np.sqrt(1 / used + overlap), used, df)


def average_on_one_test_set(values: Floats, resampled: Floats, n_test: float) -> Average:
    """Average replicates that share their test rows, and so cannot show the error of those.

    `resampled` is their mean on bootstrap samples of the rows. It gives an error even for one.
    """
    fits, rows = average(values), average(resampled)
    with np.errstate(all="ignore"):
        # The bootstrap's variance has the divisor n, and is known no better than n rows allow.
        of_rows, df = rows.sd**2 * n_test / (n_test - 1), np.minimum(rows.df, n_test - 1)
        of_fits = np.where(fits.used > 1, fits.se**2, 0)
        variance = np.where(fits.used > 0, of_rows + of_fits, np.nan)
        # Satterthwaite's approximation, for a sum of two variances.
        both = variance**2 / (of_rows**2 / df + np.where(fits.used > 1, of_fits**2 / fits.df, 0))
        return fits._replace(se=np.sqrt(variance), df=np.where(variance > 0, both, df))


def interval(found: Average, level: float, family: int | Array = 1) -> Interval:
    """Give t intervals and p-values that hold jointly over `family` means (Bonferroni)."""
    from scipy import special

    mean, se = found.mean, found.se
    with np.errstate(all="ignore"):
        half = se * special.stdtrit(found.df, 1 - (1 - level) / (2 * family))
        t = np.where((mean == 0) & (se == 0), 0, np.abs(mean) / se)
        p = np.minimum(2 * family * special.stdtr(found.df, -t), 1)
    return Interval(mean, se, mean - half, mean + half, p, found.used, found.df)


def wilson(share: Floats, count: Floats, level: float) -> tuple[Floats, Floats]:
    """Give Wilson's interval for a share."""
    z = critical_value(level)
    middle = share + z**2 / (2 * count)
    half = z * np.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2)
    return (middle - half) / (1 + z**2 / count), (middle + half) / (1 + z**2 / count)


def root_mean(squares: Floats) -> tuple[Floats, Floats]:
    """Give the root of a mean square and its error, by the delta method."""
    found = average(squares)
    root = np.sqrt(found.mean)
    return root, found.se / (2 * np.where(root > 0, root, 1))
