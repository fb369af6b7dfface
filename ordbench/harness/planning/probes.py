"""Tries a plugin out before any fit, in a worker. Faults that no parameter explains are left."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from ordbench.data.table import Table
from ordbench.exceptions import Skip, UsageError, describe
from ordbench.harness.fitting.contract import checked_ranks
from ordbench.harness.fitting.replicate import draw
from ordbench.harness.fitting.tuning import Learner
from ordbench.harness.study.job import MethodSpec, SourceSpec
from ordbench.harness.study.plan import digest
from ordbench.harness.study.references import Loader, Reference


class Shape(NamedTuple):
    """What one sample showed of a generator."""

    n_features: int = 0
    n_classes: int = 0
    features: list[str] | None = None
    classes: list[str] | None = None
    nulls: dict[str, float] | None = None


@contextlib.contextmanager
def _refusing_bad_parameters(label: str, given: object) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        missing = isinstance(error, TypeError) and "required" in str(error)
        if missing or (given and isinstance(error, ValueError | TypeError)):
            raise UsageError(f"{label}: {error}") from None


def probe_method(spec: MethodSpec, metrics: list[Reference]) -> str:
    """Build a method's models. Hash their settings, which may come from a file or a variable."""
    load, settings = Loader(), []
    method = load(spec.reference)
    with _refusing_bad_parameters(spec.label, spec.params or spec.tuning or method.grid):
        for builder in Learner(method, spec, [*map(load, metrics)]).builders:
            model = builder.build(0)
            with contextlib.suppress(AttributeError):  # scikit-learn's convention, if it is kept
                model._validate_params()
            own = sorted(getattr(model, "__dict__", {}).items())
            settings += [item for item in own if isinstance(item[1], str | int | float)]
    return digest(settings)


def probe_generator(spec: SourceSpec, n: int, test_size: int) -> Shape:
    assert spec.reference is not None
    generator = Loader()(spec.reference)
    with _refusing_bad_parameters(spec.label, spec.params):
        sample = draw(generator, spec.params, n, 0, test_size)
        features = None if sample.feature_names is None else list(sample.feature_names)
        classes = None if sample.labels is None else list(map(str, sample.labels))
        nulls = dict(sample.truth.nulls or {}) if sample.truth else {}
        return Shape(sample.X.shape[1], sample.n_classes, features, classes, nulls)
    return Shape()


def load_dataset_plugin(
    reference: Reference, params: dict[str, Any], splitting: dict[str, Any]
) -> Table | str:
    """Give a data set's table, or the reason for which it skips itself."""
    try:
        return table_of(Loader()(reference).load(**params), splitting)
    except Skip as reason:
        return str(reason)
    except Exception as error:
        raise UsageError(describe(error)) from None


def table_of(sample: Any, splitting: dict[str, Any]) -> Table:
    import pandas as pd

    from ordbench.data.loading import load_dataset  # a simulation needs none of its libraries

    X: Any = getattr(sample, "X", ())
    if not hasattr(X, "toarray"):
        X = pd.DataFrame(X)
    ranks = checked_ranks(sample, X.shape[0])
    if sample.feature_names is not None and isinstance(X, pd.DataFrame):
        X = X.set_axis(list(sample.feature_names), axis=1)
    labels = range(sample.n_classes) if sample.labels is None else sample.labels
    return load_dataset(X, ranks, list(map(str, labels)), **splitting)
