"""Gives each column the role that the options name, and reads weights, groups and times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ordbench._arrays import Array, Floats
from ordbench.data.cells import Cells, fold
from ordbench.data.columns.dates import read_clock
from ordbench.data.columns.kinds import by_row, understand
from ordbench.data.columns.labels import categories_in
from ordbench.data.columns.missing import MissingRule, empty_missing, words_by_column
from ordbench.data.columns.numbers import Conventions, numbers_in, read_numbers, values_of
from ordbench.data.columns.periods import looks_like_period, read_periods
from ordbench.data.formats.sheet import Sheet
from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError, unknown


@dataclass(frozen=True)
class Roles:
    """Columns by position."""

    target: int
    weights: int | None
    group: int | None
    time: int | None
    features: list[int]  # to be understood; some may yet be left out
    listed: bool  # whether the features were named one by one
    wanted: set[int]  # features that no rule may leave out
    categorical: set[int]
    unused: dict[int, str]  # with the reason, for the account
    dropped: list[int]  # left out by --drop or --features, and not named in --categorical
    missing: list[MissingRule]


def assign(sheet: Sheet, options: TableOptions, prepared: bool) -> Roles:
    """Find the columns that the options name. With no target named, it is the last."""

    def find(names: Sequence[str | None] | None, option: str) -> list[int]:
        return [_position(sheet, name, option) for name in names or () if name is not None]

    [target] = find([options.target or sheet.names[-1]], "--target")
    weights, group, time = (
        find([getattr(options, each)], f"--{each}") for each in ("weights", "group", "time")
    )
    listed, categorical = (
        find(options.features, "--features"),
        find(options.categorical, "--categorical"),
    )
    if target in listed + weights + group + time:
        raise UsageError(
            f'the target "{sheet.names[target]}" cannot be a feature, the weights, the group or '
            "the time"
        )
    others = [j for j in range(len(sheet.names)) if j != target]
    unused = {j: "left out: not in --features" for j in others if listed and j not in listed}
    unused |= dict.fromkeys(find(options.drop, "--drop"), "left out: --drop")
    named = {
        j: "left out: they only name the rows"
        for j in others
        if sheet.columns[j].kind == "row names"
    }
    named |= dict.fromkeys(weights, "the weights") | dict.fromkeys(time, "orders the rows in time")
    named |= dict.fromkeys(group, "keeps its rows together")
    unused |= {j: why for j, why in named.items() if j not in listed}
    unused.pop(target, None)
    features = [j for j in others if j not in unused]
    plain = [j for j in features if prepared and sheet.columns[j].kind != "index"]
    return Roles(
        target,
        weights=weights[0] if weights else None,
        group=group[0] if group else None,
        time=time[0] if time else None,
        features=features,
        listed=prepared or bool(listed),
        wanted={*listed, *categorical, *plain},
        categorical=set(categorical),
        unused=unused,
        dropped=[j for j in unused if j not in named and j not in categorical],
        missing=_missing_rules(sheet, options, target),
    )


def has_split_rule(options: TableOptions) -> bool:
    """Tell whether the user has said which rows may be on opposite sides of a split."""
    said = (options.group, options.time, options.splits)
    return any(said) or not isinstance(options.folds, int | None)


def weights_in(sheet: Sheet, j: int | None, decimal: str | None) -> Floats | None:
    if j is None:
        return None
    name, reading = sheet.names[j], read_numbers(_present(sheet, j, "weights"), decimal)
    weights = numbers_in(name, reading, Conventions(sheet.place, decimal, None, sheet.delimiter))
    if (wrong := ~((weights >= 0) & (weights < 2**53))).any():
        row = int(wrong.argmax())
        raise UsageError(
            f'the weights column "{name}" has "{reading.cells.shown(row)}" in {sheet.place(row)}, '
            "where a number of 0 or more is needed"
        )
    return weights


def groups_in(sheet: Sheet, j: int | None, folds: Any) -> Array | None:
    """Number groups as they first appear, so that how they are spelt cannot matter.

    For a scikit-learn splitter they are sorted, so that it splits as it would on the user's column.
    """
    if j is None:
        return None
    names, codes = categories_in(_present(sheet, j, "group"))
    if hasattr(folds, "get_n_splits"):
        groups = np.argsort(np.argsort(values_of(names), kind="stable"))[codes]
    else:
        groups = pd.factorize(codes)[0]
    if not groups.any():
        raise UsageError(f'the group column "{sheet.names[j]}" has one value')
    return groups


def times_in(sheet: Sheet, j: int | None, file: Conventions) -> Floats | None:
    """Read dates, numbers, times of day, periods such as 2024Q1, or ordered categories."""
    if j is None:
        return None
    name, cells = sheet.names[j], _present(sheet, j, "time")
    first = cells.shown(0)
    if cells.order or looks_like_period(first) or np.isfinite(read_clock([first])[0]):
        names, codes = categories_in(cells)
        if cells.order:
            rank = {fold(label): i for i, label in enumerate(cells.order)}
            return by_row([rank[fold(each)] for each in names], codes)
        if periods := read_periods(name, names):
            return by_row(periods, codes)
        if np.isfinite(seconds := read_clock(names)).all():
            return by_row(seconds, codes)
    column = understand(name, cells, read_numbers(cells, file.decimal), file, wanted=True)
    if column.feature is None or column.feature.kind not in ("number", "date"):
        raise UsageError(
            f'the time column "{name}" must hold dates or numbers that vary, but starts with '
            f'"{cells.shown(0)}"'
        )
    return column.values


def _present(sheet: Sheet, j: int, role: str) -> Cells:
    """Give a column that may have no gaps. --missing does not apply: 99 is a count like others."""
    cells = empty_missing(sheet.columns[j], MissingRule()).cells
    if (gaps := replace(cells, gap="").blank()).any():
        where = sheet.place(int(gaps.argmax()))
        raise UsageError(f'the {role} column "{sheet.names[j]}" is empty in {where}')
    return cells


def _position(sheet: Sheet, name: str, option: str) -> int:
    if (j := sheet.find(name)) is not None:
        return j
    if sheet.find(f"{name} (2)") is not None:
        raise UsageError(
            f'more than one column is called "{name}", so they are numbered; choose one, as in '
            f'{option} "{name} (1)"'
        )
    raise unknown("column", name, sheet.names, f" in {option}")


def _missing_rules(sheet: Sheet, options: TableOptions, target: int) -> list[MissingRule]:
    """Give each column its missing words. What is said of one outranks what is said of all."""
    missing = words_by_column(options.missing, sheet.names, "--missing")
    answers = words_by_column(options.not_missing, sheet.names, "--not-missing")
    rules = []
    for j, name in enumerate(map(fold, sheet.names)):
        own = missing.get(name, set())
        real = answers[None] | answers.get(name, set())
        if j == target:
            declared = set(map(fold, sheet.columns[j].order or ())) - missing[None]
            real |= set(map(fold, options.order or ())) or declared
        rules.append(MissingRule(frozenset(missing[None] | own), frozenset(real - own)))
    return rules
