"""Every family's likelihood, written plainly, with derivatives by finite differences."""

import numpy as np
import pytest
from oracles import NOISE
from scipy import optimize

from ordbench import AdjacentCategory, ContinuationRatio, CumulativeLink, Multinomial

MODELS = pytest.mark.parametrize(
    "model",
    [
        CumulativeLink("loglog"),
        CumulativeLink("cauchit"),
        CumulativeLink(nonparallel=[1]),
        CumulativeLink("probit", scale=[0, 2]),
        CumulativeLink(nonparallel=[2], scale=[0]),
        ContinuationRatio("cloglog"),
        ContinuationRatio(nonparallel=[0, 2]),
        AdjacentCategory(),
        Multinomial(),
    ],
    ids=repr,
)


def sample(seed=0, n=400):
    """Give X, whose middle column is 0 or 1, y, weights and offsets."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)) * [1, 1, 0.5] + [1, 0, -1]
    X[:, 1] = X[:, 1] + 0.5 * X[:, 0] > 0.7
    offset = 0.4 * rng.normal(size=n)
    y = np.digitize(X @ [0.6, -0.8, 0.5] + offset + rng.logistic(size=n), [-1.5, -0.2, 1])
    return X, y, rng.integers(0, 3, n), offset


def probabilities(model, theta, X, offset=0):
    """Theta is in the order of summary(): slopes by column, cutpoints, scale effects."""
    m, theta = len(model.order_) - 1, list(theta)
    free = range(X.shape[1]) if model.nonparallel is True else model.nonparallel or ()
    z = np.zeros((len(X), m)) - np.reshape(offset, (-1, 1))
    for j in range(X.shape[1]):
        z -= X[:, [j]] * [theta.pop(0) for _ in range(m if j in free else 1)]
    z = (z + theta[:m]) / np.exp(X[:, model.scale or []] @ np.array(theta[m:]))[:, None]
    F, found = NOISE[model.link].cdf(z), np.ones((len(X), m + 1))
    if model.family == "cumulative":
        return np.diff(F, axis=1, prepend=0, append=1)
    for k in range(m):
        if model.family == "continuation-ratio":
            found[:, k], found[:, k + 1] = found[:, k] * F[:, k], found[:, k] * (1 - F[:, k])
        else:
            found[:, k + 1] = found[:, k] / np.exp(z[:, k])
    return found / found.sum(axis=1, keepdims=True)


def deviance_holding(model, place, value, X, y, weights=1, offset=0, start=None):
    """Give twice the log-likelihood lost by holding one parameter at a value."""

    def loss(others):
        own = probabilities(model, np.insert(others, place, value), X, offset)[range(len(y)), y]
        return -np.sum(weights * np.log(own.clip(1e-300)))

    start = model.summary().estimate.to_numpy() if start is None else start
    return 2 * (model.loglik_ + optimize.minimize(loss, np.delete(start, place)).fun)


def delta_method(function, model):
    """Give a function of the parameters, and its standard errors."""
    theta = model.summary().estimate.to_numpy()
    steps = 1e-4 * np.eye(len(theta))
    slopes = np.array([(function(theta + h) - function(theta - h)).ravel() / 2e-4 for h in steps])
    variances = np.einsum("ai,ab,bi->i", slopes, model.covariance().to_numpy(), slopes)
    return function(theta).ravel(), np.sqrt(variances)
