"""Fits again, in this process, what a stored study fitted in its workers."""

import contextlib
import faulthandler
import random
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordbench.exceptions import FitWarning, Skip, UsageError, unknown
from ordbench.harness.fitting.fitter import Fitter
from ordbench.harness.fitting.outcomes import names_for
from ordbench.harness.fitting.replicate import all_rows
from ordbench.harness.planning.planner import make_plan
from ordbench.harness.storage.codec import unpack_floats
from ordbench.harness.study.job import Fit, Job
from ordbench.harness.study.settings import make_study
from ordbench.harness.study.study_file import located
from ordbench.harness.table_model import TableModel


def job_of(settings: dict[str, Any], folder: Path) -> Job:
    """Plan a stored study again, with today's code and files."""
    return make_plan(make_study(located(settings, folder)), lambda note: None).job


def position(kind: str, label: str, specs: list[Any]) -> int:
    labels = [spec.label for spec in specs]
    if label not in labels:
        raise unknown(kind, label, labels)
    return labels.index(label)


def replay(job: Job, dataset: str, method: str, n: int, seed: int) -> dict[str, float]:
    """Run one fit, and let any exception out, a metric's included. Give the scores."""
    places = position("data set", dataset, job.sources), position("method", method, job.methods)
    faulthandler.enable(2)
    fitter = Fitter(job)
    fitter.scoring.catches = ()
    with threadpool_limits(1):
        scores = fitter.run(Fit(places[0], n, seed, places[1]), []).scores
    names = [metric.name for metric in job.metrics]
    return dict(zip(names, unpack_floats(scores and scores.scores).tolist(), strict=False))


def fit_table(job: Job, dataset: str, method: str, metric: str, digest: str) -> TableModel:
    """Fit a method, with any tuning, on all of a table, which the study knew by `digest`."""
    table = job.sources[position("data set", dataset, job.sources)].table
    assert table is not None
    if digest != table.digest():
        doubt = "has changed since the study" if digest else "may have changed since the study"
        advice = "run the study again to see whether its conclusions still hold"
        warnings.warn(f"{dataset} {doubt}, and is fitted as it is now; {advice}", stacklevel=3)
    fitter, rows = Fitter(job), all_rows(table)
    try:
        with _random_state_kept(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            learner = fitter.learner(position("method", method, job.methods))
            fitted = learner.fit(rows)[0]
    except Skip as reason:
        raise UsageError(f"{method} does not apply to {dataset}: {reason}") from None
    for warning in (each.message for each in caught):
        if isinstance(warning, FitWarning):
            warning = type(warning)(warning.worded(*names_for(fitted, rows, learner.method.input)))
        warnings.warn(warning, stacklevel=3)
    best_rule = next((each.bayes for each in fitter.scoring.metrics if each.name == metric), None)
    encoder = rows.inputs(learner.method.input).encoder
    return TableModel(method, table, encoder, fitted, "median" if best_rule == "median" else None)


@contextlib.contextmanager
def _random_state_kept() -> Iterator[None]:
    """A fit seeds the global streams, which here are the caller's."""
    states = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(states[0])  # noqa: NPY002
        random.setstate(states[1])
