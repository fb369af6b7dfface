"""A stored row is reused exactly when nothing behind it has changed."""

import importlib.metadata
import io
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_numbers
from oracles import ROOT
from sklearn.linear_model import LogisticRegression

import ordbench

PLUGIN = """
    import ordbench

    def make():
        from helper import strength
        return ordbench.CumulativeLink(alpha=strength())

    @ordbench.hookimpl
    def ordbench_methods():
        yield ordbench.Method("mine", make)
"""


@pytest.fixture
def ran(capsys):
    """Run into one folder, and count the fits that were not reused."""

    def ran(**settings):
        capsys.readouterr()
        defaults = {"plugins": "ovr", "sizes": [80], "seeds": 3, "test_size": 50, "jobs": 1}
        ran.results = ordbench.run(**defaults | settings, out="out", no_html=True)
        ran.notes = capsys.readouterr().err
        return int(re.search(r"Ran (\d+) fits", ran.notes)[1])

    return ran


def test_only_what_is_new_is_run(ran):
    assert ran() == 3
    assert ran(timeout=99, jobs=2) == 0
    assert ran(seeds=5) == 2
    assert ran(sizes=[80, 90]) == 3
    assert ran(plugins="stacked-bias,ovr") == 3
    assert ran(plugins="ovr[alpha=1]") == 3
    assert ran(plugins="ovr,latent[noise=normal]") == 3
    assert ran(test_size=51) == 3
    assert ran(seeds=2) == 0
    assert ran.results.table("fits").seed.tolist() == [0, 1]
    assert len(ordbench.read_results("out", study=3).table("fits")) == 5


def test_an_edit_to_any_imported_module_supersedes_rows_and_keeps_them(ran, write):
    settings = {"plugins": "mine,ovr", "load": write("code/plugin.py", PLUGIN)}
    write("code/helper.py", "def strength():\n    from deep.inner import ALPHA\n    return ALPHA")
    write("code/deep/__init__.py", "")
    write("code/deep/inner.py", "ALPHA = 0.0")
    assert ran(**settings) == 6
    before = ran.results
    assert ran(**settings) == 0
    write("code/deep/inner.py", "ALPHA = 1000.0")
    assert ran(**settings) == 3
    assert_same_numbers(ran.results, ordbench.run(**settings, sizes=[80], seeds=3, test_size=50))
    assert (ran.results.table("fits").rps != before.table("fits").rps).sum() == 3
    assert_same_numbers(ordbench.read_results("out", study=1), before)
    write("code/deep/inner.py", "ALPHA = 0.0")
    assert ran(**settings) == 0


def test_a_setting_that_the_factory_reads_from_outside_counts(ran, write, monkeypatch):
    settings = {"plugins": "mine", "load": write("plugin.py", PLUGIN)}
    write("helper.py", "import os\ndef strength():\n    return float(os.environ['ALPHA'])")
    for alpha, expected in [("1", 3), ("1", 0), ("2", 3)]:
        monkeypatch.setenv("ALPHA", alpha)
        assert ran(**settings) == expected


def test_a_library_upgrade_supersedes_rows(ran, write):
    library = Path("site-packages")
    sys.path.append(str(library.resolve()))
    write(library / "helper.py", "def strength():\n    return 1.0")
    write(library / "helper-1.dist-info/top_level.txt", "helper")
    settings = {"plugins": "mine,ovr", "load": write("code/plugin.py", PLUGIN)}
    for version, expected in [("1.0", 6), ("1.0", 0), ("1.1", 3)]:
        write(library / "helper-1.dist-info/METADATA", f"Name: helper\nVersion: {version}\n")
        assert ran(**settings) == expected
    assert ran.results.provenance["versions"]["helper"] == "1.1"
    assert ran.results.provenance["versions"]["numpy"] == importlib.metadata.version("numpy")


def test_objects_count_by_their_parameters(ran):
    for strength, expected in [(1.0, 3), (1.0, 0), (0.1, 3)]:
        assert ran(plugins={"mine": LogisticRegression(C=strength)}) == expected


def test_a_script_with_no_main_guard_runs_and_resumes_by_its_code(write):
    script = """
        import multiprocessing, ordbench
        from scipy.special import expit
        ALPHA = {alpha}

        def strength():
            return expit(ALPHA)

        class Mine(ordbench.CumulativeLink):
            def fit(self, X, y):
                self.alpha = strength()
                return super().fit(X, y)

        print("top level", {unrelated})
        assert ordbench.run(plugins=[Mine()], sizes=[80], seeds=2, out="out", no_html=True).ok
    """
    for alpha, unrelated, expected in [(1.0, 1, 2), (1.0, 2, 0), (9.0, 2, 2)]:
        write("script.py", script.format(alpha=alpha, unrelated=unrelated))
        done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert f"Ran {expected} fits" in done.stderr
        assert (done.stdout + done.stderr).count("top level") == 1


def test_a_table_counts_by_its_content_and_not_its_name(ran):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=40), "y": [0, 1] * 20})
    settings = {"target": "y", "sizes": None}
    frame.to_csv("a.csv", index=False)
    assert ran(data="a.csv", **settings) == 3
    frame.to_csv("b.tsv", index=False, sep="\t")
    assert ran(data="b.tsv", **settings) == 0
    assert set(ran.results.table("fits").dataset) == {"b"}
    frame.loc[7, "x"] = 0.5
    frame.to_csv("a.csv", index=False)
    assert ran(data="a.csv", **settings) == 3


def test_the_numbers_depend_on_neither_jobs_nor_order_nor_company():
    forest = "sklearn.ensemble:RandomForestClassifier[n_estimators=3]"
    plugins = ["ovr", forest, "newton-logistic", "anes96", "label-noise", "multinomial"]
    settings = {"sizes": [150, 300], "seeds": 4}
    assert_same_numbers(
        ordbench.run(plugins=plugins, jobs=1, **settings),
        ordbench.run(plugins=plugins[::-1], jobs=3, **settings),
    )
    assert not list(Path().iterdir())


def test_the_resolved_study_file_repeats_the_run_from_anywhere(cli, write, monkeypatch):
    write("helper.py", "def strength():\n    return 1.0")
    write("plugin.py", PLUGIN)
    shutil.copy(ROOT / "plugins" / "anes96.csv", "poll.csv")
    write(
        "study.toml",
        """
        plugins = ["mine", "ovr[alpha=[0.5,2]]", "latent[coef=(-1,1,0.5)]"]
        load = ["plugin.py"]
        sizes = [100]
        seeds = 9
        data = [{ path = "poll.csv", target = "educ", drop = ["vote"] }]
        tune.tuned = { method = "stacked-bias", grid = { alpha = [0.1, 100] } }
        """,
    )
    cli("run", "study.toml", "--seeds=2", "--no-html", "--out=first")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "Ran 0 fits" in cli("run", "../first/study.resolved.toml").stderr
    assert "Ran 16 fits" in cli("run", "../first/study.resolved.toml", "--out=again").stderr
    assert_same_numbers(*map(ordbench.read_results, ["../first", "again"]))


def test_a_store_of_format_1_opens_whole():
    Path("old").mkdir()
    with closing(sqlite3.connect("old/results.sqlite")) as database:
        database.executescript((ROOT / "tests/harness/format_1/store.sql").read_text())
    results = ordbench.read_results("old")
    for path in (ROOT / "tests/harness/format_1").glob("*.csv"):
        name, expected = path.stem, pd.read_csv(path)
        found = pd.read_csv(io.StringIO(results.table(name).to_csv(index=False)))
        pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [("PRAGMA user_version = 99", "format 99"), ("PRAGMA application_id = 5", "no ordbench")],
)
def test_a_foreign_store_is_refused_and_left_alone(ran, change, message):
    ran()
    with closing(sqlite3.connect("out/results.sqlite")) as database:
        database.execute(change)
    before = Path("out/results.sqlite").read_bytes()
    for action in (ran, lambda: ordbench.read_results("out")):
        with pytest.raises(ordbench.UsageError, match=message):
            action()
    assert Path("out/results.sqlite").read_bytes() == before
