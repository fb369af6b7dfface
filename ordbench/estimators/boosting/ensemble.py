"""Fits the additive model and the trees, and mixes their predictions."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ordbench._arrays import Array, Floats, Matrix
from ordbench.estimators.boosting.stacking import Copies, Start, choose_cutpoints, sample_copies
from ordbench.estimators.boosting.stopping import HeldOut, stop_early
from ordbench.estimators.boosting.trees import Grower, Trees
from ordbench.estimators.splines.additive import (
    AdditiveFit,
    AdditiveModel,
    fit_additive,
    fit_ridge_logit,
    probabilities,
)
from ordbench.estimators.splines.columns import Columns
from ordbench.estimators.splines.rows import Rows, folds

MANY_ROWS = 100_000  # beyond this, the additive model is fitted to a sample, and folds are fewer
MIN_CLASS_ROWS = 20  # in that sample


@dataclass(frozen=True)
class Ensemble:
    """An additive model, and sequences of trees whose mean has a `share` in the prediction."""

    additive: AdditiveModel
    chosen: Array  # the cutpoints that the trees know
    trees: list[Trees]
    n_rounds: int = 0
    share: float = 0.0

    def corrections(self, X: Matrix, threads: int) -> Floats:
        """Give what the trees add to their start's log odds, at the chosen cutpoints."""
        each = (trees.corrections(X, len(self.chosen), threads) for trees in self.trees)
        return sum(each, np.zeros((X.shape[0], len(self.chosen)))) / max(len(self.trees), 1)

    def probabilities(self, scores: Floats, offset: Floats, corrections: Floats) -> Floats:
        cutpoints = self.additive.cutpoints
        log_odds = cutpoints - (scores + offset)[:, None]
        additive = probabilities(log_odds)
        if not self.trees:
            return additive
        start = Start(cutpoints[self.chosen], scores, offset)
        boosted = start.for_trees(np.arange(len(scores))[:, None], np.arange(len(self.chosen)))
        boosted += corrections
        if len(self.chosen) < len(cutpoints):
            # The departure from the additive model is interpolated between the chosen cutpoints.
            knots = np.eye(len(self.chosen))
            spread = np.array([np.interp(cutpoints, start.cutpoints, knot) for knot in knots])
            boosted = log_odds + (boosted - log_odds[:, self.chosen]) @ spread
        boosted.sort(axis=1)  # the curves can cross
        return (1 - self.share) * additive + self.share * probabilities(boosted)


class Plan(NamedTuple):
    n_folds: int
    n_sequences: int  # one for each of the first folds
    learning_rate: float
    n_leaves: int  # in the first trees
    patience: int  # the rounds within which the held-out loss must fall...
    tolerance: float  # ...by this share of itself


def make_plan(rows: Rows) -> Plan:
    """Suit the effort to the table: more rows support larger trees, and show smaller gains."""
    root = math.sqrt(len(rows))
    n_leaves = int(np.clip(root / 8, 16, 64))
    patience, tolerance = (6 if len(rows) < 10_000 else 10), 0.06 / max(root, 30)
    # A mean of four or five sequences is smooth enough for long steps. Fewer need shorter ones.
    if len(rows) > MANY_ROWS:
        return Plan(10, 2, 0.2, n_leaves, patience, tolerance)
    if rows.times is not None:
        return Plan(5, 3, 0.2, n_leaves, patience, tolerance)
    n_folds = 5 if len(rows) < 2000 else 4
    return Plan(n_folds, n_folds, 0.3, n_leaves, patience, tolerance)


def fit_ensemble(rows: Rows, columns: Columns, threads: int, rng: np.random.Generator) -> Ensemble:
    """Grow a sequence of trees on each fold, side by side, while their held-out rows gain."""
    plan, chosen = make_plan(rows), choose_cutpoints(rows)
    settings = {
        "learning_rate": plan.learning_rate,
        "num_leaves": plan.n_leaves,
        "max_bin": 4 * plan.n_leaves - 1,
        "num_threads": threads,
    }
    below = rows.ranks[:, None] <= chosen
    offset = np.zeros(len(rows)) if rows.offset is None else rows.offset
    whole = _fit_additive_to(rows, rows.weights, columns, rng)
    ensemble = Ensemble(whole.model, chosen, [])
    growers, scored, additive = [], [], []
    for fold in itertools.islice(folds(rows, plan.n_folds, rng), plan.n_sequences):
        cutpoints, scores = _refit(whole, rows, fold.fitting, columns, rng)
        start = Start(cutpoints[chosen], scores, offset)
        copies = sample_copies(below, fold.scoring, start, rng)
        growers.append(Grower(rows, columns, below, fold.fitting, start, settings, rng, copies))
        scored.append(copies)
        additive.append(special.expit(start.additive(copies.rows, copies.cuts)))
    if not growers:
        return ensemble

    steps = []

    def grow(*step: Any) -> Floats:
        steps.append(step)
        return np.concatenate([each.grow(*step).held_out_predictions() for each in growers])

    copies = Copies(*map(np.concatenate, zip(*scored, strict=True)))
    held_out = HeldOut(
        below[copies.rows, copies.cuts],
        np.concatenate(additive),
        copies.weights,
        copies.rows if rows.groups is None else rows.groups[copies.rows],
        np.maximum(rows.weights, 1) if rows.groups is None else np.ones(rows.groups.max() + 1),
    )
    n_rounds, share = stop_early(grow, held_out, plan.patience, plan.tolerance)
    if not n_rounds:
        return ensemble
    if rows.times is not None:  # no fold has seen the latest rows, which matter most
        start = Start(whole.model.cutpoints[chosen], whole.scores, offset)
        growers = [
            Grower(rows, columns, below, rows.weights, start, settings, rng)
            for _ in range(plan.n_sequences)
        ]
        for grower, step in itertools.product(growers, steps):
            grower.grow(*step)
    trees = [grower.finish(n_rounds) for grower in growers]
    return replace(ensemble, trees=trees, n_rounds=n_rounds, share=share)


def _refit(
    whole: AdditiveFit, rows: Rows, weights: Floats, columns: Columns, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Give the cutpoints of a fold's own additive model, and its scores for all the rows."""
    # Reusing the knots and penalties saves time, but in time order later rows helped choose them.
    if rows.times is None and len(whole.design) == len(rows):
        slopes, cutpoints = fit_ridge_logit(whole.design, rows, weights)
        return cutpoints, whole.design @ slopes
    fit = _fit_additive_to(rows, weights, columns, rng)
    return fit.model.cutpoints, fit.scores


def _fit_additive_to(
    rows: Rows, weights: Floats, columns: Columns, rng: np.random.Generator
) -> AdditiveFit:
    """Fit the additive model to the rows that have weight, or to a sample, and score all rows."""
    used = np.flatnonzero(weights)
    if len(used) > MANY_ROWS:
        rate = MANY_ROWS / len(used)
        counts = np.bincount(rows.ranks[used], minlength=rows.n_classes)[rows.ranks]
        chances = np.clip(MIN_CLASS_ROWS / np.maximum(counts, 1), rate, 1)
        used = used[rng.random(len(used)) < chances[used]]
        weights = weights * rate / chances
    if len(used) == len(rows):
        return fit_additive(replace(rows, weights=weights), columns, rng)
    fit = fit_additive(replace(rows, weights=weights).take(used), columns, rng)
    scores = fit.model.score(rows.X)
    scores[used] = fit.scores
    return fit._replace(scores=scores)
