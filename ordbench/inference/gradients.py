"""A fitted model's probabilities, their gradients by its parameters, and the delta method."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Floats, Matrix
from ordbench.estimators.base import Unavailable
from ordbench.estimators.link_model import LinkModel
from ordbench.estimators.matrices import dense
from ordbench.inference.families import FAMILIES
from ordbench.links import LINKS

MAX_CLASSES = 200  # a row's gradients number the square of this
PIECE = 1 << 16  # derivatives held at once, to stay in the cache
FEWEST_ROWS = 16  # in a piece


Columns = dict[int, Floats]  # each one's value in every row


class Block(NamedTuple):
    """Some parameters' gradients: for each row and class, an outer product of two vectors."""

    by_distance: Floats  # (n_classes, a, n)
    columns: Floats  # (b, n)


class DeltaMethod:
    """Gradients follow the kernel's order of parameters, which `Layout` describes."""

    def __init__(self, model: LinkModel) -> None:
        self.layout, solution = model._layout, model._solution
        if self.layout.m >= MAX_CLASSES:
            raise Unavailable(
                f"the model has {self.layout.m + 1:,} classes, and the limit for each class's "
                f"probability is {MAX_CLASSES}"
            )
        self.family, self.link = FAMILIES[model.family], LINKS[model._settings.link]
        self.coef, self.scale_coef = self.layout.split(solution.coef)
        self.cutpoints, self.n_located = (
            solution.cutpoints,
            len(solution.coef) - len(self.scale_coef),
        )
        if (covariance := solution.matrix()) is None:
            raise model._no_covariance()
        unknown = np.isnan(np.concatenate(solution[2:4]))
        self.covariance = np.where(unknown | unknown[:, None], 0, covariance)
        self.diverged = unknown
        self.diverged[solution.dropped] = False

    def least_scale(self, X: Matrix) -> float:
        if not self.layout.scale:
            return 1.0
        return np.exp((X[:, self.layout.scale] @ self.scale_coef).min().clip(-300, 300))

    def errors(self, gradients: Floats) -> Floats:
        """Give standard errors, which are NaN for what depends on a parameter that diverged."""
        variances = np.einsum("...a,...a->...", gradients @ self.covariance, gradients)
        unknown = gradients[..., self.diverged].any(axis=-1)
        return np.where(unknown, np.nan, np.sqrt(np.abs(variances)))

    def by_row(self, X: Matrix, offset: Floats | None) -> tuple[Floats, Floats]:
        """Give each row's probabilities, and their standard errors."""
        found = np.empty((2, X.shape[0], self.layout.m + 1))
        for rows, probabilities, blocks in self._pieces(X, offset, len(self.covariance), {}):
            n_classes, n = probabilities.shape
            parts = [(a[:, :, None] * b).reshape(n_classes, -1, n) for a, b in blocks]
            gradients = np.concatenate(parts, axis=1).swapaxes(1, 2)
            found[0, rows], found[1, rows] = probabilities.T, self.errors(gradients).T
        return found[0], found[1]

    def mean(self, X: Matrix, offset: Floats | None, shares: Floats, changed: Columns) -> Floats:
        """Give a row for each class: its mean probability, and then the gradient of that.

        Some columns of X may be `changed`.
        """
        n_classes = self.layout.m + 1
        total = np.zeros((n_classes, 1 + len(self.covariance)))
        for rows, probabilities, blocks in self._pieces(X, offset, self.layout.m, changed):
            parts = [(a @ (b * shares[rows]).T).reshape(n_classes, -1) for a, b in blocks]
            total[:, 0] += probabilities @ shares[rows]
            total[:, 1:] += np.hstack(parts)
        return total

    def _pieces(
        self, X: Matrix, offset: Floats | None, width: int, changed: Columns
    ) -> Iterator[tuple[slice, Floats, list[Block]]]:
        layout = self.layout
        # Cumulative curves that cross are sorted, as they are for predictions.
        may_cross = layout.nonparallel and self.family is FAMILIES["cumulative"]
        step = max(FEWEST_ROWS, PIECE // max(width * (layout.m + 1), layout.p))
        parallel = layout.parallel if layout.nonparallel else slice(None)
        for start in range(0, X.shape[0], step):
            x = dense(X[rows := slice(start, start + step)]).T
            x = x.astype(np.float64, order="C")
            for j, values in changed.items():
                x[j] = values[rows]
            inverse_scale = np.exp(-(self.scale_coef @ x[layout.scale]).clip(-300, 300))
            z = self.cutpoints[:, None] - self.coef @ x - (0 if offset is None else offset[rows])
            z *= inverse_scale
            ordered, by_own = z, np.eye(layout.m)[..., None]
            if may_cross and (z[1:] < z[:-1]).any():
                ordered, by_own = (
                    np.sort(z, axis=0),
                    np.eye(layout.m)[z.argsort(axis=0)].swapaxes(1, 2),
                )
            by_z = self.family.derivatives(ordered, self.link, by_own)
            by_cutpoint = by_z * inverse_scale if layout.scale else by_z
            by_scale = (by_z * z).sum(axis=1, keepdims=True) if layout.scale else by_z[:, :0]
            blocks = [
                Block(by_cutpoint, -x[layout.nonparallel]),
                Block(by_cutpoint.sum(axis=1, keepdims=True), -x[parallel]),
                Block(by_scale, -x[layout.scale]),
                Block(by_cutpoint, np.ones((1, x.shape[1]))),
            ]
            yield rows, self.family.probabilities(ordered, self.link), blocks
