"""How often the search's interval holds the true sample size, and what the search costs.

    python benchmarks/sample_size.py [SEARCHES]

Rejections are drawn from power curves that are known exactly, so no model is fitted.
"""

import math
import sys
from collections import Counter
from functools import cache

import numpy as np
from scipy import optimize, special, stats

from ordbench.analysis.power_curves import Counts
from ordbench.analysis.sample_size import FOUND, LARGEST, MOST_ADDED, USUAL_MCSE, Limits, Search

Z = special.ndtri(0.975)


def z_test(effect):
    return lambda n: special.ndtr(effect * n**0.5 - Z) + special.ndtr(-effect * n**0.5 - Z)


def t_test(effect):
    return cache(lambda n: stats.nct.sf(stats.t.isf(0.025, n - 2), n - 2, effect * n**0.5 / 2))


def chi_squared_test(effect, df):
    return cache(lambda n: stats.ncx2.sf(stats.chi2.isf(0.05, df), df, effect**2 * n))


CURVES = {
    "z test": (z_test(0.15), 0.9),
    "z test, weak effect": (z_test(0.02), 0.8),
    "t test, few rows": (t_test(1.2), 0.8),
    "chi-squared test, 6 df": (chi_squared_test(0.1, 6), 0.95),
    "fits fail in small samples": (lambda n: z_test(0.3)(n) * -np.expm1(-n / 60), 0.8),
    "a tenth of fits fail": (lambda n: 0.9 * z_test(0.15)(n), 0.8),
}


def run_search(curve, power, rng, sizes=(200, 1000, 5000), accepts=None, cap=20_000):
    """Run a search to its end. Give it, and the sizes that the design refused."""
    room, unit = len(sizes) + MOST_ADDED, math.gcd(*sizes)
    limits = Limits(power, 0.95, USUAL_MCSE, cap, LARGEST, room, unit)
    rejected, tried, refused, wanted = Counter(), Counter(), [], dict.fromkeys(sizes, 30)
    while wanted:
        for n, count in wanted.items():
            if accepts is None or accepts(n):
                rejected[n] += rng.binomial(count - tried[n], curve(n))
                tried[n] = count
            else:
                refused.append(n)
        counts = Counts(*np.array([(n, rejected[n], tried[n]) for n in sorted(tried)]).T)
        search = Search(counts, limits, refused, null=False)
        wanted = search.next_step()
    return search, refused


def summary(curve, power, searches, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.ceil(optimize.brentq(lambda n: curve(n) - power, 6, LARGEST))
    ended = [run_search(curve, power, rng)[0] for _ in range(searches)]
    answers = [each.answer() for each in ended]
    n, low, high = np.array([each[1:] for each in answers], float).T
    return {
        "true n": truth,
        "mean n": n.mean(),
        "found": np.mean([each.outcome == FOUND for each in answers]),
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "half width": np.mean(high - low) / 2 / truth,
        "replicates": np.mean([each.counts.tried.sum() for each in ended]),
    }


if __name__ == "__main__":
    searches = int(sys.argv[1]) if sys.argv[1:] else 2000
    for name, (curve, power) in CURVES.items():
        found = summary(curve, power, searches)
        print(f"{name:28}", *(f"{key} {value:.5g};" for key, value in found.items()))
