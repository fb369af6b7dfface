"""Checks on parameters, shared by estimators, plugins and a study's settings.

A check takes a value and returns it in its plain form, or raises `Expected`.

Examples
--------
>>> require("n_classes", 5, whole(2, 1000))
5
>>> require("share", 2, number(0, 1))
Traceback (most recent call last):
ordbench.exceptions.UsageError: share must be a number from 0 to 1, not 2
"""

import contextlib
import csv
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ordbench.exceptions import UsageError, unknown

Check = Callable[[Any], Any]


class Expected(Exception):
    """A value failed a check. The argument says what it should have been."""


def require(name: str, value: Any, check: Check) -> Any:
    """Return the checked value, or raise an error that names the parameter."""
    try:
        return check(value)
    except Expected as expected:
        raise UsageError(f"{name} must be {expected}, not {value!r:.80}") from None


def require_all(
    settings: Any, checks: Mapping[str, Check], where: str = "", required: Iterable[str] = ()
) -> dict[str, Any]:
    """Check each setting that is not None. An error names its key, after `where`."""
    if not isinstance(settings, Mapping):
        raise UsageError(f"{where.rstrip('.')} must be a table of keys and values")
    found = {}
    for given, value in settings.items():
        key = str(given).replace("-", "_")
        if key not in checks:
            raise unknown("setting", f"{where}{given}", [where + each for each in checks])
        if value is not None:
            found[key] = require(where + key, value, checks[key])
    for key in required:
        if key not in found:
            raise UsageError(f"{where}{key} is missing")
    return found


def satisfying(condition: Callable[[Any], Any], expected: str) -> Check:
    """Accept whatever meets the condition, as it is."""

    def check(value: Any) -> Any:
        if not condition(value):
            raise Expected(expected)
        return value

    return check


def whole(least: int, most: int = 10**12) -> Check:
    """Accept a whole number in a closed range."""

    def check(value: Any) -> int:
        if type(value) is not int and (
            isinstance(value, bool) or not isinstance(value, numbers.Integral)
        ):
            raise Expected(f"a whole number, {least} or more")
        if not least <= int(value) <= most:
            raise Expected(f"{least} or more" if int(value) < least else f"at most {most:,}")
        return int(value)

    return check


def number(low: float = -math.inf, high: float = math.inf, *, ends: bool = True) -> Check:
    """Accept a finite number in a range, which includes its ends unless `ends` is False."""
    if high < math.inf:
        expected = f"from {low:,} to {high:,}" if ends else f"between {low:,} and {high:,}"
    else:
        expected = "that is finite" if low == -math.inf else f"above {low:,}"
        expected = f"of {low:,} or more" if ends and low > -math.inf else expected

    def check(value: Any) -> float:
        real = type(value) is float or (
            isinstance(value, numbers.Real) and not isinstance(value, bool)
        )
        if not real or not (
            low < value < high or (ends and value in (low, high) and math.isfinite(value))
        ):
            raise Expected(f"a number {expected}")
        return float(value)

    return check


def one_of(*choices: str) -> Check:
    """Accept one of some words."""
    expected = " or ".join(map(repr, choices)) if len(choices) < 3 else ", ".join(choices)
    return satisfying(
        lambda value: isinstance(value, str) and value in choices,
        expected if len(choices) < 3 else f"one of {expected}",
    )


def switch(value: Any) -> bool:
    """Accept True or False, also as NumPy holds them."""
    if type(value).__name__ != "bool":
        raise Expected("True or False")
    return bool(value)


def text(value: Any) -> str:
    """Accept text, or a number that stands for it, such as a column's name."""
    if not isinstance(value, str | numbers.Real):
        raise Expected("text")
    return str(value)


def path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise Expected("a path")
    return Path(value).expanduser()


def mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise Expected("a table of keys and values")
    return dict(value)


def several(value: Any) -> list[Any]:
    """Accept a list, or one thing that stands for a list of itself."""
    return list(value) if isinstance(value, list | tuple) else [value]


def list_of(check: Check) -> Check:
    """Accept a list, one item, or comma-separated text."""

    def check_all(value: Any) -> list[Any]:
        if isinstance(value, str):
            value = [each.strip() for each in next(csv.reader([value], skipinitialspace=True))]
        items = list(value) if isinstance(value, Iterable) else [value]
        if not items:
            raise Expected("a list that is not empty")
        return [check(item) for item in items]

    return check_all


def written(check: Check) -> Check:
    """Also accept a number written as text, as the command line gives it."""

    def parse(value: Any) -> Any:
        for kind in (int, float):
            with contextlib.suppress(ValueError):
                value = kind(value) if isinstance(value, str) else value
        return check(value)

    return parse
