"""Turns parsed columns into what a method takes, learning from the training rows alone."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler

from ordbench._arrays import Array, Floats
from ordbench.data.cells import comparison_for
from ordbench.data.features import GAP, UNSEEN, Features
from ordbench.data.table import count_people
from ordbench.exceptions import Skip
from ordbench.validation import one_of, require

# An indicator for a handful of rows mostly separates the classes by chance.
MIN_GAPS = 10
MIN_GAP_SHARE = 0.05  # which is enough in a small table


# Without scikit-learn's wrapper, `set_config(transform_output=...)` cannot change what methods get.
class TableEncoder(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Encode a table's features for a method.

    Parameters
    ----------
    input : {"scaled", "encoded", "frame"}
        "encoded" gives a matrix: numbers, with the training median in their gaps; an indicator of
        the gaps, where there are enough; and an indicator for each category but the commonest.
        "scaled" also standardises the numbers.
        "frame" gives a DataFrame of the parsed columns, with categories, free text and gaps.
        A sparse matrix stays one under all three, and is never centred.

    Examples
    --------
    >>> from ordbench.data.loading import load_dataset
    >>> X = pd.DataFrame({"dose": [1, 2, 3, 4] * 2, "arm": list("aaaaabbb")})
    >>> features = load_dataset(X, np.arange(8) % 2, ["low", "high"]).features([0, 1, 7])
    >>> encoder = TableEncoder("encoded").fit(features)
    >>> encoder.get_feature_names_out().tolist(), encoder.transform(features).tolist()
    (['dose', 'arm=b'], [[1.0, 0.0], [2.0, 0.0], [4.0, 1.0]])
    """

    def __init__(self, input: str = "scaled") -> None:
        self.input = input

    def fit(self, features: Features, y: Any = None, sample_weight: Floats | None = None) -> Self:
        """Learn medians, scales and categories. A weight counts as that many rows."""
        require("input", self.input, one_of("scaled", "encoded", "frame"))
        self.columns_, self.scaler_ = features.columns, None
        self.names_ = [column.name for column in features.columns]
        if self.input == "frame":
            return self
        self.names_ = [column.name for column in features.of("numbers")]
        numbers = features.numbers
        if not features.is_sparse:
            # Any column may have gaps in later rows.
            self.medians_ = _medians(numbers, sample_weight)
            self.with_gaps_ = _often_missing(numbers, sample_weight)
            numbers = self._filled(numbers)
        if self.input == "scaled" and self.names_:
            self.scaler_ = StandardScaler(with_mean=not features.is_sparse)
            self.scaler_.set_output(transform="default").fit(numbers, sample_weight=sample_weight)

        if not features.is_sparse:
            self.names_ += [f"{self.names_[j]}=(missing)" for j in self.with_gaps_]

        self.indicators_ = []  # for each categorical column, the output column of each code
        for column, codes in zip(features.of("codes"), features.codes.T, strict=True):
            counts = np.bincount(codes - UNSEEN, sample_weight, len(column.categories) - UNSEEN)
            # The commonest category is the reference, and stands in for any unseen one.
            counts[counts.argmax()] = 0
            kept = np.flatnonzero(counts)
            places = np.full(len(counts), -1)
            places[kept] = len(self.names_) + np.arange(len(kept))
            self.indicators_.append(places)
            key = comparison_for(column.categories)
            self.names_ += [
                f"{column.name}={'(missing)' if code == GAP else key(column.categories[code])}"
                for code in kept + UNSEEN
            ]
        if not self.names_ and features.of("texts"):
            raise Skip('the only feature is free text, which needs a method with input="frame"')
        if not self.names_:
            raise Skip("every feature is constant in the training rows")
        return self

    def transform(self, features: Features) -> Any:
        """Give a new matrix or DataFrame, with a row for each of these."""
        if features.is_sparse:
            numbers = features.numbers
            return self.scaler_.transform(numbers) if self.scaler_ else numbers.copy()
        if self.input == "frame":
            return _frame(features)
        X = np.zeros((len(features), len(self.names_)))
        width = features.numbers.shape[1]
        X[:, width : width + len(self.with_gaps_)] = np.isnan(features.numbers[:, self.with_gaps_])
        numbers = X[:, :width]
        mean = self.scaler_.mean_ if self.scaler_ else 0
        np.subtract(self._filled(features.numbers), mean, out=numbers)
        if self.scaler_:
            numbers /= self.scaler_.scale_
        for places, codes in zip(self.indicators_, features.codes.T, strict=True):
            columns = places[codes - UNSEEN]
            rows = np.flatnonzero(columns >= 0)
            X[rows, columns[rows]] = 1
        return X

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns that `transform` gives."""
        return np.array(self.names_, dtype=object)

    def _filled(self, numbers: Floats) -> Floats:
        gaps = np.isnan(numbers)
        return np.where(gaps, self.medians_, numbers) if gaps.any() else numbers


def _medians(numbers: Floats, weights: Floats | None) -> Floats:
    """Give each column's median, or 0 if it is empty. A weight counts as that many rows."""
    if weights is None:
        ordered = numbers.T.copy()
        ordered.sort()  # gaps go last
        known = np.array([row.searchsorted(np.nan) for row in ordered], np.intp)
        middle = np.column_stack([(known - 1) // 2, known // 2])
    else:
        order = np.argsort(numbers.T)
        ordered = np.take_along_axis(numbers.T, order, axis=1)
        below = np.where(np.isnan(ordered), 0, weights[order]).cumsum(axis=1)
        half = below[:, -1:] / 2
        middle = np.column_stack([(below >= half).argmax(axis=1), (below > half).argmax(axis=1)])
    return np.nan_to_num(np.take_along_axis(ordered, middle, axis=1).mean(axis=1))


def _often_missing(numbers: Floats, weights: Floats | None) -> list[int]:
    """List the columns whose gaps get an indicator. Columns that are missing together share one."""
    gaps = np.isnan(numbers)
    if not gaps.any():
        return []
    people = count_people(weights, len(numbers))
    enough = min(MIN_GAPS, max(MIN_GAP_SHARE * people.sum(), 3))
    patterns: dict[bytes, int] = {}
    for j in np.flatnonzero(gaps.any(axis=0)):
        if people[gaps[:, j]].sum() >= enough and not gaps[:, j].all():
            patterns.setdefault(np.packbits(gaps[:, j]).tobytes(), int(j))
    return list(patterns.values())


def _frame(features: Features) -> pd.DataFrame:
    columns = {}
    for column, values in zip(features.columns, features.by_column(), strict=True):
        if column.kind == "category":
            values = pd.Categorical.from_codes(np.maximum(values, GAP), column.categories)
            if column.order:
                values = values.reorder_categories(column.order, ordered=True)
        columns[column.name] = values
    return pd.DataFrame(columns, copy=True)
