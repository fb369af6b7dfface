"""What several test files share."""

import time

import psutil
from oracles import ROOT
from pandas.testing import assert_frame_equal

FAULTY = ROOT / "tests" / "harness" / "faulty.py"
KEYS = ["dataset", "method", "n", "seed"]


def assert_same_numbers(first, second):
    """Require two results to agree bit for bit, timings aside."""
    for name, keys in (("fits", KEYS), ("estimates", [*KEYS, "parameter"])):
        tables = [
            each.table(name)
            .drop(columns="fit_seconds", errors="ignore")
            .sort_values(keys, ignore_index=True)
            for each in (first, second)
        ]
        assert_frame_equal(*tables, check_exact=True)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def marked_processes(mark):
    """The living processes that descend from a command started by the `spawn` fixture."""
    return [
        process
        for process in psutil.process_iter(["environ", "status"])
        if (process.info["environ"] or {}).get("ORDBENCH_TEST_MARK") == str(mark)
        and process.info["status"] != psutil.STATUS_ZOMBIE
    ]
