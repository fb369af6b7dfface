"""Factorial designs: their columns, figures and paper-sized table."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ordbench
from ordbench.report.export import export

DESIGN = "trial[odds_ratio=[1,2,3],allocation=[(1,1),(1,2)]]"


@pytest.fixture(scope="module")
def results():
    plugins = [DESIGN, "wilcoxon", "dichotomised[cut=[2,4]]"]
    return ordbench.run(plugins=plugins, sizes=[30, 120], seeds=40, test_size=0)


def test_each_varied_parameter_is_a_column_of_every_table(results):
    for name in results.tables:
        rows = results.table(name)
        assert {"odds_ratio", "allocation", "cut"} <= set(rows)
    rows = results.table("power").set_index(["dataset", "method"]).sort_index()
    own = rows.loc["trial[odds_ratio=3,allocation=(1,2)]", "dichotomised[cut=4]"]
    assert own[["odds_ratio", "allocation", "cut"]].to_numpy().tolist() == [[3, "(1,2)", 4]] * 2


def test_a_factor_is_an_axis_and_the_others_are_panels(results):
    rows = results.table("power").query("method == 'wilcoxon'")
    panels = {axes.get_title("left"): axes for axes in results.figure("power-by-odds_ratio").axes}
    assert len(panels) == 4
    line = panels["allocation=(1, 2), n=120"].lines[0]
    expected = rows.query("n == 120 and allocation == '(1,2)'")
    np.testing.assert_allclose(line.get_xydata(), expected[["odds_ratio", "rejection"]])
    steps = results.figure("nested-loop-power").axes[0].patches[0].get_data().values
    np.testing.assert_allclose(steps, rows.rejection)


def test_a_zip_plot_has_its_misses_on_top(results):
    bars = results.figure("zip-3").axes[0].collections[0]
    misses = [low > 0 or high < 0 for (low, _), (high, _) in bars.get_segments()]
    row = results.table("recovery").query("odds_ratio == 2 and n == 120").iloc[0]
    assert misses == sorted(misses)
    assert 1 - np.mean(misses) == pytest.approx(row.coverage)
    assert row.coverage < 1


def test_every_figure_and_the_page_can_be_drawn(results):
    assert {"power", "bias-by-odds_ratio", "nested-loop-coverage"} <= results.figures().keys()
    assert results.figure("coverage-by-cut").axes[0].get_xlabel() == "cut"
    assert "Across the design" in results.to_html()


def test_the_paper_table_has_scenarios_down_and_methods_across(results):
    lines = export(results, "paper", "markdown", {"metric": "power"}).splitlines()
    head, _, *rows = ([c.strip() for c in x.split("|")[1:-1]] for x in lines if x.startswith("|"))
    assert (head[:4], len(head), len(rows)) == (
        ["odds_ratio", "allocation", "n", "wilcoxon"],
        6,
        12,
    )
    found = np.array([re.findall(r"[\d.]+", row[3]) for row in rows], float)
    right = results.table("power").query("method == 'wilcoxon'")[["rejection", "rejection_mcse"]]
    np.testing.assert_allclose(found, right, atol=0.0051)
    with pytest.raises(ordbench.UsageError, match="coverage"):
        export(results, "paper", "latex", {"metric": "coverge"})


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_paper_table_compiles_and_fits_the_page(results):
    tables = "\n".join(export(results, "paper", "latex", {"metric": m}) for m in ("bias", "power"))
    Path("t.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{tables}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


def test_a_page_is_drawn_where_a_method_never_fits_and_there_is_one_feature():
    plugins = "trial,newton-logistic,dichotomised[cut=9]"
    results = ordbench.run(plugins=plugins, sizes=[40], seeds=3, test_size=0)
    assert results.table("power").used.tolist() == [3, 0]
    assert "Direction of the slopes" not in results.to_html()


def test_a_trial_with_test_rows_still_opens_with_its_power():
    found = ordbench.run(plugins=["trial", "newton-logistic", "wilcoxon"], sizes=[100], seeds=20)
    text = export(found, None, "table", {})
    assert text.startswith("With 100 rows, power is ")
    assert "Scores on held-out rows" in text
    assert "* best" not in text  # only one method predicts
