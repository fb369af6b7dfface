"""How time and memory grow: with rows, with classes, with a file's size and a study's.

uv run --group peers python benchmarks/peers/scale.py [fits] [files] [study]
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from compare import best_time
from tables import draw

import ordbench
from ordbench.data.loading import load_table
from ordbench.data.options import TableOptions


def fits():
    shapes = [(n, 10, 5) for n in (10**5, 10**6, 10**7)]
    for shape in shapes + [(100_000, 10, classes) for classes in (100, 1_000, 10_000)]:
        X, y = draw(*shape)
        seconds, _ = best_time(lambda X=X, y=y: ordbench.CumulativeLink().fit(X, y))
        tracemalloc.start()
        ordbench.CumulativeLink().fit(X, y)
        extra = tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        print(f"{shape}: {seconds * 1e3:.1f} ms, with {extra:.2f} of X in extra memory")


def files():
    X, y = draw(1_000_000, 19, 5)
    numbers = pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y)
    words = np.array(["north", "south", "east", "west", "NA"])
    mixed = numbers.mask(np.abs(numbers) > 1.75).assign(
        y=y, x0=words[np.roll(y, 1)], x1=words[y[::-1]]
    )
    cases = {
        "numbers, a quarter": (numbers[:250_000], {}),
        "numbers": (numbers, {}),
        "categories and NA": (mixed, {}),
        "semicolons, decimal commas": (numbers, {"sep": ";", "decimal": ","}),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (frame, options) in cases.items():
            frame.to_csv(path, index=False, na_rep="NA", **options)
            ours, _ = best_time(lambda: load_table(TableOptions(path, "y")))
            theirs, _ = best_time(lambda options=options: pd.read_csv(path, **options))
            print(f"{name}: {ours:.2f} s, {ours / theirs:.2f} times pandas.read_csv")


def study():
    methods = "ovr,cumulative-binary,stacked-bias,newton-logistic"
    command = [sys.executable, "-m", "ordbench", "run", f"--plugins={methods}", "--no-html"]
    command += ["--sizes=200", "--test-size=200", "--seeds=50000"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("200,000 fits", "resumed"):
            start, memory = time.perf_counter(), []
            parent = psutil.Popen(command, cwd=folder, **quiet)
            while parent.poll() is None:
                memory.append(parent.memory_info().rss / 1e6)
                time.sleep(0.2)
            tenths = [f"{memory[len(memory) * i // 10]:.0f}" for i in range(1, 10)]
            print(f"{name}: {time.perf_counter() - start:.1f} s; the parent's MB at each tenth:")
            print(f"  {' '.join(tenths)}; at most {max(memory):.0f}")
        size = Path(folder, "ordbench-results/results.sqlite").stat().st_size
        print(f"store: {size / 1e6:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fits, files, study)}
    for part in sys.argv[1:] or parts:
        parts[part]()
