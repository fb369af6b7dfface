"""Searches a method's grid by cross-validation, inside the training rows."""

import warnings
from typing import Any

import numpy as np

from ordbench.api import Method, Metric, Predictions
from ordbench.harness.models import Builder, Fitted
from ordbench.harness.replicate import InvalidOutput, Replicate
from ordbench.harness.study import Tuning


class Search:
    def __init__(self, method: Method, params: dict[str, Any], tuning: Tuning, metric: Metric):
        from sklearn.model_selection import ParameterGrid, StratifiedKFold

        self.splitter, self.tuning, self.metric = StratifiedKFold, tuning, metric
        self.points = list(ParameterGrid(tuning.grid))
        self.builders = [Builder(method, params | point) for point in self.points]

    def best(self, rows: Replicate) -> int:
        """Give the index of the best point. Of several that tie, the first wins."""
        X, y = rows.X_train, rows.y_train
        n_folds = min(self.tuning.folds, np.bincount(y).max())
        splitter = self.splitter(n_folds, shuffle=True, random_state=rows.random_state)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # only the final fit's warnings describe the result
            folds = list(splitter.split(X, y))
            scores = np.array(
                [[self._score(each, rows, *fold) for fold in folds] for each in self.builders]
            )
        defined = ~np.isnan(scores).all(axis=0)
        if not defined.any():
            raise InvalidOutput(f"cannot tune on {self.metric.name}: it is undefined in every fold")
        sign = 1 if self.metric.greater_is_better else -1
        return int(np.nan_to_num(sign * scores[:, defined].mean(axis=1), nan=-np.inf).argmax())

    def _score(self, builder: Builder, rows: Replicate, train: Any, test: Any) -> float:
        X, y = rows.X_train, rows.y_train
        fitted = Fitted(builder.build(rows.random_state), X[train], y[train], rows.n_classes)
        probabilities = None
        if self.metric.needs == "probabilities":
            probabilities = fitted.predict_proba(X[test])
            if probabilities is None:
                raise InvalidOutput(f"tuning on {self.metric.name} needs predict_proba")
        predicted = fitted.predict(X[test])
        return self.metric.score(Predictions(y[test], predicted, rows.n_classes, probabilities))
