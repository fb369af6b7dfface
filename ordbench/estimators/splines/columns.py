"""Turns a table with gaps, categories and text into a matrix of numbers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array

from ordbench._arrays import Floats, Matrix

MAX_DENSE = 400  # a sparse matrix with no more columns is made dense
MAX_PLAIN_LABELS = 50  # a text column with more distinct values is also read word by word
MAX_WORDS = 300  # for each such column
MIN_WORD_TEXTS = 3
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}  # pandas's names
LARGEST = 1e100  # squares and their sums must not overflow


@dataclass
class Columns:
    """How each column is read: as numbers, as level codes, or as indicators of words.

    The matrix has X's columns in their places, and then the words.
    """

    names: list[str]
    n_given: int
    is_sparse: bool = False
    levels: dict[int, pd.Index] = field(default_factory=dict)
    ordered: set[int] = field(default_factory=set)
    words: dict[int, Any] = field(default_factory=dict)  # each text column's CountVectorizer

    @classmethod
    def learn(cls, X: Any, weights: Floats) -> "Columns":
        """Find the kinds of the columns, and their levels and words in the rows with weight."""
        width, used = X.shape[1], weights > 0
        if not isinstance(X, pd.DataFrame):
            names = [f"x{j}" for j in range(width)]
            return cls(names, width, is_sparse=sparse.issparse(X) and width > MAX_DENSE)
        columns = cls([str(name) for name in X.columns], width)
        for j, dtype in enumerate(X.dtypes):
            if isinstance(dtype, pd.CategoricalDtype):
                codes = np.unique(X.iloc[:, j].array.codes[used])
                columns.levels[j] = dtype.categories[codes[codes >= 0]]
                if dtype.ordered:
                    columns.ordered.add(j)
            elif dtype.kind in "OU":
                known = used & X.iloc[:, j].notna().to_numpy()
                values = X.iloc[:, j][known]
                if not known.any() or pd.api.types.infer_dtype(values) not in NUMBERS:
                    columns._learn_text(j, values.astype(str), weights[known])
        return columns

    def _learn_text(self, j: int, texts: pd.Series, weights: Floats) -> None:
        codes, distinct = pd.factorize(texts, sort=True)
        self.levels[j] = distinct
        if len(distinct) > MAX_PLAIN_LABELS:
            from sklearn.feature_extraction.text import CountVectorizer  # slow to import

            self.levels[j] = distinct[np.bincount(codes, weights) > 1]
            counter = CountVectorizer(binary=True, min_df=MIN_WORD_TEXTS, max_features=MAX_WORDS)
            try:
                self.words[j] = counter.fit(distinct)
            except ValueError:  # no word is common enough
                return
            self.names += [f"{self.names[j]}: {word}" for word in counter.get_feature_names_out()]

    def encode(self, X: Any) -> Matrix:
        """Give the matrix. A gap is NaN, and a level that was not learnt is -1."""
        if isinstance(X, pd.DataFrame):
            X = self._encode_frame(X)
        elif self.levels:
            raise ValueError("X must be a DataFrame, as in fit, since it has categories or text")
        if sparse.issparse(X) != self.is_sparse:
            X = sparse.csr_array(X) if self.is_sparse else X.toarray()
        self._refuse_huge(X)
        return X

    def _encode_frame(self, X: pd.DataFrame) -> Floats:
        if not self.levels and all(dtype == np.float64 for dtype in X.dtypes):
            return X.to_numpy()
        parts, words = [], []
        for j, (_, column) in enumerate(X.items()):
            parts.append(self._codes(j, column) if j in self.levels else _numbers(column))
            if j in self.words:
                texts = column.astype(object).where(column.notna(), "").astype(str)
                words.append(self.words[j].transform(texts).toarray())
        return np.column_stack(parts + words)

    def _codes(self, j: int, column: pd.Series) -> Floats:
        codes, found = pd.factorize(column)
        places = self.levels[j].get_indexer(np.asarray(found, dtype=object))
        if places.min(initial=0) < 0:  # the same label may come as a number or as text
            as_text = {str(level): i for i, level in enumerate(self.levels[j])}
            for i in np.flatnonzero(places < 0):
                places[i] = as_text.get(str(found[i]), -1)
        # A new level has no place in an order, so there it is a gap.
        unknown = np.nan if j in self.ordered else -1.0
        return np.append(np.where(places < 0, unknown, places), np.nan)[codes]

    def _refuse_huge(self, X: Matrix) -> None:
        values = X.data if sparse.issparse(X) else X
        if (values > LARGEST).any() or (values < -LARGEST).any():
            rows, columns = (abs(X) > LARGEST).nonzero()
            value = X[rows[0], columns[0]]
            raise ValueError(
                f"X contains {'infinity' if np.isinf(value) else value} in column "
                f'"{self.names[columns[0]]}", first at row {rows[0]}; '
                "make such values gaps (NaN), or drop their rows"
            )


def check_table(X: Any) -> Any:
    """Return X as a DataFrame, a float array or a CSR array, with rows and columns."""
    if isinstance(X, pd.DataFrame):
        if not X.size:
            raise ValueError(f"X has shape {X.shape}; it needs at least one row and one column")
        return X
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
    return X


def _numbers(column: pd.Series) -> Floats:
    if column.dtype.kind in "mM":
        origin = pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
        column = (column - origin) / pd.Timedelta(days=1)
    if column.dtype.kind == "c":
        raise ValueError(f'column "{column.name}" holds complex numbers')
    try:
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f'column "{column.name}" held numbers in fit, but {error}') from None
