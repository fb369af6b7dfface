"""What people read: the terminal, the exports and the page."""

import io
import os
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import FAULTY
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import ordbench
from ordbench.analysis.wording import number, with_error

HOSTILE = ["=1+1", "<script>alert(1)</script>", "[bold]a|b_c*d*[/]", r"$\frac{%&#~^", "\x1b[31m漢"]
NAME = "@<img src=//example.invalid/x>"


@pytest.fixture
def hostile():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    labels = np.array(HOSTILE)[np.digitize(x + rng.normal(size=200), [-1, -0.3, 0.3, 1])]
    table = {"path": pd.DataFrame({HOSTILE[1]: x, "y": labels}), "name": NAME}
    plugins = ["newton-logistic", {r"_-$\bad{": ordbench.OneVsRest()}]
    return {
        "plugins": plugins,
        "data": table,
        "target": "y",
        "order": HOSTILE,
        "seeds": 3,
        "out": "out",
    }


def test_the_summary_shows_who_wins_in_two_screens(cli):
    lines = cli("run", "--plugins=all", "--sizes=300", "--seeds=6", "--no-html").stdout.splitlines()
    assert len(lines) <= 75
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
            assert shown.count("stacked-bias") == text.count("stacked-bias")
    assert cli("report", "out", "--metric=mae", "--method=ovr").stdout.count("\n") == 2
    assert 'did you mean "scores"' in cli("report", "out", "--table=score", status=2).stderr


def test_names_stay_text_in_exports(cli, hostile, capsys):
    ordbench.run(**hostile, no_html=True)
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
def test_the_latex_compiles(cli, hostile):
    hostile["plugins"].append("latent[coef=(-1,1)]")
    results = ordbench.run(**hostile, sizes=[100], no_html=True)
    tables = [
        cli("report", "out", f"--table={name}", "--format=latex").stdout for name in results.tables
    ]
    body = "\n".join(tables)
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.parametrize("kind", ["simulation", "file", "failures"])
def test_the_page_loads_with_no_error_and_no_request(kind, hostile):
    settings = {
        "simulation": {"plugins": "ovr,stacked-bias,latent,noiseless", "sizes": [80, 200]},
        "file": hostile,
        "failures": {"plugins": "faulty[fault=raises],ovr,marked", "load": FAULTY, "sizes": [60]},
    }[kind]
    ordbench.run(**settings | {"seeds": 4, "out": "out"})
    alone = Path(shutil.copy("out/report.html", ".")).resolve()
    problems, requests = [], []
    with sync_playwright() as playwright:
        plain = os.environ | {"LD_PRELOAD": ""}  # Chromium hangs under a sanitizer
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), env=plain)
        page = browser.new_page(offline=True)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(alone.as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        text = page.text_content("body")
    assert not problems
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert len(widths) == len(list(Path("out/figures").glob("*.pdf"))) >= 3
    assert min(widths) > 0
    expected = {"simulation": "met separation", "file": NAME, "failures": "1 of 4 fits of faulty"}
    assert expected[kind] in text


def test_figures_and_the_notebook_view():
    results = pickle.loads(
        pickle.dumps(ordbench.run(plugins="ovr,stacked-bias", sizes=[80, 200], seeds=3))
    )
    figures = results.figures()
    assert all(isinstance(figure, Figure) for figure in figures.values())
    drawn = [line.get_ydata().tolist() for line in figures["score-accuracy"].axes[0].lines]
    accuracy = results.table("scores").query("metric == 'accuracy' and method == 'stacked-bias'")
    assert accuracy["mean"].tolist() in drawn
    assert (
        figures["rmse"].axes[0].lines[0].get_color()
        == figures["score-rps"].axes[0].lines[1].get_color()
    )
    assert "<img" in results._repr_html_()


def test_an_old_page_never_stands_beside_a_new_study(cli):
    cli("run", "--plugins=stacked-bias", "--sizes=80", "--seeds=1", "--out=.")
    Path("figures/mine.pdf").touch()
    cli("run", "--plugins=ovr", "--sizes=80", "--seeds=1", "--out=.", "--no-html")
    assert [path.name for path in Path().glob("**/*.*[lfg]") if path.suffix != ".toml"] == [
        "mine.pdf"
    ]


def test_a_study_in_which_everything_failed_still_reports():
    broken = ordbench.Method("broken", lambda: 1 / 0, lambda model: None)
    results = ordbench.run(plugins=[broken], sizes=[50], seeds=2, out="out")
    assert "2 of 2 fits of broken ended in an error" in Path("out/report.html").read_text()
    assert results.table("recovery")[["used", "attempted"]].to_numpy().tolist() == [[0, 2]]
    assert all(results.table(name) is not None for name in results.tables)
    assert "(0/2)" in repr(results)
