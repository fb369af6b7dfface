"""Generators for the families other than the cumulative one, each with its own parameters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

import ordbench
from ordbench import Generator, Sample, Truth
from ordbench.links import LINKS
from ordbench.validation import number, one_of, require

from .latent import Rng, features, parameters, vector


def sequential(
    n: int,
    rng: Rng,
    n_features: int | None = None,
    n_classes: int | None = None,
    coef: Any = None,
    cutpoints: Any = None,
    link: str = "logit",
) -> Sample:
    """A row stops at each class or goes on to the next: the continuation-ratio model."""
    noise = LINKS[require("link", link, one_of(*LINKS))]
    coef, cutpoints, m = _given(n_features, n_classes, coef, cutpoints)
    if cutpoints is None:  # classes of equal size at x = 0
        cutpoints = noise.quantile(1 / np.arange(m + 1, 1, -1))
    X, rng = features(n, rng, len(coef))
    distances = cutpoints[:, None] - X @ coef
    probabilities = np.ones((m + 1, n))
    probabilities[1:] = noise.sf(distances).cumprod(axis=0)
    probabilities[:-1] *= noise.cdf(distances)
    return _draw(X, probabilities, rng, Truth(coef, cutpoints, link, family="continuation-ratio"))


def adjacent(
    n: int,
    rng: Rng,
    n_features: int | None = None,
    n_classes: int | None = None,
    coef: Any = None,
    cutpoints: Any = None,
) -> Sample:
    """One set of slopes gives the odds of each class against the next: adjacent categories."""
    return _adjacent_sample(n, rng, *_adjacent_parameters(n_features, n_classes, coef, cutpoints))


def unordered(
    n: int, rng: Rng, n_features: int = 2, n_classes: int = 4, strength: float = 1.0
) -> Sample:
    """The first feature favours every other class: a multinomial model that ignores the order."""
    require("strength", strength, number(0, 100))
    coef, cutpoints = _adjacent_parameters(n_features, n_classes)
    slopes = np.tile(coef, (len(cutpoints), 1))
    slopes[:, 0] += strength * np.where(np.arange(len(cutpoints)) % 2, 1, -1)
    return _adjacent_sample(n, rng, slopes, cutpoints)


def _given(
    n_features: int | None, n_classes: int | None, coef: Any, cutpoints: Any
) -> tuple[Any, Any, int]:
    """Check the slopes and any cutpoints, which need not increase here, and count the latter."""
    coef, defaults = parameters(n_features, n_classes, coef)
    if cutpoints is None:
        return coef, None, len(defaults)
    cutpoints = vector("cutpoints", cutpoints, n_classes and n_classes - 1, "n_classes")
    return coef, cutpoints, len(cutpoints)


def _adjacent_parameters(
    n_features: int | None, n_classes: int | None, coef: Any = None, cutpoints: Any = None
) -> tuple[Any, Any]:
    slopes, cutpoints, m = _given(n_features, n_classes, coef, cutpoints)
    if coef is None:  # the steps add up, so this keeps about the signal of `latent`
        slopes = slopes * 2 / (m + 1)
    if cutpoints is None:  # the middle classes are the likeliest at x = 0
        cutpoints = 6 * (np.arange(m) - (m - 1) / 2) / (m + 1) ** 2
    return slopes, cutpoints


def _adjacent_sample(n: int, rng: Rng, coef: Any, cutpoints: Any) -> Sample:
    X, rng = features(n, rng, coef.shape[-1])
    log_odds = np.zeros((len(cutpoints) + 1, n))  # against the lowest class
    log_odds[1:] = (coef @ X.T - cutpoints[:, None]).cumsum(axis=0)
    truth = Truth(coef, cutpoints, "logit", family="adjacent-category")
    return _draw(X, special.softmax(log_odds, axis=0), rng, truth)


def _draw(X: Any, probabilities: Any, rng: Rng, truth: Truth) -> Sample:
    """Draw classes from probabilities of shape (n_classes, n)."""
    y = (rng.random(len(X)) >= probabilities[:-1].cumsum(axis=0)).sum(axis=0)
    return Sample(X, y, len(probabilities), truth, probabilities.T)


@ordbench.hookimpl
def ordbench_generators() -> Iterator[Generator]:
    for sample in (sequential, adjacent, unordered):
        yield Generator(sample.__name__, sample)
