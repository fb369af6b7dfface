"""Numbers rounded to what their errors support, and the phrases that sentences share."""

import math
from collections.abc import Sequence
from typing import Any

from ordbench.analysis.averages import ROUNDING
from ordbench.exceptions import listing

TITLES = {
    "rps": "ranked probability score",
    "mae": "mean absolute error",
    "qwk": "quadratic weighted kappa",
    "log_loss": "log loss",
}
MOST_DIGITS = 5  # significant ones, however small the error


def title(metric: str) -> str:
    return TITLES.get(metric, metric)


def decimals(value: float, error: float) -> int | None:
    """Count the decimals that reach an error's first digit, or its second after a 1."""
    if not ROUNDING < error < math.inf or not abs(value) < 1e9:
        return None
    error = max(error, abs(value) * 2 * 10.0**-MOST_DIGITS)
    return max(0, -math.floor(math.log10(error / 1.95)))


def number(value: float, error: float = math.nan) -> str:
    """Round a value to its error, or without one to three digits. NaN is blank."""
    if math.isnan(value):
        return ""
    places = decimals(value, error)
    if places is not None:
        return f"{value:z.{places}f}"
    if abs(value) < ROUNDING:
        return "0"
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def with_error(value: float, error: float, precision: float | None = None) -> str:
    """Write "value ± error", to the decimals of `precision`: by default, of the error itself."""
    precision = error if precision is None else precision
    places = decimals(value, precision)
    if not math.isfinite(value) or math.isnan(error):
        return number(value, precision)
    if places is None:
        return f"{value:z.2f}" if abs(value - round(value, 2)) < ROUNDING else number(value)
    if error > ROUNDING:
        error = max(error, 10.0**-places)  # an error that is not zero never reads as zero
    return f"{value:z.{places}f} ± {error:.{places}f}"


def p_value(p: float) -> str:
    if math.isnan(p):
        return ""
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def count(n: Any, noun: str) -> str:
    return f"{n:,} {noun}{'s' * int(n != 1)}"


def joined(names: Sequence[str], most: int = 4) -> str:
    """Write "a, b and c", or past `most` names, "a, b and 7 more"."""
    if len(names) > most:
        return listing(names, most - 1)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
