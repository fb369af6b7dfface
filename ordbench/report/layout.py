"""Choices that the sections' summaries share."""

import textwrap

from ordbench.analysis.scenarios import Scenario, attempted, largest, scenarios
from ordbench.stored import StoredStudy
from ordbench.text import printable

FEW_COLUMNS = 5  # that fit across a terminal


def shown(study: StoredStudy) -> list[Scenario]:
    """Give every scenario if they are few, and otherwise each data set at its largest size."""
    found = [each for each in scenarios(study) if any(map(attempted, each.cells))]
    return found if 0 < len(found) <= FEW_COLUMNS else largest(study)


def heading(scenario: Scenario) -> list[str]:
    """Name a scenario on a few short lines, for the top of a column."""
    name = printable(scenario.dataset).replace("[", " [").replace(",", ", ")
    lines = textwrap.wrap(name, 18, break_on_hyphens=False, break_long_words=len(name) > 60)
    return [*lines, f"n={scenario.n:,}"]


def where(scenario: Scenario) -> str:
    return f"{scenario.dataset}, with {scenario.n:,} training rows"


def shortfall(used: int, tried: int) -> str:
    return f" ({used}/{tried})" if used < tried else ""
