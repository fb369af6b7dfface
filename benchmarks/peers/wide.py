"""Times wide and sparse fits beside skordinal and scikit-learn, in one run.

    uv run --group peers python benchmarks/peers/wide.py [dense] [sparse]

Each time is the best of several calls, and each figure the median of three draws, with the worst
ratio in brackets. ordbench uses all cores; a peer has the better of one or all BLAS threads.
"""

import os
import sys
import time
import warnings
from functools import partial

# These slow a current OpenBLAS down, and must go before NumPy loads it.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
from compare import best_time
from scipy.linalg import blas, lapack
from sklearn.linear_model import LogisticRegression
from skordinal.classifiers import POM
from tables import draw, make
from threadpoolctl import threadpool_limits

from ordbench import CumulativeLink

DENSE = [(45_000, 210, 0), (5_000, 300, 0), (20_000, 1_000, 0), (2_000, 1_500, 10)]
DENSE += [(300, 4_000, 10)]
DRAWS = range(3)


def peer_time(call):
    runs = []
    for threads in (1, None):
        with threadpool_limits(threads):
            runs.append(best_time(call))
    time.sleep(0.15)  # BLAS threads spin for a while after a call
    return min(runs, key=lambda run: run[0])


def gram_and_inverse(X):
    gram = blas.dsyrk(1.0, X.T)
    gram.flat[:: len(gram) + 1] += 1
    return lapack.dpotri(lapack.dpotrf(gram, overwrite_a=True)[0], overwrite_c=True)


def ratio(values, worst=min):
    return f"{np.median(values):.1f}× ({worst(values):.1f})"


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def dense_race(n, p, alpha, seed):
    X, y = draw(n, p, 5, seed=seed)
    fits = [partial(POM(alpha=alpha, **tol).fit, X, y) for tol in ({}, {"tol": 1e-14})]
    runs = [*map(peer_time, fits)]
    plain = peer_time(partial(gram_and_inverse, X))[0]
    runs += [
        best_time(partial(CumulativeLink(alpha=alpha, standard_errors=errors).fit, X, y))
        for errors in (False, True)
    ]
    off = [np.abs(model.coef_ - runs[-1][1].coef_).max() for _, model in runs[:3]]
    return *(seconds for seconds, _ in runs), plain, *off


def dense():
    """Distances are from the fit with standard errors, which ends on an exact Newton step."""
    heads = "POM, default", "POM, `tol=1e-14`", "off: ours / default / tight"
    show("rows × columns, alpha", "ms", *heads, "SEs add, ms", "in BLAS's")
    print("|---|--:|--:|--:|---|--:|--:|")
    for n, p, alpha in DENSE:
        runs = np.transpose([dense_race(n, p, alpha, seed) for seed in DRAWS])
        loose, tight, ours, with_errors, plain = runs[:5]
        off = " / ".join(f"{each.max():.0e}" for each in runs[[7, 5, 6]])
        times = f"{np.median(ours) * 1e3:.1f}", ratio(loose / ours), ratio(tight / ours)
        added = with_errors - ours
        errors = f"{np.median(added) * 1e3:.0f}", ratio(added / plain, max)
        show(f"{n:,} × {p:,}, {alpha}", *times, off, *errors)


def sparse_race(kind, seed):
    (X, y), five = (make(f"50000x50000x{classes}:{kind}", seed)[:2] for classes in (2, 5))
    exact = CumulativeLink(alpha=1.0, tol=1e-11).fit(X, y).coef_
    peers = [LogisticRegression(solver=s, tol=1e-10, max_iter=999) for s in ("newton-cg", "lbfgs")]
    runs = [min((best_time(partial(peer.fit, X, y)) for peer in peers), key=lambda run: run[0])]
    time.sleep(0.15)
    runs += [best_time(partial(CumulativeLink(alpha=1.0).fit, *rows)) for rows in ((X, y), five)]
    off = [np.abs(model.coef_ - exact).max() for _, model in runs[:2]]
    return *(seconds for seconds, _ in runs), *off


def sparse():
    show("columns", "ms", "scikit-learn", "off: ours / theirs", "five classes, over two")
    print("|---|--:|--:|---|--:|")
    for kind, name in (("sparse", "equally common"), ("words", "by Zipf's law")):
        with threadpool_limits(1, "blas"):  # more only slow down these solvers' short vectors
            runs = np.transpose([sparse_race(kind, seed) for seed in DRAWS])
        theirs, two, five, their_off, off = runs
        times = f"{np.median(two) * 1e3:.0f}", ratio(theirs / two)
        show(name, *times, f"{off.max():.0e} / {their_off.max():.0e}", ratio(five / two, max))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (dense, sparse)}
    for part in sys.argv[1:] or parts:
        parts[part]()
