"""Turns a DataFrame's categorical and text columns into indicators, as R's formulas do."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordbench._arrays import Floats
from ordbench.exceptions import listing

MANY_LEVELS = 20  # beyond this, text that seldom repeats is taken for a mistake


class Indicators(NamedTuple):
    """The levels of some columns, by position. The first level is the reference."""

    levels: dict[int, list[Any]]

    def names(self, columns: Sequence[str]) -> list[str]:
        """Name the encoded columns."""
        return [
            name if j not in self.levels else f"{name}={level}"
            for j, name in enumerate(columns)
            for level in self.levels.get(j, [None, None])[1:]
        ]

    def sources(self, n_columns: int) -> list[int]:
        """Give the column that each encoded column comes from."""
        return [j for j in range(n_columns) for _ in self.levels.get(j, [None, None])[1:]]

    def encode(self, X: Any) -> Floats:
        frame = pd.DataFrame(X)
        sources = self.sources(frame.shape[1])
        matrix = np.zeros((len(frame), len(sources)))
        starts = np.searchsorted(sources, range(frame.shape[1]))
        for j, (name, column) in enumerate(frame.items()):
            if j not in self.levels:
                matrix[:, starts[j]] = column.to_numpy(np.float64, na_value=np.nan)
                continue
            codes = pd.Index(self.levels[j]).get_indexer(column.astype(object))
            if (codes < 0).any():
                _refuse_level(name, column, int(codes.argmin()), self.levels[j])
            rows = np.flatnonzero(codes)
            matrix[rows, starts[j] + codes[rows] - 1] = 1
        return matrix


def find_indicators(X: Any, most: int) -> Indicators | None:
    """Find the columns that need indicators, and their levels."""
    if not isinstance(X, pd.DataFrame):
        return None
    levels = {}
    for j, (name, column) in enumerate(X.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels[j] = column.cat.remove_unused_categories().cat.categories.tolist()
        elif pd.api.types.infer_dtype(column) == "string":
            levels[j] = sorted(column.dropna().unique())
            if len(levels[j]) > max(MANY_LEVELS, len(column) / 2):
                raise ValueError(
                    f'column "{name}" is text with {len(levels[j]):,} different values, such as '
                    f"{levels[j][0]!r:.40}; drop it if it is an identifier, convert it if it holds "
                    'numbers, or make it a Categorical with astype("category")'
                )
    if sum(map(len, levels.values())) - len(levels) > most:
        widest = max(levels, key=lambda j: len(levels[j]))
        raise ValueError(
            f'column "{X.columns[widest]}" has {len(levels[widest]):,} levels, and the limit is '
            f"{most:,} for all columns together; for more, give a penalised model the sparse "
            "output of scikit-learn's OneHotEncoder"
        )
    return Indicators(levels) if levels else None


def _refuse_level(name: Any, column: pd.Series, row: int, levels: list[Any]) -> None:
    if pd.isna(column.iloc[row]):
        raise ValueError(
            f'column "{name}" has a missing value, first at row {row}; make it a level of its '
            "own, or drop such rows"
        )
    raise ValueError(
        f'column "{name}" has the level {column.tolist()[row]!r} at row {row}, which the model '
        f"was not fitted on; it knows {listing(levels)}"
    )
