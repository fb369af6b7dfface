"""From the caller's labels to ranks on the ordinal scale."""

import numbers
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.exceptions import listing

MAX_CLASSES = 65_536  # the kernel holds ranks in 16 bits


class Labels(NamedTuple):
    classes: Array  # sorted
    order: Array  # lowest class first
    ranks: Array  # each row's place in `order`; any valid place where its weight is zero


def encode_labels(y: Any, n: int, order: Any = None, weights: Floats | None = None) -> Labels:
    """Rank the labels of n rows. A class with no weight is absent."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if order is None and getattr(getattr(y, "dtype", None), "ordered", False):
        order = y.dtype.categories
    classes, codes = _factorize(y)
    if len(codes) != n:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n} and {len(codes)}")
    if weights is not None and weights.min() == 0:
        present = np.zeros(len(classes), dtype=bool)
        present[codes[weights > 0]] = True
        if not present.all():
            classes, codes = classes[present], np.maximum(present.cumsum() - 1, 0)[codes]

    if order is None:
        _require_natural_order(classes)
        scale = classes
    else:
        places = np.argsort(_places(classes, order))
        scale, codes = classes[places], np.argsort(places)[codes]
    if len(classes) < 2:
        counted = "" if weights is None else " with positive weight"
        raise ValueError(f"y has only one class{counted} ({classes[0]}); at least two are needed")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}")
    return Labels(classes, scale, codes.astype(np.uint16, copy=False))


def _factorize(y: Any) -> tuple[Array, Array]:
    """Return the sorted distinct labels, and each row's place among them."""
    if isinstance(y, pd.Series) and isinstance(y.dtype, np.dtype):
        y = y.to_numpy()
    if not isinstance(y, pd.Series | pd.Categorical):
        if np.ma.is_masked(y):
            raise ValueError("y has masked labels; drop their rows")
        # NumPy would turn a NaN among text labels into the label "nan".
        text = isinstance(y, list | tuple) and any(isinstance(label, str) for label in y)
        y = np.asarray(y, dtype=object if text else None)
        if y.ndim != 1:
            y = column_or_1d(y, warn=True)
        whole = _as_integers(y)
        ranked = None if whole is None else kernel.rank_integers(whole)
        if ranked is not None:
            return ranked[0].astype(y.dtype, copy=False), ranked[1]

    codes, found = pd.factorize(y)
    if len(codes) and codes.min() < 0:
        raise ValueError(f"y contains NaN or a missing label, first at row {np.argmin(codes)}")
    labels = np.asarray(found)
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        if not all(isinstance(label, numbers.Real | np.bool_) for label in labels):
            raise ValueError(f"Unknown label type: y mixes kinds of label ({listing(labels)})")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError("y contains infinity")
    places = np.argsort(labels)
    return labels[places], np.argsort(places).astype(np.int32)[codes]


def _as_integers(y: Array) -> Array | None:
    if not len(y) or y.dtype.kind not in "iubf" or y.dtype == np.uint64:
        return None
    if y.dtype.kind != "f":
        return np.require(y, np.int64, ["C", "A"])
    with np.errstate(invalid="ignore"):
        whole = y.astype(np.int64)
    return whole if np.array_equal(whole, y) else None


def _require_natural_order(classes: Array) -> None:
    kind = classes.dtype.kind
    if kind == "c" or (kind == "f" and (classes != np.floor(classes)).any()):
        raise ValueError(
            "Unknown label type: continuous. y has fractional values; bin them into classes, "
            "or list them with order= if they are the classes"
        )
    if kind in "OSU" and len(classes) > 2:
        raise ValueError(
            f"y has text labels ({listing(classes)}); give their order, lowest first, with "
            "order=[...], or pass an ordered Categorical"
        )


def _places(classes: Array, order: Any) -> list[int]:
    place = {label: i for i, label in enumerate(order)}
    if len(place) != len(order):
        raise ValueError(f"order repeats a label: {listing(order)}")
    missing = [repr(label) for label in classes.tolist() if label not in place]
    if missing:
        message = f"y has labels that order does not list: {listing(missing)}"
        if classes.dtype.kind in "iu" and 0 <= classes[0] <= classes[-1] < len(order):
            message += (
                ". They may be the codes that VotingClassifier, BaggingClassifier, "
                "StackingClassifier and cross_val_predict give the sorted labels, which lose the "
                "order. Give those y as integer ranks, pd.Index(order).get_indexer(y), and leave "
                "out order="
            )
        raise ValueError(message)
    return [place[label] for label in classes.tolist()]


def by_label(by_rank: Floats, classes: Array, order: Array) -> Floats:
    """Put columns that follow the scale into the order of the sorted `classes`."""
    return by_rank if order is classes else by_rank.take(np.argsort(order), axis=1)


def accumulated(by_rank: Floats) -> Floats:
    """Give P(y <= k) for every class but the last."""
    return np.minimum(by_rank[:, :-1].cumsum(axis=1), 1.0)
