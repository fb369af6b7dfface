"""The plain values that pass from the parent to its workers."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ordbench.data.table import Table
from ordbench.harness.study.overrides import Overrides
from ordbench.harness.study.references import Reference
from ordbench.harness.study.settings import Tuning

CLASS_SHARES = -1  # stands in a method's place for predicting the training shares of the classes


class SourceFile(NamedTuple):
    """A file of the user's code, as it was when the run began."""

    path: str
    relative: str  # where it goes below a folder on the import path
    content: bytes


@dataclass(frozen=True)
class MethodSpec:
    label: str
    reference: Reference
    params: dict[str, Any] = field(default_factory=dict)
    tuning: Tuning | None = None
    built_in: bool = False  # as are its grid's values, and the metric that it is tuned on


@dataclass(frozen=True)
class SourceSpec:
    """A generator with its parameters, or a table."""

    label: str
    reference: Reference | None = None
    params: dict[str, Any] = field(default_factory=dict)
    table: Table | None = None


@dataclass(frozen=True)
class Job:
    """All that a worker needs, sent to it once."""

    methods: list[MethodSpec]
    sources: list[SourceSpec]
    metrics: list[Reference]
    test_size: int
    level: float
    keep_predictions: range = range(0)  # the seeds whose predictions on real data are stored
    files: list[SourceFile] = field(default_factory=list)
    overrides: Overrides = field(default_factory=dict)
    scikit_learn_settings: dict[str, Any] = field(default_factory=dict)

    def built_in(self, source: int, method: int) -> bool:
        """Tell whether a cell's fits come from ordbench's own code alone."""
        generator = self.sources[source].reference
        own_rows = generator is None or generator.built_in
        return own_rows and (method == CLASS_SHARES or self.methods[method].built_in)


class Fit(NamedTuple):
    """Fit and score one method on one replicate. Sources and methods count from 0 in the job."""

    source: int
    n: int
    seed: int
    method: int
    predictions: bytes | None = None  # stored ones, which are scored in place of a new fit
    broken_metrics: tuple[tuple[str, str], ...] = ()  # that crashed or hung on it, and how


class Shuffle(NamedTuple):
    """Fit one replicate of a table, and score it with each column shuffled in turn."""

    source: int
    n: int
    seed: int
    method: int
    metric: str
