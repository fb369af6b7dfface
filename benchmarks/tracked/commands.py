"""The command line, from the start of the process to its end."""

import subprocess
import sys
import tempfile

from ordbench import tracking


def command(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        full = [sys.executable, "-m", "ordbench", *arguments]
        subprocess.run(full, cwd=folder, check=True, capture_output=True)


class Commands(tracking.Timing):
    # The clock cannot discount other processes' waits for a core. With one sample a round, asv's
    # rank test flags a command only if nearly all its times exceed all the other commit's.
    repeat = 1
    min_run_count = 1
    warmup_time = 0

    def time_start_up(self):
        command("--help")

    def time_study(self):
        methods = "ovr,cumulative-binary,stacked-bias,newton-logistic"
        command("run", f"--plugins={methods}", "--sizes=1000", "--seeds=300", "--no-html")
