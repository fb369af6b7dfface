"""What every executor offers, and the batches in which tasks are dealt out."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from ordbench.harness.execution.supervisor import Done

# A task starts with its data set, size and seed. Those that share all three share their rows.
Task = tuple[Any, ...]


class Executor(Protocol):
    def run(self, tasks: Iterable[Task], total: int) -> Iterator[list[Done]]:
        """Yield results as they come, and an empty list now and then while none does."""

    def close(self) -> None:
        """Stop every worker."""


class Batches:
    """Cuts a stream of tasks into batches that take about `seconds`, going by the last ones.

    A batch stays within one data set and size, and holds whole replicates, unless they
    are too few to keep `slots` workers busy.
    """

    def __init__(self, tasks: Iterable[Task], total: int, seconds: float) -> None:
        self._replicates = (list(group) for _, group in itertools.groupby(tasks, lambda f: f[:3]))
        self._next: list[Task] = next(self._replicates, [])
        self._left, self._seconds = total, seconds
        self._sizes: dict[Task, int] = {}

    def take(self, slots: int) -> list[Task]:
        """Give the next batch, which is empty at the end."""
        batch: list[Task] = []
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

    def took(self, batch: list[Task], seconds: float) -> None:
        growth = min(8.0, self._seconds / max(seconds, 1e-6))
        self._sizes[batch[0][:2]] = int(len(batch) * growth)
