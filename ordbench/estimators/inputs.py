"""Checks on features and weights.

scikit-learn's own checks take longer than a small fit, so input that is plainly
in order skips them. Everything else goes through them, for their messages.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, validate_data

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
MAX_ROWS = 2_000_000_000  # the kernel numbers rows in 32 bits
MAX_COLUMNS = 5_000  # the Hessian takes 8 p² bytes, and p³ time


def check_features(X: Any, estimator: Any = None, *, reset: bool = True) -> Array:
    """Return X as a float matrix, and record or compare the estimator's columns."""
    known = {} if reset else vars(estimator)
    matrix, names = _plain_matrix(X)
    if matrix is not None and (reset or _same_columns(known, matrix.shape[1], names)):
        if reset and estimator is not None:
            estimator.n_features_in_ = matrix.shape[1]
            vars(estimator).pop("feature_names_in_", None)
            if names is not None:
                estimator.feature_names_in_ = np.array(names, dtype=object)
    else:
        _refuse_text_columns(X)
        if np.ma.is_masked(X):
            raise ValueError("X has masked values; impute them, or drop their rows")
        options = {"dtype": list(FLOATS), "ensure_all_finite": False}
        if estimator is None:
            matrix = check_array(X, **options)
        else:
            matrix = validate_data(estimator, X, reset=reset, **options)
    if matrix.shape[0] > MAX_ROWS or matrix.shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"X has {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns; "
            f"the limits are {MAX_ROWS:,} and {MAX_COLUMNS:,}"
        )
    return matrix if matrix.flags.aligned else matrix.copy()


def _plain_matrix(X: Any) -> tuple[Array | None, list[str] | None]:
    if type(X) is np.ndarray:
        if X.ndim == 2 and X.size and X.dtype.kind in "fiub":
            return X if X.dtype in FLOATS else X.astype(np.float64), None
    elif type(X) is pd.DataFrame and X.size and X.columns.is_unique:
        names = X.columns.tolist()
        if all(type(name) is str for name in names):
            kinds = set(X.dtypes.tolist())
            if all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in kinds):
                return X.to_numpy(None if kinds == {FLOATS[1]} else np.float64), names
    return None, None


def _same_columns(known: dict[str, Any], width: int, names: list[str] | None) -> bool:
    fitted = known.get("feature_names_in_")
    return width == known["n_features_in_"] and names == (
        None if fitted is None else fitted.tolist()
    )


def _refuse_text_columns(X: Any) -> None:
    if not isinstance(X, pd.DataFrame):
        return
    for name, column in X.items():
        if not pd.api.types.is_numeric_dtype(column):
            try:
                column.astype(np.float64)
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f'column "{name}" is not numeric ({error}); encode it first'
                ) from None


def require_finite(X: Array, names: Sequence[str] | None = None) -> None:
    """Raise an error that says where X first holds NaN or infinity, if it does."""
    if X.flags.forc and kernel.sum_is_finite(X.ravel(order="K")):
        return
    finite = np.isfinite(X)
    if not finite.all():
        row, column = divmod(int(np.argmin(finite)), X.shape[1])
        what = "NaN" if np.isnan(X[row, column]) else "infinity"
        name = f'"{names[column]}"' if names is not None else column
        raise ValueError(
            f"X contains {what} in column {name}, first at row {row}; "
            "impute such values, or drop their rows"
        )


def check_weights(sample_weight: Any, n: int) -> Floats | None:
    """Return frequency weights as a float vector."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n} rows")
    least, most = weights.min(), weights.max()
    if not (least >= 0 and most < np.inf):
        row = np.argmin((weights >= 0) & (weights < np.inf))
        raise ValueError(
            "sample_weight must be finite and not negative (no NaN or infinity), "
            f"but row {row} has {weights[row]}"
        )
    if most == 0:
        raise ValueError("every sample_weight is zero; at least one weight must be positive")
    return np.require(weights, requirements=["C", "A"])
