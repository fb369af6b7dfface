"""The results folder: earlier formats, other programs, and the user's own files."""

import io
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from helpers import assert_same_numbers

import ordbench

HERE = Path(__file__).parent
STORE = Path("out/results.sqlite")
FORMATS = sorted(each.name for each in HERE.glob("format_*"))


def restore(name):
    STORE.parent.mkdir()
    with closing(sqlite3.connect(STORE)) as database:
        database.executescript((HERE / name / "store.sql").read_text())


def assert_whole(results, name):
    for path in (HERE / name).glob("*.csv"):
        expected = pd.read_csv(path)
        found = pd.read_csv(io.StringIO(results.table(path.stem).to_csv(index=False)))
        pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-12)
    assert "<h1>" in results.to_html()


def snapshot(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", FORMATS)
def test_a_released_format_opens_whole_and_reading_writes_nothing(name):
    restore(name)
    before = snapshot(), STORE.parent.stat().st_mtime_ns
    assert_whole(ordbench.read_results("out"), name)
    assert (snapshot(), STORE.parent.stat().st_mtime_ns) == before


@pytest.mark.parametrize("name", FORMATS)
def test_a_run_upgrades_a_store_and_keeps_its_studies(name, ran):
    restore(name)
    assert [ran(), ran()] == [3, 0]
    assert_whole(ordbench.read_results("out", study=1), name)
    assert [path.name for path in STORE.parent.glob("*.sqlite*")] == [STORE.name]


@pytest.mark.parametrize("step", ["migrations.insert", "database._copy"])
def test_a_migration_that_is_killed_damages_nothing(step, ran):
    restore("format_1")
    module, function = step.split(".")
    code = f"""if True:
        import os, pathlib
        from ordbench.harness.storage import database, migrations
        real = {step}
        def halfway(first, second):
            if "{function}" == "insert":
                real(first, second)
                os._exit(9)
            first.backup(second, pages=2, progress=lambda *state: os._exit(9))
        {module}.{function} = halfway
        with database.writing(pathlib.Path("out"), print): pass
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert_whole(ordbench.read_results("out"), "format_1")
    assert ran() == 3
    assert_whole(ordbench.read_results("out", study=1), "format_1")


@pytest.mark.parametrize(
    ("change", "message"),
    [("PRAGMA user_version = 99", "format 99"), ("PRAGMA application_id = 5", "no ordbench")],
)
def test_a_foreign_store_is_refused_and_left_alone(ran, change, message):
    ran()
    with closing(sqlite3.connect(STORE)) as database:
        database.execute(change)
    before = snapshot()
    for action in (ran, lambda: ordbench.read_results("out")):
        with pytest.raises(ordbench.UsageError, match=message):
            action()
    assert snapshot() == before


def test_an_open_reader_holds_no_run_up_and_costs_no_fit(ran):
    ran()
    with closing(sqlite3.connect(STORE)) as reader:
        cursor = reader.execute("SELECT * FROM fits")
        cursor.fetchone()  # and holds its lock
        assert ran(seeds=5) == 2
        assert "Another program is reading" in ran.notes
        assert ran(seeds=6) == 1
        assert_same_numbers(ordbench.read_results("out"), ran.results)
        assert len(cursor.fetchall()) >= 2
    assert ran(seeds=6) == 0
    assert [path.name for path in STORE.parent.glob("*.sqlite*")] == [STORE.name]
    assert len(ordbench.read_results("out").table("fits")) == 6


THEIRS = ["report.html", "figures/rmse.pdf", "figures/time.svg", "study.resolved.toml"]


@pytest.mark.parametrize("upgrading", [False, True])
def test_the_users_files_are_never_changed(ran, write, upgrading):
    if upgrading:
        restore("format_1")
    for name in THEIRS:
        write(f"out/{name}", "mine")
    for plugins, no_html in [("stacked-bias", False), ("ovr", True), ("stacked-bias", False)]:
        ran(plugins=plugins, no_html=no_html)
        assert [Path("out", name).read_text() for name in THEIRS] == ["mine"] * 4
        assert Path("out/report.ordbench.html").exists() != no_html
    assert "out/report.html is not as ordbench wrote it".replace("/", os.sep) in ran.notes
    assert "stacked-bias" in Path("out/study.resolved.ordbench.toml").read_text()
    assert ran.results.save_report("out").name == "report.ordbench.html"


def test_a_file_that_was_edited_becomes_the_users_and_the_rest_go_with_their_study(ran):
    ran(plugins="stacked-bias", no_html=False)
    Path("out/figures/rmse.svg").write_text("retouched")
    ran(plugins="ovr")
    assert [
        path.name for path in Path("out").rglob("*.*") if path.suffix in (".html", ".svg", ".pdf")
    ] == ["rmse.svg"]


def test_the_report_is_drawn_again_only_if_something_changed(ran):
    def drew(**settings):
        ran(no_html=False, **settings)
        return "Wrote" in ran.notes

    assert [drew(), drew(), drew(metric="mae"), drew(seeds=4), drew(seeds=4)] == [1, 0, 1, 1, 0]
    Path("out/report.html").unlink()
    assert drew(seeds=4)
