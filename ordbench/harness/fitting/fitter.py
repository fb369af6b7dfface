"""Carries out a job's tasks in this process: draw the rows, fit, predict, score and pack."""

import contextlib
import os
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ordbench import status
from ordbench.api import Predictions, Sample
from ordbench.data.table import Table, are_counts
from ordbench.exceptions import InvalidOutput, Skip, UsageError
from ordbench.harness.execution.worker import IMPORTING, EnterStage
from ordbench.harness.fitting import outcomes
from ordbench.harness.fitting.adapter import Fitted
from ordbench.harness.fitting.estimates import pack_estimates
from ordbench.harness.fitting.replicate import Replicate, resample, simulate
from ordbench.harness.fitting.scoring import Scoring, score
from ordbench.harness.fitting.tuning import Learner
from ordbench.harness.storage import codec
from ordbench.harness.storage.codec import Answers, FitRow, Record
from ordbench.harness.study import overrides
from ordbench.harness.study.job import CLASS_SHARES, Fit, Job, Shuffle
from ordbench.harness.study.references import Loader
from ordbench.importing import always_read_sources

SHUFFLED_ROWS = 2_000  # of the test rows, which are predicted again for every column


def _unwatched(stage: str) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


class Fitter:
    """Call it on a task. Whatever a fit raises or warns of becomes part of its record."""

    def __init__(self, job: Job, enter: EnterStage = _unwatched) -> None:
        self.job, self._enter, self._load = job, enter, Loader()
        self._learners: dict[int, Learner] = {}
        self._generators: dict[int, Any] = {}
        self._drawn: tuple[tuple[Any, ...], Replicate, list[Any]] | None = None
        self._fitted: tuple[Fitted, Replicate, str] | None = None  # the last, for its warnings
        self._prepared, self._directory = False, os.getcwd()

    def __call__(self, task: Fit | Shuffle) -> Record | bytes:
        if not self._prepared:
            with self._enter(IMPORTING):
                self._prepare_process()
        os.chdir(self._directory)  # which the last fit may have left
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if isinstance(task, Shuffle):
                return self._shuffle(task)
            try:
                record = self.run(task, caught)
            except BaseException as error:
                record = Record(outcomes.row_of_error(error))
        if caught and record.fit is not None:
            names = outcomes.names_for(*self._fitted) if self._fitted else (None, None)
            record = record._replace(fit=outcomes.with_warnings(record.fit, caught, names))
        return record

    def run(self, task: Fit, caught: list[warnings.WarningMessage]) -> Record:
        """Run a fit, and let its exceptions out. `caught` is where warnings are going."""
        self._fitted = None
        if task.predictions is not None:
            stored = codec.unpack_predictions(task.predictions)[0]
            scores, _ = self.scoring(self._replicate(task, caught), stored, task.broken_metrics)
            return Record(None, scores)
        checked = not self.job.built_in(task.source, task.method)
        if task.method == CLASS_SHARES:
            rows = self._replicate(task, caught)
            row = FitRow(status.OK, checksums=_checksums(rows, None) if checked else None)
            return Record(row, self.scoring.class_shares(rows, task.broken_metrics))
        learner, rows = self.learner(task.method), self._replicate(task, caught)
        row, answers = self._fit(learner, rows)
        if checked:
            row = row._replace(checksums=_checksums(rows, answers))
        if answers is None:
            return Record(row)

        scores, confusion = self.scoring(rows, answers, task.broken_metrics)
        predictions, data = None, rows.data
        if task.seed in self.job.keep_predictions and isinstance(data, Table):
            held_out = data.source_rows[rows.test.rows], rows.y_test, rows.test.weights
            predictions = codec.pack_predictions(answers, *held_out)
        return Record(row._replace(confusion=confusion), scores, predictions)

    @cached_property
    def scoring(self) -> Scoring:
        with self._enter(IMPORTING):
            metrics = [self._load(reference) for reference in self.job.metrics]
        watched = {reference.name for reference in self.job.metrics if not reference.built_in}
        return Scoring(metrics, watched, self._enter)

    def learner(self, position: int) -> Learner:
        if position not in self._learners:
            spec, metrics = self.job.methods[position], self.scoring.metrics
            with self._enter(IMPORTING), warnings.catch_warnings(action="ignore"):
                learner = Learner(self._load(spec.reference), spec, metrics)
                learner.builders[0].build(0)  # a factory may import on its first call
            self._learners[position] = learner
        return self._learners[position]

    def _prepare_process(self) -> None:
        for file in self.job.files:
            if not Path(file.path).is_file() or Path(file.path).read_bytes() != file.content:
                raise UsageError(f"{file.path} changed during the run; run the same command again")
        always_read_sources()
        overrides.apply(self.job.overrides)
        if self.job.scikit_learn_settings:
            import sklearn

            sklearn.set_config(**self.job.scikit_learn_settings)
        self._prepared = True

    def _fit(self, learner: Learner, rows: Replicate) -> tuple[FitRow, Answers | None]:
        fitted, tuned = learner.fit(rows)
        model, method = fitted.model, learner.method
        self._fitted = fitted, rows, method.input
        inputs, answers = rows.inputs(method.input), None
        if len(rows.y_test) and hasattr(model, "predict"):
            predicted = fitted.predict(inputs.train), fitted.predict(inputs.test)
            answers = Answers(*predicted, fitted.predict_proba(inputs.test))

        layout = estimates = found = None
        if isinstance(rows.data, Sample) and method.estimates is not None:
            level = {"level": self.job.level} if learner.takes_level else {}
            found = method.estimates(model, **level)
        if found is not None and isinstance(rows.data, Sample):
            X = rows.data.X[: len(rows.y_train)]
            packed = pack_estimates(found, rows.data.truth, X, fitted.present, rows.n_classes)
            layout, estimates = packed
        elif answers is None:
            if method.estimates is None and not hasattr(model, "predict"):
                raise InvalidOutput("the model has no predict, and its method no estimates")
            unasked = "it gives no estimates, and with --test-size 0 nothing is predicted"
            raise Skip("it makes no predictions" if len(rows.y_test) else unasked)
        ending = getattr(model, "status_", None)
        return FitRow(
            ending if isinstance(ending, str) and ending in status.COMPLETED else status.OK,
            tuned=tuned,
            fit_seconds=fitted.seconds,
            n_train=_count(rows.y_train, rows.train.weights),
            n_test=_count(rows.y_test, rows.test.weights),
            n_classes=rows.n_classes,
            layout=layout,
            estimates=estimates,
        ), answers

    def _replicate(self, task: Fit | Shuffle, caught: list[Any]) -> Replicate:
        if self._drawn is not None and self._drawn[0] == task[:3]:
            caught.extend(self._drawn[2])  # as if this fit had drawn the rows
            return self._drawn[1]
        self._drawn = None  # free the last rows first
        source = self.job.sources[task.source]
        if task.source not in self._generators:
            with self._enter(IMPORTING), warnings.catch_warnings(action="ignore"):
                self._generators[task.source] = source.reference and self._load(source.reference)
        if source.table is not None:
            rows = resample(source.table, task.n, task.seed)
        else:
            generator = self._generators[task.source]
            rows = simulate(generator, source.params, task.n, task.seed, self.job.test_size)
        self._drawn = task[:3], rows, list(caught)
        return rows

    def _shuffle(self, task: Shuffle) -> bytes:
        """Measure how much worse a metric gets as each column of the test rows is shuffled."""
        learner, rows = self.learner(task.method), self._replicate(task, [])
        assert isinstance(rows.data, Table)
        metric = next(each for each in self.scoring.metrics if each.name == task.metric)
        fitted, encoder = learner.fit(rows)[0], rows.inputs(learner.method.input).encoder
        rng, weights = np.random.default_rng(rows.random_state), rows.test.weights
        if weights is None:
            some = rng.permutation(len(rows.y_test))[:SHUFFLED_ROWS]
        else:  # drawn by weight, since a shuffle must move people and not rows
            some = rng.choice(len(weights), SHUFFLED_ROWS, p=weights / weights.sum())
        features = rows.data.features(rows.test.rows[some])

        def loss(changed: Any) -> float:
            X = encoder.transform(changed)
            probabilities = None if metric.needs == "labels" else fitted.predict_proba(X)
            answers = Predictions(
                rows.y_test[some], fitted.predict(X), rows.n_classes, probabilities
            )
            return score(metric, answers) * (-1 if metric.greater_is_better else 1)

        columns = range(len(rows.data.column_names))
        losses = np.array([loss(features.shuffled(column, rng)) for column in columns])
        return codec.pack_floats(losses - loss(features))


def _count(y: Any, weights: Any) -> float:
    """Count rows, or the people in them."""
    return float(weights.sum()) if are_counts(weights) else len(y)


def _checksums(rows: Replicate, answers: Answers | None) -> bytes:
    """Sum a fit's inputs and outputs with uneven weights, for telling whether it repeats."""
    arrays = [rows.y_train, rows.y_test, rows.true_probabilities, *(answers or ())]
    arrays += [rows.data.X] if isinstance(rows.data, Sample) else []
    flat = [np.ravel(each) for each in arrays if each is not None]
    uneven = np.arange(max(map(len, flat))) * 0.6180339887498949
    uneven -= np.floor(uneven) - 1
    return codec.pack_floats([values @ uneven[: len(values)] for values in flat])
