"""Times the families, Firth's correction and lasso paths beside R and scikit-learn.

    uv run python benchmarks/peers/families.py [CALL ...] [--draws N]

R needs ordinal, VGAM, brglm2 and glmnet; RSCRIPT names its Rscript. Each time is the best of
several calls, on one thread, with every default tolerance. "off" is the largest difference
between the two programs' first slopes.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import ordbench

SHAPES = [(10_000, 10, 5), (500, 4, 3), (8_000, 30, 4)]
BINARY = [(n, p, 2) for n, p, _ in SHAPES]
PATHS = [(2_000, 100, 2), (2_000, 100, 5), (500, 20, 2), (300, 2_000, 2)]
CALLS = {  # our model, the peer and the shapes
    "partial": (ordbench.CumulativeLink(nonparallel=[-1]), "clm", SHAPES),
    "scale": (ordbench.CumulativeLink(scale=[-1]), "clm", SHAPES),
    "continuation": (ordbench.ContinuationRatio(), "vglm", SHAPES),
    "adjacent": (ordbench.AdjacentCategory(), "vglm", SHAPES),
    "multinomial": (ordbench.Multinomial(alpha=1.0), "scikit-learn", SHAPES),
    "firth": (ordbench.NewtonLogistic(firth=True), "brglmFit", BINARY),
    "lasso": (ordbench.CumulativeLink(l1_ratio=1.0), "glmnet, two classes", PATHS),
}


def draw(seed, n, p, classes):
    rng = np.random.default_rng([seed, n, p])
    X = np.sqrt(0.7) * rng.normal(size=(n, p)) + np.sqrt(0.3) * rng.normal(size=(n, 1))
    latent = X @ rng.normal(size=p) * 1.5 / np.sqrt(p) + rng.logistic(size=n)
    return X, np.searchsorted(np.quantile(latent, np.arange(1, classes) / classes), latent)


def best_time(call):
    times = []
    while len(times) < 3 or sum(times) < 0.1:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_r(call, X, y, alphas=()):
    with tempfile.TemporaryDirectory() as folder:
        data, grid = Path(folder, "data.csv"), Path(folder, "alphas.txt")
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(data, index=False)
        np.savetxt(grid, alphas)
        script = Path(__file__).with_suffix(".R")
        command = [os.environ.get("RSCRIPT", "Rscript"), script, call, data, grid]
        return map(float, subprocess.check_output(command, text=True).split())


def in_scikit_learn(X, y):
    solvers = ("lbfgs", "newton-cholesky")
    runs = [best_time(lambda s=s: LogisticRegression(solver=s).fit(X, y)) for s in solvers]
    seconds, model = min(runs, key=lambda run: run[0])
    return seconds, model.coef_[1, 0] - model.coef_[0, 0]


def race(call, shape, seed):
    """Give our time, the peer's, and the difference between the slopes."""
    model, (X, y) = CALLS[call][0], draw(seed, *shape)
    if call == "lasso":
        ours, path = best_time(lambda: ordbench.penalty_path(model, X, y))
        X, y = draw(seed, *shape[:2], 2)
        alphas = ordbench.penalty_path(model, X, y).index
        theirs, slope = in_r(call, X, y, alphas)
        return ours, theirs, abs(path.iloc[-1, 0] - slope) if shape[2] == 2 else np.nan
    ours, _ = best_time(lambda: model.fit(X, y))
    theirs, slope = in_scikit_learn(X, y) if call == "multinomial" else in_r(call, X, y)
    return ours, theirs, abs(model.coef_.flat[0] - slope)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="*", default=list(CALLS))
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    print("| call | rows × features, classes | ms | peer | ms | ratio | worst | off |")
    print("|---|---|--:|---|--:|--:|--:|--:|")
    for call in arguments.calls:
        for shape in CALLS[call][2]:
            runs = [race(call, shape, seed) for seed in range(arguments.draws)]
            ours, theirs, off = np.transpose(runs)
            cells = [call, "{:,} × {:,}, {}".format(*shape), f"{np.median(ours) * 1e3:.2f}"]
            cells += [CALLS[call][1], f"{np.median(theirs) * 1e3:.1f}"]
            cells += [f"{np.median(theirs / ours):.1f}×", f"{(theirs / ours).min():.1f}×"]
            print("|", " | ".join(cells), f"| {off.max():.0e} |".replace("nan", ""), flush=True)
