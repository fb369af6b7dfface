"""The summary that a run prints: plain text, for a hundred columns."""

import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.cells import cell_len

from ordbench.exceptions import listing
from ordbench.harness.job import FAILED
from ordbench.report import findings
from ordbench.report.formats import aligned, number, with_error
from ordbench.report.stored import Cell
from ordbench.text import WIDTH, printable, wrap

if TYPE_CHECKING:
    from ordbench.results import Results

FEW_COLUMNS = 5  # up to this many contests, every size is shown
MANY_COLUMNS = 12  # past this many data sets, only ranks and leaders are

Column = tuple[list[str], list[str]]  # the lines of its heading, and its cells


def summary(results: "Results") -> str:
    study = results.study
    contests = [cells for cells in study.contests() if any(cell.attempted for cell in cells)]
    if not 0 < len(contests) <= FEW_COLUMNS:
        contests = study.final_contests()
    sections: list[Iterable[str]]
    if len(contests) > MANY_COLUMNS:
        sections = [_ranks(results), _leaders(results, contests)]
    else:
        sections = [*_scores(results, contests), _recovery(results, contests)]
        sections += [_direction(results, contests), _verdicts(results)]
    sections.append(_troubles(results))
    return "\n\n".join("\n".join(each) for each in map(list, sections) if each) + "\n"


def _panels(names: Sequence[str], columns: Sequence[Column]) -> Iterator[str]:
    """Lay columns out beside the row names, in as many panels as the width needs."""
    stub = [printable(name) for name in names]
    room, panels, used = WIDTH - max(map(cell_len, stub)), [], WIDTH
    for column in columns:
        width = 2 + max(map(cell_len, column[0] + column[1]))
        if used + width > room:
            panels.append([column])
            used = width
        else:
            panels[-1].append(column)
            used += width
    for i, panel in enumerate(panels):
        height = max(len(heading) for heading, _ in panel)
        filled = [[""] * (height - len(heading)) + heading + cells for heading, cells in panel]
        rows = list(zip([""] * height + stub, *filled, strict=True))
        yield from [""] * (i > 0)
        yield from (line.rstrip() for line in aligned(rows, [False] * len(rows[0])))


def _heading(cells: list[Cell]) -> list[str]:
    name = printable(cells[0].dataset).replace("[", " [").replace(",", ", ")
    lines = textwrap.wrap(name, 18, break_on_hyphens=False, break_long_words=len(name) > 60)
    return [*lines, f"n={cells[0].n:,}"]


def _shortfall(used: int, attempted: int) -> str:
    return f" ({used}/{attempted})" if used < attempted else ""


def _score_column(found: findings.Standing) -> list[str]:
    error = np.fmax.reduce(found.mcse[found.level], initial=np.nan)
    error = np.maximum(error, 2e-4)  # four decimals at most
    texts = []
    for i, cell in enumerate(found.cells):
        parts = [number(found.mean[i], error) or "-"]
        if not np.isnan(found.mcse[i]):
            parts.append(f"±{number(found.mcse[i], error)}")
        if len(found.order) > 1 and i == found.order[0]:
            parts.append("*")
        elif found.level[i] and found.tested:
            parts.append("=")
        texts.append(" ".join(parts) + _shortfall(cell.scored, cell.attempted))
    return [*texts, number(found.bayes, error)]


def _scores(results: "Results", contests: list[list[Cell]]) -> Iterator[list[str]]:
    study = results.study
    methods, runs = list(study.methods), listing(sorted({cells[0].planned for cells in contests}))
    if len(contests) == 1:
        cells = contests[0]
        title = f"Scores on held-out rows of {cells[0].dataset}, with {cells[0].n:,} training rows"
        standings = [findings.standing(study, cells, metric) for metric in findings.TITLES]
        tables = [(title, [([each.metric], _score_column(each)) for each in standings])]
    else:
        tables = [
            (
                f"{findings.TITLES[metric].capitalize()} on held-out rows "
                f"({'higher' if study.metrics[metric] else 'lower'} is better)",
                [
                    (_heading(c), _score_column(findings.standing(study, c, metric)))
                    for c in contests
                ],
            )
            for metric in (("accuracy", "rps") if len(contests) <= FEW_COLUMNS else ("accuracy",))
        ]
    if len(study.datasets) > 1 and len(methods) > 1:
        ranks = results.table("ranks").query("metric == 'accuracy'").set_index("method").mean_rank
        shown = [f"{ranks[method]:.1f}" if method in ranks else "-" for method in methods]
        tables[0][1].insert(0, (["mean", "rank"], [*shown, ""]))
    for title, columns in tables:
        known = any(cells[-1] for _, cells in columns)
        columns = [(heading, cells if known else cells[:-1]) for heading, cells in columns]
        yield [*wrap(title), *_panels(methods + ["(true model)"] * known, columns)]
    yield wrap(
        f"Means of {runs} replicates ± Monte Carlo error; * best; = within noise of the best "
        "(paired, 95%). All fits were scored, except where (scored/attempted) follows."
    )


def _ranks(results: "Results") -> Iterator[str]:
    table = results.table("ranks")
    if len(results.study.methods) > 1 and len(table):
        wide = table.pivot(index="method", columns="metric", values="mean_rank")
        wide = wide.sort_values("accuracy")
        columns = [
            ([metric], [f"{rank:.1f}".replace("nan", "-") for rank in wide[metric]])
            for metric in findings.TITLES
            if metric in wide
        ]
        yield f"Mean rank over {table.datasets.max()} data sets (1 is best)"
        yield from _panels(wide.index, columns)


def _leaders(results: "Results", contests: list[list[Cell]]) -> Iterator[str]:
    rows = [("data set", "n", "most accurate", "accuracy")]
    for cells in contests:
        found = findings.standing(results.study, cells, "accuracy")
        for i in found.order[:1]:
            score = with_error(found.mean[i], found.mcse[i])
            score += _shortfall(cells[i].scored, cells[i].attempted)
            names = printable(cells[i].dataset), f"{cells[i].n:,}", printable(cells[i].method)
            rows.append((*names, score))
    yield from (line.rstrip() for line in aligned(rows, [False, True, False, False]))
    yield "A lead may be within noise; `ordbench report` has comparisons and recovery."


def _recovery(results: "Results", contests: list[list[Cell]]) -> Iterator[str]:
    table, shown = results.table_or_empty("recovery"), {(c[0].dataset, c[0].n) for c in contests}
    rows: list[tuple[str, ...]] = [
        ("data set", "method", "n", "largest bias", "RMSE", "95% coverage", "used")
    ]
    for (dataset, method, n), part in table.groupby(["dataset", "method", "n"], sort=False):
        if (dataset, n) in shown:
            worst = part.iloc[part.bias.abs().fillna(-1).argmax()]
            low, high = part.coverage.min(), part.coverage.max()
            measures = [
                with_error(worst.bias, worst.bias_mcse),
                number(np.sqrt(part.mse.mean()), part.rmse_mcse.mean()),
                "" if np.isnan(low) else f"{low:.2f} to {high:.2f}",
            ]
            names, used = (printable(dataset), printable(method)), f"{worst.used}/{worst.attempted}"
            rows.append((*names, f"{n:,}", *(each or "-" for each in measures), used))
    if len(rows) > 1:
        yield "Parameter recovery, over slopes and cutpoints, where a method has the true link"
        yield from aligned(rows, [False, False] + [True] * 5)


def _direction(results: "Results", contests: list[list[Cell]]) -> Iterator[str]:
    table = results.table_or_empty("direction")
    found = {(row.dataset, row.n, row.method): row for row in table.itertuples()}
    methods = list(dict.fromkeys(table.method))

    def text(row: Any) -> str:
        if row is None:
            return "n/a"
        shown = with_error(row.angle, row.angle_mcse).replace("± ", "±") or "-"
        return shown + _shortfall(row.used, row.attempted)

    columns = [
        (_heading(cells), [text(found.get((cells[0].dataset, cells[0].n, m))) for m in methods])
        for cells in contests
    ]
    columns = [column for column in columns if set(column[1]) - {"n/a"}]
    if columns:
        yield "Direction recovery: degrees between the estimated and true slopes, for any link"
        yield from _panels(methods, columns)
        if others := [method for method in results.study.methods if method not in methods]:
            yield from wrap(f"Not applicable, for want of matching parameters: {listing(others)}.")


def _verdicts(results: "Results") -> Iterator[str]:
    if len(results.study.datasets) <= 2 and len(results.study.methods) > 1:
        for heading, verdicts in findings.leaders(results.study):
            yield from wrap(f"On {heading}:")
            for verdict in verdicts:
                yield from wrap(f"- {verdict}", "  ")


def _troubles(results: "Results") -> Iterator[str]:
    for caveat in findings.caveats(results.study):
        yield from wrap(caveat, "  ")
    troubles = findings.troubles(results.study)
    for trouble in troubles:
        detail = textwrap.shorten(trouble.message, 240, placeholder=" ...")
        quiet = (
            trouble.status == "separated" and not results.study.datasets[trouble.replay[0]]["real"]
        )
        yield from wrap(trouble.text + ("." if quiet or not detail else f". First: {detail}"), "  ")
    failed = [trouble.replay for trouble in troubles if trouble.status in FAILED]
    if failed and results.folder is not None:
        dataset, method, n, seed = failed[0]
        command = ["ordbench", "replay", str(results.folder), "--dataset", dataset]
        command += ["--method", method, "--n", str(n), "--seed", str(seed)]
        yield printable(f"To debug: {shlex.join(command)}")
