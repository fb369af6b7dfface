"""Gives a plan its executor: this machine's cores, or a cluster that fits as this machine would."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ordbench._cores import available_cores
from ordbench.exceptions import UsageError
from ordbench.harness.execution.executor import Executor
from ordbench.harness.execution.local import LocalExecutor
from ordbench.harness.execution.supervisor import Supervisor, Work, gather
from ordbench.harness.execution.worker import Fault, Refusal
from ordbench.harness.fitting.fitter import Fitter
from ordbench.harness.planning.dependencies import version_of
from ordbench.harness.preload import PRELOAD
from ordbench.harness.storage.codec import FitRow, Record
from ordbench.harness.storage.staleness import same_fit, same_scores
from ordbench.harness.study.job import Fit, Job
from ordbench.harness.study.objects import dumps
from ordbench.harness.study.plan import Plan
from ordbench.harness.study.references import Reference


def executor_for(plan: Plan) -> Executor:
    study = plan.study
    limits = study.fit_seconds, study.import_seconds
    local = LocalExecutor(_work(plan.job, *limits), study.jobs or available_cores())
    if not study.scheduler:
        return local
    from ordbench.harness.execution.cluster import ClusterExecutor

    with contextlib.ExitStack() as on_failure, contextlib.closing(local):
        cluster = ClusterExecutor(study.scheduler)
        on_failure.callback(cluster.close)
        tasks = _control_fits(plan)
        controls = {fit: record_of(r) for done in local.run(tasks, len(tasks)) for fit, r in done}
        cluster.send(dumps(_Install(plan.job, plan.versions, limits, controls)))
        on_failure.pop_all()
    return cluster


def record_of(result: Record | Fault | Refusal) -> Record:
    """Make a record of a fit's result, whatever became of its worker."""
    if isinstance(result, Refusal):
        raise UsageError(result.message)
    return Record(FitRow(*result[:3])) if isinstance(result, Fault) else result


def _work(job: Job, fit_seconds: float, import_seconds: float) -> Work:
    return Work(dumps(functools.partial(Fitter, job)), PRELOAD, fit_seconds, import_seconds)


def _control_fits(plan: Plan) -> list[Fit]:
    """Choose a few fits that together use every plugin which is not built in."""
    job, chosen = plan.job, []
    unseen: set[Any] = {each for each in job.metrics if not each.built_in}
    unseen |= {spec.label for spec in job.methods if not spec.built_in}
    unseen |= {
        i for i, spec in enumerate(job.sources) if spec.reference and not spec.reference.built_in
    }
    for cell, seeds in plan.cells.items():
        used = {cell.source, job.methods[cell.method].label, *job.metrics}
        if used & unseen and not plan.trusted(cell):
            chosen.append(Fit(cell.source, cell.n, seeds[0], cell.method))
            unseen -= used
    return chosen


@dataclass(frozen=True)
class _Install:
    """Sets a job up on another machine, which must repeat this one's results on the controls."""

    job: Job
    versions: dict[str, str]
    limits: tuple[float, float]
    controls: dict[Fit, Record]

    def __call__(self, folder: Path) -> Supervisor:
        for library, expected in self.versions.items():
            if (found := version_of(library)) != expected:
                raise UsageError(f"a worker has {library} {found}, and this machine {expected}")
        supervisor = Supervisor(_work(_unpacked(self.job, folder), *self.limits), [str(folder)])
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(supervisor.close)
            supervisor.submit(self.controls)
            while supervisor.waiting:
                self._compare(gather([supervisor]))
            on_failure.pop_all()
        return supervisor

    def _compare(self, done: Iterable[tuple[Fit, Any]]) -> None:
        for fit, result in done:
            here, there = self.controls[fit], record_of(result)
            assert here.fit is not None
            assert there.fit is not None
            if not (same_fit(here.fit, there.fit) and same_scores(here.scores, there.scores)):
                method, source = self.job.methods[fit.method], self.job.sources[fit.source]
                said = f" ({there.fit.message})" if there.fit.status != here.fit.status else ""
                raise UsageError(
                    f"{method.label} on {source.label} gives another result on a worker than on "
                    f"this machine{said}. Give the workers the same files and environment "
                    f"variables, or if it never repeats itself, add --trust {method.label}"
                )


def _unpacked(job: Job, folder: Path) -> Job:
    """Write the user's files into a folder, and point the job at them."""
    moved = {}
    for file in job.files:
        path = folder / file.relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        moved[file.path] = str(path.resolve())

    def move(reference: Reference) -> Reference:
        origin = reference.origin
        if origin is None or not origin.is_file:
            return reference
        return reference._replace(origin=origin._replace(target=moved[origin.target]))

    def move_spec(spec: Any) -> Any:
        return dataclasses.replace(spec, reference=spec.reference and move(spec.reference))

    return dataclasses.replace(
        job,
        methods=[*map(move_spec, job.methods)],
        sources=[*map(move_spec, job.sources)],
        metrics=[*map(move, job.metrics)],
        files=[],
    )
