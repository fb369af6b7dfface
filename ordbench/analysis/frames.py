"""Builds DataFrames. pandas is imported on first use, since the terminal summary needs none."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pd.DataFrame"
Rows: TypeAlias = dict[str, Any]  # each value is an array, or holds for every row


def frame(blocks: Iterable[Rows], columns: Sequence[str]) -> Frame:
    """Stack blocks of rows. A column that a block lacks is NaN there."""
    import pandas as pd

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
            data[name] = np.concatenate([_column(*pair) for pair in pairs])
        else:
            data[name] = pd.Series(values, dtype=None if values else object).repeat(lengths).array
    return pd.DataFrame(data, copy=False)


def _column(value: Any, length: int) -> Any:
    # NumPy would turn the numbers beside a bare string into text.
    return np.broadcast_to(np.array(value, object) if isinstance(value, str) else value, length)
