"""Adding replicates until an error is small, or a sample size is found."""

import numpy as np
import pytest
from analysis.studies import cell, estimating, study
from pandas.testing import assert_frame_equal

import ordbench
from ordbench import Generator
from ordbench.analysis.steering import requests

CAP = {"max_seeds": 20_000}


def wanted(cells, **settings):
    return {
        each.method: each.replicates for each in requests(study(cells, False, **CAP | settings))
    }


def test_only_the_cells_that_need_replicates_get_them():
    noise = np.resize([-1.0, 1.0], 100)  # its mean has an error of 0.1005
    cells = [cell(name, scale * noise) for name, scale in [("low", 0.4), ("mid", 0.7), ("high", 9)]]
    assert wanted(cells, until_mcse=0.05) == {"mid": 200, "high": 500}
    assert wanted(cells, until_mcse=0.05, max_seeds=100) == {}


def test_a_share_with_no_failure_yet_is_not_taken_as_exact():
    cells = [estimating("m", ["gain"], 5, np.full(30, 5.0), 1)]
    assert wanted(cells, until_mcse=0.01) == {"m": 150}


def test_named_parameters_alone_are_watched_and_an_unknown_name_is_refused():
    estimates = np.resize([-1.0, 1.0], 100)[:, None] * [0.1, 10]
    cells = [estimating("m", ["coef[0]", "coef[1]"], 0, estimates)]
    assert wanted(cells, until_mcse=0.05, parameters=["x0"]) == {}
    assert wanted(cells, until_mcse=0.05) == {"m": 500}
    with pytest.raises(ordbench.UsageError, match="x0"):
        wanted(cells, until_mcse=0.05, parameters=["age"])


@pytest.mark.parametrize("aim", [{"test_size": 0, "sizes": [60]}, {"power": 0.8, "sizes": [40]}])
def test_the_steps_are_the_same_for_any_jobs_and_a_second_run_fits_nothing(aim, capsys):
    settings = aim | {"plugins": "wilcoxon,trial[odds_ratio=3]", "until_mcse": 0.025}
    one = ordbench.run(**settings, jobs=1, out="out", no_html=True)
    rows = one.table("power")
    assert rows.rejection_mcse.max() <= 0.025 < 1 / np.sqrt(rows.attempted.min())
    assert_frame_equal(rows, ordbench.run(**settings, jobs=2).table("power"))
    capsys.readouterr()
    assert_frame_equal(rows, ordbench.run(**settings, out="out", no_html=True).table("power"))
    assert "Ran 0 fits" in capsys.readouterr().err


def test_a_cap_is_reported():
    results = ordbench.run(
        plugins="wilcoxon,trial", power=0.9, until_mcse=0.001, max_seeds=50, sizes=[400]
    )
    text = " ".join(str(results).split())
    assert "stopped before its answer was precise" in text
    assert "--until-mcse 0.001 was not met" in text
    assert results.table("power").attempted.max() == 50


def test_a_generator_may_skip_the_sizes_that_it_cannot_make():
    def in_clusters(n, rng):
        from ordbench.plugins.trials import trial

        if n % 30:
            raise ordbench.Skip("n must fill whole clusters")
        return trial(n, rng, odds_ratio=3)

    plugins = ["wilcoxon", Generator("clusters", in_clusters)]
    results = ordbench.run(plugins=plugins, power=0.9, sizes=[60], until_mcse=0.015)
    assert results.ok
    assert results.table("sample_size").n.tolist() == [120]  # Whitehead's formula gives 107
