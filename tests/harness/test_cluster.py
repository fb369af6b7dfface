"""A real dask cluster on loopback, whose workers cannot see the user's files."""

import os
import shutil
import threading
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import FAULTY, assert_same_numbers, wait_until
from oracles import ROOT

import ordbench

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")

PLUGIN = """
    import os, time
    import ordbench
    from beside import ALPHA

    class Slow(ordbench.CumulativeLink):
        def fit(self, X, y):
            if "CLUSTER_LOG" in os.environ:
                assert "ordbench-" in __file__, "this is the client's file, not a shipped copy"
                with open(os.environ["CLUSTER_LOG"], "a") as log:
                    log.write(".")
                time.sleep(0.03)
            return super().fit(X, y)

    @ordbench.hookimpl
    def ordbench_methods():
        yield ordbench.Method("slow", lambda: Slow(alpha=ALPHA), Slow.estimates)
"""


@pytest.fixture
def client(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    log = {"CLUSTER_LOG": str(tmp_path / "log")}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, env=log, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_killed_worker_changes_no_number(client, write, monkeypatch):
    monkeypatch.delenv("CLUSTER_LOG", raising=False)
    write("code/beside.py", "ALPHA = 0.5")
    settings = {
        "plugins": "slow,ovr,latent",
        "load": write("code/plugin.py", PLUGIN),
        "data": pd.read_csv(ROOT / "plugins" / "anes96.csv"),
        "target": "PID",
        "sizes": [200],
        "seeds": 50,
    }
    victim = next(iter(client.run(os.getpid).values()))

    def kill():
        wait_until(lambda: Path("log").exists() and Path("log").stat().st_size > 20)
        os.kill(victim, 9)

    killer = threading.Thread(target=kill)
    killer.start()
    remote = ordbench.run(**settings, scheduler=client.scheduler.address)
    killer.join()
    assert remote.ok
    assert victim not in client.run(os.getpid).values()
    assert_same_numbers(remote, ordbench.run(**settings))


def test_the_same_fault_rules_hold(client):
    results = ordbench.run(
        plugins="faulty[fault=[segfault,hangs,raises,none]],marked",
        load=shutil.copy(FAULTY, "."),
        sizes=[60],
        seeds=12,
        timeout=4,
        scheduler=client.scheduler.address,
    )
    fits = results.table("fits")
    assert fits[fits.seed == 3].status.tolist() == ["crashed", "timeout", "error", "ok"]
    assert fits[fits.seed != 3].status.tolist() == ["ok"] * 44


def test_a_worker_that_would_fit_something_else_is_refused(client, write, monkeypatch):
    monkeypatch.delenv("CLUSTER_LOG", raising=False)
    source = """
        import os, ordbench

        class Mine(ordbench.OneVsRest):
            def fit(self, X, y):
                self.alpha = 50 if "CLUSTER_LOG" in os.environ else 1
                return super().fit(X, y)
    """
    write("mine.py", source)
    study = {"plugins": "mine:Mine", "sizes": [80], "seeds": 2, "out": "out", "no_html": True}
    with pytest.raises(ordbench.UsageError, match="mine:Mine on latent gives another result"):
        ordbench.run(**study, scheduler=client.scheduler.address)
    assert ordbench.read_results("out").table("fits").empty
