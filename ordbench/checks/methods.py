"""Checks on how a method fits and predicts."""

from typing import Any

import numpy as np
import pandas as pd

from ordbench._arrays import Array
from ordbench.api import Sample
from ordbench.checks.recovery import estimands, estimates
from ordbench.checks.samples import Subject
from ordbench.exceptions import InvalidOutput
from ordbench.harness.fitting.adapter import Builder, Fitted
from ordbench.harness.fitting.estimates import pack_estimates
from ordbench.harness.fitting.replicate import resample, take
from ordbench.harness.planning.probes import table_of


def _predictions(fitted: Fitted, X: Any) -> list[Any]:
    return [fitted.predict(X), fitted.predict_proba(X)] if hasattr(fitted.model, "predict") else []


def _answers(subject: Subject, X: Any, y: Array, n_classes: int) -> list[Any]:
    """Fit, and give the predictions and estimates, each checked as in a study."""
    fitted = subject.fit(X, y, n_classes)
    found, answers = subject.estimates(fitted), _predictions(fitted, X)
    if found is not None:
        answers += pack_estimates(found, None, np.asarray(X), fitted.present, n_classes)
    if not answers:
        raise InvalidOutput("the model has no predict, and its method no estimates")
    return answers


def predictions(subject: Subject) -> bool:
    X, y, n_classes = subject.data(300)
    answers = _predictions(subject.fit(X, y, n_classes), X)
    if not answers:
        return False
    predicted, probabilities = answers
    expected = predicted if probabilities is None else probabilities @ np.arange(n_classes)
    for what, values in (("predict", predicted), ("predict_proba", expected)):
        if np.ptp(values) > 1e-9 and np.corrcoef(values, y)[0, 1] < -0.3:
            raise InvalidOutput(f"{what} runs against the true classes; is its order reversed?")
    return True


def two_classes(subject: Subject) -> bool:
    X, y, _ = subject.data(200)
    return subject.on_standard_data and bool(_answers(subject, X, y // 2, 2))


def absent_class(subject: Subject) -> bool:
    X, y, n_classes = subject.data(300)
    kept = np.flatnonzero(y != 1)
    return n_classes > 2 and bool(_answers(subject, take(X, kept), y[kept], n_classes))


def mixed_columns(subject: Subject) -> bool:
    """A method that asks for a table's own columns must cope with categories and gaps."""
    if subject.method.input != "frame" or not subject.on_standard_data:
        return False
    X, y, n_classes = subject.data(400)
    X["group"] = pd.cut(X.pop("x1"), [-np.inf, -2, 0, np.inf], labels=["b", "c", "a"]).astype(
        object
    )
    X.loc[::11, "x2"] = X.loc[::13, "group"] = np.nan
    rows = resample(table_of(Sample(X, y, n_classes), {}), 300, 0)
    inputs = rows.inputs("frame")
    if not hasattr(Builder(subject.method, subject.params).build(1), "predict"):
        return False  # it runs on simulated data alone
    return bool(_predictions(subject.fit(inputs.train, rows.y_train, n_classes), inputs.test))


def determinism(subject: Subject) -> bool:
    first, second = (_answers(subject, *subject.data(200)) for _ in range(2))
    if not all(map(np.array_equal, first, second)):
        raise InvalidOutput("two fits to the same rows differ; draw from a random_state parameter")
    return True


def inputs_unchanged(subject: Subject) -> bool:
    model, (X, y, _) = Builder(subject.method, subject.params).build(1), subject.data(200)
    if subject.method.consecutive_labels:
        y = np.unique(y, return_inverse=True)[1]
    before = X.copy(), y.copy()
    for step, arguments in (("fit", (X, y)), ("predict", (X,)), ("predict_proba", (X,))):
        if hasattr(model, step):
            getattr(model, step)(*arguments)
            if not all(map(np.array_equal, (X, y), before)):
                raise InvalidOutput(f"{step} changed its input; work on a copy")
    return True


CHECKS = (
    predictions,
    two_classes,
    absent_class,
    mixed_columns,
    determinism,
    inputs_unchanged,
    estimates,
    estimands,
)
