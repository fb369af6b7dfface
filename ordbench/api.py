"""The values that plugins register, return and receive."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

import ordbench._kernel  # noqa: F401  # first, since it explains a missing build
from ordbench import _scans
from ordbench._arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    """A method's answer about one named quantity.

    Parameters
    ----------
    value : float or None
        None for a test that estimates nothing. An infinite value has diverged.
    se : float, optional
    low, high : float, optional
        The method's own interval. Without it, Wald's is used.
    p : float, optional
        Its own two-sided p-value for the null. Without it, Wald's is used.

    Examples
    --------
    >>> Estimate(0.12, se=0.05).se
    0.05
    """

    value: float | None
    se: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


@dataclass(frozen=True, eq=False)
class Estimates:
    """A fitted model's parameters, in the convention P(y <= k) = F(cutpoints[k] - x @ coef).

    Parameters
    ----------
    coef : array of shape (n_features,), or (n_classes - 1, n_features), optional
        The second form gives each cutpoint its own slopes.
    cutpoints : array of shape (n_classes - 1,), optional
    link : {"logit", "probit", "cloglog", "loglog", "cauchit"}, optional
        The F on whose standard scale they are. Without it only their direction is scored.
    coef_se, cutpoints_se : arrays, optional
    family : str
        The model that the slopes and cutpoints belong to: "cumulative", "continuation-ratio",
        "adjacent-category", or a name of your own. They are compared with the same family alone.
    estimands : dict of Estimate, optional
        Other quantities, by the names that a generator's `Truth` gives them. An entry such as
        "coef[0]" replaces that slope's, to give it an interval or a p-value of its own.
    missing : dict, optional
        Why some parameters have no usable estimate: "aliased" or "diverged", by name, as in
        {"coef[1]": "diverged"}. By default it is read from their standard errors.

    Examples
    --------
    >>> Estimates(estimands={"risk_difference": Estimate(0.12, se=0.05)}).family
    'cumulative'
    """

    coef: Any = None
    cutpoints: Any = None
    link: str | None = None
    coef_se: Any = None
    cutpoints_se: Any = None
    family: str = field(default="cumulative", kw_only=True)
    estimands: Mapping[str, Estimate] | None = field(default=None, kw_only=True)
    missing: Mapping[str, str] | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Method:
    """A classifier, estimator or test to benchmark.

    Parameters
    ----------
    name : str
    factory : callable
        `factory(**params)` returns an object with `fit(X, y)` and, if it can, `predict(X)` and
        `predict_proba(X)`. `y` holds ranks from 0 to K-1, of which some may be absent.
    estimates : callable, optional
        `estimates(model)` returns the fitted model's `Estimates`. If it has a `level`
        parameter, that receives the level for its intervals.
    description : str
        One line for `ordbench list`; by default the first of the factory's docstring.
    grid : dict, optional
        Parameter values to search by cross-validation, inside the training rows.
    tune_on : str
        The metric that the search optimises.
    folds : int
    input : {"scaled", "encoded", "frame"}
        How a table reaches it: as standardised numbers, as numbers in their own units, or as a
        DataFrame with its names, categories, text and gaps.
    consecutive_labels : bool
        Close up the ranks where a class is absent, for a library that insists on 0, 1, 2, ...
    only_with : str, optional
        Unless it is asked for by name, run it only on data that has a feature of this name.
    linear : bool
        Whether its score is linear in the features. Reports measure gains over the best such.
    check_on : str or Generator, optional
        The data on which `ordbench check` tries it, such as "trial".
    """

    name: str
    factory: Callable[..., Any]
    estimates: Callable[..., Estimates | None] | None = None
    description: str = field(default="", kw_only=True)
    grid: Mapping[str, Sequence[Any]] | None = field(default=None, kw_only=True)
    tune_on: str = field(default="mae", kw_only=True)
    folds: int = field(default=5, kw_only=True)
    input: Literal["scaled", "encoded", "frame"] = field(default="scaled", kw_only=True)
    consecutive_labels: bool = field(default=False, kw_only=True)
    only_with: str | None = field(default=None, kw_only=True)
    linear: bool = field(default=False, kw_only=True)
    check_on: "str | Generator | None" = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Truth:
    """The parameters behind a sample.

    Parameters
    ----------
    coef, cutpoints : arrays, optional
        Shaped as in `Estimates`. Give `cutpoints` only if they still divide the classes.
    link : str, optional
        Give it only if the model holds exactly with that link.
    family : str
        The model that they belong to.
    estimands : dict of float, optional
        The true values of other quantities, by name.
    nulls : dict of float, optional
        The value of an estimand under no effect, where that is not 0: 1 for a ratio, say.

    Examples
    --------
    >>> Truth(estimands={"odds_ratio": 1.7}, nulls={"odds_ratio": 1}).coef is None
    True
    """

    coef: Any = None
    cutpoints: Any = None
    link: str | None = None
    family: str = field(default="cumulative", kw_only=True)
    estimands: Mapping[str, float] | None = field(default=None, kw_only=True)
    nulls: Mapping[str, float] | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of data.

    Parameters
    ----------
    X : array of shape (n, n_features)
        A data set's may be a DataFrame, with categories and missing values.
    y : array of shape (n,)
        Ranks 0..n_classes-1.
    n_classes : int
    truth : Truth, optional
    probabilities : array of shape (n, n_classes), optional
        Each row's true class probabilities. It may be a function that gives them, which is
        called only if there are test rows to score.
    labels : list of str, optional
        The class names, lowest first.
    feature_names : list of str, optional
        The names of the columns of X. A DataFrame's own serve too.
    """

    X: Any
    y: Any
    n_classes: int
    truth: Truth | None = None
    probabilities: Any = None
    labels: Sequence[str] | None = field(default=None, kw_only=True)
    feature_names: Sequence[str] | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Generator:
    """Simulated data: `sample(n, rng, **params)` returns a `Sample` of n rows."""

    name: str
    sample: Callable[..., Sample]
    description: str = field(default="", kw_only=True)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Real data: `load(**params)` returns all its rows as a `Sample`."""

    name: str
    load: Callable[..., Sample]
    description: str = field(default="", kw_only=True)


class Predictions:
    """What a metric scores: one method's answers on some rows, as read-only arrays.

    Attributes
    ----------
    y_true, y_pred : ranks, of shape (n,)
    n_classes : int
        From the data source; some classes may have no rows here.
    confusion : counts, with true ranks down and predicted ranks across
    counts : the same, always as floats
    probabilities, true_probabilities : of shape (n, n_classes), or None
    weights : of shape (n,), or None
        How much each row counts. `confusion` then holds their sums.
    """

    def __init__(
        self,
        y_true: Any,
        y_pred: Any,
        n_classes: int,
        probabilities: Any = None,
        true_probabilities: Any = None,
        *,
        weights: Any = None,
    ) -> None:
        self.y_true: Array = _frozen(y_true, np.int64)
        self.y_pred: Array = _frozen(y_pred, np.int64)
        self.n_classes = n_classes
        n = len(self.y_true)
        if not n or not self.y_true.shape == self.y_pred.shape == (n,):
            raise ValueError("y_true and y_pred must be vectors of one length, and not empty")
        self.weights: Floats | None = None if weights is None else _frozen(weights, np.float64)
        if self.weights is not None and not (
            self.weights.shape == (n,) and self.weights.min() >= 0 < self.weights.sum() < np.inf
        ):
            raise ValueError("weights must be one for each row, finite, and not negative or all 0")
        self.counts = _scans.confusion(self.y_true, self.y_pred, self.weights, n_classes)
        self.counts.setflags(write=False)
        self.probabilities = self._matrix(probabilities)
        self.true_probabilities = self._matrix(true_probabilities)

    @cached_property
    def confusion(self) -> Array:
        return _frozen(self.counts, np.int64) if self.weights is None else self.counts

    def take(self, rows: Any, weights: Any = None) -> "Predictions":
        """Give some of the rows, which may repeat, with new weights or none."""
        given = (self.y_true, self.y_pred, self.probabilities, self.true_probabilities)
        true, predicted, *known = (None if each is None else each[rows] for each in given)
        return Predictions(true, predicted, self.n_classes, *known, weights=weights)

    def _matrix(self, values: Any) -> Floats | None:
        if values is None:
            return None
        matrix = _frozen(values, np.float64)
        if matrix.shape != (len(self.y_true), self.n_classes):
            raise ValueError(f"probabilities need a row a label and {self.n_classes} columns")
        return matrix


def _frozen(values: Any, dtype: type) -> Array:
    view: Array = np.ascontiguousarray(values, dtype).view()
    view.setflags(write=False)
    return view


@dataclass(frozen=True, eq=False)
class Metric:
    """A score: `score(predictions)` returns a number, or NaN where it is undefined.

    Parameters
    ----------
    name : str
    score : callable
    greater_is_better : bool
    needs : {"labels", "probabilities", "truth"}
        It is left out for a method with no probabilities, or, with "truth", for data
        whose true probabilities are unknown.
    split : {"test", "train"}
        The rows scored. Training rows come with labels only.
    bayes : {"mode", "median"}, optional
        The decision that makes the true probabilities unbeatable on this score. If
        given, that score is reported as a reference.
    weighted : bool
        Whether `score` honours `predictions.weights`, as one that reads only `confusion` does.
        If not, it gets each row as many times as its weight, which must then be whole.
    """

    name: str
    score: Callable[[Predictions], float]
    greater_is_better: bool = True
    description: str = field(default="", kw_only=True)
    needs: Literal["labels", "probabilities", "truth"] = field(default="labels", kw_only=True)
    split: Literal["test", "train"] = field(default="test", kw_only=True)
    bayes: Literal["mode", "median"] | None = field(default=None, kw_only=True)
    weighted: bool = field(default=False, kw_only=True)

    @property
    def scores_any_rows(self) -> bool:
        """Whether a validation fold can supply it, which has no training rows and no truth."""
        return self.split == "test" and self.needs != "truth"

    def of(self, predictions: Predictions) -> float:
        """Give the score, whether or not the rows have weights."""
        weights = predictions.weights
        if weights is not None and not self.weighted:
            if (weights % 1).any():
                raise ValueError(f"the weights are fractional, and {self.name} is not `weighted`")
            predictions = predictions.take(np.arange(len(weights)).repeat(weights.astype(int)))
        return float(self.score(predictions))


Plugin = Method | Generator | Dataset | Metric
