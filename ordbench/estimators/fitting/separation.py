"""Decides whether a fit that would not settle has no finite optimum.

A row has a margin from each cutpoint next to its class. The classes are separated
if some direction of the parameters widens one margin and narrows none. The fit has
already pushed along any such direction, so it can only widen margins that are now
saturated, and must leave the others, called live, alone.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting.rows import used_rows
from ordbench.estimators.fitting.solution import Divergence
from ordbench.estimators.matrices import column, dense

SATURATED = 11.5  # a logit margin that leaves 1e-5 of probability beyond it
FLAT = 1e-12  # an eigenvalue of a unit-diagonal Gram matrix that is rounding error
ZERO = 1e-6  # its square root: an entry of a null vector that is rounding error
# Once the loss is flat, a diverging direction has a standard error of some 1e5 latent units. So
# among many columns, those whose errors are below DETERMINED need not be searched.
MANY_COLUMNS, DETERMINED = 32, 0.5
CHUNK = 1 << 20  # matrix entries worked on at once


class _Margins(NamedTuple):
    row: Array
    cutpoint: Array
    sign: Array  # the margin is sign × (cutpoint − score)

    def where(self, mask: Array | slice) -> "_Margins":
        return _Margins(self.row[mask], self.cutpoint[mask], self.sign[mask])


class _Freedom(NamedTuple):
    """The directions that leave some margins unchanged, on the kernel's scale."""

    slopes: Floats  # p × q
    cutpoints: Floats  # m × q: how the cutpoints must follow
    loose: Array  # cutpoints that none of the margins holds


def _complete(rows: kernel.Rows, target: Sequence[int], model: kernel.Model) -> Divergence:
    """Describe a fit that classifies every row rightly, so that nothing is finite."""
    coef, cutpoints = model.estimates()
    strongest = int(np.argmax(np.abs(coef) * rows.units[1]))
    used = used_rows(rows)
    values = column(rows.X, strongest)[used] * np.sign(coef[strongest])
    rank = np.take(target, rows.ranks[used])
    low, high = np.full((2, len(cutpoints) + 1), [[np.inf], [-np.inf]])
    np.minimum.at(low, rank, values)
    np.maximum.at(high, rank, values)
    columns = [strongest] if (high[:-1] < low[1:]).all() else np.flatnonzero(coef).tolist()
    return Divergence(np.ones(rows.p, bool), np.ones(len(cutpoints), bool), columns, True)


def diagnose(
    rows: kernel.Rows, target: Sequence[int], model: kernel.Model, outcome: str
) -> Divergence | None:
    """Find what diverges, if anything does, given a logit fit and how it ended."""
    if outcome in ("converged", "perfect"):
        return _complete(rows, target, model) if outcome == "perfect" else None
    coef, cutpoints = model.estimates()
    centre, scale = rows.units
    margins = _all_margins(rows, target, len(cutpoints))
    with np.errstate(all="ignore"):  # the fit may have ended on an overflow
        width = margins.sign * (cutpoints[margins.cutpoint] - (rows.X @ coef)[margins.row])
    saturated = width > SATURATED
    if not saturated.any() or not np.isfinite(width).all():
        return None
    kept = np.delete(np.arange(rows.p), model.dropped)
    if outcome == "flat" and len(kept) >= MANY_COLUMNS:
        determined = model.standard_errors(plain=True)[0] * scale < DETERMINED
        kept = kept[~determined[kept]]
    free = _freedom(rows, kept, margins.where(~saturated), len(cutpoints))
    if not free.slopes.size:
        return None

    effect = _effect(rows, free, margins.where(saturated))
    # Usually the fit itself, less its finite part, is the direction sought.
    along = np.linalg.lstsq(free.slopes, coef * scale)[0]
    guess = np.concatenate([along, (cutpoints - centre @ coef)[free.loose]])
    moved = np.diff(effect.indptr) > 0
    widened = moved if (effect @ guess)[moved].min(initial=np.inf) > ZERO else widenable(effect)
    if not widened.any():
        return None
    if (widened != moved).any():
        saturated[saturated] = widened
        free = _freedom(rows, kept, margins.where(~saturated), len(cutpoints))

    slopes = np.asarray(free.slopes.any(axis=1))
    offset = centre / scale
    drift = np.abs(free.cutpoints + offset @ free.slopes)  # on the caller's scale
    diverged = (drift > ZERO * (np.abs(offset) @ np.abs(free.slopes) + 1)).any(axis=1)
    diverged[free.loose] = True
    return Divergence(slopes, diverged, np.flatnonzero(slopes).tolist(), bool(saturated.all()))


def _all_margins(rows: kernel.Rows, target: Sequence[int], m: int) -> _Margins:
    rank = np.asarray(target, dtype=np.int32)[rows.ranks]
    used = True if rows.weights is None else rows.weights > 0
    below, above = np.flatnonzero(used & (rank < m)), np.flatnonzero(used & (rank > 0))
    return _Margins(
        np.concatenate([below, above]),
        np.concatenate([rank[below], rank[above] - 1]),
        np.repeat(np.array([1, -1], np.int8), [len(below), len(above)]),
    )


def _freedom(rows: kernel.Rows, kept: Array, live: _Margins, m: int) -> _Freedom:
    # All live rows at a cutpoint must move with it, and so with any one of them.
    centre, scale = rows.units
    anchor_row = np.full(m, -1)
    anchor_row[live.cutpoint] = live.row
    anchors = dense(rows.X[anchor_row]).astype(np.float64)
    anchors[anchor_row < 0] = centre
    # A few rows usually pin all but a few directions, and the rest need only check those.
    basis = 1.0 * (np.arange(rows.p)[:, None] == kept)
    step = len(live.row) // (50 * len(kept) + 1000)
    for some in [live.where(slice(None, None, step)), live] if step > 1 else [live]:
        basis = _unmoved(rows, basis, anchors, some) if basis.size else basis
    return _Freedom(basis, (anchors - centre) / scale @ basis, np.flatnonzero(anchor_row < 0))


def _unmoved(rows: kernel.Rows, basis: Floats, anchors: Floats, live: _Margins) -> Floats:
    """Narrow a basis to the directions along which live rows keep up with their anchors."""
    used = np.flatnonzero(basis.any(axis=1))
    scale, part_of_basis = rows.units[1][used], basis[used]
    X = rows.X if len(used) == rows.p else rows.X[:, used]
    gram, size = np.zeros((basis.shape[1],) * 2), np.zeros(basis.shape[1])
    for start in range(0, len(live.row), CHUNK // len(used)):
        some = live.where(slice(start, start + CHUNK // len(used)))
        away = dense(X[some.row]) - anchors[:, used].take(some.cutpoint, axis=0)
        away = away[away.any(axis=1)] / scale
        away /= np.sqrt(1 + np.einsum("ij,ij->i", away, away))[:, None]  # no row hides the rest
        moved = away @ part_of_basis
        gram += moved.T @ moved
        size += ((np.abs(away) @ np.abs(part_of_basis)) ** 2).sum(axis=0)
    size = np.sqrt(np.where(size > 0, size, 1))
    values, vectors = np.linalg.eigh(gram / np.outer(size, size))
    basis = basis @ (np.where(np.abs(vectors) > ZERO, vectors, 0)[:, values < FLAT] / size[:, None])
    basis /= np.abs(basis).max(axis=0, initial=0)
    return np.where(np.abs(basis) > 1e-3 * ZERO, basis, 0)


def _effect(rows: kernel.Rows, free: _Freedom, margins: _Margins) -> Any:
    """Give each margin's change along each free direction, as a sparse matrix."""
    centre, scale = rows.units
    moving = np.flatnonzero(free.slopes.any(axis=1))
    Z = (dense(rows.X[np.ix_(margins.row, moving)]) - centre[moving]) / scale[moving]
    follow = free.cutpoints[margins.cutpoint]
    change = follow - Z @ free.slopes[moving]
    change[np.abs(change) <= ZERO * (np.abs(Z) @ np.abs(free.slopes[moving]) + np.abs(follow))] = 0
    unit = margins.sign / np.maximum(np.abs(change).max(axis=1), 1)
    effect = sparse.csr_array(change * unit[:, None])
    if not len(free.loose):
        return effect
    own = (unit, margins.cutpoint, np.arange(len(unit) + 1))
    by_cutpoint = sparse.csr_array(own, shape=(len(unit), len(free.cutpoints)))
    return sparse.hstack([effect, by_cutpoint[:, free.loose]], format="csr")


def widenable(effect: Any) -> Array:
    """Mark the margins that can widen while none narrows, by linear programming."""
    n, q = effect.shape
    result = optimize.linprog(
        np.concatenate([np.zeros(q), -np.ones(n)]),
        A_ub=sparse.hstack([-effect, sparse.eye_array(n)]),
        b_ub=np.zeros(n),
        bounds=[(None, None)] * q + [(0, 1)] * n,
    )
    return result.x[q:] > 0.5 if result.success else np.zeros(n, bool)
