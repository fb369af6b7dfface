"""Calls functions one at a time in a supervised worker, for code that the parent must not run."""

import pickle
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

from ordbench.exceptions import UsageError
from ordbench.harness.execution.supervisor import Supervisor, Work, gather
from ordbench.harness.execution.worker import EnterStage, Fault, Refusal

SLOW_SECONDS = 10  # after this long, say what is being waited for


class CallFailed(UsageError):
    """The function raised something unexpected, crashed or hung."""


def _handler(enter: EnterStage) -> Callable[[Any], Any]:
    return lambda call: call[0](*call[1:])


class Caller:
    """Functions, their arguments and their results must pickle without any plugin's classes."""

    def __init__(self, preload: Sequence[str], timeout: float, note: Callable[[str], None]) -> None:
        self._work = Work(pickle.dumps(_handler), preload, timeout, timeout)
        self._supervisor, self._note = Supervisor(self._work), note
        self._first: list[tuple[Any, ...]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._supervisor.close()

    def __call__(
        self, what: str, function: Callable[..., Any], *arguments: Any, timeout: float = 0
    ) -> Any:
        """Give the result. `what` names the work, in case it is slow."""
        supervisor, slow_at = self._supervisor, time.monotonic() + SLOW_SECONDS
        supervisor.work = self._work._replace(timeout=timeout or self._work.timeout)
        supervisor.submit([*([] if supervisor.process else self._first), (function, *arguments)])
        done = []
        while supervisor.waiting:
            done += gather([supervisor])
            if time.monotonic() > slow_at:
                self._note(f"Still waiting for {what}, for up to {supervisor.work.timeout:g} s")
                slow_at = float("inf")
        result = done[-1][1]
        if isinstance(result, Refusal):
            raise UsageError(result.message)
        if isinstance(result, Fault):
            raise CallFailed(result.message)
        return result

    def restart(self) -> None:
        """Make the next call in a new worker."""
        self._supervisor.close()

    def always_first(self, what: str, function: Callable[..., Any], *arguments: Any) -> None:
        """Call a function now, and again in any worker that replaces a crashed one."""
        self(what, function, *arguments)
        self._first.append((function, *arguments))
