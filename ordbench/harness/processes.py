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

_starting = threading.RLock()


def start_server() -> None:
    """Start the process that imports the libraries once, and forks every worker.

    Forking the parent is unsafe once threads have run in it. This returns at once, so
    the server's imports overlap with the parent's.
    """
    if "forkserver" not in multiprocessing.get_all_start_methods():
        raise UsageError("studies need Linux or macOS; on Windows, use WSL")
    multiprocessing.set_forkserver_preload(["ordbench.harness.preload"])
    resource_tracker.ensure_running()
    with _starting:
        # The server must import from this process's path, and not from the current directory.
        path = {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYTHONSAFEPATH": "1",
        }
        before = {name: os.environ[name] for name in path if name in os.environ}
        # It inherits the mask too, so that Ctrl-C cannot interrupt its imports.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        os.environ.update(path)
        try:
            forkserver.ensure_running()
        finally:
            for name in path:
                del os.environ[name]
            os.environ.update(before)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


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
