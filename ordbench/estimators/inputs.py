"""Checks on features, weights, offsets and groups.

scikit-learn's own checks take longer than a small fit, so input that is plainly
in order skips them. Everything else goes through them, for their messages.
"""

from collections.abc import Container
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from ordbench._arrays import Array, Floats, Matrix
from ordbench._kernel import kernel
from ordbench.estimators.indicators import Indicators, find_indicators

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
MAX_LENGTH = 2_000_000_000  # the kernel numbers rows and columns in 32 bits
MAX_INDICATORS = 5_000  # they are dense


def check_features(X: Any, estimator: Any = None, *, reset: bool = True) -> Matrix:
    """Return X as a float array or a CSR array, and record or compare the estimator's columns.

    An estimator's categorical and text columns become indicators.
    """
    known = {} if reset else vars(estimator)
    indicators = known.get("_indicators")
    matrix, names = _plain_matrix(X) if indicators is None else (None, None)
    if matrix is not None and (reset or _same_columns(known, matrix.shape[1], names)):
        if reset and estimator is not None:
            estimator.n_features_in_ = matrix.shape[1]
            vars(estimator).pop("feature_names_in_", None)
            if names is not None:
                estimator.feature_names_in_ = np.array(names, dtype=object)
    else:
        if reset and estimator is not None:
            indicators = find_indicators(X, MAX_INDICATORS)
        matrix = _converted(X, estimator, reset, indicators)
    if reset and estimator is not None:
        estimator._indicators = indicators
    if max(matrix.shape) > MAX_LENGTH:
        raise ValueError(f"X has shape {matrix.shape}; the limit is {MAX_LENGTH:,} each way")
    if isinstance(matrix, np.ndarray):
        return matrix if matrix.flags.aligned else matrix.copy()
    if not matrix.has_canonical_format:  # which the caller's matrix remembers
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix if type(matrix) is sparse.csr_array else sparse.csr_array(matrix)


def _converted(X: Any, estimator: Any, reset: bool, indicators: Indicators | None) -> Matrix:
    _refuse_other_columns(X, {} if indicators is None else indicators.levels)
    if np.ma.is_masked(X):
        raise ValueError("X has masked values; impute them, or drop their rows")
    options = {"dtype": list(FLOATS), "ensure_all_finite": False, "accept_sparse": "csr"}
    if estimator is None:
        return check_array(X, **options)
    if indicators is None:
        return validate_data(estimator, X, reset=reset, **options)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return check_array(indicators.encode(X), ensure_min_features=0, **options)


def _plain_matrix(X: Any) -> tuple[Matrix | None, list[str] | None]:
    if type(X) is np.ndarray:
        if X.ndim == 2 and len(X) and X.dtype.kind in "fiub":
            return X if X.dtype in FLOATS else X.astype(np.float64), None
    elif type(X) in (sparse.csr_array, sparse.csr_matrix):
        if X.ndim == 2 and min(X.shape) and X.dtype in FLOATS:
            return X, None
    elif type(X) is pd.DataFrame and len(X) and X.columns.is_unique:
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


def _refuse_other_columns(X: Any, encoded: Container[int]) -> None:
    if not isinstance(X, pd.DataFrame):
        return
    for j, (name, column) in enumerate(X.items()):
        if j not in encoded and not pd.api.types.is_numeric_dtype(column):
            try:
                column.astype(np.float64)
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f'column "{name}" is not numeric ({error}); encode it first'
                ) from None


def require_finite(X: Matrix, estimator: Any = None) -> None:
    """Raise an error that says where X first holds NaN or infinity, if it does."""
    values = X if isinstance(X, np.ndarray) else X.data
    if values.flags.forc and values.size and kernel.sum_is_finite(values.ravel(order="K")):
        return
    finite = np.isfinite(values)
    if not finite.all():
        first = int(np.argmin(finite))
        row, column = divmod(first, X.shape[1])
        if values is not X:
            row, column = int(np.searchsorted(X.indptr, first, "right")) - 1, X.indices[first]
        what = "NaN" if np.isnan(values.flat[first]) else "infinity"
        named = hasattr(estimator, "feature_names_in_")
        name = f'"{estimator.coef_names_[column]}"' if named else column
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


def check_offset(offset: Any, n: int) -> Floats | None:
    """Return offsets as a float vector."""
    if offset is None:
        return None
    offset = np.asarray(offset, dtype=np.float64)
    offset = np.full(n, offset) if offset.ndim == 0 else offset
    if offset.shape != (n,):
        raise ValueError(f"offset has shape {offset.shape}, but there are {n} rows")
    finite = np.isfinite(offset)
    if not finite.all():
        raise ValueError(
            f"offset must be finite, but row {finite.argmin()} has {offset[finite.argmin()]}"
        )
    return np.require(offset, requirements=["C", "A"])


def sorted_codes(name: str, values: Any, n: int) -> Array:
    """Number each row's value, from 0, in the values' order."""
    if np.shape(values) != (n,):
        raise ValueError(f"{name} has shape {np.shape(values)}, but there are {n} rows")
    codes = pd.factorize(pd.Series(values), sort=True)[0]
    if codes.min() < 0:
        raise ValueError(f"{name} has a missing value, first at row {codes.argmin()}")
    return codes


def check_groups(groups: Any, n: int, weights: Floats | None) -> Array:
    """Number each row's group, from 0."""
    codes = sorted_codes("groups", groups, n)
    if np.count_nonzero(np.bincount(codes, weights)) < 2:
        raise ValueError("groups has only one group; at least two are needed")
    return codes
