"""Containers, network file systems and other hosts that are set up in an unusual way."""

import builtins
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ordbench._cores import available_cores

QUICK = ["run", "--plugins=ovr", "--sizes=60", "--seeds=2", "--test-size=40", "--no-html"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="imitates a Linux host")
QUOTAS = {
    "v2": ({"cpu.max": "300000 100000"}, 3),
    "v2, half a core": ({"cpu.max": "50000 100000"}, 1),
    "v2, none": ({"cpu.max": "max 100000"}, 48),
    "v1": ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
    "v1, none": ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 48),
}
# Makes every file lock fail with the error ERROR, as NFS and Lustre may.
NO_LOCKS = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <errno.h>
    #include <linux/fcntl.h>

    int fcntl64(int file, int command, void *argument) {
        if (command == F_SETLK || command == F_SETLKW || command == F_GETLK)
            return errno = ERROR, -1;
        return ((int (*)(int, int, ...)) dlsym(RTLD_NEXT, "fcntl"))(file, command, argument);
    }
    int fcntl(int file, int command, void *argument) { return fcntl64(file, command, argument); }
"""


@linux_only
@pytest.mark.parametrize("cgroup", QUOTAS)
def test_the_count_of_cores_heeds_a_containers_quota(cgroup, monkeypatch):
    contents, expected = QUOTAS[cgroup]
    files = {f"/sys/fs/cgroup/{name}": text for name, text in contents.items()}
    available_cores()  # imports what it needs while files are still real
    with monkeypatch.context() as host:
        host.setattr(os, "cpu_count", lambda: 64)
        host.setattr(os, "sched_getaffinity", lambda pid: set(range(48)))
        host.setattr(os.path, "exists", files.__contains__)
        host.setattr(builtins, "open", lambda path: io.StringIO(files[path]))
        found = available_cores.__wrapped__()
    assert found == expected


@pytest.mark.skipif(sys.platform == "win32", reason="its paths are limited in any case")
def test_a_long_temporary_folder_is_no_obstacle(spawn, tmp_path, monkeypatch):
    (folder := tmp_path / ("long" * 50)).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    process = spawn(*QUICK)
    assert "Ran 2 fits" in process.communicate()[1]
    assert process.returncode == 0


@linux_only
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("error", ["ENOLCK", "ENOSYS"])
def test_a_file_system_without_locks_is_named(error, cli, spawn, write, monkeypatch):
    cli(*QUICK)
    stored = Path("ordbench-results/results.sqlite").read_bytes()
    source, library = write("no_locks.c", NO_LOCKS), Path("no_locks.so").resolve()
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-DERROR={error}", source, "-o", library], check=True
    )
    monkeypatch.setenv("LD_PRELOAD", f"{os.environ.get('LD_PRELOAD', '')} {library}")
    process = spawn(*QUICK)
    message = process.communicate()[1]
    assert process.returncode == 2
    assert "its file system gives no file locks" in message
    assert "another run" not in message
    assert "disk is full" not in message
    assert Path("ordbench-results/results.sqlite").read_bytes() == stored


def test_arguments_and_redirected_output_keep_every_character(spawn, write):
    labels = ["低", "≥ 5", "Łódź"]
    rows = [f"{'?' if i == 7 else i % 11},{i % 3 + i % 5},{labels[i % 3]}" for i in range(90)]
    table = write("my données/表.csv", "\n".join(["a,b,risk", *rows]))
    write("x", "a file whose name the pattern ? matches")
    reading = ["--data", table, "--target=risk", "--order", ",".join(labels), "--missing", "?"]
    out = table.with_name("結果")
    process = spawn("run", "--plugins=ovr", "--seeds=2", "--no-html", "--out", out, *reading)
    process.communicate()
    assert process.returncode == 0
    assert '"?"' in (out / "study.resolved.toml").read_text(encoding="utf-8")
    printed = spawn("report", out, "--table=confusion", "--format=csv").communicate()[0]
    assert set(pd.read_csv(io.StringIO(printed)).true) == set(labels)
    assert "\n\n" not in printed
