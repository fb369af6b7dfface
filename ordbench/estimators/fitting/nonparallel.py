"""Diagnoses separation where slopes differ between cutpoints.

The reasoning is that of `separation`, but here the margins depend on the family, and a
direction may move each cutpoint's slopes on their own.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ordbench._arrays import Array, Floats, Matrix
from ordbench._kernel import kernel
from ordbench.estimators.fitting.conditioning import slope_columns
from ordbench.estimators.fitting.covariance import unpack
from ordbench.estimators.fitting.separation import FLAT, SATURATED, ZERO, widenable
from ordbench.estimators.fitting.solution import Divergence
from ordbench.estimators.matrices import dense, scaled_rows, standardised, with_ones


def _contrasts(family: str, rank: int, m: int) -> Floats:
    """Give the combinations of a row's m distances that raise its probability as they grow."""
    k = np.arange(m)
    if family == "adjacent-category":  # its log odds against each other class
        others = np.delete(np.arange(m + 1), rank)[:, None]
        return 1.0 * (k < others) - (k < rank)
    first = 0 if family == "continuation-ratio" else max(rank - 1, 0)
    return np.diag(np.where(k == rank, 1.0, -1.0))[first : rank + 1]


class _Margins:
    """Every row's margins, as linear functions of the parameters on the kernel's scale."""

    def __init__(self, rows: kernel.Rows, family: str) -> None:
        m, q, (centre, scale) = rows.n_classes - 1, rows.n_nonparallel, rows.units
        used = True if rows.weights is None else rows.weights > 0
        columns = np.append(slope_columns(rows, m), np.full(m, rows.p))
        self.size = len(columns)
        # Each part is some rows with a column of ones, and the map from parameters to slopes.
        self.parts: list[tuple[Matrix, Any]] = []
        for rank in range(m + 1):
            Z = with_ones(standardised(rows.X[used & (rows.ranks == rank)], centre, scale))
            for contrast in _contrasts(family, rank, m):
                shared = np.full(rows.p - q, -contrast.sum())
                weights = np.concatenate([-contrast.repeat(q), shared, contrast])
                entries = weights, columns, np.arange(self.size + 1)
                self.parts.append((Z, sparse.csc_array(entries, shape=(rows.p + 1, self.size))))

    def at(self, theta: Floats) -> Floats:
        return np.concatenate([Z @ (to_slopes @ theta) for Z, to_slopes in self.parts])

    def where(self, mask: Array) -> Iterator[tuple[Matrix, Any]]:
        """Yield the parts' chosen rows, scaled to length 1 so that none hides the others."""
        ends = np.cumsum([Z.shape[0] for Z, _ in self.parts])
        for (Z, to_slopes), chosen in zip(self.parts, np.split(mask, ends[:-1]), strict=True):
            Z = Z[chosen]
            yield scaled_rows(Z, (Z * Z).sum(axis=1) ** -0.5), to_slopes


def _free_directions(margins: _Margins, live: Array, kept: Array) -> Floats:
    """Give a basis of the directions that move no live margin."""
    gram = np.zeros((margins.size, margins.size))
    for Z, to_slopes in margins.where(live):
        gram += to_slopes.T @ (to_slopes.T @ dense(Z.T @ Z)).T
    gram = gram[np.ix_(kept, kept)]
    size = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    values, vectors = np.linalg.eigh(gram / np.outer(size, size))
    vectors = vectors[:, values < FLAT]
    vectors[np.linalg.norm(vectors, axis=1) < ZERO] = 0
    basis = np.zeros((margins.size, vectors.shape[1]))
    basis[kept] = vectors / size[:, None]
    return np.linalg.qr(basis)[0] * basis.any(axis=1, keepdims=True)


def diagnose(
    rows: kernel.Rows, family: str, model: kernel.Model, outcome: str
) -> Divergence | None:
    """Find what diverges, if anything does, given a logit fit and how it ended."""
    coef, cutpoints = model.estimates()
    p, m = len(coef), len(cutpoints)
    if outcome in ("converged", "perfect"):
        everything = np.ones(p, bool), np.ones(m, bool), np.flatnonzero(coef).tolist()
        return Divergence(*everything, True) if outcome == "perfect" else None
    units, margins = unpack(model.factors()), _Margins(rows, family)
    with np.errstate(all="ignore"):  # the fit may have ended on an overflow
        slopes = coef / units.shrink
        theta = np.concatenate([slopes, cutpoints - units.shift @ slopes])
        width = margins.at(theta)
    saturated = width > SATURATED
    if not saturated.any() or not np.isfinite(width).all():
        return None
    kept = np.delete(np.arange(p + m), model.dropped)
    free = _free_directions(margins, ~saturated, kept)
    if not free.size:
        return None

    effect = np.vstack([Z @ (to_slopes @ free) for Z, to_slopes in margins.where(saturated)])
    length = np.linalg.norm(effect, axis=1)
    moved = length > ZERO**2 * 1e3  # rounding in `free` reaches about a thousandth of this
    effect = effect[moved] / length[moved, None]
    widened = moved.copy()
    # Usually the fit itself, less its finite part, is the direction sought.
    if not (effect @ (free.T @ theta)).min(initial=np.inf) > ZERO:
        effect[np.abs(effect) < ZERO] = 0
        widened[moved] = widenable(sparse.csr_array(effect))
    if not widened.any():
        return None
    if (widened != moved).any():
        saturated[saturated] = widened
        free = _free_directions(margins, ~saturated, kept)

    drift = np.abs(free[p:] + units.shift @ free[:p])  # on the caller's scale
    diverged = (drift > ZERO * (np.abs(units.shift) @ np.abs(free[:p]) + 1)).any(axis=1)
    moving = np.asarray(free[:p].any(axis=1))
    return Divergence(moving, diverged, np.flatnonzero(moving).tolist(), bool(saturated.all()))
