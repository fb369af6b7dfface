"""A fit's record, and the bytes in which its numbers are stored. docs/store.md describes them."""

import functools
import json
from typing import Any, NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats

FLOAT, INDEX, RANK = np.dtype("<f8"), np.dtype("<i4"), np.dtype("<u2")
COUNTS = np.dtype([("place", INDEX), ("count", FLOAT)])
FIELDS = ("truth", "estimate", "se", "missing", "low", "high", "p")
MOMENTS = ("centre", "spread", "true_centre", "true_spread")


class FitRow(NamedTuple):
    """How a fit ended: the columns of the store's `fits`."""

    status: str
    message: str = ""
    traceback: str = ""
    warnings: str = ""
    tuned: str = ""
    fit_seconds: float | None = None
    n_train: float | None = None
    n_test: float | None = None
    n_classes: int | None = None
    confusion: bytes | None = None
    layout: str | None = None
    estimates: bytes | None = None
    checksums: bytes | None = None


class ScoreRow(NamedTuple):
    """A fit's scores: the columns of the store's `scores`."""

    scores: bytes
    bayes: bytes | None = None
    failures: str = ""  # JSON: a message for each metric that failed


class Record(NamedTuple):
    """All that one task adds to the store. Scoring stored predictions adds no `fit`."""

    fit: FitRow | None
    scores: ScoreRow | None = None
    predictions: bytes | None = None


class Layout(NamedTuple):
    """Which named estimates a fit has: slopes, then cutpoints, then estimands."""

    slope_rows: int  # 0, 1, or one for each cutpoint
    n_features: int
    n_cutpoints: int
    estimands: tuple[str, ...]
    n_fields: int  # how many of FIELDS are stored; the last three are the method's own
    same_model: bool  # whether the slopes and cutpoints estimate the true ones
    has_direction: bool  # whether MOMENTS follow, for each row of slopes
    missing_stated: bool  # whether the method said which of its estimates are unusable

    @property
    def n_slopes(self) -> int:
        return self.slope_rows * self.n_features

    @property
    def size(self) -> int:
        return self.n_slopes + self.n_cutpoints + len(self.estimands)


@functools.lru_cache(256)
def layout_text(layout: Layout) -> str:
    return json.dumps(layout, separators=(",", ":"))


def parse_layout(text: str) -> Layout:
    layout = Layout(*json.loads(text))
    return layout._replace(estimands=tuple(layout.estimands))


@functools.lru_cache(256)
def parameter_places(slope_rows: int, n_features: int, n_cutpoints: int) -> dict[str, int]:
    """Name the slopes and the cutpoints, in the order in which they are stored."""
    rows = [f"{k}," for k in range(slope_rows)] if slope_rows > 1 else [""] * slope_rows
    names = [f"coef[{k}{j}]" for k in rows for j in range(n_features)]
    names += [f"cutpoint[{k}]" for k in range(n_cutpoints)]
    return {name: place for place, name in enumerate(names)}


def pack_floats(values: Any) -> bytes:
    return np.asarray(values, FLOAT).tobytes()


def unpack_floats(packed: bytes | bytearray | None) -> Floats:
    return np.frombuffer(packed or b"", FLOAT)


def pack_confusion(train: Array, test: Array) -> bytes:
    counts = np.concatenate([train, test], axis=None)
    (places,) = counts.nonzero()
    return pack_counts(places, counts[places])


def pack_counts(places: Array, counts: Array) -> bytes:
    pairs = np.empty(len(places), COUNTS)
    pairs["place"], pairs["count"] = places, counts
    return pairs.tobytes()


def unpack_estimates(layout: Layout, packed: bytes | bytearray) -> tuple[Floats, Floats]:
    """Split some fits' estimates into FIELDS × fits × parameters, and MOMENTS × fits × rows."""
    width = layout.n_fields * layout.size
    rows = layout.slope_rows * layout.has_direction
    values = unpack_floats(packed).reshape(-1, width + len(MOMENTS) * rows)
    fields = values[:, :width].reshape(len(values), layout.n_fields, layout.size)
    moments = values[:, width:].reshape(len(values), len(MOMENTS), rows)
    return fields.swapaxes(0, 1), moments.swapaxes(0, 1)


class Answers(NamedTuple):
    """What a method predicted on one replicate, which is all that scoring needs of it."""

    train: Array
    test: Array
    probabilities: Floats | None


def pack_predictions(answers: Answers, rows: Array, true: Array, weights: Floats | None) -> bytes:
    width = 0 if answers.probabilities is None else answers.probabilities.shape[1]
    header = [len(answers.train), len(rows), width, weights is not None]
    parts = [header, answers.probabilities, weights, rows, true, answers.test, answers.train]
    kinds: list[Any] = [INDEX, FLOAT, FLOAT, INDEX, RANK, RANK, RANK]
    return b"".join(
        np.asarray(part, kind).tobytes()
        for part, kind in zip(parts, kinds, strict=True)
        if part is not None
    )


def unpack_predictions(packed: bytes) -> tuple[Answers, Array, Array, Floats | None]:
    """Give the answers, and the test rows with their true ranks and weights."""
    start = 0

    def take(kind: np.dtype[Any], count: int) -> Array:
        nonlocal start
        start += kind.itemsize * count
        return np.frombuffer(packed, kind, count, start - kind.itemsize * count)

    n_train, n, width, weighted = take(INDEX, 4).tolist()
    probabilities = take(FLOAT, n * width).reshape(n, width) if width else None
    weights = take(FLOAT, n) if weighted else None
    rows = take(INDEX, n)
    true, test, train = (take(RANK, count).astype(np.int64) for count in (n, n, n_train))
    return Answers(train, test, probabilities), rows, true, weights


def prediction_bytes(n_train: int, n_test: int, n_classes: int) -> int:
    """Bound the size of one fit's packed predictions."""
    row = (n_classes + 1) * FLOAT.itemsize + INDEX.itemsize + 2 * RANK.itemsize
    return n_test * row + n_train * RANK.itemsize
