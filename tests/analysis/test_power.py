"""Power and sample size, against Whitehead's formula and a recount of the estimates."""

import numpy as np
import pandas as pd
import pytest
from analysis.studies import estimating, study
from oracles import ROOT
from scipy import special, stats

import ordbench
from ordbench.analysis.tables import table

CONTROL = np.array([0.1, 0.15, 0.15, 0.15, 0.2, 0.1, 0.15])
KEYS = ["dataset", "method", "n", "parameter"]


def whitehead_information(odds_ratio):
    """Give log² OR × (1 − Σ p̄³) / 12, the squared z statistic for each patient."""
    treated = special.expit(special.logit(CONTROL.cumsum()[:-1]) - np.log(odds_ratio))
    mean = (CONTROL + np.diff([0, *treated, 1])) / 2
    return np.log(odds_ratio) ** 2 * (1 - (mean**3).sum()) / 12


def test_size_is_five_percent_and_power_is_whiteheads():
    plugins = "newton-logistic,wilcoxon,dichotomised,trial[odds_ratio=[1,1.7]]"
    rows = ordbench.run(plugins=plugins, sizes=[500], seeds=2000, test_size=0).table("power")
    null, power = rows[rows.odds_ratio == 1], rows[rows.odds_ratio > 1].set_index("method")
    assert null.measures.tolist() == ["type I error"] * 3
    assert ((null.rejection - 0.05).abs() < 3 * np.sqrt(0.05 * 0.95 / 2000)).all()
    formula = special.ndtr(np.sqrt(500 * whitehead_information(1.7)) - special.ndtri(0.975))
    assert formula == pytest.approx(0.922, abs=0.001)  # Hmisc's popower
    for method in ("newton-logistic", "wilcoxon"):
        assert abs(power.rejection[method] - formula) < 3 * power.rejection_mcse[method]
    assert power.rejection["dichotomised"] < 0.85


def test_the_search_finds_whiteheads_size_and_checks_the_null_there():
    results = ordbench.run(plugins="wilcoxon,trial[odds_ratio=[1,1.7]]", power=0.9)
    null, found = results.table("sample_size").itertuples()
    formula = (special.ndtri(0.975) + special.ndtri(0.9)) ** 2 / whitehead_information(1.7)
    assert (null.outcome, found.outcome) == ("null is true", "found")
    assert found.low <= formula <= found.high < 1.08 * found.low
    assert np.isnan(null.n)
    checked = results.table("power").query("odds_ratio == 1 and attempted > 1000")
    assert checked.n.tolist() == pytest.approx([found.n], rel=0.1)
    assert f"{found.n:.0f} ({found.low:.0f} to {found.high:.0f})" in " ".join(str(results).split())


def test_every_measure_follows_from_the_estimates_table():
    plugins = "newton-logistic[inference=[wald,profile]],wilcoxon,dichotomised,trial[odds_ratio=6]"
    results = ordbench.run(plugins=plugins, sizes=[14], seeds=150, test_size=0, level=0.9)
    rows, z = results.table("estimates"), stats.norm.ppf(0.95)
    rows = rows[~rows.parameter.str.startswith("cutpoint")]
    assert (rows.missing == "diverged").sum() > 20
    wald = 2 * stats.norm.sf(rows.estimate.abs() / rows.se)
    p = rows.p.fillna(pd.Series(wald, rows.index))
    low = rows.low.fillna(rows.estimate - z * rows.se)
    high = rows.high.fillna(rows.estimate + z * rows.se)
    error = rows.estimate - rows.truth
    each = rows.assign(
        rejected=p <= 0.1,
        answered=p.notna(),
        error=error,
        square=error**2,
        relative=error / rows.truth,
        signed=error.fillna(np.sign(rows.stopped_at) * np.inf),
        covered=((low <= rows.truth) & (rows.truth <= high)).astype(float).where(low.notna()),
    ).groupby(KEYS, sort=False)
    rejection = each.rejected.sum() / 150
    power, recovery = (results.table(name).set_index(KEYS) for name in ("power", "recovery"))
    expected = [
        (power.rejection, rejection),
        (power.rejection_mcse, np.sqrt(rejection * (1 - rejection) / 150)),
        (power.used, each.answered.sum()),
        (recovery.bias, each.error.mean()),
        (recovery.coverage, each.covered.mean()),
        (recovery.coverage_used, each.covered.count()),
    ]
    for found, right in expected:
        np.testing.assert_allclose(found[right.index], right)
    paper = results.table("paper").pivot(index="method", columns="measure", values="value")
    by_measure = {
        "rejection": rejection,
        "bias": each.error.mean(),
        "relative_bias": each.relative.mean(),
        "rmse": each.square.mean() ** 0.5,
        "coverage": each.covered.mean(),
        "median_error": each.signed.median(),
    }
    for measure, right in by_measure.items():
        np.testing.assert_allclose(paper[measure][right.index.get_level_values("method")], right)
    # The likelihood-ratio test answers where the slope has diverged, and Wald's cannot.
    assert power.used.iloc[0] < power.used.iloc[1] == 150


def test_own_p_values_come_first_then_wald_then_own_intervals():
    gap = np.nan
    own = {
        "p": [[0.5], [0.05], [gap], [gap], [gap]],
        "low": [[1], [gap], [-1], [1], [gap]],
        "high": [[9], [gap], [9], [9], [gap]],
    }
    cell = estimating("m", ["gain"], 1, [5, 0, 5, 5, 5], [[1], [1], [1], [gap], [gap]], **own)
    (row,) = table(study([cell], False), "power").itertuples()
    assert (row.rejection, row.used, row.attempted) == (3 / 5, 4, 5)


def test_a_ratio_is_tested_against_its_own_null():
    found = study([estimating("m", ["ratio"], 1, [1.1, 0.9, 1.5, 1], 0.1)], False)
    found.datasets["sim"].nulls["ratio"] = 1
    (row,) = table(found, "power").itertuples()
    assert (row.rejection, row.measures) == (0.25, "type I error")


def test_a_slope_on_another_scale_still_has_its_rejection_rate():
    plugins = "cumulative-link,newton-logistic,trial[odds_ratio=(3,3,3,3,3,2.5)]"
    rows = ordbench.run(plugins=plugins, sizes=[400], seeds=10, test_size=0).table("power")
    assert rows.truth.isna().all()
    assert rows[["rejection", "measures"]].to_numpy().tolist() == [[1, "rejection rate"]] * 2


def test_the_sur_and_candes_example_inflates_slopes_as_they_found(cli):
    cli("run", ROOT / "examples/studies/sur_candes.toml", "--seeds=40", "--no-html")
    rows = ordbench.read_results("ordbench-results").table("paper").set_index("measure")
    assert abs(1 + rows.value.relative_bias - 1.499) < 3 * rows.mcse.relative_bias < 0.08
