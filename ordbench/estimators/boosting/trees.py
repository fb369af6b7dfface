"""Everything that calls LightGBM."""

import math
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

from ordbench._arrays import Array, Floats, Matrix
from ordbench.estimators.boosting.stacking import (
    Copies,
    Start,
    choose_features,
    sample_copies,
    stack,
)
from ordbench.estimators.splines.columns import Columns
from ordbench.estimators.splines.rows import Rows
from ordbench.exceptions import Skip

SETTINGS = {
    "objective": "binary",
    "metric": "None",
    "feature_fraction_bynode": 0.6,
    "lambda_l2": 1.0,
    "max_cat_threshold": 16,
    "min_data_in_bin": 1,
    "deterministic": True,
    "force_col_wise": True,  # otherwise LightGBM picks a layout by timing both
    "verbosity": -1,
}
# In rows of weight 1. LightGBM counts rows whatever their weights, so these are scaled.
LEAST_ROWS = {"min_data_in_leaf": 5, "min_data_per_group": 50, "cat_smooth": 10}


class LightGBMUnavailable(ImportError, Skip):
    """LightGBM or its OpenMP library is missing. In a study, that skips the one method."""


def load_lightgbm() -> ModuleType:
    """Import LightGBM. Doing so late spares other methods its start-up and its failures."""
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise LightGBMUnavailable(
            "LightGBM could not be loaded. It needs the lightgbm package and OpenMP: on macOS "
            f"run `brew install libomp`, on Debian `apt install libgomp1` ({error!s:.200})"
        ) from error
    return lightgbm


class Trees(NamedTuple):
    """One boosted sequence of trees, and the columns that it reads."""

    booster: Any
    features: Array

    def corrections(self, X: Matrix, n_cuts: int, threads: int) -> Floats:
        """Give what the trees add to the start's log odds, for each row and chosen cutpoint."""
        rows, cuts = np.divmod(np.arange(X.shape[0] * n_cuts), n_cuts)
        stacked = stack(X, self.features, rows, cuts)
        log_odds = self.booster.predict(stacked, raw_score=True, num_threads=threads)
        return log_odds.reshape(-1, n_cuts)


class Grower:
    """Grows one sequence of trees on the rows that have weight, and follows held-out copies."""

    def __init__(
        self,
        rows: Rows,
        columns: Columns,
        below: Array,
        weights: Floats,
        start: Start,
        settings: dict[str, Any],
        rng: np.random.Generator,
        held_out: Copies | None = None,
    ) -> None:
        lightgbm = load_lightgbm()
        self.features = choose_features(rows, columns, weights)
        unordered = columns.levels.keys() - columns.ordered
        categories = [i for i, j in enumerate(self.features) if j in unordered]
        mean_weight = weights.sum() / np.count_nonzero(weights)
        if rows.groups is not None:  # copies of a row say no more than the row does
            weights, mean_weight = weights / mean_weight, 1.0
        least = {name: math.ceil(count / mean_weight) for name, count in LEAST_ROWS.items()}
        settings = SETTINGS | least | settings | {"seed": int(rng.integers(2**31 - 1))}

        def dataset(copies: Copies, reference: Any = None) -> Any:
            return lightgbm.Dataset(
                stack(rows.X, self.features, copies.rows, copies.cuts),
                below[copies.rows, copies.cuts],
                reference,
                weight=copies.weights,
                init_score=start.for_trees(copies.rows, copies.cuts),
                categorical_feature=categories,
                params=settings,
            )

        training = dataset(sample_copies(below, weights, start, rng))
        self.booster = lightgbm.Booster(settings, training)
        if held_out is not None:
            self.booster.add_valid(dataset(held_out, training), "held out")

    def grow(self, rounds: int, double: bool) -> Self:
        """Add trees. With `double`, these and later ones have twice as many leaves."""
        if double:
            self.booster.reset_parameter({"num_leaves": 2 * self.booster.params["num_leaves"]})
        for _ in range(rounds):
            self.booster.update()
        return self

    def held_out_predictions(self) -> Floats:
        """Give P(y <= k) for the held-out copies. LightGBM shows them only to a metric."""
        found = []

        def keep(predictions: Floats, _: Any) -> tuple[str, float, bool]:
            found.append(predictions)
            return "", 0.0, False

        self.booster.eval_valid(keep)
        return found[0]

    def finish(self, n_trees: int) -> Trees:
        """Keep the first trees, and let go of the training data."""
        text = self.booster.model_to_string(num_iteration=n_trees)
        return Trees(load_lightgbm().Booster(model_str=text), self.features)
