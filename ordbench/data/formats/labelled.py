"""Reads SPSS, Stata and SAS files, with their value labels and declared missing values.

One library reads all three, and describes them alike.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from ordbench.data.cells import Cells, fold, tidy
from ordbench.data.formats.frame import as_text, cells_of
from ordbench.data.formats.sheet import Layout, Sheet, require_width
from ordbench.exceptions import UsageError

PROGRAMS: dict[str, tuple[str, Any]] = {
    ".sav": ("SPSS", pyreadstat.read_sav),
    ".zsav": ("SPSS", pyreadstat.read_sav),
    ".por": ("SPSS", pyreadstat.read_por),
    ".dta": ("Stata", pyreadstat.read_dta),
    ".sas7bdat": ("SAS", pyreadstat.read_sas7bdat),
    ".xpt": ("SAS", pyreadstat.read_xport),
}


def read_labelled(path: Path, layout: Layout) -> Sheet:
    suffix = path.suffix.lower()
    program, read = PROGRAMS[suffix]
    options = {} if suffix in (".por", ".xpt") else {"user_missing": True}
    try:
        frame, about = read(str(path), **options)
        label_sets = _catalogue(path) if program == "SAS" else about.value_labels
    except Exception as error:  # a damaged file raises errors of many kinds
        raise UsageError(f"cannot read it as a {suffix} file of {program} ({error})") from error
    require_width(frame.shape[1])
    columns = [
        _cells(column, label_sets.get(about.variable_to_label.get(name), {}), about)
        for name, column in frame.items()
    ]
    return Sheet(list(frame.columns), columns, 1 + pd.RangeIndex(len(frame)).to_numpy())


def _catalogue(path: Path) -> dict[str, Any]:
    """Read the value labels that SAS keeps in a file of their own, beside the table."""
    for catalogue in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalogue.is_file():
            return pyreadstat.read_sas7bcat(str(catalogue))[1].value_labels
    return {}


def _cells(column: pd.Series, labels: dict[Any, str], about: Any) -> Cells:
    # Stata and SAS have the missing values .a to .z, which come as letters among the numbers.
    letters = {each: f".{each}" for each in about.missing_user_values.get(column.name, ())}
    if letters:
        column = column.map(lambda value: letters.get(value, value))
    declared = list(letters.values())
    for span in about.missing_ranges.get(column.name, ()):  # SPSS
        known = pd.Series([*column.dropna().unique(), *labels, span["lo"], span["hi"]])
        declared += list(known[known.between(span["lo"], span["hi"])])
    return replace(
        cells_of(column),
        labels={fold(as_text(letters.get(x, x))): tidy(label) for x, label in labels.items()},
        declared_missing=frozenset(fold(as_text(value)) for value in declared),
    )
