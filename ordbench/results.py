"""A finished study, as its user holds it."""

import html
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ordbench.exceptions import UsageError, unknown
from ordbench.harness import store
from ordbench.harness.job import FAILED
from ordbench.report import recovery, scores, terminal
from ordbench.report.stored import StoredStudy, load_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES: dict[str, Callable[[StoredStudy], pd.DataFrame]] = {
    table.__name__: table
    for table in (
        scores.fits,
        recovery.estimates,
        scores.scores,
        recovery.recovery,
        recovery.direction,
        scores.comparison,
        scores.ranks,
        scores.confusion,
        scores.outcomes,
    )
}
NEED_TRUTH = ("estimates", "recovery", "direction")
PAGE, FIGURES = "report.html", "figures"
FIGURE_FILE = re.compile(
    r"(score-(accuracy|rps)|rmse|direction|time|(bias-coverage|confusion)-\d+)\.(svg|pdf)"
)


class Results:
    """A study's tables and figures. Printing it gives the summary that `ordbench run` prints.

    Attributes
    ----------
    folder : Path or None
        Where it is stored.
    """

    def __init__(self, study: StoredStudy, folder: Path | None = None) -> None:
        self.study, self.folder = study, folder
        self._tables: dict[str, pd.DataFrame] = {}

    @property
    def tables(self) -> list[str]:
        """The names of the tables that apply. Real data has no truth to recover."""
        simulated = not all(cell.real for cell in self.study.cells)
        return [name for name in TABLES if simulated or name not in NEED_TRUTH]

    @property
    def ok(self) -> bool:
        """Whether every plugin asked for loaded, and no fit erred, crashed or timed out."""
        statuses = {status for cell in self.study.cells for status in cell.columns["status"]}
        return not self.study.problems and statuses.isdisjoint(FAILED)

    @property
    def provenance(self) -> dict[str, object]:
        """The time, processor, git commit and library versions of the run."""
        return dict(self.study.provenance)

    def table(self, name: str) -> pd.DataFrame:
        """Give one of `tables`, at full precision."""
        if name not in TABLES:
            raise unknown("table", name, self.tables)
        if name not in self.tables:
            raise UsageError(f"there is no {name} table: real data has no true parameters")
        return self.table_or_empty(name)

    def table_or_empty(self, name: str) -> pd.DataFrame:
        """As `table`, with no rows where a table does not apply."""
        if name not in self._tables:
            self._tables[name] = TABLES[name](self.study)
        return self._tables[name].copy(deep=False)

    def figure(self, name: str) -> "Figure":
        """Draw one figure, such as "score-accuracy" or "rmse"."""
        from ordbench.report import canvas, figures

        plots = figures.catalogue(self)
        if name not in plots:
            raise unknown("figure", name, plots)
        with canvas.styled():
            return plots[name].draw()

    def figures(self) -> dict[str, "Figure"]:
        """Draw every figure of the report, by name."""
        from ordbench.report import canvas, figures

        with canvas.styled():
            return {name: plot.draw() for name, plot in figures.catalogue(self).items()}

    def to_html(self) -> str:
        """Give the report as one self-contained page."""
        from ordbench.report import page

        return page.render(self)

    def save_report(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, and the figures beside it. Give the page's path."""
        from ordbench.report import page

        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        remove_report(folder)
        (folder / PAGE).write_text(page.render(self, folder / FIGURES), encoding="utf-8")
        return folder / PAGE

    def __repr__(self) -> str:
        return terminal.summary(self)

    def _repr_html_(self) -> str:
        from ordbench.report import page

        return page.notebook_view(self) + f"<pre>{html.escape(repr(self))}</pre>"


def remove_report(folder: Path) -> None:
    """Delete an earlier study's page and figures, which the store can make again."""
    figures = [path for path in (folder / FIGURES).glob("*") if FIGURE_FILE.fullmatch(path.name)]
    for path in [folder / PAGE, *figures]:
        path.unlink(missing_ok=True)


def read_results(dir: str | os.PathLike[str], study: int | None = None) -> Results:
    """Open the results stored in a folder.

    Parameters
    ----------
    dir : path
    study : int, optional
        The number of an earlier run in that folder, from 1. By default the latest.
    """
    folder = Path(dir).expanduser()
    with store.reading(folder) as stored:
        return Results(load_study(stored, study), folder)
