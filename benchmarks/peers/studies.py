"""Times whole `ordbench run` commands beside the scripts that one would write instead.

    uv run --group peers python benchmarks/peers/studies.py [RSCRIPT]

RSCRIPT is the Rscript of an R that has rms. Each pair is timed in turn, from the start of the
process to its end, on all cores. The peers are linear in their replicates, so they run two smaller
counts, and their time for the full count follows from those.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
DRAWS = 3
RUN = [sys.executable, "-m", "ordbench", "run", "--no-html"]


def wall(*command):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start


def race(study, replicates, options, name, peer, few):
    """`peer(count)` gives the command that runs so many replicates."""
    pairs = []
    for _ in range(DRAWS):
        short, long = wall(*peer(few // 10)), wall(*peer(few))
        theirs = long + (long - short) * (replicates - few) / (few - few // 10)
        pairs.append((wall(*RUN, *options, f"--seeds={replicates}"), theirs))
    ratios = [theirs / ours for ours, theirs in pairs]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    times = f"{ours:.1f} | {name} | {theirs:.0f}"
    shown = f"{statistics.median(ratios):.0f}× | {min(ratios):.0f}×"
    print(f"| {study} | {replicates:,} | {times} | {shown} |", flush=True)


if __name__ == "__main__":
    print("| study | replicates | s | peer | s | median ratio | worst |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for replicates in (2_000, 20_000):
        race(
            "four methods, 1,000 rows, 2,000 test rows",
            replicates,
            ["--plugins=ovr,cumulative-binary,stacked-bias,newton-logistic", "--sizes=1000"],
            "joblib script",
            lambda count: [sys.executable, HERE / "joblib_study.py", count],
            600,
        )
    for rscript in sys.argv[1:2]:
        race(
            "one method, 500 rows, seven classes, no test rows",
            100_000,
            [
                "--plugins=newton-logistic,latent[n_features=1,n_classes=7]",
                "--sizes=500",
                "--test-size=0",
            ],
            "R, `rms::lrm.fit`",
            lambda count, rscript=rscript: [rscript, HERE / "lrm_study.R", count, os.cpu_count()],
            4_000,
        )
