"""What every estimator shares: checked input, decisions and the summary."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ordbench._arrays import Array, Floats, Matrix
from ordbench._kernel import kernel
from ordbench.estimators import diagnoses
from ordbench.estimators.fitting.solution import Solution
from ordbench.estimators.inputs import check_features, check_weights, require_finite
from ordbench.estimators.labels import accumulated, by_label, encode_labels
from ordbench.estimators.parameters import check_parameters
from ordbench.estimators.prediction import predict
from ordbench.links import critical_value
from ordbench.status import OK

TRACE = {"rows": int, "objective": float, "step": float, "decrement": float}
TRACE |= {"gradient_passes": int, "hessian_passes": int}


class Unavailable(AttributeError, ValueError):
    """A quantity is not valid for this model. The message says why."""


class Parameters(NamedTuple):
    names: pd.Index
    estimates: Floats
    errors: Floats
    log_odds: Array  # marks those that are log odds ratios


class OrdinalClassifier(ClassifierMixin, BaseEstimator):
    """Subclasses supply `fit`, `_by_rank` and `_parameters`, and work on ranks alone."""

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability, in columns that follow `classes_`."""
        return by_label(self._by_rank(X), self.classes_, self.order_)

    def predict_cumulative(self, X: Any) -> Floats:
        """Give P(y <= k) for every class k of `order_` but the last."""
        return accumulated(self._by_rank(X))

    def predict(self, X: Any) -> Array:
        """Give the most probable class, or the median class, as `decision` says."""
        ranks = kernel.decide(self._by_rank(X), self.decision == "median")
        return self.order_.take(ranks)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate each parameter's estimate, se, z, p and Wald interval (low, high).

        Where slopes are log odds ratios, `odds_ratio`, `odds_low` and `odds_high` follow.
        """
        check_is_fitted(self)
        critical = critical_value(level)
        index, estimate, se, log_odds = self._parameters()
        with np.errstate(all="ignore"):  # what diverged has an infinite odds ratio
            z, half = estimate / se, critical * se
            columns = {"estimate": estimate, "se": se, "z": z, "p": 2 * special.ndtr(-np.abs(z))}
            columns |= {"low": estimate - half, "high": estimate + half}
            ratios = {"odds_ratio": "estimate", "odds_low": "low", "odds_high": "high"}
            for name, source in ratios.items() if log_odds.any() else ():
                columns[name] = np.where(log_odds, np.exp(columns[source]), np.nan)
        table = pd.DataFrame(columns, index)
        table.columns.name = self._direction()
        return table

    def trace(self) -> pd.DataFrame:
        """Tabulate the solver's iterations, to see why a fit was slow or did not converge.

        The columns are the `rows` in use (fewer while starting from a sample), the `objective`,
        the most that the next `step` moves a score, its Newton `decrement`, and the passes made
        over those rows so far. `part` numbers the binary models of a reduction.
        """
        check_is_fitted(self)
        self._require_kernel()
        parts = [np.frombuffer(each).reshape(-1, len(TRACE)) for each in self._traces]
        tables = {i: pd.DataFrame(part, columns=list(TRACE)) for i, part in enumerate(parts)}
        return pd.concat(tables, names=["part", "iteration"]).astype(TRACE)

    def encode(self, X: Any) -> Matrix:
        """Give X as the numbers that `coef_` multiplies, with indicators for its categories."""
        X = self._new_rows(X)
        require_finite(X, self)
        return X

    @property
    def coef_names_(self) -> list[str]:
        """The names of the columns of `encode(X)`."""
        names = self._feature_names()
        return names if self._indicators is None else self._indicators.names(names)

    @property
    def coef_columns_(self) -> Array:
        """The column of X that each column of `encode(X)` comes from."""
        if self._indicators is None:
            return np.arange(self.n_features_in_)
        return np.array(self._indicators.sources(self.n_features_in_), int)

    def __sklearn_is_fitted__(self) -> bool:
        return "status_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _by_rank(self, X: Any) -> Floats:
        """Give class probabilities in columns that follow `order_`."""
        raise NotImplementedError

    def _parameters(self) -> Parameters:
        raise NotImplementedError

    def _validate_params(self) -> None:
        check_parameters(vars(self))

    def _training_rows(self, X: Any, y: Any, weights: Any) -> tuple[Matrix, Array, Floats | None]:
        """Check the input to `fit`, record its columns and labels, and give it as arrays."""
        self._validate_params()
        self.__dict__.pop("status_", None)  # a failed refit must not leave a usable mixture
        X = check_features(X, self)
        require_finite(X, self)
        weights = check_weights(weights, X.shape[0])
        self.classes_, self.order_, ranks = encode_labels(y, X.shape[0], self.order, weights)
        return X, ranks, weights

    def _conclude(
        self,
        solutions: Sequence[Solution],
        slope_columns: Sequence[int],
        parts: Callable[[], list[diagnoses.Part]] | None = None,
    ) -> None:
        """Record how the fit ended, and warn. `parts` names each of several models."""
        self.loglik_ = math.fsum([solution.loglik for solution in solutions])
        self.n_iter_ = max([solution.n_iter for solution in solutions])
        self._traces = [solution.trace for solution in solutions]
        statuses = [solution.status for solution in solutions]
        healthy = statuses.count(OK) == len(statuses) and not solutions[-1].dropped
        self._reasons = None if healthy else [diagnoses.reasons(each) for each in solutions]
        self.status_ = OK if healthy else diagnoses.worst_status(statuses)
        if not healthy:
            named = parts() if parts else None
            diagnoses.warn(solutions, slope_columns, self.coef_names_, self.max_iter, named)

    def _require_kernel(self) -> None:
        if "estimators_" in vars(self):
            raise Unavailable("a model built on `estimator` has no slopes; see `estimators_`")

    def _new_rows(self, X: Any) -> Matrix:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return check_features(X, self, reset=False)

    def _probabilities(self, X: Matrix, coef: Floats, cutpoints: Floats, *model: Any) -> Floats:
        """`model` is the rest of the arguments of the kernel's `predict`."""
        probabilities = predict(X, coef, cutpoints, *model)
        if probabilities is None:
            require_finite(X, self)
            raise ValueError("X holds values so large that their scores overflow")
        return probabilities

    def _direction(self) -> str | None:
        """Say which of two text labels is the higher, since the alphabet may have decided."""
        if len(self.order_) == 2 and self.order_.dtype.kind in "OSU":
            return f"{self.order_[1]} is the higher class"
        return None

    def _feature_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_.tolist()
        return [f"x{j}" for j in range(self.n_features_in_)]

    def _cutpoint_names(self) -> list[str]:
        return [f"{a}|{b}" for a, b in zip(self.order_, self.order_[1:], strict=False)]
