"""A two-arm randomised trial with an ordinal outcome, and two usual ways to analyse one."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

import ordbench
from ordbench import Generator, Method, Sample, Truth
from ordbench.plugins.latent import Rng, read_only
from ordbench.plugins.two_arms import TREATMENT, Dichotomised, Wilcoxon
from ordbench.validation import number, require

MOST_BINARY = 10  # covariates; the true values sum over every combination of them
STRONGEST = 10  # the greatest standard deviation of the normal covariates' score
SHARES_TOLERANCE = 0.011  # shares copied from a paper are rounded


class Design(NamedTuple):
    """All that a trial's parameters settle before any row is drawn."""

    truth: Truth
    cutpoints: Any  # control and treated arms × cutpoints, with the treatment's effect included
    slopes: Any  # of the covariates
    prevalence: Any  # NaN for a normal covariate
    treated_share: float
    names: tuple[str, ...]


def trial(
    n: int,
    rng: Rng,
    control: Any = (0.1, 0.15, 0.15, 0.15, 0.2, 0.1, 0.15),
    odds_ratio: Any = 1.7,
    allocation: Any = (1, 1),
    covariates: Any = (),
    prevalence: Any = (),
) -> Sample:
    """A two-arm trial with exact allocation, and any prognostic covariates.

    Parameters
    ----------
    control : sequence of float
        The control arm's class shares, lowest first, averaged over any covariates.
    odds_ratio : float, or one for each cutpoint
        The odds of a higher class, treated against control, given the covariates.
    allocation : (control, treated), or the treated share
    covariates : sequence of float
        Each covariate's log odds ratio.
    prevalence : sequence of float or None
        For each covariate, the share of rows in which it is 1; None makes it standard normal.

    Examples
    --------
    >>> trial(6, np.random.default_rng(0), allocation=(1, 2)).X[:, 0]
    array([1., 0., 1., 1., 0., 1.])
    """
    design = _design(*map(_as_tuple, (control, odds_ratio, allocation, covariates, prevalence)))
    # One draw, row by row, so that the first rows stay the same however many follow them.
    uniform = rng.random((n, len(design.names)))
    X, arms = np.zeros(uniform.shape), _arms(n, design.treated_share)
    X[arms[1], 0] = 1
    latent = np.log(uniform[:, 0] / (1 - uniform[:, 0]))
    if len(design.slopes):
        rest = uniform[:, 1:]
        normal = np.isnan(design.prevalence)
        X[:, 1:] = np.where(normal, special.ndtri(rest), rest < design.prevalence)
        latent += X[:, 1:] @ design.slopes
    y = np.empty(n, np.int64)
    for rows, cutpoints in zip(arms, design.cutpoints, strict=True):
        y[rows] = cutpoints.searchsorted(latent[rows])

    def probabilities() -> Any:
        distances = design.cutpoints[X[:, 0].astype(int)] - (X[:, 1:] @ design.slopes)[:, None]
        return ordbench.class_probabilities(special.expit(distances))

    n_classes = design.cutpoints.shape[1] + 1
    return Sample(X, y, n_classes, design.truth, probabilities, feature_names=design.names)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list | np.ndarray) else (value,)


@functools.lru_cache(8)
def _arms(n: int, share: float) -> tuple[Any, Any]:
    """Give each arm's rows, interleaved so that any first m rows have round(m × share) treated."""
    treated = np.diff(np.floor(np.arange(n + 1) * share + 0.5)) > 0
    return np.flatnonzero(~treated), np.flatnonzero(treated)


def _numbers(name: str, values: tuple[Any, ...], low: float = -math.inf) -> Any:
    check = number(low, ends=False)
    return np.array([require(f"each value of {name}", each, check) for each in values], float)


@functools.lru_cache(256)
def _design(
    control: tuple[Any, ...],
    odds_ratio: tuple[Any, ...],
    allocation: tuple[Any, ...],
    covariates: tuple[Any, ...],
    prevalence: tuple[Any, ...],
) -> Design:
    shares, effect = _shares(control), np.log(_numbers("odds_ratio", odds_ratio, 0))
    if len(effect) not in (1, len(shares) - 1):
        raise ValueError(
            f"odds_ratio has {len(effect)} values; give one, or one for each of the "
            f"{len(shares) - 1} cutpoints"
        )
    slopes = _numbers("covariates", covariates)
    chances = _prevalences(prevalence, len(slopes))
    scores, weights = _covariate_scores(slopes, chances)
    cutpoints = _cutpoints(shares.cumsum()[:-1], scores, weights)
    both = np.array([cutpoints, cutpoints - effect])
    if len(crossed := np.flatnonzero(np.diff(both[1]) < 0)):
        raise ValueError(
            f"these odds ratios give class {crossed[0] + 1} a negative share of the treated arm"
        )
    effect = effect[:1] if np.ptp(effect) == 0 else effect
    coef = np.column_stack([effect, np.tile(slopes, (len(effect), 1))])
    coef = coef[0] if len(coef) == 1 else coef
    above = np.array([[special.expit(scores - each) @ weights for each in arm] for arm in both])
    estimands, nulls = _estimands(effect, above, has_covariates=bool(slopes.any()))
    truth = Truth(read_only(coef), read_only(cutpoints), "logit", estimands=estimands, nulls=nulls)
    names = (TREATMENT, *(f"covariate_{j + 1}" for j in range(len(slopes))))
    return Design(truth, both, slopes, chances, _treated_share(allocation), names)


def _shares(control: tuple[Any, ...]) -> Any:
    shares = _numbers("control", control, 0)
    if len(shares) < 2:
        raise ValueError("control needs a share for each class, in round brackets: (0.2,0.5,0.3)")
    if abs(shares.sum() - 1) > SHARES_TOLERANCE:
        raise ValueError(f"the shares in control must sum to 1, not {shares.sum():.4g}")
    return shares / shares.sum()


def _treated_share(allocation: tuple[Any, ...]) -> float:
    parts = _numbers("allocation", allocation, 0)
    if len(parts) == 2:
        return float(parts[1] / parts.sum())
    if len(parts) != 1 or parts[0] >= 1:
        raise ValueError("allocation must be (control,treated), such as (1,2), or a share below 1")
    return float(parts[0])


def _prevalences(prevalence: tuple[Any, ...], count: int) -> Any:
    if prevalence and len(prevalence) != count:
        raise ValueError(f"prevalence has {len(prevalence)} values, for {count} covariates")
    binary = [each for each in prevalence if each is not None]
    for each in binary:
        require("prevalence", each, number(0, 1, ends=False))
    if len(binary) > MOST_BINARY:
        raise ValueError(f"at most {MOST_BINARY} covariates can have a prevalence")
    return np.array(prevalence or (None,) * count, float)


def _covariate_scores(slopes: Any, prevalence: Any) -> tuple[Any, Any]:
    """Give points and weights that integrate over the distribution of the covariates' score."""
    normal = np.isnan(prevalence)
    spread = float(np.linalg.norm(slopes[normal]))
    if max(spread, np.abs(slopes).max(initial=0)) > STRONGEST:
        raise ValueError(f"covariates are log odds ratios, and together at most {STRONGEST}")
    # The trapezium rule's error for a logistic curve is about exp(-2π² / step) on the logit
    # scale. A step of a half is then exact to rounding; Gauss-Hermite is not, for strong effects.
    z = np.arange(-9, 9, 0.5 / max(spread, 1)) if spread else np.zeros(1)
    scores, weights = spread * z, special.softmax(-(z**2) / 2)
    for slope, share in zip(slopes[~normal], prevalence[~normal], strict=True):
        scores = np.concatenate([scores, scores + slope])
        weights = np.concatenate([weights * (1 - share), weights * share])
    return scores, weights


def _cutpoints(cumulative: Any, scores: Any, weights: Any) -> Any:
    """Find the cutpoints at which the control arm, as a whole, has these cumulative shares."""
    logits = special.logit(cumulative)
    if not scores.any():
        return logits
    from scipy.optimize import brentq  # slow to import, and most designs do without it

    def excess(cutpoint: float, share: float) -> float:
        return float(special.expit(cutpoint - scores) @ weights - share)

    low, high = logits[0] + scores.min() - 1, logits[-1] + scores.max() + 1
    return np.array([brentq(excess, low, high, (each,), xtol=1e-14) for each in cumulative])


def _estimands(
    effect: Any, above: Any, has_covariates: bool
) -> tuple[dict[str, float], dict[str, float]]:
    """Give the true values and their nulls, from each arm's marginal P(y > k)."""
    count, difference = above.shape[1], above[1] - above[0]
    conditional = np.broadcast_to(effect, count)
    marginal = np.diff(special.logit(above), axis=0)[0] if has_covariates else conditional
    control_shares = -np.diff(above[0], prepend=1, append=0)
    gain = np.pad(difference, 1)  # in P(y >= k), and then in P(y > k)
    estimands = {
        "win_probability": 0.5 + control_shares @ (gain[:-1] + gain[1:]) / 2,
        "mean_difference": difference.sum(),
    }
    by_cutpoint = {
        "log_odds_ratio": conditional,
        "marginal_log_odds_ratio": marginal,
        "risk_difference": difference,
    }
    for (name, values), k in itertools.product(by_cutpoint.items(), range(count)):
        estimands[f"{name}[{k}]"] = values[k]
    nulls = {"win_probability": 0.5}
    for name, values in (("odds_ratio", conditional), ("marginal_odds_ratio", marginal)):
        if np.ptp(values) == 0:  # one odds ratio holds at every cutpoint
            estimands[name], nulls[name] = np.exp(values[0]), 1.0
            estimands[name.replace("odds", "log_odds")] = values[0]
    if count == 1:
        estimands["risk_difference"] = difference[0]
    return {name: float(value) for name, value in estimands.items()}, nulls


@ordbench.hookimpl
def ordbench_generators() -> Iterator[Generator]:
    yield Generator("trial", trial)


@ordbench.hookimpl
def ordbench_methods() -> Iterator[Method]:
    for name, model in (("dichotomised", Dichotomised), ("wilcoxon", Wilcoxon)):
        yield Method(name, model, model.estimates, only_with=TREATMENT, check_on="trial")
