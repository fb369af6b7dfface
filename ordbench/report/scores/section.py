"""What the terminal and the page say about scores."""

from collections.abc import Iterator

from ordbench.analysis.conclusions import conclusion, suggest, why_unscored
from ordbench.analysis.scenarios import (
    MAIN_METRICS,
    Scenario,
    deciding_metric,
    largest,
    scenarios,
    scored_metrics,
)
from ordbench.analysis.standings import Standing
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
from ordbench.report.layout import FEW_COLUMNS, shown, where
from ordbench.report.scores import figures, suggested, tables
from ordbench.stored import StoredStudy

MOST_PANELS = 16  # on the page; past this, the leaderboard says it better
MOST_CLASSES = 12  # in a confusion matrix that is set as a table


def _predicting(found: list[Scenario]) -> list[Scenario]:
    return [each for each in found if each.has_test_rows]


def _main_metrics(study: StoredStudy) -> list[str]:
    """List the metrics for a summary: the deciding one, if any fit has it, and the usual ones."""
    main = (deciding_metric(study), *MAIN_METRICS)
    return [each for each in scored_metrics(study) if each in main] or [deciding_metric(study)]


def answer(study: StoredStudy) -> Iterator[Block]:
    final, metric = _predicting(largest(study)), deciding_metric(study)
    if len(final) > FEW_DATASETS:
        scored = [found for each in final if (found := Standing(each, metric)).order]
        alone = f"No two methods have scores on {metric} to rank across the {len(final)} data sets."
        yield Text(alone if scored else why_unscored(Standing(final[0], metric)))
    elif len(final) > 1 and len(study.methods) > 1:
        yield Text(f"{len(final)} data sets are too few to name a best method overall.")
    for each in final if len(final) <= FEW_DATASETS else ():
        first, *rest = conclusion(Standing(each, metric))
        if len(final) > 1:
            yield Heading(f"On {where(each)}:")
        elif len(scenarios(study)) > 1:
            first = f"With {each.n:,} training rows: {first}"
        yield from map(Text, [first, *rest])
    if metric in scored_metrics(study) and len(final) <= MOST_PANELS:
        yield Picture(f"score-{metric}")


def summary(study: StoredStudy) -> Iterator[Block]:
    found, metrics = _predicting(shown(study)), _main_metrics(study)
    if len(found) == 1:
        grid = tables.by_metric(found[0], metrics[:FEW_COLUMNS], metrics[0])
        yield Table(f"Scores on held-out rows of {where(found[0])}", grid, tables.marks_note(found))
    elif 1 < len(found) <= FEW_COLUMNS:
        both = [each for each in metrics if each in (metrics[0], "accuracy")]
        for metric in both:
            title = f"{tables.metric_title(study, metric)}, on held-out rows"
            note = tables.marks_note(found) if metric == both[-1] else ""
            yield Table(title, tables.by_scenario(found, metric), note)
    elif found:
        yield tables.leaders(found, metrics[0])


def page(study: StoredStudy) -> Iterator[Block]:
    final, metrics = _predicting(largest(study)), scored_metrics(study)
    if not metrics:
        return
    yield Heading("Scores" if len(final) == 1 else "Each data set")
    for number, each in enumerate(largest(study), 1):
        if not each.has_test_rows:
            continue
        if len(final) == 1:
            yield from _detail(each, number)
        else:
            found = Standing(each, metrics[0])
            words = map(Text, conclusion(found))
            yield Fold(_label(found), [*words, *_detail(each, number)])
    if FEW_DATASETS < len(final) <= MOST_PANELS:
        yield Fold("All of them in one figure", [Picture(f"score-{metrics[0]}")])
    if "time" in figures.plots(study):
        yield Fold("Time against score", [Picture("time")])


def _label(found: Standing) -> str:
    name = found.scenario.dataset
    if not found.order:
        return f"{name}: no score"
    if found.scenario.real:
        return f"{name}: {suggest(found).method or 'no method'} is suggested"
    return f"{name}: {found.scenario.methods[found.order[0]]} has the best mean"


def _detail(scenario: Scenario, number: int) -> Iterator[Block]:
    study = scenario.study
    main, found = _main_metrics(study), Standing(scenario, scored_metrics(study)[0])
    if found.order:
        yield tables.against_best(found)
        note = tables.marks_note([scenario])
        yield Table("The main metrics", tables.by_metric(scenario, main, found.metric), note)
        if others := [each for each in scored_metrics(study) if each not in main]:
            grid = tables.by_metric(scenario, others, found.metric)
            yield Fold("The other metrics", [Table("", grid, note)])
        sizes = [each for each in scenarios(study) if each.dataset == scenario.dataset]
        if len(sizes) > 1:
            title = tables.metric_title(study, found.metric)
            yield Fold("Each size", [Table(title, tables.by_scenario(sizes, found.metric), note)])
        yield from suggested.blocks(scenario, number)
        best = scenario.cells[found.order[0]]
        if best.confusion and len(study.datasets) <= FEW_DATASETS:
            yield Fold("Confusion matrices", [Picture(f"confusion-{number}")])
        elif best.confusion and best.n_classes <= MOST_CLASSES:
            yield Fold("Confusion matrix", [tables.confusion(study, best)])
    if account := study.datasets[scenario.dataset].account:
        yield Fold("How the table was read", [Text(line) for line in account])


def plots(study: StoredStudy) -> dict[str, Plot]:
    return figures.plots(study) | suggested.plots(study)


SECTION = Section(answer, summary, page, plots)
