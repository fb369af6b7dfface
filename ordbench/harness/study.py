"""A study's settings, checked once, whether they come from flags, a file or keywords."""

import csv
import dataclasses
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError, unknown

DEFAULT_SIZES = (200, 1000, 5000)


@dataclass(frozen=True)
class Tuning:
    """A search grid given in a study. With `method`, it defines a new, tuned method."""

    grid: dict[str, list[Any]]
    method: str | None = None
    metric: str = "mae"
    folds: int = 5


@dataclass(frozen=True)
class Study:
    plugins: list[Any] = field(default_factory=list)
    load: list[Path] = field(default_factory=list)
    sizes: list[int] | None = None
    seeds: int = 30
    test_size: int = 2000
    test_fraction: float = 0.25
    data: list[TableOptions] = field(default_factory=list)
    tune: dict[str, Tuning] = field(default_factory=dict)
    timeout: float = 1800.0
    jobs: int | None = None
    scheduler: str | None = None
    out: Path | None = None
    no_html: bool = False


class _Bad(Exception):
    """Its argument says what the value should have been."""


def _whole(least: int, most: int = 10**12) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        if isinstance(value, str) and value.strip().replace("_", "").isdecimal():
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise _Bad(f"a whole number, {least} or more")
        if not least <= int(value) <= most:
            raise _Bad(f"{least} or more" if int(value) < least else f"at most {most:,}")
        return int(value)

    return check


def _between(low: float, high: float, what: str) -> Callable[[Any], float]:
    def check(value: Any) -> float:
        real = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if not real or not low < value < high:
            raise _Bad(what)
        return float(value)

    return check


def _one_of(*choices: Any) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if type(value) is not type(choices[0]) or value not in choices:
            raise _Bad(" or ".join(map(repr, choices)))
        return value

    return check


def _text(value: Any) -> str:
    if not isinstance(value, str | numbers.Real):
        raise _Bad("text")
    return str(value)


def _path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise _Bad("a path")
    return Path(value).expanduser()


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _list_of(check: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    def check_all(value: Any) -> list[Any]:
        if isinstance(value, str):
            value = [each.strip() for each in next(csv.reader([value], skipinitialspace=True))]
        items = list(value) if isinstance(value, Iterable) else [value]
        if not items:
            raise _Bad("a list that is not empty")
        return [check(item) for item in items]

    return check_all


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise _Bad("a table of keys and values")
    return dict(value)


def _grid(value: Any) -> dict[str, list[Any]]:
    grid = {
        key: list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        for key, values in (value.items() if isinstance(value, Mapping) else ())
    }
    if not grid or not all(grid.values()):
        raise _Bad("a table with a list of values for each parameter")
    if math.prod(map(len, grid.values())) > 10_000:
        raise _Bad("at most 10,000 combinations")
    return grid


Checks = dict[str, Callable[[Any], Any]]
STUDY: Checks = {
    "plugins": _several,
    "load": lambda value: [_path(each) for each in _several(value)],
    "sizes": lambda value: sorted(set(_list_of(_whole(2))(value))),
    "seeds": _whole(1),
    "test_size": _whole(1),
    "test_fraction": _between(0, 1, "between 0 and 1"),
    "data": _several,
    "tune": _mapping,
    "timeout": _between(0, math.inf, "a positive number of seconds"),
    "jobs": _whole(1, 1024),
    "scheduler": _text,
    "out": _path,
    "no_html": _one_of(True, False),
}
TABLE: Checks = {
    "target": _text,
    "order": _list_of(_text),
    "bins": _whole(2, 1000),
    "features": _list_of(_text),
    "drop": _list_of(_text),
    "categorical": _list_of(_text),
    "group": _text,
    "sheet": _text,
    "header_row": _whole(1),
    "decimal": _one_of(".", ","),
    "dates": _one_of("dmy", "mdy"),
    "splits": _list_of(_mapping),
}
SOURCE: Checks = {"path": lambda v: v if hasattr(v, "iloc") else _path(v), "name": _text}
SPLIT: Checks = {"train": _list_of(_whole(0)), "test": _list_of(_whole(0))}
TUNING: Checks = {"grid": _grid, "method": _text, "metric": _text, "folds": _whole(2, 100)}


def checked(
    settings: Any, checks: Checks, where: str = "", required: tuple[str, ...] = ()
) -> dict[str, Any]:
    """Convert each setting that is not None. An error names the key, as `where` + key."""
    if not isinstance(settings, Mapping):
        raise UsageError(f"{where.rstrip('.')} must be a table of keys and values")
    found = {}
    for given, value in settings.items():
        key = str(given).replace("-", "_")
        if key not in checks:
            raise unknown("setting", f"{where}{given}", [where + each for each in checks])
        try:
            if value is not None:
                found[key] = checks[key](value)
        except _Bad as should:
            raise UsageError(f"{where}{key} must be {should}, not {value!r:.80}") from None
    for key in required:
        if key not in found:
            raise UsageError(f"{where}{key} is missing")
    return found


def make_study(settings: Mapping[str, Any]) -> Study:
    """Check settings. Those about tables apply to each table that does not set its own."""
    values = checked(settings, STUDY | TABLE)
    shared = {key: values.pop(key) for key in TABLE if key in values}
    if shared and not values.get("data"):
        raise UsageError(f"{next(iter(shared))} describes a table; name the file with --data")
    values["data"] = [_table(i, each, shared) for i, each in enumerate(values.get("data", []))]
    values["tune"] = {
        name: Tuning(**checked(each, TUNING, f"tune.{name}.", ("grid",)))
        for name, each in values.get("tune", {}).items()
    }
    return Study(**values)


def _table(index: int, source: Any, shared: dict[str, Any]) -> TableOptions:
    own = source if isinstance(source, Mapping) else {"path": source}
    values = shared | checked(own, SOURCE | TABLE, f"data[{index}].", ("path",))
    if "target" not in values:
        raise UsageError("a table needs a target: name the column to predict with --target")
    splits = [
        checked(split, SPLIT, f"splits[{i}].", ("test",))
        for i, split in enumerate(values.get("splits", []))
    ]
    return dataclasses.replace(TableOptions(**values), splits=splits or None)
