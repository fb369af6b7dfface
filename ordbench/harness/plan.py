"""Lays a study out as cells, each one method on one data set at one size."""

import itertools
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ordbench._arrays import Array
from ordbench.api import Method, Metric
from ordbench.data.table import MAX_VALUES
from ordbench.exceptions import UsageError
from ordbench.harness.fingerprint import Fingerprinter, digest
from ordbench.harness.hashing import Opaque
from ordbench.harness.job import Fit, Job, Probe, Probed, Record, SourceSpec
from ordbench.harness.selection import Choice, Selection
from ordbench.harness.study import DEFAULT_SIZES, Study

MAX_FITS = 5_000_000
MAX_METHODS = 200  # every pair is compared
MAX_CELLS = 20_000
TAKEN_NAMES = {"dataset", "method", "n", "seed", *Record._fields}


class Cell(NamedTuple):
    source: int
    n: int
    method: int
    seeds: int
    key: str  # a hash of all that its rows depend on, apart from the seed


@dataclass(frozen=True)
class Plan:
    study: Study
    selection: Selection
    job: Job
    method_keys: list[str]
    source_keys: list[str]
    common_key: str
    notes: list[str]

    def probes(self) -> list[Probe]:
        generators = [i for i, source in enumerate(self.job.sources) if source.table is None]
        return [Probe("source", i) for i in generators] + [
            Probe("method", i) for i in range(len(self.job.methods))
        ]

    def cells(self, answers: dict[Probe, Any]) -> list[Cell]:
        """Give the cells, once the probes have been answered, or refuse the study."""
        probed = {
            key: each if isinstance(each, Probed) else Probed() for key, each in answers.items()
        }
        for probe, answer in probed.items():
            if answer.refusal:
                raise UsageError(f"{self.job.spec_of(probe).label}: {answer.refusal}")
        cells = []
        for i, source in enumerate(self.job.sources):
            sample = probed.get(Probe("source", i), Probed())
            for n in sizes_of(source, self.study):
                rows, width = n + self.study.test_size, sample.n_features + sample.n_classes
                if source.table is None and rows * max(width, 3) > MAX_VALUES:
                    raise UsageError(
                        f"{source.label} at size {n:,} is too large: {rows:,} rows × {width:,} "
                        f"columns and classes, where the limit is {MAX_VALUES:,} values"
                    )
                data = (self.common_key, self.source_keys[i], sample.digest, n)
                for j, code in enumerate(self.method_keys):
                    key = digest(data, code, probed[Probe("method", j)].digest)
                    cells.append(Cell(i, n, j, seeds_of(source, self.study), key))
        return cells

    def manifest(self, cells: list[Cell]) -> dict[str, Any]:
        """Describe the study for the store, with all that its tables need."""
        metrics = [
            each.plugin for each in self.selection.metrics if isinstance(each.plugin, Metric)
        ]
        return {
            "metrics": [
                {"name": m.name, "greater_is_better": m.greater_is_better} for m in metrics
            ],
            "methods": [
                {"label": spec.label, "estimates": _has_estimates(choice)}
                for spec, choice in self.selection.methods
            ],
            "datasets": [
                {
                    "label": source.label,
                    "real": source.table is not None,
                    "classes": source.table and source.table.labels,
                    "account": source.table.account if source.table else [],
                }
                for source in self.job.sources
            ],
            "cells": [cell._asdict() for cell in cells],
            "problems": self.selection.problems,
        }


def _has_estimates(choice: Choice) -> bool:
    return isinstance(choice.plugin, Method) and choice.plugin.estimates is not None


def sizes_of(source: SourceSpec, study: Study) -> list[int]:
    whole = [source.table.training_rows(study.test_fraction)] if source.table else DEFAULT_SIZES
    return study.sizes or list(whole)


def seeds_of(source: SourceSpec, study: Study) -> int:
    return len(source.table.splits) if source.table and source.table.splits else study.seeds


def make_plan(study: Study, selection: Selection) -> Plan:
    """Check a study's size, and fingerprint its code and data."""
    _check_limits(study, selection)
    prints, notes = Fingerprinter(), list(selection.notes)

    def fingerprint(label: str, choice: Choice, *settings: Any) -> str:
        origin = choice.reference.origin
        built_in = origin is not None and origin.target.startswith("ordbench.plugins.")
        params = sorted(choice.spec.params.items())
        try:
            code = choice.spec.name if built_in else choice.plugin
            return prints.of((code, params, settings), choice.module)
        except Opaque as why:
            notes.append(f"{label} cannot be fingerprinted, so its fits are never reused: {why}")
            return uuid.uuid4().hex

    methods = [fingerprint(m.label, choice, m.label, m.tuning) for m, choice in selection.methods]
    sources = [
        digest(source.table and source.table.digest(), study.test_fraction)
        if choice is None
        else fingerprint(source.label, choice, source.label, study.test_size)
        for source, choice in selection.sources
    ]
    metrics = [fingerprint(each.spec.name, each) for each in selection.metrics]
    job = Job(
        [method for method, _ in selection.methods],
        [source for source, _ in selection.sources],
        [each.reference for each in selection.metrics],
        study.test_size,
        study.test_fraction,
        files=list(prints.files.values()),
        versions=prints.versions,
    )
    return Plan(study, selection, job, methods, sources, digest(prints.base, metrics), notes)


def _check_limits(study: Study, selection: Selection) -> None:
    sources, n_methods = [source for source, _ in selection.sources], len(selection.methods)
    sizes = [len(sizes_of(source, study)) for source in sources]
    seeds = [seeds_of(source, study) for source in sources]
    for what, count, limit in [
        ("methods", n_methods, MAX_METHODS),
        ("combinations of method, data set and size", n_methods * sum(sizes), MAX_CELLS),
        ("fits", n_methods * sum(a * b for a, b in zip(sizes, seeds, strict=True)), MAX_FITS),
    ]:
        if count > limit:
            raise UsageError(f"the study has {count:,} {what}; the limit is {limit:,}")
    tables = [source.table for source in sources if source.table]
    if study.sizes and len(tables) == len(sources):
        most = max(table.training_rows(study.test_fraction) for table in tables)
        if study.sizes[-1] > most:
            raise UsageError(
                f"sizes asks for {study.sizes[-1]:,} training rows, but only {most:,} are left "
                "after the test rows are held out"
            )
    for metric in selection.metrics:
        if metric.spec.name in TAKEN_NAMES:
            raise UsageError(
                f'a metric cannot be called "{metric.spec.name}": a column has that name'
            )


def pending(cells: list[Cell], finished: list[Array]) -> Iterator[Fit]:
    """Yield the fits still to do, with those of one replicate side by side."""
    for _, members in itertools.groupby(zip(cells, finished, strict=True), lambda x: x[0][:2]):
        group, done = zip(*members, strict=True)
        needed = ~np.column_stack(done)
        for seed in np.flatnonzero(needed.any(axis=1)):
            for cell in itertools.compress(group, needed[seed].tolist()):
                yield Fit(cell.source, cell.n, int(seed), cell.method)
