"""The data on which a method is checked, and its fits to them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ordbench._arrays import Array
from ordbench.api import Estimates, Generator, Method, Sample, Truth
from ordbench.data.splitting import Part
from ordbench.harness.fitting.adapter import Builder, Fitted
from ordbench.harness.fitting.replicate import Replicate, simulate
from ordbench.inference.families import FAMILIES
from ordbench.links import LINKS
from ordbench.registry import takes_level

Params = dict[str, Any]

# The columns have their own centres and scales, so that estimates left on a
# standardised scale show up.
CENTRE, SCALE = np.array([0.5, -1.0, 1.0]), np.array([1.0, 2.0, 0.5])
COEF, CUTPOINTS = np.array([1.0, -0.4, 1.4]), np.array([0.6, 2.0, 4.0])
LEVEL = 0.95


def _three_features(
    n: int, rng: np.random.Generator, family: str = "cumulative", link: str = "logit"
) -> Sample:
    X = CENTRE + SCALE * rng.normal(size=(n, 3))
    probabilities = FAMILIES[family].probabilities(CUTPOINTS[:, None] - X @ COEF, LINKS[link])
    y = (rng.random(n) >= probabilities.cumsum(axis=0)[:-1]).sum(axis=0)
    scale = {f"scale[{j}]": 0.0 for j in range(3)}
    return Sample(X, y, 4, Truth(COEF, CUTPOINTS, link, family=family, estimands=scale))


STANDARD = Generator("standard", _three_features)


@dataclass(frozen=True)
class Subject:
    """A method under check, and the generator of its data, each with its parameters."""

    method: Method
    params: Params
    generator: Generator
    generator_params: Params

    @property
    def on_standard_data(self) -> bool:
        return self.generator is STANDARD

    def rows(self, n: int, seed: int = 0) -> Replicate:
        rows = simulate(self.generator, self.generator_params, n, seed, 0)
        if self.on_standard_data and self.method.only_with:
            assert isinstance(rows.data, Sample)
            rows.data = replace(rows.data, feature_names=[self.method.only_with, "x1", "x2"])
        return rows

    def data(self, n: int) -> tuple[Any, Array, int]:
        """Give features in the form that the method asks for, ranks, and the number of classes."""
        rows = self.rows(n)
        return rows.inputs(self.method.input).train, rows.y_train, rows.n_classes

    def fit(self, X: Any, y: Array, n_classes: int) -> Fitted:
        part = Part(np.arange(len(y)), None, None, None)
        return Fitted(Builder(self.method, self.params), 1, X, y, part, n_classes)

    def estimates(self, fitted: Fitted) -> Estimates | None:
        read = self.method.estimates
        if read is None:
            return None
        return read(fitted.model, level=LEVEL) if takes_level(read) else read(fitted.model)
