"""benchmarks/families.py, with fewer replicates."""

import runpy

import pytest
from oracles import ROOT


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(ROOT / "benchmarks" / "families.py")


def test_intervals_cover_in_each_family(benchmark):
    table = benchmark["coverage"](200, 300, ["scale", "continuation ratio", "multinomial"])
    assert table.wald.between(0.91, 0.985).all()
    assert table.profile.mean() == pytest.approx(0.95, abs=0.025)


def test_firth_removes_most_of_the_bias_and_is_finite_under_separation(benchmark):
    table = benchmark["firth"](300)
    plain, adjusted = (table.xs(method, level=1) for method in ("likelihood", "firth"))
    assert (adjusted.bias[:3].abs() < 0.4 * plain.bias[:3]).all()
    assert (plain.not_finite[3:] == 1).all()
    assert (adjusted.not_finite == 0).all()


def test_the_test_of_parallel_slopes_holds_its_size(benchmark):
    table = benchmark["size"](400, sizes=[500])
    assert table[["one_column", "all"]].mean().between(0.03, 0.07).all()
