"""Takes a study from its settings to a store that holds every fit."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

from ordbench._cores import available_cores
from ordbench.harness import sending, store
from ordbench.harness.executor import LocalPool
from ordbench.harness.plan import Cell, Plan, make_plan, pending
from ordbench.harness.provenance import provenance
from ordbench.harness.selection import select
from ordbench.harness.study import Study
from ordbench.harness.study_file import RESOLVED, resolved_settings, study_text
from ordbench.registry import load_registry

PROBE_SECONDS = 20


class Observer(Protocol):
    def note(self, text: str) -> None: ...
    def start(self, total: int, reused: int) -> None: ...
    def advance(self, statuses: list[str]) -> None: ...


@contextlib.contextmanager
def conduct(
    study: Study, observer: Observer, clear: Callable[[Path], None]
) -> Iterator[store.Store]:
    """Run the fits that the store lacks, and give it, still locked against other runs.

    `clear` is called on the folder as this study becomes its latest.
    """
    registry = load_registry(study.load)
    selection = select(study, registry)
    plan = make_plan(study, selection)
    for source in plan.job.sources:
        if source.table:
            observer.note("\n  ".join([f"{source.label}:", *source.table.account]))
    for note in dict.fromkeys(registry.problems() + selection.problems + plan.notes):
        observer.note(note)

    jobs = study.jobs or available_cores()
    with contextlib.ExitStack() as stack:
        local = LocalPool(sending.dumps(plan.job), jobs, study.timeout)
        stack.callback(local.close)
        cells = plan.cells(local.ask(plan.probes(), PROBE_SECONDS))
        executor: Any = local
        if study.scheduler:
            from ordbench.harness.cluster import Cluster

            local.close()
            executor = Cluster(plan.job, study.scheduler, study.timeout)
            stack.callback(executor.close)
        results = stack.enter_context(store.writing(study.out))
        if study.out is not None:
            clear(study.out)
        _fill(results, plan, cells, executor, observer)
        executor.close()
        yield results


def _fill(
    results: store.Store, plan: Plan, cells: list[Cell], executor: Any, observer: Observer
) -> None:
    study = plan.study
    if not study.sizes and not any(source.table for source in plan.job.sources):
        study = dataclasses.replace(study, sizes=sorted({cell.n for cell in cells}))
    settings = resolved_settings(study, plan.selection.specs)
    numbers = results.begin_study(settings, provenance(plan.job.versions), plan.manifest(cells))
    number_of = {cell[:3]: number for cell, number in zip(cells, numbers, strict=True)}
    if study.out is not None:
        (study.out / RESOLVED).write_text(study_text(settings), encoding="utf-8")

    finished = [results.finished(cell.key, cell.seeds) for cell in cells]
    total, reused = sum(map(len, finished)), sum(int(done.sum()) for done in finished)
    observer.start(total, reused)
    for done in executor.run(pending(cells, finished), total - reused):
        for fit, record in done:
            results.add(number_of[fit.source, fit.n, fit.method], fit.seed, record)
        results.save(only_if_due=True)
        observer.advance([record.status for _, record in done])
    results.save()
