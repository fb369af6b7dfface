"""The server process of Linux and macOS, and the monitor that it puts above each worker.

A monitor runs no plugin's code, so it can act while its worker hangs with the GIL held. It kills
the worker's process group when the parent asks or dies, and reports how the worker ended.
"""

import contextlib
import faulthandler
import functools
import os
import signal
import socket
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path

from ordbench.harness.execution.interpreter import command
from ordbench.harness.execution.worker import import_libraries, work

assert sys.platform != "win32"


def serve(descriptor: int, preload: list[str], spawns: bool) -> None:
    """Start a worker for each request, until the parent closes its end.

    A worker is a fork of this process, or with `spawns` a new interpreter.
    """
    if not spawns:
        import_libraries(preload)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system reaps the monitors
    requests = socket.socket(fileno=descriptor)
    start = functools.partial(_spawn, preload) if spawns else functools.partial(run_worker, [])
    with contextlib.suppress(ConnectionError):
        while descriptors := socket.recv_fds(requests, 1, 4)[1]:
            _fork(functools.partial(_monitor, start), requests, *descriptors)
            for each in descriptors:
                os.close(each)
            if spawns:
                requests.sendall(b".")
    os._exit(0)


def _fork(function: Callable[..., None], unwanted: socket.socket, *descriptors: int) -> int:
    # Arrow's allocator keeps an idle thread, which Python would warn of.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid == 0:
        try:
            unwanted.close()
            function(*descriptors)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return pid


def _monitor(start: Callable[..., None], *descriptors: int) -> None:
    own, watch = descriptors[:-1], socket.socket(fileno=descriptors[-1])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    pid = _fork(start, watch, *own)
    with contextlib.suppress(OSError):  # both set the group, so that neither can be too late
        os.setpgid(pid, pid)
    for each in own:
        os.close(each)

    def kill_group() -> None:
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)

    def obey() -> None:
        with contextlib.suppress(OSError):
            while watch.recv(1):
                os.kill(pid, signal.SIGUSR1)
        kill_group()

    threading.Thread(target=obey, daemon=True).start()
    status = os.waitpid(pid, 0)[1]
    kill_group()
    with contextlib.suppress(OSError):
        watch.sendall(_describe(os.waitstatus_to_exitcode(status)).encode())


def _describe(code: int) -> str:
    if code >= 0:
        return f"the worker exited, with status {code}"
    name = next((each.name for each in signal.Signals if each == -code), -code)
    memory = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
    return f"the worker was killed by {name} ({signal.strsignal(-code)}){memory}"


def _spawn(preload: list[str], *descriptors: int) -> None:
    os.setpgid(0, 0)  # the monitor cannot, once this process has run exec
    for each in descriptors:
        os.set_inheritable(each, True)
    os.execv(sys.executable, command(run_worker, preload, *descriptors))


def run_worker(preload: list[str], stacks: int, orders: int, results: int) -> None:
    os.setpgid(0, 0)
    for each in (stacks, orders, results):
        os.set_inheritable(each, False)
    faulthandler.enable(stacks, all_threads=False)
    faulthandler.register(signal.SIGUSR1, stacks, all_threads=False, chain=True)
    with contextlib.suppress(OSError):  # if memory runs out, Linux kills the worker first
        Path("/proc/self/oom_score_adj").write_text("1000")
    work(socket.socket(fileno=orders), socket.socket(fileno=results), preload)
