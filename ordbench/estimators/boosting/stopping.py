"""Decides from held-out rows how many trees to keep, and their share in the prediction."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats

STEP = 2  # rounds between looks at the held-out rows
MAX_ROUNDS = 1000
# A table that still gains fast after these rounds has detail to learn, so its trees double in size.
DOUBLING_ROUNDS = (8, 16)
FAST_GAIN = 4  # times the tolerance, in one step
MIN_Z = 1.0  # standard errors by which the trees' best share must exceed zero
WATCHED_SHARE = 0.5  # rounds are compared at this share or more, or all would tie at share 0
# Each sequence is scored alone, but their mean is less noisy, so it deserves more of both.
MORE_ROUNDS = 1.5
MORE_SHARE = 1.15
MAX_SHARE = 0.95  # the additive model keeps some weight, so that no class has probability zero


class HeldOut(NamedTuple):
    """The held-out copies of all folds."""

    below: Array  # whether y <= k
    additive: Floats  # the additive model's P(y <= k)
    weights: Floats
    units: Array  # numbers the independent rows or groups...
    unit_sizes: Floats  # ...and says how many independent people each stands for


def stop_early(
    grow: Callable[[int, bool], Floats], held_out: HeldOut, patience: int, tolerance: float
) -> tuple[int, float]:
    """Give the number of rounds to keep and the trees' share, or zeros if they add nothing.

    `grow(rounds, double)` adds trees and gives their P(y <= k) for the held-out copies. What is
    watched is the squared error (the ranked probability score) of the mix with the additive model.
    It must fall by `tolerance` of itself within `patience` rounds.
    """
    errors, weights = held_out.below - held_out.additive, held_out.weights
    additive_loss = float(weights @ errors**2)
    best_loss, best_round, best_change = np.inf, 0, errors
    mark, marked, double = np.inf, 0, False
    for done in range(STEP, MAX_ROUNDS + 1, STEP):
        change = grow(STEP, double) - held_out.additive
        cross, square = (float((weights * change) @ each) for each in (errors, change))
        if not square:
            return 0, 0.0
        share = min(max(cross / square, WATCHED_SHARE), 1.0)
        loss = additive_loss - 2 * share * cross + share**2 * square
        double = done in DOUBLING_ROUNDS and loss < best_loss * (1 - FAST_GAIN * tolerance)
        if loss < best_loss:
            best_loss, best_round, best_change = loss, done, change
        if loss < mark * (1 - tolerance):
            mark, marked = loss, done
        if done - marked >= patience:
            break
    share = _useful_share(best_change, errors, held_out, tolerance * additive_loss)
    rounds = min(done, round(MORE_ROUNDS * best_round)) if share > 0 else 0
    return rounds, min(MORE_SHARE * share, MAX_SHARE)


def _useful_share(change: Floats, errors: Floats, held_out: HeldOut, least_gain: float) -> float:
    """Give the share of `change` that best reduces the errors, or 0 if slight or unsure."""
    weighted = held_out.weights * change
    square = weighted @ change
    share = weighted @ errors / square
    parts = np.bincount(held_out.units, weighted * (errors - share * change))
    se = np.sqrt(parts**2 @ (1 / held_out.unit_sizes[: len(parts)])) / square
    return float(share) if share > MIN_Z * se and share**2 * square > least_gain else 0.0
