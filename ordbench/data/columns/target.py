"""Turns the target column into ranks."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordbench._arrays import Array, Floats
from ordbench.data.cells import Cells, comparison_for, fold, number_text, text_cells, tidy
from ordbench.data.columns.labels import (
    NO_ANSWER,
    categories_in,
    leading_numbers,
    pasteable,
    truth_values,
)
from ordbench.data.columns.numbers import (
    Conventions,
    mostly_numbers,
    numbers_in,
    read_numbers,
    values_of,
)
from ordbench.data.options import TableOptions
from ordbench.data.table import MAX_CLASSES
from ordbench.exceptions import UsageError, listing

NUMBER = re.compile(r"-?\d+(\.\d+)?")
MAX_LABELS = 120  # more distinct words than this are not tried as a numbered scale


class Scale(NamedTuple):
    """A target that carries its own order: a number for each row, and any labels of numbers."""

    numbers: Floats
    labels: dict[str, str]


def scale_of(name: str, cells: Cells, options: TableOptions, file: Conventions) -> Scale | None:
    """Read the target as numbers, or as labels that start with them. None if its order is given."""
    if options.order and options.bins:
        raise UsageError("give --order or --bins, not both")
    if options.order or (cells.order is not None and not options.bins):
        return None
    reading = read_numbers(cells, file.decimal)
    is_numeric = mostly_numbers(reading)
    numbers = numbers_in(name, reading, file) if is_numeric else np.full(len(cells), np.nan)
    strays = ~np.isfinite(numbers)
    if not strays.any():
        return Scale(numbers, dict(cells.labels))
    if not options.bins and len(cells.distinct[0]) <= (MAX_LABELS if is_numeric else np.inf):
        names, codes = categories_in(cells)
        coded = {fold(label): code for code, label in cells.labels.items()}
        points = leading_numbers([coded.get(fold(each), each) for each in names])
        points = points or (truth_values(names) if len(names) == 2 else None)
        if points and len(set(points)) == len(names):
            labels = dict(zip(map(number_text, points), names, strict=True)) | dict(cells.labels)
            return Scale(np.array(points)[codes], labels)
        if not is_numeric:
            raise _order_needed(name, names)
    row = int(strays.argmax())
    raise UsageError(
        f'column "{name}" has "{cells.shown(row)}" in {file.place(row)}, where a number is needed; '
        f"correct that cell, leave such rows out with {pasteable('--missing', [cells.shown(row)])}"
        ", or list every label with --order"
    )


def rank_target(
    name: str,
    cells: Cells,
    scale: Scale | None,
    options: TableOptions,
    file: Conventions,
    people: Array,
) -> tuple[list[str], Array]:
    """Give the class names, lowest first, and each row's rank."""
    if scale is None:
        order = options.order or cells.order
        if not order:
            raise UsageError(
                f'column "{name}" has ordered categories, but Parquet keeps the order only of '
                "text; give it, lowest first, by rearranging this if need be: "
                + pasteable("--order", _naturally(categories_in(cells)[0]))
            )
        labels, ranks = [tidy(label) for label in order], _by_order(name, cells, order, file)
    elif options.bins:
        labels, ranks = _by_bins(name, scale.numbers, options.bins, people)
    else:
        labels, ranks = _by_value(name, scale, int(people.sum()))
    n_classes = np.count_nonzero(np.bincount(ranks))
    if n_classes < 2 or len(labels) > MAX_CLASSES:
        raise UsageError(
            f'column "{name}" must have from 2 to {MAX_CLASSES:,} classes, not {n_classes:,}'
        )
    return labels, ranks.astype(np.int64)


def label_values(labels: list[str]) -> list[Any]:
    """Give labels as numbers or as booleans if they all are such, and otherwise as they are."""
    if all(fold(label) in ("true", "false") for label in labels):
        return [fold(label) == "true" for label in labels]
    numbers = values_of(labels)
    if not all(NUMBER.fullmatch(label) for label in labels) or len(set(numbers)) < len(labels):
        return list(labels)
    return [int(x) for x in numbers] if all(x.is_integer() for x in numbers) else numbers


def notes_on(name: str, cells: Cells, labels: list[str], options: TableOptions) -> list[str]:
    """Warn of codes that were given to labels by the alphabet, as Stata's `encode` gives them."""
    words = len(labels) > 2 and all(label[:1].isalpha() for label in labels)
    if cells.labels and words and not options.order and labels == sorted(labels):
        return [f"The codes of {name} follow the alphabet; if that is not its order, give --order"]
    return []


def none_in_doubt(name: str, cells: Cells, is_target: bool) -> UsageError:
    """Make the error for a column of counts in which "None" could be zero."""
    values = _naturally(categories_in(cells)[0])
    answer = (
        pasteable("--order", ["None", *values]) if is_target else pasteable("--categorical", [name])
    )
    return UsageError(
        f'column "{name}" has "None" among its numbers ({listing(values, 5)}). If that is an '
        f"answer, add {answer}; if it is a missing value, add "
        + pasteable("--missing", [f"{name}:None"])
    )


def _naturally(labels: Sequence[str]) -> list[str]:
    """Sort with 2 before 10."""
    return sorted(labels, key=lambda label: re.sub(r"\d+", lambda n: n[0].zfill(20), label))


def _order_needed(name: str, labels: list[str]) -> UsageError:
    labels = _naturally(labels)
    unsure = [label for label in labels if NO_ANSWER.search(fold(label))]
    answers = [label for label in labels if label not in unsure]
    return UsageError(
        f'column "{name}" has text labels ({listing(labels)}); give their order, lowest first, '
        f"by rearranging this: {pasteable('--order', answers)}"
        + (f" {pasteable('--missing', unsure)}" if unsure else "")
    )


def _by_order(name: str, cells: Cells, order: Sequence[str], file: Conventions) -> Array:
    key = comparison_for(order)
    rank = {key(label): i for i, label in enumerate(order)}
    if len(rank) < len(order):
        raise UsageError(f"--order repeats a label: {listing(order)}")
    texts, codes = cells.distinct
    by_value = {value: i for i, value in enumerate(values_of(order))}
    values = read_numbers(text_cells(texts), file.decimal).values
    found = values.get(file.decimal or file.likely_decimal or ".", values["."]).tolist()
    labels = [cells.labels.get(fold(text), text) for text in texts]
    ranks = np.array(
        [
            rank.get(key(label), rank.get(key(text), by_value.get(value, -1)))
            for label, text, value in zip(labels, texts, found, strict=True)
        ]
    )[codes]
    if (ranks < 0).any():
        unlisted = [tidy(labels[i]) for i in pd.unique(codes[ranks < 0])]
        quoted = listing(f'"{label}"' for label in unlisted)
        raise UsageError(
            f'column "{name}" has labels that --order does not list: {quoted} (first in '
            f"{file.place(int(np.argmax(ranks < 0)))}); it lists {listing(order)}. Add them to it, "
            f"or leave their rows out with {pasteable('--missing', unlisted[:10])}"
        )
    return ranks


def _by_value(name: str, scale: Scale, n_people: int) -> tuple[list[str], Array]:
    ranks, values = pd.factorize(scale.numbers, sort=True)
    codes = [number_text(value) for value in values[: MAX_CLASSES + 1]]
    # Whole numbers such as incomes are continuous too, when few rows share each.
    is_continuous = (values % 1).any() or len(values) > max(20, min(100, n_people / 5))
    if is_continuous and not scale.labels.keys() >= set(codes):
        listed = f", or keep them with {pasteable('--order', codes)}" if len(values) <= 20 else ""
        raise UsageError(
            f'column "{name}" looks continuous, with {len(values):,} distinct values; cut it '
            f"into K classes of equal size with --bins K{listed}"
        )
    labels = [scale.labels.get(code, code) for code in codes]
    if len(set(labels)) < len(labels):  # two codes share a value label
        labels = [f"{code} {scale.labels.get(code, '')}".strip() for code in codes]
    return labels, ranks


def _by_bins(name: str, numbers: Floats, bins: int, people: Array) -> tuple[list[str], Array]:
    # The quantiles of the table with each row repeated for its people, found without repeating.
    order = np.argsort(numbers)
    ends = people[order].cumsum()
    places = np.arange(1, bins) / bins * (ends[-1] - 1)
    below, above = (
        numbers[order[ends.searchsorted(f(places), "right")]] for f in (np.floor, np.ceil)
    )
    edges = below + (above - below) * (places % 1)
    ranks = np.searchsorted(edges, numbers)
    n_filled = np.count_nonzero(np.bincount(ranks))
    if n_filled < bins:
        raise UsageError(
            f'column "{name}" has too many tied values for --bins {bins}: only {n_filled} '
            "classes would have rows"
        )
    digits = next(d for d in range(4, 18) if len({f"{x:.{d}g}" for x in edges}) == len(edges))
    shown = [number_text(float(f"{edge:.{digits}g}")) for edge in edges]
    return [*(f"up to {edge}" for edge in shown), f"above {shown[-1]}"], ranks
