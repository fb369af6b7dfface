"""Fits again, in this process, what a stored study fitted in its workers."""

import faulthandler
from collections.abc import Callable
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ordbench.exceptions import unknown
from ordbench.harness.fitting.fitter import Fitter
from ordbench.harness.planning.planner import make_plan
from ordbench.harness.storage.codec import unpack_floats
from ordbench.harness.study.job import Fit, Job
from ordbench.harness.study.settings import make_study
from ordbench.harness.study.study_file import located


def job_of(settings: dict[str, Any], folder: Path, note: Callable[[str], None]) -> Job:
    """Plan a stored study again, with today's code and files."""
    return make_plan(make_study(located(settings, folder)), note).job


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
