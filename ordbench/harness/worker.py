"""The life of a worker process."""

import contextlib
import faulthandler
import os
import pickle
import signal
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from threadpoolctl import threadpool_limits

from ordbench.harness.job import Fit, Job
from ordbench.harness.runner import Runner

SETTING_UP, SET_UP = "setting up", "set up"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def serve(
    orders: Connection, results: Connection, stacks: Connection, lifeline: Connection
) -> None:
    """Take a job and then batches from `orders`, and send each result as soon as it exists.

    The stack of a crash or a hang is written to `stacks`.
    """
    _tie_to_parent(lifeline)
    for connection in (orders, results, stacks, lifeline):
        os.set_inheritable(connection.fileno(), False)
    os.dup2(2, 1)  # stdout is for tables
    faulthandler.enable(stacks.fileno(), all_threads=False)
    faulthandler.register(signal.SIGUSR1, stacks.fileno(), all_threads=False)
    orders.send(os.getpid())
    environment, search_path = orders.recv()
    os.environ.clear()
    os.environ.update(environment | dict.fromkeys(THREAD_VARIABLES, "1"))
    sys.path[:0] = search_path
    threadpool_limits(1)  # one thread also makes every sum repeat bit for bit

    @contextlib.contextmanager
    def setting_up() -> Iterator[None]:
        results.send(SETTING_UP)
        try:
            yield
        finally:
            results.send(SET_UP)

    job = pickle.loads(orders.recv_bytes())
    orders.send(_changed_file(job))
    runner = Runner(job, setting_up)
    while True:
        for item in orders.recv():
            result = runner.attempt(item) if isinstance(item, Fit) else runner.probe(item)
            results.send_bytes(pickle.dumps(result))
        sys.stdout.flush()
        orders.send(None)


def _tie_to_parent(lifeline: Connection) -> None:
    """Lead a process group, which dies when the parent's end of `lifeline` closes."""
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "linux":
        # The kernel sends the signal, so it works even while a plugin holds the GIL.
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        with contextlib.suppress(OSError):  # if memory runs out, the worker goes, not the parent
            Path("/proc/self/oom_score_adj").write_text("1000")


def _changed_file(job: Job) -> str | None:
    for file in job.files:
        if not os.path.isfile(file.path) or Path(file.path).read_bytes() != file.content:
            return file.path
    return None
