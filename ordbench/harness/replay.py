"""Runs one fit of a stored study again, in this process."""

import faulthandler
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ordbench.exceptions import unknown
from ordbench.harness.job import Fit
from ordbench.harness.packing import FLOAT
from ordbench.harness.plan import make_plan
from ordbench.harness.runner import Runner
from ordbench.harness.selection import select
from ordbench.harness.study import make_study
from ordbench.harness.study_file import RESOLVED, read_study_file
from ordbench.registry import load_registry


def replay(folder: Path, dataset: str, method: str, n: int, seed: int) -> dict[str, float]:
    """Fit with today's code, and let any exception out. Give the scores."""
    study = make_study(read_study_file(folder / RESOLVED, {}))
    job = make_plan(study, select(study, load_registry(study.load))).job
    sources, methods = [each.label for each in job.sources], [each.label for each in job.methods]
    for kind, name, names in (("data set", dataset, sources), ("method", method, methods)):
        if name not in names:
            raise unknown(kind, name, names)
    faulthandler.enable(2)
    with threadpool_limits(1):
        record = Runner(job).run(Fit(sources.index(dataset), n, seed, methods.index(method)), [])
    scores = np.frombuffer(record.scores or b"", FLOAT).tolist()
    return dict(zip([metric.name for metric in job.metrics], scores, strict=True))
