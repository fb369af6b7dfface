"""Takes in a DataFrame: the user's own, or one that a format's library has read."""

import datetime
import numbers
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordbench.data.cells import Cells, days, number_text, text_cells
from ordbench.data.formats.sheet import Sheet, require_width


def from_frame(frame: pd.DataFrame, first_row: int = 0) -> Sheet:
    """Take in the columns, after any level of the index that has a name of its own."""
    require_width(frame.shape[1])
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    index = [cells_of(pd.Series(frame.index.get_level_values(name))) for name in levels]
    columns = [replace(cells, kind="index") for cells in index]
    columns += [cells_of(column) for _, column in frame.items()]
    names = [str(name) for name in [*levels, *frame.columns]]
    return Sheet(names, columns, first_row + np.arange(len(frame)))


def cells_of(column: pd.Series) -> Cells:
    """Take in one column, of any type."""
    dtype, types = column.dtype, pd.api.types
    if isinstance(dtype, pd.CategoricalDtype):
        names = [as_text(category) for category in dtype.categories]
        places = column.cat.codes.to_numpy(int) % (len(names) + 1)
        order = names if dtype.ordered else None
        return text_cells([*names, ""], places, kind="category", order=order)
    if types.is_bool_dtype(dtype):
        return Cells(_strings(pa.array(column).cast(pa.string())))
    if types.is_integer_dtype(dtype) and column.abs().gt(2**53).any():  # too long for a float
        return Cells(_strings(column.astype("string")))
    if types.is_any_real_numeric_dtype(dtype):
        return Cells(numbers=column.to_numpy(np.float64, na_value=np.nan))
    if types.is_datetime64_any_dtype(dtype):
        return Cells(numbers=days(column), kind="date")
    if types.is_timedelta64_dtype(dtype):
        return Cells(numbers=column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan))
    if isinstance(dtype, pd.StringDtype) or types.infer_dtype(column) == "string":
        return Cells(_strings(column))
    values = column.astype(object).where(column.notna(), None).tolist()
    values = [x.total_seconds() if isinstance(x, datetime.timedelta) else x for x in values]
    stored = [_is_number(value) for value in values]
    texts = [None if v is None or s else as_text(v) for v, s in zip(values, stored, strict=True)]
    floats = np.array([float(v) if s else np.nan for v, s in zip(values, stored, strict=True)])
    if not any(texts):
        return Cells(numbers=floats)
    return Cells(pa.array(texts, pa.string()), floats if any(stored) else None)


def as_text(value: Any) -> str:
    """Write a value as a CSV file would hold it."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    return number_text(value) if _is_number(value) else str(value)


def _strings(values: Any) -> Any:
    array = pa.array(values).cast(pa.string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _is_number(value: Any) -> bool:
    kind = type(value)
    return kind is float or (
        kind not in (str, bool, complex)
        and isinstance(value, numbers.Number)
        and abs(value) < 2**53  # type: ignore[arg-type]
    )
