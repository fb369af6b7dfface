"""Watches one worker process, so that a crash or a hang costs only the task in flight.

A worker sends each result as it comes, in the order asked for. So the parent always
knows which task is running and since when, however large the batch.
"""

import contextlib
import os
import time
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ordbench import status
from ordbench.harness.execution.channel import Inbox, readable, send
from ordbench.harness.execution.interpreter import ONE_THREAD, import_path
from ordbench.harness.execution.processes import WorkerProcess
from ordbench.harness.execution.worker import IMPORTING, Fault, Setup, Stage

POLL_SECONDS = 0.015  # short enough that a worker's results never fill its socket
START_SECONDS = 300  # for the libraries to load, on the slowest network file system
LAST_RESULTS_SECONDS = 0.5  # on Windows, what a worker sent may arrive after the news of its end

Done = tuple[Any, Any]  # a task, and its result


class Work(NamedTuple):
    """What every worker of a run is given."""

    handler: bytes  # see Setup
    preload: Sequence[str]  # modules worth importing once for all workers
    timeout: float  # seconds for one task
    import_timeout: float  # and for each import


class Supervisor:
    def __init__(self, work: Work, first_on_path: Sequence[str] = ()) -> None:
        self.waiting: deque[Any] = deque()
        self.process: WorkerProcess | None = None
        self.work, self._first_on_path = work, first_on_path
        self._stage, self._deadline = "", 0.0

    def submit(self, tasks: Iterable[Any]) -> None:
        """Hand tasks to an idle worker, starting one if need be."""
        self.waiting.extend(tasks)
        if self.process is not None and self.process.has_ended():
            self.close()
        messages: list[Any] = [list(self.waiting)]
        allowed = self.work.timeout
        if self.process is None:
            self.process = WorkerProcess(self.work.preload)
            self._inbox, self._stage, allowed = Inbox(self.process.results), "", START_SECONDS
            path = [*self._first_on_path, *import_path()]
            messages.insert(0, Setup(self.work.handler, os.environ | ONE_THREAD, path, os.getcwd()))
        with contextlib.suppress(OSError):  # `collect` finds out why
            for message in messages:
                send(self.process.orders, message)
        self._deadline = time.monotonic() + allowed

    def collect(self) -> list[Done]:
        """Give the results that have come in, with a Fault for a crash or a hang."""
        process = self.process
        assert process is not None
        ended = process.has_ended()  # first, so that nothing it sent before is missed
        done = self._receive(process, LAST_RESULTS_SECONDS if ended else 0)
        if not self.waiting or (not ended and time.monotonic() < self._deadline):
            return done
        stack = process.stack()
        if ended:
            why = process.how_it_ended()
            stack = stack or f"No Python stack was left: {why}."
            fault = Fault(status.CRASHED, why, stack, self._stage)
        else:
            doing = "its import did not end" if self._stage == IMPORTING else "no result"
            why = f"{doing} within {self._allowed():g} s"
            fault = Fault(status.TIMEOUT, why, stack, self._stage)
        done.append((self.waiting.popleft(), fault))
        self.close()
        if self.waiting:
            self.submit(())
        return done

    def close(self) -> None:
        """Kill the worker, and any process that it started."""
        if self.process is not None:
            self.process.kill()
        self.process = None

    def wakers(self) -> list[Any]:
        """Give the sockets on which news is worth waking for."""
        assert self.process is not None
        mid_message = [self.process.results] if self._inbox.partial else []
        return [self.process.orders, self.process.watch, *mid_message]

    def _allowed(self) -> float:
        return self.work.import_timeout if self._stage == IMPORTING else self.work.timeout

    def _receive(self, process: WorkerProcess, seconds: float) -> list[Done]:
        if readable([process.orders], 0):
            with contextlib.suppress(OSError):
                process.orders.recv(64)
        done = []
        messages = self._inbox.arrived(seconds)
        for message in messages:
            if type(message) is Stage:
                self._stage = message.name
            else:
                done.append((self.waiting.popleft(), message))
        if messages:
            self._deadline = time.monotonic() + self._allowed()
        return done


def gather(supervisors: Iterable[Supervisor]) -> list[Done]:
    """Wait until a batch ends or a short while passes, then collect from the busy workers."""
    busy = [each for each in supervisors if each.waiting]
    readable([end for each in busy for end in each.wakers()], POLL_SECONDS)
    return [done for each in busy for done in each.collect()]
