"""The search for a sample size, on power curves that are known exactly."""

import runpy

import numpy as np
import pytest
from oracles import ROOT

SCRIPT = runpy.run_path(str(ROOT / "benchmarks" / "sample_size.py"))
run_search, z_test = SCRIPT["run_search"], SCRIPT["z_test"]
USUAL = z_test(0.15)  # has 90% power from n = ((1.960 + 1.282) / 0.15)² = 467


def search(curve, power=0.9, **options):
    return run_search(curve, power, np.random.default_rng(1), **options)


@pytest.mark.parametrize("name", ["z test", "t test, few rows", "fits fail in small samples"])
def test_the_interval_holds_the_true_size(name):
    found = SCRIPT["summary"](*SCRIPT["CURVES"][name], searches=200)
    assert found["found"] == 1
    assert found["coverage"] > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 200)
    assert found["half width"] < 0.04
    assert found["mean n"] == pytest.approx(found["true n"], rel=0.02)


def test_replicates_are_spent_near_the_answer():
    counts = search(USUAL)[0].counts
    near = np.abs(np.log(counts.sizes / 467)) < np.log(1.3)
    assert counts.tried[near].sum() > 0.85 * counts.tried.sum()


@pytest.mark.parametrize("curve", [lambda n: 0.05, lambda n: 0.7 * USUAL(n)])
def test_a_power_that_is_out_of_reach_gets_no_size(curve):
    ended, _ = search(curve)
    assert ended.answer()[:3] == pytest.approx(("not reached", np.nan, 100_000), nan_ok=True)
    assert ended.counts.tried.sum() < 3000


def test_a_test_that_always_rejects_gets_no_size():
    assert search(lambda n: 1)[0].answer().outcome == "reached at every size"


def test_a_leap_in_power_is_enclosed():
    outcome, _, low, high = search(lambda n: float(n >= 870))[0].answer()
    assert outcome == "found"
    assert 700 < low <= 870 <= high < 1000


@pytest.mark.parametrize(
    ("sizes", "unit"), [((200, 1000), 2), ((120, 240), 3), ((140,), 7), ((200, 1000), 200)]
)
def test_a_design_that_takes_only_multiples_is_followed(sizes, unit):
    ended, refused = search(USUAL, sizes=sizes, accepts=lambda n: n % unit == 0)
    outcome, _, low, high = ended.answer()
    assert outcome == "found"
    assert low - 10 <= np.ceil(467 / unit) * unit <= high + 10
    assert len(refused) <= (0 if unit == 2 else 8)


def test_a_design_with_a_smallest_or_largest_size_is_followed():
    ended, _ = search(USUAL, sizes=(1000,), accepts=lambda n: n >= 380)
    assert ended.answer().n == pytest.approx(467, rel=0.06)
    ended, refused = search(USUAL, sizes=(100, 200), accepts=lambda n: n <= 300)
    assert ended.answer().outcome == "not reached"
    assert len(refused) < 12


def test_a_cap_gives_a_rougher_answer_and_says_so():
    ended, _ = search(USUAL, cap=100)
    outcome, _, low, high = ended.answer()
    assert (outcome, ended.counts.tried.max()) == ("capped", 100)
    assert low < 467 < high
