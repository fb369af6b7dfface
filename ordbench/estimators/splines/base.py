"""The scikit-learn interface of the estimators that take a table as it is."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from ordbench._arrays import Array, Floats, Matrix
from ordbench._kernel import kernel
from ordbench.estimators.inputs import check_offset, check_weights, sorted_codes
from ordbench.estimators.labels import accumulated, by_label, encode_labels
from ordbench.estimators.parameters import check_parameters
from ordbench.estimators.splines.columns import Columns, check_table
from ordbench.estimators.splines.rows import Rows, merge_repeats

PIECE = 1 << 20  # probabilities and features held at once while predicting


class TableClassifier(ClassifierMixin, BaseEstimator):
    """Subclasses supply `_fit_rows` and `_by_rank`, and work on numbers and ranks alone."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        groups: Any = None,
        times: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            It may have gaps (NaN) and, in a DataFrame, categories, text and dates.
        y : array-like of shape (n_samples,)
            Whole numbers, booleans, an ordered Categorical, or labels listed in `order`.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: a row of weight 2 counts as two rows. Weights that average less
            than 1 are scaled to average 1.
        offset : array-like of shape (n_samples,), optional
            A known part of each row's score, in log odds.
        groups : array-like of shape (n_samples,), optional
            Labels that are the same for related rows, such as one subject's.
        times : array-like of shape (n_samples,), optional
            Numbers or dates. Where the fit holds rows out, it predicts them from earlier ones.
        """
        self._validate_params()
        self.__dict__.pop("_columns", None)  # a failed refit must not leave a usable mixture
        X = check_table(X)
        validate_data(self, X, skip_check_array=True)
        n = X.shape[0]
        weights = check_weights(sample_weight, n)
        self.classes_, self.order_, ranks = encode_labels(y, n, self.order, weights)
        weights = np.ones(n) if weights is None else weights
        used = np.flatnonzero(weights)
        offset = check_offset(offset, n)
        # Its mean would only move the cutpoints, and the fits start best from moderate ones.
        self._mean_offset = 0.0 if offset is None else np.average(offset, weights=weights)
        columns = Columns.learn(X, weights)
        rows = Rows(
            columns.encode(X),
            ranks.astype(np.intp),
            len(self.classes_),
            weights / min(weights[used].mean(), 1.0),
            None if offset is None else offset - self._mean_offset,
            None if groups is None else sorted_codes("groups", groups, n),
            None if times is None else _time_codes(times, n),
        )
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        with _one_blas_thread():
            self._fit_rows(merge_repeats(rows if weights.all() else rows.take(used)), columns, rng)
        self._columns = columns
        return self

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Give each class's probability, in columns that follow `classes_`."""
        return by_label(np.concatenate(list(self._pieces(X, offset))), self.classes_, self.order_)

    def predict_cumulative(self, X: Any, offset: Any = None) -> Floats:
        """Give P(y <= k) for every class k of `order_` but the last."""
        return np.concatenate([accumulated(piece) for piece in self._pieces(X, offset)])

    def predict(self, X: Any, offset: Any = None) -> Array:
        """Give the most probable class, or the median class, as `decision` says."""
        median = self.decision == "median"
        ranks = [kernel.decide(piece, median) for piece in self._pieces(X, offset)]
        return self.order_.take(np.concatenate(ranks))

    def __sklearn_is_fitted__(self) -> bool:
        return "_columns" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _validate_params(self) -> None:
        check_parameters(vars(self))

    def _fit_rows(self, rows: Rows, columns: Columns, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _by_rank(self, X: Matrix, offset: Floats) -> Floats:
        """Give class probabilities in columns that follow `order_`."""
        raise NotImplementedError

    def _pieces(self, X: Any, offset: Any) -> Iterator[Floats]:
        """Yield probabilities for some rows at a time: with many classes they would dwarf X."""
        check_is_fitted(self)
        X = check_table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        X, n = self._columns.encode(X), X.shape[0]
        offset = check_offset(offset, n)
        offset = (np.zeros(n) if offset is None else offset) - self._mean_offset
        step = max(1, PIECE // (len(self.order_) + X.size // n))
        for start in range(0, n, step):
            with _one_blas_thread():
                piece = self._by_rank(X[start : start + step], offset[start : start + step])
            yield piece


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _one_blas_thread() -> Any:
    """BLAS rounds differently on other numbers of threads, and trees would magnify that."""
    return _thread_pools().limit(limits=1)


def _time_codes(times: Any, n: int) -> Array:
    if np.shape(times) == (n,) and pd.api.types.infer_dtype(pd.Series(times)) == "string":
        raise ValueError("times holds text, which has no sure order; give numbers or dates")
    return sorted_codes("times", times, n)
