"""What a reader is asked for, and what it gives."""

from dataclasses import dataclass, replace

import numpy as np

from ordbench._arrays import Array
from ordbench._cores import in_threads
from ordbench.data.cells import Cells, fold
from ordbench.exceptions import UsageError

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 10_000


@dataclass(frozen=True)
class Layout:
    """What is known of a file before it is read."""

    names: frozenset[str] = frozenset()  # folded names, by which the header is found
    sheet: str | None = None
    header_row: int | None = None
    has_header: bool | None = True  # None: it may or may not
    decimal: str | None = None
    as_text: frozenset[str] = frozenset()  # folded names of columns whose spelling matters
    all_as_text: bool = False  # since what looks like a missing value may be an answer
    skip_blank_lines: bool = False


@dataclass(frozen=True)
class Sheet:
    """A table's cells, as they lie in a file."""

    names: list[str]
    columns: list[Cells]
    rows: Array  # each row's number, as the user sees it
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    has_header: bool = True
    is_grid: bool = False  # text or a worksheet, in which an empty row is spacing and not a record
    files: Array | None = None  # the name of each row's file, where several are stacked

    def take(self, rows: Array) -> "Sheet":
        """Select rows by position or by a mask."""
        if rows.dtype == bool and rows.all():
            return self
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns = in_threads(lambda cells: cells.take(rows), self.columns)
        files = None if self.files is None else self.files[rows]
        return replace(self, columns=columns, rows=self.rows[rows], files=files)

    def without_empty_rows(self) -> "Sheet":
        """Drop the rows of a text file or a worksheet in which nothing is written."""
        empty = np.arange(len(self.rows) if self.is_grid else 0)
        for cells in self.columns:
            if not len(empty):
                return self
            empty = empty[cells.take(empty).blank()]
        return self.take(~np.isin(np.arange(len(self.rows)), empty))

    def place(self, row: int) -> str:
        """Word a row's position for a message."""
        return f"row {self.rows[row]}" + ("" if self.files is None else f" of {self.files[row]}")

    def find(self, name: str) -> int | None:
        """Give a column's position. Case and spacing count only where they tell columns apart."""
        if name in self.names:
            return self.names.index(name)
        matches = [j for j, each in enumerate(self.names) if fold(each) == fold(name)]
        return matches[0] if len(matches) == 1 else None


def require_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise UsageError(f"the table has {width:,} columns; the limit is {MAX_COLUMNS:,}")


def require_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise UsageError(f"the file is larger than the limit of {MAX_BYTES / 1e9:.0f} GB")
