"""A table as it lies in a file, and where its header is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ordbench._arrays import Array
from ordbench.data.cells import Cells, fold, number_text
from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError

HEAD_ROWS = 100  # the header is sought among this many rows
MAX_COLUMNS = 10_000


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    columns: list[Cells]
    rows: Array  # each row's number, as the user sees it
    delimiter: str | None = None
    notes: tuple[str, ...] = ()


def require_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise UsageError(f"the table has {width:,} columns; the limit is {MAX_COLUMNS:,}")


def find_header(head: Sequence[Sequence[Any]], options: TableOptions) -> int:
    """Give the row that names the target, or failing that the first full one."""
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in head]
    if not any(filled):
        raise UsageError("it is empty")
    if options.header_row is not None:
        if options.header_row > len(head):
            raise UsageError(f"--header-row must be at most {len(head)}")
        return options.header_row - 1
    full = [i for i, count in enumerate(filled) if count > 0.6 * max(filled)]
    return next((i for i in [*full, *range(len(head))] if names_target(head[i], options)), full[0])


def names_target(row: Sequence[Any], options: TableOptions) -> bool:
    return fold(options.target) in [fold(header_text(cell)) for cell in row]


def header_text(cell: Any) -> str:
    return number_text(cell) if isinstance(cell, float) else str(cell)
