"""What the terminal and the page say about recovery."""

from collections.abc import Iterator

from ordbench.analysis.effects import about_estimates, effects
from ordbench.analysis.scenarios import largest
from ordbench.report.content import (
    FEW_DATASETS,
    Block,
    Fold,
    Heading,
    Note,
    Picture,
    Section,
    Table,
    Text,
)
from ordbench.report.layout import FEW_COLUMNS, shown
from ordbench.report.recovery import figures, tables
from ordbench.stored import StoredStudy
from ordbench.text import WIDTH

MOST_ROWS = 16  # in the terminal
MOST_PARAMETERS = 400  # rows of one data set's table on the page


def answer(study: StoredStudy) -> Iterator[Block]:
    yield Text("The study has no test rows, so it measures estimates and not predictions.")
    if "rmse" in figures.plots(study):
        yield Picture("rmse")


def _too_long(table: Table | None) -> bool:
    return table is not None and table.grid.rows * len(table.grid.pieces(WIDTH)) > MOST_ROWS


def summary(study: StoredStudy) -> Iterator[Block]:
    if about_estimates(study) and any(
        each.measures.keys() - {"rejection"} for each in effects(study)
    ):
        return  # that section has given the parameters of interest
    found = shown(study)
    several = len(study.datasets) > 1
    table = tables.in_brief(found)
    if _too_long(table):
        table = tables.in_brief(largest(study))
    if _too_long(table):
        table = (
            tables.first_group(largest(study))
            if several
            else tables.in_brief(largest(study), cutpoints=False)
        )
    yield from filter(None, [table, tables.direction(found) if len(found) <= FEW_COLUMNS else None])


def page(study: StoredStudy) -> Iterator[Block]:
    plots, few = figures.plots(study), len(study.datasets) <= FEW_DATASETS
    if not plots:
        return
    yield Heading("Recovery of the true parameters")
    if "rmse" in plots:
        yield Picture("rmse")
    for number, each in enumerate(figures.detailed(study), 1):
        blocks: list[Block] = list(filter(None, [tables.in_brief([each])]))
        if few and f"bias-coverage-{number}" in plots:
            blocks.append(Picture(f"bias-coverage-{number}"))
        if table := tables.by_parameter(each):
            command = Note("For each parameter, run: ordbench report --table recovery")
            small = table.grid.rows <= MOST_PARAMETERS
            blocks.append(Fold("Each parameter", [table]) if small else command)
        if blocks:
            yield from blocks if len(study.datasets) == 1 else [Fold(each.dataset, blocks)]
    if "direction" in plots and (table := tables.direction(figures.detailed(study))):
        yield Fold("Direction of the slopes, for any link", [table, *[Picture("direction")] * few])


SECTION = Section(answer, summary, page, figures.plots)
