"""Firth's bias reduction, for the cumulative and adjacent-category families.

The adjusted score is the ordinary score with w / 2 * tr(I^-1 H_c) added to the count of each
class c in each row, where I is the expected information, and H_c is the Hessian of that class's
probability (Kosmidis, 2014). Under a canonical link, as for adjacent categories and binary logit,
its root maximises loglik + log det(I) / 2. The other cases have no such objective, so the root is
found by Fisher scoring with Anderson acceleration.

Arrays here have a row for each class or cutpoint, and a column for each row of X.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ordbench._arrays import Array, Floats
from ordbench._kernel import kernel
from ordbench.estimators.fitting.rows import used_rows
from ordbench.estimators.fitting.solution import Settings, Solution
from ordbench.links import LINKS
from ordbench.status import NOT_CONVERGED, OK

# The start is a ridge fit on scaled columns: first with a prior about as wide as Jeffreys's, and,
# where that start is too extreme to converge from, with narrower ones.
START_RIDGES = (0.25, 10, 1e30)
MEMORY = 8  # past iterations that Anderson's method combines
LONGEST_STEP = 2.0  # in any row's distance from a cutpoint, beyond its present distance
TINY = 1e-300  # keeps a probability that underflowed from being divided by


class _Terms(NamedTuple):
    """A family's expected information by the distances z_k, and its adjusted score."""

    totals: Floats  # each row's information between z_k and all the distances
    cutpoints: Floats  # m × m, summed over the rows
    # From the variance of each row's score, its covariances with the cutpoints, and theirs.
    score: Callable[[Floats, Floats, Floats], Floats]


def _distribution(z: Floats, link: str) -> tuple[Floats, Floats, Floats, Floats]:
    """Give both tails, the density and its slope."""
    if link != "logit":
        noise = LINKS[link]
        return noise.cdf(z), noise.sf(z), noise.pdf(z), noise.pdf_slope(z)
    odds = np.exp(np.minimum(z, 700))  # one exponential serves all four
    above = 1 / (1 + odds)
    below = odds * above
    return below, above, below * above, below * above * (above - below)


def _cumulative(z: Floats, counts: Floats, weights: Floats, link: str) -> _Terms:
    below, above, density, slope = _distribution(z, link)
    between = np.where(z[:-1] > 0, above[:-1] - above[1:], below[1:] - below[:-1])
    probability = np.maximum(np.vstack([below[:1], between, above[-1:]]), TINY)
    up, down = density / probability[:-1], density / probability[1:]
    totals = weights * density * (up + down)
    off_diagonal = weights * down[:-1] * density[1:]
    coupling = off_diagonal.sum(axis=1)
    cutpoints = np.diag(totals.sum(axis=1)) - np.diag(coupling, 1) - np.diag(coupling, -1)
    totals[:-1] -= off_diagonal
    totals[1:] -= off_diagonal

    def score(variance: Floats, covariance: Floats, inverse: Floats) -> Floats:
        moved = variance - 2 * covariance + inverse.diagonal()[:, None]
        moved *= 0.5 * weights * slope
        adjusted = counts.copy()
        adjusted[:-1] += moved
        adjusted[1:] -= moved
        return up * adjusted[:-1] - down * adjusted[1:]

    return _Terms(totals, cutpoints, score)


def _adjacent(z: Floats, counts: Floats, weights: Floats, link: str) -> _Terms:
    m = len(z)
    passed = np.tri(m + 1, m, -1)  # whether class c lies above cutpoint k
    logits = -passed @ z
    probability = np.exp(logits - logits.max(axis=0))
    probability /= probability.sum(axis=0)
    below, above = (1 - passed).T @ probability, passed.T @ probability
    ranks = np.arange(m + 1.0)
    deviation = ranks[:, None] - ranks @ probability
    upper = np.triu((below * weights) @ above.T)

    def score(variance: Floats, covariance: Floats, inverse: Floats) -> Floats:
        # The variance of each class's log probability, but for a term that all classes share.
        among = passed @ inverse @ passed.T
        cross = passed @ covariance
        cross -= (probability * cross).sum(axis=0)
        spread = deviation * (deviation * variance - 2 * cross)
        spread += among.diagonal()[:, None] - 2 * among @ probability
        spread -= (probability * spread).sum(axis=0)
        adjusted = counts + 0.5 * weights * probability * spread
        return above * ((1 - passed).T @ adjusted) - below * (passed.T @ adjusted)

    totals = passed.T @ (weights * probability * deviation)
    return _Terms(totals, upper + np.triu(upper, 1).T, score)


FAMILIES = {"cumulative": _cumulative, "adjacent-category": _adjacent}


class _Equations:
    """The adjusted score equations, on the kernel's scale."""

    def __init__(self, rows: kernel.Rows, kept: Array, settings: Settings) -> None:
        used = used_rows(rows)
        centre, scale = (unit[kept, None] for unit in rows.units)
        self.Z = np.ascontiguousarray(rows.X[used].T[kept], np.float64)
        self.Z -= centre
        self.Z /= scale
        self.offset = 0.0 if rows.offset is None else rows.offset[used]
        self.weights = np.ones(rows.n) if rows.weights is None else rows.weights[used]
        self.counts = self.weights * (rows.ranks[used] == np.arange(rows.n_classes)[:, None])
        self.family, self.link = settings.family, settings.link

    def distances(self, theta: Floats) -> Floats:
        p = len(self.Z)
        return theta[p:, None] - theta[:p] @ self.Z

    def scoring_step(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Give the adjusted score, its Fisher scoring step, and the inverse information."""
        Z, p = self.Z, len(self.Z)
        z = self.distances(theta) - self.offset
        terms = FAMILIES[self.family](z, self.counts, self.weights, self.link)
        information = np.empty((len(theta), len(theta)))
        information[:p, :p] = (Z * terms.totals.sum(axis=0)) @ Z.T
        information[p:, :p] = -terms.totals @ Z.T
        information[:p, p:], information[p:, p:] = information[p:, :p].T, terms.cutpoints
        root = linalg.lapack.dtrtri(np.linalg.cholesky(information), lower=True)[0]
        inverse = root.T @ root
        with_score = inverse[:, :p] @ Z
        variance = np.einsum("ji,ji->i", with_score[:p], Z)
        by_distance = terms.score(variance, with_score[p:], inverse[p:, p:])
        score = np.concatenate([-Z @ by_distance.sum(axis=0), by_distance.sum(axis=1)])
        return score, inverse @ score, inverse

    def shortened(self, theta: Floats, step: Floats) -> Floats:
        """Limit a step, and keep a cumulative model's cutpoints in order."""
        p, room = len(self.Z), LONGEST_STEP + np.abs(self.distances(theta)) / 2
        length = 1 / max((np.abs(self.distances(step)) / room).max(), 1)
        if self.family == "cumulative":  # no gap may lose more than half
            length = min(length, 0.5 / (-np.diff(step[p:]) / np.diff(theta[p:])).max(initial=0.5))
        return length * step


def _find_root(
    equations: _Equations, theta: Floats, tol: float, max_iter: int
) -> tuple[Floats, Floats | None, list[tuple[float, float]]]:
    """Return the root, its inverse information if it was reached, and each step's sizes."""
    points: list[Floats] = []
    steps: list[Floats] = []
    scores: list[Floats] = []
    sizes: list[tuple[float, float]] = []
    for _ in range(max_iter):
        try:
            score, step, inverse = equations.scoring_step(theta)
        except np.linalg.LinAlgError:
            break
        sizes.append((np.abs(step).max(), float(score @ step)))
        if sizes[-1][0] <= tol:
            return theta + step, inverse, sizes
        if not np.isfinite(sizes[-1]).all():
            break
        for history, newest in ((points, theta), (steps, step), (scores, score)):
            history[:] = [*history[-MEMORY:], newest]
        move = step
        if len(points) > 1:  # the combination of past scores that is least in the inverse's norm
            d_point, d_step, d_score = (np.diff(each, axis=0) for each in (points, steps, scores))
            whitened = d_score @ inverse
            mix = np.linalg.lstsq(whitened @ d_score.T, whitened @ score, rcond=1e-12)[0]
            move = step - mix @ (d_point + d_step)
            if not move @ score > 0:  # the score grows along the path, so the root is ahead
                move = -move
                del points[:-1], steps[:-1], scores[:-1]
        theta = theta + equations.shortened(theta, move)
    return theta, None, sizes


def _start(rows: kernel.Rows, kept: Array, settings: Settings, ridge: float) -> Floats:
    centre, scale = rows.units
    spread = scale * 1e8  # which holds the collinear columns' slopes at 0
    spread[kept] = scale[kept]
    link = "logit" if settings.link == "cauchit" else settings.link
    penalty = kernel.Penalty(ridge, spread)
    model = kernel.Model(rows, range(rows.n_classes), settings.family, link, penalty)
    model.fit(1e-4, 30, None, True, False)
    coef, cutpoints = model.estimates()
    return np.concatenate([(coef * scale)[kept], cutpoints - centre @ coef])


def solve(rows: kernel.Rows, model: kernel.Model, settings: Settings) -> Solution:
    """Fit the model whose collinear columns `model` has found."""
    (centre, scale), dropped, m = rows.units, model.dropped, rows.n_classes - 1
    kept = np.delete(np.arange(rows.p), dropped)
    equations = _Equations(rows, kept, settings)
    for ridge in START_RIDGES:
        with np.errstate(over="ignore", invalid="ignore"):
            start = _start(rows, kept, settings, ridge)
            theta, inverse, sizes = _find_root(equations, start, settings.tol, settings.max_iter)
        if inverse is not None:
            break

    to_caller = np.zeros((rows.p + m, len(theta)))
    to_caller[kept, np.arange(len(kept))] = 1 / scale[kept]
    to_caller[rows.p :] = np.hstack([np.tile((centre / scale)[kept], (m, 1)), np.eye(m)])
    coef, cutpoints = np.split(to_caller @ theta, [rows.p])
    model.place(coef, cutpoints)
    model.scores()  # a pass, for the log-likelihood
    trace = np.array([(rows.n, np.nan, *size, 0, i + 1) for i, size in enumerate(sizes)]).tobytes()
    status = NOT_CONVERGED if inverse is None else OK
    ending = model.loglik, max(len(sizes), 1), status, dropped, None, trace, None
    solution = Solution(coef, cutpoints, coef, cutpoints, *ending)
    if inverse is None or not settings.standard_errors:
        return solution.with_covariance(None)
    return solution.with_covariance(to_caller @ inverse @ to_caller.T)
