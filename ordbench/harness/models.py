"""Builds, fits and questions a plugin's model, holding it to the contract."""

import inspect
import time
from functools import cached_property
from typing import Any

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.api import Method
from ordbench.exceptions import Skip, unknown
from ordbench.harness.replicate import (
    InvalidOutput,
    checked_labels,
    checked_probabilities,
    seed_globals,
)
from ordbench.registry import parameters_of


class Builder:
    """Makes fresh models of one method, with fixed parameters."""

    def __init__(self, method: Method, params: dict[str, Any]) -> None:
        self.method, self.params = method, params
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


class Fitted:
    """A model trained on consecutive ranks, whose answers are put back on the full scale.

    The model only ever gets copies, so it cannot alter what the next one sees.
    """

    def __init__(self, model: Any, X: Floats, y: Array, n_classes: int) -> None:
        self.model, self.n_classes = model, n_classes
        self.present = np.flatnonzero(np.bincount(y))
        if len(self.present) < 2:
            raise Skip("the training rows hold only one class")
        self.complete = len(self.present) == n_classes
        X, y = X.copy(), y.copy() if self.complete else np.searchsorted(self.present, y)
        start = time.perf_counter()
        model.fit(X, y)
        self.seconds = time.perf_counter() - start

    def predict(self, X: Floats) -> Array:
        found = self.model.predict(X.copy())
        ranks = checked_labels(found, len(X), len(self.present), "the result of predict")
        return ranks if self.complete else self.present[ranks]

    def predict_proba(self, X: Floats) -> Floats | None:
        if not hasattr(self.model, "predict_proba"):
            return None
        shape = (len(X), len(self.present))
        found = checked_probabilities(
            self.model.predict_proba(X.copy()), shape, "the probabilities"
        )
        natural = list(range(shape[1]))
        classes = np.asarray(getattr(self.model, "classes_", natural)).tolist()
        if classes == natural and self.complete:
            return found
        if sorted(classes) != natural:
            raise InvalidOutput(f"classes_ is {classes}, but the model was trained on {natural}")
        aligned = np.zeros((len(X), self.n_classes))
        aligned[:, self.present[np.array(classes, int)]] = found
        return aligned
