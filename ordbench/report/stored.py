"""One study's rows, read from the store into compact arrays."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.analysis.averages import average
from ordbench.harness.job import Record
from ordbench.harness.packing import COUNT, FLOAT, Layout, Unpacked, unpack_estimates
from ordbench.harness.store import Store
from ordbench.status import ALIASED, DIVERGED, NOT_CONVERGED, NOT_REPORTED, REASONS, SEPARATED
from ordbench.stored import CellFits, DatasetInfo, MethodInfo, MetricInfo, Parameters, StoredStudy

CHUNK = 2_000  # rows held as Python objects at once
TEXTS = ("status", "message", "warnings", "tuned", "traceback")
NUMBERS = ("seed", "fit_seconds", "n_train", "n_test")


def load_study(store: Store, number: int | None = None) -> StoredStudy:
    settings, provenance, manifest = store.study(number)
    methods, datasets = manifest["methods"], manifest["datasets"]
    cells = []
    for cell in manifest["cells"]:
        rows = store.rows(cell["key"], cell["seeds"])
        columns, scores, bayes, confusion, K, estimates = _read_rows(rows, len(manifest["metrics"]))
        labels = datasets[cell["source"]]["label"], methods[cell["method"]]["label"]
        blank = np.full(scores.shape, np.nan)
        found = CellFits(
            *labels, cell["n"], range(cell["seeds"]), columns, scores, blank, bayes, confusion, K
        )
        if estimates:
            found.parameters = _parameters(estimates, columns["status"])
            found.direction = _direction(estimates, len(scores))
        cells.append(found)
    priors = {(c.dataset, c.n): c for c in cells if c.method == "class-prior"}
    for prior in priors.values():
        prior.baseline = prior.scores
    return StoredStudy(
        {"metric": "rps", "level": 0.95, "test_size": 2000} | settings,
        provenance,
        {m["name"]: MetricInfo(m["name"], m["greater_is_better"]) for m in manifest["metrics"]},
        {m["label"]: MethodInfo(m["label"], m["label"], {}, m["estimates"]) for m in methods},
        {
            d["label"]: DatasetInfo(
                d["label"], d["label"], d["real"], classes=d["classes"], account=d["account"]
            )
            for d in datasets
        },
        manifest["problems"],
        cells,
    )


def _parameters(estimates: list[tuple[Layout, Array, Unpacked]], statuses: Array) -> Parameters:
    columns: dict[str, int] = {}
    filled = []
    for layout, places, found in estimates:
        p, m, rows = layout[:3]
        names = [
            f"coef[{k},{j}]" if rows > 1 else f"coef[{j}]" for k in range(rows) for j in range(p)
        ]
        names += [f"cutpoint[{k}]" for k in range(m)]
        pairs = [(found.coef, found.cutpoints), (found.coef_se, found.cutpoints_se)]
        if layout.same_link and 0 < layout.true_rows <= layout.rows:
            pairs.append((np.broadcast_to(found.true_coef, found.coef.shape), found.true_cutpoints))
        values = [np.hstack([coef.reshape(len(places), -1), cuts]) for coef, cuts in pairs]
        filled.append((places, [columns.setdefault(name, len(columns)) for name in names], values))
    table = np.full((4, len(statuses), len(columns)), np.nan)
    for places, across, values in filled:
        table[np.ix_(np.arange(len(values)), places, np.array(across))] = values
    estimate, se, truth, blank = table
    reasons = {
        NOT_REPORTED: np.isnan(estimate),
        NOT_CONVERGED: (statuses == NOT_CONVERGED)[:, None],
        ALIASED: np.isnan(se) & (estimate == 0),
        DIVERGED: np.isnan(se) & (statuses == SEPARATED)[:, None],
    }
    missing = np.select(list(reasons.values()), [REASONS.index(each) for each in reasons])
    names_ = np.array(list(columns), object)
    return Parameters(names_, truth, estimate, se, blank, blank, blank, missing)


def _direction(estimates: list[tuple[Layout, Array, Unpacked]], fits: int) -> Floats | None:
    usable = [each for each in estimates if 0 < each[0].true_rows <= each[0].rows]
    measures = np.full((fits, 2), np.nan)
    for _, places, found in usable:
        with np.errstate(all="ignore"):
            a, b = (
                x / np.linalg.norm(x, axis=2, keepdims=True) for x in (found.coef, found.true_coef)
            )
            angles = 2 * np.arctan2(np.linalg.norm(a - b, axis=2), np.linalg.norm(a + b, axis=2))
            ours = (found.cutpoints - found.centre) / found.spread
            true = (found.true_cutpoints - found.true_centre) / found.true_spread
            measures[places] = np.column_stack(
                [np.degrees(average(angles.T).mean), ((ours - true) ** 2).mean(axis=1)]
            )
    return measures if usable else None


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
