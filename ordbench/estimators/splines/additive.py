"""Fits the additive cumulative logit model, as a ridge `CumulativeLink` on the terms' bases."""

import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ordbench._arrays import Array, Floats, Matrix
from ordbench.estimators.cumulative_link import CumulativeLink
from ordbench.estimators.splines import smoothness
from ordbench.estimators.splines.columns import MAX_DENSE, Columns
from ordbench.estimators.splines.ridge import RidgeScore, fit_ridge
from ordbench.estimators.splines.rows import Rows
from ordbench.estimators.splines.terms import Curve, Line, Term, category_terms, numeric_terms
from ordbench.exceptions import CollinearityWarning

CURVE_WIDTH = 7  # basis columns for one curve...
ALL_CURVES_WIDTH = 140  # ...and for all together, since the cost grows with its square
ALL_LEVELS_WIDTH = 300
MAX_ROUNDS = 8
SETTLED = 0.1  # a round that moves the scores by less than this share of their spread is the last
NEGLIGIBLE_DF = 0.02  # a basis column with fewer degrees of freedom is left out
ABSENT_WEIGHT = 0.3  # of the average row that stands in for a class that a fold lacks


@dataclass(frozen=True)
class AdditiveModel:
    """P(y <= k) = expit(cutpoints[k] - the sum of the columns' effects)."""

    terms: list[tuple[Term, Floats]]
    ridge: RidgeScore | None
    cutpoints: Floats

    def score(self, X: Matrix) -> Floats:
        scores = np.zeros(X.shape[0]) if self.ridge is None else self.ridge.score(X)
        for term, coef in self.terms:
            scores += term.basis(X[:, term.column]) @ coef
        return scores

    def effect(self, column: int, x: Floats) -> Floats:
        """Give what one column adds to the score at some of its values."""
        effect = np.zeros(len(x)) if self.ridge is None else self.ridge.effect(column, x)
        return sum((t.basis(x) @ coef for t, coef in self.terms if t.column == column), effect)


class AdditiveFit(NamedTuple):
    model: AdditiveModel
    design: Floats  # scaled so that the chosen penalty is a ridge of 1
    scores: Floats


def fit_additive(rows: Rows, columns: Columns, rng: np.random.Generator) -> AdditiveFit:
    """Choose the penalties and fit the model, in turn, until the scores settle."""
    terms, numeric, n_levels = _choose_terms(rows, columns)
    # The last column is the ridge score, or zero, so that the design is never empty.
    widths = [term.width for term in terms] + [1]
    kind = np.array([{Line: 0, Curve: 1}.get(type(term), 2) for term in terms] + [3])
    ends, term = np.cumsum(widths), np.repeat(np.arange(len(widths)), widths)
    design, ridge = np.zeros((len(rows), ends[-1]), order="F"), None
    for each, end in zip(terms, ends, strict=False):
        design[:, end - each.width : end] = each.basis(rows.X[:, each.column])
    if len(numeric) or n_levels:
        ridge, design[:, -1] = fit_ridge(rows, numeric, n_levels, rng)

    coef, scores = np.zeros(ends[-1]), np.zeros(len(rows))
    cutpoints = _null_cutpoints(rows)
    variances = np.full(len(widths), smoothness.START_VARIANCE)
    for _ in range(MAX_ROUNDS):
        scaled = design[:, :0]  # frees the last round's copy before the next is made
        quadratic = smoothness.approximate(design, term, rows, coef, cutpoints)
        variances = smoothness.update_variances(quadratic, term, kind, variances)
        scales = np.sqrt(variances / quadratic.inflation)[term]
        kept = np.flatnonzero(scales**2 * quadratic.gram.diagonal() > NEGLIGIBLE_DF)
        scaled = design[:, kept]
        scaled *= scales[kept]
        slopes, cutpoints = fit_ridge_logit(scaled, rows, rows.weights)
        coef = np.zeros(len(coef))
        coef[kept] = slopes * scales[kept]
        before, scores = scores, scaled @ slopes
        if np.std(scores - before) <= SETTLED * max(float(np.std(scores)), 1.0):
            break

    fitted = [(t, b) for t, b in zip(terms, np.split(coef, ends), strict=False) if b.any()]
    if ridge is not None:
        ridge = replace(ridge, coef=ridge.coef * coef[-1], constant=ridge.constant * coef[-1])
    return AdditiveFit(AdditiveModel(fitted, ridge, cutpoints), scaled, scores)


def _choose_terms(rows: Rows, columns: Columns) -> tuple[list[Term], Array, dict[int, int]]:
    """Give the terms, and the numeric columns and categories that are left to the ridge score."""
    X, weights = rows.X, rows.weights
    numeric = np.setdiff1d(np.arange(X.shape[1]), list(columns.levels))
    terms: list[Term] = []
    given = numeric[numeric < columns.n_given]
    if len(given) <= MAX_DENSE:
        for j in given:
            width = min(CURVE_WIDTH, ALL_CURVES_WIDTH // len(given))
            terms += numeric_terms(j, X[:, j], weights, width)
        numeric = numeric[len(given) :]  # the words
    room, left = ALL_LEVELS_WIDTH, {}
    for j in sorted(columns.levels, key=lambda j: len(columns.levels[j])):
        n_levels = len(columns.levels[j])
        room -= n_levels
        if room >= 0:
            terms += category_terms(j, X[:, j], weights, n_levels, j in columns.ordered)
        elif n_levels:
            left[j] = n_levels
    return terms, numeric, left


def fit_ridge_logit(design: Floats, rows: Rows, weights: Floats) -> tuple[Floats, Floats]:
    """Give slopes under a ridge of 1, and a cutpoint between all classes, absent ones too."""
    n_slopes, ranks, offset = design.shape[1], rows.ranks, rows.offset
    if not n_slopes:
        design = np.zeros((len(rows), 1))
    absent = np.flatnonzero(np.bincount(ranks, weights, rows.n_classes) == 0)
    if len(absent):
        design = np.vstack([design, np.tile(design.mean(axis=0), (len(absent), 1))])
        ranks = np.append(ranks, absent)
        weights = np.append(weights, np.full(len(absent), ABSENT_WEIGHT))
        if offset is not None:
            offset = np.append(offset, np.zeros(len(absent)))
    model = CumulativeLink(alpha=1.0, tol=1e-2, standard_errors=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CollinearityWarning)  # of basis columns, not the user's
        model.fit(design, ranks, weights, offset=offset)
    return model.coef_[:n_slopes], model.cutpoints_


def _null_cutpoints(rows: Rows) -> Floats:
    """Give the cutpoints that the class shares imply."""
    counts = np.bincount(rows.ranks, rows.weights, rows.n_classes)
    counts[counts == 0] = ABSENT_WEIGHT
    return np.log(counts.cumsum()[:-1] / counts[::-1].cumsum()[-2::-1])


def probabilities(log_odds: Floats) -> Floats:
    """Turn increasing log odds of y <= k into class probabilities, precise in both tails."""
    result = np.ones((len(log_odds), log_odds.shape[1] + 1))
    result[:, :-1] = special.expit(log_odds)
    result[:, 1:] *= special.expit(-log_odds)
    result[:, 1:-1] *= -np.expm1(log_odds[:, :-1] - log_odds[:, 1:])
    return result
