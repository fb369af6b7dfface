"""Where, when and with what a study ran."""

import contextlib
import datetime
import platform
import re
import subprocess
from pathlib import Path
from typing import Any

from ordbench._cores import available_cores
from ordbench._kernel import INSTRUCTION_SET


def provenance(versions: dict[str, str]) -> dict[str, Any]:
    return {
        "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": _cpu(),
        "cores": available_cores(),
        "instruction_set": INSTRUCTION_SET,
        "git_commit": _git_commit(),
        "versions": versions | {"python": platform.python_version()},
    }


def _cpu() -> str:
    with contextlib.suppress(OSError):
        if match := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()


def _git_commit() -> str | None:
    """Give the commit of the current directory, marked if its files have changed."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        return (
            subprocess.run(command, capture_output=True, text=True, timeout=5).stdout.strip()
            or None
        )
    return None
