"""What a user may say about one table. Importing this is cheap, since --help needs it."""

from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

from ordbench.options import option
from ordbench.validation import (
    Expected,
    list_of,
    mapping,
    number,
    one_of,
    path,
    require_all,
    switch,
    text,
    whole,
    written,
)

NAMES = list_of(text)
SPLIT_OPTIONS = ("test_fraction", "folds")  # those that also apply to data set plugins
# Those that also apply to a file of rows to predict.
NEW_ROWS_OPTIONS = (
    "missing",
    "not_missing",
    "sheet",
    "header_row",
    "no_header",
    "decimal",
    "dates",
)


def _splits(value: Any) -> list[dict[str, list[int]]]:
    rows = dict.fromkeys(("train", "test"), list_of(whole(0)))
    splits = enumerate(list_of(mapping)(value))
    return [require_all(split, rows, f"splits[{i}].", ["test"]) for i, split in splits]


def _words(value: Any) -> list[str] | dict[str, list[str]]:
    if isinstance(value, Mapping):
        return {text(column): NAMES(words) for column, words in value.items()}
    return NAMES(value)


def _folds(value: Any) -> Any:
    """Accept a number, a scikit-learn splitter, or pairs of training and test rows."""
    if hasattr(value, "get_n_splits"):
        return value
    if isinstance(value, Iterable) and not isinstance(value, str):
        pairs = list(value)
        if not pairs or not all(isinstance(pair, Sized) and len(pair) == 2 for pair in pairs):
            raise Expected("a number, a splitter, or pairs of training and test rows")
        return [[list_of(whole(0))(rows) for rows in pair] for pair in pairs]
    return written(whole(2, 1000))(value)


def _source(value: Any) -> Any:
    return value if hasattr(value, "iloc") else path(value)


@dataclass(frozen=True, eq=False)
class TableOptions:
    """Each option is the flag, keyword and study-file key of the same name."""

    path: Any  # of a file or a folder; or a DataFrame
    target: str | None = option(text, "COLUMN", "The column to predict.")
    name: str | None = None
    order: list[str] | None = option(NAMES, "A,B,C", "The target's labels, lowest first.")
    bins: int | None = option(
        written(whole(2, 1000)), "K", "Cut a continuous target into K equal classes."
    )
    features: list[str] | None = option(NAMES, "A,B", "Use these columns alone.", "joined")
    drop: list[str] | None = option(NAMES, "A,B", "Leave these columns out.", "joined")
    categorical: list[str] | None = option(
        NAMES, "A,B", "Treat these columns as categories.", "joined"
    )
    missing: list[str] | dict[str, list[str]] | None = option(
        _words, "WORDS", "Values that mean missing; COLUMN:WORD for one column.", "joined"
    )
    not_missing: list[str] | dict[str, list[str]] | None = option(
        _words, "WORDS", "Values that are real, though they look like missing ones.", "joined"
    )
    weights: str | None = option(text, "COLUMN", "The number of people in each row.")
    group: str | None = option(text, "COLUMN", "Keep rows that share this value in one split.")
    test_fraction: float = option(
        written(number(0, 1, ends=False)), "SHARE", "The share held out [0.25].", default=0.25
    )
    folds: Any = option(_folds, "K", "Cross-validate with K folds; --seeds repeats that.")
    time: str | None = option(text, "COLUMN", "Train on earlier rows, and test on later ones.")
    test_data: Any = option(_source, "FILE", "Test on this file's rows.", is_path=True)
    sheet: str | None = option(text, "NAME", "The worksheet to read.")
    header_row: int | None = option(
        written(whole(1)), "N", "The row of column names, if it is not found."
    )
    no_header: bool | None = option(switch, "", "There is no header; columns are named 1, 2, ...")
    decimal: str | None = option(
        one_of(".", ","), '"."|","', "The decimal mark, if the file is ambiguous."
    )
    dates: str | None = option(
        one_of("dmy", "mdy"), "dmy|mdy", "The order in dates, if the file is ambiguous."
    )
    splits: list[dict[str, list[int]]] | None = option(_splits)
