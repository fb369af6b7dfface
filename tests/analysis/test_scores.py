"""The tables of scores, recomputed from the rows with SciPy."""

import numpy as np
import pytest
from analysis.studies import cell, study
from scipy import stats

import ordbench
from ordbench.analysis.tables import table

METHODS = ["ovr", "cumulative-binary", "newton-logistic", "cumulative-link"]


@pytest.fixture(scope="module")
def results():
    return ordbench.run(plugins=[*METHODS, "latent", "anes96"], sizes=[40, 300], seeds=25)


def pick(results, name, **values):
    rows = results.table(name)
    return rows[(rows[list(values)] == list(values.values())).all(axis=1)]


@pytest.mark.parametrize(("dataset", "overlap"), [("latent", 0), ("anes96", 236 / 300)])
def test_means_and_paired_differences(results, dataset, overlap):
    wide = pick(results, "fits", dataset=dataset, n=300).pivot(
        index="seed", columns="method", values="rps"
    )
    inflation = np.sqrt(1 + 25 * overlap)
    for row in pick(results, "scores", dataset=dataset, n=300, metric="rps").itertuples():
        expected = wide[row.method].mean(), wide[row.method].sem() * inflation, 25
        assert (row.mean, row.mcse, row.scored) == pytest.approx(expected)
        assert (row.low, row.high) == pytest.approx(stats.t.interval(0.95, 24, *expected[:2]))
    pairs = pick(results, "comparison", dataset=dataset, n=300, metric="rps")
    assert len(pairs) == 6
    for row in pairs.itertuples():
        test = stats.ttest_rel(wide[row.method], wide[row.other])
        low, high = test.confidence_interval(1 - 0.05 / 6)
        middle, half = (low + high) / 2, inflation * (high - low) / 2
        p = min(1, 12 * stats.t.sf(abs(test.statistic) / inflation, 24))
        assert (row.low, row.high, row.p) == pytest.approx((middle - half, middle + half, p))


def test_mean_ranks(results):
    means = pick(results, "scores", n=300, metric="mae").pivot(
        index="dataset", columns="method", values="mean"
    )
    expected = stats.rankdata(means[METHODS].round(12), axis=1).mean(axis=0)
    assert pick(results, "ranks", metric="mae").mean_rank.tolist() == pytest.approx(expected)


def test_the_bayes_accuracy_is_the_integral_of_the_largest_probability(results):
    def largest(score):
        return np.diff(stats.logistic.cdf(np.array([-np.inf, -2, -1, 2, np.inf]) - score)).max()

    exact = stats.norm(scale=np.sqrt(2)).expect(largest, lb=-12, ub=12, limit=200)
    found = pick(results, "scores", dataset="latent", metric="accuracy").bayes
    np.testing.assert_allclose(found, exact, atol=0.007)


def test_cells_of_unequal_length_pair_on_the_seeds_they_share():
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    cells = [cell("a", a, first=100), cell("b", b[:15], first=100)]
    found = study(cells, real=False)
    (row,) = table(found, "comparison").itertuples()
    test = stats.ttest_rel(a[:15], b[:15])
    assert (row.low, row.high, row.p) == pytest.approx((*test.confidence_interval(), test.pvalue))
    assert (row.scored, row.attempted) == (15, 15)
    assert table(found, "scores").se.tolist() == pytest.approx([stats.sem(a), stats.sem(b[:15])])


def test_one_fixed_test_set_takes_its_error_from_the_test_rows():
    rng = np.random.default_rng(0)
    shared = rng.normal(1, 0.5, 400)
    losses = [shared + rng.normal(mean, 0.1, 400) for mean in (0, 0.05)]
    samples = rng.integers(400, size=(4000, 400))
    cells = [
        cell(name, [each.mean()], n_test=400, resampled=each[samples].mean(axis=1)[:, None])
        for name, each in zip("ab", losses, strict=True)
    ]
    scores, pairs = (table(study(cells), name) for name in ("scores", "comparison"))
    assert scores.se.tolist() == pytest.approx(stats.sem(losses, axis=1), rel=0.04)
    assert pairs.se[0] == pytest.approx(stats.sem(losses[0] - losses[1]), rel=0.04)
    paired = stats.ttest_rel(*losses).confidence_interval()
    assert (pairs.low[0], pairs.high[0]) == pytest.approx(paired, rel=0.01)
    assert "bootstrap" in scores.error[0]
