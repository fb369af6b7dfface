"""Data, and answers computed without ordbench."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
NOISE = {
    "logit": stats.logistic,
    "probit": stats.norm,
    "cloglog": stats.gumbel_l,
    "loglog": stats.gumbel_r,
    "cauchit": stats.cauchy,
}


def read_case(path):
    frame = pd.read_csv(path)
    y = frame.pop("y").to_numpy()
    weights = frame.pop("weight").to_numpy() if "weight" in frame else None
    return frame, y, weights


def reference_fits(name):
    for folder in (REFERENCE / "fits", ROOT.parent / "shared" / "reference" / "fits"):
        if (folder / f"{name}.csv").exists():
            fits = json.loads((folder / f"{name}.json").read_text())["fits"]
            return *read_case(folder / f"{name}.csv"), fits
    return pytest.skip(f"{name} is GPL data, read from ../shared, which is absent")


def draw(seed, n=300, p=3, classes=4, link="logit", strength=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    coef = strength * rng.choice([-1, 1], p) * rng.uniform(0.5, 1.5, p) / np.sqrt(p)
    latent = X @ coef + NOISE[link].rvs(size=n, random_state=rng)
    return X, np.searchsorted(np.quantile(latent, np.arange(1, classes) / classes), latent)


def loglik(X, y, coef, cutpoints, link="logit", weights=1):
    edges = np.concatenate([[-np.inf], cutpoints, [np.inf]])
    high, low = edges[y + 1] - X @ coef, edges[y] - X @ coef
    noise = NOISE[link]
    with np.errstate(all="ignore"):
        p = np.where(low > 0, noise.sf(low) - noise.sf(high), noise.cdf(high) - noise.cdf(low))
        return np.sum(weights * np.log(p))


def family_probabilities(family, link, z):
    """From the distances z, of shape (rows, cutpoints), with no sorting of crossed curves."""
    ones = np.ones((len(z), 1))
    if family == "adjacent-category":
        return special.softmax(np.hstack([0 * ones, -z.cumsum(axis=1)]), axis=1)
    with np.errstate(over="ignore"):
        below, above = NOISE[link].cdf(z), NOISE[link].sf(z)
    if family == "continuation-ratio":
        return np.hstack([below, ones]) * np.hstack([ones, above.cumprod(axis=1)])
    return np.diff(below, prepend=0, append=1)


def gradient(function, point, step=1e-5):
    """By central differences, with a row for each entry of the point."""
    moves = step * np.eye(len(point))
    return np.array([(function(point + h) - function(point - h)) / (2 * step) for h in moves])


def diverging_slopes(family, X, y, nonparallel):
    """A mask of the (cutpoint, column) slopes that move along some separating direction."""
    m, p = y.max(), X.shape[1]
    place = np.tile(np.arange(p), (m, 1))
    place[:, nonparallel] = p + np.arange(m * len(nonparallel)).reshape(m, -1)
    z = np.zeros((len(X), m, place.max() + 1 + m))
    for k in range(m):
        z[:, k, place[k]], z[:, k, k - m] = -X, 1
    margins = []
    for own, c in zip(z, y, strict=True):
        if family == "adjacent-category":
            logits = np.vstack([0 * own[0], -own.cumsum(axis=0)])
            margins += list(logits[c] - logits)
        else:
            first = 0 if family == "continuation-ratio" else max(c - 1, 0)
            margins += [*-own[first:c], *own[c : c + 1]]
    zeros, unit = np.zeros(len(margins)), np.eye(z.shape[2])

    def reaches(cost):
        return optimize.linprog(cost, -np.array(margins), zeros, bounds=(-1, 1)).fun < -1e-7

    moves = {j: reaches(unit[j]) or reaches(-unit[j]) for j in np.unique(place)}
    return np.vectorize(moves.get)(place)


def diverging_columns(X, y):
    """Columns that move along some separating direction, by one linear programme each."""
    m = y.max()
    own = np.eye(m)
    margins = np.vstack(
        [np.hstack([-X[y < m], own[y[y < m]]]), np.hstack([X[y > 0], -own[y[y > 0] - 1]])]
    )
    zeros, unit = np.zeros(len(margins)), np.eye(X.shape[1] + m)

    def reaches(cost):
        return optimize.linprog(cost, -margins, zeros, bounds=(-1, 1)).fun < -1e-7

    return [j for j in range(X.shape[1]) if reaches(unit[j]) or reaches(-unit[j])]


def assert_fit(model, fit, rtol=1e-7, atol=1e-9, columns=slice(None)):
    for name in ("coef", "coef_se", "cutpoints", "cutpoints_se", "intercept", "intercept_se"):
        if name in fit:
            found = getattr(model, f"{name}_")
            found = found[columns] if name.startswith("coef") else found
            expected = np.array(fit[name], dtype=float)
            np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol, err_msg=name)
    if "loglik" in fit:
        assert model.loglik_ == pytest.approx(fit["loglik"], rel=1e-10)


def as_fit(model):
    names = ("coef", "coef_se", "cutpoints", "cutpoints_se", "intercept", "intercept_se", "loglik")
    return {name: getattr(model, f"{name}_") for name in names if hasattr(model, f"{name}_")}


def logit_newton(X, y, coef, cutpoints, alpha=0.0, weights=1.0):
    """Newton's step for the penalised cumulative logit model, and the inverse of its Hessian."""
    m, edges = len(cutpoints), np.concatenate([[-np.inf], cutpoints, [np.inf]])
    own = np.eye(m + 2)[:, 1:-1]
    A, B = np.hstack([-X, own[y + 1]]), np.hstack([-X, own[y]])
    high, low = (special.expit(edges[k] - X @ coef) for k in (y + 1, y))
    up, down = high * (1 - high) / (high - low), low * (1 - low) / (high - low)
    scores = up[:, None] * A - down[:, None] * B
    ridge = np.append(np.full(len(coef), alpha), np.zeros(m))
    hessian = (scores.T * weights) @ scores + np.diag(ridge)
    hessian += (B.T * (weights * down * (1 - 2 * low))) @ B
    hessian -= (A.T * (weights * up * (1 - 2 * high))) @ A
    pull = (scores.T * weights).sum(axis=1) - ridge * np.append(coef, cutpoints)
    size = np.sqrt(hessian.diagonal())
    inverse = np.linalg.inv(hessian / np.outer(size, size)) / np.outer(size, size)
    return inverse @ pull, inverse
