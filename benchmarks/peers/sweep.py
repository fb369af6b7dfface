"""Times every estimator, inference function and command beside its fastest peer, over many shapes.

    uv run --group peers python benchmarks/peers/sweep.py [--calls ...] [--tables ...] [--draws N]

R needs ordinal, VGAM, brglm2, glmnet and mgcv; RSCRIPT names its Rscript. Everything runs on one
thread, and each time is the best of a few calls. A peer is stopped once it has taken 12 times
as long as ordbench, or sooner if that is over ten seconds; "≥" marks this. "Off" is the largest
difference between the answers. A cell that a slow peer loses by 12 times is drawn only once.
"""

import argparse
import contextlib
import multiprocessing
import os
import select
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
# These slow a current OpenBLAS down, and must go before NumPy loads it.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
import pandas as pd
from sweep_calls import CALLS, InR
from tables import make

TABLES = """
    50x1x2 60x3x4 700x6x3 30000x7x6 400000x3x9 10000000x2x3
    3000x40x4 9000x140x3 12000x650x5 600x900x4 150x5000x3 4000x90x5:chain
    40000x5x60 9000x3x1000 20000x90x5:dummies 2000x6x4:separated 8000x12x5:quasi
    20000x30000x4:words 30000x600x3:words
"""
CLEAR_WIN = 12  # a ratio
SHORTEST_WAIT, LONGEST_WAIT = 1, 10  # seconds
R_SCRIPT = Path(__file__).resolve().with_suffix(".R")


def repeated(function):
    """Yield the seconds and the answer of each call."""
    spent = 0.0
    for count in range(200):
        start = time.perf_counter()
        answer = function()
        seconds = time.perf_counter() - start
        yield seconds, float(answer)
        spent += seconds
        if spent > 0.1 and (count or spent > 1):
            break


def in_python(function, limit):
    """Give the calls that ended in time, from a process that can be stopped."""

    def work():
        for result in repeated(function):
            writer.send(result)

    reader, writer = multiprocessing.Pipe(False)
    process, results = multiprocessing.get_context("fork").Process(target=work), []
    process.start()
    writer.close()
    try:
        while reader.poll(limit):
            results.append(reader.recv())
    except EOFError:
        return results or None
    finally:
        process.kill()
    return results


def in_r(job, limit):
    np.concatenate([job.X.ravel("F"), job.y, job.alphas]).tofile("rows.bin")
    command = [os.environ.get("RSCRIPT", "Rscript"), R_SCRIPT, job.call, "rows.bin"]
    with subprocess.Popen([*command, *map(str, job.X.shape)], 0, stdout=subprocess.PIPE) as process:
        results, started = [], process.stdout.readline() == b"ready\n"
        while started and select.select([process.stdout], [], [], limit)[0]:
            if not (line := process.stdout.readline()):
                return results or None
            results.append(tuple(map(float, line.replace(b"NA", b"nan").split())))
        process.kill()
    return results if started else None


def race(call, table):
    """Give our time, the fastest peer, its time, whether it was stopped, and how far off it is."""
    if (sides := CALLS[call](table)) is None:
        return None
    ours, answer = min(repeated(sides.ours))
    limit = max(SHORTEST_WAIT, min(CLEAR_WIN * ours, LONGEST_WAIT), 2 * ours)
    best = None
    for name, peer in sides.peers.items():
        results = (in_r if isinstance(peer, InR) else in_python)(peer, limit)
        if results is not None:  # else the peer failed
            seconds, theirs = min(results, default=(limit, np.nan))
            if best is None or seconds < best[2]:
                best = ours, name, seconds, not results, abs(theirs - answer)
                limit = min(limit, 2 * seconds + 0.2)
    return best


def races(call, tables):
    """Yield each draw's race, unless the first is won by so much that no other could matter."""
    for table in tables:
        if (run := race(call, table)) is None:
            return
        yield run
        if run[2] >= CLEAR_WIN * run[0] and run[2] >= SHORTEST_WAIT / 2:
            return


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def sweep(calls, names, draws):
    cells = []
    show("call", "table", "ms", "peer", "ms", "ratio", "worst draw", "off")
    print("|---|---|--:|---|--:|--:|--:|--:|")
    for name in names:
        tables = [make(name, seed) for seed in range(draws)]
        for call in calls:
            if runs := list(races(call, tables)):
                ours, peers, theirs, stopped, off = map(np.array, zip(*runs, strict=True))
                ratios, mark = theirs / ours, "≥" if stopped.any() else ""
                times = [f"{np.median(each) * 1e3:,.2f}" for each in (ours, theirs)]
                shown = f"{mark}{np.median(ratios):.1f}×", f"{ratios.min():.1f}×"
                apart = "" if np.isnan(off).all() else f"{np.nanmax(off):.0e}"
                show(call, name, times[0], peers[0], mark + times[1], *shown, apart)
                cells.append((call, name, peers[0], np.median(ratios)))
    return pd.DataFrame(cells, columns=["call", "table", "peer", "ratio"])


def summarise(cells):
    print()
    show("call", "tables", "median ratio", "worst", "on", "beside")
    print("|---|--:|--:|--:|---|---|")
    for call, some in [*cells.groupby("call", sort=False), ("all", cells)]:
        worst = some.loc[some.ratio.idxmin()]
        median = some.ratio.median()
        ratios = f"{median:.{int(median < 3)}f}×", f"{worst.ratio:.1f}×"
        show(call, str(len(some)), *ratios, worst.table, worst.peer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", nargs="+", default=list(CALLS), choices=list(CALLS))
    parser.add_argument("--tables", nargs="+", default=TABLES.split())
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        summarise(sweep(arguments.calls, arguments.tables, arguments.draws))
