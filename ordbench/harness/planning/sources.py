"""A study's data: its generators, data set plugins and files."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ordbench.api import Generator
from ordbench.data.options import TableOptions
from ordbench.data.table import Table
from ordbench.exceptions import UsageError
from ordbench.harness.execution.calls import CallFailed
from ordbench.harness.planning import probes
from ordbench.harness.planning.plugins import Plugins
from ordbench.harness.planning.selection import Choice, Selection
from ordbench.harness.study.job import SourceSpec
from ordbench.harness.study.settings import DEFAULT_SIZES, Study

PROBE_ROWS, PROBE_SECONDS = 200, 20
EXACT_PROBE_ROWS = 20_000  # with no test rows, a design may accept only the sizes asked for

Loaded = tuple[list[str], Table]  # the names that it could have, best first


class Source(NamedTuple):
    spec: SourceSpec
    choice: Choice | None = None  # None for a file
    shape: probes.Shape = probes.Shape()  # of a generator's samples


def plugin_sources(study: Study, selection: Selection, plugins: Plugins) -> Iterator[Source]:
    """Try each generator, and load each data set. One that only "all" asked for may be absent."""
    for choice in selection.sources:
        if choice.entry.kind is Generator:
            yield _generator(choice, study, plugins)
            continue
        arguments = choice.reference, choice.spec.params, study.splitting
        try:
            seconds = max(study.fit_seconds, study.import_seconds)
            table = plugins.call(
                choice.label, probes.load_dataset_plugin, *arguments, timeout=seconds
            )
        except UsageError as error:
            problem = f"the data set {choice.label} did not load: {error}"
            if choice.by_name:
                raise UsageError(problem) from None
            selection.problems.append(problem)
            continue
        if isinstance(table, Table):
            yield Source(SourceSpec(choice.label, table=table), choice)
        elif choice.by_name:
            raise UsageError(f"the data set {choice.label} did not load: {table}")
        else:
            plugins.note(f"The data set {choice.label} is skipped: {table}")


def _generator(choice: Choice, study: Study, plugins: Plugins) -> Source:
    spec = SourceSpec(choice.label, choice.reference, choice.spec.params)
    n = (study.sizes or DEFAULT_SIZES)[0]
    test_size = min(study.test_size, PROBE_ROWS // 2)
    n = PROBE_ROWS - test_size if test_size or n > EXACT_PROBE_ROWS else n
    seconds = min(PROBE_SECONDS, study.fit_seconds)
    with contextlib.suppress(CallFailed):  # its fits will show that
        shape = plugins.call(
            spec.label, probes.probe_generator, spec, n, test_size, timeout=seconds
        )
        return Source(spec, choice, shape)
    return Source(spec, choice)


def load_files(sources: Sequence[TableOptions]) -> list[Loaded]:
    found = []
    for options in sources:
        from ordbench.data.loading import load_tables  # a simulation needs none of its libraries

        path = options.path if isinstance(options.path, Path) else Path("data")
        try:
            tables = load_tables(options)
        except UsageError as error:
            named = isinstance(options.path, Path) and path.exists()
            raise UsageError(f"{path}: {error}" if named or sources[1:] else str(error)) from None
        for own, table in tables:
            stem = own or path.stem
            names = [
                stem,
                own or path.name,
                f"{stem} ({options.target})" if options.target else stem,
            ]
            names += [f"{stem} {i + 2}" for i in range(len(sources))]
            if options.name:
                names = [f"{options.name} {own}" if tables[1:] else options.name]
            found.append((names, table))
    return found


def named_apart(tables: list[Loaded], taken: list[str]) -> list[Source]:
    sources: list[Source] = []
    for names, table in tables:
        label = next((name for name in names if name not in taken), None)
        if label is None:
            raise UsageError(f'two data sets are both called "{names[0]}"')
        taken = [*taken, label]
        sources.append(Source(SourceSpec(label, table=table)))
    return sources
