"""What a plugin or a metric does to its own process stays there."""

import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import SEGFAULT

import ordbench
from ordbench.harness.study import settings

QUICK = ["--sizes=80", "--seeds=2", "--test-size=40", "--no-html"]
AT_IMPORT = {
    "import ctypes; ctypes.c_int.from_address(8).value": SEGFAULT,
    "import os; os._exit(3)": "status 3",
    "import time; time.sleep(600)": "within 2 s",
}


@pytest.mark.parametrize("source", AT_IMPORT)
def test_a_crash_or_hang_at_import_is_named(cli, write, monkeypatch, source):
    monkeypatch.setattr(settings, "LEAST_IMPORT_SECONDS", 2)
    write("boom.py", source)
    for way in ("--plugins=boom:M", "--load=boom.py"):
        message = cli("run", way, "--timeout=2", status=2).stderr
        assert "boom" in message
        assert AT_IMPORT[source] in message


def test_an_installed_package_that_crashes_at_import_breaks_nothing_else(cli, write, tmp_path):
    write("site/boom.py", "import ctypes; ctypes.c_int.from_address(8).value")
    write("site/boom-1.dist-info/METADATA", "Name: boom\nVersion: 1\n")
    write("site/boom-1.dist-info/entry_points.txt", "[ordbench]\nboom = boom\n")
    sys.path.append(str(tmp_path / "site"))
    assert (
        "plugin boom did not load: the worker was killed"
        in cli("run", "--plugins=ovr", *QUICK).stderr
    )
    assert "BROKEN     boom" in cli("list").stdout
    cli("check", "--plugins=class-prior")


def test_a_data_set_that_crashes_as_it_loads_is_named(write):
    crash = ordbench.Dataset("boom", lambda: __import__("ctypes").c_int.from_address(8).value)
    with pytest.raises(ordbench.UsageError, match=f"boom did not load.*{SEGFAULT}"):
        ordbench.run(plugins=[crash])


def test_a_metric_that_raises_crashes_or_hangs_costs_only_its_own_score(write):
    source = """
        import ctypes, time, ordbench

        @ordbench.hookimpl
        def ordbench_metrics():
            yield ordbench.Metric("raises", lambda p: 1 / 0, bayes="mode")
            yield ordbench.Metric("crashes", lambda p: ctypes.c_int.from_address(8).value)
            yield ordbench.Metric("hangs", lambda p: time.sleep(600) if p.y_pred.std() else 0)
            yield ordbench.Metric("rows", lambda p: len(p.y_true))
    """
    study = {"plugins": "ovr", "sizes": [80], "seeds": 2, "test_size": 40}
    results = ordbench.run(**study, load=write("metrics.py", source), timeout=2)
    fits = results.table("fits")
    assert fits.status.tolist() == ["ok", "ok"]
    assert fits.rows.tolist() == [40, 40]
    assert fits.rps.tolist() == ordbench.run(**study).table("fits").rps.tolist()
    assert np.isnan(fits[["raises", "crashes", "hangs"]]).all(axis=None)
    assert not results.ok
    for words in ("ZeroDivisionError", SEGFAULT, "within 2 s"):
        assert words in " ".join(repr(results).split())


@pytest.mark.parametrize("file", ["my-pools.py", "json.py"])
def test_a_loaded_plugin_can_use_processes_of_its_own(write, file):
    source = """
        import joblib, multiprocessing, ordbench

        def square(x):
            return x * x

        class Pooled(ordbench.OneVsRest):
            def fit(self, X, y):
                assert joblib.Parallel(2)(map(joblib.delayed(square), [2, 3])) == [4, 9]
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    assert pool.map(square, [2, 3]) == [4, 9]
                return super().fit(X, y)

        @ordbench.hookimpl
        def ordbench_methods():
            yield ordbench.Method("pooled", Pooled)
    """
    plugin = write(f"code/{file}", source)
    fits = ordbench.run(plugins="pooled", load=plugin, sizes=[80], seeds=1, timeout=60).table(
        "fits"
    )
    assert (fits.status[0], fits.message[0]) == ("ok", "")


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork server")
def test_the_callers_own_processes_are_as_they_would_have_been(write):
    script = """
        import json, multiprocessing, os, signal, sys

        def state():
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
            return [sorted(blocked), sorted(os.environ.items()), sys.flags.safe_path]

        if __name__ == "__main__":
            if sys.argv[1:]:
                import ordbench
                ordbench.run(plugins="class-prior", sizes=[50], seeds=1)
            with multiprocessing.get_context("forkserver").Pool(1) as pool:
                found = pool.apply(state)
            found[1] = [each for each in found[1] if not each[0].startswith(("KMP_", "__KMP"))]
            print(json.dumps(found))
    """
    write("script.py", script)
    alone, after = (
        json.loads(subprocess.check_output([sys.executable, "script.py", *more]))
        for more in ([], ["run"])
    )
    assert after == alone
