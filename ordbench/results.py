"""A finished study, as its user holds it."""

import os
import re
from pathlib import Path

from ordbench.analysis import tables
from ordbench.analysis.frames import Frame
from ordbench.analysis.scenarios import decided_on
from ordbench.exceptions import unknown
from ordbench.harness import store
from ordbench.report import canvas, sections, terminal
from ordbench.report.content import Figure
from ordbench.report.stored import load_study
from ordbench.status import FAILED
from ordbench.stored import StoredStudy

PAGE, FIGURES = "report.html", "figures"
FIGURE_FILE = re.compile(
    r"(score-(accuracy|rps)|ranks|rmse|direction|time|(bias-coverage|confusion)-\d+)\.(svg|pdf)"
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
        self._tables: dict[str, Frame] = {}

    @property
    def tables(self) -> list[str]:
        """The names of the tables that apply. Real data has no truth to recover."""
        return tables.table_names(self.study)

    @property
    def ok(self) -> bool:
        """Whether every plugin asked for loaded, and no fit erred, crashed or timed out."""
        statuses = {status for cell in self.study.cells for status in cell.columns["status"]}
        return not self.study.problems and statuses.isdisjoint(FAILED)

    @property
    def provenance(self) -> dict[str, object]:
        """The time, processor, git commit and library versions of the run."""
        return dict(self.study.provenance)

    def table(self, name: str) -> Frame:
        """Give one of `tables`, at full precision, as a copy that is the caller's to change."""
        if name not in self._tables:
            self._tables[name] = tables.table(self.study, name)
        return self._tables[name].copy()

    def decided_on(self, metric: str) -> "Results":
        """Give the same results with another metric deciding, as `report --metric` does."""
        return Results(decided_on(self.study, metric), self.folder)

    def figure(self, name: str) -> Figure:
        """Draw one figure, such as "rmse", "ranks", or "score-" and any metric's name."""
        plots = sections.plots(self.study)
        if name not in plots:
            raise unknown("figure", name, plots)
        with canvas.styled():
            return plots[name].draw()

    def figures(self) -> dict[str, Figure]:
        """Draw every figure by name; of the scores, the deciding metric, accuracy and RPS."""
        plots = sections.plots(self.study)
        with canvas.styled():
            return {name: plot.draw() for name, plot in plots.items() if not plot.by_name_only}

    def to_html(self) -> str:
        """Give the report as one self-contained page."""
        from ordbench.report import page

        return page.render(self.study)

    def save_report(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, and the figures beside it. Give the page's path."""
        from ordbench.report import page

        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        remove_report(folder)
        for name, content in page.files(self.study).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        return folder / PAGE

    def __repr__(self) -> str:
        return terminal.summary(self.study, self.folder)

    def _repr_html_(self) -> str:
        from ordbench.report import page

        return page.notebook_view(self.study)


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
