"""The additive model as a scikit-learn estimator."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from ordbench._arrays import Floats, Matrix
from ordbench.estimators.splines.additive import fit_additive, probabilities
from ordbench.estimators.splines.base import TableClassifier
from ordbench.estimators.splines.columns import Columns
from ordbench.estimators.splines.rows import Rows
from ordbench.exceptions import unknown

GRID = 50  # values at which a numeric column's effect is shown


class AdditiveSplines(TableClassifier):
    """A smooth effect for each column, added up in a cumulative logit model.

    P(y <= k | x) = expit(cutpoints_[k] - f_1(x_1) - ... - f_p(x_p)). How far each effect is
    smoothed and shrunk is estimated from the training rows.

    Parameters
    ----------
    order : list, optional
        The labels, lowest first. Needed for three or more text labels.
    decision : {"mode", "median"}
        Predict the most probable class (best accuracy) or the median one (best MAE).
    random_state : int, RandomState or None
        Seeds the folds, which only tables with hundreds of columns or levels need.

    Attributes
    ----------
    cutpoints_ : ndarray of shape (n_classes - 1,)
    classes_, order_ : ndarray of shape (n_classes,)
        The labels, sorted and in the order of the scale.

    Examples
    --------
    >>> import numpy as np
    >>> from ordbench import AdditiveSplines
    >>> X = np.linspace(-3, 3, 200)[:, None]
    >>> model = AdditiveSplines().fit(X, np.digitize(X[:, 0] ** 2, [1, 4]))
    >>> model.predict([[-2.5], [0], [1.5]]).tolist()
    [2, 0, 1]
    >>> model.effects().columns.tolist()
    ['column', 'value', 'effect']
    """

    def __init__(self, *, order: Any = None, decision: str = "mode", random_state: Any = 0) -> None:
        self.order = order
        self.decision = decision
        self.random_state = random_state

    def effects(self, column: str | None = None) -> pd.DataFrame:
        """Tabulate the fitted effect of one column, or of all, on the log odds of a higher class.

        There is a row for each level of a category, for up to 50 of a numeric column's training
        values, and for a gap (NaN) if the column had any. Only differences between the effects
        of one column have a meaning.
        """
        check_is_fitted(self)
        names, levels = self._columns.names, self._columns.levels
        if column is not None and str(column) not in names:
            raise unknown("column", column, names)
        shown = range(len(names)) if column is None else [names.index(str(column))]
        values: list[Any] = []
        for j in shown:
            grid = self._grids[j]
            labels = dict(enumerate(levels[j])) if j in levels else {}
            values += [labels.get(value, value) for value in grid.tolist()]
        return pd.DataFrame(
            {
                "column": [names[j] for j in shown for _ in self._grids[j]],
                "value": values,
                "effect": np.concatenate([self._model.effect(j, self._grids[j]) for j in shown]),
            }
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the checks' blobs, which have no order
        return tags

    def _fit_rows(self, rows: Rows, columns: Columns, rng: np.random.Generator) -> None:
        self._model = fit_additive(rows, columns, rng).model
        self.cutpoints_ = self._model.cutpoints + self._mean_offset
        self._grids = _grids(rows.X, columns)

    def _by_rank(self, X: Matrix, offset: Floats) -> Floats:
        return probabilities(self._model.cutpoints - (self._model.score(X) + offset)[:, None])


def _grids(X: Matrix, columns: Columns) -> Any:
    """List the values at which each column's effect is shown."""
    if sparse.issparse(X):  # these effects are linear, so the two ends say everything
        return np.column_stack([end(axis=0).toarray().ravel() for end in (X.nanmin, X.nanmax)])
    grids = []
    for j, x in enumerate(X.T):
        values = np.unique(x[x != -1] if j in columns.levels else x)  # NaN comes last
        known = np.count_nonzero(~np.isnan(values))
        if known > GRID and j not in columns.levels:
            spaced = np.linspace(0, known - 1, GRID).round().astype(np.intp)
            values = np.append(values[spaced], values[known:])
        grids.append(values)
    return grids
