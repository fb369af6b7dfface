"""The paper-sized table: one measure, with scenarios down and methods across."""

import dataclasses
import statistics
from collections import Counter, defaultdict
from typing import Any

from ordbench.analysis import effects
from ordbench.analysis.effects import MEASURES, SHARES, Effect, Value
from ordbench.analysis.estimates import check_parameter_names
from ordbench.analysis.factors import with_factors
from ordbench.analysis.power import POWER, TYPE_I_ERROR, UNKNOWN, significance
from ordbench.analysis.scenarios import attempted, scored_metrics
from ordbench.analysis.wording import percent, with_error
from ordbench.exceptions import UsageError, unknown
from ordbench.report.content import Table
from ordbench.report.design import names
from ordbench.report.formats import FORMATS, as_csv, as_fitted_latex
from ordbench.report.grid import Column, Grid
from ordbench.stored import StoredStudy

BRACKETS = "Monte Carlo errors are in round brackets"


def measure_title(study: StoredStudy, found: list[Effect], measure: str) -> str:
    """Name a measure. No word in the name comes from the user."""
    if measure == "rejection":
        kinds = {each.kind for each in found if measure in each.measures}
        kind = "power and type I error" if kinds == {POWER, TYPE_I_ERROR} else UNKNOWN
        kind = kinds.pop() if len(kinds) == 1 else kind
        return f"{kind[0].upper()}{kind[1:]} at the {percent(significance(study))} level"
    titles = {
        "coverage": f"Coverage of {percent(study.settings['level'])} intervals",
        "rmse": "RMSE",
        "diverged": "Share of estimates that diverged",
    }
    plain = measure.replace("_", " ").capitalize() if measure in MEASURES else "Mean score"
    return titles.get(measure, plain)


def _texts(values: list[Value], measure: str) -> list[str]:
    """Write values that share a scale to one number of decimals, which suits their usual error."""
    scales = ["" if measure in SHARES else each.subject for each in values]
    errors: dict[str, list[float]] = defaultdict(list)
    for each, scale in zip(values, scales, strict=True):
        errors[scale] += [each.mcse] * (each.mcse > 0)
    # A third of the error, so that most errors get two digits.
    precision = {scale: statistics.median(own or [0.0]) / 3 for scale, own in errors.items()}

    def text(each: Value, scale: str) -> str:
        value, _, error = with_error(each.value, each.mcse, precision[scale]).partition(" ± ")
        used = f" [{each.used:,}]" * (each.used < attempted(each.cell))
        return value + f" ({error})" * bool(error) + used

    return list(map(text, values, scales))


def paper_table(study: StoredStudy, found: list[Effect], measure: str) -> Table | None:
    if not (values := effects.values(study, found, measure)):
        return None
    # Where each method has one parameter, methods share a row even if their parameters differ.
    one_each = max(Counter(id(each.cell) for each in values).values()) == 1

    def row_of(each: Value) -> tuple[str, int, str]:
        return each.cell.dataset, each.cell.n, "" if one_each else each.name

    rows = list(dict.fromkeys(map(row_of, values)))
    places = [row[:2] for row in rows]
    stub = names.stub(study, places) + [Column("parameter", [r[2] for r in rows])] * (not one_each)
    stub = stub or [Column("n", [f"{places[0][1]:,}"], True)]
    # Rates compare across parameters, but errors are on each parameter's own scale.
    named = one_each and measure not in SHARES and len({each.subject for each in values}) > 1
    values.sort(key=lambda each: list(study.methods).index(each.cell.method))
    across: dict[tuple[str, str], dict[tuple[str, int, str], str]] = defaultdict(dict)
    for each, text in zip(values, _texts(values, measure), strict=True):
        across[each.cell.method, each.name * named][row_of(each)] = text
    columns = [
        Column(method, [texts.get(row, "") for row in rows] + [name] * named, True)
        for (method, name), texts in across.items()
    ]
    footer = ["parameter", *[""] * len(stub)]
    stub = [
        c._replace(cells=[*c.cells, *[last] * named]) for c, last in zip(stub, footer, strict=False)
    ]
    fewer = any(each.used < attempted(each.cell) for each in values)
    note = f"{BRACKETS}{', and the fits used, if not all, in square ones' * fewer}."
    title = measure_title(study, found, measure) + names.shared(places)
    return Table(title, Grid([*stub, *columns], len(stub), int(named)), note)


def export(study: StoredStudy, form: str, only: dict[str, Any]) -> str:
    """Give the table for `only["metric"]`, which may be any of MEASURES too."""
    if "parameter" in only:
        settings = study.settings | {"parameters": [only["parameter"]]}
        study = dataclasses.replace(study, settings=settings)
        check_parameter_names(study)
    found, metrics = effects.effects(study), scored_metrics(study)
    known = [name for name in MEASURES if any(name in each.measures for each in found)]
    known = [*known, *metrics] if "parameter" in only else [*metrics, *known]
    if not known:
        raise UsageError("there is no paper table: no method gave a score, an estimate or a test")
    measure = only.get("metric", known[0])
    measure = "rejection" if measure == "power" and measure not in metrics else measure
    if measure not in known:
        raise unknown("measure", measure, known)
    if form == "csv":
        return as_csv(with_factors(study, effects.paper(study, [measure] * ("metric" in only))))
    table = paper_table(study, found, measure)
    assert table is not None
    caption = f"{measure_title(study, found, measure)}. {table.note}"
    if form == "latex":
        return f"% {caption}\n{as_fitted_latex(table.grid)}"
    return f"{FORMATS[form](table.grid)}\n{caption}\n"
