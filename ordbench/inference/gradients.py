"""A fitted model's probabilities, their gradients by its parameters, and the delta method."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordbench._arrays import Floats
from ordbench.estimators.base import Unavailable
from ordbench.estimators.link_model import LinkModel
from ordbench.inference.families import FAMILIES
from ordbench.links import LINKS

MAX_CLASSES = 200  # a row's gradients number the square of this
PIECE = 1 << 18  # derivatives held at once


class Block(NamedTuple):
    """Some parameters' gradients: for each row and class, an outer product of two vectors."""

    by_distance: Floats  # (n, n_classes, a)
    columns: Floats  # (n, b)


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
        # Unbound, since NewtonLogistic's own gives an intercept in place of the cutpoint.
        covariance = LinkModel.covariance(model).to_numpy()
        order = np.argsort(self.layout.summary_order())
        self.diverged = np.isnan(covariance.diagonal()[order])
        self.diverged[solution.dropped] = False
        self.covariance = np.nan_to_num(covariance[np.ix_(order, order)])

    def errors(self, gradients: Floats) -> Floats:
        """Give standard errors, which are NaN for what depends on a parameter that diverged."""
        variances = np.vecdot(gradients @ self.covariance, gradients)
        unknown = gradients[..., self.diverged].any(axis=-1)
        return np.where(unknown, np.nan, np.sqrt(np.abs(variances)))

    def by_row(self, X: Floats, offset: Floats | None) -> tuple[Floats, Floats]:
        """Give each row's probabilities, and their standard errors."""
        found = np.empty((2, len(X), self.layout.m + 1))
        for rows, probabilities, blocks in self._pieces(X, offset, len(self.covariance)):
            parts = [a[..., None] * b[:, None, None] for a, b in blocks]
            gradients = np.concatenate([p.reshape(*probabilities.shape, -1) for p in parts], axis=2)
            found[:, rows] = probabilities, self.errors(gradients)
        return found[0], found[1]

    def mean(self, X: Floats, offset: Floats | None, shares: Floats) -> Floats:
        """Give a row for each class: its mean probability, and then the gradient of that."""
        n_classes = self.layout.m + 1
        total = np.zeros((n_classes, 1 + len(self.covariance)))
        for rows, probabilities, blocks in self._pieces(X, offset, self.layout.m):
            parts = [np.tensordot(a, shares[rows, None] * b, (0, 0)) for a, b in blocks]
            total[:, 0] += shares[rows] @ probabilities
            total[:, 1:] += np.hstack([part.reshape(n_classes, -1) for part in parts])
        return total

    def _pieces(
        self, X: Floats, offset: Floats | None, width: int
    ) -> Iterator[tuple[slice, Floats, list[Block]]]:
        layout = self.layout
        step = max(1, PIECE // (width * (layout.m + 1)))
        for start in range(0, len(X), step):
            x = X[rows := slice(start, start + step)]
            z = self.cutpoints - x @ np.atleast_2d(self.coef).T
            z -= 0 if offset is None else offset[rows, None]
            inverse_scale = np.exp(-(x[:, layout.scale] @ self.scale_coef).clip(-300, 300))[:, None]
            z *= inverse_scale
            # Cumulative curves that cross are sorted, as they are for predictions.
            crossing = layout.nonparallel and self.family is FAMILIES["cumulative"]
            order = z.argsort(axis=1) if crossing else np.arange(layout.m)[None]
            ordered = np.take_along_axis(z, order, axis=1) if crossing else z
            by_z = self.family.derivatives(ordered, self.link, np.eye(layout.m)[order])
            by_cutpoint = by_z * inverse_scale[..., None]
            by_scale = by_z @ z[..., None] if layout.scale else by_z[..., :0]
            blocks = [
                Block(by_cutpoint, -x[:, layout.nonparallel]),
                Block(by_cutpoint @ np.ones((layout.m, 1)), -x[:, layout.parallel]),
                Block(by_scale, -x[:, layout.scale]),
                Block(by_cutpoint, np.ones((len(x), 1))),
            ]
            yield rows, self.family.probabilities(ordered, self.link), blocks
