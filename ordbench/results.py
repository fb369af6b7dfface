"""A finished study, as its user holds it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ordbench.analysis import tables
from ordbench.analysis.frames import Frame
from ordbench.analysis.scenarios import decided_on
from ordbench.exceptions import UsageError, listing, unknown
from ordbench.harness.storage import database
from ordbench.harness.storage.files import OwnFiles
from ordbench.harness.storage.reading import load_study
from ordbench.harness.study.job import Job
from ordbench.report import sections, terminal
from ordbench.report.content import Figure
from ordbench.status import FAILED
from ordbench.stored import StoredStudy

if TYPE_CHECKING:
    from ordbench.harness.table_model import TableModel

PAGE = "report.html"


class Results:
    """A study's tables and figures. Printing it gives the summary that `ordbench run` prints.

    Attributes
    ----------
    folder : Path or None
        Where it is stored.

    Examples
    --------
    >>> import ordbench
    >>> results = ordbench.run(plugins="class-prior,newton-logistic,anes96", no_html=True)
    >>> results.table("suggestion").method[0]
    'newton-logistic'
    >>> results.decided_on("mae").table("leaderboard").columns.tolist()
    ['dataset', 'class-prior', 'newton-logistic']
    """

    def __init__(
        self, study: StoredStudy, folder: Path | None = None, job: Job | None = None
    ) -> None:
        self.study, self.folder, self._job = study, folder, job
        self._tables: dict[str, Frame] = {}

    @property
    def tables(self) -> list[str]:
        """The names of the tables that apply. Real data has no truth to recover."""
        return tables.table_names(self.study)

    @property
    def ok(self) -> bool:
        """Whether every plugin asked for loaded, and no fit or metric erred, crashed or hung."""
        statuses = {status for cell in self.study.cells for status in cell.columns["status"]}
        faults = self.study.problems or any(cell.metric_failures for cell in self.study.cells)
        return not faults and statuses.isdisjoint(FAILED)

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
        return Results(decided_on(self.study, metric), self.folder, self._job)

    def fit(self, method: str | None = None, dataset: str | None = None) -> "TableModel":
        """Refit a method on all the rows of one of the study's tables, to predict new rows.

        Parameters
        ----------
        method : str, optional
            By default the suggested one.
        dataset : str, optional
            Needed if the study has several real data sets.

        Examples
        --------
        >>> import ordbench
        >>> results = ordbench.run(plugins="newton-logistic,anes96", seeds=10, no_html=True)
        >>> results.fit()
        TableModel(newton-logistic)
        """
        from ordbench.harness import refit

        real = [label for label, each in self.study.datasets.items() if each.real]
        if not real:
            raise UsageError("the study has no real data to fit; give it a table with --data")
        if dataset is None and len(real) > 1:
            raise UsageError(f"choose a data set with --dataset: {listing(real, 25)}")
        dataset = dataset or real[0]
        if dataset not in real:
            raise unknown("real data set", dataset, real)
        if method is None:
            method, reason = (
                self.table("suggestion").set_index("dataset").loc[dataset, ["method", "reason"]]
            )
            if not method:
                raise UsageError(f"{reason} To predict all the same, name one with --method")
        if method not in self.study.methods:
            raise unknown("method", method, self.study.methods, " in this study")
        job = self._job or refit.job_of(self.study, self.folder or Path(), dataset, method)
        return refit.fit_table(job, dataset, method, self.study.settings["metric"])

    def figure(self, name: str) -> Figure:
        """Draw one figure, such as "rmse", "ranks", or "score-" and any metric's name."""
        plots = sections.plots(self.study)
        if name not in plots:
            raise unknown("figure", name, plots)
        return plots[name].draw()

    def figures(self) -> dict[str, Figure]:
        """Draw every figure by name; of the scores, the deciding metric, accuracy and RPS."""
        plots = sections.plots(self.study)
        return {name: plot.draw() for name, plot in plots.items() if not plot.by_name_only}

    def to_html(self) -> str:
        """Give the report as one self-contained page."""
        from ordbench.report import page

        return page.render(self.study)

    def save_report(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, and the figures beside it. Give the page's path.

        A file there that ordbench did not write is left alone, and ordbench's gets another name.
        """
        from ordbench.report import page

        files, report = OwnFiles(Path(folder)), page.files(self.study)
        files.remove_report()
        return files.write(report)[PAGE]

    def __repr__(self) -> str:
        return terminal.summary(self.study, self.folder)

    def _repr_html_(self) -> str:
        from ordbench.report import page

        return page.notebook_view(self.study)


def read_results(dir: str | os.PathLike[str], study: int | None = None) -> Results:
    """Open the results stored in a folder.

    Parameters
    ----------
    dir : path
    study : int, optional
        The number of an earlier run in that folder, from 1. By default the latest.
    """
    folder = Path(dir).expanduser()
    with database.reading(folder) as stored:
        return Results(load_study(stored, study), folder)
