"""The loop of a worker process, and the values that it exchanges with its supervisor."""

import contextlib
import gc
import importlib
import os
import pickle
import socket
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from ordbench import status
from ordbench.exceptions import UsageError, describe
from ordbench.harness.execution.channel import Inbox, send

# `with enter(stage):` tells the supervisor what is running, in case it crashes or hangs.
EnterStage = Callable[[str], AbstractContextManager[None]]
IMPORTING = "importing"  # the stage that has a time limit of its own


class Setup(NamedTuple):
    """What a new worker takes from its parent."""

    handler: bytes  # a pickled function from an EnterStage to the function that performs a task
    environment: dict[str, str]
    import_path: list[str]
    directory: str


class Stage(NamedTuple):
    name: str  # empty on the return to the task itself


class Fault(NamedTuple):
    """The result of a task that raised, crashed or hung."""

    status: str
    message: str
    traceback: str = ""
    stage: str = ""


class Refusal(NamedTuple):
    """The result of a task that raised UsageError."""

    message: str


def import_libraries(modules: Sequence[str]) -> None:
    gc.disable()  # collecting among the libraries' objects would be a quarter of the time
    for module in modules:
        importlib.import_module(module)
    gc.freeze()  # nor should forked workers visit them, and so copy their pages
    gc.enable()


def work(orders: socket.socket, results: socket.socket, preload: Sequence[str]) -> None:
    """Take a Setup and then lists of tasks, and send each result as soon as it exists."""

    @contextlib.contextmanager
    def enter(stage: str) -> Iterator[None]:
        send(results, Stage(stage))
        try:
            yield
        finally:
            send(results, Stage(""))

    inbox, perform = Inbox(orders), None
    with contextlib.suppress(ConnectionError):  # the parent has gone
        while messages := inbox.wait():
            for message in messages:
                if perform is None:
                    # Only now, so that a parent with a large Setup to send need not wait for it.
                    import_libraries(preload)
                    with enter(IMPORTING):
                        perform = _set_up(message)(enter)
                    continue
                for task in message:
                    send(results, _attempt(perform, task))
                sys.stdout.flush()
                orders.sendall(b".")  # wakes the parent, which otherwise only polls


def _set_up(setup: Setup) -> Callable[[EnterStage], Callable[[Any], Any]]:
    os.environ.clear()
    os.environ.update(setup.environment)
    os.chdir(setup.directory)
    sys.path[:] = setup.import_path
    importlib.invalidate_caches()
    return pickle.loads(setup.handler)


def _attempt(perform: Callable[[Any], Any], task: Any) -> Any:
    try:
        return perform(task)
    except UsageError as error:
        return Refusal(str(error))
    except BaseException as error:
        return Fault(status.ERROR, describe(error), traceback.format_exc())
