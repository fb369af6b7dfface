"""Turns the target column into ranks."""

import csv
import io
import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ordbench._arrays import Array, Floats
from ordbench.data.cells import MISSING, Cells, fold, number_text
from ordbench.data.columns import BOOLEANS, Conventions, numbers_in
from ordbench.data.numbers import read_numbers
from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError, listing


def labelled_rows(cells: Cells, order: Sequence[str] | None) -> Array:
    """Mark the rows that have a target. A label named in the order is never missing."""
    if cells.text is None:
        return read_numbers(cells).present
    missing = MISSING - {fold(label) for label in order or cells.order or ()} | {""}
    texts, codes = cells.distinct()
    return np.array([fold(text) not in missing for text in texts], bool)[codes]


def rank_target(
    name: str, cells: Cells, options: TableOptions, file: Conventions
) -> tuple[list[str], Array]:
    """Give the class names, lowest first, and each row's rank."""
    order = options.order or cells.order
    if order and options.bins:
        raise UsageError("give --order or --bins, not both")
    if order:
        return list(order), _by_order(name, cells, order, file)
    reading = read_numbers(cells, file.decimal)
    numbers = numbers_in(name, reading, file)
    if numbers is None and not options.bins:
        return _by_words(name, cells)
    strays = reading.present if numbers is None else ~np.isfinite(numbers)
    if numbers is None or strays.any():
        row = int(strays.argmax())
        raise UsageError(
            f'column "{name}" has "{cells.shown(row)}" in row {file.rows[row]}, where a number '
            "is needed; correct that cell, or list every label with --order"
        )
    return _by_bins(name, numbers, options.bins) if options.bins else _by_value(name, numbers)


def _pasteable(labels: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(labels[:50])
    return f"--order {shlex.quote(line.getvalue())}"


def _by_words(name: str, cells: Cells) -> tuple[list[str], Array]:
    texts, codes = cells.distinct()
    found = {fold(text): " ".join(text.split()) for text in reversed(texts)}
    labels = sorted(found.values())
    if len(found) == 2 and {BOOLEANS.get(label) for label in found} == {0.0, 1.0}:
        ranks = np.array([BOOLEANS[fold(text)] for text in texts], np.int64)[codes]
        return [found[label] for label in sorted(found, key=BOOLEANS.__getitem__)], ranks
    raise UsageError(
        f'column "{name}" has text labels ({listing(labels)}); give their order, lowest first, '
        f"by rearranging this: {_pasteable(labels)}"
    )


def _by_order(name: str, cells: Cells, order: Sequence[str], file: Conventions) -> Array:
    # Letter case is ignored, unless it is all that tells two listed labels apart.
    key = fold if len(set(map(fold, order))) == len(order) else str.strip
    rank = {key(label): i for i, label in enumerate(order)}
    if len(rank) < len(order):
        raise UsageError(f"--order repeats a label: {listing(order)}")
    texts, codes = cells.distinct()
    listed = read_numbers(Cells(pa.array(order))).values["."].tolist()
    by_value = {value: i for i, value in enumerate(listed)}
    values = read_numbers(Cells(pa.array(texts)), file.decimal).values
    found = values.get(file.decimal or file.likely_decimal or ".", values["."]).tolist()
    ranks = np.array(
        [rank.get(key(text), by_value.get(x, -1)) for text, x in zip(texts, found, strict=True)]
    )
    if (ranks < 0).any():
        unlisted = [f'"{texts[i].strip()}"' for i in np.flatnonzero(ranks < 0)]
        raise UsageError(
            f'column "{name}" has labels that --order does not list: {listing(unlisted)} (first '
            f"in row {file.rows[np.argmax(ranks[codes] < 0)]}); it lists {listing(order)}"
        )
    return ranks[codes]


def _by_value(name: str, numbers: Floats) -> tuple[list[str], Array]:
    ranks, values = pd.factorize(numbers, sort=True)
    # Whole numbers such as incomes are continuous too, when few rows share each.
    if (values % 1).any() or len(values) > max(20, min(100, len(numbers) / 5)):
        labels = [number_text(value) for value in values[:21]]
        listed = f", or keep them with {_pasteable(labels)}" if len(values) <= 20 else ""
        raise UsageError(
            f'column "{name}" looks continuous, with {len(values):,} distinct values; cut it '
            f"into K classes of equal size with --bins K{listed}"
        )
    return [number_text(value) for value in values], ranks


def _by_bins(name: str, numbers: Floats, bins: int) -> tuple[list[str], Array]:
    edges = np.quantile(numbers, np.arange(1, bins) / bins)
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
