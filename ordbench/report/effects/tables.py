"""Effects and sample sizes, as tables for people."""

from ordbench.analysis.effects import Effect
from ordbench.analysis.estimates import label_of
from ordbench.analysis.findings import size_text
from ordbench.analysis.power import significance
from ordbench.analysis.sample_size import Search, Target
from ordbench.analysis.scenarios import attempted
from ordbench.analysis.wording import number, percent, with_error
from ordbench.report.content import Table
from ordbench.report.design import names
from ordbench.report.grid import Column, Grid
from ordbench.report.layout import shortfall
from ordbench.report.recovery.tables import DIVERGING
from ordbench.stored import StoredStudy


def _text(effect: Effect, measure: str) -> str:
    if measure not in effect.measures:
        return ""
    value, mcse, used = effect.measures[measure]
    return with_error(value, mcse) + shortfall(used, attempted(effect.cell)) * (measure != "rmse")


def by_method(study: StoredStudy, found: list[Effect], width: int) -> Table:
    """Give a row for each effect. RMSE is left out if the table would be wider than `width`."""
    places = [(each.cell.dataset, each.cell.n) for each in found]
    stub = names.stub(study, places)
    stub += [Column("method", [each.cell.method for each in found])]
    stub += [Column("parameter", [each.name for each in found])]
    pooled, diverged = any(e.pooled for e in found), any(e.diverged for e in found)
    kinds = {each.kind for each in found if "rejection" in each.measures}
    rate = next(iter(kinds)) if len(kinds) == 1 else "rejection"
    cells = {
        "truth": ["±" * (each.pooled and each.truth > 0) + number(each.truth) for each in found],
        "bias": [_text(each, "bias") for each in found],
        "relative bias": [_text(each, "relative_bias") * each.pooled for each in found],
        "coverage": [_text(each, "coverage") for each in found],
        rate: [_text(each, "rejection") for each in found],
        "RMSE": [_text(each, "rmse") for each in found],
        "diverged": [f"{each.diverged:.1%}" * diverged for each in found],
        "median error": [_text(each, "median_error") * diverged for each in found],
    }
    columns = [Column(heading, texts, True) for heading, texts in cells.items() if any(texts)]
    if sum(each.width + 2 for each in [*stub, *columns]) > width:
        columns = [each for each in columns if each.heading != "RMSE"]
    notes = [
        f"± Monte Carlo error. Intervals are {percent(study.settings['level'])}, and tests at the "
        f"{percent(significance(study))} level.",
        "Slopes are pooled, with bias away from zero as positive." * pooled,
        "Rejection is type I error where the null is true, and else power." * (len(kinds) > 1),
        DIVERGING * diverged,
    ]
    title = f"Estimates and tests{names.shared(places)}"
    return Table(title, Grid([*stub, *columns], len(stub)), " ".join(filter(None, notes)))


def sample_sizes(study: StoredStudy, found: dict[Target, Search]) -> Table:
    """Give data sets down, and methods across."""
    one_each = len({target[:2] for target in found}) == len(found)
    texts = {
        (dataset, "" if one_each else label_of(study, dataset, name), method): size_text(
            search.answer()
        )
        for (dataset, method, name), search in found.items()
    }
    rows = list(dict.fromkeys(key[:2] for key in texts))
    stub = names.stub(study, [(dataset, 0) for dataset, _ in rows])
    stub += [Column("parameter", [name for _, name in rows])] * (not one_each)
    stub = stub or [Column(names.DATA, [rows[0][0]])]
    columns = [
        Column(method, [texts.get((*row, method), "") for row in rows], True)
        for method in study.methods
        if any(target.method == method for target in found)
    ]
    title = f"Total sample size for {percent(study.settings['power'])} power"
    note = f"With {percent(study.settings['level'])} Monte Carlo intervals."
    return Table(title, Grid([*stub, *columns], len(stub)), note)
