"""Lines a model's estimates up with the truth, by name, and packs them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ordbench import _scans, status
from ordbench._arrays import Array, Floats
from ordbench.api import Estimate, Estimates, Truth
from ordbench.exceptions import InvalidOutput, listing
from ordbench.harness.fitting.contract import checked_parameters
from ordbench.harness.storage.codec import (
    FIELDS,
    Layout,
    layout_text,
    pack_floats,
    parameter_places,
)
from ordbench.status import REASONS

TRUTH, ESTIMATE, SE, MISSING = range(4)  # the first rows of the packed table; see FIELDS
NO_TRUTH = Truth(estimands={})


def pack_estimates(
    found: Estimates, truth: Truth | None, X: Floats, present: Array, n_classes: int
) -> tuple[str, bytes]:
    """Give the layout and the bytes. X and `present` are the training rows and their classes."""
    if not isinstance(found, Estimates):
        raise InvalidOutput(f"estimates must return ordbench.Estimates, not {type(found).__name__}")
    truth, p, m = truth or NO_TRUTH, X.shape[1], n_classes - 1
    coef, cutpoints = checked_parameters(found, p, len(present) - 1, int(present[-1]), m)
    blocks = [(coef, found.coef_se, "coef_se"), (cutpoints, found.cutpoints_se, "cutpoints_se")]
    slopes, cuts = (_with_errors(*block) for block in blocks)
    if found.missing:
        _mark(found.missing, slopes, cuts)
    if len(present) <= m:
        if np.ndim(found.coef) == 2 and (slopes.shape[1] > 1 or len(present) == 2):
            slopes = _on_full_scale(slopes, present, m)
        cuts = cuts if cutpoints is None else _on_full_scale(cuts, present, m)
    if coef is not None and (len(X) < 2 or np.count_nonzero(X[0] == X[1])):
        slopes[2][:, (X[0] == X).all(axis=0)] = REASONS.index(status.ALIASED)

    # With two classes, every family is the same model.
    same_family = m == 1 or truth.family == found.family
    rows, n_cuts = slopes.shape[1], cuts.shape[1]
    has_direction = same_family and truth.coef is not None and len(truth.coef) <= rows
    comparable = has_direction or (same_family and (coef is None or truth.coef is None))
    same_model = comparable and truth.link is not None and truth.link == found.link
    places, named = parameter_places(rows, p, n_cuts), _checked_estimands(found.estimands)
    estimands = tuple(name for name in named if name not in places)
    n_fields = len(FIELDS) if named else MISSING + 1
    stated = found.missing is not None
    layout = Layout(rows, p, n_cuts, estimands, n_fields, same_model, has_direction, stated)

    table, modelled = np.full((n_fields, layout.size), np.nan), len(places)
    table[ESTIMATE : MISSING + 1, : rows * p] = slopes.reshape(3, -1)
    table[ESTIMATE : MISSING + 1, rows * p : modelled] = cuts
    if has_direction:
        table[TRUTH, : rows * p].reshape(rows, p)[:] = truth.coef
    if n_cuts and truth.cutpoints is not None:
        table[TRUTH, rows * p : modelled] = truth.cutpoints
    for name, (value, se, *own) in named.items():
        place = places[name] if name in places else modelled + estimands.index(name)
        table[ESTIMATE : SE + 1, place], table[MISSING + 1 :, place] = (value, se), own
        if place >= modelled:
            table[TRUTH, place] = (truth.estimands or {}).get(name, np.nan)
            table[MISSING, place] = _code((found.missing or {}).get(name, ""))
    packed = table.tobytes()
    if has_direction:
        packed += _moments(X, slopes[0], truth.coef)
    return layout_text(layout), packed


def _with_errors(values: Floats | None, errors: Any, name: str) -> Floats:
    """Stack estimates, their standard errors, and why each is missing."""
    if values is None:
        return np.empty((3, 0))
    block = np.zeros((3, *values.shape))
    block[0], block[1] = values, np.nan
    if errors is not None:
        errors = np.asarray(errors, np.float64)
        if errors.size != values.size or np.count_nonzero(errors < 0):
            raise InvalidOutput(f"Estimates.{name} needs {values.size} values, none negative")
        block[1] = errors.reshape(values.shape)
    return block


def _code(reason: str) -> int:
    if reason not in REASONS:
        raise InvalidOutput(f"Estimates.missing has {reason!r}; use {listing(REASONS[1:])}")
    return REASONS.index(reason)


def _mark(missing: Mapping[str, str], slopes: Floats, cuts: Floats) -> None:
    """Note the method's reasons, under the names that its own arrays give the parameters."""
    rows, p = slopes.shape[1:] if slopes.ndim == 3 else (0, 0)
    places = parameter_places(rows, p, cuts.shape[1])
    for name, reason in missing.items():
        place = places.get(name.replace("coef[0,", "coef[") if rows == 1 else name)
        if place is not None and place < rows * p:
            slopes[2].flat[place] = _code(reason)
        elif place is not None:
            cuts[2, place - rows * p] = _code(reason)


def _on_full_scale(block: Floats, present: Array, m: int) -> Floats:
    """Move what the model has for each of its cutpoints to the data source's cutpoints.

    Fitted to the classes present, it tells nothing of a cutpoint next to an absent one.
    """
    full = np.full((3, m, *block.shape[2:]), np.nan)
    full[2] = REASONS.index(status.ABSENT_CLASS)
    if block.shape[1] == len(present) - 1:
        neighbours = np.diff(present) == 1
        full[:, present[:-1][neighbours]] = block[:, neighbours]
    else:  # the method has placed them itself
        full[:, : block.shape[1]] = np.where(np.isnan(block[0]), full[:, : block.shape[1]], block)
    return full


def _checked_estimands(estimands: Mapping[str, Estimate] | None) -> dict[str, list[float]]:
    found = {}
    for name, each in (estimands or {}).items():
        if not isinstance(name, str) or not isinstance(each, Estimate):
            raise InvalidOutput(f"estimands must map names to ordbench.Estimate, unlike {name!r}")
        given = (each.value, each.se, each.low, each.high, each.p)
        try:
            found[name] = [np.nan if x is None else float(x) for x in given]
        except (TypeError, ValueError):
            raise InvalidOutput(f'the estimand "{name}" must hold single numbers') from None
        _, se, low, high, p = found[name]
        if se < 0 or low > high or p < 0 or p > 1:
            raise InvalidOutput(f'the estimand "{name}" needs se >= 0, low <= high and 0 <= p <= 1')
    return found


def _moments(X: Floats, coef: Floats, true_coef: Floats) -> bytes:
    """Pack the mean and standard deviation of X @ coef, and of X @ true_coef, for each row."""
    means, deviations = _scans.score_moments(X, coef)
    true_means, true_deviations = _scans.score_moments(X, true_coef)
    copies = len(coef) // len(true_coef)  # true slopes that are parallel stand for every row
    return pack_floats(means + deviations + true_means * copies + true_deviations * copies)
