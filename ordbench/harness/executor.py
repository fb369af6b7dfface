"""Deals fits out in batches to this machine's workers."""

import itertools
import time
from collections.abc import Iterable, Iterator
from typing import Any

from ordbench.harness.job import Fit
from ordbench.harness.supervisor import Done, Supervisor, gather


class Batches:
    """Cuts a stream of fits into batches that take about `seconds`, going by the last ones.

    A batch stays within one data set and size, and holds whole replicates, unless they
    are too few to keep `slots` workers busy.
    """

    def __init__(self, fits: Iterable[Fit], total: int, seconds: float) -> None:
        self._replicates = (list(group) for _, group in itertools.groupby(fits, lambda f: f[:3]))
        self._next: list[Fit] = next(self._replicates, [])
        self._left, self._seconds = total, seconds
        self._sizes: dict[tuple[int, int], int] = {}

    def take(self, slots: int) -> list[Fit]:
        """Give the next batch, which is empty at the end."""
        batch: list[Fit] = []
        if self._left < 2 * slots * len(self._next):
            batch.append(self._next.pop(0))
            self._next = self._next or next(self._replicates, [])
        elif self._next:
            cell = self._next[0][:2]
            size = min(self._sizes.get(cell, 1), self._left / (2 * slots))
            while self._next and self._next[0][:2] == cell and len(batch) < max(size, 1):
                batch += self._next
                self._next = next(self._replicates, [])
        self._left -= len(batch)
        return batch

    def took(self, batch: list[Fit], seconds: float) -> None:
        growth = min(8.0, self._seconds / max(seconds, 1e-6))
        self._sizes[batch[0][:2]] = int(len(batch) * growth)


class LocalPool:
    def __init__(self, job: bytes, jobs: int, timeout: float) -> None:
        self.supervisors = [Supervisor(job, timeout) for _ in range(jobs)]

    def ask(self, items: list[Any], timeout: float) -> dict[Any, Any]:
        """Run a few items on one worker, and wait for them."""
        first = self.supervisors[0]
        usual, first.timeout = first.timeout, min(timeout, first.timeout)
        first.submit(items)
        answers: dict[Any, Any] = {}
        while first.waiting:
            answers.update(gather([first]))
        first.timeout = usual
        return answers

    def run(self, fits: Iterable[Fit], total: int) -> Iterator[list[Done]]:
        """Yield results as they come, and an empty list now and then while none does."""
        batches = Batches(fits, total, seconds=0.25)
        running: dict[Supervisor, tuple[list[Fit], float]] = {}
        done: list[Done] = []
        while True:
            starts = 0
            for supervisor in self.supervisors:
                if supervisor.waiting:
                    continue
                if supervisor in running:
                    batch, start = running.pop(supervisor)
                    batches.took(batch, time.monotonic() - start)
                # Starting many workers at once would leave the first ones unwatched.
                starts += supervisor.pid is None
                if (supervisor.pid or starts <= 2) and (
                    batch := batches.take(len(self.supervisors))
                ):
                    supervisor.submit(batch)
                    running[supervisor] = batch, time.monotonic()
            yield done
            if not running:
                return
            done = gather(running)

    def close(self) -> None:
        for supervisor in self.supervisors:
            supervisor.close()
