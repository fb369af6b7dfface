"""A model's estimates along a path of penalties."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ordbench.estimators.fitting import limits, paths, routes
from ordbench.estimators.link_model import LinkModel
from ordbench.estimators.newton_logistic import NewtonLogistic
from ordbench.exceptions import UsageError, listing
from ordbench.validation import list_of, number, require


def penalty_path(
    model: LinkModel,
    X: Any,
    y: Any,
    alphas: Any = None,
    *,
    sample_weight: Any = None,
    offset: Any = None,
) -> pd.DataFrame:
    """Fit a model at each of several values of alpha, each fit starting from the last.

    Parameters
    ----------
    model : estimator
        It is left as it is. If its alpha is "auto", standardised columns are penalised.
    X, y, sample_weight, offset
        As in `fit`.
    alphas : list of positive floats, optional
        By default 20 values, falling from the least at which an L1 penalty leaves no slope.

    Returns
    -------
    DataFrame
        A row for each alpha, and a column for each row of `summary()`.

    Examples
    --------
    >>> import ordbench
    >>> X, y = [[1], [2], [3], [4], [5], [6], [7]], [1, 2, 1, 2, 3, 2, 3]
    >>> path = ordbench.penalty_path(ordbench.CumulativeLink(l1_ratio=1.0), X, y, [10, 0.1])
    >>> (path["x0"] > 0).tolist()
    [False, True]
    """
    if not isinstance(model, LinkModel):
        raise UsageError(
            f"penalty_path needs one model, such as CumulativeLink, not {type(model).__name__}"
        )
    standardise = model.alpha == "auto"
    model = clone(model).set_params(alpha=1.0)
    data, settings = model._problem(X, y, sample_weight, offset, None)
    limits.require_feasible_size(data.layout, settings)
    rows = routes.kernel_rows(data)
    spread = paths.standard_deviations(rows) if standardise else None
    path = paths.Path(rows, settings._replace(spread=spread))
    if alphas is None:
        alphas = path.alphas()
    alphas = np.array(require("alphas", alphas, list_of(number(0, ends=False))))

    values, unfinished = np.empty((len(alphas), len(path.coef) + path.m)), []
    for i in np.argsort(-alphas):
        if not path.fit(alphas[i]):
            unfinished.append(f"{alphas[i]:g}")
        values[i] = np.concatenate([path.coef, path.cutpoints])
    if unfinished:
        message = f"the fit did not converge at alpha = {listing(unfinished)}; raise max_iter"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    if isinstance(model, NewtonLogistic):
        values[:, -1] *= -1
    order = data.layout.summary_order()
    names = data.layout.names(model.coef_names_, model._cutpoint_names())
    columns = pd.Index([names[j] for j in order], name=model._direction() or "parameter")
    return pd.DataFrame(values[:, order], pd.Index(alphas, name="alpha"), columns)
