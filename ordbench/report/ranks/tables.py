"""The comparison across data sets, as tables for people."""

import numpy as np

from ordbench.analysis.ranks import Ranking, ranking
from ordbench.analysis.wording import joined, number, p_value, title, with_error
from ordbench.report.content import Table
from ordbench.report.grid import Column, Grid, from_rows
from ordbench.report.layout import shortfall

TENTHS = 0.5  # an error that rounds a mean rank to one decimal


def leaderboard(found: Ranking) -> Grid:
    """Give data sets down and methods across: mean ± standard deviation, with ranks beneath."""
    methods = [m for m in found.study.methods if m in found.methods + found.left_out]
    ranks = dict(zip(found.methods, found.mean_ranks.mean, strict=True)) if found.comparable else {}
    columns = [
        Column(
            "data set", [e.scenario.dataset for e in found.standings] + ["mean rank"] * bool(ranks)
        )
    ]
    for method in methods:
        cells, bold = [], set()
        for row, each in enumerate(found.standings):
            if method not in each.scenario.methods:
                cells.append("")
                continue
            i, (mean, sd, *_) = each.scenario.methods.index(method), each.means
            text = with_error(mean[i], sd[i], each.precision) or "-"
            cells.append(text + shortfall(each.scored[i], each.scenario.tried[:, i].sum()))
            if len(each.order) > 1 and round(mean[i], 12) == round(mean[each.order[0]], 12):
                bold.add(row)
        if ranks:
            cells.append(f"{ranks[method]:.2f}" if method in ranks else "")
            if ranks.get(method) == min(ranks.values()):
                bold.add(len(found.standings))
        columns.append(Column(method, cells, True, bold))
    return Grid(columns, footer=int(bool(ranks)))


def mean_ranks(found: Ranking, others: list[str]) -> Table:
    """Give methods down: their ranks, their record against the first, and other metrics' ranks."""
    top, n, order = found.order[0], len(found.standings), found.order
    mean, _, se, *_ = found.mean_ranks
    wins, losses = found.wins[:, top], found.wins[top]
    record = [f"{wins[i]}-{n - wins[i] - losses[i]}-{losses[i]}" for i in order]
    columns = [
        Column("", [found.methods[i] for i in order]),
        Column(found.metric, [with_error(mean[i], se[i], TENTHS) for i in order], True),
        Column("W-T-L", ["", *record[1:]], True),
        Column("p", ["", *(p_value(found.p[top, i]) for i in order[1:])], True),
    ]
    for metric in others:
        other = ranking(found.study, metric)
        ranks = dict(zip(other.methods, other.mean_ranks.mean, strict=True))
        cells = [number(ranks.get(found.methods[i], np.nan), TENTHS) or "-" for i in order]
        columns.append(Column(metric, cells, True))
    note = (
        f"± standard error over data sets. Wins, ties, losses and p (Wilcoxon, with Holm's "
        f"correction) are against {found.methods[top]}, on {found.metric}."
    )
    if found.left_out:
        note += f" Not ranked, since not run on every data set: {joined(found.left_out)}."
    return Table(f"Mean rank over {n} data sets (1 is best)", Grid(columns), note)


def pairs(found: Ranking) -> Table:
    n, rows = len(found.standings), []
    for place, i in enumerate(found.order):
        for j in found.order[place + 1 :]:
            wins, losses = found.wins[i, j], found.wins[j, i]
            counts = map(str, (wins, n - wins - losses, losses))
            rows.append([found.methods[i], found.methods[j], *counts, p_value(found.p[i, j])])
    grid = from_rows(["method", "other", "wins", "ties", "losses", "p"], rows, 2)
    note = f"Wilcoxon's signed-rank test on {title(found.metric)}, with Holm's correction."
    return Table("", grid, note)
