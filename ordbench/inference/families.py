"""Each family's class probabilities, and their derivatives, from the distances z.

z[k, i] is cutpoint k minus row i's score, over its scale. The rows are on the last axis of every
array here, which makes NumPy's inner loops long.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ordbench._arrays import Floats
from ordbench.links import Link


class Family(NamedTuple):
    probabilities: Callable[[Floats, Link], Floats]
    # From z and its derivatives, of shape (m, any, n or 1), to those of the probabilities.
    derivatives: Callable[[Floats, Link, Floats], Floats]


def _padded(values: Floats, before: float | None = None, after: float | None = None) -> Floats:
    """Add a constant at either end of the axis of cutpoints."""
    edge = np.ones_like(values[:1])
    first, last = ([] if end is None else [end * edge] for end in (before, after))
    return np.concatenate([*first, values, *last], axis=0)


def _cumulative(z: Floats, link: Link) -> Floats:
    # Each difference is taken in the nearer tail, where it keeps its digits.
    from_below = np.diff(_padded(link.cdf(z), 0, 1), axis=0)
    from_above = -np.diff(_padded(link.sf(z), 1, 0), axis=0)
    return np.where(_padded(z, before=-1) > 0, from_above, from_below)


def _cumulative_derivatives(z: Floats, link: Link, dz: Floats) -> Floats:
    return np.diff(_padded(link.pdf(z)[:, None] * dz, 0, 0), axis=0)


def _continuation(z: Floats, link: Link) -> Floats:
    return _padded(link.sf(z).cumprod(axis=0), before=1) * _padded(link.cdf(z), after=1)


def _continuation_derivatives(z: Floats, link: Link, dz: Floats) -> Floats:
    going_on, density = link.sf(z), link.pdf(z)
    reaching = _padded(going_on.cumprod(axis=0), before=1)
    hazard = np.divide(density, going_on, out=np.zeros_like(z), where=going_on > 0)
    earlier = _padded((hazard[:, None] * dz).cumsum(axis=0), before=0)
    own = _padded(density[:, None] * dz, after=0)
    return reaching[:, None] * (own - _padded(link.cdf(z), after=1)[:, None] * earlier)


def _adjacent(z: Floats, link: Link) -> Floats:
    return special.softmax(-_padded(z.cumsum(axis=0), before=0), axis=0)


def _adjacent_derivatives(z: Floats, link: Link, dz: Floats) -> Floats:
    probabilities, log_odds = _adjacent(z, link), -_padded(dz.cumsum(axis=0), before=0)
    return probabilities[:, None] * (log_odds - (probabilities[:, None] * log_odds).sum(axis=0))


FAMILIES = {
    "cumulative": Family(_cumulative, _cumulative_derivatives),
    "continuation-ratio": Family(_continuation, _continuation_derivatives),
    "adjacent-category": Family(_adjacent, _adjacent_derivatives),
}
