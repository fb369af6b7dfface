"""A method refitted on all the rows of a study's table, which predicts new rows."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.data.loading import read_new_rows
from ordbench.data.options import NEW_ROWS_OPTIONS
from ordbench.data.table import Table
from ordbench.exceptions import UsageError
from ordbench.harness.fitting.adapter import Fitted
from ordbench.harness.study.settings import TABLE
from ordbench.text import printable
from ordbench.validation import require_all

PIECE = 1 << 24  # encoded values held at once


class TableModel:
    """What `Results.fit` returns. It reads and encodes new rows as the study did its table.

    New rows are a DataFrame or a file of any format, with the table's columns in any order.
    Keywords such as `sheet` or `missing` settle what a file leaves in doubt.

    Attributes
    ----------
    method : str
    classes_, order_ : ndarray
        The labels, sorted and in the order of the scale.
    decision : {"median", None}
        Whether `predict` gives the median class, for MAE, or the method's own choice.
    model_, encoder_
        The fitted method, which knows the classes as ranks, and the transformer before it.
    """

    def __init__(
        self, method: str, table: Table, encoder: Any, fitted: Fitted, decision: str | None
    ) -> None:
        self.method, self.encoder_, self.model_ = method, encoder, fitted.model
        self.order_ = pd.Series(table.label_values).to_numpy()
        self.classes_ = np.sort(self.order_)
        self.decision = decision if hasattr(fitted.model, "predict_proba") else None
        self._labels, self._schema, self._fitted = table.labels, table.schema, fitted

    def __repr__(self) -> str:
        return f"TableModel({self.method})"

    def predict(self, new: Any, **options: Any) -> Array:
        """Give a label for each row, in the rows' order."""
        return self.order_[self._answers(new, options)[0]]

    def predict_proba(self, new: Any, **options: Any) -> Floats:
        """Give each class's probability, in columns that follow `classes_`."""
        probabilities = self._answers(new, options)[1]
        if probabilities is None:
            raise UsageError(f"{self.method} gives no probabilities")
        return probabilities[:, np.argsort(self.order_)]

    def predict_table(self, new: Any, **options: Any) -> pd.DataFrame:
        """Give what `ordbench predict` prints: `prediction`, then `p_<label>` from the lowest."""
        ranks, probabilities = self._answers(new, options)
        columns = {"prediction": self.order_[ranks]}
        if probabilities is not None:
            columns |= {f"p_{label}": probabilities[:, k] for k, label in enumerate(self._labels)}
        return pd.DataFrame(columns, new.index if isinstance(new, pd.DataFrame) else None)

    def _answers(self, new: Any, options: dict[str, Any]) -> tuple[Array, Floats | None]:
        checked = require_all(options, {name: TABLE[name] for name in NEW_ROWS_OPTIONS})
        features = read_new_rows(self._schema, new, **checked)
        for note in features.notes:
            print(printable(note), file=sys.stderr)
        width = 1 if features.is_sparse else len(self.encoder_.get_feature_names_out())
        pieces = np.array_split(np.arange(len(features)), len(features) * width // PIECE + 1)
        ranks, probabilities = [], []
        for rows in pieces:
            X = self.encoder_.transform(features.take(rows))
            if (found := self._fitted.predict_proba(X)) is not None:
                probabilities.append(found)
            by_median = found is not None and self.decision == "median"
            ranks.append(
                kernel.decide(probabilities[-1], True) if by_median else self._fitted.predict(X)
            )
        return np.concatenate(ranks), np.vstack(probabilities) if probabilities else None
