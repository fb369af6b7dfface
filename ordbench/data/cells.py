"""A table's cells as they were found, before anything is decided about them."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordbench._arrays import Array, Floats

# Spellings that mean "no value" unless the user says otherwise. "None" is often an answer.
MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "missing"}
    | {"<na>", "(null)", "(blank)", "\\n", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!"}
    | {"#ref!", "#name?", "#spill!", "#calc!"}
)


def tidy(text: object) -> str:
    """Put text on one line, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def fold(text: object) -> str:
    """Give the form in which names and labels are compared."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold().replace("’", "'")


def comparison_for(labels: Sequence[str]) -> Callable[[object], str]:
    """Give `fold`, or `tidy` if letter case is all that tells two of the labels apart."""
    return fold if len(set(map(fold, labels))) == len(labels) else tidy


def number_text(value: float) -> str:
    return str(int(value)) if float(value).is_integer() else repr(float(value))


@dataclass(frozen=True)
class Cells:
    """One column. A cell is text, or a number that the file stored as one, or empty.

    Attributes
    ----------
    text : Arrow string array, or None if no cell is text
    numbers : NaN where the cell is not a stored number, or None if none is
    kind : what the source declares. Dates are days since 1970.
    order : the categories, lowest first, if they are declared to be ordered. It is empty if the
        file says that they are but has not kept the order.
    labels : value labels, by the code as text
    declared_missing : the codes that the file declares missing, as text
    mark : the decimal mark, if `numbers` were read from text
    gap : how NaN in `numbers` was spelt, if they were read from text
    """

    text: Any = None
    numbers: Floats | None = None
    kind: Literal["date", "category", "index", "row names"] | None = None
    order: list[str] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    declared_missing: frozenset[str] = frozenset()
    mark: str | None = None
    gap: str = ""

    def __len__(self) -> int:
        return len(self.text if self.numbers is None else self.numbers)

    def take(self, rows: Array) -> "Cells":
        """Select rows by position."""
        return replace(
            self,
            text=None if self.text is None else self.text.take(rows),
            numbers=None if self.numbers is None else self.numbers[rows],
        )

    def emptied(self, rows: Array) -> "Cells":
        """Empty the cells that a mask marks."""
        if not rows.any():
            return self
        kept = pa.array(np.arange(len(rows)), mask=rows)
        return replace(
            self,
            text=None if self.text is None else self.text.take(kept),
            numbers=None if self.numbers is None else np.where(rows, np.nan, self.numbers),
        )

    def blank(self) -> Array:
        """Mark the cells in which nothing is written."""
        blank = np.full(len(self), not self.gap)
        if self.numbers is not None:
            blank &= np.isnan(self.numbers)
        if self.text is not None:
            bare = pc.utf8_trim_whitespace(self.text.fill_null(""))
            blank &= pc.equal(bare, "").to_numpy(zero_copy_only=False)
        return blank

    @cached_property
    def repeats(self) -> bool:
        """Whether texts repeat enough that it pays to read each distinct one only once."""
        return len(self.text[:2000].unique()) < 1000

    @cached_property
    def plain(self) -> Floats | None:
        """The texts as numbers, if all are written as a program writes them."""
        return plain_numbers(self.text)

    @cached_property
    def encoded(self) -> tuple[Any, Array]:
        """The distinct texts, as an Arrow array, and each row's place among them."""
        encoded = self.text.fill_null("").dictionary_encode()
        return encoded.dictionary, encoded.indices.to_numpy()

    @cached_property
    def distinct(self) -> tuple[list[str], Array]:
        """The distinct cells as text, with "" for an empty one, and each row's place among them."""
        texts, codes = [""], np.zeros((), np.int64)
        if self.text is not None:
            texts, codes = self.encoded[0].to_pylist(), self.encoded[1]
        if self.numbers is None:
            return texts, codes
        places, values = pd.factorize(self.numbers)
        codes = np.where(places >= 0, places + len(texts), codes)
        texts = texts + [number_text(value) for value in values.tolist()]
        used = np.bincount(codes, minlength=len(texts)) > 0
        return [texts[i] for i in np.flatnonzero(used)], (used.cumsum() - 1)[codes]

    def shown(self, row: int) -> str:
        """Give one cell, for a message."""
        return tidy(self.take(np.array([row])).distinct[0][0])[:60]


def text_cells(texts: list[str], places: Array | None = None, **declared: Any) -> Cells:
    """Make a column of texts, or of the text at each of `places`."""
    array = pa.array([text or None for text in texts], pa.string())
    return Cells(array if places is None else array.take(places), **declared)


def plain_numbers(text: Any) -> Floats | None:
    """Cast an Arrow string array to floats, or give None if any text resists."""
    try:
        text[:50].cast(pa.float64())  # a failure costs time for every bad cell
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def days(moments: Any) -> Floats:
    """Count days since 1970."""
    elapsed = pd.to_datetime(moments, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    return np.asarray(elapsed / pd.Timedelta(days=1), dtype=np.float64)
