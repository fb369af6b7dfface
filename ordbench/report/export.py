"""What `ordbench report` prints."""

from typing import Any

import pandas as pd

from ordbench.exceptions import UsageError, unknown
from ordbench.report.findings import TITLES
from ordbench.report.formats import FORMATS, as_text
from ordbench.results import Results

OVERVIEW = {
    "recovery": "parameter truth bias bias_mcse rmse empirical_se model_se coverage coverage_mcse",
    "direction": "angle angle_mcse cutpoint_rmse cutpoint_rmse_mcse",
}


def narrowed(table: pd.DataFrame, only: dict[str, Any]) -> pd.DataFrame:
    """Keep the rows that have the given values. A method may be either one of a pair."""
    keep = pd.Series(True, table.index)
    for column, value in only.items():
        if column not in table:
            raise UsageError(f"this table has no {column} column")
        matches = table[column] == value
        if column == "method" and "other" in table:
            matches |= table["other"] == value
        if not matches.any():
            raise unknown(column, value, table[column].unique())
        keep &= matches
    return table[keep]


def export(results: Results, name: str | None, form: str, only: dict[str, Any]) -> str:
    if name is None and not only and form in ("table", "html"):
        return _overview(results) if form == "table" else results.to_html()
    return FORMATS[form](narrowed(results.table(name or "scores"), only))


def _overview(results: Results) -> str:
    scores = results.table("scores")
    parts = {"scores": scores[scores.metric.isin(TITLES)].dropna(axis=1, how="all")}
    for name, columns in OVERVIEW.items():
        if len(table := results.table_or_empty(name)):
            parts[name] = table[["dataset", "method", "n", *columns.split(), "used", "attempted"]]
    tables = [f"{name}\n{as_text(table)}" for name, table in parts.items()]
    more = f"For every metric and column, use --table with: {', '.join(results.tables)}\n"
    return "\n".join([*tables, repr(results), more])
