"""Starts and stops worker processes, in the way that suits the system. Importing this is cheap.

`posix` and `windows` hold all that differs. Each puts a monitor beside a worker, which
obeys the same protocol on the worker's `watch` socket: a byte asks for the worker's stack, the
socket's closing kills it and its descendants, and the reply is a sentence on how it ended.
"""

import contextlib
import socket
import sys
import tempfile
from collections.abc import Sequence

from ordbench.harness.execution.channel import readable

if sys.platform == "win32":
    from ordbench.harness.execution import windows as system
else:
    from ordbench.harness.execution import posix as system

STACK_SECONDS = 2

start_server = system.start_server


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
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        self.orders, self.results, self.watch = ours
        for end in (*ours, *theirs):
            if end.family in (socket.AF_INET, socket.AF_INET6):  # Windows's pairs are TCP
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A file, since writing a stack to a full socket would keep a crashed worker alive.
        self._stacks = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        try:
            system.start_worker(preload, self._stacks, *theirs)
        except BaseException:
            for each in (*ours, *theirs, self._stacks):
                each.close()
            raise

    def has_ended(self) -> bool:
        return readable([self.watch], 0)

    def how_it_ended(self) -> str:
        """Wait for its end, and describe it."""
        with contextlib.suppress(OSError):
            if sentence := self.watch.recv(1024):
                return sentence.decode()
        return "the worker could not start, or was stopped from outside"

    def stack(self) -> str:
        """Give the Python stack at its crash, or else stop it and give the stack at that moment."""
        if not self.has_ended():
            with contextlib.suppress(OSError):
                self.watch.sendall(b"s")
            readable([self.watch], STACK_SECONDS)  # it ends once it has written its stack
        self._stacks.seek(0)
        text = self._stacks.read().decode(errors="replace")
        return text.partition("\nExtension modules:")[0].strip()

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            self.watch.shutdown(socket.SHUT_WR)  # even if a fork of the caller holds a copy
        for end in (self.orders, self.results, self.watch, self._stacks):
            end.close()
