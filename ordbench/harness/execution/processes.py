"""Starts and stops worker processes. Importing this is cheap.

A server process imports the libraries once, and forks every worker. Forking the caller would be
unsafe once threads have run in it, and multiprocessing's fork server belongs to the caller.
"""

import atexit
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence

from ordbench.exceptions import UsageError
from ordbench.harness.execution.channel import readable

# One thread a worker shares the cores fairly, and makes every sum repeat bit for bit.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
STACK_SECONDS = 2
BOOTSTRAP = (
    "import json, sys; sys.path[:], *rest = json.loads(sys.argv.pop()); "
    "from ordbench.harness.execution.server import serve; serve(*rest)"
)


def import_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]


class _Server:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._owner = 0  # a fork of the caller needs a server of its own

    def start(self, preload: Sequence[str]) -> None:
        """Start it unless it is running. This returns at once, while it imports."""
        if not hasattr(os, "fork"):
            raise UsageError("studies need Linux or macOS; on Windows, use WSL")
        with self._lock:
            if self._owner == os.getpid() and self._process and self._process.poll() is None:
                return
            self._requests, theirs = socket.socketpair()
            with theirs:
                arguments = json.dumps([import_path(), theirs.fileno(), list(preload)])
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", BOOTSTRAP, arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # stdout is for tables
                    env=os.environ | ONE_THREAD,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C is for the parent to handle
                )
            self._owner = os.getpid()
            atexit.register(self._stop, self._process, self._requests)

    def fork(self, descriptors: list[int]) -> None:
        with self._lock, contextlib.suppress(OSError):  # the worker's closed sockets will tell
            socket.send_fds(self._requests, [b"w"], descriptors)

    def _stop(self, process: "subprocess.Popen[bytes]", requests: socket.socket) -> None:
        requests.close()
        if self._owner == os.getpid():
            process.kill()
            process.wait()


_server = _Server()
start_server = _server.start


class WorkerProcess:
    """A worker, which dies with its parent and takes along every process that it started.

    Attributes
    ----------
    orders, results : socket
        The parent's ends.
    watch : socket
        Becomes readable when the worker has ended.
    """

    def __init__(self, preload: Sequence[str]) -> None:
        start_server(preload)
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        self.orders, self.results, self.watch = ours
        # A file, since writing a stack to a full socket would keep a crashed worker alive.
        self._stacks = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        _server.fork([end.fileno() for end in (self._stacks, *theirs)])
        for end in theirs:
            end.close()

    def has_ended(self) -> bool:
        return readable([self.watch], 0)

    def how_it_ended(self) -> str:
        """Wait for its end, and describe it."""
        try:
            code = int(self.watch.recv(64))
        except (ValueError, OSError):
            return "the worker could not start, or was stopped from outside"
        if code >= 0:
            return f"the worker exited, with status {code}"
        name = next((each.name for each in signal.Signals if each == -code), -code)
        memory = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
        return f"the worker was killed by {name} ({signal.strsignal(-code)}){memory}"

    def stack(self) -> str:
        """Give the Python stack at its crash, or else stop it and give the stack at that moment."""
        if not self.has_ended():
            with contextlib.suppress(OSError):
                self.watch.sendall(b"s")
            readable([self.watch], STACK_SECONDS)  # it ends once it has written its stack
        self._stacks.seek(0)
        text = self._stacks.read()
        return text.decode(errors="replace").partition("\nExtension modules:")[0].strip()

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            self.watch.shutdown(socket.SHUT_WR)  # even if a fork of the caller holds a copy
        for end in (self.orders, self.results, self.watch, self._stacks):
            end.close()
