"""What the terminal and the page say about the comparison across data sets."""

from collections.abc import Iterator
from functools import partial

from ordbench.analysis.conclusions import suggest
from ordbench.analysis.ranks import Ranking, ranking, ranking_in_words
from ordbench.analysis.scenarios import MAIN_METRICS, deciding_metric, scored_metrics
from ordbench.analysis.wording import percent, title
from ordbench.report.content import (
    FEW_DATASETS,
    Block,
    Fold,
    Heading,
    Picture,
    Plot,
    Section,
    Table,
    Text,
)
from ordbench.report.ranks import figures, tables
from ordbench.stored import StoredStudy


def _deciding(study: StoredStudy, fewest: int) -> Ranking | None:
    """Rank on the deciding metric, if there are methods to compare on `fewest` data sets."""
    if len(study.datasets) < fewest or deciding_metric(study) not in scored_metrics(study):
        return None
    found = ranking(study, deciding_metric(study))
    return found if found.comparable else None


def _mean_ranks(found: Ranking, main: bool) -> Table:
    others = [each for each in scored_metrics(found.study)[1:] if (each in MAIN_METRICS) == main]
    return tables.mean_ranks(found, others)


def answer(study: StoredStudy) -> Iterator[Block]:
    if found := _deciding(study, FEW_DATASETS + 1):
        yield from map(Text, ranking_in_words(found))
        real = [each for each in found.standings if each.scenario.real]
        for each in real if len(real) <= FEW_DATASETS else ():
            method = suggest(each).method or "no method"
            yield Text(f"For the real data set {each.scenario.dataset}, {method} is suggested.")
        yield Picture("ranks")


def summary(study: StoredStudy) -> Iterator[Block]:
    if found := _deciding(study, FEW_DATASETS + 1):
        yield _mean_ranks(found, main=True)


def page(study: StoredStudy) -> Iterator[Block]:
    if found := _deciding(study, 2):
        yield Heading("Across the data sets")
        yield _mean_ranks(found, main=True)
        note = "Mean ± standard deviation over replicates. Each data set's best is in bold."
        board = Table("", tables.leaderboard(found), note)
        yield Fold(f"Leaderboard: {title(found.metric)} on every data set", [board])
        yield Fold("Every pair of methods", [tables.pairs(found)])
        yield Fold("Mean ranks on the other metrics", [_mean_ranks(found, main=False)])


def plots(study: StoredStudy) -> dict[str, Plot]:
    if not (found := _deciding(study, 2)):
        return {}
    note = (
        "A bar joins methods that Friedman's test, and then Wilcoxon's with Holm's correction, do "
        f"not tell apart at the {percent(round(found.alpha, 10))} level. That does not show them "
        "to be equal."
    )
    heading = f"Critical-difference diagram for {title(found.metric)}"
    return {"ranks": Plot(heading, partial(figures.critical_difference, found), note)}


SECTION = Section(answer, summary, page, plots)
