"""A table's cells as they were found, before anything is decided about them."""

import datetime
import numbers
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordbench._arrays import Array, Floats

MISSING = frozenset(
    {
        "",
        "-",
        "--",
        "–",
        "—",
        ".",
        "?",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "nat",
        "null",
        "none",
        "missing",
    }
    | {"<na>", "(null)", "(blank)", "\\n", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!"}
)


def fold(text: object) -> str:
    """Give the form in which names and labels are compared."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split()).casefold()


def number_text(value: float) -> str:
    return str(int(value)) if float(value).is_integer() else repr(float(value))


@dataclass(frozen=True)
class Cells:
    """One column. A cell is text, or a number that the file stored as one, or empty."""

    text: Any = None  # an Arrow string array, or None if no cell is text
    numbers: Floats | None = None  # NaN where the cell is not a stored number
    kind: str | None = None  # "date" (days since 1970) or "category", if the source says so
    order: list[str] | None = None  # an ordered Categorical's categories
    mark: str | None = None  # the decimal mark, if the numbers were read from text

    def take(self, rows: Array) -> "Cells":
        return replace(
            self,
            text=None if self.text is None else self.text.take(rows),
            numbers=None if self.numbers is None else self.numbers[rows],
        )

    @cached_property
    def encoded(self) -> tuple[Any, Array]:
        """The distinct texts, as an Arrow array, and each row's place among them."""
        encoded = self.text.fill_null("").dictionary_encode()
        return encoded.dictionary, encoded.indices.to_numpy()

    def distinct(self) -> tuple[list[str], Array]:
        """Give the distinct cells as text, and each row's place among them."""
        texts, codes = [""], np.zeros((), np.int64)
        if self.text is not None:
            texts, codes = self.encoded[0].to_pylist(), self.encoded[1]
        if self.numbers is None:
            return texts, codes
        places, values = pd.factorize(self.numbers)
        codes = np.where(places >= 0, places + len(texts), codes)
        texts = texts + [number_text(value) for value in values.tolist()]
        used, codes = _compact(codes, len(texts))
        return [texts[i] for i in used], codes

    def shown(self, row: int) -> str:
        texts, codes = self.take(np.array([row])).distinct()
        return texts[codes[0]].strip()[:60]


def _compact(codes: Array, size: int) -> tuple[list[int], Array]:
    used = np.bincount(codes, minlength=size) > 0
    return np.flatnonzero(used).tolist(), (used.cumsum() - 1)[codes]


def cells_of(column: pd.Series) -> Cells:
    """Take in a column of a DataFrame, a Parquet file or a worksheet."""
    dtype, types = column.dtype, pd.api.types
    if isinstance(dtype, pd.CategoricalDtype):
        names = [_as_text(category) for category in dtype.categories]
        text = pa.array([*names, None], pa.string()).take(
            column.cat.codes.to_numpy(int) % (len(names) + 1)
        )
        return Cells(text, kind="category", order=names if dtype.ordered else None)
    if types.is_bool_dtype(dtype):
        return Cells(_strings(pa.array(column).cast(pa.string())))
    if types.is_integer_dtype(dtype) and column.abs().gt(2**53).any():  # too long for a float
        return Cells(_strings(column.astype(str)))
    if types.is_any_real_numeric_dtype(dtype):
        return Cells(numbers=column.to_numpy(np.float64, na_value=np.nan))
    if types.is_datetime64_any_dtype(dtype):
        return Cells(numbers=days(column), kind="date")
    if types.is_timedelta64_dtype(dtype):
        return Cells(numbers=column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan))
    if isinstance(dtype, pd.StringDtype):
        return Cells(_strings(column))
    values = column.astype(object).where(column.notna(), None).tolist()
    stored = [_is_number(value) for value in values]
    texts = [None if v is None or s else _as_text(v) for v, s in zip(values, stored, strict=True)]
    floats = [float(v) if s else np.nan for v, s in zip(values, stored, strict=True)]
    return Cells(pa.array(texts, pa.string()), np.array(floats) if any(stored) else None)


def days(moments: Any) -> Floats:
    elapsed = pd.to_datetime(moments, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    return np.asarray(elapsed / pd.Timedelta(days=1), dtype=np.float64)


def _strings(values: Any) -> Any:
    array = pa.array(values)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _is_number(value: Any) -> bool:
    kind = type(value)
    return kind is float or (
        kind not in (str, bool, complex)
        and isinstance(value, numbers.Number)
        and abs(value) < 2**53  # type: ignore[arg-type]
    )


def _as_text(value: Any) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat()
    return number_text(value) if _is_number(value) else str(value)
