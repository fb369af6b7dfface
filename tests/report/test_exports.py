"""Tables in each format."""

import io
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analysis.studies import benchmark, cell, estimating, study
from markdown_it import MarkdownIt
from report.awkward import NAME, hostile

import ordbench
from ordbench import Results
from ordbench.report.export import export


def typeset(body):
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}", encoding="utf-8"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-1500:]
    return done.stdout.decode("latin-1")


def test_every_table_exports_and_csv_keeps_every_bit(cli):
    results = ordbench.run(plugins="ovr,stacked-bias", sizes=[90], seeds=3, out="out", no_html=True)
    for name in results.tables:
        table = results.table(name)
        text = cli("report", "out", f"--table={name}", "--format=csv").stdout
        floats = table.select_dtypes(float)
        exact = pd.read_csv(io.StringIO(text), dtype=str)[floats.columns].astype(object).map(float)
        np.testing.assert_array_equal(exact, floats)
        for form in ("table", "markdown", "latex", "html"):
            shown = cli("report", "out", f"--table={name}", f"--format={form}").stdout
            if name != "paper":  # which sets methods across
                assert shown.count("stacked-bias") == text.count("stacked-bias")
    assert cli("report", "out", "--metric=mae", "--method=ovr").stdout.count("\n") == 2
    assert 'did you mean "scores"' in cli("report", "out", "--table=score", status=2).stderr


def test_names_stay_text_in_exports(cli, capsys):
    ordbench.run(**hostile(), no_html=True)
    assert "\x1b" not in capsys.readouterr().err

    def shown(form):
        return cli("report", "out", "--table=confusion", f"--format={form}").stdout

    assert "[bold]a|b_c*d*[/]" in shown("table")
    sheet = pd.read_csv(io.StringIO(shown("csv")))
    assert (sheet.dataset[0], sheet.true[0]) == (f"'{NAME}", "'=1+1")
    rendered = MarkdownIt("commonmark").enable("table").render(shown("markdown"))
    assert "<td>[bold]a|b_c*d*[/]</td>" in rendered
    for page in (rendered, shown("html")):
        assert "<script" not in page
        assert "<img" not in page


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(cli):
    settings = hostile()
    settings["plugins"].append("latent[coef=(-1,1)]")
    results = ordbench.run(**settings, sizes=[100], no_html=True)
    names = set(results.tables) - {"predictions"}  # long, and like the others
    tables = [cli("report", "out", f"--table={name}", "--format=latex").stdout for name in names]
    typeset("\n".join(tables))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_large_leaderboard_fits_the_page():
    results = Results(benchmark(20, 46, replicates=3, rows=9))
    assert "Overfull" not in typeset(export(results, "leaderboard", "latex", {}))


def test_the_leaderboard_has_spreads_the_best_in_bold_and_ranks_beneath():
    means = {"first": {"a": 0.5, "b": -0.6}, "second": {"a": 0.3, "b": 0.2}}
    cells = [
        cell(method, np.add(mean, [-0.03, 0, 0.03]), dataset=dataset)
        for dataset, row in means.items()
        for method, mean in row.items()
    ]
    results = Results(study(cells))
    lines = [
        " ".join(line.split()) for line in export(results, "leaderboard", "latex", {}).split("\n")
    ]
    assert lines[5:9] == [
        r"first & 0.50 ± 0.03 & \textbf{$-$0.60 ± 0.03} \\",
        r"second & 0.30 ± 0.03 & \textbf{0.20 ± 0.03} \\",
        r"\hline",
        r"mean rank & 2.00 & \textbf{1.00} \\",
    ]
    only = {"dataset": "second", "method": "a"}
    assert export(results, "leaderboard", "csv", only) == "dataset,a\nsecond,0.3\n"


def test_a_parameter_is_picked_by_its_name_or_its_features():
    results = Results(study([estimating("m", ["coef[0]", "coef[1]"], 0, np.eye(2))], real=False))
    for name in ("coef[1]", "x1"):
        rows = pd.read_csv(io.StringIO(export(results, "recovery", "csv", {"parameter": name})))
        assert rows.parameter.tolist() == ["coef[1]"]


def test_no_rounding_error_is_printed_as_a_number():
    results = Results(study([cell("a", [0.1] * 30, 0.1), cell("b", [0.3 - 0.2] * 30, 0.1)]))
    for name in (None, "scores", "comparison", "standings", "leaderboard"):
        assert not re.search(r"\de-\d|0{9}", export(results, name, "table", {}))


def test_changing_a_table_leaves_the_results_alone():
    results = Results(study([cell("a", [0.25, 0.75])]))
    for name in ("fits", "scores"):
        rows = results.table(name)
        rows.loc[0, "rps" if name == "fits" else "mean"] = 9.0
    assert (results.table("fits").rps[0], results.table("scores")["mean"][0]) == (0.25, 0.5)
