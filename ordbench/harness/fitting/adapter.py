"""Builds, fits and questions a plugin's model, holding it to the contract."""

import copy
import functools
import inspect
import time
from functools import cached_property
from typing import Any

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.api import Method
from ordbench.data.splitting import Part
from ordbench.data.table import MAX_FEATURES, MAX_VALUES, are_counts
from ordbench.exceptions import InvalidOutput, Skip, listing, unknown
from ordbench.harness.fitting.contract import checked_labels, checked_probabilities
from ordbench.harness.fitting.replicate import seed_globals, take
from ordbench.registry import parameters_of


class UntrainedLabel(InvalidOutput):
    """A method predicted a class that it never saw, as one that closes up the ranks would."""


class Builder:
    """Makes fresh models of one method, with fixed parameters."""

    def __init__(self, method: Method, params: dict[str, Any]) -> None:
        self.method, self.params = method, (params := dict(sorted(params.items())))
        signature = parameters_of(method)
        self._names = [each.name for each in signature if each.kind is not each.VAR_KEYWORD]
        takes_any = len(self._names) < len(signature)
        # What the factory does not take goes to the model's set_params.
        self._direct = {
            key: value
            for key, value in params.items()
            if key in self._names or (takes_any and "__" not in key)
        }
        self._later = {key: value for key, value in params.items() if key not in self._direct}

    def build(self, random_state: int) -> Any:
        keys = self._seed_keys
        seed_globals(random_state)
        model = self._make(random_state)
        if keys:
            if hasattr(model, "set_params"):
                model.set_params(**dict.fromkeys(keys, random_state))
            else:
                model.random_state = random_state
        return model

    def _make(self, random_state: int) -> Any:
        seed = {"random_state": random_state} if "random_state" in self._names else {}
        model = self.method.factory(**(seed | self._direct))
        if self._later:
            valid = [*self._names, *_parameters(model)]
            for key in self._later:
                if key not in valid or not hasattr(model, "set_params"):
                    raise unknown("parameter", key, valid)
            model.set_params(**self._later)
        return model

    @cached_property
    def _seed_keys(self) -> list[str]:
        keys = [key for key in _parameters(self._make(0)) if key not in self.params]
        return [key for key in keys if key.split("__")[-1] == "random_state"]


def _parameters(model: Any) -> list[str]:
    if inspect.ismethod(getattr(model, "get_params", None)):
        return list(model.get_params())
    return list(getattr(model, "__dict__", ()))


@functools.lru_cache(256)
def _keywords(fit: Any) -> frozenset[str]:
    try:
        return frozenset(inspect.signature(fit).parameters)
    except (TypeError, ValueError):  # a compiled method may have no signature
        return frozenset()


class Fitted:
    """A model fitted to some rows, whose answers are given on the full scale of ranks.

    The model only ever gets copies, so it cannot alter what the next one sees.
    """

    def __init__(
        self,
        builder: Builder,
        random_state: int,
        X: Any,
        y: Array,
        part: Part,
        n_classes: int,
        feature_names: list[str] | None = None,
    ) -> None:
        self.model = model = builder.build(random_state)
        self.n_classes, self.present = n_classes, np.bincount(y).nonzero()[0]
        if len(self.present) < 2:
            raise Skip("the training rows hold only one class")
        self._complete = len(self.present) == n_classes
        self._closed_up = builder.method.consecutive_labels and not self._complete
        self._densify = hasattr(X, "toarray") and _refuses_sparse(model)

        accepted = _keywords(getattr(model.fit, "__func__", model.fit))
        if part.weights is not None and "sample_weight" not in accepted:
            X, y, part = _repeated(X, y, part)
        offered = {
            "sample_weight": part.weights,
            "groups": part.groups,
            "times": part.times,
            "n_classes": len(self.present) if self._closed_up else n_classes,
            "feature_names": feature_names,
        }
        named = (name for name in offered.keys() & accepted if offered[name] is not None)
        keywords = {name: copy.copy(offered[name]) for name in named}
        X, y = self._own(X), np.searchsorted(self.present, y) if self._closed_up else y.copy()
        start = time.perf_counter()
        model.fit(X, y, **keywords)
        self.seconds = time.perf_counter() - start

    def predict(self, X: Any) -> Array:
        n_labels = len(self.present) if self._closed_up else self.n_classes
        found = self.model.predict(self._own(X))
        ranks = checked_labels(found, X.shape[0], n_labels, "the result of predict")
        if self._closed_up:
            return self.present[ranks]
        if not self._complete and len(others := np.setdiff1d(ranks, self.present)):
            raise UntrainedLabel(
                f"predict gave {listing(others)}, but was trained on {listing(self.present)}; "
                "return the labels that fit was given, or register the method with "
                "consecutive_labels=True"
            )
        return ranks

    def predict_proba(self, X: Any) -> Floats | None:
        if not hasattr(self.model, "predict_proba"):
            return None
        given = np.asarray(self.model.predict_proba(self._own(X)))
        trained = np.arange(len(self.present)) if self._closed_up else self.present
        classes = getattr(self.model, "classes_", None)
        if classes is None:  # a column for each class that it saw, or else for every rank
            ranked = given.ndim == 2 and trained[-1] < given.shape[1] <= self.n_classes
            classes = np.arange(given.shape[1]) if ranked and not self._closed_up else trained
        classes = np.asarray(classes).tolist()
        found = checked_probabilities(given, (X.shape[0], len(classes)), "the probabilities")
        if self._complete and classes == list(range(self.n_classes)):
            return found
        valid = set(range(len(trained) if self._closed_up else self.n_classes))
        if len(set(classes)) < len(classes) or not set(trained.tolist()) <= set(classes) <= valid:
            raise InvalidOutput(f"classes_ is {classes}, but it was trained on {trained.tolist()}")
        columns = np.array(classes, int)
        aligned = np.zeros((len(found), self.n_classes))
        aligned[:, self.present[columns] if self._closed_up else columns] = found
        return aligned

    def _own(self, X: Any) -> Any:
        if not self._densify:
            return X.copy()
        if X.shape[1] > MAX_FEATURES or X.shape[0] * X.shape[1] > MAX_VALUES:
            raise Skip("it takes no sparse input, and the data set is too large to make dense")
        return X.toarray()


def _refuses_sparse(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and not model.__sklearn_tags__().input_tags.sparse


def _repeated(X: Any, y: Array, part: Part) -> tuple[Any, Array, Part]:
    """Write out a frequency table, for a method that takes no weights."""
    assert part.weights is not None
    if not are_counts(part.weights):
        raise Skip("its fit takes no sample_weight, and fractional weights cannot be repeated rows")
    if part.weights.sum() * X.shape[1] > MAX_VALUES:
        raise Skip("its fit takes no sample_weight, and the rows are too many to repeat")
    rows = np.repeat(np.arange(len(y)), part.weights.astype(np.int64))
    groups, times = (None if each is None else each[rows] for each in part[2:])
    return take(X, rows), y[rows], Part(rows, None, groups, times)
