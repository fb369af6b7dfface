"""Reads and writes study files. Paths in one are relative to the file itself."""

import dataclasses
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from ordbench.exceptions import UsageError
from ordbench.harness.study import SOURCE, STUDY, TABLE, Study, checked

RESOLVED = "study.resolved.toml"
FROM_PYTHON = "<given in Python>"


def read_study_file(path: Path, overrides: dict[str, Any]) -> dict[str, Any]:
    """Give a file's settings, with any overrides that are not None put over them."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if FROM_PYTHON in text:
            raise UsageError(
                "this study was given objects in Python, which a file cannot hold; "
                "repeat it with the same call to ordbench.run"
            )
        settings = checked(tomllib.loads(text), STUDY | TABLE)
        overrides = checked(overrides, STUDY | TABLE)
        tables = []
        for i, table in enumerate(settings.get("data", [])):
            own = table if isinstance(table, dict) else {"path": table}
            own = checked(own, SOURCE | TABLE, f"data[{i}].", ("path",))
            own["path"] = path.parent / own["path"]
            tables.append({key: value for key, value in own.items() if key not in overrides})
    except OSError as error:
        raise UsageError(f"cannot read the study file {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    settings |= {"data": tables, "load": [path.parent / file for file in settings.get("load", [])]}
    if "out" in settings:
        settings["out"] = path.parent / settings["out"]
    return settings | overrides


def resolved_settings(study: Study, specs: list[str]) -> dict[str, Any]:
    """Spell out a study in plain values, with every plugin named in `specs`."""
    settings = {item.name: getattr(study, item.name) for item in dataclasses.fields(study)}
    settings |= {"plugins": specs, "jobs": None, "scheduler": None}  # how it ran is no part of it

    def locate(path: Path) -> str:
        if study.out is None:
            return str(path)
        return Path(os.path.relpath(path.resolve(), study.out.resolve())).as_posix()

    return _plain(settings, locate)


def _plain(value: Any, locate: Callable[[Path], str]) -> Any:
    if isinstance(value, Path):
        return locate(value)
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        plain = {key: _plain(each, locate) for key, each in value.items() if each is not None}
        return {key: each for key, each in plain.items() if each not in ([], {})}
    if isinstance(value, list | tuple):
        return [_plain(each, locate) for each in value]
    if getattr(value, "ndim", None) == 0:  # a NumPy scalar
        value = value.item()
    return value if isinstance(value, str | int | float) else FROM_PYTHON


def study_text(settings: dict[str, Any]) -> str:
    """Format resolved settings as a study file."""
    return f"# Repeat this study with: ordbench run {RESOLVED}\n{tomli_w.dumps(settings)}"
