"""What every estimator shares: checked input, warnings, decisions and the summary."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.api import Estimates
from ordbench.estimators.inputs import check_features, check_weights, require_finite
from ordbench.estimators.labels import encode_labels
from ordbench.estimators.parameters import check_parameters
from ordbench.estimators.solver import Settings, Solution
from ordbench.exceptions import CollinearityWarning, SeparationWarning, listing
from ordbench.status import COMPLETED, NOT_CONVERGED, OK, SEPARATED

PIECE = 1 << 22  # probabilities held at once while predicting

TRACE = {"rows": int, "objective": float, "step": float, "decrement": float}
TRACE |= {"gradient_passes": int, "hessian_passes": int}


class OrdinalClassifier(ClassifierMixin, BaseEstimator):
    """Subclasses supply `_fit_rows` and `_by_rank`, and work on ranks alone."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers, in any units.
        y : array-like of shape (n_samples,)
            Whole numbers, booleans, an ordered Categorical, or labels listed in `order`.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: a row of weight 2 counts as two rows.
        """
        self._validate_params()
        self.__dict__.pop("status_", None)  # a failed refit must not leave a usable mixture
        X = check_features(X, self)
        require_finite(X, getattr(self, "feature_names_in_", None))
        weights = check_weights(sample_weight, len(X))
        self.classes_, self.order_, ranks = encode_labels(y, len(X), self.order, weights)
        self._fit_rows(kernel.Rows(X, ranks, len(self.classes_), weights))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability, in columns that follow `classes_`."""
        probabilities = self._by_rank(X)
        if self.order_ is self.classes_:
            return probabilities
        return probabilities.take(np.argsort(self.order_), axis=1)

    def predict_cumulative(self, X: Any) -> Floats:
        """Give P(y <= k) for every class k of `order_` but the last."""
        return np.minimum(self._by_rank(X)[:, :-1].cumsum(axis=1), 1.0)

    def predict(self, X: Any) -> Array:
        """Give the most probable class, or the median class, as `decision` says."""
        ranks = kernel.decide(self._by_rank(X), self.decision == "median")
        return self.order_.take(ranks)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate each parameter's estimate, se, z, p and Wald interval (low, high)."""
        check_is_fitted(self)
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level!r}")
        index, estimate, se = self._parameters()
        z, half = estimate / se, special.ndtri(0.5 + level / 2) * se
        columns = {"estimate": estimate, "se": se, "z": z, "p": 2 * special.ndtr(-np.abs(z))}
        return pd.DataFrame(columns | {"low": estimate - half, "high": estimate + half}, index)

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

    def _require_kernel(self) -> None:
        if "estimators_" in vars(self):
            raise AttributeError("a model built on `estimator` has no slopes; see `estimators_`")

    def __sklearn_is_fitted__(self) -> bool:
        return "status_" in vars(self)

    def _validate_params(self) -> None:
        check_parameters(vars(self))

    def _fit_rows(self, rows: kernel.Rows) -> None:
        raise NotImplementedError

    def _by_rank(self, X: Any) -> Floats:
        """Give class probabilities in columns that follow `order_`."""
        raise NotImplementedError

    def _parameters(self) -> tuple[pd.Index, Floats, Floats]:
        raise NotImplementedError

    def _settings(self, link: str = "logit", **model: Any) -> Settings:
        return Settings(link, self.alpha, self.tol, self.max_iter, self.standard_errors, **model)

    def _new_rows(self, X: Any) -> Array:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return check_features(X, self, reset=False)

    def _probabilities(
        self,
        X: Array,
        coef: Floats,
        cutpoints: Floats,
        link: str,
        family: str = "cumulative",
        rows: slice = slice(None),
    ) -> Floats:
        coef = np.ascontiguousarray(coef, np.float64).reshape(-1, X.shape[1])
        cutpoints = np.ascontiguousarray(cutpoints, np.float64)
        probabilities = kernel.predict(X[rows], coef, cutpoints, link, family)
        if probabilities is None:
            require_finite(X, getattr(self, "feature_names_in_", None))
            raise ValueError("X holds values so large that their scores overflow")
        return probabilities

    def _latent(self, X: Any) -> Floats:
        X = self._new_rows(X)
        require_finite(X, getattr(self, "feature_names_in_", None))
        return X @ self.coef_.T

    def _column_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_.tolist()
        return [f"x{j}" for j in range(self.n_features_in_)]

    def _cutpoint_names(self) -> list[str]:
        return [f"{a}|{b}" for a, b in zip(self.order_, self.order_[1:], strict=False)]

    def _conclude(
        self, solutions: Sequence[Solution], part: Callable[[int], str] | None = None
    ) -> None:
        """Record how the fit ended, and warn. `part` names each of several models."""
        self.loglik_ = sum([solution.loglik for solution in solutions])
        self.n_iter_ = max([solution.n_iter for solution in solutions])
        self.status_ = worst_status([solution.status for solution in solutions])
        self._traces = [solution.trace for solution in solutions]
        dropped = solutions[-1].dropped
        if self.status_ == OK and not dropped:
            return

        def columns(indices: Sequence[int]) -> str:
            names = self._column_names()
            noun = "columns" if len(indices) > 1 else "column"
            return f"{noun} {listing(names[j] for j in indices)}"

        def where(status: str) -> str:
            hit = [i for i, solution in enumerate(solutions) if solution.status == status]
            return f" (at {listing(map(part, hit))})" if part else ""

        if dropped:
            message = (
                f"rank deficiency: {columns(dropped)} left out, with coefficient 0, as "
                "constant or collinear with earlier columns"
            )
            warnings.warn(message, CollinearityWarning, stacklevel=4)
        diverged = [solution.divergence for solution in solutions if solution.divergence]
        if diverged:
            kind = "complete" if all(each.complete for each in diverged) else "quasi-complete"
            blamed = sorted({j for each in diverged for j in each.columns})
            message = (
                f"{kind} separation by {columns(blamed)}{where(SEPARATED)}: no finite maximum "
                "likelihood estimate exists. Predictions are usable; what diverged has no "
                "standard error. Set alpha > 0 for finite estimates"
            )
            warnings.warn(message, SeparationWarning, stacklevel=4)
        if self.status_ == NOT_CONVERGED:
            cause = "raise max_iter" if self.n_iter_ >= self.max_iter else "look for extreme values"
            message = (
                f"the fit did not converge in {self.n_iter_} iterations{where(NOT_CONVERGED)}; "
                f"{cause}"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)


def worst_status(statuses: Sequence[str]) -> str:
    """Give the status of a model that is made of several."""
    return next((status for status in reversed(COMPLETED) if status in statuses), OK)


def estimates_of(model: Any) -> Estimates:
    link = getattr(model, "link", "logit")
    return Estimates(model.coef_, model.cutpoints_, link, model.coef_se_, model.cutpoints_se_)


class ParallelSlopes(OrdinalClassifier):
    """A model with one set of slopes and increasing cutpoints."""

    def predict_latent(self, X: Any) -> Floats:
        """Give the latent score X @ coef_, which `cutpoints_` cut into classes."""
        return self._latent(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the checks' blobs, which have no order
        return tags

    def predict(self, X: Any) -> Array:
        """Give the most probable class, or the median class, as `decision` says."""
        X = self._new_rows(X)
        # In pieces, since with thousands of classes the probabilities would dwarf X.
        step = max(1, PIECE // len(self.order_))
        ranks = [
            kernel.decide(
                self._of_checked(X, slice(start, start + step)), self.decision == "median"
            )
            for start in range(0, len(X), step)
        ]
        return self.order_.take(ranks[0] if len(ranks) == 1 else np.concatenate(ranks))

    def estimates(self) -> Estimates:
        """Give the parameters in the form that the harness compares with the truth."""
        return estimates_of(self)

    def _by_rank(self, X: Any) -> Floats:
        return self._of_checked(self._new_rows(X), slice(None))

    def _of_checked(self, X: Array, rows: slice) -> Floats:
        link = getattr(self, "link", "logit")
        return self._probabilities(X, self.coef_, self.cutpoints_, link, rows=rows)

    def _keep(self, solution: Solution) -> None:
        self.coef_, self.cutpoints_, self.coef_se_, self.cutpoints_se_ = solution[:4]

    def _parameters(self) -> tuple[pd.Index, Floats, Floats]:
        return (
            pd.Index(self._column_names() + self._cutpoint_names(), name="parameter"),
            np.concatenate([self.coef_, self.cutpoints_]),
            np.concatenate([self.coef_se_, self.cutpoints_se_]),
        )
