"""What several test files share."""

import os
import signal
import subprocess
import sys
import time

import psutil
from oracles import ROOT
from pandas.testing import assert_frame_equal

FAULTY = ROOT / "tests" / "harness" / "faulty.py"
KEYS = ["dataset", "method", "n", "seed"]
WINDOWS = sys.platform == "win32"
# How ordbench words a read of a bad address. Tests make one with ctypes.c_int.from_address(8),
# since on Windows ctypes catches the fault of a function such as string_at.
SEGFAULT = "an access violation" if WINDOWS else "SIGSEGV"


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


def press_ctrl_c(process):
    """Interrupt a command started by the `spawn` fixture, as its terminal would."""
    if not WINDOWS:
        return os.killpg(process.pid, signal.SIGINT)
    # Only a process on the same console can send it.
    code = f"""if True:
        from ctypes import windll
        windll.kernel32.FreeConsole()
        assert windll.kernel32.AttachConsole({process.pid})
        windll.kernel32.SetConsoleCtrlHandler(None, True)
        assert windll.kernel32.GenerateConsoleCtrlEvent(0, 0)
    """
    return subprocess.run([sys._base_executable, "-c", code], check=True)
