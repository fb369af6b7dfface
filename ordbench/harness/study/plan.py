"""A study laid out as cells, each one method on one data set at one size."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from ordbench.data.table import MAX_VALUES
from ordbench.exceptions import UsageError
from ordbench.harness.study.job import CLASS_SHARES, Job, SourceSpec
from ordbench.harness.study.settings import DEFAULT_SEEDS, DEFAULT_SIZES, Study

MAX_FITS = 5_000_000
MAX_METHODS = 200  # every pair is compared
MAX_CELLS = 20_000


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class Cell(NamedTuple):
    """The source and the method count from 0 in the job."""

    source: int
    n: int
    method: int


Cells = dict[Cell, range]  # with the seeds of each


class Keys(NamedTuple):
    """Hashes of the source files, versions, parameters and data that rows depend on."""

    common: str
    sources: list[str]
    methods: list[str]
    metrics: list[str]

    def of(self, cell: Cell) -> str:
        method = "" if cell.method == CLASS_SHARES else self.methods[cell.method]
        return digest(self.common, self.sources[cell.source], cell.n, method)


@dataclass(frozen=True)
class Plan:
    """All that follows from a study's settings before any fit. Nothing later changes it."""

    study: Study
    settings: dict[str, Any]  # as a study file would repeat it
    job: Job
    cells: Cells
    keys: Keys
    versions: dict[str, str]
    described: dict[str, Any]  # its metrics, methods, data sets and problems, for the store
    widths: list[int]  # the values in one simulated row of each source

    def trusted(self, cell: Cell) -> bool:
        """Tell whether the user has vouched for a cell's method or generator."""
        specs: list[Any] = [self.job.sources[cell.source]]
        specs += [] if cell.method == CLASS_SHARES else [self.job.methods[cell.method]]
        names = {name for spec in specs for name in (spec.label, spec.label.partition("[")[0])}
        return not names.isdisjoint(self.study.trust)

    def seeds(self, source: int, count: int | None) -> range:
        return seeds_of(self.job.sources[source], self.study.first_seed, count)

    def check_limits(self, cells: Cells) -> None:
        check_counts(len(self.job.methods), len(cells), sum(map(len, cells.values())))
        for source, n in {cell[:2] for cell in cells}:
            rows, width = n + self.study.test_size, self.widths[source]
            if self.job.sources[source].table is None and rows * max(width, 3) > MAX_VALUES:
                raise UsageError(
                    f"{self.job.sources[source].label} at size {n:,} is too large: {rows:,} rows "
                    f"× {width:,} columns and classes, where the limit is {MAX_VALUES:,} values"
                )


def check_counts(methods: int, cells: int = 0, fits: int = 0) -> None:
    for what, count, limit in [
        ("methods", methods, MAX_METHODS),
        ("combinations of method, data set and size", cells, MAX_CELLS),
        ("fits", fits, MAX_FITS),
    ]:
        if count > limit:
            raise UsageError(f"the study has {count:,} {what}; the limit is {limit:,}")


def sizes_of(source: SourceSpec, study: Study) -> list[int]:
    return study.sizes or ([source.table.training_size()] if source.table else [*DEFAULT_SIZES])


def seeds_of(source: SourceSpec, first: int, count: int | None) -> range:
    """Give the seeds of `count` replicates, or of as many as a table's fixed splits allow."""
    table = source.table
    if table is None:
        return range(first, first + (count or DEFAULT_SEEDS))
    start, most = table.replicates(first) if first else 0, table.replicates(2**40)
    if start >= most:
        raise UsageError(f"{source.label} has only {most:,} splits, so none has seed {first:,}")
    return range(start, min(start + table.replicates(count), most))
