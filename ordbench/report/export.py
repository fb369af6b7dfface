"""What `ordbench report` prints."""

import dataclasses
from pathlib import Path
from typing import Any, Protocol

from ordbench.analysis.frames import Frame
from ordbench.analysis.ranks import ranking
from ordbench.analysis.scenarios import KEYS, decided_on, deciding_metric, scored_metrics
from ordbench.analysis.tables import table, table_names
from ordbench.exceptions import UsageError, unknown
from ordbench.report import terminal
from ordbench.report.design import paper
from ordbench.report.formats import FORMATS, as_csv, as_fitted_latex, as_text
from ordbench.report.grid import from_frame
from ordbench.report.ranks.tables import leaderboard
from ordbench.stored import StoredStudy

# `--metric` chooses these tables' one metric, where it picks rows from the others.
DECIDED = ("suggestion", "leaderboard")
OVERVIEW = {
    "recovery": "parameter truth bias bias_mcse rmse empirical_se model_se coverage coverage_mcse",
    "direction": "angle angle_mcse cutpoint_rmse cutpoint_rmse_mcse",
}


class Held(Protocol):
    """A study and its folder, as `ordbench.Results` holds them."""

    study: StoredStudy
    folder: Path | None


def export(results: Held, name: str | None, form: str, only: dict[str, Any]) -> str:
    """Give a table, narrowed to the values in `only`. With no name, give the whole report."""
    study, only = results.study, dict(only)
    whole = name is None and only.keys() <= {"metric"} and form in ("table", "html")
    if "metric" in only and (whole or name in DECIDED):
        study = decided_on(study, only.pop("metric"))
    if whole and form == "html":
        from ordbench.report import page

        return page.render(study)
    if whole:
        return _overview(study, results.folder)
    if name == "leaderboard":
        return _leaderboard(study, form, only)
    if name == "paper" and name in table_names(study):
        cells = {key: only[key] for key in KEYS if key in only}
        return paper.export(_with_cells(study, cells), form, only)
    if name == "predictions":
        study = _with_cells(study, {key: only[key] for key in KEYS if key in only})
    if name is None:
        about_scores = "scores" in table_names(study) and "parameter" not in only
        name = "scores" if about_scores else "recovery"
    found = narrowed(table(study, name), only)
    return as_csv(found) if form == "csv" else FORMATS[form](from_frame(found))


def narrowed(rows: Frame, only: dict[str, Any]) -> Frame:
    """Keep the rows that have the given values.

    A method may be either one of a pair, and a parameter may be given by its feature's name.
    """
    keep = rows.index.notna()
    for column, value in only.items():
        if column not in rows:
            raise UsageError(f"this table has no {column} column")
        second = {"method": "other", "parameter": "feature"}.get(column)
        searched = rows[[column, second] if second in rows else [column]]
        matches = (searched == value).any(axis=1).to_numpy()
        if not matches.any():
            raise unknown(column, value, filter(str, dict.fromkeys(searched.to_numpy().T.flat)))
        keep &= matches
    return rows[keep]


def _with_cells(study: StoredStudy, only: dict[str, Any]) -> StoredStudy:
    """Narrow the study itself, for a table whose columns depend on what is in it."""
    for key, value in only.items():
        if key not in KEYS:
            raise UsageError(f"this table has no {key} column")
        if not (cells := [cell for cell in study.cells if getattr(cell, key) == value]):
            raise unknown(key, value, dict.fromkeys(getattr(cell, key) for cell in study.cells))
        study = dataclasses.replace(study, cells=cells)
    return study


def _leaderboard(study: StoredStudy, form: str, only: dict[str, Any]) -> str:
    """Give means alone as CSV. For people, add their spread, the best, and the ranks."""
    table(study, "leaderboard")  # refuses a study that has none
    study = _with_cells(study, only)
    if form == "csv":
        return as_csv(table(study, "leaderboard"))
    grid = leaderboard(ranking(study, deciding_metric(study)))
    return as_fitted_latex(grid) if form == "latex" else FORMATS[form](grid)


def _overview(study: StoredStudy, folder: Path | None) -> str:
    names, parts = table_names(study), {}
    if "scores" in names:
        scores = table(study, "scores").drop(columns=["low", "high"])
        scores = scores[scores.metric.isin(scored_metrics(study)[:5])]
        parts["scores"] = scores.drop(columns=["bayes"] * bool(scores.bayes.isna().all()))
    for name in filter(names.__contains__, OVERVIEW):
        columns = ["dataset", "method", "n", *OVERVIEW[name].split(), "used", "attempted"]
        parts[name] = table(study, name)[columns]
    tables = [f"{name}\n{as_text(from_frame(rows))}" for name, rows in parts.items() if len(rows)]
    more = f"For every metric and column, use --table with: {', '.join(names)}\n"
    return "\n".join([terminal.summary(study, folder), *tables, more])
