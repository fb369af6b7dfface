"""Runs tasks on this machine's cores."""

import time
from collections.abc import Iterable, Iterator

from ordbench.harness.execution.executor import Batches, Task
from ordbench.harness.execution.supervisor import Done, Supervisor, Work, gather

BATCH_SECONDS = 0.25
STARTS_AT_ONCE = 4  # sending a job to many new workers would leave the first ones unwatched


class LocalExecutor:
    def __init__(self, work: Work, jobs: int) -> None:
        self._supervisors = [Supervisor(work) for _ in range(jobs)]

    def run(self, tasks: Iterable[Task], total: int) -> Iterator[list[Done]]:
        batches = Batches(tasks, total, BATCH_SECONDS)
        running: dict[Supervisor, tuple[list[Task], float]] = {}
        done: list[Done] = []
        while True:
            starts = 0
            for supervisor in self._supervisors:
                if supervisor.waiting:
                    continue
                if supervisor in running:
                    batch, start = running.pop(supervisor)
                    batches.took(batch, time.monotonic() - start)
                starts += supervisor.process is None
                may_take = supervisor.process or starts <= STARTS_AT_ONCE
                if may_take and (batch := batches.take(len(self._supervisors))):
                    supervisor.submit(batch)
                    running[supervisor] = batch, time.monotonic()
            yield done
            if not running:
                return
            done = gather(running)

    def close(self) -> None:
        for supervisor in self._supervisors:
            supervisor.close()
