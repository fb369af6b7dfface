"""The rows of one replicate, which every method sees alike."""

import functools
import hashlib
import random
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.api import Generator, Sample, Truth
from ordbench.data.splitting import Part, split
from ordbench.data.table import MAX_CLASSES, Table
from ordbench.exceptions import InvalidOutput
from ordbench.harness.fitting.contract import (
    checked_parameters,
    checked_probabilities,
    checked_ranks,
)

MAX_UNSCORED_CLASSES = 65_536  # with no test rows there is no confusion matrix to limit them


class Inputs(NamedTuple):
    """A replicate's features, in the form that a method asked for."""

    train: Any
    test: Any
    encoder: Any = None  # fitted to a table's training rows


@dataclass
class Replicate:
    """Row indices into a drawn sample or a table."""

    data: Sample | Table
    train: Part
    test: Part
    y_train: Array
    y_test: Array
    n_classes: int
    random_state: int
    true_probabilities: Floats | None = None  # of the test rows
    _inputs: dict[str, Inputs] = field(default_factory=dict)

    def inputs(self, form: str) -> Inputs:
        """Give the features as `Method.input` names them. Simulated ones are never rescaled."""
        if form not in self._inputs:
            self._inputs[form] = self._encoded(form)
        return self._inputs[form]

    def column_names(self, form: str) -> Any:
        if isinstance(self.data, Sample):
            return self.data.feature_names
        return self.inputs(form).encoder.get_feature_names_out().tolist()

    def _encoded(self, form: str) -> Inputs:
        data, n = self.data, len(self.y_train)
        if isinstance(data, Table):
            from ordbench.data.encoding import TableEncoder  # a simulation need not import it

            features = data.features(self.train.rows)
            encoder = TableEncoder(form).fit(features, sample_weight=self.train.weights)
            test = encoder.transform(data.features(self.test.rows)) if len(self.y_test) else None
            return Inputs(encoder.transform(features), test, encoder)
        if form != "frame":
            return Inputs(data.X[:n], data.X[n:])
        import pandas as pd

        names = data.feature_names or [f"x{j}" for j in range(data.X.shape[1])]
        return Inputs(*(pd.DataFrame(X, columns=names) for X in (data.X[:n], data.X[n:])))


def random_state_of(n: int, seed: int) -> int:
    return zlib.crc32(f"{n} {seed}".encode()) >> 1


def seed_globals(random_state: int) -> None:
    """Make a plugin that draws from the global streams repeat, whatever ran before it."""
    np.random.seed(random_state)  # noqa: NPY002
    random.seed(random_state)


@functools.cache
def _stream_of(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])


def _entropy(*numbers: int) -> Array:
    """Split numbers into the 32-bit words that NumPy would slowly make again at each `spawn`."""
    words = [
        number >> bit & 0xFFFFFFFF
        for number in map(int, numbers)
        for bit in range(0, number.bit_length() or 1, 32)
    ]
    return np.array(words, np.uint32)


def draw(
    generator: Generator, params: dict[str, Any], n: int, seed: int, test_size: int = 0
) -> Sample:
    """Draw a checked sample, on a stream that depends on the generator's name, n and seed.

    Points of a parameter grid share the stream, which sharpens comparisons across them.
    """
    seed_globals(random_state_of(n, seed) ^ 1)
    rows, rng = n + test_size, np.random.default_rng(_entropy(_stream_of(generator.name), n, seed))
    sample = generator.sample(rows, rng, **params)
    y = checked_ranks(sample, rows, MAX_CLASSES if test_size else MAX_UNSCORED_CLASSES)
    X, n_classes = np.ascontiguousarray(sample.X, np.float64), int(sample.n_classes)
    if X.ndim != 2 or len(X) != rows or not X.size:
        raise InvalidOutput(f"the sample's X has shape {X.shape}; {rows} rows were asked for")
    if np.count_nonzero(np.isfinite(X)) < X.size:
        raise InvalidOutput("the sample's X holds NaN or infinity")
    names = sample.feature_names
    names = getattr(sample.X, "columns", None) if names is None else names
    if names is not None and len(names := list(map(str, names))) != X.shape[1]:
        raise InvalidOutput(f"{len(names)} feature names for {X.shape[1]} features")
    known = sample.probabilities if test_size else None
    if known is not None:
        known = known() if callable(known) else known
        known = checked_probabilities(known, (rows, n_classes), "the sample's probabilities")
    truth = sample.truth and _checked_truth(sample.truth, X.shape[1], n_classes)
    return Sample(X, y, n_classes, truth, known, labels=sample.labels, feature_names=names)


def _checked_truth(truth: Truth, p: int, n_classes: int) -> Truth:
    if not isinstance(truth, Truth):
        raise InvalidOutput(f"truth must be an ordbench.Truth, not {type(truth).__name__}")
    try:
        estimands, nulls = (
            {str(name): float(value) for name, value in each.items()} if each else {}
            for each in (truth.estimands, truth.nulls)
        )
    except (AttributeError, TypeError, ValueError):
        raise InvalidOutput("Truth.estimands and nulls must be dicts of numbers") from None
    coef, cutpoints = checked_parameters(truth, p, n_classes - 1)
    return Truth(coef, cutpoints, truth.link, family=truth.family, estimands=estimands, nulls=nulls)


def simulate(
    generator: Generator, params: dict[str, Any], n: int, seed: int, test_size: int
) -> Replicate:
    sample = draw(generator, params, n, seed, test_size)
    rows, y, known = np.arange(n + test_size), sample.y, sample.probabilities
    train, test = Part(rows[:n], None, None, None), Part(rows[n:], None, None, None)
    random_state, known = random_state_of(n, seed), None if known is None else known[n:]
    return Replicate(sample, train, test, y[:n], y[n:], sample.n_classes, random_state, known)


def resample(table: Table, n: int, seed: int) -> Replicate:
    return _of_table(table, *split(table, n, seed), random_state_of(n, seed))


def all_rows(table: Table) -> Replicate:
    """Train on the whole table, and hold nothing out."""
    rows = np.arange(len(table.y)) if table.times is None else table.times.argsort(kind="stable")
    described = (table.weights, table.groups, table.times)
    train = Part(rows, *(None if each is None else each[rows] for each in described))
    return _of_table(table, train, Part(rows[:0], None, None, None), random_state_of(len(rows), 0))


def _of_table(table: Table, train: Part, test: Part, random_state: int) -> Replicate:
    y_train, y_test = table.y[train.rows], table.y[test.rows]
    return Replicate(table, train, test, y_train, y_test, len(table.labels), random_state)


def take(X: Any, rows: Array) -> Any:
    """Give some rows of an array, a DataFrame or a sparse matrix."""
    return X.iloc[rows].reset_index(drop=True) if hasattr(X, "iloc") else X[rows]
