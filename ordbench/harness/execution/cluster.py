"""Runs tasks on dask.distributed.

dask cannot stop a hung task, and blames bystanders for a crash. So a dask task only
supervises a worker process on its own machine, under the same rules as a local one.
"""

import contextlib
import pickle
import queue
import tempfile
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ordbench import status
from ordbench.exceptions import UsageError, describe
from ordbench.harness.execution.executor import Batches, Task
from ordbench.harness.execution.supervisor import Done, Supervisor, gather
from ordbench.harness.execution.worker import Fault

BATCH_SECONDS = 0.4
IDLE_SECONDS = 3  # a worker process outlives its last batch by this long
HOLD_SECONDS = 0.5  # results older than this are sent ahead of their batch

# Runs on a dask worker. Given an empty folder, it gives a supervisor that is ready for tasks, or
# raises UsageError if that machine would not give the caller's results.
Install = Callable[[Path], Supervisor]


class ClusterExecutor:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise UsageError(
                "--scheduler needs dask.distributed; install ordbench with its dask extra"
            ) from None
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot reach the scheduler at {address}: {error}") from None
        self._name = f"ordbench-{uuid.uuid4().hex}"
        self._killed = distributed.KilledWorker
        inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._inbox = inbox
        self._client.subscribe_topic(self._name, lambda event: inbox.put(pickle.loads(event[1])))

    def send(self, install: bytes) -> None:
        """Give the cluster the pickled Install that each of its workers will run."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task, unlike scattered data, is made again if its worker dies.
            self._install = self._client.submit(bytes, install, key=self._name)

    def run(self, tasks: Iterable[Task], total: int) -> Iterator[list[Done]]:
        batches = Batches(tasks, total, BATCH_SECONDS)
        running: dict[Any, list[Task]] = {}
        awaited: set[Task] = set()
        suspects: set[Task] = set()

        def submit(batch: list[Task]) -> None:
            arguments = (self._install, self._name, pickle.dumps(batch))
            future = self._client.submit(run_batch, *arguments, pure=False)
            running[future] = batch
            awaited.update(batch)
            future.add_done_callback(self._inbox.put)

        def outcome(future: Any) -> list[Done]:
            batch = running.pop(future)
            try:
                packed, seconds = future.result()
            except self._killed:  # tasks cannot kill a dask worker, so try each once more
                unfinished = awaited.intersection(batch)
                lost = unfinished & suspects
                for task in unfinished - suspects:
                    submit([task])
                suspects.update(unfinished)
                return [(task, Fault(status.CRASHED, "its dask workers died")) for task in lost]
            except Exception as error:
                why = str(error) if isinstance(error, UsageError) else describe(error)
                raise UsageError(f"the cluster failed: {why}; finished fits are kept") from error
            batches.took(batch, seconds)
            return pickle.loads(packed)

        slots, counted = 1, 0.0
        while True:
            if time.monotonic() - counted > 2:
                slots, counted = self._count_slots(), time.monotonic()
            while len(running) < 2 * slots and (batch := batches.take(slots)):
                submit(batch)
            if not running:
                return
            try:
                item = self._inbox.get(timeout=0.1)
            except queue.Empty:
                item = []
            arrived = dict(item if isinstance(item, list) else outcome(item))
            done = [(task, result) for task, result in arrived.items() if task in awaited]
            awaited.difference_update(arrived)
            yield done

    def close(self) -> None:
        self._client.close()

    def _count_slots(self) -> int:
        try:
            return max(1, sum(self._client.nthreads().values()))
        except Exception as error:
            raise UsageError(
                f"lost the scheduler: {describe(error)}; finished fits are kept"
            ) from None


class _Slot:
    """A supervised process on a dask worker, with a private folder for the user's code."""

    def __init__(self, install: bytes, name: str) -> None:
        self.name, self.last_use = name, object()
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ordbench-"))
            self.supervisor: Supervisor = pickle.loads(install)(Path(folder))
            stack.callback(self.supervisor.close)
            self.close = stack.pop_all().close


_idle: list[_Slot] = []
_idle_lock = threading.Lock()


def run_batch(install: bytes, name: str, batch: bytes) -> tuple[bytes, float]:
    """The dask task. Give the pickled results, and the time that they took."""
    import distributed

    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with _idle_lock:
        slot = next((each for each in _idle if each.name == name), None)
        if slot:
            _idle.remove(slot)
    slot = slot or _Slot(install, name)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(slot.close)
        slot.supervisor.submit(pickle.loads(batch))
        start = sent_at = time.monotonic()
        done: list[Done] = []
        n_sent = 0
        while slot.supervisor.waiting:
            if task.state == "cancelled":
                raise UsageError("the run was stopped")
            if done[n_sent:] and time.monotonic() - sent_at > HOLD_SECONDS:
                worker.log_event(name, pickle.dumps(done[n_sent:]))
                n_sent, sent_at = len(done), time.monotonic()
            done += gather([slot.supervisor])
        on_failure.pop_all()
    _keep_idle(slot)
    return pickle.dumps(done), time.monotonic() - start


def _keep_idle(slot: _Slot) -> None:
    use = slot.last_use = object()

    def retire() -> None:
        with _idle_lock:
            if slot in _idle and slot.last_use is use:
                _idle.remove(slot)
                slot.close()

    with _idle_lock:
        _idle.append(slot)
    timer = threading.Timer(IDLE_SECONDS, retire)
    timer.daemon = True
    timer.start()
