"""The values that plugins register, return and receive."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ordbench._arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Estimates:
    """A fitted model's parameters, in the convention P(y <= k) = F(cutpoints[k] - x @ coef).

    Parameters
    ----------
    coef : array of shape (n_features,), or (n_classes - 1, n_features)
        The second form gives each cutpoint its own slopes.
    cutpoints : array of shape (n_classes - 1,), optional
    link : {"logit", "probit", "cloglog", "loglog", "cauchit"}, optional
        The F on whose standard scale they are. Without it only their direction is scored.
    coef_se, cutpoints_se : arrays, optional
    """

    coef: Any
    cutpoints: Any = None
    link: str | None = None
    coef_se: Any = None
    cutpoints_se: Any = None


@dataclass(frozen=True, eq=False)
class Method:
    """A classifier to benchmark.

    Parameters
    ----------
    name : str
    factory : callable
        `factory(**params)` returns an object with `fit(X, y)`, `predict(X)` and, if it
        can, `predict_proba(X)`. It gets a float matrix and ranks 0..K-1.
    estimates : callable, optional
        `estimates(model)` returns the fitted model's `Estimates`.
    description : str
        One line for `ordbench list`; by default the first of the factory's docstring.
    grid : dict, optional
        Parameter values to search by cross-validation, inside the training rows.
    tune_on : str
        The metric that the search optimises.
    folds : int
    """

    name: str
    factory: Callable[..., Any]
    estimates: Callable[[Any], Estimates | None] | None = None
    description: str = field(default="", kw_only=True)
    grid: Mapping[str, Sequence[Any]] | None = field(default=None, kw_only=True)
    tune_on: str = field(default="mae", kw_only=True)
    folds: int = field(default=5, kw_only=True)


@dataclass(frozen=True, eq=False)
class Truth:
    """The parameters behind a sample, shaped as in `Estimates`.

    Give `link` only if the model holds exactly with that link, and `cutpoints` only if
    they still divide the classes.
    """

    coef: Any
    cutpoints: Any = None
    link: str | None = None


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
        Each row's true class probabilities.
    labels : list of str, optional
        A data set's class names, lowest first.
    """

    X: Any
    y: Any
    n_classes: int
    truth: Truth | None = None
    probabilities: Any = None
    labels: Sequence[str] | None = field(default=None, kw_only=True)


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
    probabilities, true_probabilities : of shape (n, n_classes), or None
    """

    def __init__(
        self,
        y_true: Any,
        y_pred: Any,
        n_classes: int,
        probabilities: Any = None,
        true_probabilities: Any = None,
    ) -> None:
        self.y_true: Array = _frozen(y_true, np.int64)
        self.y_pred: Array = _frozen(y_pred, np.int64)
        self.n_classes = n_classes
        n = len(self.y_true)
        if not n or not self.y_true.shape == self.y_pred.shape == (n,):
            raise ValueError("y_true and y_pred must be vectors of one length, and not empty")
        # Seen as unsigned, a negative rank is a huge one.
        if np.maximum(self.y_true.view(np.uint64), self.y_pred.view(np.uint64)).max() >= n_classes:
            raise ValueError(f"ranks must lie in 0..{n_classes - 1}")
        counts = np.bincount(self.y_true * n_classes + self.y_pred, minlength=n_classes**2)
        self.confusion: Array = _frozen(counts.reshape(n_classes, n_classes), np.int64)
        self.probabilities = self._matrix(probabilities)
        self.true_probabilities = self._matrix(true_probabilities)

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
    """

    name: str
    score: Callable[[Predictions], float]
    greater_is_better: bool = True
    description: str = field(default="", kw_only=True)
    needs: Literal["labels", "probabilities", "truth"] = field(default="labels", kw_only=True)
    split: Literal["test", "train"] = field(default="test", kw_only=True)
    bayes: Literal["mode", "median"] | None = field(default=None, kw_only=True)


Plugin = Method | Generator | Dataset | Metric
