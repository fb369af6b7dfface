"""What the models made of several binary classifiers share."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from ordbench._arrays import Array, Floats, Matrix
from ordbench._kernel import kernel
from ordbench.estimators.base import OrdinalClassifier, Parameters, Unavailable
from ordbench.estimators.diagnoses import Part, worst_status
from ordbench.estimators.fitting.limits import require_feasible_size
from ordbench.estimators.fitting.solution import Settings, Solution
from ordbench.estimators.fitting.solver import solve
from ordbench.estimators.inputs import check_weights
from ordbench.estimators.labels import encode_labels
from ordbench.estimators.layout import Layout
from ordbench.status import OK


class BinaryReduction(OrdinalClassifier):
    """Asks several yes-or-no questions, of the kernel or of the caller's `estimator`."""

    link = "logit"
    _APART = "binary models that are fitted apart to the same rows have no joint"
    _INSTEAD = "use Multinomial, or CumulativeLink(nonparallel=True)"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit one binary model for each question. The arguments are as in `CumulativeLink`.

        An `estimator` gets X as it is given, so X may hold whatever that accepts.
        """
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)  # the two kinds of fit leave different attributes
        if self.estimator is None:
            solutions = self._solve(*self._training_rows(X, y, sample_weight))
            self._conclude(solutions, range(self.coef_.shape[1]), self._parts)
            return self
        self._validate_params()
        validate_data(self, X, skip_check_array=True)
        (X,) = indexable(X)
        n = X.shape[0] if hasattr(X, "shape") else len(X)
        weights = check_weights(sample_weight, n)
        self.classes_, self.order_, ranks = encode_labels(y, n, self.order, weights)
        extra = {}
        if weights is not None:
            kept = np.flatnonzero(weights)
            X, ranks = _safe_indexing(X, kept), ranks[kept]
            extra[self._weight_keyword()] = weights[kept]
        self.estimators_ = [
            clone(self.estimator).fit(X, np.take(answers, ranks), **extra)
            for answers in self._questions()
        ]
        self.n_iter_ = max(np.max(getattr(each, "n_iter_", None) or 1) for each in self.estimators_)
        self.status_ = worst_status([getattr(each, "status_", OK) for each in self.estimators_])
        return self

    def covariance(self) -> pd.DataFrame:
        """Refuse: the binary models are fitted apart, so their covariances are not known."""
        raise Unavailable(f"{self._APART} covariance matrix; {self._INSTEAD}")

    @property
    def aic_(self) -> float:
        raise Unavailable(f"{self._APART} likelihood for AIC or BIC; {self._INSTEAD}")

    bic_ = aic_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.estimator is None
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.alpha == "auto":
            raise ValueError(f'{type(self).__name__} does not support alpha="auto"; give a number')
        if self.estimator is not None and (self.alpha or self.link != "logit"):
            raise ValueError("alpha and link belong to the built-in model; set `estimator`'s own")

    def _weight_keyword(self) -> str:
        final, prefix = self.estimator, ""
        while hasattr(final, "steps"):
            name, final = final.steps[-1]
            prefix += f"{name}__"
        if not has_fit_parameter(final, "sample_weight") and not hasattr(final, "estimator"):
            raise ValueError(f"{type(final).__name__} does not take sample_weight")
        return f"{prefix}sample_weight"

    def _questions(self) -> Iterable[list[int]]:
        """For each binary model, every rank's answer: 1 for yes, 0 for no."""
        raise NotImplementedError

    def _parts(self) -> list[Part]:
        """Name each binary model."""
        raise NotImplementedError

    def _keep_cutpoints(self, cutpoints: Floats, errors: Floats) -> None:
        raise NotImplementedError

    def _solve(self, X: Matrix, ranks: Array, weights: Floats | None) -> list[Solution]:
        settings = Settings(self.link, self.alpha, self.tol, self.max_iter, self.standard_errors)
        require_feasible_size(Layout(X.shape[1], 1, [], [], False), settings)
        rows = kernel.make_rows(X, ranks, len(self.classes_), weights)
        solutions = [solve(rows, answers, settings) for answers in self._questions()]
        self.coef_ = np.array([solution.coef for solution in solutions])
        self.coef_se_ = np.array([solution.coef_se for solution in solutions])
        self._keep_cutpoints(
            np.array([solution.cutpoints[0] for solution in solutions]),
            np.array([solution.cutpoints_se[0] for solution in solutions]),
        )
        return solutions

    def _answers(self, X: Any, answer: int) -> Floats:
        """Give each wrapped classifier's probability of one answer."""
        check_is_fitted(self)
        columns = [each.predict_proba(X)[:, answer] for each in self.estimators_]
        validate_data(self, X, reset=False, skip_check_array=True)
        answers = np.column_stack(columns).astype(np.float64, copy=False)
        if not ((answers >= -1e-9) & (answers <= 1 + 1e-6)).all():
            raise ValueError(f"{type(self.estimator).__name__} gave NaN or improper probabilities")
        return answers.clip(0, 1)

    def _table(
        self, level: str, parts: Any, constant: str, value: Floats, se: Floats
    ) -> Parameters:
        names = [*self.coef_names_, constant]
        log_odds = np.tile(np.arange(len(names)) < len(names) - 1, len(parts))
        return Parameters(
            pd.MultiIndex.from_product([parts, names], names=[level, "parameter"]),
            np.column_stack([self.coef_, value]).ravel(),
            np.column_stack([self.coef_se_, se]).ravel(),
            log_odds & (self.link == "logit"),
        )
