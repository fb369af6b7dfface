"""Runs the documentation: docstrings, the worked example, and every page's snippets.

A comment before a fenced block says what it is: `file: NAME`, `exit: STATUS`, `not run: WHY`, or
`output` for what the block before it printed.
"""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from oracles import ROOT

import ordbench

BLOCK = re.compile(r"(?:<!-- ([^\n]*) -->\n)?```(\w+)\n(.*?)```", re.S)
NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ORDBENCH = f"""ordbench() {{ "{sys.executable}" -m ordbench "$@"; }}"""


def agrees(shown, printed):
    """Whether two lines have the same words, and numbers within two units of the last digit."""
    words = [re.sub(r"[*=? ]", "", NUMBER.sub("#", line)) for line in (shown, printed)]
    return words[0] == words[1] and all(
        abs(float(a.replace(",", "")) - float(b.replace(",", "")))
        <= (2.01 * 10 ** -len(a.partition(".")[2]) if "." in a else 0)
        for a, b in zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True)
    )


def test_a_wrong_number_in_a_page_would_be_caught():
    assert agrees("ovr  0.555 ±0.002 *  n=5,000", "ovr 0.556 ±0.002 = n=5,000")
    assert not agrees("ovr  0.555 ±0.002", "ovr  0.565 ±0.002")
    assert not agrees("944 rows", "945 rows")


def run_block(language, code):
    code = re.sub(r"uv run (pytest\n|--no-dev )?", "", code)
    command = (
        [sys.executable, "-c", code]
        if language == "python"
        else ["bash", "-ec", f"{ORDBENCH}\n{code}"]
    )
    return subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_pages_snippets_run_and_its_links_lead_somewhere(page):
    text, printed = page.read_text(), ""
    shutil.copytree(ROOT / "examples", "examples")
    for note, language, code in BLOCK.findall(text):
        kind, _, value = note.partition(": ")
        if kind == "file":
            Path(value).write_text(code)
        elif kind == "output":
            for shown in filter(str.strip, code.splitlines()):
                assert any(agrees(shown, line) for line in printed.splitlines()), printed
        elif kind != "not run":
            done = run_block(language, code)
            printed = done.stdout
            assert done.returncode == int(value or 0), f"{code}\n{printed}"
    for target, _, anchor in re.findall(r"\]\((?!https:)([^)#]*)(#([^)]+))?\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_the_docstrings_examples_hold():
    found = pkgutil.walk_packages(ordbench.__path__, "ordbench.")
    modules = [
        importlib.import_module(each.name)
        for each in found
        if not re.search(r"\._|\.execution\.", each.name)
    ]
    failed, attempted = np.sum([doctest.testmod(module)[:2] for module in modules], axis=0)
    assert failed == 0
    assert attempted > 25


def test_the_worked_example_reproduces_the_known_figures():
    script = ROOT / "examples" / "worked_example.py"
    printed = subprocess.check_output([sys.executable, script], text=True)
    expected = [0.797, 1.02454, 1.07018, 1.33242, 0.97467, 2.10448, 2.08823, 1.58877, -2.05038]
    expected += [0.975, 0.990, -2.04249, -1.03042, 2.02755, -1, 1.01915]
    found = [float(number) for number in re.findall(r"-?\d\.\d+", printed)]
    assert found == pytest.approx(expected, abs=2e-5)
