"""The bytes in which a fit's numbers are stored. docs/contributing.md describes them."""

from typing import Any, NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.api import Estimates
from ordbench.harness.replicate import InvalidOutput, Replicate, checked_parameters

FLOAT, COUNT = np.dtype("<f8"), np.dtype("<i4")


class Layout(NamedTuple):
    """The shape of a fit's packed estimates."""

    p: int
    m: int  # the data source's cutpoints
    rows: int  # of estimated slopes: 1, or m
    true_rows: int  # of true slopes: 1, m, or 0 if there is no truth
    same_link: int

    def text(self) -> str:
        return " ".join(map(str, self))


class Unpacked(NamedTuple):
    """The estimates of fits that share a layout, with the fits along the first axis."""

    coef: Floats
    coef_se: Floats
    cutpoints: Floats
    cutpoints_se: Floats
    centre: Floats  # the mean of X @ coef on the training rows, for each row of slopes
    spread: Floats  # and its standard deviation
    true_coef: Floats
    true_cutpoints: Floats
    true_centre: Floats
    true_spread: Floats


def pack_floats(values: Any) -> bytes:
    return np.asarray(values, FLOAT).tobytes()


def pack_confusion(train: Array, test: Array) -> bytes:
    counts = np.concatenate([train, test], axis=None)
    (places,) = counts.nonzero()
    pairs = np.empty((len(places), 2), COUNT)
    pairs[:, 0], pairs[:, 1] = places, counts[places]
    return pairs.tobytes()


def pack_truth(rows: Replicate) -> bytes:
    """Give the end of the packed estimates, which a replicate's fits share."""
    blank = np.full(rows.n_classes - 1, np.nan)
    if rows.truth is None:
        return pack_floats(blank)
    coef, cutpoints = (
        rows.truth.coef,
        blank if rows.truth.cutpoints is None else rows.truth.cutpoints,
    )
    return pack_floats(np.concatenate([coef, cutpoints, *_moments(coef, rows)], axis=None))


def pack_estimates(found: Estimates, rows: Replicate, present: Array) -> tuple[Layout, bytes]:
    """Check a model's estimates, and line them up with the data source's cutpoints."""
    if not isinstance(found, Estimates):
        raise InvalidOutput(f"estimates must return ordbench.Estimates, not {type(found).__name__}")
    p, m = rows.X_train.shape[1], rows.n_classes - 1
    coef, cutpoints = checked_parameters(found, p, len(present))
    coef_se = _errors(found.coef_se, coef, "coef_se")
    if cutpoints is None or len(present) <= m:  # with a class absent they do not line up
        cutpoints = cutpoints_se = np.full(m, np.nan)
    else:
        cutpoints_se = _errors(found.cutpoints_se, cutpoints, "cutpoints_se")
    if len(present) <= m and np.ndim(found.coef) == 2 and len(coef) == len(present) - 1:
        own = np.full((2, m, p), np.nan)
        own[:, present[:-1]] = coef, coef_se
        coef, coef_se = own
    truth = rows.truth
    same_link = truth is not None and truth.link is not None and truth.link == found.link
    layout = Layout(p, m, len(coef), 0 if truth is None else len(truth.coef), int(same_link))
    parts = [coef, coef_se, cutpoints, cutpoints_se, *_moments(coef, rows)]
    return layout, pack_floats(np.concatenate(parts, axis=None))


def _errors(given: Any, estimate: Floats, name: str) -> Floats:
    if given is None:
        return np.full(estimate.shape, np.nan)
    errors = np.asarray(given, np.float64)
    if errors.size != estimate.size or (errors < 0).any():
        raise InvalidOutput(f"Estimates.{name} needs {estimate.size} values, none negative")
    return errors.reshape(estimate.shape)


def _moments(coef: Floats, rows: Replicate) -> tuple[Floats, Floats]:
    mean, covariance = rows.moments
    return coef @ mean, np.sqrt(np.abs(np.vecdot(coef @ covariance, coef)))


def unpack_estimates(layout: Layout, packed: bytes | bytearray) -> Unpacked:
    p, m, rows, true_rows, _ = layout
    shapes = [(rows, p), (rows, p), (m,), (m,), (rows,), (rows,)]
    shapes += [(true_rows, p), (m,), (true_rows,), (true_rows,)]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    values = np.frombuffer(packed, FLOAT).reshape(-1, ends[-1])
    parts = np.split(values, ends[:-1], axis=1)
    return Unpacked(*(a.reshape(len(values), *b) for a, b in zip(parts, shapes, strict=True)))
