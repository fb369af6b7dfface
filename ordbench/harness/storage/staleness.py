"""Decides which stored rows a cell may reuse.

A key holds the source files and versions behind a fit, but not what a plugin reads from a file, a
variable or an object. So unless everything behind a cell is built in, its oldest and newest
replicates are run again, and the rows are reused only if both come out the same. The second
catches a change in the middle of a run.
"""

import numpy as np

from ordbench.harness.storage.codec import FitRow, Record, ScoreRow, pack_floats, unpack_floats
from ordbench.harness.storage.store import Slot, Store

TOLERANCE = 1e-9  # relative; another processor rounds differently, but by far less
ALL_SEEDS = range(2**62)


def _close(first: bytes | None, second: bytes | None) -> bool:
    a, b = unpack_floats(first), unpack_floats(second)
    return a.shape == b.shape and np.allclose(a, b, TOLERANCE, 1e-3 * TOLERANCE, equal_nan=True)


def same_fit(first: FitRow, second: FitRow) -> bool:
    exact = ("status", "tuned", "n_train", "n_test", "n_classes", "confusion", "layout")
    return (
        all(getattr(first, name) == getattr(second, name) for name in exact)
        and _close(first.estimates, second.estimates)
        and _close(first.checksums, second.checksums)
    )


def same_scores(first: ScoreRow | None, second: ScoreRow | None) -> bool:
    if first is None or second is None:
        return first is second
    return _close(first.scores, second.scores) and _close(first.bayes, second.bayes)


def find_scoring(store: Store, cell: int, metrics: list[str], today: dict[int, ScoreRow]) -> int:
    """Give the scoring in which a cell's scores on these metrics go, with any that still hold.

    `today` has some seeds' scores as they now come out, if they need checking.
    """
    scorings = store.scorings_of(cell).items()
    for scoring, stored in sorted(scorings, key=lambda each: each[1] != metrics):
        if not set(metrics) <= set(stored):
            continue
        places = [stored.index(key) for key in metrics]
        then = {
            seed: _only(ScoreRow(*row), places, len(stored))
            for wanted in today
            for seed, *row in store.scores(scoring, range(wanted, wanted + 1))
        }
        if today and not (then and all(same_scores(then[seed], today[seed]) for seed in then)):
            continue
        if stored == metrics:
            return scoring
        slot = Slot(cell, store.new_scoring(cell, metrics))
        for seed, *row in list(store.scores(scoring, ALL_SEEDS)):
            store.add(slot, seed, Record(None, _only(ScoreRow(*row), places, len(stored))))
        return slot.scoring
    return store.new_scoring(cell, metrics)


def _only(row: ScoreRow, places: list[int], n_metrics: int) -> ScoreRow:
    def kept(packed: bytes | None) -> bytes:
        return pack_floats(unpack_floats(packed).reshape(-1, n_metrics)[:, places])

    return ScoreRow(kept(row.scores), row.bayes and kept(row.bayes), row.failures)
