"""Checks on what plugins return."""

from typing import Any

import numpy as np

from ordbench import _scans
from ordbench._arrays import Array, Floats
from ordbench.api import Sample
from ordbench.data.table import MAX_CLASSES
from ordbench.exceptions import InvalidOutput, listing
from ordbench.links import LINKS


def checked_ranks(sample: Any, n: int, most_classes: int = MAX_CLASSES) -> Array:
    if not isinstance(sample, Sample):
        raise InvalidOutput(f"expected an ordbench.Sample, not {type(sample).__name__}")
    n_classes = sample.n_classes
    if not isinstance(n_classes, int | np.integer) or not 2 <= n_classes <= most_classes:
        more = "; with --test-size 0 there may be more" if most_classes == MAX_CLASSES else ""
        raise InvalidOutput(
            f"n_classes must be from 2 to {most_classes:,}, not {n_classes!r}{more}"
        )
    if sample.labels is not None and len(sample.labels) != n_classes:
        raise InvalidOutput(f"{len(sample.labels)} labels for {n_classes} classes")
    return checked_labels(sample.y, n, n_classes, "the sample's y")


def checked_labels(values: Any, n: int, n_classes: int, what: str) -> Array:
    labels = np.asarray(values, order="C")
    if labels.shape != (n,):
        raise InvalidOutput(f"{what} has shape {labels.shape}, not {(n,)}")
    if labels.dtype == np.int64 and _scans.are_ranks(labels, n_classes):
        return labels
    known = np.isin(labels, np.arange(n_classes)) & (labels.dtype.kind not in "SU")
    if not known.all():
        others = listing(dict.fromkeys(map(repr, labels[~known][:100].tolist())), 5)
        raise InvalidOutput(f"{what} has unknown labels ({others}); ranks run 0..{n_classes - 1}")
    return labels.astype(np.int64)


def checked_probabilities(values: Any, shape: tuple[int, int], what: str) -> Floats:
    probabilities = np.ascontiguousarray(values, np.float64)
    if probabilities.shape != shape:
        raise InvalidOutput(f"{what} have shape {probabilities.shape}, not {shape}")
    least, *sums = _scans.extremes(probabilities)
    if not least >= -1e-12:  # a difference of equal values may round below zero
        kind = "NaN" if np.isnan(least) else f"negative values, down to {least:.3g}"
        raise InvalidOutput(f"{what} include {kind}")
    for total in sums:
        if not abs(total - 1) < 1e-5:  # single precision passes
            raise InvalidOutput(f"{what} do not sum to 1: a row sums to {total:.6g}")
    return probabilities if least >= 0 else probabilities.clip(0)


def checked_parameters(given: Any, p: int, *counts: int) -> tuple[Floats | None, Floats | None]:
    """Check a Truth or Estimates that has one of `counts` cutpoints.

    Give its slopes, with one row or one for each cutpoint, and its cutpoints.
    """
    what, coef, cutpoints = type(given).__name__, given.coef, given.cutpoints
    if given.link is not None and given.link not in LINKS:
        raise InvalidOutput(f"{what}.link must be None or one of {listing(LINKS)}")
    if coef is not None:
        coef = np.asarray(coef, np.float64)
        if coef.shape != (p,) and coef.shape not in [(m, p) for m in (1, *counts)]:
            raise InvalidOutput(f"{what}.coef has shape {coef.shape}, not {(p,)} or {counts[0], p}")
        coef = coef.reshape(-1, p)
    if cutpoints is not None:
        cutpoints = np.array(cutpoints, np.float64, ndmin=1)
        if cutpoints.ndim != 1 or len(cutpoints) not in counts:
            raise InvalidOutput(f"{what}.cutpoints has shape {cutpoints.shape}, not {counts[:1]}")
    return coef, cutpoints
