"""Faults, with real processes and real signals."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import (
    FAULTY,
    SEGFAULT,
    WINDOWS,
    assert_same_numbers,
    marked_processes,
    press_ctrl_c,
    wait_until,
)

import ordbench

EXPECTED = {
    "raises": ("error", "Unpicklable: no good", "in throw"),
    "segfault": ("crashed", SEGFAULT, "in fit"),
    "killed": ("crashed", "status 9", "status 9") if WINDOWS else ("crashed", "memory", "SIGKILL"),
    "exits": ("crashed", "status 0", "status 0"),
    "sys-exit": ("crashed", "status 3", "in fit"),
    "hangs": ("timeout", "within 4 s", "in hang_holding_the_gil"),
    "skips": ("skipped", "not for these rows", ""),
    "warns": ("ok", "UserWarning: mind the gap", ""),
    "stalls": ("not_converged", "gave up", ""),
    "short": ("error", "shape", "InvalidOutput"),
    "labels": ("error", "unknown labels (7)", "InvalidOutput"),
    "fractions": ("error", "unknown labels (0.5)", "InvalidOutput"),
    "narrow": ("error", "shape", "InvalidOutput"),
    "nan": ("error", "NaN", "InvalidOutput"),
    "negative": ("error", "negative", "InvalidOutput"),
    "sum": ("error", "do not sum to 1", "InvalidOutput"),
}
SMALL = ["--load", FAULTY, "--sizes=60", "--test-size=50", "--no-html"]


def spawned(case):
    """Repeat a case with workers that are new interpreters, where that is not the default."""
    return [(case, "spawn")] if sys.platform == "linux" else []


@pytest.mark.parametrize(("jobs", "start_method"), [(1, ""), (2, ""), *spawned(2)])
def test_a_fault_costs_only_its_own_fit(jobs, start_method, monkeypatch):
    monkeypatch.setenv("ORDBENCH_START_METHOD", start_method)
    faulty = f"faulty[fault=[{','.join(EXPECTED)}]]"
    settings = {"load": FAULTY, "sizes": [60], "seeds": 40, "test_size": 50, "jobs": jobs}
    results = ordbench.run(plugins=[faulty, "ovr", "marked[bad_seed=20]"], timeout=4, **settings)
    fits = results.table("fits")
    assert len(fits) == 40 * (len(EXPECTED) + 1)
    assert (fits[fits.seed != 20].status == "ok").all()
    bad = fits[fits.seed == 20].set_index("method")
    for fault, (status, message, traceback) in EXPECTED.items():
        row = bad.loc[f"faulty[fault={fault}]"]
        assert (row.status, fault) == (status, fault)
        assert message in row.message
        assert traceback in row.traceback
    assert not results.ok

    # The faulty methods also wiped their inputs.
    alone = ordbench.run(plugins=["ovr", "marked[bad_seed=20]"], **settings).table("fits")
    assert fits[fits.method == "ovr"].rps.tolist() == alone.rps.tolist()
    scores = results.table("scores").set_index(["method", "metric"])
    assert scores.loc[("faulty[fault=segfault]", "mae"), ["scored", "attempted"]].tolist() == [
        39,
        40,
    ]


def test_failures_set_the_exit_status_and_are_tried_again(cli):
    command = ["run", "--plugins=faulty[fault=raises],ovr,marked", "--seeds=5", *SMALL]
    first = cli(*command, status=1)
    assert "(4/5)" in first.stdout
    assert "ordbench replay ordbench-results --dataset marked" in first.stdout
    with pytest.raises(Exception, match="no good"):
        cli("replay")
    replayed = cli("replay", "--method=ovr", "--seed=2").stdout
    stored = ordbench.read_results("ordbench-results").table("fits").query("method == 'ovr'")
    assert f" {stored.rps.tolist()[2]!r}\n" in replayed
    Path("mended").touch()
    assert "Ran 1 fits" in cli(*command).stderr


def test_a_generator_or_factory_that_crashes_is_a_row_too(write):
    plugin = write(
        "bad.py",
        """
        import ctypes, ordbench

        @ordbench.hookimpl
        def ordbench_generators():
            yield ordbench.Generator("boom", lambda n, rng: ctypes.c_int.from_address(8).value)

        @ordbench.hookimpl
        def ordbench_methods():
            yield ordbench.Method("unbuildable", lambda: ctypes.c_int.from_address(8).value)
        """,
    )
    results = ordbench.run(plugins="ovr,unbuildable,boom,latent", load=plugin, sizes=[300], seeds=1)
    assert results.table("fits").status.tolist() == ["crashed", "crashed", "ok", "crashed"]
    assert "1 of 2 fits of ovr crashed" in repr(results)


def test_the_timeout_leaves_out_imports(write):
    write("slow_import.py", "import time\ntime.sleep(3)\nfrom ordbench import OneVsRest")
    plugin = write(
        "lazy.py",
        """
        import ordbench

        def make():
            import slow_import
            return slow_import.OneVsRest()

        @ordbench.hookimpl
        def ordbench_methods():
            yield ordbench.Method("lazy", make)
        """,
    )
    assert ordbench.run(plugins="lazy", load=plugin, sizes=[300], seeds=2, timeout=2).ok


def stored_rows():
    with closing(sqlite3.connect("ordbench-results/results.sqlite", timeout=30)) as database:
        return database.execute("SELECT count(*) FROM fits").fetchone()[0]


@pytest.mark.parametrize(("how", "start_method"), [("ctrl-c", ""), ("kill", ""), *spawned("kill")])
def test_stopping_a_run_keeps_its_fits_and_leaves_no_process(
    how, start_method, spawn, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("ORDBENCH_START_METHOD", start_method)
    plugins = "--plugins=ovr,faulty[fault=hangs],marked[bad_seed=30]"
    command = ["run", plugins, "--seeds=40", *SMALL]
    process = spawn(*command, "--jobs=1")
    wait_until(Path("hanging").exists)
    wait_until(lambda: stored_rows() == 61)  # all that came before the hang, in mid-batch
    assert "another run is using" in cli(*command, status=2).stderr
    assert "unfinished: 61 of 80" in cli("report").stdout
    assert len(marked_processes(tmp_path)) >= 3  # the run, its worker and the worker's child

    if how == "kill":
        process.kill()
    else:
        press_ctrl_c(process)
    stderr = process.communicate()[1]
    wait_until(lambda: not marked_processes(tmp_path), 10)
    if how == "ctrl-c":
        assert process.returncode == 130
        assert "Traceback" not in stderr

    Path("mended").touch()
    assert "Ran 19 fits" in cli(*command).stderr
    cli(*command, "--out=unbroken")
    assert_same_numbers(*map(ordbench.read_results, ["ordbench-results", "unbroken"]))


def test_a_full_disk_is_a_clear_error_and_keeps_what_was_saved(spawn, cli):
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    command = ["run", "--plugins=ovr", "--sizes=60", "--test-size=50", "--no-html"]
    cli(*command, "--seeds=10")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    process = spawn(*command, "--seeds=1500", preexec_fn=limit)
    stderr = process.communicate()[1]
    assert process.returncode == 2
    assert "disk is full" in stderr
    assert "Traceback" not in stderr
    assert len(ordbench.read_results("ordbench-results").table("fits")) >= 10


def test_what_a_plugin_prints_stays_out_of_the_tables(spawn):
    process = spawn("run", "--plugins=faulty[fault=none],marked", "--seeds=5", *SMALL)
    stdout, stderr = process.communicate()
    assert "noise on stdout" in stderr
    assert "noise on stdout" not in stdout


def test_workers_are_not_forks_of_the_caller(monkeypatch):
    monkeypatch.setattr(ordbench.OneVsRest, "fit", None)
    assert ordbench.run(plugins="ovr", sizes=[100], seeds=1).ok
