"""Workers keep the same promises however the system starts them."""

import ctypes
import os
import sys
import time

import psutil
import pytest
from helpers import SEGFAULT, WINDOWS, assert_same_numbers, wait_until

import ordbench
from ordbench.harness.execution.calls import Caller, CallFailed
from ordbench.harness.execution.supervisor import Supervisor, Work, gather
from ordbench.harness.preload import PRELOAD
from ordbench.harness.study.objects import dumps


@pytest.fixture(params=[""] if WINDOWS else ["", "spawn"], ids=lambda name: name or "default")
def start_method(request, monkeypatch):
    monkeypatch.setenv("ORDBENCH_START_METHOD", request.param)


def evaluate(code, preload=PRELOAD):
    with Caller(preload, 60, print) as call:
        return call("a test", eval, code, {})


def test_the_libraries_of_a_worker_use_one_thread(start_method):
    pools = evaluate("__import__('threadpoolctl').threadpool_info()")
    assert {pool["num_threads"] for pool in pools} == {1}
    assert evaluate("__import__('os').environ['VECLIB_MAXIMUM_THREADS']") == "1"


def test_a_worker_is_in_the_callers_environment_and_folder(start_method):
    assert evaluate("__import__('sys').prefix, __import__('os').getcwd()") == (
        sys.prefix,
        os.getcwd(),
    )


def test_results_sent_just_before_a_crash_all_arrive(start_method):
    def perform(task):
        return ctypes.c_int.from_address(8).value if task == 40 else bytes([task]) * 1000

    supervisor = Supervisor(Work(dumps(lambda enter: perform), PRELOAD, 60, 60))
    try:
        supervisor.submit(range(41))
        wait_until(supervisor.process.has_ended)  # with none of them read
        done = dict(gather([supervisor]))
    finally:
        supervisor.close()
    assert SEGFAULT in done.pop(40).message
    assert done == {task: bytes([task]) * 1000 for task in range(40)}


@pytest.mark.parametrize("ending", ["crash", "hang", "close"])
def test_a_workers_children_end_with_it(start_method, ending):
    sleeper = [sys.executable, "-c", "import time; time.sleep(300)"]
    with Caller(PRELOAD, 60, print) as call:
        code = f"__import__('subprocess').Popen({sleeper!r}).pid"
        child = psutil.Process(call("a child", eval, code, {}))
        if ending == "crash":
            with pytest.raises(CallFailed, match="status 5"):
                call("a crash", os._exit, 5)
        elif ending == "hang":
            with pytest.raises(CallFailed, match=r"within 0\.2 s"):
                call("a hang", time.sleep, 300, timeout=0.2)

    def has_ended():
        try:
            return not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended, 10)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_forked_and_new_interpreters_give_the_same_numbers(monkeypatch):
    study = {"plugins": "ovr,multinomial,latent", "sizes": [80], "seeds": 3, "jobs": 1}
    forked = ordbench.run(**study)
    monkeypatch.setenv("ORDBENCH_START_METHOD", "spawn")
    assert "run_worker" in evaluate("' '.join(__import__('sys').orig_argv)")
    assert_same_numbers(forked, ordbench.run(**study))


@pytest.mark.skipif(WINDOWS, reason="it has one way to start a worker")
def test_an_unknown_start_method_is_refused(monkeypatch):
    monkeypatch.setenv("ORDBENCH_START_METHOD", "thread")
    with pytest.raises(ordbench.UsageError, match="must be fork or spawn"):
        ordbench.run(plugins="ovr")
