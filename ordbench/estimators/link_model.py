"""What the estimators that fit one model on the kernel share."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ordbench._arrays import Array, Floats, Matrix
from ordbench._kernel import kernel
from ordbench.api import Estimate, Estimates
from ordbench.estimators.base import OrdinalClassifier, Parameters, Unavailable
from ordbench.estimators.diagnoses import by_name
from ordbench.estimators.fitting import routes
from ordbench.estimators.fitting.limits import MAX_SLOPES
from ordbench.estimators.fitting.solution import Settings
from ordbench.estimators.inputs import check_groups, check_offset
from ordbench.estimators.labels import accumulated, by_label
from ordbench.estimators.layout import Layout, choose_columns
from ordbench.estimators.parameters import check_combination

PIECE = 1 << 22  # probabilities held at once while predicting


class LinkModel(OrdinalClassifier):
    """A model of z_k = cutpoint_k - x @ slopes_k - offset. Subclasses name its `family`."""

    family = "cumulative"  # how the distances z_k give probabilities
    _loss: str | None = None  # the kernel's family that is fitted, if it is another
    _unordered = False
    _gradient_tol = 0.0
    # What a parameter is taken to be where a constructor does not have it.
    link = "logit"
    nonparallel: Any = None
    scale: Any = None
    firth = False
    l1_ratio = 0.0
    cov_type = "model"
    penalize_cutpoints = False

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Finite numbers, in any units. A DataFrame's categorical and text columns get an
            indicator for each level but the first.
        y : array-like of shape (n_samples,)
            Whole numbers, booleans, an ordered Categorical, or labels listed in `order`.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies: a row of weight 2 counts as two rows.
        offset : array-like of shape (n_samples,), optional
            A known part of each row's score. Give it to `predict` too, where it is otherwise 0.
        groups : array-like of shape (n_samples,), optional
            Clusters of dependent rows. Only `cov_type="robust"` and `alpha="auto"` use them.
        """
        data, settings = self._problem(X, y, sample_weight, offset, groups)
        layout = data.layout
        solution, self.alpha_ = routes.fit(data, settings, self.family, self.alpha == "auto")
        self.cutpoints_, self.cutpoints_se_ = solution.cutpoints, solution.cutpoints_se
        if layout.by_cutpoint or layout.scale:
            self.coef_, scale = layout.split(solution.coef)
            self.coef_se_, scale_se = layout.split(solution.coef_se)
            if self.scale is not None:
                self.scale_coef_, self.scale_coef_se_ = scale, scale_se
            if layout.by_cutpoint and self.family == "cumulative":
                self.n_crossed_ = routes.count_crossed(data, self.coef_, self.cutpoints_)
        else:
            self.coef_, self.coef_se_ = solution.coef, solution.coef_se
        self._solution = solution
        self._settings = settings if settings.groups is None else settings._replace(groups=None)
        self._had_offset = offset is not None
        self._weight = len(data.ranks) if data.weights is None else float(data.weights.sum())
        self._conclude([solution], layout.slope_columns)
        return self

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Give each class's probability, in columns that follow `classes_`."""
        return by_label(self._by_rank(X, offset), self.classes_, self.order_)

    def predict_cumulative(self, X: Any, offset: Any = None) -> Floats:
        """Give P(y <= k) for every class k of `order_` but the last."""
        return accumulated(self._by_rank(X, offset))

    def predict(self, X: Any, offset: Any = None) -> Array:
        """Give the most probable class, or the median class, as `decision` says."""
        X = self._new_rows(X)
        offset, median = check_offset(offset, X.shape[0]), self.decision == "median"
        # In pieces, since with thousands of classes the probabilities would dwarf X.
        step = max(1, PIECE // len(self.order_))
        pieces = [slice(start, start + step) for start in range(0, X.shape[0], step)]
        ranks = [kernel.decide(self._of_encoded(X, offset, rows), median) for rows in pieces]
        return self.order_.take(ranks[0] if len(ranks) == 1 else np.concatenate(ranks))

    def predict_latent(self, X: Any, offset: Any = None) -> Floats:
        """Give the latent score X @ coef_ + offset; with `nonparallel`, one for each cutpoint."""
        score = self.encode(X) @ self.coef_.T
        return score if offset is None else (score.T + check_offset(offset, len(score))).T

    def covariance(self) -> pd.DataFrame:
        """Give the covariance matrix of the estimates, in the order of `summary()`.

        It is NaN for a parameter that has no standard error.
        """
        check_is_fitted(self)
        matrix, (names, _, errors, _) = self._solution.matrix(), self._parameters()
        if matrix is None:
            raise self._no_covariance()
        order = self._layout.summary_order()
        known = np.where(np.isnan(errors), np.nan, 1)
        return pd.DataFrame(matrix[np.ix_(order, order)] * np.outer(known, known), names, names)

    @property
    def aic_(self) -> float:
        """Akaike's information criterion, for a maximum likelihood fit."""
        return 2 * self._count_parameters() - 2 * self.loglik_

    @property
    def bic_(self) -> float:
        """The Bayesian information criterion. Its n is the sum of the weights."""
        return self._count_parameters() * math.log(self._weight) - 2 * self.loglik_

    def estimates(self) -> Estimates:
        """Give the parameters in the form that the harness compares with the truth."""
        layout, missing, estimands = self._layout, {}, None
        if self._reasons:
            (slopes, cutpoints), scale = self._reasons[0], np.zeros(layout.p, int)
            coef, scale[layout.scale] = layout.split(slopes)
            missing = by_name(coef=coef, cutpoint=cutpoints, scale=scale)
        if layout.scale:
            effects = zip(layout.scale, self.scale_coef_, self.scale_coef_se_, strict=True)
            estimands = {f"scale[{j}]": Estimate(value, se) for j, value, se in effects}
        arrays = self.coef_, self.cutpoints_, self.link, self.coef_se_, self.cutpoints_se_
        return Estimates(*arrays, family=self.family, estimands=estimands, missing=missing)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The checks' blobs have no order.
        tags.classifier_tags.poor_score = self.nonparallel is not True
        tags.input_tags.sparse = not self.firth
        return tags

    def _validate_params(self) -> None:
        super()._validate_params()
        check_combination(self)

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, groups: Any
    ) -> tuple[routes.Data, Settings]:
        """Check the arguments of `fit`, and state them and the parameters for the solver."""
        for name in ("scale_coef_", "scale_coef_se_", "n_crossed_"):
            self.__dict__.pop(name, None)
        X, ranks, weights = self._training_rows(X, y, sample_weight)
        self._layout = layout = self._choose_layout(X, ranks, weights)
        clustered, auto = groups is not None, self.alpha == "auto"
        robust = self.cov_type == "robust" or (clustered and self._loss == "stacked")
        varying = self.family == "cumulative" and bool(layout.nonparallel or layout.scale)
        settings = Settings(
            self.link,
            0.0 if auto else self.alpha,
            self.tol,
            self.max_iter,
            self.standard_errors,
            "nonparallel-cumulative" if varying else self._loss or self.family,
            self.l1_ratio,
            None,
            self._unordered,
            self.penalize_cutpoints,
            self.firth,
            robust,
            check_groups(groups, X.shape[0], weights) if clustered and (robust or auto) else None,
            self._gradient_tol,
        )
        return routes.Data(X, ranks, weights, check_offset(offset, X.shape[0]), layout), settings

    def _choose_layout(self, X: Matrix, ranks: Array, weights: Floats | None) -> Layout:
        p, m = X.shape[1], len(self.classes_) - 1
        if self.nonparallel is None and self.scale is None:
            return Layout(p, m, [], [], False)
        known = self._feature_names(), self.coef_names_, self.coef_columns_
        free = choose_columns("nonparallel", self.nonparallel, *known)
        scale = choose_columns("scale", self.scale, *known)
        by_cutpoint = self.nonparallel is not None and self.nonparallel is not False
        return Layout(p, m, free if m > 1 else [], scale, by_cutpoint)

    def _by_rank(self, X: Any, offset: Any = None) -> Floats:
        X = self._new_rows(X)
        return self._of_encoded(X, check_offset(offset, X.shape[0]), slice(0, X.shape[0]))

    def _of_encoded(self, X: Matrix, offset: Floats | None, rows: slice) -> Floats:
        scale = None
        if rows.stop < X.shape[0] or rows.start:  # a slice of a sparse matrix is a copy
            X, offset = X[rows], None if offset is None else offset[rows]
        if self._layout.scale:
            scale = np.exp((X[:, self._layout.scale] @ self.scale_coef_).clip(-700, 700))
        model = self.link, self.family, offset, scale
        return self._probabilities(X, self.coef_, self.cutpoints_, *model)

    def _parameters(self) -> Parameters:
        layout, solution, order = self._layout, self._solution, self._layout.summary_order()
        names = np.array(layout.names(self.coef_names_, self._cutpoint_names()), object)
        # With scale effects the odds ratio differs from one cutpoint and row to the next.
        log_odds = np.arange(len(names)) < len(solution.coef)
        log_odds &= self.link == "logit" and not layout.scale
        log_odds[solution.dropped] = False
        return Parameters(
            pd.Index(names[order].tolist(), name="parameter"),
            np.concatenate(solution[:2])[order],
            np.concatenate(solution[2:4])[order],
            log_odds[order],
        )

    def _count_parameters(self) -> int:
        check_is_fitted(self)
        if self._loss == "stacked":
            reason = "this one's composite likelihood counts each row once for each cutpoint"
        elif self.alpha_ or self._settings.firth:
            reason = "this one is penalised; compare such models by cross-validation"
        else:
            return len(self._solution.coef) - len(self._solution.dropped) + len(self.cutpoints_)
        raise Unavailable(f"AIC and BIC need a maximum likelihood fit, and {reason}")

    def _no_covariance(self) -> Unavailable:
        if self.alpha_ and self._settings.l1_ratio:
            reason = "an L1 penalty makes the estimates far from normal"
        elif not self._settings.standard_errors:
            reason = "standard_errors is False"
        elif len(self._solution.coef) > MAX_SLOPES:
            reason = f"it has more than {MAX_SLOPES:,} slopes"
        elif np.isnan(self.cutpoints_se_).all():
            reason = "it reached no finite optimum"
        else:
            reason = "with so many classes it needs `groups`, such as range(len(X))"
        return Unavailable(f"this fit has no covariance matrix: {reason}")
