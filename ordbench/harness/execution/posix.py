"""Starts workers on Linux and macOS, each below a monitor process.

On Linux a server imports the libraries once, and forks every worker. Forking the caller would be
unsafe once threads have run in it, and multiprocessing's fork server belongs to the caller.
macOS's system libraries do not survive a fork, so there each worker is a new interpreter.
"""

import atexit
import contextlib
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO

from ordbench.exceptions import UsageError
from ordbench.harness.execution.interpreter import ONE_THREAD, command
from ordbench.harness.execution.server import serve

assert sys.platform != "win32"


class _Server:
    """The parent's handle on the process that forks the monitors."""

    def __init__(self, spawns: bool) -> None:
        self._spawns, self._lock = spawns, threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._owner = 0  # a fork of the caller needs a server of its own

    def start(self, preload: Sequence[str]) -> None:
        with self._lock:
            if self._owner == os.getpid() and self._process and self._process.poll() is None:
                return
            self._requests, theirs = socket.socketpair()
            with theirs:
                self._process = subprocess.Popen(
                    command(serve, theirs.fileno(), list(preload), self._spawns),
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # stdout is for tables
                    env=os.environ | ONE_THREAD,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C is for the parent to handle
                )
            self._owner = os.getpid()
            atexit.register(self._stop, self._process, self._requests)

    def request(self, descriptors: list[int]) -> None:
        with self._lock, contextlib.suppress(OSError):  # the worker's closed sockets will tell
            socket.send_fds(self._requests, [b"w"], descriptors)
            if self._spawns:
                # macOS may drop descriptors that are closed in transit. This server imports no
                # library, so its receipt comes at once.
                self._requests.recv(1)

    def _stop(self, process: "subprocess.Popen[bytes]", requests: socket.socket) -> None:
        requests.close()
        if self._owner == os.getpid():
            process.kill()
            process.wait()


_SERVERS = {"fork": _Server(spawns=False), "spawn": _Server(spawns=True)}


def _server() -> _Server:
    default = "fork" if sys.platform == "linux" else "spawn"
    method = os.environ.get("ORDBENCH_START_METHOD") or default
    if method not in _SERVERS:
        raise UsageError(f"ORDBENCH_START_METHOD is {method!r}; it must be fork or spawn")
    return _SERVERS[method]


def start_server(preload: Sequence[str]) -> None:
    """Start the server unless it is running. This returns at once, while it imports."""
    _server().start(preload)


def start_worker(preload: Sequence[str], stacks: IO[bytes], *ends: socket.socket) -> None:
    """Start a worker, handing over the far ends of its orders, results and watch sockets."""
    start_server(preload)
    _server().request([stacks.fileno(), *(end.fileno() for end in ends)])
    for end in ends:
        end.close()
