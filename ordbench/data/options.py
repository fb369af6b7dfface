"""What a user may say about one table."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class TableOptions:
    """Each field is the option, keyword and study-file key of the same name."""

    path: Any  # or a DataFrame
    target: str
    name: str | None = None
    order: list[str] | None = None
    bins: int | None = None
    features: list[str] | None = None
    drop: list[str] | None = None
    categorical: list[str] | None = None
    group: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    decimal: str | None = None  # "." or ","
    dates: str | None = None  # "dmy" or "mdy"
    splits: list[dict[str, list[int]]] | None = None
