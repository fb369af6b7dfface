"""One study's rows, read from the store into compact arrays."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.harness.job import Record
from ordbench.harness.packing import COUNT, FLOAT, Layout, Unpacked, unpack_estimates
from ordbench.harness.store import Store

CHUNK = 2_000  # rows held as Python objects at once
TEXTS = ("status", "message", "warnings", "tuned", "traceback")
NUMBERS = ("seed", "fit_seconds", "n_train", "n_test")


@dataclass
class Cell:
    """The fits of one method on one data set at one size, in order of seed."""

    dataset: str
    method: str
    n: int
    real: bool
    planned: int
    columns: dict[str, Array]  # TEXTS and NUMBERS
    scores: Floats  # fits × metrics
    bayes: Floats  # the mean for each metric
    confusion: Counter[tuple[int, int, int]]  # by split (train first), true and predicted rank
    n_classes: int
    estimates: list[tuple[Layout, Array, Unpacked]] = field(default_factory=list)

    @property
    def keys(self) -> dict[str, Any]:
        return {"dataset": self.dataset, "method": self.method, "n": self.n}

    @property
    def attempted(self) -> int:
        return len(self.scores)

    @property
    def scored(self) -> int:
        return int(np.isfinite(self.columns["fit_seconds"]).sum())

    @property
    def overlap(self) -> float:
        """What overlapping splits add to 1/R in a mean's variance (Nadeau and Bengio)."""
        if not self.real or not self.scored:
            return 0.0
        return float(np.nanmean(self.columns["n_test"] / self.columns["n_train"]))


@dataclass
class StoredStudy:
    settings: dict[str, Any]
    provenance: dict[str, Any]
    metrics: dict[str, bool]  # whether greater is better
    methods: dict[str, bool]  # whether it may give estimates
    datasets: dict[str, dict[str, Any]]
    problems: list[str]
    cells: list[Cell]

    def contests(self) -> Iterator[list[Cell]]:
        """Yield the cells that saw the same rows: one data set at one size."""
        for _, cells in itertools.groupby(self.cells, lambda cell: (cell.dataset, cell.n)):
            yield list(cells)

    def final_contests(self) -> list[list[Cell]]:
        """Give each data set's contest at the largest size that has any score."""
        final: dict[str, list[Cell]] = {}
        for cells in self.contests():
            if cells[0].dataset not in final or any(cell.scored for cell in cells):
                final[cells[0].dataset] = cells
        return list(final.values())


def load_study(store: Store, number: int | None = None) -> StoredStudy:
    settings, provenance, manifest = store.study(number)
    methods, datasets = manifest["methods"], manifest["datasets"]
    cells = [
        Cell(
            datasets[cell["source"]]["label"],
            methods[cell["method"]]["label"],
            cell["n"],
            datasets[cell["source"]]["real"],
            cell["seeds"],
            *_read_rows(store.rows(cell["key"], cell["seeds"]), len(manifest["metrics"])),
        )
        for cell in manifest["cells"]
    ]
    return StoredStudy(
        settings,
        provenance,
        {metric["name"]: metric["greater_is_better"] for metric in manifest["metrics"]},
        {method["label"]: method["estimates"] for method in methods},
        {dataset["label"]: dataset for dataset in datasets},
        manifest["problems"],
        cells,
    )


def _read_rows(rows: Iterator[tuple[Any, ...]], n_metrics: int) -> tuple[Any, ...]:
    blank = np.full(n_metrics, np.nan, FLOAT).tobytes()
    parts: dict[str, list[Array]] = {name: [np.empty(0, object)] for name in TEXTS}
    parts |= {name: [np.empty(0)] for name in NUMBERS}
    shared: dict[str, str] = {}
    scores, bayes = bytearray(), np.zeros((2, n_metrics))
    confusion: Counter[tuple[int, int, int]] = Counter()
    packed: dict[str, tuple[list[int], bytearray]] = defaultdict(lambda: ([], bytearray()))
    done = n_classes = 0
    while chunk := list(itertools.islice(rows, CHUNK)):
        column = dict(zip(("seed", *Record._fields), zip(*chunk, strict=True), strict=True))
        for name in TEXTS:
            parts[name].append(np.array([shared.setdefault(x, x) for x in column[name]], object))
        for name in NUMBERS:
            parts[name].append(np.array(column[name], np.float64))
        scores += b"".join([each or blank for each in column["scores"]])
        ideal = np.frombuffer(b"".join(filter(None, column["bayes"])), FLOAT).reshape(-1, n_metrics)
        bayes += np.nansum(ideal, axis=0), np.isfinite(ideal).sum(axis=0)
        for K in set(column["n_classes"]) - {None}:
            alike = itertools.compress(column["confusion"], [k == K for k in column["n_classes"]])
            confusion.update(_sum_confusion(b"".join(alike), K))
            n_classes = max(n_classes, K)
        for i, layout in enumerate(column["layout"]):
            if layout:
                packed[layout][0].append(done + i)
                packed[layout][1].extend(column["estimates"][i])
        done += len(chunk)

    columns = {name: np.concatenate(arrays) for name, arrays in parts.items()}
    columns["seed"] = columns["seed"].astype(np.int64)
    estimates = []
    for text, (places, data) in packed.items():
        layout = Layout(*map(int, text.split()))
        estimates.append((layout, np.array(places), unpack_estimates(layout, data)))
    return (
        columns,
        np.frombuffer(scores, FLOAT).reshape(-1, n_metrics),
        bayes[0] / np.where(bayes[1], bayes[1], np.nan),
        confusion,
        n_classes,
        estimates,
    )


def _sum_confusion(packed: bytes, n_classes: int) -> dict[tuple[int, int, int], int]:
    places, counts = np.frombuffer(packed, COUNT).reshape(-1, 2).T
    totals = np.bincount(places, counts).astype(np.int64)
    (used,) = totals.nonzero()
    keys = np.column_stack(np.unravel_index(used, (2, n_classes, n_classes))).tolist()
    return dict(zip(map(tuple, keys), totals[used].tolist(), strict=True))
