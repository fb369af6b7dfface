"""How often a report says that a bias, coverage or type I error is off."""

import numpy as np
import pytest
from analysis.studies import estimating, study

from ordbench.analysis.effects import effects
from ordbench.analysis.findings import checks, departures, on_calibration


def simulated(rng, replicates, slopes, bias=0.0, se=1.0):
    names, truth = [f"coef[{j}]" for j in range(slopes)], np.arange(slopes) % 2
    cells = [
        estimating(method, names, truth, truth + rng.normal(shift, 1, (replicates, slopes)), error)
        for method, shift, error in [("right", 0, 1), ("tried", bias, se)]
    ]
    return study(cells, False)


def flagged(found):
    failed = departures(found, checks(found, effects(found)))
    return {(each.effect.cell.method, each.measure) for each in failed}


@pytest.mark.parametrize(("replicates", "slopes"), [(5, 2), (30, 2), (1000, 1), (5, 20), (100, 20)])
def test_correct_methods_are_seldom_faulted(replicates, slopes):
    rng = np.random.default_rng(0)
    share = np.mean([bool(flagged(simulated(rng, replicates, slopes))) for _ in range(200)])
    assert share <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 200)


def test_a_bias_and_a_small_standard_error_are_each_named():
    rng = np.random.default_rng(0)
    assert flagged(simulated(rng, 2000, 1, bias=0.12)) == {("tried", "bias")}
    found = simulated(rng, 2000, 1, se=0.8)
    assert flagged(found) == {("tried", "coverage"), ("tried", "rejection")}
    assert "tried has a type I error of 0.1" in " ".join(on_calibration(found, effects(found)))


def test_many_slopes_are_pooled_only_over_those_that_every_method_has():
    rng, names = np.random.default_rng(0), [f"coef[{j}]" for j in range(6)]
    wide = 1 + rng.normal(0, [0.1, 1, 1, 1, 1, 1], (200, 6))
    cells = [estimating("all", names, 1, wide), estimating("one", names[:1], 1, wide[:, 0])]
    first, second = effects(study(cells, False))
    assert first.measures["rmse"] == second.measures["rmse"]
