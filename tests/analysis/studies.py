"""Builds stored studies from arrays, so that a test can choose what the right answer is."""

from collections import Counter

import numpy as np

from ordbench.status import REASONS
from ordbench.stored import (
    CellFits,
    DatasetInfo,
    HeldOut,
    Importance,
    MethodInfo,
    MetricInfo,
    Parameters,
    StoredStudy,
)


def cell(method, scores, baseline=np.nan, dataset="table", n=300, n_test=100, first=0, **more):
    """Make a cell from replicates, or replicates × metrics, of scores. A row of NaN failed."""
    scores = np.array(scores, float)
    scores = scores[:, None] if scores.ndim == 1 else scores
    baseline = np.array(baseline, float)
    if baseline.ndim == 1:
        baseline = baseline[:, None]
    failed, seeds = np.isnan(scores).all(axis=1) & (n_test > 0), range(first, first + len(scores))
    columns = {
        "seed": np.array(seeds, np.int64),
        "status": np.where(failed, "error", "ok").astype(object),
        **dict.fromkeys(
            ("message", "warnings", "tuned", "traceback"), np.full(len(seeds), "", "O")
        ),
        "fit_seconds": np.where(failed, np.nan, 0.01),
        "n_train": np.where(failed, np.nan, n),
        "n_test": np.where(failed, np.nan, n_test),
    }
    baseline, bayes = np.broadcast_to(baseline, scores.shape), np.full(scores.shape[1], np.nan)
    return CellFits(dataset, method, n, seeds, columns, scores, baseline, bayes, **more)


def estimating(method, names, truth, estimate, se=np.nan, missing="", n=300, dataset="sim", **own):
    """Make a cell with no test rows from fits × parameters of estimates."""
    estimate = np.array(estimate, float).reshape(len(estimate), -1)

    def filled(values):
        return np.broadcast_to(values, estimate.shape).astype(float)

    reasons = np.vectorize(REASONS.index)(np.broadcast_to(missing, estimate.shape))
    given = [filled(own.get(name, np.nan)) for name in ("low", "high", "p")]
    found = Parameters(
        np.array(names, object), filled(truth), estimate, filled(se), *given, reasons
    )
    blank = np.full(len(estimate), np.nan)
    return cell(method, blank, dataset=dataset, n=n, n_test=0, parameters=found)


def study(cells, real=True, metrics=None, linear=(), **settings):
    """Gather cells. `metrics` says for each name whether greater is better."""
    metrics = metrics or {"rps": False}
    test_size = 100 if any(np.nansum(each.columns["n_test"]) for each in cells) or real else 0
    usual = {"metric": next(iter(metrics)), "level": 0.95, "test_size": test_size, "seeds": 30}
    return StoredStudy(
        usual | settings,
        {},
        {name: MetricInfo(name, greater) for name, greater in metrics.items()},
        {
            c.method: MethodInfo(
                c.method, c.method, {}, c.parameters is not None, c.method in linear
            )
            for c in cells
        },
        {c.dataset: DatasetInfo(c.dataset, c.dataset, real) for c in cells},
        [],
        cells,
    )


def benchmark(methods, datasets, replicates=30, classes=5, rows=400):
    """Make a real-data study with all that the report can show. Earlier methods tend to win."""
    rng = np.random.default_rng(0)
    main = {"rps": False, "mae": False, "accuracy": True, "qwk": True, "log_loss": False}
    metrics = main | {f"another_metric_{k}": True for k in range(12)}
    signs, cells = np.where(list(metrics.values()), -1, 1), []
    for d in range(datasets):
        level, shared = rng.uniform(0.3, 0.6), rng.normal(0, 0.02, (replicates, len(metrics)))
        shares = level + signs * (0.3 + shared / 5)
        for m in range(methods):
            noise = rng.normal(0.004 * m, 0.015) + rng.normal(0, 0.005, shared.shape)
            found = cell(
                f"method-number-{m}", level + signs * (shared + noise), shares, f"table-{d}"
            )
            chances = rng.dirichlet(np.ones(classes), rows)
            true = (chances.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
            fit = HeldOut(0, np.arange(rows), true, chances.argmax(axis=1), chances, None)
            found.n_classes, found.predictions = classes, [fit]
            found.confusion = Counter(zip([1] * rows, true, fit.predicted, strict=True))
            losses = rng.normal(0.1 / np.arange(1, 31) ** 2, 0.002, (10, 30))
            found.importance = Importance("rps", [f"column {j}" for j in range(30)], losses)
            cells.append(found)
    return study(cells, metrics=metrics, linear=["method-number-3"])
