"""Starts workers on Windows: each is a new interpreter, in a job object of its own.

Every process that a worker starts joins its job. Only the parent holds the job, and Windows ends a
job's processes when its holder goes. So the monitor can be a pair of threads in the parent.
"""

import contextlib
import ctypes
import faulthandler
import msvcrt
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from ctypes import wintypes
from typing import IO, Any

from ordbench.harness.execution.interpreter import ONE_THREAD, command
from ordbench.harness.execution.worker import work
from ordbench.text import write_utf8

assert sys.platform == "win32"

Handle = wintypes.HANDLE
_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)

# Constants of the Windows API.
EXTENDED_LIMIT_INFORMATION = 9
DIE_ON_UNHANDLED_EXCEPTION, KILL_ON_JOB_CLOSE = 0x400, 0x2000
PROCESS_ALL_ACCESS, DUPLICATE_SAME_ACCESS = 0x1FFFFF, 2
NO_ERROR_DIALOGS = 0x8003
INFINITE, EXECUTE_ONLY_ONCE = 0xFFFFFFFF, 8
EXCEPTIONS = {
    0xC0000005: "an access violation",
    0xC0000017: "a lack of memory",
    0xC000001D: "an illegal instruction",
    0xC0000094: "an integer division by zero",
    0xC00000FD: "a stack overflow",
    0xC0000374: "heap corruption",
    0xC0000409: "an abort or a buffer overrun",
}


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with only the field that is set spelled out."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priorities", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def _call(name: str, *arguments: Any, returns: type = wintypes.BOOL) -> Any:
    """Call a function of kernel32 that gives zero when it fails."""
    function = _kernel32[name]
    function.restype = returns
    if not (result := function(*arguments)):
        raise ctypes.WinError(ctypes.get_last_error())
    return returns(result)


def start_server(preload: Sequence[str]) -> None:
    """Do nothing: without fork, each worker imports the libraries itself."""


def start_worker(preload: Sequence[str], stacks: IO[bytes], *ends: socket.socket) -> None:
    """Start a worker, handing over the far ends of its orders, results and watch sockets."""
    orders, results, watch = ends
    with contextlib.ExitStack() as resources:

        def handle(name: str, *arguments: Any) -> Handle:
            made = _call(name, *arguments, returns=Handle)
            resources.callback(_call, "CloseHandle", made)
            return made

        job = handle("CreateJobObjectW", None, None)
        limits = _JobLimits(flags=KILL_ON_JOB_CLOSE | DIE_ON_UNHANDLED_EXCEPTION)
        setting = EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        _call("SetInformationJobObject", job, *setting)
        wants_stack = handle("CreateEventW", None, True, False, None)

        # It waits on its input, so it starts nothing before it is in the job.
        process = resources.enter_context(_new_interpreter(preload))
        worker = handle("OpenProcess", PROCESS_ALL_ACCESS, False, process.pid)
        _call("AssignProcessToJobObject", job, worker)
        stacks_file = Handle(msvcrt.get_osfhandle(stacks.fileno()))
        handles = [_duplicate(each, worker) for each in (stacks_file, wants_stack)]
        shared = [end.share(process.pid) for end in (orders, results)]
        assert process.stdin is not None
        with contextlib.suppress(OSError), process.stdin:  # the monitor reports an early end
            pickle.dump((*handles, *shared), process.stdin)

        for end in ends:
            resources.enter_context(end)
        arguments = process, job, wants_stack, orders, results, watch, resources.pop_all()
        threading.Thread(target=_monitor, args=arguments, daemon=True).start()


def _new_interpreter(preload: Sequence[str]) -> "subprocess.Popen[bytes]":
    arguments, environment = command(run_worker, list(preload)), os.environ | ONE_THREAD
    # A virtual environment's python.exe only launches the real one, which would be outside the
    # job. So start the real one, and name the environment as multiprocessing does.
    if (real := getattr(sys, "_base_executable", sys.executable)) != sys.executable:
        arguments[0], environment["__PYVENV_LAUNCHER__"] = real, sys.executable
    stderr = sys.__stderr__  # None under pythonw
    flags = subprocess.CREATE_NEW_PROCESS_GROUP  # Ctrl-C is for the parent to handle
    if not (stderr and stderr.isatty()):
        flags |= subprocess.CREATE_NO_WINDOW
    output = stderr or subprocess.DEVNULL  # stdout is for tables
    return subprocess.Popen(
        arguments,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        env=environment,
        creationflags=flags,
    )


def _duplicate(handle: Handle, process: Handle) -> int | None:
    """Give another process a copy of a handle, and return its number there."""
    copy, this_process = Handle(), Handle(-1)
    access = 0, False, DUPLICATE_SAME_ACCESS
    _call("DuplicateHandle", this_process, handle, process, ctypes.byref(copy), *access)
    return copy.value


def _monitor(
    process: "subprocess.Popen[bytes]",
    job: Handle,
    wants_stack: Handle,
    orders: socket.socket,
    results: socket.socket,
    watch: socket.socket,
    resources: contextlib.ExitStack,
) -> None:
    def report_its_end() -> None:
        code = process.wait()
        _call("TerminateJobObject", job, 1)
        # The worker's ends were kept open until now, since Windows resets a dead process's
        # connections, and a reset discards the results that the parent has yet to read.
        with contextlib.suppress(OSError):
            results.shutdown(socket.SHUT_WR)
        orders.close()
        with contextlib.suppress(OSError):
            watch.sendall(_describe(code).encode())

    with resources:
        reporter = threading.Thread(target=report_its_end, daemon=True)
        reporter.start()
        with contextlib.suppress(OSError):
            while watch.recv(1):
                _call("SetEvent", wants_stack)
        _call("TerminateJobObject", job, 1)
        reporter.join()


def _describe(code: int) -> str:
    if code >> 30 != 3:  # the codes of fatal exceptions have both top bits set
        return f"the worker exited, with status {code}"
    return f"the worker was killed by {EXCEPTIONS.get(code, 'an exception')} (0x{code:08X})"


def run_worker(preload: list[str]) -> None:
    stacks, wants_stack, orders, results = pickle.load(sys.stdin.buffer)
    write_utf8()
    _kernel32.SetErrorMode(NO_ERROR_DIALOGS)
    faulthandler.enable(msvcrt.open_osfhandle(stacks, os.O_WRONLY | os.O_NOINHERIT))
    # No signal can be sent from outside, and a Python thread would wait for a hung fit's GIL. So
    # a system thread calls C's raise(SIGABRT) on the event, and faulthandler writes the stack.
    callback = ctypes.cdll.ucrtbase["raise"], ctypes.c_void_p(signal.SIGABRT)
    wait = ctypes.byref(Handle()), Handle(wants_stack), *callback, wintypes.ULONG(INFINITE)
    _call("RegisterWaitForSingleObject", *wait, EXECUTE_ONLY_ONCE)
    ends = socket.fromshare(orders), socket.fromshare(results)
    for end in ends:
        end.set_inheritable(False)
    work(*ends, preload)
