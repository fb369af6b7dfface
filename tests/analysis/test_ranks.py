"""The comparison across data sets, against SciPy and statsmodels, and by simulation."""

import numpy as np
import pytest
from analysis.studies import cell, study
from scipy import stats
from statsmodels.stats.multitest import multipletests

from ordbench.analysis.ranks import ranking, ranking_in_words
from ordbench.analysis.tables import table


def of(means, **more):
    """Make a study from data sets × methods of mean scores."""
    cells = [
        cell(f"m{j}", [mean], dataset=f"d{i}")
        for i, row in enumerate(means)
        for j, mean in enumerate(row)
    ]
    return study(cells, **more)


@pytest.mark.parametrize("datasets", [7, 14, 46, 60])
@pytest.mark.parametrize("tied", [False, True])
def test_the_tests_match_scipy(datasets, tied):
    if tied and datasets < 14:
        pytest.importorskip("scipy", "1.15")  # older ones only approximate with ties
    means = np.random.default_rng(datasets).normal([0, 0.3, 0.8, 1], 1, (datasets, 4))
    means = means.round() if tied else means
    found = of(means, metrics={"qwk": True})
    pairs = list(zip(*np.triu_indices(4, 1), strict=True))
    p = [stats.wilcoxon(means[:, i], means[:, j]).pvalue for i, j in pairs]
    tests, ranks = table(found, "rank_tests"), stats.rankdata(-means, axis=1)
    assert tests.p_unadjusted.tolist() == pytest.approx(p)
    assert tests.p.tolist() == pytest.approx(multipletests(p, method="holm")[1])
    assert tests.friedman_p[0] == pytest.approx(stats.friedmanchisquare(*means.T).pvalue)
    assert tests.wins.tolist() == [(means[:, i] > means[:, j]).sum() for i, j in pairs]
    assert tests.ties.tolist() == [(means[:, i] == means[:, j]).sum() for i, j in pairs]
    assert table(found, "ranks").mean_rank.tolist() == pytest.approx(ranks.mean(axis=0))
    assert table(found, "ranks").mean_rank_se.tolist() == pytest.approx(stats.sem(ranks))
    np.testing.assert_array_equal(table(found, "leaderboard").set_index("dataset"), means)


@pytest.mark.parametrize("methods", [2, 5])
def test_equal_methods_are_seldom_told_apart_and_a_clear_winner_is_named(methods):
    rng = np.random.default_rng(0)
    null = [ranking(of(rng.normal(size=(12, methods))), "rps").differ.any() for _ in range(200)]
    assert sum(null) <= 16  # 5%, and two standard errors
    means = rng.normal(size=(12, methods)) - 9 * (np.arange(methods) == 1)
    assert ranking_in_words(ranking(of(means), "rps"))[0].startswith("m1 is the best method")


def test_no_method_is_named_where_friedmans_test_finds_nothing():
    means = np.random.default_rng(1).normal(size=(9, 4))
    p = stats.friedmanchisquare(*means.T).pvalue
    said = " ".join(ranking_in_words(ranking(of(means), "rps")))
    assert f"p = {p:.2f}" in said
    assert not any(f"m{j}" in said for j in range(4))


@pytest.mark.parametrize("methods", [2, 8, 15])
def test_the_fewest_data_sets_that_can_decide(methods):
    def perfect(datasets):
        return ranking(of(np.outer(np.arange(1, datasets + 1), np.arange(methods))), "rps")

    fewest = perfect(2).fewest_datasets
    assert (perfect(fewest - 1).winner, perfect(fewest).winner) == (None, "m0")


def test_bars_join_only_methods_that_are_not_told_apart():
    means = np.random.default_rng(0).normal([0, 0.1, 5, 5.1, 10], 1, (30, 5))
    assert ranking(of(means), "rps").groups() == [range(2), range(2, 4)]


def test_a_method_that_failed_comes_last_and_one_that_was_not_run_is_not_ranked():
    found = of([[1, 2, 0], [np.nan, 2, 0], [1, 2, 0]])
    del found.cells[-1]
    ranks = table(found, "ranks")
    assert dict(zip(ranks.method, ranks.mean_rank, strict=True)) == {"m0": 4 / 3, "m1": 5 / 3}
    assert table(found, "rank_tests")[["wins", "ties", "losses"]].to_numpy().tolist() == [[2, 0, 1]]
    assert table(found, "leaderboard").m2.isna().tolist() == [False, False, True]
