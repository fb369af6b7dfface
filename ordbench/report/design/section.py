"""What the page shows of a study that varies parameters."""

import re
from collections.abc import Iterator
from functools import partial

from ordbench.analysis import effects
from ordbench.analysis.effects import Value, about_estimates
from ordbench.analysis.factors import Factor, varied
from ordbench.analysis.scenarios import deciding_metric
from ordbench.analysis.wording import percent, title
from ordbench.report.content import Block, Fold, Heading, Note, Picture, Plot, Section
from ordbench.report.design import figures
from ordbench.report.design.paper import measure_title, paper_table
from ordbench.stored import StoredStudy

AXES = {"rejection": "rejection rate", "bias": "bias", "coverage": "coverage", "rmse": "RMSE"}
FEW_PANELS = 12  # in a figure on the page
MOST_ROWS = 200  # in a table on the page


def _factors(study: StoredStudy) -> list[Factor]:
    """List the factors, the best for an axis first. A search has none: it is not a grid."""
    found = varied(study.datasets.values(), "dataset") + varied(study.methods.values(), "method")
    found = [] if study.settings.get("power") else found
    return sorted(found, key=lambda each: (not each.numeric, -len(set(each.levels.values()))))


def _measures(study: StoredStudy, found: list[effects.Effect]) -> dict[str, list[Value]]:
    """Give the values of the deciding metric, and of each measure of the parameters."""
    every = {name: effects.values(study, found, name) for name in (deciding_metric(study), *AXES)}
    return {name: values for name, values in every.items() if values}


def _name(measure: str, factor: Factor | None = None) -> str:
    measure = "power" if measure == "rejection" else measure
    return re.sub(
        r"[^\w-]", "_", f"{measure}-by-{factor.name}" if factor else f"nested-loop-{measure}"
    )


def _levels(values: list[Value], factor: Factor) -> int:
    labels = {getattr(each.cell, factor.of) for each in values}
    return len({factor.levels[label] for label in labels if label in factor.levels})


def _scenarios(values: list[Value]) -> int:
    return len({(each.cell.dataset, each.cell.n) for each in values})


def plots(study: StoredStudy) -> dict[str, Plot]:
    if not (factors := _factors(study)):
        return {}
    found, drawn = effects.effects(study), dict[str, Plot]()
    bars = f"With {percent(study.settings['level'])} intervals."
    for measure, values in _measures(study, found).items():
        label = AXES.get(measure, measure)
        what = measure_title(study, found, measure) if measure in AXES else f"Mean {title(measure)}"
        for factor in factors:
            if _levels(values, factor) > 1:
                draw = partial(figures.against_factor, study, values, factor, measure, label)
                plot = Plot(f"{what}, by {factor.name}", draw, bars, factor is not factors[0])
                drawn.setdefault(_name(measure, factor), plot)
        if _scenarios(values) > 1 and any(each.of == "dataset" for each in factors):
            draw = partial(figures.nested_loop, study, values, measure, label)
            note = "Each step is a scenario. The grey lines give its levels, in the order listed."
            drawn[_name(measure)] = Plot(f"{what}, in every scenario", draw, note)
    return drawn


def page(study: StoredStudy) -> Iterator[Block]:
    if not (drawn := plots(study)):
        return
    found, first = effects.effects(study) if about_estimates(study) else [], _factors(study)[0]
    if not (measures := _measures(study, found)):
        return
    yield Heading("Across the design")
    for i, (measure, values) in enumerate(measures.items()):
        scenarios, blocks = _scenarios(values), list[Block]()
        panels = scenarios / max(_levels(values, first) if first.of == "dataset" else 1, 1)
        if _name(measure, first) in drawn and panels <= FEW_PANELS:
            blocks.append(Picture(_name(measure, first)))
        if _name(measure) in drawn and ((panels > 1 and not i) or not blocks):
            blocks.append(Picture(_name(measure)))
        table = paper_table(study, found, measure)
        if table and table.grid.rows <= MOST_ROWS and measure in AXES:
            blocks.append(table)
        label = measure_title(study, found, measure) if measure in AXES else title(measure)
        yield from [Fold(label, blocks)] if i and blocks else blocks
    if not all(dataset.real for dataset in study.datasets.values()):
        yield Note("For LaTeX, run: ordbench report --table paper --metric NAME --format latex")


SECTION = Section(page=page, plots=plots)
