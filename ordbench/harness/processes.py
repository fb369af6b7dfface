"""How worker processes are started. Importing this is cheap."""

import contextlib
import importlib.machinery
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from multiprocessing import forkserver, resource_tracker
from typing import Any

from ordbench.exceptions import UsageError

# ordbench itself is left for each worker to import, once it has the parent's import path.
PRELOAD = ["numpy", "pandas", "scipy.optimize", "sklearn.base", "sklearn.linear_model", "pebble"]

_starting = threading.Lock()


def start_server() -> None:
    """Start the process that imports the libraries once, and forks every worker.

    Forking the parent is unsafe once threads have run in it. This returns at once, so
    the server's imports overlap with the parent's.
    """
    if "forkserver" not in multiprocessing.get_all_start_methods():
        raise UsageError("studies need Linux or macOS; on Windows, use WSL")
    multiprocessing.set_forkserver_preload(PRELOAD)
    before = os.environ.get("PYTHONSAFEPATH")
    os.environ["PYTHONSAFEPATH"] = "1"  # a user's random.py must not shadow the real one
    resource_tracker.ensure_running()
    # The server inherits the mask, so that Ctrl-C cannot interrupt its imports.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if before is None:
            os.environ.pop("PYTHONSAFEPATH", None)


@contextlib.contextmanager
def worker_context() -> Iterator[Any]:
    """Give a context whose processes do not run the user's script again."""
    with _starting:
        start_server()
        main, parent = sys.modules["__main__"], multiprocessing.current_process()
        spec, daemon = getattr(main, "__spec__", None), parent.daemon
        # multiprocessing leaves alone a main module that is named __main__. It also
        # forbids children to a daemon, such as a dask worker, lest they be orphaned;
        # ours die with their parent.
        main.__spec__, parent.daemon = importlib.machinery.ModuleSpec("__main__", None), False
        try:
            yield multiprocessing.get_context("forkserver")
        finally:
            main.__spec__, parent.daemon = spec, daemon
