"""Applies a study's metrics to what a method predicted. One that fails costs only its own score."""

import json
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.api import Metric, Predictions
from ordbench.data.splitting import Part
from ordbench.data.table import Table, are_counts
from ordbench.exceptions import Skip, describe
from ordbench.harness.execution.worker import EnterStage
from ordbench.harness.fitting.replicate import Replicate
from ordbench.harness.storage.codec import (
    Answers,
    ScoreRow,
    pack_confusion,
    pack_floats,
    unpack_floats,
)

RESAMPLES = 200  # of a single test set; they fix a standard error to about 5% of itself
METRIC_STAGE = "metric "  # and then its name


def score(metric: Metric, predictions: Predictions) -> float:
    """Give the metric's value, or NaN where it does not apply."""
    if metric.needs != "labels" and (
        predictions.probabilities is None
        or (metric.needs == "truth" and predictions.true_probabilities is None)
    ):
        return math.nan
    try:
        return metric.of(predictions)
    except Skip:
        return math.nan


class Scoring:
    """`watched` names the metrics that run as stages, so that a crash is blamed on them."""

    def __init__(self, metrics: Sequence[Metric], watched: set[str], enter: EnterStage) -> None:
        self.metrics, self._watched, self._enter = metrics, watched, enter
        self.catches: tuple[type[BaseException], ...] = (Exception, SystemExit)
        self._bayes: tuple[object, bytes | None] = None, None  # for the last replicate

    def __call__(
        self, rows: Replicate, answers: Answers, broken: Sequence[tuple[str, str]] = ()
    ) -> tuple[ScoreRow, bytes]:
        """Give a fit's scores and its confusion matrices. `broken` metrics are not tried."""
        failures, K = dict(broken), rows.n_classes
        train = Predictions(rows.y_train, answers.train, K, weights=rows.train.weights)
        known = answers.probabilities, rows.true_probabilities
        test = Predictions(rows.y_test, answers.test, K, *known, weights=rows.test.weights)
        scores = self._all({"train": train, "test": test}, failures)
        if isinstance(rows.data, Table) and rows.data.single_test_set:
            for resample in _resamples(test, rows.test):
                scores += self._all({"train": train, "test": resample}, failures)
        if self._bayes[0] is not rows.y_test:
            self._bayes = rows.y_test, self._true_model(rows, dict(failures))
        row = ScoreRow(
            pack_floats(scores), self._bayes[1], json.dumps(failures) if failures else ""
        )
        return row, pack_confusion(train.counts, test.counts)

    def class_shares(self, rows: Replicate, broken: Sequence[tuple[str, str]] = ()) -> ScoreRow:
        """Score the training shares of the classes, with the decision that suits each metric."""
        counts = np.bincount(rows.y_train, rows.train.weights, rows.n_classes)
        shares = np.tile(counts / counts.sum(), (len(rows.y_test), 1))

        def scored(median: bool) -> tuple[ScoreRow, Floats]:
            rank = kernel.decide(shares[:1], median)[0]
            answers = Answers(np.full(len(rows.y_train), rank), np.full(len(shares), rank), shares)
            row = self(rows, answers, broken)[0]
            return row, unpack_floats(row.scores).reshape(-1, len(self.metrics))

        (row, by_mode), (_, by_median) = scored(False), scored(True)
        suits_median = [metric.bayes == "median" for metric in self.metrics]
        return row._replace(scores=pack_floats(np.where(suits_median, by_median, by_mode)))

    def _all(self, predictions: dict[str, Predictions], failures: dict[str, str]) -> list[float]:
        return [self._one(each, predictions[each.split], failures) for each in self.metrics]

    def _one(self, metric: Metric, predictions: Predictions, failures: dict[str, str]) -> float:
        if metric.name in failures:
            return math.nan
        try:
            if metric.name not in self._watched:
                return score(metric, predictions)
            with self._enter(METRIC_STAGE + metric.name):
                return score(metric, predictions)
        except self.catches as error:
            failures[metric.name] = describe(error)[:500]
            return math.nan

    def _true_model(self, rows: Replicate, failures: dict[str, str]) -> bytes | None:
        """Score the true probabilities themselves, if they are known."""
        known = rows.true_probabilities
        if known is None:
            return None
        ideal = {
            rule: Predictions(
                rows.y_test, kernel.decide(known, rule == "median"), rows.n_classes, known, known
            )
            for rule in ("mode", "median")
        }
        return pack_floats(
            [self._one(m, ideal[m.bayes], failures) if m.bayes else np.nan for m in self.metrics]
        )


def _resamples(test: Predictions, part: Part) -> Iterator[Predictions]:
    """Bootstrap the test rows, by group or by person, alike for every method."""
    rng, n = np.random.default_rng(0), len(test.y_true)
    weights = np.ones(n) if part.weights is None else part.weights
    units = np.arange(n) if part.groups is None else np.unique(part.groups, return_inverse=True)[1]
    n_units = int(units.max()) + 1
    for _ in range(RESAMPLES):
        drawn: Array | Floats
        if part.groups is None and are_counts(part.weights):
            drawn = rng.multinomial(int(weights.sum()), weights / weights.sum())
        else:
            drawn = weights * np.bincount(rng.integers(n_units, size=n_units), None, n_units)[units]
        yield test.take(np.flatnonzero(drawn), drawn[drawn > 0])
