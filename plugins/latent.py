"""Data from the latent-score model: a score x @ coef + noise, cut into classes."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, ParamSpec, TypeVar

import numpy as np
from scipy import special

import ordbench
from ordbench import Generator, Sample, Truth
from ordbench.links import NOISES, Link
from ordbench.validation import number, one_of, require, satisfying, switch, whole

Rng = np.random.Generator
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def cached(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keep a function's results, which every replicate shares, unless it is given arrays."""
    kept = functools.lru_cache(64, typed=True)(function)

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            hash((args, *kwargs.values()))
        except TypeError:
            return function(*args, **kwargs)
        return kept(*args, **kwargs)  # type: ignore[arg-type]

    return call


def read_only(values: Any) -> Any:
    """Protect an array that `cached` hands to every replicate."""
    values.setflags(write=False)
    return values


def vector(name: str, values: Any, length: int | None, counted_by: str) -> Any:
    """Check a parameter that lists numbers. `counted_by` names the one that sets its length."""
    try:
        found = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        found = np.array([np.nan])
    if found.ndim != 1 or not found.size or not np.isfinite(found).all():
        raise ValueError(f"{name} must be finite numbers, such as (-1,1), not {values!r}")
    if length is not None and len(found) != length:
        raise ValueError(f"{name} has {len(found)} values, but {counted_by} calls for {length}")
    return read_only(found)


@cached
def parameters(
    n_features: int | None, n_classes: int | None, coef: Any = None, cutpoints: Any = None
) -> tuple[Any, Any]:
    """Settle the slopes and cutpoints. The defaults involve no random numbers."""
    if n_features is not None:
        require("n_features", n_features, whole(1, 5_000))
    if n_classes is not None:
        require("n_classes", n_classes, whole(2, 1_000))
    if coef is None:  # alternating signs, and the same signal for any number of features
        p = n_features or 2
        coef = np.where(np.arange(p) % 2, 1.0, -1.0) * np.sqrt(2 / p)
    if cutpoints is None and n_classes in (None, 4):
        cutpoints = (-2, -1, 2)
    elif cutpoints is None and n_classes:  # classes of about equal size, under logistic noise
        cutpoints = 1.3 * special.logit(np.arange(1, n_classes) / n_classes)
    coef = vector("coef", coef, n_features, "n_features")
    cutpoints = vector("cutpoints", cutpoints, n_classes and n_classes - 1, "n_classes")
    if (cutpoints[1:] <= cutpoints[:-1]).any():
        raise ValueError(f"cutpoints must increase, unlike {tuple(cutpoints.tolist())}")
    return coef, cutpoints


def features(n: int, rng: Rng, p: int, correlation: float = 0.0) -> tuple[Any, Rng]:
    """Draw standard normal features, and give a separate stream for the noise.

    With two streams, the first rows stay the same however many follow them.
    """
    (noise_rng,) = rng.spawn(1)
    X = rng.standard_normal((n, p))
    if correlation != 0:  # the symmetric square root of the equicorrelation matrix
        require("correlation", correlation, number(-1 / max(p - 1, 1), 1, ends=False))
        own, shared = np.sqrt(1 - correlation), np.sqrt(1 + (p - 1) * correlation)
        X = own * X + (shared - own) * X.mean(axis=1, keepdims=True)
    return X, noise_rng


def cut(X: Any, distances: Any, link: Link, rng: Rng, truth: Truth | None) -> Sample:
    """Draw classes, given each cutpoint's distance above each row's score: (K - 1, n)."""
    y = (link.draw(rng, len(X)) >= distances).sum(axis=0)
    return Sample(X, y, len(distances) + 1, truth, lambda: _probabilities(link, distances))


def _probabilities(link: Link, distances: Any) -> Any:
    return ordbench.class_probabilities(link.cdf(distances).T)


@cached
def _latent_truth(
    n_features: int | None,
    n_classes: int | None,
    coef: Any,
    cutpoints: Any,
    noise: str,
    noise_scale: float,
    continuous: bool,
) -> Truth:
    require("noise", noise, one_of(*NOISES))
    require("noise_scale", noise_scale, number(0, 1_000_000))
    if require("continuous", continuous, switch):
        absent = satisfying(lambda value: value is None, "left out for a continuous outcome")
        require("n_classes", n_classes, absent)
        require("cutpoints", cutpoints, absent)
    coef, cutpoints = (
        read_only(each / (noise_scale or 1))
        for each in parameters(n_features, n_classes, coef, cutpoints)
    )
    return Truth(
        coef, None if continuous else cutpoints, NOISES[noise].name if noise_scale else None
    )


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
    continuous: bool = False,
) -> Sample:
    """A linear score plus noise, cut into classes: the cumulative link model itself.

    With `continuous` it is not cut: each row is a class of its own, given by its rank.
    """
    truth = _latent_truth(n_features, n_classes, coef, cutpoints, noise, noise_scale, continuous)
    X, rng = features(n, rng, len(truth.coef), correlation)
    link, score = NOISES[noise], X.dot(truth.coef)
    outcome = score + link.draw(rng, n) if noise_scale else score
    if continuous:
        return Sample(X, outcome.argsort().argsort(), n, truth, _nothing_to_predict)
    y, n_classes = truth.cutpoints.searchsorted(outcome, "right"), len(truth.cutpoints) + 1

    def probabilities() -> Any:
        if not noise_scale:
            return np.eye(n_classes)[y]
        return _probabilities(link, truth.cutpoints[:, None] - score)

    return Sample(X, y, n_classes, truth, probabilities)


def _nothing_to_predict() -> NoReturn:
    raise ValueError("a continuous outcome has no classes to predict; give --test-size 0")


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
