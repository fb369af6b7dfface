"""Reads one study from the store, as the plain value that tables are made from."""

import dataclasses
import itertools
import json
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ordbench import status
from ordbench._arrays import Array, Floats
from ordbench.harness.storage import codec
from ordbench.harness.storage.parameters import read_parameters
from ordbench.harness.storage.store import Reader, Slot
from ordbench.harness.study.job import CLASS_SHARES
from ordbench.harness.study.settings import DEFAULT_SEEDS, Study
from ordbench.stored import (
    CellFits,
    DatasetInfo,
    HeldOut,
    Importance,
    MethodInfo,
    MetricInfo,
    StoredStudy,
)

CHUNK = 5_000  # rows held as Python objects at once
TEXTS = ("status", "message", "warnings", "tuned", "traceback")
NUMBERS = ("seed", "fit_seconds", "n_train", "n_test")
DEFAULTS = {name: getattr(Study, name) for name in ("metric", "level", "test_size")}


def load_study(store: Reader, number: int | None = None) -> StoredStudy:
    """Read the latest study, or an earlier one by its number."""
    settings, provenance, manifest = store.study(number)
    settings = DEFAULTS | {"seeds": DEFAULT_SEEDS} | settings
    metrics = [_described(MetricInfo, each) for each in manifest["metrics"]]
    methods = [_described(MethodInfo, each) for each in manifest["methods"]]
    datasets = [_described(DatasetInfo, each) for each in manifest["datasets"]]
    names = [metric.name for metric in metrics]

    cells, shares = [], {}
    for cell in sorted(manifest["cells"], key=lambda c: (c["source"], c["n"], c["method"])):
        slot, seeds, rows = Slot(*cell["slot"]), range(*cell["seeds"]), (cell["source"], cell["n"])
        if cell["method"] == CLASS_SHARES:
            shares[rows] = _Scores(store, slot, seeds, names)
            continue
        dataset, method = datasets[cell["source"]], methods[cell["method"]]
        identity = dataset.label, method.label, cell["n"], seeds
        fits = _read_fits(store, slot, identity, names, shares.get(rows))
        if dataset.real:
            fits.predictions = _held_out(store, slot, seeds)
            columns = manifest["datasets"][cell["source"]].get("columns")
            fits.importance = _importance(store, slot, seeds, settings["metric"], columns)
        cells.append(fits)
    return StoredStudy(
        settings,
        provenance,
        dict(zip(names, metrics, strict=True)),
        {method.label: method for method in methods},
        {dataset.label: dataset for dataset in datasets},
        manifest["problems"],
        cells,
    )


def _described(kind: Any, facts: dict[str, Any]) -> Any:
    wanted = {each.name for each in dataclasses.fields(kind)}
    facts = {name: value for name, value in facts.items() if name in wanted}
    if "params" in facts:
        facts["params"] = {name: _tuples(value) for name, value in facts["params"].items()}
    return kind(**facts)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


class _Scores:
    """One scoring's rows. A fit's packed scores are followed by those of any resamples."""

    def __init__(self, store: Reader, slot: Slot, seeds: range, metrics: list[str]) -> None:
        self._seeds, width = seeds, len(metrics) * codec.FLOAT.itemsize
        self._values = np.full((len(seeds), len(metrics)), np.nan)
        self.failures: dict[str, tuple[int, str]] = {}
        resampled: list[Floats] = []
        totals, rows = np.zeros((2, len(metrics))), store.scores(slot.scoring, seeds)
        while chunk := list(itertools.islice(rows, CHUNK)):
            scored, packed, bayes, failures = zip(*chunk, strict=True)
            values = codec.unpack_floats(b"".join([each[:width] for each in packed]))
            self._values[np.array(scored) - seeds.start] = values.reshape(-1, len(metrics))
            resampled += [codec.unpack_floats(each[width:]) for each in packed if len(each) > width]
            ideal = codec.unpack_floats(b"".join(filter(None, bayes))).reshape(-1, len(metrics))
            totals += np.nansum(ideal, axis=0), np.isfinite(ideal).sum(axis=0)
            for failed in map(json.loads, filter(None, failures)):
                for name in failed.keys() & metrics:
                    count, first = self.failures.get(name, (0, failed[name]))
                    self.failures[name] = count + 1, first
        self.resampled = np.mean(resampled, axis=0).reshape(-1, len(metrics)) if resampled else None
        self.bayes = totals[0] / np.where(totals[1], totals[1], np.nan)

    def at(self, seeds: Array) -> Floats:
        return self._values[seeds - self._seeds.start]


def _read_fits(
    store: Reader,
    slot: Slot,
    identity: tuple[str, str, int, range],
    metrics: list[str],
    shares: _Scores | None,
) -> CellFits:
    seeds = identity[-1]
    parts: dict[str, list[Array]] = {name: [np.empty(0, object)] for name in TEXTS}
    parts |= {name: [np.empty(0)] for name in NUMBERS}
    texts: dict[str, str] = {}  # equal texts share one object
    confusion: Counter[tuple[int, int, int]] = Counter()
    packed: dict[str, tuple[list[int], bytearray]] = defaultdict(lambda: ([], bytearray()))
    done, n_classes, rows = 0, 0, store.fits(slot.cell, seeds)
    while chunk := list(itertools.islice(rows, CHUNK)):
        column = dict(zip(("seed", *codec.FitRow._fields), zip(*chunk, strict=True), strict=True))
        for name in TEXTS:
            parts[name].append(np.array([texts.setdefault(x, x) for x in column[name]], object))
        for name in NUMBERS:
            parts[name].append(np.array(column[name], np.float64))
        for K in set(column["n_classes"]) - {None}:
            alike = itertools.compress(column["confusion"], [k == K for k in column["n_classes"]])
            confusion.update(_sum_confusion(b"".join(filter(None, alike)), K))
            n_classes = max(n_classes, K)
        for i, layout in enumerate(column["layout"]):
            if layout:
                packed[layout][0].append(done + i)
                packed[layout][1].extend(column["estimates"][i])
        done += len(chunk)

    columns = {name: np.concatenate(arrays) for name, arrays in parts.items()}
    columns["seed"] = fitted = columns["seed"].astype(np.int64)
    own = _Scores(store, slot, seeds, metrics)
    scores = own.at(fitted)
    scores[~np.isin(columns["status"], status.COMPLETED)] = np.nan  # an earlier attempt's
    parameters, direction = read_parameters(packed, columns["status"])
    return CellFits(
        *identity,
        columns,
        scores,
        baseline=np.full_like(scores, np.nan) if shares is None else shares.at(fitted),
        bayes=own.bayes,
        confusion=confusion,
        n_classes=n_classes,
        resampled=own.resampled,
        resampled_baseline=None if shares is None else shares.resampled,
        metric_failures=own.failures,
        parameters=parameters,
        direction=direction,
    )


def _sum_confusion(packed: bytes, n_classes: int) -> dict[tuple[int, int, int], Any]:
    pairs = np.frombuffer(packed, codec.COUNTS)
    totals: Array = np.bincount(pairs["place"], pairs["count"])
    totals = totals if (totals % 1).any() else totals.astype(np.int64)
    (used,) = totals.nonzero()
    keys = np.column_stack(np.unravel_index(used, (2, n_classes, n_classes))).tolist()
    return dict(zip(map(tuple, keys), totals[used].tolist(), strict=True))


def _held_out(store: Reader, slot: Slot, seeds: range) -> list[HeldOut]:
    found = []
    for seed, packed in store.predictions(slot.cell, seeds):
        answers, rows, true, weights = codec.unpack_predictions(packed)
        found.append(HeldOut(seed, rows, true, answers.test, answers.probabilities, weights))
    return found


def _importance(
    store: Reader, slot: Slot, seeds: range, metric: str, columns: list[str]
) -> Importance | None:
    stored = store.importances(slot.scoring, metric)
    losses = [codec.unpack_floats(stored[seed]) for seed in sorted(stored) if seed in seeds]
    return Importance(metric, columns, np.array(losses)) if losses else None
