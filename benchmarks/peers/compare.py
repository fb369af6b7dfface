"""Times ordbench beside its peers, in one run.

    uv run --group peers python benchmarks/peers/compare.py [fit] [predict] [forms]

Each time is the best of several calls, from the public call to its return. A peer gets
its default tolerance and the better of one or all BLAS threads. "off" is the largest
distance of a slope from the optimum, which NumPy and SciPy locate here without ordbench.
"""

import os
import sys
import time
import warnings

# These slow a current OpenBLAS down, and must go before NumPy loads it.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from skordinal.classifiers import POM
from tables import NOISE, draw
from threadpoolctl import threadpool_limits

import ordbench

SHAPES = [(1_000, 2, 4), (10_000, 10, 5), (100_000, 20, 5)]
SOLVERS = ("lbfgs", "newton-cholesky")


def best_time(call, budget=0.15):
    best, calls, start = np.inf, 0, time.perf_counter()
    while calls < 3 or time.perf_counter() - start < budget:
        before = time.perf_counter()
        result = call()
        best, calls = min(best, time.perf_counter() - before), calls + 1
        if best > 3:
            break
    return best, result


def optimum(X, y, coef, cutpoints, link="logit", stacked=False):
    """Refine slopes by Fisher-scoring steps, whose fixed point is the maximum."""
    noise, m, p = NOISE[link], len(cutpoints), X.shape[1]
    theta, own = np.concatenate([coef, cutpoints]), np.eye(m + 2)[:, 1:-1]
    for _ in range(2):
        eta = X @ theta[:p]
        if stacked:
            below = noise.cdf(theta[p:] - eta[:, None])
            residual, w = (y[:, None] <= np.arange(m)) - below, below * (1 - below)
            gradient = np.concatenate([-X.T @ residual.sum(axis=1), residual.sum(axis=0)])
            cross = -X.T @ w
            information = np.block([[X.T * w.sum(axis=1) @ X, cross], [cross.T, np.diag(w.sum(0))]])
        else:
            edges = np.concatenate([[-np.inf], theta[p:], [np.inf]])
            high, low = edges[y + 1] - eta, edges[y] - eta
            mass = noise.cdf(high) - noise.cdf(low)
            up, down = (np.nan_to_num(noise.pdf(z))[:, None] / mass[:, None] for z in (high, low))
            scores = np.hstack([X * (down - up), own[y + 1] * up - own[y] * down])
            gradient, information = scores.sum(axis=0), scores.T @ scores
        theta += np.linalg.solve(information, gradient)
    return theta[:p]


def show(call, shape, ours, name, theirs, errors=""):
    times = f"{ours * 1e3:.4g} | {name} | {theirs * 1e3:.4g}"
    print(f"| {call} | {shape} | {times} | {theirs / ours:.1f}× | {errors} |", flush=True)


def race(call, shape, ours, peers, exact=None):
    """`exact` maps our result to our slopes and the optimum's; peers return slopes."""
    timings = []
    for name, peer in peers.items():
        for threads in (1, None):
            with threadpool_limits(threads):
                timings.append((*best_time(peer), name))
    theirs, slopes, name = min(timings, key=lambda timing: timing[0])
    time.sleep(0.15)  # BLAS threads spin for a while after a call
    mine, model = best_time(ours)
    errors = ""
    if exact:
        best = exact(model)
        errors = f"{np.abs(model.coef_ - best).max():.0e} / {np.abs(slopes - best).max():.0e}"
    show(call, "{:,} × {}, {}".format(*shape), mine, name, theirs, errors)


def logistic(X, y, solver, intercept=True):
    model = LogisticRegression(C=np.inf, solver=solver, fit_intercept=intercept)
    return model.fit(X, y).coef_[0]


def stacked_logistic(X, y, solver):
    m = y.max()
    bias = sparse.kron(-sparse.eye(m), np.ones((len(X), 1)))
    copies = np.tile(X, (m, 1))
    matrix = np.hstack([copies, bias.toarray()])
    return logistic(matrix, (y > np.arange(m)[:, None]).ravel(), solver, False)[: X.shape[1]]


def race_cumulative(shape, link="logit"):
    X, y = draw(*shape, link)
    race(
        f"`CumulativeLink` {link}",
        shape,
        lambda: ordbench.CumulativeLink(link).fit(X, y),
        {"POM": lambda: POM(link=link).fit(X, y).coef_},
        lambda model: optimum(X, y, model.coef_, model.cutpoints_, link),
    )


def race_binary(shape):
    X, y = draw(*shape[:2], 2)
    peers = {solver: lambda solver=solver: logistic(X, y, solver) for solver in SOLVERS}
    peers["glum"] = lambda: GeneralizedLinearRegressor(family="binomial", alpha=0).fit(X, y).coef_
    race(
        "`NewtonLogistic`",
        (*shape[:2], 2),
        lambda: ordbench.NewtonLogistic().fit(X, y),
        peers,
        lambda model: optimum(X, y, model.coef_, [-model.intercept_]),
    )


def race_reduction(shape, estimator):
    X, y = draw(*shape)
    rest = estimator is ordbench.OneVsRest

    def targets():
        return [y == k if rest else y > k for k in range(shape[2] - (not rest))]

    def exact(model):
        cuts = -model.intercept_ if rest else model.cutpoints_
        parts = zip(targets(), model.coef_, cuts, strict=True)
        return np.array([optimum(X, 1 * target, coef, [cut]) for target, coef, cut in parts])

    peers = {s: lambda s=s: np.array([logistic(X, t, s) for t in targets()]) for s in SOLVERS}
    race(f"`{estimator.__name__}`", shape, lambda: estimator().fit(X, y), peers, exact)


def race_stacked(shape):
    X, y = draw(*shape)
    peers = {solver: lambda s=solver: stacked_logistic(X, y, s) for solver in SOLVERS}
    race(
        "`StackedBias`",
        shape,
        lambda: ordbench.StackedBias().fit(X, y),
        peers,
        lambda model: optimum(X, y, model.coef_, model.cutpoints_, stacked=True),
    )


def fit():
    for shape in [*SHAPES, (1_000_000, 10, 5), (20_000, 10, 100)]:
        race_cumulative(shape)
    for shape in SHAPES:
        race_cumulative(shape, "probit")
    for shape in SHAPES:
        race_binary(shape)
    for estimator in (ordbench.OneVsRest, ordbench.CumulativeBinary):
        for shape in SHAPES:
            race_reduction(shape, estimator)
    for shape in SHAPES:
        race_stacked(shape)


def predict():
    X, y = draw(1_000_000, 10, 5)
    ours, theirs = (model.fit(X[:5000], y[:5000]) for model in (ordbench.CumulativeLink(), POM()))
    for n in (1, 1_000, 1_000_000):
        peers = {"POM": lambda n=n: theirs.predict_proba(X[:n])}
        race("`predict_proba`", (n, 10, 5), lambda n=n: ours.predict_proba(X[:n]), peers)


def forms():
    """The same fit on input as people have it. POM gets what it can take of each."""
    for shape in [(3_000, 7, 6), (300_000, 14, 6)]:
        X, y = draw(*shape)
        rng = np.random.default_rng(0)
        words, by_class = np.array(list("abcdef")), np.argsort(y)
        dummies = np.eye(8)[rng.choice(8, len(y), p=[0.5, 0.2, 0.1, 0.1, 0.05, 0.03, 0.015, 0.005])]
        cases = {
            "DataFrame": (pd.DataFrame(X).add_prefix("x"), pd.Series(y), None),
            "float32": (X.astype(np.float32), y, None),
            "Fortran order": (np.asfortranarray(X), y, None),
            "weights": (X, y, rng.uniform(0.5, 2, len(y))),
            "text labels": (X, pd.Series(pd.Categorical(words[y], ordered=True)).astype(str), None),
            "sorted by class": (X[by_class], y[by_class], None),
            "unscaled": (X * np.geomspace(1, 30, shape[1]) + 20, y, None),
            "dummies": (np.hstack([X, dummies[:, 1:]]), y, None),
            "collinear": (np.hstack([X, dummies]), y, None),
            "separated": (X, np.digitize(X.sum(axis=1), [-4, -2, 0, 2, 4]), None),
            "quasi-separated": (np.column_stack([X, (y == 5) & (dummies[:, 3] > 0)]), y, None),
        }
        for name, case in cases.items():
            model = ordbench.CumulativeLink(order=words if name == "text labels" else None)
            labels = y if name == "text labels" else case[1]
            peers = {"POM": lambda case=case, labels=labels: POM().fit(case[0], labels)}
            race(name, shape, lambda model=model, case=case: model.fit(*case), peers)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| call | rows × features, classes | ms | peer | ms | ratio | off: ours / peer |")
    print("|---|---|--:|---|--:|--:|---|")
    parts = {part.__name__: part for part in (fit, predict, forms)}
    for part in sys.argv[1:] or parts:
        parts[part]()
