"""The rows of one replicate, which every method sees alike."""

import hashlib
import random
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.api import Generator, Sample, Truth
from ordbench.data.table import MAX_CLASSES, Table
from ordbench.exceptions import InvalidOutput as InvalidOutput
from ordbench.exceptions import Skip, listing


@dataclass(frozen=True)
class Replicate:
    X_train: Floats
    y_train: Array
    X_test: Floats
    y_test: Array
    n_classes: int
    random_state: int
    simulated: bool = False
    truth: Truth | None = None
    probabilities: Floats | None = None  # the true ones, of the test rows
    names: list[str] | None = None  # of a table's encoded columns

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the covariance matrix of the training rows."""
        mean = np.ones(len(self.X_train)) @ self.X_train / len(self.X_train)
        centred = self.X_train - mean
        return mean, centred.T @ centred / len(centred)


def random_state_of(n: int, seed: int) -> int:
    return zlib.crc32(f"{n} {seed}".encode()) >> 1


def seed_globals(random_state: int) -> None:
    """Make a plugin that draws from the global streams repeat, whatever ran before it."""
    np.random.seed(random_state)  # noqa: NPY002
    random.seed(random_state)


def draw(generator: Generator, params: dict[str, Any], rows: int, n: int, seed: int) -> Sample:
    """Draw a checked sample, on a stream that depends on the generator's name, n and seed.

    Points of a parameter grid share the stream, which sharpens comparisons across them.
    """
    name = int.from_bytes(hashlib.sha256(generator.name.encode()).digest()[:8])
    seed_globals(random_state_of(n, seed) ^ 1)
    sample = generator.sample(rows, np.random.default_rng([name, n, seed]), **params)
    y = checked_ranks(sample, rows)
    X = np.ascontiguousarray(sample.X, np.float64)
    if X.ndim != 2 or len(X) != rows or not X.size:
        raise InvalidOutput(f"the sample's X has shape {X.shape}; {rows} rows were asked for")
    if not np.isfinite(X).all():
        raise InvalidOutput("the sample's X holds NaN or infinity")
    probabilities = sample.probabilities
    if probabilities is not None:
        shape = (rows, sample.n_classes)
        probabilities = checked_probabilities(probabilities, shape, "the sample's probabilities")
    truth = sample.truth
    if truth is not None:
        truth = Truth(*checked_parameters(truth, X.shape[1], sample.n_classes), truth.link)
    return Sample(X, y, int(sample.n_classes), truth, probabilities)


def simulate(
    generator: Generator, params: dict[str, Any], n: int, seed: int, test_size: int
) -> Replicate:
    sample = draw(generator, params, n + test_size, n, seed)
    X, y, known = sample.X, sample.y, sample.probabilities
    return Replicate(
        X_train=X[:n],
        y_train=y[:n],
        X_test=X[n:],
        y_test=y[n:],
        n_classes=sample.n_classes,
        random_state=random_state_of(n, seed),
        simulated=True,
        truth=sample.truth,
        probabilities=None if known is None else known[n:],
    )


def resample(table: Table, n: int, seed: int, test_fraction: float) -> Replicate:
    from ordbench.data.splitting import encode, split_rows  # scikit-learn's transformers

    if n > (most := table.training_rows(test_fraction)):
        raise Skip(f"the table has only {most:,} training rows")
    train, test = split_rows(table, test_fraction, n, seed)
    X_train, X_test, names = encode(table, train, test)
    return Replicate(
        X_train,
        table.y[train],
        X_test,
        table.y[test],
        len(table.labels),
        random_state_of(n, seed),
        names=names,
    )


def checked_ranks(sample: Any, n: int) -> Array:
    if not isinstance(sample, Sample):
        raise InvalidOutput(f"expected an ordbench.Sample, not {type(sample).__name__}")
    if (
        not isinstance(sample.n_classes, int | np.integer)
        or not 2 <= sample.n_classes <= MAX_CLASSES
    ):
        raise InvalidOutput(
            f"n_classes must be from 2 to {MAX_CLASSES:,}, not {sample.n_classes!r}"
        )
    return checked_labels(sample.y, n, sample.n_classes, "the sample's y")


def checked_labels(values: Any, n: int, n_classes: int, what: str) -> Array:
    labels = np.asarray(values)
    if labels.shape != (n,):
        raise InvalidOutput(f"{what} has shape {labels.shape}, not {(n,)}")
    if labels.dtype == np.int64 and labels.view(np.uint64).max() < n_classes:
        return labels
    known = np.isin(labels, np.arange(n_classes)) & (labels.dtype.kind not in "SU")
    if not known.all():
        others = listing(dict.fromkeys(map(repr, labels[~known][:100].tolist())), 5)
        raise InvalidOutput(f"{what} has unknown labels ({others}); ranks run 0..{n_classes - 1}")
    return labels.astype(np.int64)


def checked_probabilities(values: Any, shape: tuple[int, int], what: str) -> Floats:
    probabilities = np.ascontiguousarray(values, np.float64)
    if probabilities.shape != shape:
        raise InvalidOutput(f"{what} have shape {probabilities.shape}, not {shape}")
    least = probabilities.min()
    if not least >= -1e-12:  # a difference of equal values may round below zero
        kind = "NaN" if np.isnan(least) else f"negative values, down to {least:.3g}"
        raise InvalidOutput(f"{what} include {kind}")
    sums = probabilities @ np.ones(shape[1])
    for total in (sums.min(), sums.max()):
        if not abs(total - 1) < 1e-5:  # single precision passes
            raise InvalidOutput(f"{what} do not sum to 1: a row sums to {total:.6g}")
    return probabilities if least >= 0 else probabilities.clip(0)


def checked_parameters(given: Any, p: int, n_classes: int) -> tuple[Floats, Floats | None]:
    """Check a Truth or Estimates. Give slopes with one row, or one for each cutpoint."""
    what, m = type(given).__name__, n_classes - 1
    coef = np.asarray(given.coef, np.float64)
    if coef.shape not in ((p,), (1, p), (m, p)):
        raise InvalidOutput(f"{what}.coef has shape {coef.shape}, not {(p,)} or {(m, p)}")
    if given.link is not None and given.link not in kernel.LINKS:
        raise InvalidOutput(f"{what}.link must be None or one of {listing(kernel.LINKS)}")
    cutpoints = None if given.cutpoints is None else np.array(given.cutpoints, np.float64, ndmin=1)
    if cutpoints is not None and cutpoints.shape != (m,):
        raise InvalidOutput(f"{what}.cutpoints has shape {cutpoints.shape}, not {(m,)}")
    return coef.reshape(-1, p), cutpoints
