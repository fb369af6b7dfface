"""The HTML report, and the figure files that go with it."""

import base64
import io
import re
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from ordbench.harness.job import FAILED
from ordbench.harness.study_file import study_text
from ordbench.report import canvas, figures, findings
from ordbench.report.formats import as_html, with_error

if TYPE_CHECKING:
    from ordbench.results import Results

MOST_ROWS = 1_500  # of one table; the rest is for `ordbench report`


def render(results: "Results", figure_folder: Path | None = None) -> str:
    """Build the page, and save each figure in `figure_folder` as SVG and PDF."""
    study = results.study
    sections: dict[str, list[dict[str, str]]] = defaultdict(list)
    with canvas.styled():
        for name, plot in figures.catalogue(results).items():
            figure = plot.draw()
            svg = _svg(figure)
            if figure_folder is not None:
                figure_folder.mkdir(exist_ok=True)
                (figure_folder / f"{name}.svg").write_bytes(svg)
                figure.savefig(figure_folder / f"{name}.pdf", metadata={"CreationDate": None})
            image = base64.b64encode(svg).decode()
            sections[plot.section].append({"title": plot.title, "image": image})
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    colours = {name: look["color"] for name, look in canvas.looks(study.methods).items()}
    environment.filters["methods_apart"] = lambda text: _split_on(text, colours)
    settings = study_text(study.settings)
    return environment.get_template("report.html.jinja").render(
        study=study,
        colours=colours,
        real=any(cell.real for cell in study.cells),
        replicates=sorted({cell.planned for cell in study.cells}),
        scored=sum(cell.scored for cell in study.cells),
        attempted=sum(cell.attempted for cell in study.cells),
        overall=_overall(results),
        leaders=findings.leaders(study),
        caveats=findings.caveats(study),
        troubles=findings.troubles(study),
        failed=FAILED,
        figures=sections,
        most_drawn=figures.MOST_DATASETS,
        tables=_tables(results),
        settings=settings if len(settings) < 20_000 else f"{settings[:20_000]}\n...",
    )


def _split_on(text: str, names: dict[str, str]) -> list[str]:
    """Cut a sentence so that every second piece is a method's name."""
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.split(rf"(?<![\w-])({either})(?![\w-])", text)


def _overall(results: "Results") -> str | None:
    ranks = results.table("ranks")
    if len(results.study.methods) < 2 or not len(ranks) or ranks.datasets.max() < 2:
        return None
    parts = []
    for metric, part in ranks[ranks.metric.isin(["accuracy", "rps"])].groupby("metric"):
        best = part[part.mean_rank == part.mean_rank.min()]
        parts.append(
            f"{' and '.join(best.method)} on {findings.TITLES[metric]} "
            f"({best.mean_rank.iloc[0]:.1f} of {len(part)})"
        )
    winners = ", and to ".join(parts)
    return f"Across the {ranks.datasets.max()} data sets, the best mean rank goes to {winners}."


def _tables(results: "Results") -> list[dict[str, Any]]:
    headline = list(findings.TITLES)
    comparison, ranks = results.table("comparison"), results.table("ranks")
    final = pd.DataFrame([cells[0].keys for cells in results.study.final_contests()])
    comparison = comparison[comparison.metric.isin(headline[:2])].merge(final[["dataset", "n"]])
    recovery = results.table_or_empty("recovery")
    detail = [
        "mse",
        "mse_mcse",
        "empirical_se_mcse",
        "model_se_mcse",
        "coverage_low",
        "coverage_high",
    ]
    tables = [
        ("scores", "Scores, with Monte Carlo errors", _wide_scores(results)),
        ("comparison", "Paired differences (method minus other) at the largest size", comparison),
        ("ranks", "Mean ranks", ranks[ranks.metric.isin(headline) & (ranks.datasets > 1)]),
        ("recovery", "Parameter recovery", recovery.drop(columns=detail)),
        ("direction", "Direction recovery", results.table_or_empty("direction")),
        ("outcomes", "How the fits ended", results.table("outcomes")),
    ]
    return [
        {
            "name": name,
            "title": title,
            "rows": len(table),
            "cut": len(table) > MOST_ROWS,
            "html": as_html(table.head(MOST_ROWS)),
        }
        for name, title, table in tables
        if len(table)
    ]


def _wide_scores(results: "Results") -> pd.DataFrame:
    rows = {
        (cell.dataset, cell.method, cell.n): cell.keys
        | {"scored": f"{cell.scored}/{cell.attempted}"}
        for cell in results.study.cells
    }
    for row in results.table("scores").itertuples():
        rows[row.dataset, row.method, row.n][row.metric] = with_error(row.mean, row.mcse)
    return pd.DataFrame(list(rows.values()))


def notebook_view(results: "Results") -> str:
    """Give the report's first figure, as HTML for a notebook."""
    with canvas.styled():
        plots = list(figures.catalogue(results).values())[:1]
        images = [base64.b64encode(_svg(plot.draw())).decode() for plot in plots]
    return "".join(f'<img alt="Scores" src="data:image/svg+xml;base64,{each}">' for each in images)


def _svg(figure: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
