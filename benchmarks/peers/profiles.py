"""Times profile intervals for every slope beside `confint` of R's ordinal, in one run.

    uv run python benchmarks/peers/profiles.py [RSCRIPT]

Both start from a fitted model, and run on one thread. Each time is the best of a few calls.
"apart" is the largest distance between the two sets of limits, in standard errors.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

from ordbench import CumulativeLink
from ordbench.inference import profile_intervals

SHAPES = [(10_000, 10, 5), (300, 3, 4), (1_500, 20, 8)]
DRAWS = 3


def compare(rscript, n, p, classes, seed):
    rng = np.random.default_rng([n, p, seed])
    X = np.sqrt(0.7) * rng.normal(size=(n, p)) + np.sqrt(0.3) * rng.normal(size=(n, 1))
    latent = X @ rng.normal(size=p) * 1.5 / np.sqrt(p) + rng.logistic(size=n)
    y = np.searchsorted(np.quantile(latent, np.arange(1, classes) / classes), latent)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(X).assign(y=y).to_csv(path := Path(folder, "rows.csv"), index=False)
        printed = subprocess.check_output([rscript, Path(__file__).with_suffix(".R"), path])
    theirs, *limits = map(float, printed.split())
    model = CumulativeLink().fit(X, y)
    ours = min(timeit.repeat(lambda: profile_intervals(model, X, y), number=1, repeat=5))
    gaps = profile_intervals(model, X, y)[["low", "high"]].to_numpy() - np.reshape(limits, (p, 2))
    return ours, theirs, np.abs(gaps / model.coef_se_[:, None]).max()


if __name__ == "__main__":
    rscript = sys.argv[1] if sys.argv[1:] else "Rscript"
    print("rows x columns, classes   ordbench ms   confint ms   median ratio   worst   apart")
    for shape in SHAPES:
        ours, theirs, apart = np.array([compare(rscript, *shape, s) for s in range(DRAWS)]).T
        ratio, label = theirs / ours, "{:,} x {}, {}".format(*shape)
        print(
            f"{label:24}{1e3 * np.median(ours):13.2f}{1e3 * np.median(theirs):13,.0f}"
            f"{np.median(ratio):15.0f}{ratio.min():8.0f}{apart.max():8.0e}"
        )
