"""Recovery and direction, as tables for people."""

from ordbench.analysis.direction import angles
from ordbench.analysis.estimates import SLOPE, lost_entirely
from ordbench.analysis.pooling import CUTPOINTS, SLOPES, Measure, Pooled, pooled
from ordbench.analysis.recovery import measures
from ordbench.analysis.scenarios import Scenario, attempted
from ordbench.analysis.wording import number, percent, with_error
from ordbench.report.content import Table
from ordbench.report.grid import Column, Grid, from_rows
from ordbench.report.layout import heading, shortfall
from ordbench.stored import CellFits

POOLING = (
    "± Monte Carlo error. Cutpoints, and many slopes, are pooled over those that every method "
    "estimates, with bias away from zero as positive."
)
DIVERGING = "Means leave out estimates that diverged, and can mislead; the median error has all."


def _text(measure: Measure, tried: int) -> str:
    text = with_error(measure.value, measure.mcse)
    return text + shortfall(measure.used, tried) if text else "-"


def name_of(row: Pooled) -> str:
    lone = row.group in (SLOPES, CUTPOINTS) and len(row.parameters) == 1
    return row.parameters[0] if lone else row.group


def has_direction(cell: CellFits) -> bool:
    """Whether an angle says anything, which with a single feature it does not."""
    names = () if cell.parameters is None else cell.parameters.names
    return len({slope[1] for slope in map(SLOPE.fullmatch, names) if slope}) != 1


def in_brief(scenarios: list[Scenario], cutpoints: bool = True) -> Table | None:
    """Give a row for each method and group of parameters."""
    found = [row for each in scenarios for row in pooled(each)]
    found = [row for row in found if cutpoints or row.group != CUTPOINTS]
    if not found:
        return None
    level, any_diverged = scenarios[0].study.settings["level"], any(r.diverged for r in found)
    rows = []
    for row in found:
        cell, tried = row.cell, attempted(row.cell)
        texts = [_text(each, row.bias.used) for each in (row.bias, row.rmse, row.coverage)]
        texts.append(f"{row.bias.used}/{tried}")
        if any_diverged:
            texts += [f"{row.diverged:.1%}", _text(row.median_error, tried)]
        rows.append([cell.dataset, f"{cell.n:,}", name_of(row), cell.method, *texts])
    headings = ["data set", "n", "", "method", "bias", "RMSE", f"{percent(level)} coverage", "used"]
    grid = from_rows(headings + ["diverged", "median error"] * any_diverged, rows, 4)
    # A data set or size that every row shares goes in the title.
    varying = [column for column in grid.columns[:2] if len(set(column.cells)) > 1]
    place = [f" on {rows[0][0]}", f" with {rows[0][1]} rows"]
    title = "".join(text for text, c in zip(place, grid.columns, strict=False) if c not in varying)
    whole = all(row.bias.used == attempted(row.cell) for row in found)
    rest = [column for column in grid.columns[2:] if not (whole and column.heading == "used")]
    grid = Grid([*varying, *rest], len(varying) + 2)
    return Table(
        f"Parameter recovery{title}", grid, f"{POOLING} {DIVERGING * any_diverged}".strip()
    )


def first_group(scenarios: list[Scenario]) -> Table | None:
    """Give a row for each scenario: the method with the least RMSE on its first group."""
    rows = []
    for each in scenarios:
        if found := [row for row in pooled(each) if row.rmse.used]:
            group = [row for row in found if row.group == found[0].group]
            # An RMSE over fewer fits may have left out the hard ones.
            best = min(group, key=lambda row: (row.diverged, row.rmse.value))
            texts = [_text(m, attempted(best.cell)) for m in (best.rmse, best.coverage)]
            rows.append([each.dataset, name_of(best), best.cell.method, f"{each.n:,}", *texts])
    if not rows:
        return None
    coverage = f"{percent(scenarios[0].study.settings['level'])} coverage"
    grid = from_rows(["data set", "", "least RMSE", "n", "RMSE", coverage], rows, 3)
    note = "± Monte Carlo error. A lead may be noise. "
    note += "For all, run: ordbench report --table recovery"
    return Table("Parameter recovery, by methods that have the true model", grid, note)


def by_parameter(scenario: Scenario) -> Table | None:
    rows, study = [], scenario.study
    for cell in scenario.cells:
        found = measures(study, cell)
        if found is None:
            rows += [[cell.method, "all", *[""] * 9, f"0/{attempted(cell)}"]] * lost_entirely(
                study, cell
            )
            continue
        for j, name in enumerate(found["parameter"]):
            value = {key: each[j] for key, each in found.items() if hasattr(each, "shape")}
            texts = {
                key: with_error(value[key], value[f"{key}_mcse"])
                for key in ("bias", "rmse", "empirical_se", "model_se", "coverage", "median_error")
            }
            for key in ("model_se", "coverage"):
                texts[key] += shortfall(value[f"{key}_used"], value["used"]) * bool(texts[key])
            diverged = f"{value['diverged']:.1%}" if value["diverged"] else ""
            names = cell.method, name, value["feature"], number(value["truth"])
            rows.append([*names, *texts.values(), diverged, f"{value['used']}/{attempted(cell)}"])
    headings = ["method", "parameter", "feature", "truth", "bias", "RMSE", "empirical SE"]
    headings += ["model SE", "coverage", "median error", "diverged", "used"]
    if not rows:
        return None
    columns = [column for column in from_rows(headings, rows, 3).columns if any(column.cells)]
    return Table(f"With {scenario.n:,} training rows", Grid(columns, 2), "± Monte Carlo error.")


def direction(scenarios: list[Scenario]) -> Table | None:
    """Give methods down, and scenarios across."""
    texts: list[dict[str, str]] = [
        {
            cell.method: _text(
                Measure(row["angle"], row["angle_mcse"], row["used"]), attempted(cell)
            )
            for cell in each.cells
            if has_direction(cell) and (row := angles(each.study, cell))
        }
        for each in scenarios
    ]
    methods = list(dict.fromkeys(method for found in texts for method in found))
    columns = [
        Column(heading(each), [found.get(method, "n/a") for method in methods], True)
        for each, found in zip(scenarios, texts, strict=True)
        if found
    ]
    title = "Direction recovery: degrees between the estimated and true slopes, for any link"
    return Table(title, Grid([Column("", methods), *columns])) if columns else None
