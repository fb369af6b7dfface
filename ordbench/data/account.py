"""Words what was understood of a table, in a few lines however wide it is."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.data.columns.kinds import Column
from ordbench.data.table import are_counts
from ordbench.exceptions import listing
from ordbench.text import printable

MAX_NAMES = 12  # in one line
MAX_LENGTH = 60  # of a name or a label; survey questions run to paragraphs


def class_line(target: str, labels: Sequence[str], y: Array, weights: Floats | None) -> str:
    counted = weights if are_counts(weights) else None
    counts = np.bincount(y, counted, len(labels)).astype(np.int64)
    classes = [f"{_short(label)} ({count:,})" for label, count in zip(labels, counts, strict=True)]
    people = "" if counted is None else f", {counts.sum():,} people"
    return f"{len(y):,} rows{people}; {_short(target)}, lowest first: {listing(classes, 30)}"


def column_lines(columns: Iterable[Column]) -> list[str]:
    """Give a line for each way in which columns were treated."""
    treatments = {
        column.name: column.treatment
        for column in columns
        if not (column.name.startswith("unnamed") and column.treatment.endswith("empty"))
    }
    sizes = {each: int(m[1]) for each in treatments.values() if (m := re.match(r"(\d+) cat", each))}
    treated: dict[str, list[str]] = {}
    for name, treatment in treatments.items():
        if len(sizes) > 4 and treatment in sizes:
            treatment = f"{min(sizes.values())} to {max(sizes.values())} categories"
        treated.setdefault(treatment, []).append(_short(name))
    return [f"{listing(names, MAX_NAMES)}: {treatment}" for treatment, names in treated.items()]


def missing_lines(spellings: Mapping[str, Counter[str]]) -> list[str]:
    """Count each spelling that was taken as missing. `spellings` holds them by column."""
    columns: dict[str, Counter[str]] = {}
    for name, counts in spellings.items():
        for spelling, count in counts.items():
            columns.setdefault(spelling, Counter())[_short(name)] += count
    found = [
        (f'"{_short(spelling)}"' if spelling else "empty")
        + f" ({counts.total():,} in {listing(dict(counts.most_common()), 3)})"
        for spelling, counts in sorted(columns.items(), key=lambda pair: -pair[1].total())
    ]
    return [f"Taken as missing: {listing(found, 30)}"] if found else []


def _short(text: str) -> str:
    text = printable(text)
    return text if len(text) <= MAX_LENGTH else text[: MAX_LENGTH - 3] + "..."
