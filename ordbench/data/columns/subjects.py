"""Finds a column that names subjects with several rows each, whom a model could recognise."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordbench._arrays import Array
from ordbench.data.columns.kinds import Column
from ordbench.data.columns.labels import pasteable
from ordbench.exceptions import UsageError

NUMBERED = r"[\W_]?(id|no|nr|num|number|code)"
PERSON_NAME = re.compile(
    rf"((patient|subject|u?subj|participant|respondent|person|user|pid|mrn|id)({NUMBERED})?"
    rf"|(case|pat|pt|hh|household|study){NUMBERED}|[er]id|seqn)\.?",
    re.I,
)
OTHER_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uid|uuid)|id[\W_].*)|.*[a-z]I[Dd]")
TIME_NAME = re.compile(r"(^|[\W_])(year|yr|quarter|month|week|day|date|time|hour)s?($|[\W_])", re.I)
SERIAL = re.compile(r"(\D*)\d+")  # P001, site-12
MIN_SUBJECTS = 10  # in a column whose name says nothing
MIN_Z = 5  # every column is tested, so chance must be ruled out firmly


def refuse_repeated_subjects(
    candidates: Sequence[Column],
    dropped: Sequence[Column],
    features: Sequence[Column],
    y: Array,
    rows: Array,
) -> None:
    """Stop if a column names subjects whose rows share their class. Only `rows` are looked at."""
    dropped_names = {each.name for each in dropped}
    found = []
    for column in filter(_has_codes, [*candidates, *dropped]):
        values = column.with_nan()
        if (values[:100] % 1 > 0).any():
            continue
        known = rows[~np.isnan(values[rows])]
        subjects, distinct = pd.factorize(values[known], sort=True)
        if len(distinct) < 4 or len(known) < 1.25 * len(distinct) or (distinct % 1).any():
            continue
        shared = _share_between(subjects, y[known])
        if PERSON_NAME.fullmatch(column.name):
            evidence = 3 * (shared > 0.3)
        elif OTHER_ID_NAME.fullmatch(column.name):  # region_id may be a fair feature
            evidence = 2 * (shared > 0.5 and len(distinct) >= 6)
        else:
            evidence = int(shared > 0.5 and _are_subjects(column, subjects, y[known], shared))
            if evidence and column.name in dropped_names:  # a feature must tell them apart instead
                others = (each.with_nan()[known] for each in filter(_has_codes, features))
                evidence = int(
                    any(_share_between(subjects, np.nan_to_num(x)) > 0.5 for x in others)
                )
        if evidence:
            found.append((-evidence, -round(shared, 1), len(distinct), len(known), column.name))
    if found:
        # Of nested columns, the one with fewest values keeps the others' rows together too.
        *_, n_subjects, n_rows, name = min(found)
        raise UsageError(
            f'column "{name}" has {n_subjects:,} values in {n_rows:,} rows, and rows that share '
            "one tend to share their class, so a model could score well by recognising them, "
            f"even without that column. Keep them together with {pasteable('--group', [name])}; "
            "or, to predict further rows of the same ones, add "
            + pasteable("--categorical", [name])
        )


def _has_codes(column: Column) -> bool:
    return column.values is not None and column.values.dtype != object


def _are_subjects(column: Column, subjects: Array, y: Array, shared: float) -> bool:
    """Tell subjects by their values alone. `subjects` numbers the values in their order."""
    sizes, feature = np.bincount(subjects), column.feature
    kind = feature.kind if feature else "category"
    if len(sizes) < MIN_SUBJECTS or kind in ("date", "time") or TIME_NAME.search(column.name):
        return False
    repeats = len(y) - len(sizes)
    by_chance = repeats * (1 - np.bincount(y).max() / len(y)) < 10  # nearly all share one class
    if by_chance or shared * np.sqrt(repeats * len(y) / len(sizes)) < MIN_Z:
        return False
    in_blocks = np.count_nonzero(np.diff(subjects)) < len(sizes)
    equal_sizes = np.bincount(sizes).max() > 0.7 * len(sizes)
    # Subjects have like numbers of rows, where a feature has common values and rare ones.
    if not in_blocks and sizes.std() > 0.75 * sizes.mean():
        return False
    fixes_class = shared > 1 - 1e-9 and len(sizes) >= 3 * len(np.unique(y))
    # Measurements repeat a few times by chance, but seldom fill their range as serial numbers do.
    scattered = (
        feature is not None and feature.span is not None and np.ptp(feature.span) > 2 * len(sizes)
    )
    if len(y) < (1.5 if fixes_class else 4 if scattered else 2) * len(sizes):
        return False
    if kind == "category":
        serials = [SERIAL.fullmatch(each) for each in feature.categories] if feature else [None]
        prefixes = {each[1] if each else None for each in serials}
        return fixes_class or (len(prefixes) == 1 and None not in prefixes)
    # Subjects that were numbered class by class look like a score, but for their equal blocks.
    return (fixes_class and in_blocks and equal_sizes) or _is_irregular(subjects, y, shared)


def _is_irregular(subjects: Array, y: Array, shared: float) -> bool:
    """Tell whether neighbouring values differ in class as distant ones do, unlike a quantity's.

    This is von Neumann's ratio for the values' mean ranks, less what sampling adds to it.
    """
    sizes = np.bincount(subjects)
    means, within = np.bincount(subjects, y) / sizes, (1 - shared) * y.var(ddof=1)
    noise = 1 / sizes[1:] + 1 / sizes[:-1]
    squares = np.diff(means) ** 2
    excess = np.sum(squares / noise - within)
    beyond_chance = excess > MIN_Z * within * np.sqrt(3 * len(noise))
    return bool(beyond_chance and excess / np.sum(2 / noise) > 0.4 * shared * y.var(ddof=1))


def _share_between(subjects: Array, y: Array) -> float:
    """Estimate the intraclass correlation: the share of the variance that is between subjects."""
    sizes = np.bincount(subjects)
    within = np.sum((y - (np.bincount(subjects, y) / sizes)[subjects]) ** 2) / (len(y) - len(sizes))
    return float(1 - within / y.var(ddof=1)) if y.var() else 0.0
