"""Finds numbers that may be codes for a missing value, such as -9 or 999, and asks about them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.data.cells import fold, number_text
from ordbench.data.columns.labels import NO_ANSWER, NO_VIEW, pasteable
from ordbench.data.columns.numbers import values_of
from ordbench.exceptions import UsageError, listing

# What codebooks use: 7 to 9 on short scales, 95 to 99, 55, 888, 9997, 99.9, and their negatives.
HIGH_CODE = re.compile(r"[789]|9[5-9]|9{2,}\d|9{2,}\.9+|5{2,}|6{2,}|7{2,}|8{2,}")
LOW_CODE = re.compile(rf"-([1-9]|{HIGH_CODE.pattern})")
ALL_NINES = re.compile(r"-?9+(\.9+)?")
TAIL_ROWS = 10  # the rows at one end of a column, whose spread shows how far it could reach
TAIL_LENGTHS = 8  # an exponential tail leaves a gap of so many times that spread once in 3,000


class Doubt(NamedTuple):
    """Values of a column that could be real or could mean missing."""

    column: str
    codes: list[float]
    description: str


def doubt_about(
    name: str,
    numbers: Floats,
    labels: Mapping[str, str],
    answers: frozenset[str],
    strays: list[float],
) -> Doubt | None:
    """Look for codes that lie far from a column's other values, or are labelled as no answer.

    `strays` are values already found to be in doubt.
    """
    codes = _labelled_codes(numbers, labels) if labels else []
    real = values_of(answers) if answers else []
    codes = sorted(
        code
        for code in {*codes, *strays, *far_codes(numbers)}
        if code not in real and fold(labels.get(number_text(code), "?")) not in answers
    )
    if not codes:
        return None
    described = []
    for code in codes:
        label, count = labels.get(number_text(code)), int((numbers == code).sum())
        about = f'"{label}", ' if label else ""
        described.append(f"{number_text(code)} ({about}{count:,} row{'s' * (count != 1)})")
    rest = numbers[~np.isin(numbers, codes) & ~np.isnan(numbers)]
    span = f"runs from {rest.min():g} to {rest.max():g}, but also " if len(rest) else ""
    return Doubt(name, codes, f'"{name}" {span}has {listing(described, 5)}')


def far_codes(numbers: Floats) -> list[float]:
    """List the values at either end of a column that look like codes and stand apart."""
    least, most = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if not (LOW_CODE.fullmatch(number_text(least)) or HIGH_CODE.fullmatch(number_text(most))):
        return []
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    n_low, n_high = _n_codes(values, LOW_CODE), _n_codes(values[::-1], HIGH_CODE)
    # Each end is judged without what may be codes at the other.
    start = n_low if n_low and values[n_low - 1] <= -7 else 0
    high = _codes_above(values[start:], counts[start:], n_high)
    values, counts = values[: len(values) - len(high)], counts[: len(values) - len(high)]
    low = _negative_codes(values, counts, n_low) or [
        -code for code in _codes_above(-values[::-1], counts[::-1], n_low) if code > 9
    ]
    codes = [*low, *high]
    # One row of 95 is more likely an outlier than a code.
    is_lone = np.count_nonzero(np.isin(numbers, codes)) == 1
    return [] if is_lone and not ALL_NINES.fullmatch(number_text(codes[0])) else codes


def off_scale(numbers: Floats, binned: bool) -> list[float]:
    """List a target's values that stand apart from its scale, however they are written."""
    values, counts = np.unique(numbers, return_counts=True)
    if values[0] >= 0 and len(values) > 2 and np.isclose(2 * values[-1], numbers.sum(), 1e-4):
        return [float(values[-1])]  # a row of totals
    if binned:
        return []
    below = [-value for value in _far_above(-values[::-1], counts[::-1])]
    return [*below, *(_past_rating(values, counts) or _far_above(values, counts))]


def _far_above(values: Floats, counts: Array) -> list[float]:
    """Give the values, of a few rows, past a gap of three times the range of the rest."""
    spans, share = values[:-1] - values[0], counts.cumsum()[:-1] / counts.sum()
    far = np.flatnonzero(
        (np.diff(values) > 3 * np.maximum(spans, 2)) & (spans > 0) & (share > 0.85)
    )
    return values[far[0] + 1 :].tolist() if len(far) else []


def _past_rating(values: Floats, counts: Array) -> list[float]:
    """Give a few values 3 or more past a rating, which ends abruptly where a count thins out."""
    steps = np.diff(values, append=np.inf)
    cut = int(np.argmax(steps != 1)) + 1
    n_rated, n_past, gap = counts[:cut].sum(), counts[cut:].sum(), steps[cut - 1]
    is_rating = cut > 2 and counts[cut - 1] > max(0.05 * n_rated, 4) and n_rated > 3 * n_past
    apart = gap > 2 and len(values) - cut <= 3 and (n_past > 1 or gap >= cut)
    return values[cut:].tolist() if is_rating and apart else []


def _labelled_codes(numbers: Floats, labels: Mapping[str, str]) -> list[float]:
    """List the values whose labels say that they are no point of the scale."""
    words = dict(zip(values_of(labels), map(fold, labels.values()), strict=True))
    codes = [code for code, label in words.items() if NO_ANSWER.search(label)]
    unsure = [code for code, label in words.items() if NO_VIEW.search(label)]
    # "Not sure" is the low end of a scale that runs to "Very sure".
    if not any(re.search(r"sure|certain|relevant", words[k]) for k in words if k not in unsure):
        rest = numbers[~np.isin(numbers, codes + unsure)]
        codes += [code for code in unsure if not ((rest < code).any() and (rest > code).any())]
    return [code for code in codes if code in numbers]


def refuse_doubts(doubts: Sequence[Doubt], others: Mapping[str, Floats]) -> None:
    """Stop with a line to paste. `others` are the columns of numbers, by name."""
    if not doubts:
        return
    missing, real = [], []
    for code in sorted({code for doubt in doubts for code in doubt.codes}):
        text, coded = number_text(code), [d.column for d in doubts if code in d.codes]
        # A code in one column may be a real value in another: 99 as an answer, and as an age.
        plain = [name for name, numbers in others.items() if name not in coded and code in numbers]
        if plain and len(coded) <= len(plain):
            missing += [f"{name}:{text}" for name in coded]
        else:
            missing.append(text)
            real += [f"{name}:{text}" for name in plain]
    line = pasteable("--missing", missing) + (
        f" {pasteable('--not-missing', real)}" if real else ""
    )
    found = "; ".join(doubt.description for doubt in doubts[:5])
    more = f"; and so on in {len(doubts) - 5:,} more columns" if len(doubts) > 5 else ""
    raise UsageError(
        f"some values look like codes for a missing answer: {found}{more}. Name any that are "
        f"real values in --not-missing. If all are codes, add: {line}"
    )


def _n_codes(values: Floats, pattern: re.Pattern[str]) -> int:
    """Count the values from the start that are written like codes."""
    return next(
        (i for i, x in enumerate(values) if not pattern.fullmatch(number_text(x))), len(values)
    )


def _codes_above(values: Floats, counts: Array, n_codes: int) -> list[float]:
    """Give as many of the last `n_codes` values as lie far above all the rest."""
    for cut in range(max(len(values) - n_codes, 2), len(values)):
        is_apart = _are_digit_codes if values[cut] < 10 else _are_far
        if is_apart(values[:cut], counts[:cut], values[cut:], int(counts[cut:].sum())):
            return values[cut:].tolist()
    return []


def _are_far(rest: Floats, counts: Array, codes: Floats, n_coded: int) -> bool:
    """Tell whether codes lie further above the rest than its range and its tail explain."""
    span, steps, gap = rest[-1] - rest[0], np.diff(rest), codes[0] - rest[-1]
    tail = np.repeat(rest[-TAIL_ROWS:], counts[-TAIL_ROWS:].clip(max=TAIL_ROWS))[-TAIL_ROWS:]
    beyond_tail = gap > TAIL_LENGTHS * max(tail.mean() - tail[0], steps.min() / 4)
    if n_coded == 1:
        far = gap > span and beyond_tail
    else:
        far = gap > span or (gap > span / 2 and beyond_tail)
    return bool(far and gap > 3 * steps.max())


def _are_digit_codes(rest: Floats, counts: Array, codes: Floats, n_coded: int) -> bool:
    """Tell whether 7, 8 or 9 follow a short scale, which unlike a count ends abruptly."""
    is_scale = rest[0] in (0, 1) and (np.diff(rest) == 1).all() and counts[-1] > 0.03 * counts.sum()
    is_usual = 9 in codes or (rest[0] == 1 and (codes[0] == 8 or codes[0] - rest[-1] > 2))
    apart = codes[0] - rest[-1] > 1 and codes[codes < 10][-1] - rest[-1] > 2
    return bool(is_scale and is_usual and apart and n_coded > 1)


def _negative_codes(values: Floats, counts: Array, n_codes: int) -> list[float]:
    """Give the negative values of a column that is otherwise never negative, if they are codes."""
    codes, rest = values[:n_codes], values[n_codes:]
    if not n_codes or len(rest) < 2 or rest[0] < 0 or (codes[0] == -rest[-1] and len(rest) < 10):
        return []
    steps = np.diff(values[: n_codes + 1])
    step = np.median(np.diff(rest))
    if rest[0] == 0 and step == 1:  # real scores run on below zero, so look for a hole above codes
        holes = np.flatnonzero(steps > 4)
        is_code = len(holes) > 0 and codes[0] <= -7 and counts[: holes[-1] + 1].sum() > 1
        return codes[: holes[-1] + 1].tolist() if is_code else []
    n_rows, gap = counts[:n_codes].sum(), steps[-1]
    if len(rest) < 10:
        apart = gap > 1.5 * np.diff(rest).max() and n_rows > 1
    else:  # among varied values, one that repeats where none should be
        apart = counts[:n_codes].max() > 2 and (codes[0] <= -7 or rest[0] > 0 or step < 0.5)
    return codes.tolist() if apart or gap > rest[-1] - rest[0] > 2 * step else []
