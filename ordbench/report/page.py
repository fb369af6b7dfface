"""The HTML report, the figure files that go with it, and the view in a notebook."""

import base64
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jinja2

from ordbench.analysis.scenarios import attempted, completed
from ordbench.analysis.wording import count
from ordbench.report import about, canvas, sections
from ordbench.report.content import Block, Figure, Fold, Picture, Table
from ordbench.report.formats import as_html
from ordbench.stored import StoredStudy

PAGE = "report.html"
TABLE_WIDTH = 125  # characters that fit across the page
NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # equal studies, equal files


def files(study: StoredStudy) -> dict[str, bytes]:
    """Give the page, and each of its figures as SVG and PDF, by relative path."""
    page, drawn = _page(study, ("svg", "pdf"))
    return {PAGE: page.encode()} | {f"figures/{name}": data for name, data in drawn.items()}


def render(study: StoredStudy) -> str:
    """Give the report as one self-contained page."""
    return _page(study, ("svg",))[0]


def notebook_view(study: StoredStudy) -> str:
    """Give the answer with its figure, and then the summary, as a fragment of HTML."""
    answer, rest = sections.answer(study), [*about.alerts(study), *sections.summary(study)]
    return _filled("notebook", study, answer, rest, ("svg",))[0]


def _page(study: StoredStudy, forms: tuple[str, ...]) -> tuple[str, dict[str, bytes]]:
    answer = sections.answer(study)
    rest: list[Block] = [*about.alerts(study)]
    for section in sections.SECTIONS:
        blocks = section.page(study)
        rest += [each for each in blocks if not (isinstance(each, Picture) and each in answer)]
    replicates = sorted({len(cell.seeds) for cell in study.cells})
    span = f"{replicates[0]:,} to " * (len(replicates) > 1)
    facts = [
        count(len(study.methods), "method"),
        span + count(replicates[-1], "replicate"),
        f"{sum(map(completed, study.cells)):,} of "
        f"{count(sum(map(attempted, study.cells)), 'fit')} completed",
        str(study.provenance.get("started", ""))[:10],
    ]
    names = list(study.datasets)
    subject = names[0] if len(names) == 1 else count(len(names), "data set")
    more = {"title": f"Ordinal methods on {subject}", "facts": "; ".join(filter(None, facts))}
    return _filled("report", study, answer, rest, forms, **more)


def _filled(
    template: str,
    study: StoredStudy,
    answer: list[Block],
    rest: list[Block],
    forms: tuple[str, ...],
    **more: Any,
) -> tuple[str, dict[str, bytes]]:
    plots = sections.plots(study)
    drawn: dict[str, bytes] = {}
    with canvas.styled():
        for name in dict.fromkeys(_pictures([*answer, *rest])):
            figure = plots[name].draw()
            drawn |= {f"{name}.{form}": _saved(figure, form) for form in forms}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals |= {
        "kind": lambda block: type(block).__name__,
        "plots": plots,
        "image": lambda name: base64.b64encode(drawn[f"{name}.svg"]).decode(),
        "tables": _tables,
    }
    text = environment.get_template(f"{template}.html.jinja").render(more, answer=answer, rest=rest)
    return text, drawn


def _tables(table: Table) -> str:
    return "".join(map(as_html, table.grid.pieces(TABLE_WIDTH)))


def _pictures(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Picture):
            yield block.name
        elif isinstance(block, Fold):
            yield from _pictures(block.blocks)


def _saved(figure: Figure, form: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=form, metadata=NO_DATE[form])
    return buffer.getvalue()
