"""Chooses alpha by cross-validation of the log loss."""

from collections.abc import Callable

import numpy as np

from ordbench._arrays import Array, Floats, Matrix
from ordbench._kernel import kernel
from ordbench.estimators.fitting.paths import Path
from ordbench.estimators.fitting.rows import row_weights
from ordbench.estimators.fitting.solution import Settings

FOLDS = 5
PATIENCE = 3  # the search ends once this many alphas in a row are worse than the best
TOLERANCE = 1e-4  # of the folds' fits; the held-out loss cannot tell finer ones apart
GRADIENT_TOL = 1e-5  # the same, for Hessian-free fits
LEAST_PROBABILITY = 1e-15  # so that one row cannot make the loss infinite
MOST_PEOPLE = 5_000_000  # up to this total, whole weights are split as repeated rows would be

Predict = Callable[[Matrix, Floats, Floats, Floats | None], Floats]


def choose_alpha(rows: kernel.Rows, settings: Settings, predict: Predict) -> float:
    """Give the alpha of least held-out loss. `predict` takes X, slopes, cutpoints and offsets."""
    settings = settings._replace(tol=TOLERANCE, gradient_tol=GRADIENT_TOL, standard_errors=False)
    alphas = Path(rows, settings).alphas()
    weights = row_weights(rows)
    folds = []
    for held_out in _held_out_weights(rows, weights, settings):
        test = np.flatnonzero(held_out)
        if len(test):
            shape = rows.ranks, rows.n_classes, weights - held_out, rows.offset, rows.n_nonparallel
            path = Path(kernel.make_rows(rows.X, *shape), settings)
            offset = None if rows.offset is None else rows.offset[test]
            folds.append((path, rows.X[test], offset, rows.ranks[test], held_out[test]))

    losses: list[float] = []
    for alpha in alphas:
        loss = 0.0
        for path, X, offset, ranks, counts in folds:
            path.fit(alpha)
            own = predict(X, path.coef, path.cutpoints, offset)[np.arange(len(ranks)), ranks]
            loss -= counts @ np.log(np.maximum(own, LEAST_PROBABILITY))
        losses.append(loss)
        if len(losses) - np.argmin(losses) > PATIENCE:
            break
    return float(alphas[np.argmin(losses)])


def _held_out_weights(rows: kernel.Rows, weights: Floats, settings: Settings) -> Floats:
    """Give each fold's held-out weight for each row. Every fold trains on every class."""
    rng, n, groups = np.random.default_rng(0), len(weights), settings.groups
    held_out = np.zeros((FOLDS, n))
    if groups is not None:
        fold = rng.permutation(groups.max() + 1)[groups] % FOLDS
        held_out[fold, np.arange(n)] = weights
    else:
        people, share = _in_standard_order(rows, weights, settings.spread), weights
        if (weights == np.floor(weights)).all() and weights.sum() <= MOST_PEOPLE:
            people, share = people.repeat(weights[people].astype(int)), np.ones(n)
        people = rng.permutation(people)
        people = people[np.argsort(rows.ranks[people], kind="stable")]
        np.add.at(held_out, (np.arange(len(people)) % FOLDS, people), share[people])
    for fold_weights in held_out:
        trained = np.bincount(rows.ranks, weights - fold_weights, rows.n_classes)
        fold_weights[trained[rows.ranks] <= 0] = 0
    return held_out


def _in_standard_order(rows: kernel.Rows, weights: Floats, spread: Floats | None) -> Array:
    """List the rows of positive weight in an order that their contents alone decide."""
    direction = np.random.default_rng(0).uniform(1, 2, rows.p) / (1 if spread is None else spread)
    used = np.flatnonzero(weights)
    return used[np.lexsort([(rows.X @ direction)[used], rows.ranks[used]])]
