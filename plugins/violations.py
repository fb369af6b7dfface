"""Generators that each break one assumption, and state only the truth that still holds."""

from collections.abc import Iterator

import numpy as np

import ordbench
from ordbench import Generator, Sample, Truth
from ordbench.links import LINKS
from ordbench.validation import number, require, whole

from .latent import Rng, cached, cut, features, latent, parameters

LOGISTIC = LINKS["logit"]


def non_proportional(
    n: int, rng: Rng, n_features: int = 2, n_classes: int = 4, strength: float = 0.9
) -> Sample:
    """The first feature's slope differs from cutpoint to cutpoint.

    That feature is uniform, so that below `strength` 1 the curves never cross and each
    cutpoint's own logit model holds exactly.
    """
    require("strength", strength, number(0, 1))
    coef, cutpoints = parameters(n_features, n_classes)
    X, rng = features(n, rng, n_features)
    X[:, 0] = np.sqrt(3) * (2 * LINKS["probit"].cdf(X[:, 0]) - 1)
    slopes = np.tile(coef, (n_classes - 1, 1))
    slopes[:, 0] += strength * (cutpoints - cutpoints.mean()) / np.sqrt(3)
    return cut(
        X, cutpoints[:, None] - slopes @ X.T, LOGISTIC, rng, Truth(slopes, cutpoints, "logit")
    )


def heteroscedastic(
    n: int, rng: Rng, n_features: int = 2, n_classes: int = 4, strength: float = 0.7
) -> Sample:
    """The noise grows with the first feature; the median still follows the linear score.

    The truth names no link, since without the scale effects the slopes fit none exactly.
    """
    require("strength", strength, number(0, 5))
    coef, cutpoints = parameters(n_features, n_classes)
    X, rng = features(n, rng, n_features)
    distances = (cutpoints[:, None] - X @ coef) / np.exp(strength * X[:, 0])
    scale = {f"scale[{j}]": 0.0 if j else strength for j in range(n_features)}
    return cut(X, distances, LOGISTIC, rng, Truth(coef, cutpoints, None, estimands=scale))


def nonlinear(
    n: int, rng: Rng, n_features: int = 2, n_classes: int = 4, strength: float = 1.0
) -> Sample:
    """The score has a square and an interaction, so no linear truth exists."""
    require("strength", strength, number(0, 100))
    coef, cutpoints = parameters(n_features, n_classes)
    X, rng = features(n, rng, n_features)
    score = X @ coef + strength * ((X[:, 0] ** 2 - 1) / 2 + X[:, 0] * X[:, -1])
    return cut(X, cutpoints[:, None] - score, LOGISTIC, rng, None)


def rare_classes(
    n: int, rng: Rng, n_features: int = 2, n_classes: int = 4, share: float = 0.01
) -> Sample:
    """The logit model holds, but the lowest and highest classes are rare."""
    return latent(n, rng, n_features, cutpoints=_rare_cutpoints(n_features, n_classes, share))


@cached
def _rare_cutpoints(n_features: int, n_classes: int, share: float) -> tuple[float, ...]:
    require("n_classes", n_classes, whole(3, 1_000))
    require("share", share, number(1e-6, 0.3))
    coef, _ = parameters(n_features, n_classes)
    nodes, weights = np.polynomial.hermite_e.hermegauss(24)
    grid = np.linspace(-20, 20, 401)
    below = LOGISTIC.cdf(grid[:, None] - np.linalg.norm(coef) * nodes) @ weights / weights.sum()
    return tuple(np.interp(np.linspace(share, 1 - share, n_classes - 1), below, grid).tolist())


def label_noise(
    n: int, rng: Rng, n_features: int = 2, n_classes: int = 4, rate: float = 0.15
) -> Sample:
    """Some labels are replaced by a class drawn at random; only the direction survives."""
    require("rate", rate, number(0, 0.99))
    clean = latent(n, rng, n_features, n_classes)
    (rng,) = rng.spawn(1)
    chance, replacement = rng.random((n, 2)).T
    y = np.where(chance < rate, (replacement * n_classes).astype(int), clean.y)
    truth = Truth(parameters(n_features, n_classes)[0], None, None)
    return Sample(
        clean.X, y, n_classes, truth, lambda: (1 - rate) * clean.probabilities() + rate / n_classes
    )


def wrong_link(
    n: int, rng: Rng, n_features: int = 2, n_classes: int = 4, noise: str = "gumbel-min"
) -> Sample:
    """Skewed noise, for which logit and probit are both the wrong link."""
    return latent(n, rng, n_features, n_classes, noise=noise)


@ordbench.hookimpl
def ordbench_generators() -> Iterator[Generator]:
    for sample in (
        non_proportional,
        heteroscedastic,
        nonlinear,
        rare_classes,
        label_noise,
        wrong_link,
    ):
        yield Generator(sample.__name__.replace("_", "-"), sample)
