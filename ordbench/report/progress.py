"""Notes and a progress bar, on stderr."""

import sys
import time
from collections import Counter
from types import TracebackType
from typing import Self

from rich import progress
from rich.console import Console

from ordbench.harness.job import FAILED
from ordbench.text import printable

LOG_SECONDS = 15  # between lines, where stderr is a file


class Progress:
    def __init__(self) -> None:
        console = Console(stderr=True)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("fits{task.description}"),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=console,
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )
        self._statuses: Counter[str] = Counter()
        self._total = self._reused = 0
        self._began = self._logged = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def note(self, text: str) -> None:
        print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)

    def start(self, total: int, reused: int) -> None:
        self._total, self._reused = total, reused
        self._task = self._bar.add_task("", total=total, completed=reused)
        self._bar.start()

    def advance(self, statuses: list[str]) -> None:
        self._statuses.update(statuses)
        failed = sum(self._statuses[status] for status in FAILED)
        failures = f", {failed:,} failed" if failed else ""
        self._bar.update(self._task, advance=len(statuses), description=failures)
        if self._bar.disable and time.monotonic() - self._logged > LOG_SECONDS:
            self._logged = time.monotonic()
            self.note(f"{self._reused + self._statuses.total():,}/{self._total:,} fits{failures}")

    def finish(self) -> None:
        self.__exit__(None, None, None)
        seconds = time.monotonic() - self._began
        self.note(
            f"Ran {self._statuses.total():,} fits in {seconds:.1f} s; reused {self._reused:,}."
        )
