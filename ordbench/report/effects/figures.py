"""Power curves and zip plots."""

import math

import numpy as np

from ordbench.analysis import effects
from ordbench.analysis.effects import Effect
from ordbench.analysis.estimates import limits
from ordbench.analysis.power import TYPE_I_ERROR
from ordbench.analysis.sample_size import Target, searches
from ordbench.analysis.wording import with_error
from ordbench.report.canvas import DASHED, DOTTED, panels, short
from ordbench.report.content import Figure
from ordbench.report.design import lines, names
from ordbench.stored import StoredStudy

MOST_ZIPS = 12  # panels
MOST_INTERVALS = 300  # in a panel, taken evenly through the ranking
COVERING, MISSING = "#9ecae1", "#D55E00"


def power_curves(study: StoredStudy, found: list[Effect]) -> Figure:
    """Draw rejection rates against the size, or against the method where there is one size."""
    if study.settings.get("power"):  # a search leaves a true null with only its pilot replicates
        found = [e for e in found if e.kind != TYPE_I_ERROR and "rejection" in e.measures] or found
    values = effects.values(study, found, "rejection")
    titles = names.titles(study, [(each.cell.dataset, 0) for each in values])
    sizes = {each.cell.n for each in values}
    marks = [
        lines.Mark(
            ",".join(filter(None, [title, subject])),
            line,
            each.cell.n if len(sizes) > 1 else line,
            each.value,
            each.low,
            each.high,
        )
        for each, title, (subject, line) in zip(
            values, titles, lines.panel_and_line(values, "rejection"), strict=True
        )
    ]
    x_label = "total sample size" if len(sizes) > 1 else f"{min(sizes):,} rows"
    figure, grid = lines.draw(study, marks, x_label, "rejection", "rejection rate")
    if len(sizes) == 1:
        for axes in grid.values():
            axes.set_xticks([])
    legend, answers = lines.legend_for(study, [each.line for each in marks]), searches(study)
    parameter = {(id(each.cell), each.name): each.found.names[0] for each in found}
    ends = {
        (mark.panel, mark.line): search.answer().n
        for mark, each in zip(marks, values, strict=True)
        for name in [parameter[id(each.cell), each.name]]
        if (search := answers.get(Target(each.cell.dataset, each.cell.method, name)))
        and not search.null
    }
    for (panel, line), n in ends.items():
        if panel in grid:
            power = study.settings["power"]
            grid[panel].axhline(power, **DOTTED)
            if not math.isnan(n):
                grid[panel].vlines(n, 0, power, **DOTTED | {"color": legend[line]["color"]})
    return figure


def zip_plot(study: StoredStudy, found: list[Effect]) -> Figure:
    """Stack each effect's intervals, those nearest to missing on top (Morris et al., 2019)."""
    level, found = study.settings["level"], found[:MOST_ZIPS]
    legend = {"covers": {"color": COVERING}, "misses": {"color": MISSING}}
    figure, grid = panels(len(found), legend, 2.4, gap=0.6, above=0.45, widest=4)
    for axes, effect in zip(grid, found, strict=True):
        truth = effect.found.truth
        outward = np.where(effect.pooled & (truth < 0), -1, 1)
        low, high = np.sort(
            [((each - truth) * outward).ravel() for each in limits(effect.found, level)], axis=0
        )
        low, high = low[~np.isnan(high)], high[~np.isnan(high)]
        with np.errstate(all="ignore"):
            # For Wald's intervals this ranks by |z|; for any, it passes 1 where they miss.
            off_centre = np.abs(low + high) / (high - low)
        misses = (low > 0) | (high < 0)
        order = np.lexsort([off_centre, misses])
        centiles = (np.arange(count := min(len(order), MOST_INTERVALS)) + 0.5) / count
        shown = order[(centiles * len(order)).astype(int)]
        ends = np.abs([low[shown], high[shown]])
        edge = 1.05 * ends[np.isfinite(ends)].max(initial=1e-9)
        axes.hlines(
            100 * centiles,
            low[shown].clip(-edge, edge),
            high[shown].clip(-edge, edge),
            colors=np.where(misses[shown], MISSING, COVERING),
            linewidth=min(180 / count, 3),
        )
        axes.axvline(0, color="black", linewidth=0.8)
        axes.axhline(100 * level, **DASHED)
        coverage = with_error(*effect.measures["coverage"][:2])
        who = f"{short(effect.cell.method, 34)}, n={effect.cell.n:,}"
        axes.set_title(f"{who}\n{short(effect.name, 18)}: coverage {coverage}", loc="left")
        axes.set(xlim=(-edge, edge), ylim=(0, 100), xlabel="interval, less the true value")
        axes.grid(False)
    grid[0].set_ylabel("centile")
    return figure
