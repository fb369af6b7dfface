"""Carries out a job's fits in this process: draw, fit, score, pack."""

import contextlib
import hashlib
import json
import pickle
import re
import time
import traceback
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ordbench.api import Metric, Predictions
from ordbench.exceptions import CollinearityWarning, SeparationWarning, Skip, UsageError, describe
from ordbench.harness import packing
from ordbench.harness.job import Fit, Job, Probe, Probed, Record, Reference
from ordbench.harness.models import Builder, Fitted
from ordbench.harness.replicate import InvalidOutput, Replicate, draw, resample, simulate
from ordbench.harness.scoring import bayes_scores, score
from ordbench.harness.selection import import_method
from ordbench.harness.tuning import Search
from ordbench.registry import Origin, Provider, load_origin

PROBE_ROWS = 200
MAX_TEXT = 20_000  # characters kept of a message, a traceback or the warnings


class _Drawn(NamedTuple):
    key: tuple[int, ...]
    rows: Replicate
    bayes: bytes | None
    truth: bytes
    warnings: list[warnings.WarningMessage]


class Runner:
    """`setting_up` is entered around imports and first uses, which no timeout should count."""

    def __init__(self, job: Job, setting_up: Callable[[], Any] = contextlib.nullcontext) -> None:
        self.job, self.setting_up = job, setting_up
        self._providers: dict[Origin, Provider] = {}
        self._generators: dict[int, Any] = {}
        self._methods: dict[int, Builder | Search] = {}
        self._drawn: _Drawn | None = None

    def attempt(self, fit: Fit) -> Record:
        """Run a fit. Whatever it raises or warns of becomes part of its record."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                record = self.run(fit, caught)
            except Skip as reason:
                record = Record("skipped", _storable(str(reason)))
            except SystemExit as error:
                why = f"the plugin exited, with status {error.code}"
                record = Record("crashed", _storable(why), _storable(traceback.format_exc()))
            except BaseException as error:
                why = str(error) if isinstance(error, InvalidOutput) else describe(error)
                record = Record("error", _storable(why), _storable(traceback.format_exc()))
        if not caught:
            return record
        return _with_warnings(record, caught, self._drawn.rows.names if self._drawn else None)

    def run(self, fit: Fit, caught: list[warnings.WarningMessage]) -> Record:
        """Run a fit, and let its exceptions out. `caught` is where warnings are going."""
        prepared, metrics = self._method(fit.method), self._metrics
        drawn = self._draw(fit, caught)
        rows, tuned, searching = drawn.rows, "", 0.0
        if isinstance(prepared, Search):
            start = time.perf_counter()
            best = prepared.best(rows)
            searching = time.perf_counter() - start
            tuned = json.dumps(prepared.points[best], default=_jsonable)
            prepared = prepared.builders[best]
        model = prepared.build(rows.random_state)
        fitted = Fitted(model, rows.X_train, rows.y_train, rows.n_classes)

        train = Predictions(rows.y_train, fitted.predict(rows.X_train), rows.n_classes)
        predicted, probabilities = fitted.predict(rows.X_test), fitted.predict_proba(rows.X_test)
        test = Predictions(
            rows.y_test, predicted, rows.n_classes, probabilities, rows.probabilities
        )
        scores = [score(metric, train if metric.split == "train" else test) for metric in metrics]

        layout = estimates = None
        read = prepared.method.estimates
        if rows.simulated and read is not None and (found := read(model)) is not None:
            shape, estimates = packing.pack_estimates(found, rows, fitted.present)
            layout, estimates = shape.text(), estimates + drawn.truth
        status = getattr(model, "status_", None)
        return Record(
            status
            if isinstance(status, str) and status in ("separated", "not_converged")
            else "ok",
            tuned=tuned,
            fit_seconds=searching + fitted.seconds,
            n_train=len(rows.y_train),
            n_test=len(rows.y_test),
            n_classes=rows.n_classes,
            scores=packing.pack_floats(scores),
            bayes=drawn.bayes,
            confusion=packing.pack_confusion(train.confusion, test.confusion),
            layout=layout,
            estimates=estimates,
        )

    def probe(self, probe: Probe) -> Probed:
        """Try a plugin's parameters. Faults that no parameter explains are left to the fits."""
        spec = self.job.spec_of(probe)
        try:
            with warnings.catch_warnings(action="ignore"):
                if probe.kind == "method":
                    return self._probe_method(probe.position)
                sample = draw(self._generator(probe.position), spec.params, PROBE_ROWS, 0, 0)
        except BaseException as error:
            given = spec.params or getattr(spec, "tuning", None)
            missing = isinstance(error, TypeError) and "required" in str(error)
            blamed = missing or (given and isinstance(error, ValueError | TypeError))
            return Probed(str(error) if blamed else None)
        # Single precision, so that another processor's rounding gives the same digest.
        content = sample.X.astype(np.float32).tobytes() + sample.y.tobytes()
        return Probed(
            None, hashlib.sha256(content).hexdigest(), sample.X.shape[1], sample.n_classes
        )

    def _probe_method(self, position: int) -> Probed:
        prepared, settings = self._method(position), []
        for builder in prepared.builders if isinstance(prepared, Search) else [prepared]:
            model = builder.build(0)
            with contextlib.suppress(AttributeError):  # scikit-learn's convention, if it is kept
                model._validate_params()
            # What the factory read from a file or the environment shows here.
            own = getattr(model, "__dict__", {}).items()
            settings += [item for item in own if isinstance(item[1], str | int | float)]
        return Probed(None, hashlib.sha256(repr(settings).encode()).hexdigest())

    def _plugin(self, reference: Reference, metric: bool = False) -> Any:
        if reference.pickled is not None:
            return pickle.loads(reference.pickled)
        if reference.origin is None:
            return import_method(reference.name)
        if reference.origin not in self._providers:
            self._providers[reference.origin] = load_origin(reference.origin)
        for plugin in self._providers[reference.origin].plugins:
            if plugin.name == reference.name and isinstance(plugin, Metric) == metric:
                return plugin
        raise UsageError(f"{reference.origin.label} did not register {reference.name} in a worker")

    @cached_property
    def _metrics(self) -> list[Metric]:
        with self.setting_up():
            return [self._plugin(reference, metric=True) for reference in self.job.metrics]

    def _method(self, position: int) -> Builder | Search:
        if position not in self._methods:
            spec, metrics = self.job.methods[position], self._metrics
            with self.setting_up(), warnings.catch_warnings(action="ignore"):
                method = self._plugin(spec.reference)
                prepared: Builder | Search
                if spec.tuning is None:
                    prepared = first = Builder(method, spec.params)
                else:
                    metric = next(each for each in metrics if each.name == spec.tuning.metric)
                    prepared = Search(method, spec.params, spec.tuning, metric)
                    first = prepared.builders[0]
                first.build(0)  # a factory may import on its first call
            self._methods[position] = prepared
        return self._methods[position]

    def _generator(self, position: int) -> Any:
        if position not in self._generators:
            reference = self.job.sources[position].reference
            with self.setting_up(), warnings.catch_warnings(action="ignore"):
                if reference is None:
                    import ordbench.data.splitting  # noqa: F401
                self._generators[position] = reference and self._plugin(reference)
        return self._generators[position]

    def _draw(self, fit: Fit, caught: list[warnings.WarningMessage]) -> _Drawn:
        if self._drawn is not None and self._drawn.key == fit[:3]:
            caught.extend(self._drawn.warnings)  # as if this fit had drawn the rows
            return self._drawn
        self._drawn = None  # free the last rows first
        source, generator = self.job.sources[fit.source], self._generator(fit.source)
        if source.table is not None:
            rows = resample(source.table, fit.n, fit.seed, self.job.test_fraction)
        else:
            rows = simulate(generator, source.params, fit.n, fit.seed, self.job.test_size)
        bayes = bayes_scores(self._metrics, rows)
        packed = None if bayes is None else packing.pack_floats(bayes)
        self._drawn = _Drawn(fit[:3], rows, packed, packing.pack_truth(rows), list(caught))
        return self._drawn


def _jsonable(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else repr(value)


def _storable(text: str) -> str:
    if len(text) > MAX_TEXT:
        text = f"{text[: MAX_TEXT // 2]} ... {text[-MAX_TEXT // 2 :]}"
    return text.encode(errors="replace").decode()


def _line(warning: warnings.WarningMessage, columns: list[str] | None) -> str:
    text = f"{warning.category.__name__}: {warning.message}"
    if not columns or warning.category not in (SeparationWarning, CollinearityWarning):
        return text
    # The estimator saw a bare matrix, and numbered its columns.
    named = {f"x{j}": name for j, name in enumerate(columns)}
    return re.sub(r"\bx\d+\b", lambda match: named.get(match[0], match[0]), text)


def _with_warnings(
    record: Record, caught: list[warnings.WarningMessage], columns: list[str] | None
) -> Record:
    lines = {_line(each, columns): each.category for each in caught}
    status, message = record.status, record.message
    for line, category in lines.items():
        # By name, since statsmodels and others each have a ConvergenceWarning of their own.
        names = " ".join(base.__name__ for base in category.__mro__)
        if "SeparationWarning" in names and status in ("ok", "separated"):
            status, message = "separated", line
        elif "ConvergenceWarning" in names and record.scores is not None:
            status, message = "not_converged", line
    message = message or next(iter(lines))
    return record._replace(
        status=status, message=_storable(message), warnings=_storable("\n".join(lines))
    )
