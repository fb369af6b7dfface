"""The metrics as scikit-learn scorers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordbench.api import Metric, Predictions
from ordbench.estimators.labels import encode_labels
from ordbench.exceptions import listing, unknown
from ordbench.harness.scoring import tunable
from ordbench.registry import load_registry


def get_scorer(name: str, order: Any = None) -> "Scorer":
    """Make a scorer for `scoring=`. As in scikit-learn, a loss is negated.

    Parameters
    ----------
    name : str
        A metric that `ordbench list` shows, such as "mae" or "rps".
    order : list, optional
        The labels, lowest first. By default the estimator's order, or that of the
        numbers. Give it if a class may be missing from a whole fold.

    Examples
    --------
    >>> import ordbench
    >>> X, y = [[1], [2], [3], [4], [5], [6], [7]], [1, 2, 1, 2, 3, 2, 3]
    >>> ordbench.get_scorer("mae")(ordbench.CumulativeLink().fit(X, y), [[0], [9]], [3, 3])
    -1.0
    """
    metrics = tunable(entry.plugin for entry in load_registry().metrics.values())
    if name not in metrics:
        raise unknown("metric", name, metrics)
    return Scorer(metrics[name], order)


@dataclass(frozen=True, eq=False)
class Scorer:
    metric: Metric
    order: Any

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        scale = pd.Index(self._scale(estimator, y))

        def ranks(labels: Any) -> Any:
            found = scale.get_indexer(np.ravel(labels))
            if found.min() < 0:
                others = listing(pd.unique(np.ravel(labels)[found < 0]))
                raise ValueError(f"the order ({listing(scale)}) does not list: {others}")
            return found

        probabilities = None
        if self.metric.needs == "probabilities":
            probabilities = np.zeros((len(y), len(scale)))
            probabilities[:, ranks(estimator.classes_)] = estimator.predict_proba(X)
        predictions = Predictions(ranks(y), ranks(estimator.predict(X)), len(scale), probabilities)
        return self.metric.score(predictions) * (1 if self.metric.greater_is_better else -1)

    def _scale(self, estimator: Any, y: Any) -> Any:
        final = estimator
        while hasattr(final, "steps") or hasattr(final, "best_estimator_"):
            final = final.steps[-1][1] if hasattr(final, "steps") else final.best_estimator_
        for order in (self.order, getattr(final, "order", None)):
            if order is not None:
                return order
        if getattr(getattr(y, "dtype", None), "ordered", False):
            return y.dtype.categories
        labels = np.concatenate([np.ravel(y), getattr(estimator, "classes_", np.ravel(y))])
        if hasattr(final, "order_") and np.isin(labels, final.order_).all():
            return final.order_
        return encode_labels(labels, len(labels)).order
