"""The page, in a real browser."""

import os
import re
import shutil
from pathlib import Path

import pytest
from analysis.studies import benchmark
from helpers import FAULTY
from playwright.sync_api import sync_playwright
from report.awkward import NAME, hostile

import ordbench
from ordbench.report import page


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        plain = os.environ | {"LD_PRELOAD": ""}  # Chromium hangs under a sanitizer
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), env=plain)


@pytest.mark.parametrize("kind", ["simulation", "file", "failures"])
def test_the_page_loads_with_no_error_and_no_request(kind, browser):
    settings = {
        "simulation": {"plugins": "ovr,stacked-bias,latent,noiseless", "sizes": [80, 200]},
        "file": hostile(),
        "failures": {"plugins": "faulty[fault=raises],ovr,marked", "load": FAULTY, "sizes": [60]},
    }[kind]
    ordbench.run(**settings | {"seeds": 4, "out": "out"})
    alone = Path(shutil.copy("out/report.html", ".")).resolve()
    problems, requests = [], []
    tab = browser.new_page(offline=True)
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda problem: problems.append(problem))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(alone.as_uri())
    widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
    text = tab.text_content("body")
    assert not problems
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert len(widths) == len(list(Path("out/figures").glob("*.pdf"))) >= 3
    assert min(widths) > 0
    expected = {"simulation": "met separation", "file": NAME, "failures": "1 of 4 fits of faulty"}
    assert expected[kind] in text


def test_a_large_page_opens_on_its_answer_and_cuts_off_no_table(browser):
    content = page.files(benchmark(20, 46, replicates=5, rows=50))["report.html"]
    assert len(content) < 5_000_000
    tab = browser.new_page(viewport={"width": 1200, "height": 800})
    tab.set_content(content.decode())
    answer = tab.locator("#answer")
    assert "across the 46 data sets" in answer.inner_text()
    assert answer.locator("img").count() == 1
    assert answer.evaluate("answer => answer.getBoundingClientRect().bottom") < 800
    assert tab.evaluate("document.body.scrollHeight") < 4000
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    spare = tab.locator(".tables").evaluate_all(
        "all => all.map(e => e.clientWidth - e.scrollWidth)"
    )
    assert min(spare) == 0


def test_a_real_tables_page_opens_with_the_suggestion_and_no_unrelated_note():
    found = benchmark(3, 1)
    found.cells[1].columns["status"][:5] = "separated"
    found.cells[2].columns["status"][:3] = "not_converged"
    text = page.render(found)
    assert "3 of its 30 fits did not converge" in text.partition("</section>")[0]
    assert re.search(r'id="answer">\s*<p>Suggested: ', text)
    assert "separation" not in text.partition("<h2>The study")[0]
    assert "coverage" not in text
    assert all(part in text for part in ("Calibration of", "Permutation importance", ">mae<"))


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
