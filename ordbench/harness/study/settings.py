"""A study's settings, checked once, whether they come from flags, a file or keywords."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ordbench import validation as valid
from ordbench.data.options import SPLIT_OPTIONS, TableOptions
from ordbench.exceptions import UsageError
from ordbench.options import checks_of, option
from ordbench.validation import Check, Expected, number, require_all, whole, written

DEFAULT_SIZES = (200, 1000, 5000)
DEFAULT_SEEDS = 30
DEFAULT_TEST_SIZE = 2000
MAX_GRID = 10_000
FIT_SECONDS, IMPORT_SECONDS = 1800.0, 120.0  # the limits, unless --timeout is given
LEAST_IMPORT_SECONDS = 30.0  # a short --timeout is meant for fits, not for large libraries

COUNT, SHARE, POSITIVE = (
    written(whole(1)),
    written(number(0, 1, ends=False)),
    written(number(0, ends=False)),
)


def _grid(value: Any) -> dict[str, list[Any]]:
    grid = {
        key: list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        for key, values in (value.items() if isinstance(value, Mapping) else ())
    }
    if not grid or not all(grid.values()):
        raise Expected("a table with a list of values for each parameter")
    if math.prod(map(len, grid.values())) > MAX_GRID:
        raise Expected(f"at most {MAX_GRID:,} combinations")
    return grid


@dataclass(frozen=True)
class Tuning:
    """A search grid. With `method`, it defines a new, tuned method."""

    grid: dict[str, list[Any]] = option(_grid)
    method: str | None = option(valid.text)
    metric: str = option(valid.text, default="mae")
    folds: int = option(whole(2, 100), default=5)

    @classmethod
    def checked(cls, settings: Any, where: str) -> "Tuning":
        return cls(**require_all(settings, checks_of(cls), where, ["grid"]))


def _paths(value: Any) -> list[Path]:
    return [valid.path(each) for each in valid.several(value)]


def _names(value: Any) -> list[str]:
    """Accept a list, or text with commas between names such as `coef[2,0]`."""
    names = re.split(r",(?![^[]*\])", value) if isinstance(value, str) else value
    return [name.strip() for name in valid.list_of(valid.text)(names)]


def _sizes(value: Any) -> list[int]:
    return sorted(set(valid.list_of(written(whole(2)))(value)))


@dataclass(frozen=True)
class Study:
    """Each option is the flag, keyword and study-file key of the same name."""

    plugins: Sequence[Any] = option(
        valid.several,
        "SPEC",
        '"all", or comma-separated names or module:Class, with any parameters in brackets: '
        '"ovr[alpha=1],latent[n_features=[2,20]]".',
        "listed",
        default=(),
    )
    load: Sequence[Path] = option(
        _paths, "FILE.py", "Load plugins from a file.", "listed", is_path=True, default=()
    )
    data: Sequence[TableOptions] = option(
        valid.several, "FILE", "A table, or a folder of published splits.", "listed", default=()
    )
    metric: str = option(valid.text, "NAME", "The score that decides [rps].", default="rps")
    sizes: list[int] | None = option(
        _sizes, "N,N", "Training rows [200,1000,5000; a table whole].", "joined"
    )
    seeds: int | None = option(COUNT, "N", "The number of replicates [30].")
    first_seed: int = option(
        written(whole(0, 10**9)), "S", "The first replicate's seed [0].", default=0
    )
    test_size: int = option(
        written(whole(0)),
        "N",
        "Simulated test rows; 0 predicts nothing [2000].",
        default=DEFAULT_TEST_SIZE,
    )
    level: float = option(SHARE, "L", "The level of intervals and tests [0.95].", default=0.95)
    until_mcse: float | None = option(
        POSITIVE, "E", "Add replicates until the Monte Carlo error is at most E."
    )
    power: float | None = option(SHARE, "P", "Search for the sample size that has this power.")
    max_seeds: int = option(
        COUNT, "N", "The most replicates that those two give a cell [20000].", default=20_000
    )
    parameters: list[str] | None = option(
        _names, "A,B", "The parameters that those two look at.", "joined"
    )
    tune: Mapping[str, Tuning] | None = option(valid.mapping)
    trust: Sequence[str] = option(
        _names,
        "A,B",
        "Reuse these plugins' stored fits, though they cannot repeat them.",
        "joined",
        default=(),
    )
    jobs: int | None = option(written(whole(1, 1024)), "N", "Worker processes [all cores].")
    timeout: float | None = option(POSITIVE, "SECONDS", "The limit for one fit [1800].")
    scheduler: str | None = option(valid.text, "ADDRESS", "Run on this dask.distributed scheduler.")
    out: Path | None = option(
        valid.path, "DIR", "Store and resume results here [ordbench-results].", is_path=True
    )
    no_html: bool = option(
        valid.switch, "", "Do not write report.html and its figures.", default=False
    )
    splitting: dict[str, Any] = field(default_factory=dict)  # options for data set plugins

    @property
    def fit_seconds(self) -> float:
        return self.timeout or FIT_SECONDS

    @property
    def import_seconds(self) -> float:
        return max(self.timeout or IMPORT_SECONDS, LEAST_IMPORT_SECONDS)


STUDY, TABLE = checks_of(Study), checks_of(TableOptions)
SOURCE: dict[str, Check] = {
    "path": lambda value: value if hasattr(value, "iloc") else valid.path(value),
    "name": valid.text,
}


def make_study(settings: Mapping[str, Any]) -> Study:
    """Check settings. Those about tables apply to each table that does not set its own."""
    values = require_all(settings, STUDY | TABLE)
    shared = {key: values.pop(key) for key in TABLE if key in values}
    values["splitting"] = {key: shared[key] for key in SPLIT_OPTIONS if key in shared}
    if not values.get("data") and (unused := [key for key in shared if key not in SPLIT_OPTIONS]):
        raise UsageError(f"{unused[0]} describes a table; name the file with --data")
    values["data"] = [
        TableOptions(**shared | table_settings(i, source))
        for i, source in enumerate(values.get("data", []))
    ]
    values["tune"] = {
        name: Tuning.checked(each, f"tune.{name}.") for name, each in values.get("tune", {}).items()
    }
    values.setdefault("test_size", 0 if "power" in values else DEFAULT_TEST_SIZE)
    return Study(**values)


def table_settings(index: int, source: Any) -> dict[str, Any]:
    """Check one item of `data`: a path, a DataFrame, or a table of its own settings."""
    own = source if isinstance(source, Mapping) else {"path": source}
    return require_all(own, SOURCE | TABLE, f"data[{index}].", ["path"])
