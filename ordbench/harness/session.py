"""One run of a study: it fills a plan's cells in the store, and whichever are asked for later."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np

from ordbench import status
from ordbench._arrays import Array
from ordbench.exceptions import UsageError
from ordbench.harness.execution.executor import Executor
from ordbench.harness.execution.worker import Fault
from ordbench.harness.fitting.scoring import METRIC_STAGE
from ordbench.harness.reuse import find_slots
from ordbench.harness.storage import database
from ordbench.harness.storage.codec import Record
from ordbench.harness.storage.provenance import provenance
from ordbench.harness.storage.reading import load_study
from ordbench.harness.storage.store import Slot, Store
from ordbench.harness.study.job import CLASS_SHARES, Fit, Shuffle
from ordbench.harness.study.plan import Cell, Cells, Plan, digest
from ordbench.harness.workers import executor_for, record_of
from ordbench.stored import Request, StoredStudy

SHARES_SEEDS = 30  # on simulated data, enough replicates to say what the class shares score
SHUFFLE_SEEDS, MOST_SHUFFLED_COLUMNS = 5, 300


class Observer(Protocol):
    def note(self, text: str) -> None: ...
    def expect(self, new: int, reused: int) -> None: ...
    def advance(self, statuses: list[str]) -> None: ...


@contextlib.contextmanager
def open_session(
    plan: Plan, observer: Observer, before_fits: Callable[[], object]
) -> Iterator["Session"]:
    """Lock the study's folder against other runs. `before_fits` is called if any is needed."""
    with (
        contextlib.closing(executor_for(plan)) as executor,
        database.writing(plan.study.out, observer.note) as store,
    ):
        yield Session(plan, store, executor, observer, before_fits)


class Session:
    def __init__(
        self,
        plan: Plan,
        store: Store,
        executor: Executor,
        observer: Observer,
        before_fits: Callable[[], object],
    ) -> None:
        self._plan, self._store, self._executor = plan, store, executor
        self._observer, self._before_fits = observer, before_fits
        self._provenance = provenance(plan.versions)
        self._cells: Cells = {}
        self._slots: dict[Cell, Slot] = {}

    def fill(self, cells: Cells) -> None:
        """Add cells to the study, or seeds to its cells, and run what the store lacks."""
        shares = self._class_shares_of(self._cells | cells)
        new = [cell for cell in cells | shares if cell not in self._slots]
        self._slots |= find_slots(new, self._plan, self._store, self._rerun, self._observer.note)
        added = {cell: seeds[len(self._cells.get(cell, ())) :] for cell, seeds in cells.items()}
        self._cells |= cells
        described = [
            cell._asdict() | {"seeds": [seeds.start, seeds.stop], "slot": self._slots[cell]}
            for cell, seeds in (self._cells | shares).items()
        ]
        manifest = self._plan.described | {"cells": described}
        self._store.set_study(self._plan.settings, self._provenance, manifest)
        self._store.save()

        lacking = {cell: self._lacking(cell, seeds) for cell, seeds in sorted(added.items())}
        count = sum(map(len, lacking.values()))
        self._observer.expect(count, sum(map(len, added.values())) - count)
        if count:
            self._before_fits()
        self._run(lacking, self._observer.advance)
        touched = {cell[:2] for cell in cells}
        lacking = {
            cell: np.intersect1d(self._lacking(cell, seeds), self._wanting_shares(cell, seeds))
            for cell, seeds in shares.items()
            if cell[:2] in touched
        }
        self._run(lacking, lambda statuses: None)

    def extend(self, requests: Iterable[Request]) -> bool:
        """Carry out an analysis's requests. Say whether they added anything."""
        cells = {}
        for request in requests:
            cell = self._cell(*request[:3])
            seeds = self._plan.seeds(cell.source, request.replicates)[: request.replicates]
            if len(seeds) > len(self._cells.get(cell, ())):
                cells[cell] = seeds
        try:
            self._plan.check_limits(self._cells | cells)
        except UsageError as error:
            self._observer.note(f"No more replicates are added, since then {error}")
            return False
        if cells:
            self.fill(cells)
        return bool(cells)

    def measure_importance(self, dataset: str, method: str, n: int) -> None:
        """Store the permutation importance of a table's columns to one method."""
        cell, metric = self._cell(dataset, method, n), self._plan.study.metric
        table, scoring = self._plan.job.sources[cell.source].table, self._slots[cell].scoring
        if table is None or len(table.column_names) > MOST_SHUFFLED_COLUMNS:
            return
        stored = self._store.importances(scoring, metric)
        seeds = [seed for seed in self._cells[cell][:SHUFFLE_SEEDS] if seed not in stored]
        tasks = [Shuffle(cell.source, n, seed, cell.method, metric) for seed in seeds]
        for task, losses in itertools.chain.from_iterable(self._executor.run(tasks, len(tasks))):
            if isinstance(losses, bytes):  # a fit that fails here has failed in the study too
                self._store.add_importance(scoring, task.seed, metric, losses)
        self._store.save()

    def load(self) -> StoredStudy:
        return load_study(self._store)

    def stamp(self) -> str:
        """Give a value that is the same for two runs of a folder if their results are."""
        counts = [self._store.last_id(table) for table in ("fits", "scores", "importances")]
        settings, _, manifest = self._store.study()
        return digest(settings, manifest, counts)

    def _cell(self, dataset: str, method: str, n: int) -> Cell:
        job = self._plan.job
        sources, methods = ([spec.label for spec in each] for each in (job.sources, job.methods))
        return Cell(sources.index(dataset), n, methods.index(method))

    def _class_shares_of(self, cells: Cells) -> Cells:
        """Give a cell for the class shares beside each set of cells that has test rows."""
        shares: Cells = {}
        for cell, seeds in cells.items():
            if self._plan.study.test_size or self._plan.job.sources[cell.source].table:
                beside = cell._replace(method=CLASS_SHARES)
                shares[beside] = max(shares.get(beside, seeds), seeds, key=len)
        return shares

    def _wanting_shares(self, shares: Cell, seeds: range) -> list[int]:
        """List the replicates whose class shares a conclusion may need."""
        if self._plan.job.sources[shares.source].table is not None:
            return list(seeds)
        ended: dict[bool, set[int]] = {True: set(), False: set()}  # by whether a fit completed
        for method in range(len(self._plan.job.methods)):
            cell = shares._replace(method=method)
            if cell in self._cells:
                for seed, ending in self._store.fits(self._slots[cell].cell, seeds, "status"):
                    ended[ending in status.COMPLETED].add(seed)
        # Where no fit completed at all, the generator may be what crashes or hangs.
        return sorted({*ended[False], *seeds[:SHARES_SEEDS]}) if ended[True] else []

    def _lacking(self, cell: Cell, seeds: range) -> Array:
        """List the seeds that have no fit, a failed one, or predictions without their scores."""
        slot = self._slots[cell]
        scores = self._store.scores(slot.scoring, seeds, "failures")
        scored = {seed for seed, failures in scores if not failures}
        fits = self._store.fits(slot.cell, seeds, "status, confusion IS NOT NULL")
        done = [
            seed
            for seed, ending, predicted in fits
            if ending not in status.FAILED
            and (seed in scored or not (predicted or cell.method == CLASS_SHARES))
        ]
        return np.setdiff1d(np.arange(seeds.start, seeds.stop), done, assume_unique=True)

    def _tasks(self, lacking: dict[Cell, Array]) -> Iterator[Fit]:
        """Yield the tasks, with those of one replicate side by side."""
        for _, group in itertools.groupby(lacking, lambda cell: cell[:2]):
            cells = list(group)
            kept = [self._with_predictions(cell) for cell in cells]
            seeds = np.concatenate([lacking[cell] for cell in cells])
            owners = np.repeat(np.arange(len(cells)), [len(lacking[cell]) for cell in cells])
            order = seeds.argsort(kind="stable")
            for seed, i in zip(seeds[order].tolist(), owners[order].tolist(), strict=True):
                cell, answers = cells[i], None
                if seed in kept[i]:
                    stored = self._store.predictions(self._slots[cell].cell, range(seed, seed + 1))
                    answers = dict(stored)[seed]
                yield Fit(cell.source, cell.n, seed, cell.method, answers)

    def _with_predictions(self, cell: Cell) -> set[int]:
        """List the seeds that can be scored again without a fit."""
        if cell not in self._cells or self._plan.job.sources[cell.source].table is None:
            return set()
        number, seeds = self._slots[cell].cell, self._cells[cell]
        fits = self._store.fits(number, seeds, "status")
        completed = {seed for seed, ending in fits if ending in status.COMPLETED}
        return completed & {seed for seed, _ in self._store.predictions(number, seeds, "0")}

    def _run(self, lacking: dict[Cell, Array], advance: Callable[[list[str]], None]) -> None:
        for done in self._records(self._tasks(lacking), sum(map(len, lacking.values()))):
            for fit, record in done:
                self._store.add(self._slots[Cell(fit.source, fit.n, fit.method)], fit.seed, record)
            self._store.save(only_if_due=True)
            advance([record.fit.status if record.fit else status.RESCORED for _, record in done])
        self._store.save()

    def _rerun(self, tasks: list[Fit]) -> dict[Fit, Record]:
        done = itertools.chain.from_iterable(self._records(tasks, len(tasks)))
        return {fit._replace(broken_metrics=()): record for fit, record in done}

    def _records(self, tasks: Iterable[Fit], count: int) -> Iterator[list[tuple[Fit, Record]]]:
        """Run tasks. One whose metric crashed or hung is run again without that metric."""
        while count:
            again: list[Fit] = []
            for done in self._executor.run(tasks, count):
                records: list[tuple[Any, Record]] = []
                for fit, result in done:
                    if type(result) is Fault and result.stage.startswith(METRIC_STAGE):
                        broken = result.stage.removeprefix(METRIC_STAGE), result.message
                        again.append(fit._replace(broken_metrics=(*fit.broken_metrics, broken)))
                    else:
                        records.append((fit, record_of(result)))
                yield records
            tasks, count = again, len(again)
