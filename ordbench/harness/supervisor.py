"""Watches one worker process, so that a crash or a hang costs only the fit in flight.

A worker sends each result as it comes, in the order asked for. So the parent always
knows which fit is running and since when, however large the batch.
"""

import contextlib
import os
import pickle
import select
import signal
import time
from collections import deque
from collections.abc import Iterable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

import pebble

from ordbench.exceptions import UsageError
from ordbench.harness.job import Record
from ordbench.harness.processes import worker_context
from ordbench.harness.worker import SET_UP, SETTING_UP, serve

POLL_SECONDS = 0.03
SETUP_SECONDS = 120  # allowed for imports, beyond the timeout

Done = tuple[Any, Any]  # what was asked for, and its result


class Supervisor:
    def __init__(self, job: bytes, timeout: float, search_path: Sequence[str] = ()) -> None:
        self.job, self.timeout, self.search_path = job, timeout, list(search_path)
        self.waiting: deque[Any] = deque()
        self.pid: int | None = None
        self._ends: list[Connection] = []
        self._deadline = 0.0

    def submit(self, batch: Iterable[Any]) -> None:
        """Hand work to an idle worker, starting one if need be."""
        self.waiting.extend(batch)
        if self.pid is not None and not self._alive():
            self.close()
        if self.pid is None:
            self._start()
        with contextlib.suppress(OSError):  # collect finds out why
            self.orders.send(list(self.waiting))
        self._deadline = time.monotonic() + self.timeout

    def collect(self) -> list[Done]:
        """Give the results that have come in, with a record for any crash or hang."""
        alive = self._alive()
        done = self._drain()
        if not self.waiting or (alive and time.monotonic() < self._deadline):
            return done
        record = self._stop_hung() if alive else self._autopsy()
        done.append((self.waiting.popleft(), record))
        self.close()
        if self.waiting:
            self.submit(())
        return done

    def close(self) -> None:
        """Kill the worker, and any process that it started."""
        if self.pid is not None:
            self._signal_group(signal.SIGKILL)
        for end in self._ends:
            end.close()
        self.pid, self._ends = None, []

    def _start(self) -> None:
        with worker_context() as context:
            # Results use a socket, which holds more than a pipe between two polls.
            pairs = [context.Pipe(), context.Pipe(), context.Pipe(False), context.Pipe(False)[::-1]]
            self._ends, theirs = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
            # Given the function in the same call, pebble ignores the context and forks.
            launch = pebble.concurrent.process(daemon=False, context=context)  # type: ignore[call-overload]
            self._future = launch(serve)(*theirs)
        for end in theirs:
            end.close()
        self.orders, self._results, self._stacks, _ = self._ends
        self._arrivals = select.poll()  # Connection.poll builds one for every message
        self._arrivals.register(self._results, select.POLLIN)
        try:
            self.pid = self.orders.recv()
            self.orders.send((dict(os.environ), self.search_path))
            self.orders.send_bytes(self.job)
            changed = self.orders.recv()
        except (EOFError, OSError):
            raise UsageError(
                f"a worker process could not start: {self._autopsy().message}"
            ) from None
        if changed:
            raise UsageError(f"{changed} changed during the run; run the same command again")

    def _alive(self) -> bool:
        try:
            while self.orders.poll():
                self.orders.recv()  # it only says that a batch is over, to end a wait
            os.kill(self.pid or 0, 0)  # a child of the worker may hold the socket open
        except (EOFError, OSError):
            return False
        return True

    def _drain(self) -> list[Done]:
        done = []
        with contextlib.suppress(EOFError, OSError):
            while self._arrivals.poll(0):
                result = pickle.loads(self._results.recv_bytes())
                allowed = self.timeout + SETUP_SECONDS * (result == SETTING_UP)
                self._deadline = time.monotonic() + allowed
                if result not in (SETTING_UP, SET_UP):
                    done.append((self.waiting.popleft(), result))
        return done

    def _signal_group(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if self.pid is not None:
                os.killpg(self.pid, number)

    def _stack(self, patience: float) -> str:
        text = b""
        while self._stacks.poll(patience) and (part := os.read(self._stacks.fileno(), 1 << 16)):
            text, patience = text + part, 0.02
        return text.decode(errors="replace").partition("\nExtension modules:")[0].strip()

    def _stop_hung(self) -> Record:
        self._signal_group(signal.SIGUSR1)
        return Record("timeout", f"no result within {self.timeout:g} s", self._stack(0.3))

    def _autopsy(self) -> Record:
        self._signal_group(signal.SIGKILL)
        error = self._future.exception()
        code = getattr(error, "exitcode", None)
        if code is None:
            why = f"the worker stopped ({error!r})"
        elif code >= 0:
            why = f"the worker exited, with status {code}"
        else:
            names = {each.value: each.name for each in signal.Signals}
            why = f"the worker was killed by {names.get(-code, -code)} ({signal.strsignal(-code)})"
            if -code == signal.SIGKILL:
                why += ", as happens when memory runs out"
        return Record("crashed", why, self._stack(0) or f"No Python stack was left: {why}.")


def gather(supervisors: Iterable[Supervisor]) -> list[Done]:
    """Wait until a batch ends or a short while passes, then collect from the busy workers."""
    busy = [each for each in supervisors if each.waiting]
    wait([each.orders for each in busy], POLL_SECONDS)
    return [done for each in busy for done in each.collect()]
