"""A table as text, ready for any format, and how a DataFrame is rounded into one."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rich.cells import cell_len

from ordbench.analysis.frames import Frame
from ordbench.analysis.scenarios import MONTE_CARLO
from ordbench.analysis.wording import number, p_value

P_VALUES = ("p", "p_unadjusted", "friedman_p")
WITHIN_LIMITS = ("predicted", "observed", "low", "high")
# The error that decides a column's decimals, where it is not NAME_mcse or NAME_se.
ERROR_OF = {
    **dict.fromkeys(("mean", "bayes", "difference", "estimate", "low", "high"), ("se", "mcse")),
    **dict.fromkeys(("coverage_low", "coverage_high"), ("coverage_mcse",)),
}


class Column(NamedTuple):
    heading: str | Sequence[str]  # one line, or several
    cells: Sequence[str]
    numeric: bool = False
    bold: Collection[int] = ()  # rows
    marks: Sequence[str] = ()  # a character after each cell, which keeps the numbers lined up
    shades: Sequence[float] = ()  # from 0 to 1, for the backgrounds of a page's cells

    @property
    def lines(self) -> list[str]:
        return [self.heading] if isinstance(self.heading, str) else list(self.heading)

    @property
    def width(self) -> int:
        cells = max(map(cell_len, self.cells), default=0) + 2 * bool(self.marks)
        return max(cells, *map(cell_len, self.lines))


@dataclass(frozen=True)
class Grid:
    """Columns of text. The first `stub` name the rows, and the last `footer` rows sum up."""

    columns: Sequence[Column]
    stub: int = 1
    footer: int = 0

    @property
    def rows(self) -> int:
        return len(self.columns[0].cells)

    def pieces(self, width: int, gap: int = 2) -> list["Grid"]:
        """Split into grids of about `width` characters, each of which repeats the stub."""
        stub, rest = self.columns[: self.stub], self.columns[self.stub :]
        room = width - sum(column.width + gap for column in stub) + gap
        parts: list[list[Column]] = [[]]
        for column in rest:
            if parts[-1] and sum(each.width + gap for each in [*parts[-1], column]) > room:
                parts.append([])
            parts[-1].append(column)
        return [replace(self, columns=[*stub, *part]) for part in parts]


def from_rows(headings: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> Grid:
    """Make a grid whose first `names` columns are words, and the rest numbers."""
    columns = list(zip(headings, *rows, strict=True))
    return Grid([Column(c[0], c[1:], i >= names) for i, c in enumerate(columns)], names)


def from_frame(table: Frame) -> Grid:
    """Round each number to what its error supports."""
    table = _with_named_errors(table.drop(columns="traceback", errors="ignore"))
    columns = []
    for name, column in table.items():
        values = column.tolist()
        if column.dtype.kind != "f":
            cells = ["" if gap else str(x) for x, gap in zip(values, column.isna(), strict=True)]
        elif name in P_VALUES:
            cells = list(map(p_value, values))
        else:
            cells = list(map(number, values, _errors(table, name)))
        columns.append(Column(name, cells, column.dtype.kind in "fiu"))
    stub = next((i for i, name in enumerate(table) if table[name].dtype.kind == "f"), 1)
    return Grid(columns, stub)


def _with_named_errors(table: Frame) -> Frame:
    """Programs get a mean's error as both `se` and `mcse`. People get the name that is true."""
    if not {"se", "mcse", "error"} <= set(table):
        return table
    return table.drop(columns=["error", "se" if (table.error == MONTE_CARLO).all() else "mcse"])


def _errors(table: Frame, name: str) -> list[float]:
    sources = [*ERROR_OF.get(name, ()), f"{name}_mcse", f"{name}_se"]
    sources += [name] * (name in ("se", "mcse") or name.endswith(("_se", "_mcse")))
    found = next((source for source in sources if source in table), None)
    if found is not None:
        return table[found].tolist()
    # Failing that, an interval is about four errors wide.
    stem = "" if name in WITHIN_LIMITS else name.removesuffix("_low").removesuffix("_high") + "_"
    if f"{stem}low" in table and f"{stem}high" in table:
        return ((table[f"{stem}high"] - table[f"{stem}low"]) / 4).tolist()
    return [math.nan] * len(table)
