"""Searches a method's grid by cross-validation, inside the training rows."""

import itertools
import json
import time
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ordbench.api import Method, Metric, Predictions
from ordbench.data.splitting import Part, inner_folds
from ordbench.exceptions import InvalidOutput, unknown
from ordbench.harness.fitting.adapter import Builder, Fitted
from ordbench.harness.fitting.replicate import Replicate, take
from ordbench.harness.study.job import MethodSpec
from ordbench.harness.study.settings import Tuning
from ordbench.registry import takes_level


class Learner:
    """A method with its parameters and any grid, ready to be fitted to replicates."""

    def __init__(self, method: Method, spec: MethodSpec, metrics: Sequence[Metric]) -> None:
        self.method, self.tuning = method, spec.tuning or _own_tuning(method, spec.params)
        self.takes_level = takes_level(method.estimates)
        grid = dict(sorted(self.tuning.grid.items())) if self.tuning else {}
        points = itertools.product(*grid.values())
        self.points = [dict(zip(grid, point, strict=True)) for point in points]
        self.builders = [Builder(method, spec.params | point) for point in self.points]
        if self.tuning:
            usable = {metric.name: metric for metric in metrics if metric.scores_any_rows}
            if self.tuning.metric not in usable:
                raise unknown("metric", self.tuning.metric, usable, " for tuning")
            self._metric = usable[self.tuning.metric]

    def fit(self, rows: Replicate) -> tuple[Fitted, str]:
        """Give the fitted model, whose time includes the search, and the choice as JSON."""
        X, best, tuned, searching = rows.inputs(self.method.input).train, 0, "", 0.0
        if self.tuning:
            start = time.perf_counter()
            best = self._search(rows, X, self.tuning.folds)
            searching = time.perf_counter() - start
            tuned = json.dumps(self.points[best], default=_jsonable)
        fitted = self._fitted(self.builders[best], rows, X, rows.y_train, rows.train)
        fitted.seconds += searching
        return fitted, tuned

    def _fitted(self, builder: Builder, rows: Replicate, X: Any, y: Any, part: Part) -> Fitted:
        names = rows.column_names(self.method.input)
        return Fitted(builder, rows.random_state, X, y, part, rows.n_classes, names)

    def _search(self, rows: Replicate, X: Any, n_folds: int) -> int:
        """Give the index of the best point. Of several that tie, the first wins."""
        folds = inner_folds(rows.y_train, rows.train, n_folds, rows.random_state)
        with warnings.catch_warnings(action="ignore"):  # only the final fit's describe the result
            scores = np.array(
                [[self._score(each, rows, X, *fold) for fold in folds] for each in self.builders]
            )
        defined = ~np.isnan(scores).all(axis=0)
        if not defined.any():
            raise InvalidOutput(
                f"cannot tune on {self._metric.name}: it is undefined in every fold"
            )
        sign = 1 if self._metric.greater_is_better else -1
        return int(np.nan_to_num(sign * scores[:, defined].mean(axis=1), nan=-np.inf).argmax())

    def _score(self, builder: Builder, rows: Replicate, X: Any, train: Part, test: Part) -> float:
        y, K, held_out = rows.y_train, rows.n_classes, take(X, test.rows)
        if np.ptp(y[train.rows]) == 0:  # one class, from which no point could be told apart
            return np.nan
        fitted = self._fitted(builder, rows, take(X, train.rows), y[train.rows], train)
        probabilities = None
        if self._metric.needs == "probabilities":
            probabilities = fitted.predict_proba(held_out)
            if probabilities is None:
                raise InvalidOutput(f"tuning on {self._metric.name} needs predict_proba")
        predicted = fitted.predict(held_out)
        answers = Predictions(y[test.rows], predicted, K, probabilities, weights=test.weights)
        return self._metric.of(answers)


def _own_tuning(method: Method, params: dict[str, Any]) -> Tuning | None:
    """Give the method's own search, less the values that its brackets fix."""
    grid = {key: values for key, values in (method.grid or {}).items() if key not in params}
    settings = {"grid": grid, "metric": method.tune_on, "folds": method.folds}
    return Tuning.checked(settings, f"{method.name}.") if grid else None


def _jsonable(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else repr(value)
