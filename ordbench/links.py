"""The five links, each a distribution of the latent noise.

Examples
--------
>>> float(LINKS["cloglog"].cdf(0.0).round(3))
0.632
>>> LINKS["probit"].noise
'normal'
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ordbench._arrays import Floats
from ordbench.validation import number, require

Function = Callable[[Any], Any]


class Link(NamedTuple):
    """A distribution F. Its functions take finite numbers, and each tail is accurate."""

    name: str  # as in R's `ordinal::clm`
    noise: str  # the name of the distribution
    cdf: Function
    sf: Function  # 1 - F
    pdf: Function
    pdf_slope: Function  # the derivative of the density
    quantile: Function
    draw: Callable[[np.random.Generator, int], Floats]


def _exp(z: Any) -> Any:
    return np.exp(np.minimum(z, 700))  # exp(-exp(z)) is 0 long before exp(z) overflows


def _logistic_pdf(z: Any) -> Any:
    return special.expit(z) * special.expit(-z)


def _normal_pdf(z: Any) -> Any:
    return np.exp(-0.5 * np.square(z)) / np.sqrt(2 * np.pi)


def _gumbel_pdf(z: Any) -> Any:
    return _exp(z) * np.exp(-_exp(z))


_ALL = (
    Link(
        "logit",
        "logistic",
        cdf=special.expit,
        sf=lambda z: special.expit(-z),
        pdf=_logistic_pdf,
        pdf_slope=lambda z: -np.tanh(z / 2) * _logistic_pdf(z),
        quantile=special.logit,
        draw=lambda rng, n: rng.logistic(size=n),
    ),
    Link(
        "probit",
        "normal",
        cdf=special.ndtr,
        sf=lambda z: special.ndtr(-z),
        pdf=_normal_pdf,
        pdf_slope=lambda z: -z * _normal_pdf(z),
        quantile=special.ndtri,
        draw=lambda rng, n: rng.normal(size=n),
    ),
    Link(
        "cloglog",
        "gumbel-min",
        cdf=lambda z: -np.expm1(-_exp(z)),
        sf=lambda z: np.exp(-_exp(z)),
        pdf=_gumbel_pdf,
        pdf_slope=lambda z: (1 - _exp(z)) * _gumbel_pdf(z),
        quantile=lambda p: np.log(-np.log1p(-p)),
        draw=lambda rng, n: -rng.gumbel(size=n),
    ),
    Link(
        "loglog",
        "gumbel-max",
        cdf=lambda z: np.exp(-_exp(-z)),
        sf=lambda z: -np.expm1(-_exp(-z)),
        pdf=lambda z: _gumbel_pdf(-z),
        pdf_slope=lambda z: (_exp(-z) - 1) * _gumbel_pdf(-z),
        quantile=lambda p: -np.log(-np.log(p)),
        draw=lambda rng, n: rng.gumbel(size=n),
    ),
    Link(
        "cauchit",
        "cauchy",
        cdf=lambda z: np.arctan2(1, -z) / np.pi,
        sf=lambda z: np.arctan2(1, z) / np.pi,
        pdf=lambda z: 1 / (np.pi * (1 + np.square(z))),
        pdf_slope=lambda z: -2 * z / (np.pi * (1 + np.square(z)) ** 2),
        quantile=lambda p: np.tan(np.pi * (p - 0.5)),
        draw=lambda rng, n: rng.standard_cauchy(n),
    ),
)

LINKS = {link.name: link for link in _ALL}
NOISES = {link.noise: link for link in _ALL} | LINKS  # by the name of either


def critical_value(level: float) -> float:
    """Give the number of standard errors in half of a normal interval."""
    return float(special.ndtri(0.5 + require("level", level, number(0, 1, ends=False)) / 2))
