"""The list of the report's sections, in the order in which they appear."""

from functools import partial

from ordbench.analysis.estimates import has_treatment
from ordbench.report import about, canvas
from ordbench.report.content import Block, Plot, Section
from ordbench.report.design import section as design
from ordbench.report.effects import section as effects
from ordbench.report.ranks import section as ranks
from ordbench.report.recovery import section as recovery
from ordbench.report.scores import section as scores
from ordbench.stored import StoredStudy

SECTIONS: list[Section] = [
    ranks.SECTION,
    scores.SECTION,
    effects.SECTION,
    design.SECTION,
    recovery.SECTION,
    about.SECTION,
]


def answer(study: StoredStudy) -> list[Block]:
    # A trial is about its test, even where it has rows to predict.
    is_trial = all(has_treatment(study, dataset) for dataset in study.datasets)
    order = [effects.SECTION] * is_trial + SECTIONS
    return next(filter(None, (list(section.answer(study)) for section in order)), [])


def summary(study: StoredStudy) -> list[Block]:
    return [block for section in SECTIONS for block in section.summary(study)]


def plots(study: StoredStudy) -> dict[str, Plot]:
    return {
        name: plot._replace(draw=partial(canvas.drawn, plot.draw))
        for section in SECTIONS
        for name, plot in section.plots(study).items()
    }
