"""The plain data that passes between the parent and its workers."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ordbench.data.table import Table
from ordbench.harness.study import Tuning
from ordbench.registry import Origin

FAILED = ("error", "timeout", "crashed")
SCORED = ("ok", "separated", "not_converged")


class Reference(NamedTuple):
    """How a worker gets a plugin: by name from its origin, by import path, or pickled."""

    name: str
    origin: Origin | None = None
    pickled: bytes | None = None


@dataclass(frozen=True)
class MethodSpec:
    label: str
    reference: Reference
    params: dict[str, Any]
    tuning: Tuning | None = None


@dataclass(frozen=True)
class SourceSpec:
    """A generator with its parameters, or a table."""

    label: str
    reference: Reference | None = None
    params: dict[str, Any] = field(default_factory=dict)
    table: Table | None = None


class SourceFile(NamedTuple):
    """A file of the user's code, as it was when the run began."""

    path: str
    relative: str  # where it goes below a folder on the import path
    content: bytes


@dataclass(frozen=True)
class Job:
    """All that a worker needs, sent to it once."""

    methods: list[MethodSpec]
    sources: list[SourceSpec]
    metrics: list[Reference]
    test_size: int
    test_fraction: float
    files: list[SourceFile] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)

    def spec_of(self, probe: "Probe") -> MethodSpec | SourceSpec:
        return (self.methods if probe.kind == "method" else self.sources)[probe.position]


class Fit(NamedTuple):
    source: int
    n: int
    seed: int
    method: int


class Probe(NamedTuple):
    """A request to try out one method's or generator's parameters, without fitting."""

    kind: str  # "method" or "source"
    position: int


class Record(NamedTuple):
    """How a fit ended. These are the columns of the store, which documents the bytes."""

    status: str
    message: str = ""
    traceback: str = ""
    warnings: str = ""
    tuned: str = ""
    fit_seconds: float | None = None
    n_train: int | None = None
    n_test: int | None = None
    n_classes: int | None = None
    scores: bytes | None = None
    bayes: bytes | None = None
    confusion: bytes | None = None
    layout: str | None = None
    estimates: bytes | None = None


class Probed(NamedTuple):
    """A probe's answer. A probe that crashes or hangs gives a Record instead."""

    refusal: str | None = None  # why the parameters cannot be used
    digest: str = ""
    n_features: int = 0
    n_classes: int = 0
