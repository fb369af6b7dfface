"""The summary that a run prints: plain text, for a hundred columns."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ordbench.analysis.failures import troubles
from ordbench.report import about, sections
from ordbench.report.content import Alert, Block, Heading, Note, Table, Text
from ordbench.report.formats import as_text
from ordbench.status import FAILED
from ordbench.stored import StoredStudy
from ordbench.text import WIDTH, printable, wrap


def summary(study: StoredStudy, folder: Path | None = None) -> str:
    """Give the answer, then what failed, then each section in brief."""
    parts = [
        list(_lines(sections.answer(study))),
        [*_lines(about.alerts(study)), *_replay_command(study, folder)],
        list(_lines(sections.summary(study))),
    ]
    texts = ("\n".join(part).strip("\n").replace("\n\n\n", "\n\n") for part in parts)
    return "\n\n".join(filter(None, texts)) + "\n"


def _lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Table):
            yield from ["", *_table(block), ""]
        elif isinstance(block, Heading):
            yield from ["", *wrap(block.text)]
        elif isinstance(block, Text):
            yield from wrap(block.text)
        elif isinstance(block, Alert | Note):
            yield from wrap(block.text, "  ")


def _table(table: Table) -> list[str]:
    columns = [
        column._replace(cells=[cell.replace(" ± ", " ±") for cell in column.cells])
        for column in table.grid.columns
    ]
    pieces = replace(table.grid, columns=columns).pieces(WIDTH)
    return [*wrap(table.title), *"\n".join(map(as_text, pieces)).splitlines(), *wrap(table.note)]


def _replay_command(study: StoredStudy, folder: Path | None) -> Iterator[str]:
    failed = [trouble.first for trouble in troubles(study) if trouble.status in FAILED]
    if failed and folder is not None:
        dataset, method, n, seed = failed[0]
        command = ["ordbench", "replay", str(folder), "--dataset", dataset]
        command += ["--method", method, "--n", str(n), "--seed", str(seed)]
        yield printable(f"To debug: {shlex.join(command)}")
