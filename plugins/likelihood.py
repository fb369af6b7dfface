"""Lets a method's tests and intervals come from its likelihood: `inference=lr` or `profile`."""

import dataclasses
import functools
import inspect
import math
from collections.abc import Sequence
from typing import Any, Self

from ordbench import Estimate, Estimates, Method
from ordbench.validation import one_of, require


class LikelihoodInference:
    """A model that keeps its training rows, so that it can be fitted again under each null."""

    def __init__(self, model: Any, profile: bool) -> None:
        self.model, self.profile = model, profile

    def __getattr__(self, name: str) -> Any:
        if name == "model":  # not yet there while a copy is being made
            raise AttributeError(name)
        return getattr(self.model, name)

    def _validate_params(self) -> None:
        self.model._validate_params()
        params = self.model.get_params()
        if params.get("alpha") or params.get("firth") or params.get("cov_type") == "robust":
            raise ValueError("with alpha, firth or robust errors, inference must be wald")
        if self.profile and (params.get("nonparallel") or params.get("scale")):
            raise ValueError("with nonparallel or scale columns, inference must be wald or lr")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, feature_names: Sequence[str] | None = None
    ) -> Self:
        self._validate_params()
        self.model.fit(X, y, sample_weight)
        self._rows, self._names = (X, y, sample_weight), feature_names
        return self

    def own_answers(self, level: float) -> dict[str, Estimate]:
        """Give each slope with its own p-value and interval, or else a test of each column."""
        from ordbench.inference import lr_tests, profile_intervals

        model = self.model
        if model.status_ == "not_converged":
            return {}
        tests = lr_tests(model, *self._rows)["p"].tolist()
        if model.nonparallel or getattr(model, "scale", None):
            names = self._names or [f"x{j}" for j in range(len(tests))]
            return {
                f"any_effect[{name}]": Estimate(None, p=p)
                for name, p in zip(names, tests, strict=True)
            }
        limits: list[Any] = [()] * len(tests)
        if self.profile:
            table = profile_intervals(model, *self._rows, level)
            limits = list(zip(table["low"].tolist(), table["high"].tolist(), strict=True))
        found = {}
        for j, (p, ends) in enumerate(zip(tests, limits, strict=True)):
            # Where a refit failed, leave out the error too, or Wald's answer would stand in.
            se = None if any(map(math.isnan, (p, *ends))) else model.coef_se_[j]
            low, high = ends or (None, None)
            found[f"coef[{j}]"] = Estimate(model.coef_[j], se, low, high, p)
        return found


def with_inference(method: Method) -> Method:
    """Give a method, whose model has one likelihood, the parameter `inference`.

    It is "wald", "lr" for likelihood-ratio tests, or "profile" for those and profile intervals.
    """

    @functools.wraps(method.factory, updated=())
    def factory(inference: str = "wald", **params: Any) -> Any:
        model = method.factory(**params)
        if require("inference", inference, one_of("wald", "lr", "profile")) == "wald":
            return model
        return LikelihoodInference(model, inference == "profile")

    def estimates(model: Any, level: float = 0.95) -> Estimates | None:
        tested = isinstance(model, LikelihoodInference)
        assert method.estimates is not None
        found = method.estimates(model.model if tested else model)
        if found is None or not tested:
            return found
        estimands = {**(found.estimands or {}), **model.own_answers(level)}
        return dataclasses.replace(found, estimands=estimands)

    signature = inspect.signature(method.factory)
    choice = inspect.Parameter("inference", inspect.Parameter.KEYWORD_ONLY, default="wald")
    vars(factory)["__signature__"] = signature.replace(
        parameters=[*signature.parameters.values(), choice]
    )
    return dataclasses.replace(method, factory=factory, estimates=estimates)
