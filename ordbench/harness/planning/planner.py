"""Makes a study's plan, or refuses the study before any fit."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any

from ordbench._cores import available_cores
from ordbench.exceptions import UsageError, listing
from ordbench.harness.execution.calls import CallFailed
from ordbench.harness.planning.dependencies import own_dependencies
from ordbench.harness.planning.plugins import Code, Plugins, isolated_plugins
from ordbench.harness.planning.probes import probe_method
from ordbench.harness.planning.selection import Choice, Selection, select
from ordbench.harness.planning.sources import Source, load_files, named_apart, plugin_sources
from ordbench.harness.storage.codec import FitRow, prediction_bytes
from ordbench.harness.study.job import Job, MethodSpec
from ordbench.harness.study.objects import hashed
from ordbench.harness.study.overrides import scikit_learn_settings
from ordbench.harness.study.plan import (
    Cell,
    Cells,
    Keys,
    Plan,
    check_counts,
    digest,
    seeds_of,
    sizes_of,
)
from ordbench.harness.study.settings import DEFAULT_SEEDS, DEFAULT_SIZES, Study
from ordbench.harness.study.study_file import FROM_PYTHON, written_settings

MAX_PREDICTION_BYTES = 250_000_000  # that one study stores
TAKEN_NAMES = {"dataset", "method", "n", "seed", *FitRow._fields}


def make_plan(study: Study, note: Callable[[str], None]) -> Plan:
    # While the fork server starts. The count of cores is slow to find, and kept for later.
    files, own, _ = load_files(study.data), own_dependencies(), available_cores()
    with isolated_plugins(study, note) as plugins:
        selection = select(study, plugins.registry, plugins.imported)
        _check_selection(selection)
        code = Code(selection, plugins)
        sources = list(plugin_sources(study, selection, plugins))
        sources += named_apart(files, [source.spec.label for source in sources])
        for source in sources:
            if source.spec.table:
                note("\n  ".join([f"{source.spec.label}:", *source.spec.table.account]))
        for problem in dict.fromkeys(plugins.registry.problems() + selection.problems):
            note(problem)
        methods, cells = _lay_out(study, selection.methods, sources, note)
        behind = code.dependencies.values()
        job = Job(
            [_method_spec(method, selection) for method in methods],
            [source.spec for source in sources],
            [choice.reference for choice in selection.metrics],
            study.test_size,
            study.level,
            _seeds_with_predictions(sources, cells),
            list(dict.fromkeys(file for each in behind for file in each.files)),
            code.overrides,
            scikit_learn_settings(),
        )
        keys = Keys(
            own.digest,
            [_source_key(source, study, code) for source in sources],
            [_method_key(method, selection, job, code, plugins) for method in methods],
            [code.key(choice) for choice in selection.metrics],
        )
    chosen = [*methods, *(each.choice for each in sources if each.choice), *selection.metrics]
    shapes = [source.shape for source in sources]
    plan = Plan(
        study,
        _repeatable_settings(study, chosen, job, cells),
        job,
        cells,
        keys,
        own.versions | {name: each.versions[name] for each in behind for name in each.versions},
        _described(methods, sources, selection, keys),
        [shape.n_features + shape.n_classes * (study.test_size > 0) for shape in shapes],
    )
    plan.check_limits(cells)
    return plan


def _check_selection(selection: Selection) -> None:
    check_counts(len(selection.methods))
    for metric in selection.metrics:
        if metric.label in TAKEN_NAMES:
            raise UsageError(f'a metric cannot be called "{metric.label}": a column has that name')


def _lay_out(
    study: Study, methods: list[Choice], sources: list[Source], note: Callable[[str], None]
) -> tuple[list[Choice], Cells]:
    """Give the methods that apply to some data set, and the cells."""
    where = [(method, _where_it_runs(method, sources, study, note)) for method in methods]
    where = [(method, places) for method, places in where if places]
    if not where:
        raise UsageError("none of the methods applies to the data")
    tables = [source.spec.table for source in sources if source.spec.table]
    if study.sizes and len(tables) == len(sources):
        most = max(table.training_size() for table in tables)
        if study.sizes[-1] > most:
            raise UsageError(
                f"sizes asks for {study.sizes[-1]:,} training rows, but only {most:,} are left "
                "after the test rows are held out"
            )
    sizes = [sizes_of(source.spec, study) for source in sources]
    check_counts(len(where), sum(len(sizes[i]) for _, places in where for i in places))
    cells = {
        Cell(i, n, j): seeds_of(source.spec, study.first_seed, study.seeds)
        for i, source in enumerate(sources)
        for n in sizes[i]
        for j, (_, places) in enumerate(where)
        if i in places
    }
    return [method for method, _ in where], cells


def _where_it_runs(
    method: Choice, sources: list[Source], study: Study, note: Callable[[str], None]
) -> set[int]:
    places, feature = set(range(len(sources))), method.entry.traits["only_with"]
    having = {i for i in places if feature in (sources[i].shape.features or ())}
    if feature and (having or not method.by_name):
        if method.by_name and (others := [sources[i].spec.label for i in sorted(places - having)]):
            note(f'{method.label} is left out where no feature is "{feature}": {listing(others)}')
        return having
    if not (method.by_name or study.test_size or method.entry.traits["estimates"]):
        return {i for i in places if sources[i].spec.table}
    return places


def _seeds_with_predictions(sources: list[Source], cells: Cells) -> range:
    """Give as many of the first seeds as fit within the limit."""
    size, starts = 0, []
    for cell, seeds in cells.items():
        if table := sources[cell.source].spec.table:
            n_train, n_test = (min(count, len(table.y)) for count in (cell.n, table.test_size()))
            size += prediction_bytes(n_train, n_test, len(table.labels))
            starts.append(seeds.start)
    return range(min(starts), min(starts) + MAX_PREDICTION_BYTES // size) if size else range(0)


def _source_key(source: Source, study: Study, code: Code) -> str:
    if table := source.spec.table:
        # Names reach warnings and methods, and row numbers the stored predictions.
        shown = table.column_names, table.labels, hashed(table.source_rows).digest
        return digest(table.digest(), shown)
    assert source.choice is not None
    return digest(code.key(source.choice), study.test_size)


def _tuned_on(choice: Choice, selection: Selection) -> Choice | None:
    own = choice.entry.traits["tuned"] and choice.entry.traits["tune_on"]
    name = choice.tuning.metric if choice.tuning else own
    return next((metric for metric in selection.metrics if metric.label == name), None)


def _method_spec(choice: Choice, selection: Selection) -> MethodSpec:
    metric, tuning = _tuned_on(choice, selection), choice.tuning
    built_in = choice.reference.built_in and (metric is None or metric.reference.built_in)
    built_in = built_in and not (tuning and hashed(tuning.grid).modules)
    return MethodSpec(choice.label, choice.reference, choice.spec.params, tuning, built_in)


def _method_key(
    choice: Choice, selection: Selection, job: Job, code: Code, plugins: Plugins
) -> str:
    """Hash all that is known of a method before it is fitted, apart from ordbench's own code."""
    built, metric = None, _tuned_on(choice, selection)
    with contextlib.suppress(CallFailed):  # its fits will show that
        built = plugins.call(
            choice.label, probe_method, _method_spec(choice, selection), job.metrics
        )
    search: list[Any] = [metric and code.key(metric)]
    if choice.tuning:
        search += [hashed(sorted(choice.tuning.grid.items())).digest, choice.tuning.folds]
    level = job.level if choice.entry.traits["takes_level"] else None
    return digest(code.key(choice), built, search, level, job.scikit_learn_settings)


def _repeatable_settings(
    study: Study, chosen: list[Choice], job: Job, cells: Cells
) -> dict[str, Any]:
    """Spell out what the defaults chose, so that a later release repeats the same study."""
    defined = {name for name, tuning in (study.tune or {}).items() if tuning.method}
    names = [
        FROM_PYTHON if choice.value else choice.label
        for choice in chosen
        if choice.label not in defined and not choice.reference.is_metric
    ]
    simulated = all(source.table is None for source in job.sources)
    usual = all(len(seeds) == DEFAULT_SEEDS for seeds in cells.values())
    folded = any(source.table and source.table.folds for source in job.sources)
    sizes = study.sizes or (list(DEFAULT_SIZES) if simulated else None)
    seeds = study.seeds or (DEFAULT_SEEDS if usual and not folded else None)
    return written_settings(dataclasses.replace(study, plugins=names, sizes=sizes, seeds=seeds))


def _described(
    methods: list[Choice], sources: list[Source], selection: Selection, keys: Keys
) -> dict[str, Any]:
    """Give the fields of ordbench.stored's descriptions."""

    def named(choice: Choice, *traits: str) -> dict[str, Any]:
        own = {trait: choice.entry.traits[trait] for trait in traits}
        return {"label": choice.label, "name": choice.spec.name, "params": choice.spec.params} | own

    def dataset(source: Source) -> dict[str, Any]:
        label, table, shape = source.spec.label, source.spec.table, source.shape
        facts = named(source.choice) if source.choice else {"label": label, "name": label}
        if table is None:
            own = {"classes": shape.classes, "features": shape.features, "nulls": shape.nulls or {}}
            return facts | own | {"real": False}
        own = {"classes": table.labels, "account": table.account, "columns": table.column_names}
        return facts | own | {"real": True, "digest": table.digest()}

    return {
        "metrics": [
            named(each, "greater_is_better") | {"description": each.entry.description}
            for each in selection.metrics
        ],
        "methods": [
            named(each, "linear")
            | {"estimates": bool(each.entry.traits["estimates"]), "digest": key}
            for each, key in zip(methods, keys.methods, strict=True)
        ],
        "datasets": [dataset(source) for source in sources],
        "problems": selection.problems,
    }
