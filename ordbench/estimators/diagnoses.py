"""Tells the caller how a fit ended: by warnings, and by the reasons for missing estimates."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ordbench._arrays import Array
from ordbench.estimators.fitting.solution import Solution
from ordbench.exceptions import CollinearityWarning, SeparationWarning, listing
from ordbench.status import ALIASED, COMPLETED, DIVERGED, NOT_CONVERGED, OK, REASONS, SEPARATED

# One of several binary models: its name, with {} for each label in it, and those labels.
Part = tuple[str, Sequence[Any]]
MOST_PARTS = 10  # named in one warning
CALLER = 4  # the stack level of whoever called `fit`


def worst_status(statuses: Sequence[str]) -> str:
    """Give the status of a model that is made of several."""
    return next((status for status in reversed(COMPLETED) if status in statuses), OK)


def warn(
    solutions: Sequence[Solution],
    slope_columns: Sequence[int],
    names: Sequence[str],
    max_iter: int,
    parts: Sequence[Part] | None,
) -> None:
    """Warn of collinear columns, of separation, and of fits that did not converge."""

    def where(status: str) -> Part:
        if parts is None:
            return "", []
        hit = [part for part, each in zip(parts, solutions, strict=True) if each.status == status]
        labels = [label for _, labels in hit[:MOST_PARTS] for label in labels]
        return f" (at {listing([name for name, _ in hit], MOST_PARTS)})", labels

    if dropped := [slope_columns[j] for j in solutions[-1].dropped]:
        whole = Counter(dropped).items() <= Counter(slope_columns).items()
        template = (
            f"rank deficiency: {{columns}} left out{'' if whole else ' of some slopes'}, with "
            "coefficient 0, as constant or collinear with earlier columns"
        )
        warning = CollinearityWarning(template, sorted(set(dropped)), names=names)
        warnings.warn(warning, stacklevel=CALLER)
    if diverged := [each.divergence for each in solutions if each.divergence]:
        kind = "complete" if all(each.complete for each in diverged) else "quasi-complete"
        blamed = sorted({slope_columns[j] for each in diverged for j in each.columns})
        place, labels = where(SEPARATED)
        template = (
            f"{kind} separation by {{columns}}{place}: no finite maximum likelihood estimate "
            "exists. What diverged has no standard error, and gives probabilities of 0 or 1, "
            "which can be far too confident on new rows. Set alpha > 0 for finite estimates"
        )
        template = template.replace("{}", "{%d}") % tuple(range(len(labels)))
        warnings.warn(SeparationWarning(template, blamed, labels, names), stacklevel=CALLER)
    if unfinished := [each.n_iter for each in solutions if each.status == NOT_CONVERGED]:
        place, labels = where(NOT_CONVERGED)
        cause = "look for extreme values or nearly collinear columns"
        message = (
            f"the fit did not converge in {max(unfinished)} iterations{place.format(*labels)}; "
            f"{'raise max_iter' if max(unfinished) >= max_iter else cause}"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=CALLER)


def reasons(solution: Solution) -> tuple[Array, Array]:
    """Say why each slope and each cutpoint has no usable estimate, by its place in REASONS."""
    default = REASONS.index(NOT_CONVERGED) if solution.status == NOT_CONVERGED else 0
    slopes, cutpoints = (np.full(len(values), default) for values in solution[:2])
    if solution.divergence:
        slopes[solution.divergence.slopes] = REASONS.index(DIVERGED)
        cutpoints[solution.divergence.cutpoints] = REASONS.index(DIVERGED)
    slopes[solution.dropped] = REASONS.index(ALIASED)
    return slopes, cutpoints


def by_name(**codes: Array) -> dict[str, str]:
    """Name the entries of arrays from `reasons` that are missing, as in `Estimates.missing`."""
    return {
        f"{name}[{','.join(map(str, place))}]": REASONS[array[tuple(place)]]
        for name, array in codes.items()
        for place in np.argwhere(array).tolist()
    }
