"""The metrics as scikit-learn scorers."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import MetadataRequest

from ordbench.api import Metric, Predictions
from ordbench.estimators.labels import encode_labels
from ordbench.exceptions import listing, unknown
from ordbench.harness.study.references import Loader, Reference
from ordbench.registry import load_registry


def get_scorer(name: str, order: Any = None) -> "Scorer":
    """Make a scorer for `scoring=`. As in scikit-learn, a loss is negated.

    Parameters
    ----------
    name : str
        A metric that `ordbench list` shows, such as "mae" or "rps".
    order : list, optional
        The labels, lowest first. By default the order of the estimator, or of one that it
        wraps, or else that of the numbers. Give it if a class may be missing from a whole fold.

    Examples
    --------
    >>> import ordbench
    >>> X, y = [[1], [2], [3], [4], [5], [6], [7]], [1, 2, 1, 2, 3, 2, 3]
    >>> ordbench.get_scorer("mae")(ordbench.CumulativeLink().fit(X, y), [[0], [9]], [3, 3])
    -1.0
    """
    load = Loader()
    metrics = [load(Reference.to(entry)) for entry in load_registry().metrics.values()]
    usable = {metric.name: metric for metric in metrics if metric.scores_any_rows}
    if name not in usable:
        raise unknown("metric", name, usable)
    return Scorer(usable[name], order)


@dataclasses.dataclass(eq=False)
class Scorer:
    """Called as `scorer(estimator, X, y, sample_weight=None)`."""

    metric: Metric
    order: Any
    weight_request: bool | str | None = None

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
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
        true, predicted = ranks(y), ranks(estimator.predict(X))
        predictions = Predictions(true, predicted, len(scale), probabilities, weights=sample_weight)
        return self.metric.of(predictions) * (1 if self.metric.greater_is_better else -1)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether to take `sample_weight`, under scikit-learn's metadata routing."""
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        return True  # scikit-learn asks this of each scorer in a dict

    def _scale(self, estimator: Any, y: Any) -> Any:
        if self.order is not None:
            return self.order
        labels = np.concatenate([np.ravel(y), getattr(estimator, "classes_", np.ravel(y))])
        present, models = set(pd.unique(labels).tolist()), list(_models_in(estimator))

        def stated(attribute: str) -> list[Any]:
            given: list[Any] = [getattr(model, attribute, None) for model in models]
            orders = {
                tuple(np.asarray(each, object).tolist()) for each in given if np.ndim(each) == 1
            }
            return [list(order) for order in orders if present <= set(order)]

        categories = [y.dtype.categories] if getattr(getattr(y, "dtype", 0), "ordered", 0) else []
        orders = stated("order") or categories or stated("order_")
        if len(orders) > 1:
            raise ValueError("the estimator holds different orders; give get_scorer its own order=")
        return orders[0] if orders else encode_labels(labels, len(labels)).order


def _models_in(estimator: Any) -> Iterator[Any]:
    """Yield a classifier and all those that it wraps, however deep."""
    if isinstance(estimator, list | tuple):
        inner = [each for each in estimator if not np.isscalar(each)]
    elif hasattr(estimator, "best_estimator_"):
        inner = [estimator.best_estimator_]
    elif hasattr(estimator, "get_params") and not isinstance(estimator, type):
        yield estimator
        inner = list(estimator.get_params(deep=False).values())
    else:
        inner = []
        yield from [estimator] * hasattr(estimator, "predict")
    for each in inner:
        yield from _models_in(each)
