"""Runs a job on dask.distributed.

dask cannot stop a hung task, and blames bystanders for a crash. So a dask task only
supervises a local worker process, under the same rules as on one machine.
"""

import contextlib
import dataclasses
import pickle
import queue
import tempfile
import threading
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ordbench.exceptions import UsageError, describe
from ordbench.harness import sending
from ordbench.harness.executor import Batches
from ordbench.harness.fingerprint import version_of
from ordbench.harness.job import Fit, Job, Record, Reference
from ordbench.harness.supervisor import Done, Supervisor, gather

IDLE_SECONDS = 3  # a worker process outlives its last batch by this long
HOLD_SECONDS = 0.5  # results older than this are sent ahead of their batch


class Cluster:
    def __init__(self, job: Job, address: str, timeout: float) -> None:
        try:
            import distributed
        except ImportError:
            raise UsageError(
                "--scheduler needs dask.distributed; install ordbench with its dask extra"
            ) from None
        try:
            self.client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot reach the scheduler at {address}: {error}") from None
        self.name, self.timeout = f"ordbench-{uuid.uuid4().hex}", timeout
        self._lost = distributed.KilledWorker
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task, unlike scattered data, is made again if its worker dies.
            self._job = self.client.submit(bytes, sending.dumps(job), key=self.name)

    def run(self, fits: Iterable[Fit], total: int) -> Iterator[list[Done]]:
        """Yield results as they come, and an empty list now and then while none does."""
        batches = Batches(fits, total, seconds=0.4)
        inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.client.subscribe_topic(self.name, lambda event: inbox.put(pickle.loads(event[1])))
        running: dict[Any, list[Fit]] = {}
        awaited: set[Fit] = set()
        suspects: set[Fit] = set()

        def submit(batch: list[Fit]) -> None:
            arguments = (self._job, self.name, self.timeout, pickle.dumps(batch))
            future = self.client.submit(run_batch, *arguments, pure=False)
            running[future] = batch
            awaited.update(batch)
            future.add_done_callback(inbox.put)

        def outcome(future: Any) -> list[Done]:
            batch = running.pop(future)
            try:
                packed, seconds = future.result()
            except self._lost:  # fits cannot kill a dask worker, so try each once more
                unfinished = awaited.intersection(batch)
                beyond_help = unfinished & suspects
                for fit in sorted(unfinished - suspects):
                    submit([fit])
                suspects.update(unfinished)
                return [(fit, Record("crashed", "its dask workers died")) for fit in beyond_help]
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
                item = inbox.get(timeout=0.1)
            except queue.Empty:
                item = []
            arrived = dict(item if isinstance(item, list) else outcome(item))
            done = [(fit, record) for fit, record in arrived.items() if fit in awaited]
            awaited.difference_update(arrived)
            yield done

    def _count_slots(self) -> int:
        try:
            return max(1, sum(self.client.nthreads().values()))
        except Exception as error:
            raise UsageError(
                f"lost the scheduler: {describe(error)}; finished fits are kept"
            ) from None

    def close(self) -> None:
        self.client.close()


class _Station:
    """A supervised process on a dask worker, with a private copy of the user's code."""

    def __init__(self, pickled: bytes, name: str, timeout: float) -> None:
        job = pickle.loads(pickled)
        for library, expected in job.versions.items():
            if (found := version_of(library)) != expected:
                raise UsageError(f"a worker has {library} {found}, and this machine {expected}")
        self.name, self.folder = name, tempfile.TemporaryDirectory(prefix="ordbench-")
        relocated = sending.dumps(_relocate(job, Path(self.folder.name)))
        self.supervisor = Supervisor(relocated, timeout, [self.folder.name])
        self.last_use = object()

    def close(self) -> None:
        self.supervisor.close()
        self.folder.cleanup()


def _relocate(job: Job, folder: Path) -> Job:
    moved = {}
    for file in job.files:
        path = folder / file.relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        moved[file.path] = str(path)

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


_idle: list[_Station] = []
_idle_lock = threading.Lock()


def run_batch(job: bytes, name: str, timeout: float, batch: bytes) -> tuple[bytes, float]:
    """The dask task. Give the pickled results, and the time that they took."""
    import distributed

    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with _idle_lock:
        station = next((each for each in _idle if each.name == name), None)
        if station:
            _idle.remove(station)
    station = station or _Station(job, name, timeout)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(station.close)
        station.supervisor.submit(pickle.loads(batch))
        start = sent_at = time.monotonic()
        done: list[Done] = []
        n_sent = 0
        while station.supervisor.waiting:
            if task.state == "cancelled":
                raise UsageError("the run was stopped")
            if done[n_sent:] and time.monotonic() - sent_at > HOLD_SECONDS:
                worker.log_event(name, pickle.dumps(done[n_sent:]))
                n_sent, sent_at = len(done), time.monotonic()
            done += gather([station.supervisor])
        on_failure.pop_all()
    _rest(station)
    return pickle.dumps(done), time.monotonic() - start


def _rest(station: _Station) -> None:
    use = station.last_use = object()

    def retire() -> None:
        with _idle_lock:
            if station in _idle and station.last_use is use:
                _idle.remove(station)
                station.close()

    with _idle_lock:
        _idle.append(station)
    timer = threading.Timer(IDLE_SECONDS, retire)
    timer.daemon = True
    timer.start()
