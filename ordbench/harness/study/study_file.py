"""Reads and writes study files. Paths in one are relative to the file itself."""

import dataclasses
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError
from ordbench.harness.study.settings import STUDY, TABLE, Study, table_settings
from ordbench.options import options_of
from ordbench.validation import require_all

RESOLVED = "study.resolved.toml"
FROM_PYTHON = "<given in Python>"
HOW_IT_RAN = ("jobs", "scheduler", "trust")  # no part of the study itself
PATHS = [
    "path",
    *(
        name
        for name, each in (options_of(Study) | options_of(TableOptions)).items()
        if each.is_path
    ),
]


def read_study_file(path: Path, overrides: dict[str, Any]) -> dict[str, Any]:
    """Give a file's settings, with any overrides that are not None put over them."""
    try:
        settings = located(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except OSError as error:
        raise UsageError(f"cannot read the study file {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    overrides = require_all(overrides, STUDY | TABLE)
    tables = [
        {key: value for key, value in table.items() if key not in overrides}
        for table in settings["data"]
    ]
    return settings | {"data": tables} | overrides


def located(written: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Check settings that were written down in a folder, and find their paths from there."""
    if FROM_PYTHON in repr(written):
        raise UsageError(
            "this study was given objects in Python, which a file cannot hold; "
            "repeat it with the same call to ordbench.run"
        )

    def locate(value: Any) -> Any:
        return [folder / each for each in value] if isinstance(value, list) else folder / value

    def with_paths(settings: dict[str, Any]) -> dict[str, Any]:
        return settings | {key: locate(settings[key]) for key in PATHS if key in settings}

    settings = with_paths(require_all(written, STUDY | TABLE))
    tables = enumerate(settings.get("data", []))
    return settings | {"data": [with_paths(table_settings(*table)) for table in tables]}


def written_settings(study: Study) -> dict[str, Any]:
    """Spell out a study in the plain values of a study file in its `out` folder."""
    settings = {name: getattr(study, name) for name in STUDY if name not in HOW_IT_RAN}

    def relative(path: Path) -> str:
        if study.out is None:
            return str(path)
        real = path.parent.resolve() / path.name  # a link's own name names its data set
        if real.drive != study.out.resolve().drive:  # no relative path joins two drives
            return real.as_posix()
        return Path(os.path.relpath(real, study.out.resolve())).as_posix()

    return _plain(settings | study.splitting, relative)


def _plain(value: Any, relative: Callable[[Path], str]) -> Any:
    if isinstance(value, Path):
        return relative(value)
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        plain = {key: _plain(each, relative) for key, each in value.items() if each is not None}
        return {key: each for key, each in plain.items() if each not in ([], {})}
    if isinstance(value, list | tuple):
        return [_plain(each, relative) for each in value]
    if getattr(value, "ndim", None) == 0:  # a NumPy scalar
        value = value.item()
    return value if isinstance(value, str | int | float) else FROM_PYTHON


def study_text(settings: dict[str, Any]) -> str:
    """Format written settings as a study file."""
    return f"# Repeat this study with: ordbench run {RESOLVED}\n{tomli_w.dumps(settings)}"
