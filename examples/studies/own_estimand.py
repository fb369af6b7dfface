"""A generator that states an estimand of its own, and a method that estimates it."""

import numpy as np
from scipy import special, stats

import ordbench
from ordbench import Estimate, Estimates, Generator, Method, Sample, Truth

UTILITY = np.array([0.0, 0.35, 0.75, 1.0])
CUTPOINTS = np.array([-1.0, 0.0, 1.0])


def utility_trial(n, rng, odds_ratio=2.0):
    arm, effect = np.arange(n) % 2, np.log(odds_ratio)
    y = CUTPOINTS.searchsorted(effect * arm + rng.logistic(size=n))
    gain = np.diff(UTILITY) @ (special.expit(effect - CUTPOINTS) - special.expit(-CUTPOINTS))
    return Sample(arm[:, None], y, len(UTILITY), Truth(estimands={"utility_gain": gain}))


class MeanUtility:
    """Welch's t test on the utilities."""

    def fit(self, X, y):
        treated, control = UTILITY[y[X[:, 0] == 1]], UTILITY[y[X[:, 0] == 0]]
        self.gain_ = treated.mean() - control.mean()
        self.test_ = stats.ttest_ind(treated, control, equal_var=False)
        return self

    def estimates(self, level):
        low, high = self.test_.confidence_interval(level)
        gain = Estimate(self.gain_, low=low, high=high, p=self.test_.pvalue)
        return Estimates(estimands={"utility_gain": gain})


@ordbench.hookimpl
def ordbench_generators():
    yield Generator("utility-trial", utility_trial)


@ordbench.hookimpl
def ordbench_methods():
    yield Method("mean-utility", MeanUtility, MeanUtility.estimates, check_on="utility-trial")
