"""Data from the latent-score model: a score x @ coef + noise, cut into classes."""

import numbers
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

import ordbench
from ordbench import Generator, Sample, Truth

Rng = np.random.Generator


class Noise(NamedTuple):
    link: str
    draw: Callable[[Rng, int], Any]
    cdf: Callable[[Any], Any]


NOISES = {
    "logistic": Noise("logit", lambda rng, n: rng.logistic(size=n), lambda z: 1 / (1 + np.exp(-z))),
    "normal": Noise("probit", lambda rng, n: rng.normal(size=n), lambda z: special.ndtr(z)),
    "gumbel-min": Noise(
        "cloglog", lambda rng, n: -rng.gumbel(size=n), lambda z: -np.expm1(-np.exp(z))
    ),
    "gumbel-max": Noise("loglog", lambda rng, n: rng.gumbel(size=n), lambda z: np.exp(-np.exp(-z))),
    "cauchy": Noise(
        "cauchit", lambda rng, n: rng.standard_cauchy(n), lambda z: np.arctan2(1, -z) / np.pi
    ),
}
NOISES |= {noise.link: noise for noise in NOISES.values()}


def require(name: str, value: Any, low: float, high: float, whole: bool = False) -> None:
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:
        what = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be {what} from {low:,} to {high:,}, not {value!r}")


def find_noise(name: str) -> Noise:
    if name not in NOISES:
        raise ValueError(f"noise must be one of {', '.join(NOISES)}, not {name!r}")
    return NOISES[name]


def _vector(name: str, values: Any, length: int | None, counted_by: str) -> Any:
    try:
        vector = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        vector = np.array([np.nan])
    if vector.ndim != 1 or not vector.size or not np.isfinite(vector).all():
        raise ValueError(f"{name} must be finite numbers, such as (-1,1), not {values!r}")
    if length is not None and len(vector) != length:
        raise ValueError(f"{name} has {len(vector)} values, but {counted_by} calls for {length}")
    return vector


def parameters(
    n_features: int | None, n_classes: int | None, coef: Any = None, cutpoints: Any = None
) -> tuple[Any, Any]:
    """Settle the slopes and cutpoints. The defaults involve no random numbers."""
    if n_features is not None:
        require("n_features", n_features, 1, 5_000, whole=True)
    if n_classes is not None:
        require("n_classes", n_classes, 2, 1_000, whole=True)
    if coef is None:  # alternating signs, and the same signal for any number of features
        p = n_features or 2
        coef = np.where(np.arange(p) % 2, 1.0, -1.0) * np.sqrt(2 / p)
    if cutpoints is None and n_classes in (None, 4):
        cutpoints = (-2, -1, 2)
    elif cutpoints is None and n_classes:  # classes of about equal size, under logistic noise
        cutpoints = 1.3 * special.logit(np.arange(1, n_classes) / n_classes)
    coef = _vector("coef", coef, n_features, "n_features")
    cutpoints = _vector("cutpoints", cutpoints, n_classes and n_classes - 1, "n_classes")
    if (cutpoints[1:] <= cutpoints[:-1]).any():
        raise ValueError(f"cutpoints must increase, unlike {tuple(cutpoints.tolist())}")
    return coef, cutpoints


def features(n: int, rng: Rng, p: int, correlation: float = 0.0) -> tuple[Any, Rng]:
    """Draw standard normal features, and give a separate stream for the noise.

    With two streams, the first rows stay the same however many follow them.
    """
    least = -1 / (p - 1) if p > 1 else -1
    if not isinstance(correlation, numbers.Real) or not least < float(correlation) < 1:
        raise ValueError(f"correlation must be above {least:.3g} and below 1, not {correlation!r}")
    (noise_rng,) = rng.spawn(1)
    X = rng.standard_normal((n, p))
    if correlation:  # the symmetric square root of the equicorrelation matrix
        own, shared = np.sqrt(1 - correlation), np.sqrt(1 + (p - 1) * correlation)
        X = own * X + (shared - own) * X.mean(axis=1, keepdims=True)
    return X, noise_rng


def cut(X: Any, distances: Any, noise: Noise, rng: Rng, truth: Truth | None) -> Sample:
    """Draw classes, given each cutpoint's distance above each row's score: (K - 1, n)."""
    y = (noise.draw(rng, len(X)) >= distances).sum(axis=0)
    with np.errstate(over="ignore"):
        probabilities = ordbench.class_probabilities(noise.cdf(distances).T)
    return Sample(X, y, len(distances) + 1, truth, probabilities)


def latent(
    n: int,
    rng: Rng,
    n_features: int | None = None,
    n_classes: int | None = None,
    coef: Any = None,
    cutpoints: Any = None,
    correlation: float = 0.0,
    noise: str = "logistic",
    noise_scale: float = 1.0,
) -> Sample:
    """A linear score plus noise, cut into classes: the cumulative link model itself."""
    coef, cutpoints = parameters(n_features, n_classes, coef, cutpoints)
    distribution = find_noise(noise)
    require("noise_scale", noise_scale, 0, 1_000_000)
    X, rng = features(n, rng, len(coef), correlation)
    if noise_scale == 0:
        y = np.searchsorted(cutpoints, X @ coef, side="right")
        n_classes = len(cutpoints) + 1
        return Sample(X, y, n_classes, Truth(coef, cutpoints, None), np.eye(n_classes)[y])
    truth = Truth(coef / noise_scale, cutpoints / noise_scale, distribution.link)
    return cut(X, truth.cutpoints[:, None] - X @ truth.coef, distribution, rng, truth)


def noiseless(
    n: int,
    rng: Rng,
    n_features: int | None = None,
    n_classes: int | None = None,
    coef: Any = None,
    cutpoints: Any = None,
    correlation: float = 0.0,
) -> Sample:
    """A linear score cut into classes with no noise, so that they are separable."""
    return latent(n, rng, n_features, n_classes, coef, cutpoints, correlation, noise_scale=0)


@ordbench.hookimpl
def ordbench_generators() -> Iterator[Generator]:
    yield Generator("latent", latent)
    yield Generator("noiseless", noiseless)
