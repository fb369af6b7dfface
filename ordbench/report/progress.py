"""Notes and a progress bar, on stderr."""

import datetime
import sys
import time
from collections import Counter
from types import TracebackType
from typing import Self

from rich import progress
from rich.console import Console

from ordbench.status import FAILED, RESCORED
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
        self._task = self._bar.add_task("", total=0)
        self._noted: set[str] = set()
        self._statuses: Counter[str] = Counter()
        self._total = self._reused = 0
        self._began = self._started = self._logged = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)

    def expect(self, new: int, reused: int) -> None:
        self._total, self._reused = self._total + new + reused, self._reused + reused
        self._bar.update(self._task, total=self._total, advance=reused)
        self._bar.start()
        self._started = self._started if self._statuses else time.monotonic()

    def advance(self, statuses: list[str]) -> None:
        self._statuses.update(statuses)
        failed = sum(self._statuses[status] for status in FAILED)
        failures = f", {failed:,} failed" if failed else ""
        self._bar.update(self._task, advance=len(statuses), description=failures)
        now, done = time.monotonic(), self._statuses.total()
        if self._bar.disable and now - self._logged > LOG_SECONDS:
            self._logged, left = now, self._total - self._reused - done
            seconds = round(left * (now - self._started) / max(done, 1))
            remaining = f"; about {datetime.timedelta(seconds=seconds)} left" if done else ""
            self.note(f"{self._reused + done:,}/{self._total:,} fits{failures}{remaining}")

    def finish(self) -> None:
        self.__exit__(None, None, None)
        seconds, rescored = time.monotonic() - self._began, self._statuses[RESCORED]
        fits, reused = self._statuses.total() - rescored, self._reused + rescored
        again = f", and scored {rescored:,} of those again" if rescored else ""
        self.note(f"Ran {fits:,} fits in {seconds:.1f} s; reused {reused:,}{again}.")
