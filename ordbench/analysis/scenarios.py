"""A scenario is one data set at one training size: the fits that saw the same rows."""

import dataclasses
import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.analysis.averages import ROUNDING, Average, average, average_on_one_test_set
from ordbench.exceptions import unknown
from ordbench.stored import CellFits, StoredStudy

KEYS = ("dataset", "method", "n")
MAIN_METRICS = ("rps", "mae", "accuracy", "qwk", "log_loss")
MONTE_CARLO = "Monte Carlo error"
CORRECTED = "standard error, corrected for overlapping splits"
BOOTSTRAP = "bootstrap standard error over the test rows"
# Fewer differences in a count than this can coincide by chance, which shows no certainty.
FEWEST_EQUAL = 5


def keys(cell: CellFits) -> dict[str, Any]:
    return {"dataset": cell.dataset, "method": cell.method, "n": cell.n}


def attempted(cell: CellFits) -> int:
    return len(cell.columns["seed"])


def completed(cell: CellFits) -> int:
    """Count the fits that gave a model."""
    return int(np.isfinite(cell.columns["fit_seconds"]).sum())


def only_estimates(cell: CellFits) -> bool:
    """Whether a method gave models, and no predictions to score."""
    return bool(completed(cell) and not cell.metric_failures and np.isnan(cell.scores).all())


class Scores(NamedTuple):
    """One metric's values, with a column for each method."""

    values: Floats  # replicates down
    resampled: Floats | None  # bootstrap samples of a fixed test set down

    def column(self, i: int) -> "Scores":
        return self.columns(slice(i, i + 1))

    def columns(self, which: slice) -> "Scores":
        resampled = None if self.resampled is None else self.resampled[:, which]
        return Scores(self.values[:, which], resampled)

    def minus(self, other: "Scores") -> "Scores":
        with np.errstate(invalid="ignore"):  # a user's metric may be infinite
            if self.resampled is None or other.resampled is None:
                return Scores(self.values - other.values, None)
            return Scores(self.values - other.values, self.resampled - other.resampled)


@dataclass(frozen=True)
class Scenario:
    study: StoredStudy
    cells: list[CellFits]

    @property
    def dataset(self) -> str:
        return self.cells[0].dataset

    @property
    def n(self) -> int:
        return self.cells[0].n

    @property
    def real(self) -> bool:
        return self.study.datasets[self.dataset].real

    @cached_property
    def methods(self) -> list[str]:
        return [cell.method for cell in self.cells]

    @property
    def has_test_rows(self) -> bool:
        return self.real or self.study.settings["test_size"] > 0

    @property
    def error_name(self) -> str:
        if self._resamples:
            return BOOTSTRAP
        return CORRECTED if self.real else MONTE_CARLO

    @cached_property
    def tried(self) -> Array:
        """Replicates × methods: whether the fit was attempted."""
        tried = np.zeros((self._replicates, len(self.cells)), bool)
        for i, places in enumerate(self._places):
            tried[places, i] = True
        return tried

    def scores(self, metric: str) -> Scores:
        """Line up the methods' scores by replicate."""
        return self._lined_up(metric, "scores", "resampled")

    def class_shares(self, metric: str) -> Scores:
        """Give, as one column, what predicting the classes' training shares scores."""
        values, resampled = self._lined_up(metric, "baseline", "resampled_baseline")
        # The cells agree wherever they know it.
        return Scores(
            np.fmax.reduce(values, axis=1, keepdims=True),
            None if resampled is None else np.fmax.reduce(resampled, axis=1, keepdims=True),
        )

    def mean(self, scores: Scores) -> Average:
        """Average over replicates, with the error that suits how they were made."""
        if scores.resampled is None:
            return average(scores.values, self._overlap)
        n_test = max(np.fmax.reduce(cell.columns["n_test"], initial=0) for cell in self.cells)
        return average_on_one_test_set(scores.values, scores.resampled, n_test)

    def mean_difference(self, first: Scores, second: Scores) -> Average:
        found = self.mean(first.minus(second))
        if self._resamples:
            return found
        by_chance = (found.se < 1e-14) & (abs(found.mean) > ROUNDING) & (found.used < FEWEST_EQUAL)
        return found._replace(se=np.where(by_chance, np.nan, found.se))

    def _lined_up(self, metric: str, by_fit: str, by_resample: str) -> Scores:
        k = list(self.study.metrics).index(metric)
        values = np.full((self._replicates, len(self.cells)), np.nan)
        resampled = np.full((self._resamples, len(self.cells)), np.nan)
        for i, (cell, places) in enumerate(zip(self.cells, self._places, strict=True)):
            values[places, i] = getattr(cell, by_fit)[:, k]
            if getattr(cell, by_resample) is not None:
                resampled[:, i] = getattr(cell, by_resample)[:, k]
        return Scores(values, resampled if self._resamples else None)

    @cached_property
    def _replicates(self) -> int:
        return max(len(cell.seeds) for cell in self.cells)

    @cached_property
    def _resamples(self) -> int:
        return max(0 if cell.resampled is None else len(cell.resampled) for cell in self.cells)

    @cached_property
    def _places(self) -> list[Array]:
        return [cell.columns["seed"] - cell.seeds.start for cell in self.cells]

    @cached_property
    def _overlap(self) -> float:
        if not self.real:
            return 0.0
        ratios = [c.columns["n_test"] / c.columns["n_train"] for c in self.cells if completed(c)]
        return max((float(np.nanmean(each)) for each in ratios), default=0.0)


def scenarios(study: StoredStudy) -> list[Scenario]:
    grouped = itertools.groupby(study.cells, lambda cell: (cell.dataset, cell.n))
    return [Scenario(study, list(cells)) for _, cells in grouped]


def largest(study: StoredStudy) -> list[Scenario]:
    """Give each data set at the largest size at which any fit was completed."""
    found: dict[str, Scenario] = {}
    for each in sorted(scenarios(study), key=lambda each: each.n):
        if each.dataset not in found or any(map(completed, each.cells)):
            found[each.dataset] = each
    return [found[name] for name in study.datasets if name in found]


def deciding_metric(study: StoredStudy) -> str:
    return study.settings["metric"]


def decided_on(study: StoredStudy, metric: str) -> StoredStudy:
    """Give the same study, with another metric deciding."""
    if metric not in study.metrics:
        raise unknown("metric", metric, study.metrics)
    return dataclasses.replace(study, settings=study.settings | {"metric": metric})


def scored_metrics(study: StoredStudy) -> list[str]:
    """List the metrics that some fit has: the deciding one, then the main ones, then the rest."""
    known = np.any([~np.isnan(cell.scores).all(axis=0) for cell in study.cells], axis=0)
    names = list(itertools.compress(study.metrics, known))
    first = dict.fromkeys([deciding_metric(study), *MAIN_METRICS, *names])
    return [name for name in first if name in names]
