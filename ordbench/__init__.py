"""Benchmarks ordinal classifiers on simulated and real data.

Names are imported on first use, so that the command line starts without scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordbench.api import Dataset as Dataset
    from ordbench.api import Estimate as Estimate
    from ordbench.api import Estimates as Estimates
    from ordbench.api import Generator as Generator
    from ordbench.api import Method as Method
    from ordbench.api import Metric as Metric
    from ordbench.api import Predictions as Predictions
    from ordbench.api import Sample as Sample
    from ordbench.api import Truth as Truth
    from ordbench.entry import run as run
    from ordbench.estimators.adjacent_category import AdjacentCategory as AdjacentCategory
    from ordbench.estimators.adjacent_category import Multinomial as Multinomial
    from ordbench.estimators.boosting.estimator import StackedBoosting as StackedBoosting
    from ordbench.estimators.continuation_ratio import ContinuationRatio as ContinuationRatio
    from ordbench.estimators.cumulative_binary import CumulativeBinary as CumulativeBinary
    from ordbench.estimators.cumulative_link import CumulativeLink as CumulativeLink
    from ordbench.estimators.functions import class_probabilities as class_probabilities
    from ordbench.estimators.functions import newton_step as newton_step
    from ordbench.estimators.newton_logistic import NewtonLogistic as NewtonLogistic
    from ordbench.estimators.one_vs_rest import OneVsRest as OneVsRest
    from ordbench.estimators.penalty_path import penalty_path as penalty_path
    from ordbench.estimators.splines.estimator import AdditiveSplines as AdditiveSplines
    from ordbench.estimators.stacked_bias import StackedBias as StackedBias
    from ordbench.exceptions import CollinearityWarning as CollinearityWarning
    from ordbench.exceptions import SeparationWarning as SeparationWarning
    from ordbench.exceptions import Skip as Skip
    from ordbench.exceptions import UsageError as UsageError
    from ordbench.hookspecs import hookimpl as hookimpl
    from ordbench.results import Results as Results
    from ordbench.results import read_results as read_results
    from ordbench.scorers import get_scorer as get_scorer

_HOMES = {
    "api": "Dataset Estimate Estimates Generator Method Metric Predictions Sample Truth",
    "estimators.boosting.estimator": "StackedBoosting",
    "estimators.adjacent_category": "AdjacentCategory Multinomial",
    "estimators.continuation_ratio": "ContinuationRatio",
    "estimators.cumulative_binary": "CumulativeBinary",
    "estimators.cumulative_link": "CumulativeLink",
    "estimators.functions": "class_probabilities newton_step",
    "estimators.newton_logistic": "NewtonLogistic",
    "estimators.one_vs_rest": "OneVsRest",
    "estimators.splines.estimator": "AdditiveSplines",
    "estimators.penalty_path": "penalty_path",
    "estimators.stacked_bias": "StackedBias",
    "exceptions": "CollinearityWarning SeparationWarning Skip UsageError",
    "scorers": "get_scorer",
    "hookspecs": "hookimpl",
    "results": "Results read_results",
    "entry": "run",
}
_HOME = {name: module for module, names in _HOMES.items() for name in names.split()}

__version__ = "0.1.0"

if not TYPE_CHECKING:
    __all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name == "inference":
        return importlib.import_module("ordbench.inference")
    if name not in _HOME:
        raise AttributeError(f"module 'ordbench' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"ordbench.{_HOME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*_HOME, "__version__"]
