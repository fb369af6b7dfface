"""Means over replicates with their Monte Carlo errors, and the frames that hold them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordbench._arrays import Array, Floats


class Average(NamedTuple):
    mean: Floats
    sd: Floats
    mcse: Floats
    used: Array


def average(values: Floats, overlap: float = 0.0) -> Average:
    """Average along the first axis, leaving out NaN. One replicate gives no error."""
    known = ~np.isnan(values)
    used = known.sum(axis=0)
    with np.errstate(all="ignore"):
        mean = np.where(known, values, 0).sum(axis=0) / used
        squares = (np.where(known, values - mean, 0) ** 2).sum(axis=0)
        sd = np.sqrt(squares / np.where(used > 1, used - 1, np.nan))
        return Average(mean, sd, sd * np.sqrt(1 / used + overlap), used)


def root_mean(squares: Floats) -> tuple[Floats, Floats]:
    """Give the root of a mean square and its error, by the delta method."""
    found = average(squares)
    root = np.sqrt(found.mean)
    return root, found.mcse / (2 * np.where(root > 0, root, 1))


def frame(blocks: Iterable[dict[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """Stack blocks of rows, in each of which a value is an array or holds for every row."""
    blocks = list(blocks)
    lengths = [
        next((len(value) for value in block.values() if isinstance(value, np.ndarray)), 1)
        for block in blocks
    ]
    data = {}
    for name in columns:
        values = [block.get(name, np.nan) for block in blocks]
        if any(isinstance(value, np.ndarray) for value in values):
            pairs = zip(values, lengths, strict=True)
            data[name] = np.concatenate([np.broadcast_to(*pair) for pair in pairs])
        else:
            data[name] = pd.Series(values).repeat(lengths).array
    return pd.DataFrame(data, copy=False)
