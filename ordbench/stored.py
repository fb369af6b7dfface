"""A stored study as a plain value. Storage builds it, and every table is a function of it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ordbench._arrays import Array, Floats


@dataclass(frozen=True)
class MetricInfo:
    name: str
    greater_is_better: bool
    description: str = ""


@dataclass(frozen=True)
class MethodInfo:
    label: str  # as tables show it, with any brackets
    name: str  # without them
    params: dict[str, Any] = field(default_factory=dict)
    estimates: bool = False  # whether it may give estimates
    linear: bool = False
    digest: str = ""  # of its source files and settings; empty in results of format 1


@dataclass(frozen=True)
class DatasetInfo:
    label: str
    name: str
    real: bool
    params: dict[str, Any] = field(default_factory=dict)
    classes: list[str] | None = None  # their names, lowest first, if they have any
    features: list[str] | None = None  # a generator's names for its features, if it has any
    nulls: dict[str, float] = field(default_factory=dict)  # of estimands, where not 0
    account: list[str] = field(default_factory=list)  # how a table was read and split, in words
    digest: str = ""  # of a table's content; empty in results of format 1


class Parameters(NamedTuple):
    """Named estimates, with a cell's fits down and its parameters across. NaN is not given."""

    names: Array  # coef[j], coef[k,j], cutpoint[k], or an estimand's name
    truth: Floats  # NaN where the estimate is of something else: another family or link
    estimate: Floats  # where it diverged, the value at which the fit stopped, or ±infinity
    se: Floats
    low: Floats  # the method's own interval and p-value
    high: Floats
    p: Floats
    missing: Array  # positions in status.REASONS; 0 where the estimate or test is usable


class HeldOut(NamedTuple):
    """One fit's predictions for its test rows of a real table."""

    seed: int
    rows: Array  # counted from 0, among the data rows of the table as it was given
    true: Array  # ranks
    predicted: Array
    probabilities: Floats | None
    weights: Floats | None


class Importance(NamedTuple):
    """How much worse one metric gets when each column of the test rows is shuffled."""

    metric: str
    columns: list[str]
    losses: Floats  # replicates × columns; positive where the column helps


@dataclass
class CellFits:
    """The fits of one method on one data set at one size, in order of seed.

    Attributes
    ----------
    seeds : range
        The replicates planned. Cells of one data set and size start alike, and share rows seed
        for seed, but may be of different lengths.
    columns : dict of arrays, with a value for each fit
        seed, status, message, warnings, tuned, traceback, fit_seconds, n_train and n_test. The
        last three are NaN unless the fit was completed; a frequency table's counts are of people.
    scores : fits × metrics
        NaN where a metric does not apply or failed, and throughout without test rows.
    baseline : fits × metrics
        What predicting the training shares of the classes scores on the same replicate. It is
        known on real data, and on simulated data where some fit of that replicate failed;
        otherwise NaN. Results of format 1 have it only if they ran class-prior.
    bayes : metrics
        The true model's mean scores, where they are known.
    confusion : Counter
        Summed over the fits, by split (0 for train, 1 for test), true and predicted rank.
    resampled, resampled_baseline : resamples × metrics, or None
        With one fixed test set, replicates cannot show the error of a score. These are its
        values on bootstrap samples of the test rows, which all methods share.
    metric_failures : dict
        For each metric that raised or crashed: how many fits it failed on, and the first message.
    direction : fits × 2, or None
        The angle in degrees between the estimated and true slopes, and the mean squared error of
        the cutpoints, both free of scale. None if the two cannot be compared.
    predictions : list of HeldOut
        On real data, for as many of the first seeds as the store's limit allows.
    """

    dataset: str
    method: str
    n: int
    seeds: range
    columns: dict[str, Array]
    scores: Floats
    baseline: Floats
    bayes: Floats
    confusion: Counter[tuple[int, int, int]] = field(default_factory=Counter)
    n_classes: int = 0
    resampled: Floats | None = None
    resampled_baseline: Floats | None = None
    metric_failures: dict[str, tuple[int, str]] = field(default_factory=dict)
    parameters: Parameters | None = None
    direction: Floats | None = None
    predictions: list[HeldOut] = field(default_factory=list)
    importance: Importance | None = None


@dataclass
class StoredStudy:
    """One run of a study.

    Attributes
    ----------
    settings : dict
        As in a study file. `metric`, `level`, `test_size` and `seeds` are always there.
    cells : list of CellFits
        By data set, then size, then method. Not every method need have a cell on every data set
        or at every size.
    problems : list of str
        Plugins that were asked for and could not run.
    """

    settings: dict[str, Any]
    provenance: dict[str, Any]
    metrics: dict[str, MetricInfo]
    methods: dict[str, MethodInfo]
    datasets: dict[str, DatasetInfo]
    problems: list[str]
    cells: list[CellFits]


class Request(NamedTuple):
    """Asks a run to bring a cell, which may be new, up to this many replicates."""

    dataset: str
    method: str
    n: int
    replicates: int
