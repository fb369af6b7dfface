"""The list of tables, and the studies that each applies to."""

from collections.abc import Callable
from typing import NamedTuple

from ordbench.analysis import (
    conclusions,
    direction,
    effects,
    estimates,
    power,
    predictions,
    ranks,
    recovery,
    sample_size,
    scores,
    standings,
)
from ordbench.analysis.factors import with_factors
from ordbench.analysis.frames import Frame
from ordbench.exceptions import UsageError, unknown
from ordbench.stored import StoredStudy


class Need(NamedTuple):
    met: Callable[[StoredStudy], bool]
    otherwise: str  # why there is no such table


def _real(study: StoredStudy) -> list[bool]:
    return [dataset.real for dataset in study.datasets.values()]


NOTHING = Need(lambda study: True, "")
TRUTH = Need(lambda study: not all(_real(study)), "real data has no true parameters")
REAL_DATA = Need(lambda study: any(_real(study)), "it is for real data, and this is simulated")
SEARCH = Need(lambda study: "power" in study.settings, "run the study with --power")
TEST_ROWS = Need(
    lambda study: any(_real(study)) or study.settings["test_size"] > 0,
    "the study has no test rows",
)

TABLES: dict[str, tuple[Callable[[StoredStudy], Frame], Need]] = {
    "fits": (scores.fits, NOTHING),
    "outcomes": (scores.outcomes, NOTHING),
    "scores": (scores.scores, TEST_ROWS),
    "comparison": (scores.comparison, TEST_ROWS),
    "confusion": (scores.confusion, TEST_ROWS),
    "standings": (standings.standings, TEST_ROWS),
    "suggestion": (conclusions.suggestion, REAL_DATA),
    "predictions": (predictions.predictions, REAL_DATA),
    "calibration": (predictions.calibration, REAL_DATA),
    "importance": (predictions.importance, REAL_DATA),
    "ranks": (ranks.ranks, TEST_ROWS),
    "rank_tests": (ranks.rank_tests, TEST_ROWS),
    "leaderboard": (ranks.leaderboard, TEST_ROWS),
    "estimates": (estimates.estimates, TRUTH),
    "recovery": (recovery.recovery, TRUTH),
    "direction": (direction.direction, TRUTH),
    "power": (power.power, TRUTH),
    "paper": (effects.paper, TRUTH),
    "sample_size": (sample_size.sample_size, SEARCH),
}


def table_names(study: StoredStudy) -> list[str]:
    return [name for name, (_, need) in TABLES.items() if need.met(study)]


def table(study: StoredStudy, name: str) -> Frame:
    if name not in TABLES:
        raise unknown("table", name, table_names(study))
    build, need = TABLES[name]
    if not need.met(study):
        raise UsageError(f"there is no {name} table: {need.otherwise}")
    return with_factors(study, build(study))
