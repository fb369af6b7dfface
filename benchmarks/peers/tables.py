"""Simulated tables for the timings, named by rows, columns, classes and kind: 900x40x4:dummies."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats

NOISE = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}


class Table(NamedTuple):
    X: Any
    y: Any
    n: int
    p: int
    classes: int
    kind: str
    alpha: float  # a ridge, where the rows are too few for the columns

    @property
    def binary(self):
        return 1 * (self.y >= self.classes // 2)


def classify(latent, classes):
    return np.searchsorted(np.quantile(latent, np.arange(1, classes) / classes), latent)


def draw(n, p, classes, link="logit", seed=0):
    """Columns with a correlation of 0.3, and classes of equal size."""
    rng = np.random.default_rng([n, p, classes, seed])
    X = rng.normal(scale=np.sqrt(0.7), size=(n, p))
    X += np.sqrt(0.3) * rng.normal(size=(n, 1))
    latent = X @ rng.normal(size=p) * 1.5 / np.sqrt(p) + NOISE[link].rvs(size=n, random_state=rng)
    return X, classify(latent, classes)


def words(rng, n, p, length=100, skewed=True):
    """Sparse rows, whose columns follow Zipf's law or are all as common."""
    places = (p + 1) ** rng.random(n * length) - 1 if skewed else rng.integers(0, p, n * length)
    ends = np.arange(n + 1, dtype=np.int32) * length
    X = sparse.csr_array((np.ones(len(places)), places.astype(np.int32), ends), (n, p))
    X.sum_duplicates()
    X.data[:] = 1
    return X


def make(name, seed):
    size, _, kind = name.partition(":")
    n, p, classes = map(int, size.split("x"))
    rng = np.random.default_rng([n, p, seed])
    if kind in ("words", "sparse"):
        X = words(rng, n, p, min(100, p // 20), kind == "words")
    else:
        X, y = draw(n, p, classes, seed=seed)
    if kind == "chain":  # each column is correlated 0.9 with the one before
        for j in range(1, p):
            X[:, j] = 0.9 * X[:, j - 1] + np.sqrt(0.19) * rng.normal(size=n)
    if kind == "dummies":  # three numbers, and two factors whose levels are ever rarer
        for columns in np.array_split(np.arange(3, p), 2):
            shares = 1 / np.arange(3, len(columns) + 4)
            levels = rng.choice(len(shares), n, p=shares / shares.sum())
            X[:, columns] = levels[:, None] == np.arange(1, len(shares))
    if kind:
        score = X @ rng.normal(size=p)
        noise = 0 if kind == "separated" else rng.logistic(size=n)
        y = classify(1.5 * score / score.std() + noise, classes)
    if kind == "quasi":
        X[:, 1] = (y == classes - 1) & (rng.random(n) < 0.05)
    return Table(X, y, n, p, classes, kind, 1.0 if n < 5 * p else 0.0)
