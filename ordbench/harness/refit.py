"""Fits again, in this process, what a stored study fitted in its workers."""

import contextlib
import faulthandler
import importlib
import random
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordbench.exceptions import FitWarning, Skip, UsageError, unknown
from ordbench.harness.execution.processes import start_server
from ordbench.harness.fitting.fitter import Fitter
from ordbench.harness.fitting.outcomes import names_for
from ordbench.harness.fitting.replicate import all_rows
from ordbench.harness.planning.planner import make_plan
from ordbench.harness.preload import PRELOAD
from ordbench.harness.storage.codec import unpack_floats
from ordbench.harness.study.job import Fit, Job
from ordbench.harness.study.settings import make_study
from ordbench.harness.study.study_file import located
from ordbench.harness.table_model import TableModel
from ordbench.stored import StoredStudy


def job_of(study: StoredStudy, folder: Path, dataset: str, method: str) -> Job:
    """Plan one method and data set of a stored study again, and warn if either has changed."""
    start_server(PRELOAD)
    for module in PRELOAD:  # the fit will need them here, and planning must wait for the server's
        importlib.import_module(module)
    settings = dict(study.settings)
    settings["plugins"] = [each for each in settings["plugins"] if each in (dataset, method)]
    settings["tune"] = {
        name: each for name, each in settings.get("tune", {}).items() if name == method
    }
    from_file = dataset not in settings["plugins"] and study.datasets[dataset].real
    no_method = method not in settings["plugins"] and not settings["tune"].get(method, {}).get(
        "method"
    )
    if no_method or not (from_file or dataset in settings["plugins"]):
        settings = dict(study.settings)  # it was given in Python, which `located` explains
    elif not from_file:
        settings.pop("data", None)
    if study.datasets[dataset].real:
        settings.pop("sizes", None)  # which may have been meant for larger data sets
    plan = make_plan(make_study(located(settings, folder)), lambda note: None)
    described: list[tuple[Any, dict[str, Any]]] = [
        (
            study.datasets[dataset],
            plan.described["datasets"][position("data set", dataset, plan.job.sources)],
        ),
        (
            study.methods[method],
            plan.described["methods"][position("method", method, plan.job.methods)],
        ),
    ]
    for info, now in described:
        if info.digest != now.get("digest", ""):
            doubt = "has changed" if info.digest else "may have changed"
            warnings.warn(
                f"{info.label} {doubt} since the study, and is used as it is now; run the study "
                "again to see whether its conclusions still hold",
                stacklevel=3,
            )
    return plan.job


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


def fit_table(job: Job, dataset: str, method: str, metric: str) -> TableModel:
    """Fit a method, with any tuning, on all the rows of a table."""
    table = job.sources[position("data set", dataset, job.sources)].table
    assert table is not None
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
