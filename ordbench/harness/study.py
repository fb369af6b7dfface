"""A study's settings, checked once, whether they come from flags, a file or keywords."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError
from ordbench.options import checks_of
from ordbench.validation import (
    Check,
    Expected,
    list_of,
    mapping,
    number,
    path,
    require_all,
    several,
    switch,
    text,
    whole,
    written,
)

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


def _grid(value: Any) -> dict[str, list[Any]]:
    grid = {
        key: list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        for key, values in (value.items() if isinstance(value, Mapping) else ())
    }
    if not grid or not all(grid.values()):
        raise Expected("a table with a list of values for each parameter")
    if math.prod(map(len, grid.values())) > 10_000:
        raise Expected("at most 10,000 combinations")
    return grid


STUDY: dict[str, Check] = {
    "plugins": several,
    "load": lambda value: [path(each) for each in several(value)],
    "sizes": lambda value: sorted(set(list_of(written(whole(2)))(value))),
    "seeds": written(whole(1)),
    "test_size": written(whole(1)),
    "data": several,
    "tune": mapping,
    "timeout": written(number(0, ends=False)),
    "jobs": written(whole(1, 1024)),
    "scheduler": text,
    "out": path,
    "no_html": switch,
}
TABLE = checks_of(TableOptions)
SOURCE: dict[str, Check] = {"path": lambda v: v if hasattr(v, "iloc") else path(v), "name": text}
TUNING: dict[str, Check] = {"grid": _grid, "method": text, "metric": text, "folds": whole(2, 100)}
checked = require_all


def make_study(settings: Mapping[str, Any]) -> Study:
    """Check settings. Those about tables apply to each table that does not set its own."""
    values = checked(settings, STUDY | TABLE)
    shared = {key: values.pop(key) for key in TABLE if key in values}
    if "test_fraction" in shared:
        values["test_fraction"] = shared["test_fraction"]
    if shared.keys() - {"test_fraction"} and not values.get("data"):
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
    return TableOptions(**values)
