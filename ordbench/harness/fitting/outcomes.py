"""Turns what a fit raised or warned of into its status and its message."""

import traceback
import warnings
from collections.abc import Sequence

import numpy as np

from ordbench import status
from ordbench.exceptions import FitWarning, InvalidOutput, Skip, describe
from ordbench.harness.fitting.adapter import Fitted
from ordbench.harness.fitting.replicate import Replicate
from ordbench.harness.storage.codec import FitRow

MAX_TEXT = 20_000  # characters kept of a message, a traceback or the warnings

Names = tuple[Sequence[str] | None, Sequence[str] | None]  # of the columns, and of the classes


def storable(text: str) -> str:
    if len(text) > MAX_TEXT:
        text = f"{text[: MAX_TEXT // 2]} ... {text[-MAX_TEXT // 2 :]}"
    return text.encode(errors="replace").decode()


def row_of_error(error: BaseException) -> FitRow:
    if isinstance(error, Skip):
        return FitRow(status.SKIPPED, storable(str(error)))
    ending, why = status.ERROR, str(error) if isinstance(error, InvalidOutput) else describe(error)
    if isinstance(error, SystemExit):
        ending, why = status.CRASHED, f"the plugin exited, with status {error.code}"
    return FitRow(ending, storable(why), storable("".join(traceback.format_exception(error))))


def names_for(fitted: Fitted, rows: Replicate, form: str) -> Names:
    """Give the data's own names for what a model knows as positions and ranks."""
    model, columns = fitted.model, rows.column_names(form)
    # A model that wraps another may have changed the columns or the labels on the way.
    width = np.shape(getattr(model, "coef_", ()))[-1:]
    ranked = np.array_equal(getattr(model, "classes_", ()), fitted.present)
    direct = form != "frame" and width == (len(columns or ()),)
    return columns if direct else None, rows.data.labels if ranked else None


def with_warnings(row: FitRow, caught: list[warnings.WarningMessage], names: Names) -> FitRow:
    lines = {_line(each.message, names): each.category for each in caught}
    ending, message = row.status, row.message
    for line, category in lines.items():
        # By name, since statsmodels and others each have warnings of their own for these.
        kinds = " ".join(base.__name__ for base in category.__mro__)
        if "SeparationWarning" in kinds and ending in (status.OK, status.SEPARATED):
            ending, message = status.SEPARATED, line
        elif "ConvergenceWarning" in kinds and ending in status.COMPLETED:
            ending, message = status.NOT_CONVERGED, line
    message, everything = message or next(iter(lines)), "\n".join(lines)
    return row._replace(status=ending, message=storable(message), warnings=storable(everything))


def _line(warning: Warning | str, names: Names) -> str:
    columns, classes = names
    if not isinstance(warning, FitWarning):
        return describe(warning) if isinstance(warning, Warning) else warning
    return f"{type(warning).__name__}: {warning.worded(columns, classes)}"
