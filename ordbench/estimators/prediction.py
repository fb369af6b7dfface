"""Class probabilities for the rows of a dense or sparse matrix."""

from typing import Any

import numpy as np

from ordbench._arrays import Floats, Matrix
from ordbench._kernel import kernel

BLAS_COLUMNS = 256  # from here BLAS gives the scores sooner than the kernel's own blocks do


def predict(X: Matrix, coef: Floats, cutpoints: Floats, *model: Any) -> Floats | None:
    """Give what the kernel's `predict` does. `model` is the rest of its arguments."""
    coef = np.array(coef, np.float64, copy=None, order="C", ndmin=2)
    if not isinstance(X, np.ndarray) or (X.shape[1] >= BLAS_COLUMNS and X.dtype == np.float64):
        with np.errstate(all="ignore"):  # the kernel finds a score that is not finite
            X, coef = X @ coef.T, np.eye(len(coef))
    return kernel.predict(X, coef, np.ascontiguousarray(cutpoints, np.float64), *model)
