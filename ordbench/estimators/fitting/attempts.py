"""Runs Newton's method in one basis, from as many starts as it needs, and diagnoses the end."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ordbench._kernel import kernel
from ordbench.estimators.fitting import conditioning, nonparallel, separation, starts
from ordbench.estimators.fitting.penalties import penalty
from ordbench.estimators.fitting.solution import Divergence, Settings, Start
from ordbench.estimators.matrices import take_columns

# Cauchy tails need margins about this much wider than logistic ones to be as sure.
CAUCHY_STRETCH = 1e3
# A scale model's parameter has no estimate if its standard error is this many latent units.
UNBOUNDED_ERROR = 1e3


class Attempt(NamedTuple):
    model: kernel.Model
    settled: bool  # whether the parameters that have a limit have reached it
    divergence: Divergence | None = None


def best_attempt(
    rows: kernel.Rows, target: Sequence[int], settings: Settings, basis: Any, first: Start | None
) -> Attempt:
    """`basis` takes the parameters of `rows` to the caller's, and `first` is a start to try."""
    link, alpha = settings.link, settings.alpha

    def run(start: Start | None = None, finite: bool = False) -> tuple[kernel.Model, str]:
        strength = penalty(rows, max(target), settings, basis) if alpha else None
        model = kernel.Model(rows, target, settings.family, link, strength)
        # Offsets alone can classify every row rightly, which then proves no separation.
        finite = finite or rows.offset is not None
        limits = settings.tol, 0 if settings.firth else settings.max_iter
        return model, model.fit(*limits, start, finite, settings.standard_errors or settings.firth)

    if settings.firth:  # the kernel only finds the start, the rank and the conditioning
        return Attempt(run()[0], True)

    if link == "cauchit" and first is None:
        first = starts.for_cauchit(rows, target, settings, basis)
    model, outcome = run(first)
    if outcome == "unfinished" and first is not None and link != "cauchit":
        model, outcome = run()  # the start may be to blame
    # Separation does not depend on the link, and cauchit only crawls along its flat tails.
    logit = None
    if link == "cauchit" and outcome != "converged" and not alpha:
        logit = _fit_logit(rows, target, settings.family)
        if logit[2] == "perfect":
            coef, cutpoints = logit[1].estimates()
            coef = np.append(coef, np.zeros(rows.n_scale))
            model, outcome = run((CAUCHY_STRETCH * coef, CAUCHY_STRETCH * cutpoints))
    if outcome != "converged" and not alpha:
        if not rows.n_scale and _shows_separation(rows, settings, outcome):
            logit = rows, model, outcome
        divergence = _diagnose(rows, target, settings.family, logit)
        if rows.n_scale:
            divergence = _with_scale(rows, model, outcome, divergence)
        if divergence:
            return Attempt(model, outcome != "unfinished", divergence)

    best = Attempt(model, outcome == "converged")
    if outcome == "flat":  # the optimum is finite but nearly flat, or an outlier hides it
        for start in (model.estimates(), starts.without_outliers(rows, target, settings, basis)):
            model, outcome = run(start, finite=True)
            to_beat = best.model.penalised_loglik
            margin = 1e-11 * abs(to_beat) * (1 if best.settled else -1)
            if outcome != "unfinished" and not model.penalised_loglik < to_beat + margin:
                best = Attempt(model, True)
    return best


_Logit = tuple[kernel.Rows, kernel.Model, str]


def _shows_separation(rows: kernel.Rows, settings: Settings, outcome: str) -> bool:
    """Say whether a fit's own margins serve to diagnose it."""
    return outcome == "perfect" or (
        outcome == "flat"
        and settings.link == "logit"
        and rows.offset is None
        and (rows.n_nonparallel > 0 or settings.family in ("cumulative", "stacked"))
    )


def _fit_logit(rows: kernel.Rows, target: Sequence[int], family: str) -> _Logit:
    """Fit the simplest model that the same directions separate.

    Offsets and scale change no such direction. With parallel slopes, neither does the family.
    """
    if rows.n_scale or rows.offset is not None:
        located = take_columns(rows.X, slice(rows.p - rows.n_scale))
        rows = kernel.make_rows(
            located, rows.ranks, rows.n_classes, rows.weights, None, rows.n_nonparallel
        )
    model = kernel.Model(rows, target, family if rows.n_nonparallel else "cumulative", "logit")
    return rows, model, model.fit(1e-6, 200)


def _diagnose(
    rows: kernel.Rows, target: Sequence[int], family: str, logit: _Logit | None
) -> Divergence | None:
    rows, model, outcome = logit or _fit_logit(rows, target, family)
    if rows.n_nonparallel:
        return nonparallel.diagnose(rows, family, model, outcome)
    return separation.diagnose(rows, target, model, outcome)


def _with_scale(
    rows: kernel.Rows, model: kernel.Model, outcome: str, located: Divergence | None
) -> Divergence | None:
    """Add what diverges through the scale, which no linear programme can find."""
    slopes, cutpoints = model.standard_errors()
    centre, scale = rows.units
    columns = conditioning.slope_columns(rows, len(cutpoints))
    limit = UNBOUNDED_ERROR if outcome != "unfinished" else np.inf
    unbounded = slopes * scale[columns] > limit
    loose = cutpoints > limit * (1 + np.abs(centre / scale).sum())
    if outcome == "perfect":
        unbounded[:], loose[:] = True, True
    if located:
        unbounded[: len(located.slopes)] |= located.slopes
        loose |= located.cutpoints
    if not unbounded.any():
        return None
    blamed = located.columns if located else np.flatnonzero(unbounded).tolist()
    return Divergence(unbounded, loose, blamed, outcome == "perfect")
