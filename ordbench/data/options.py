"""What a user may say about one table. Importing this is cheap, since --help needs it."""

from dataclasses import dataclass
from typing import Any

from ordbench.options import option
from ordbench.validation import (
    list_of,
    mapping,
    number,
    one_of,
    require_all,
    text,
    whole,
    written,
)

NAMES = list_of(text)
SPLIT_OPTIONS = ("test_fraction",)  # those that also apply to data set plugins


def _splits(value: Any) -> list[dict[str, list[int]]]:
    rows = dict.fromkeys(("train", "test"), list_of(whole(0)))
    splits = enumerate(list_of(mapping)(value))
    return [require_all(split, rows, f"splits[{i}].", ["test"]) for i, split in splits]


@dataclass(frozen=True, eq=False)
class TableOptions:
    """Each option is the flag, keyword and study-file key of the same name."""

    path: Any  # or a DataFrame
    target: str = option(text, "COLUMN", "The column to predict.")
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
    group: str | None = option(text, "COLUMN", "Keep rows that share this value in one split.")
    test_fraction: float = option(
        written(number(0, 1, ends=False)), "SHARE", "The share held out [0.25].", default=0.25
    )
    sheet: str | None = option(text, "NAME", "The worksheet to read.")
    header_row: int | None = option(
        written(whole(1)), "N", "The row of column names, if it is not found."
    )
    decimal: str | None = option(
        one_of(".", ","), '"."|","', "The decimal mark, if the file is ambiguous."
    )
    dates: str | None = option(
        one_of("dmy", "mdy"), "dmy|mdy", "The order in dates, if the file is ambiguous."
    )
    splits: list[dict[str, list[int]]] | None = option(_splits)
