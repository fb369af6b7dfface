"""The summary that a run prints."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from analysis.studies import benchmark, cell, estimating, study

import ordbench
from ordbench import Results
from ordbench.analysis.wording import number, with_error
from ordbench.report.export import export


def test_the_summary_shows_who_wins_in_two_screens(cli):
    lines = cli("run", "--plugins=all", "--sizes=300", "--seeds=3", "--no-html").stdout.splitlines()
    assert len(lines) <= 90
    assert max(map(len, lines)) <= 100
    assert not any("*" in line for line in lines if line.startswith("class-prior"))
    assert "coef[0]" in cli("report").stdout


def test_many_data_sets_get_ranks_and_leaders():
    grid = f"latent[n_features={[*range(1, 15)]}]"
    lines = repr(ordbench.run(plugins=["class-prior,ovr", grid], sizes=[900], seeds=2)).splitlines()
    assert lines[0].startswith("ovr is the best method on ranked probability score across the 14")
    assert len(lines) < 35


def test_findings_tell_a_real_lead_from_noise():
    def said(plugins, seeds=20):
        return " ".join(repr(ordbench.run(plugins=plugins, sizes=[500], seeds=seeds)).split())

    clear = said("class-prior,newton-logistic")
    assert "newton-logistic has the best ranked probability score" in clear
    assert "class-prior is clearly behind" in clear
    assert "is level with" in said("ovr[tol=[1e-8,1e-9]]")
    assert "too few replicates" in said("ovr,class-prior", seeds=1)


def test_rounding_follows_the_error():
    assert with_error(0.123456, 0.0034) == "0.123 ± 0.003"
    assert with_error(0.123456, 0.0012) == "0.1235 ± 0.0012"
    assert with_error(1234.5, 40) == "1234 ± 40"
    assert number(-0.0001, 0.05) == "0.00"


def test_one_noisy_method_does_not_coarsen_its_column():
    wiggle = np.resize([-1, 1], 30)
    cells = [cell("steady", 1.234 + 0.01 * wiggle, 20), cell("wild", 12 + 5 * wiggle, 20)]
    text = repr(Results(study(cells)))
    assert re.search(r"steady +1.234 ±0.006 \*", text)
    assert re.search(r"wild +12.000 ±3.079\n", text)


def test_an_error_is_called_what_it_is():
    cells = [cell("a", np.linspace(0.4, 0.5, 30), 1)]
    for real in (True, False):
        results = Results(study(cells, real))
        for text in (repr(results), results.to_html(), export(results, "scores", "table", {})):
            assert bool(re.search("Monte Carlo|mcse", text)) != real
        assert results.table("scores").mcse[0] == results.table("scores").se[0]


def test_a_users_metric_reaches_every_summary_when_it_decides():
    results = Results(benchmark(3, 4, replicates=5, rows=50))
    chosen = {"metric": "another_metric_7"}
    for form in ("table", "html"):
        assert "on another_metric_7 across the 4 data sets" in export(results, None, form, chosen)
    again = results.decided_on("another_metric_7")
    assert set(again.table("suggestion").metric) == {"another_metric_7"}
    assert "another_metric_7" in again._repr_html_()
    assert "another_metric_7" not in repr(results)


def test_a_study_with_no_test_rows_shows_no_scores():
    errors = np.random.default_rng(0).normal(size=50)
    results = Results(study([estimating("m", ["risk"], 0, errors, 1)], real=False))
    for text in (repr(results), results.to_html(), export(results, None, "csv", {})):
        assert "coverage" in text
        assert "held-out" not in text
    with pytest.raises(ordbench.UsageError, match="no test rows"):
        results.table("scores")


def test_the_summary_needs_neither_pandas_nor_matplotlib():
    Path("study").write_bytes(pickle.dumps(benchmark(3, 5, replicates=5, rows=50)))
    code = """if True:
        import pathlib, pickle, sys
        from ordbench.report.terminal import summary
        print(summary(pickle.loads(pathlib.Path("study").read_bytes())))
        print(sorted({"pandas", "matplotlib", "scipy.stats", "jinja2"} & set(sys.modules)))
    """
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, encoding="utf-8")
    assert "Mean rank over 5 data sets" in printed
    assert printed.endswith("[]\n")
