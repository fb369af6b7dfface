"""What the terminal and the page say about bias, coverage, power and sample size."""

from collections.abc import Iterator
from functools import partial

from ordbench.analysis import findings
from ordbench.analysis.effects import Effect, about_estimates, effects
from ordbench.analysis.sample_size import searches
from ordbench.analysis.scenarios import attempted
from ordbench.analysis.wording import percent
from ordbench.report.content import (
    FEW_DATASETS,
    Alert,
    Block,
    Fold,
    Heading,
    Note,
    Picture,
    Plot,
    Section,
    Table,
    Text,
)
from ordbench.report.design.paper import measure_title, paper_table
from ordbench.report.effects import figures, tables
from ordbench.stored import CellFits, StoredStudy
from ordbench.text import WIDTH

MOST_ROWS, MOST_PAGE_ROWS = 24, 400  # of a table
PAGE_WIDTH = 125  # characters
FEW_PANELS = 12  # of power curves on the page


def featured(study: StoredStudy, found: list[Effect]) -> list[Effect]:
    """Keep each method on each data set at one size: nearest a search's answer, or the largest."""
    answers = {target[:2]: search.nearest for target, search in searches(study).items()}
    best: dict[tuple[str, str], CellFits] = {}

    def merit(cell: CellFits) -> tuple[bool, int, int]:
        key = cell.dataset, cell.method
        return answers.get(key) == cell.n, attempted(cell) * (key in answers), cell.n

    for cell in sorted((each.cell for each in found), key=merit):
        best[cell.dataset, cell.method] = cell
    order = {name: i for names in (study.datasets, study.methods) for i, name in enumerate(names)}
    kept = [each for each in found if best[each.cell.dataset, each.cell.method] is each.cell]
    return sorted(kept, key=lambda each: (order[each.cell.dataset], order[each.cell.method]))


def answer(study: StoredStudy) -> Iterator[Block]:
    found = effects(study)
    if study.settings.get("power"):
        yield from map(Text, findings.on_sample_size(study, searches(study)))
        yield from map(Text, findings.on_calibration(study, featured(study, found)))
    else:
        sentences = [*findings.on_power(featured(study, found))]
        sentences += findings.on_calibration(study, found)
        if not sentences:
            return
        yield from map(Text, sentences)
    if _has_curves(study, found):
        yield Picture("power")


def _has_curves(study: StoredStudy, found: list[Effect]) -> bool:
    sizes = {each.cell.n for each in found if "rejection" in each.measures}
    return len(sizes) > 1 and len(study.datasets) <= FEW_PANELS


def summary(study: StoredStudy) -> Iterator[Block]:
    searched = searches(study)
    yield from map(Alert, findings.shortfalls(study, searched))
    if searched:
        yield tables.sample_sizes(study, searched)
    if not about_estimates(study) or not (found := effects(study)):
        return
    few = featured(study, found)
    if searched or len({(each.cell.dataset, each.cell.n) for each in found}) == 1:
        shown = [tables.by_method(study, few, WIDTH)]
    else:
        shown = _by_scenario(study, found)
        shown = _by_scenario(study, few) if any(t.grid.rows > MOST_ROWS for t in shown) else shown
    if any(each.grid.rows > 2 * MOST_ROWS for each in shown):
        yield Note("For power, bias or coverage, run: ordbench report --table paper --metric NAME")
    else:
        notes = [each.note for each in shown]
        yield from (each._replace(note=max(notes, key=len) * (each is shown[-1])) for each in shown)


def _by_scenario(study: StoredStudy, found: list[Effect]) -> list[Table]:
    """Give a table for each main measure, and two more for any estimates that diverged."""
    diverged = [each for each in found if each.diverged]
    shown = [paper_table(study, found, name) for name in ("rejection", "bias", "coverage")]
    shown += [paper_table(study, diverged, name) for name in ("diverged", "median_error")]
    return list(filter(None, shown))


def page(study: StoredStudy) -> Iterator[Block]:
    searched = searches(study)
    yield from map(Alert, findings.shortfalls(study, searched))
    if not about_estimates(study) or not (found := effects(study)):
        return
    yield Heading("Bias, coverage and power")
    if searched:
        yield tables.sample_sizes(study, searched)
    if _has_curves(study, found):
        yield Picture("power")
    few = featured(study, found)
    if len(few) <= MOST_ROWS:
        yield tables.by_method(study, few, PAGE_WIDTH)
    if min(len(few), MOST_ROWS) < len(found) <= MOST_PAGE_ROWS:
        yield Fold("Every scenario", [tables.by_method(study, found, PAGE_WIDTH)])
    zips = [(name, plot) for name, plot in _zips(study, few).items() if not plot.by_name_only]
    if zips:
        yield Fold("Zip plots of the intervals", [Picture(name) for name, _ in zips])


def _zips(study: StoredStudy, few: list[Effect]) -> dict[str, Plot]:
    found, shown = dict[str, Plot](), about_estimates(study)
    note = "Intervals are ranked by how nearly they miss. Misses should begin at the dashed line."
    for number, dataset in enumerate(study.datasets, 1):
        if own := [e for e in few if e.cell.dataset == dataset and "coverage" in e.measures]:
            draw, hidden = partial(figures.zip_plot, study, own), len(found) >= FEW_DATASETS
            found[f"zip-{number}"] = Plot(f"Zip plot on {dataset}", draw, note, hidden or not shown)
    return found


def plots(study: StoredStudy) -> dict[str, Plot]:
    found = effects(study)
    drawn = _zips(study, featured(study, found))
    if any("rejection" in each.measures for each in found):
        note = f"With {percent(study.settings['level'])} Monte Carlo intervals."
        draw = partial(figures.power_curves, study, found)
        drawn["power"] = Plot(
            measure_title(study, found, "rejection"), draw, note, not about_estimates(study)
        )
    return drawn


SECTION = Section(answer, summary, page, plots)
