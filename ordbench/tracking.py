"""asv benchmarks for registered methods. A suite subclasses them, and names its methods:

    from ordbench import tracking

    class Speed(tracking.Speed):
        params = tracking.methods("my-package")

asv takes every larger value for worse, ignores NaN, calls any rise from zero a regression
and cannot publish infinity. So only losses are tracked, with a floor, and any value that
is not finite raises.
"""

import math
import os
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import ordbench
from ordbench.exceptions import UsageError
from ordbench.harness.execution.interpreter import ONE_THREAD
from ordbench.harness.fitting.adapter import Builder
from ordbench.harness.fitting.replicate import draw
from ordbench.harness.study.references import Loader, Reference
from ordbench.registry import load_registry
from ordbench.status import COMPLETED

FLOOR = 1e-4
COVERAGE_FLOOR = 0.02  # twice the Monte Carlo error, so that a stray replicate is no regression
COPIES_FLOOR = 0.1  # of X; below it, a few kilobytes would count as a change
SEEDS = 400  # for coverage; a method that gives no estimates gets a tenth
DATA = ("latent", "latent[noise=normal]")  # so that logit and probit each meet their own link
KEPT_BYTES = 30_000_000  # glibc heeds blocks of up to 32 MiB
SCHEDULER_STATISTICS = "/proc/thread-self/schedstat"  # Linux: nanoseconds run, and then queued


def methods(origin: str = "built in") -> list[str]:
    """Name the methods that a package registers, as `ordbench list` shows it."""
    registry = load_registry()
    names = [
        name
        for name, entry in registry.selectable.items()
        if entry.kind is ordbench.Method
        and entry.origin
        and entry.origin.label == origin
        and not entry.traits["only_with"]
    ]
    if not names:
        raise UsageError(". ".join([f"{origin} registers no method", *registry.problems()]))
    return names


def loss(value: float, floor: float = FLOOR) -> float:
    """Give a value that asv can track, or raise."""
    if not 0 <= value < math.inf:
        raise ValueError(f"a tracked loss must be finite and not negative, not {value}")
    return max(float(value), floor)


def one_thread() -> None:
    """Keep timings from depending on what else the machine's cores are doing."""
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)


def steady() -> None:
    """Prepare this process to be timed: one thread, and a heap that is kept between calls."""
    one_thread()
    # glibc gives freed memory back to the system, or not, by the luck of the heap's layout, and
    # fetching it again can double a fit's time. Once it has freed a large block, it keeps as much.
    np.empty(KEPT_BYTES, np.uint8)


def clock() -> float:
    """Read a clock, in seconds, that stops while this thread waits its turn for a core.

    Unlike CPU time, it counts sleeping and waiting for another process. Where the system
    does not report that turn-taking, it is the wall clock.
    """
    try:
        with open(SCHEDULER_STATISTICS, "rb", buffering=0) as file:
            queued = int(file.read(100).split()[1])
    except OSError:
        queued = 0
    return (time.perf_counter_ns() - queued) / 1e9


def copies_of(X: Any, work: Callable[[], object]) -> float:
    """Give the most that `work` holds through Python, NumPy and the kernel, in copies of X."""
    stored = (X.data, X.indices, X.indptr) if hasattr(X, "indptr") else (X,)
    work()  # late imports and caches are not the work's own
    tracemalloc.start()
    try:
        work()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return loss(peak / sum(each.nbytes for each in stored), COPIES_FLOOR)


def sample(n: int) -> tuple[Any, Any]:
    """Draw fixed rows with ten correlated features and five classes."""
    latent = Loader()(Reference.to(load_registry().selectable["latent"]))
    found = draw(latent, {"n_features": 10, "n_classes": 5, "correlation": 0.3}, n, 0)
    return found.X, found.y


class Timing:
    """The base of `time_` benchmarks, with asv's settings for a machine that is shared.

    A machine's speed drifts over seconds, and differs from one process to the next. So each
    commit gets several brief rounds, in turn with the other's, and not one long one.
    """

    timer = staticmethod(clock)
    rounds = 7
    number = 1
    warmup_time = 0.005
    # The fewest and most samples in a round, and its seconds. asv's rank test takes samples to be
    # independent, so with many more it would find one disturbed round significant.
    repeat = (2, 10, 0.04)


class _PerMethod:
    params: Any = ()
    param_names = ("method",)
    rows = 5_000

    def setup(self, name: str) -> None:
        entry = load_registry().selectable.get(name)
        if entry is None or entry.kind is not ordbench.Method:
            raise NotImplementedError  # asv's way to skip: this commit lacks the method
        one_thread()
        self.builder = Builder(Loader()(Reference.to(entry)), {})
        self.X, self.y = sample(self.rows)


class Speed(_PerMethod, Timing):
    """Each method's time to fit and to predict."""

    def setup(self, name: str) -> None:
        if not hasattr(self, "model"):  # asv sets up again before every sample
            steady()
            super().setup(name)
            self.model = self.builder.build(0)
            self.model.fit(self.X, self.y)

    def time_fit(self, name: str) -> None:
        self.builder.build(0).fit(self.X, self.y)

    def time_predict(self, name: str) -> None:
        self.model.predict(self.X)


class Memory(_PerMethod):
    """Each method's memory on a large fit."""

    repeats = 100
    timeout = 600

    def setup(self, name: str) -> None:
        super().setup(name)
        # Repeated, since drawing so many rows would itself set the peak.
        self.X, self.y = np.tile(self.X, (self.repeats, 1)), np.tile(self.y, self.repeats)

    def peakmem_fit(self, name: str) -> None:
        self.builder.build(0).fit(self.X, self.y)

    def track_fit_memory(self, name: str) -> float:
        """Count what a fit allocates. The process's peak is mostly the imports and the data."""
        return copies_of(self.X, lambda: self.builder.build(0).fit(self.X, self.y))

    vars(track_fit_memory)["unit"] = "copies of X"


def _only_where_measured(key: str) -> Callable[[Any], Callable[..., float]]:
    def setup(measured: dict[str, Any], name: str) -> None:
        if name not in measured or key not in measured[name]:
            raise NotImplementedError  # the method has no such measure

    def attach(benchmark: Any) -> Any:
        benchmark.setup, benchmark.unit = setup, "loss"
        return benchmark

    return attach


class Quality:
    """Each method's statistical losses, from studies on fixed seeds."""

    params: Any = ()
    param_names = ("method",)
    timeout = 1800

    def setup_cache(self) -> dict[str, dict[str, float]]:
        registered = load_registry().selectable
        by_seeds: dict[int, list[str]] = {}
        for name in filter(registered.__contains__, self.params):
            seeds = SEEDS if registered[name].traits["estimates"] else SEEDS // 10
            by_seeds.setdefault(seeds, []).append(name)
        measured: dict[str, dict[str, float]] = {}
        for seeds, names in by_seeds.items():
            results = ordbench.run(plugins=[*names, *DATA], sizes=[2_000], seeds=seeds)
            measured |= {name: _losses(results, name) for name in names}
        return measured

    @_only_where_measured("error_rate")
    def track_error_rate(self, measured: dict[str, Any], name: str) -> float:
        return loss(measured[name]["error_rate"])

    @_only_where_measured("rps")
    def track_rps(self, measured: dict[str, Any], name: str) -> float:
        return loss(measured[name]["rps"])

    @_only_where_measured("parameter_rmse")
    def track_parameter_rmse(self, measured: dict[str, Any], name: str) -> float:
        return loss(measured[name]["parameter_rmse"])

    @_only_where_measured("coverage_distance")
    def track_coverage_distance(self, measured: dict[str, Any], name: str) -> float:
        return loss(measured[name]["coverage_distance"], COVERAGE_FLOOR)

    @_only_where_measured("angle")
    def track_angle(self, measured: dict[str, Any], name: str) -> float:
        return loss(measured[name]["angle"])


def _losses(results: Any, name: str) -> dict[str, float]:
    def own(table: str) -> Any:
        rows = results.table(table)
        return rows[rows.method == name]

    fits = own("fits")
    if not fits.status.isin(COMPLETED).all():
        return dict.fromkeys(("error_rate", "rps"), math.nan)  # which `loss` refuses
    fits = fits[fits.dataset == DATA[0]]
    found = {"error_rate": 1 - fits.accuracy.mean()}
    if fits.rps.notna().any():
        found["rps"] = fits.rps.mean()
    if "recovery" not in results.tables:
        return found
    recovery, direction = own("recovery"), own("direction")
    if len(recovery):
        found["parameter_rmse"] = math.sqrt(recovery.mse.mean(skipna=False))
    if recovery.coverage.notna().any():
        found["coverage_distance"] = (recovery.coverage - 0.95).abs().mean()
    if len(direction):
        found["angle"] = direction.angle.mean(skipna=False)
    return found
