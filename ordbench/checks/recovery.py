"""Checks that a method's estimates, errors, intervals and p-values are what they claim to be.

The margins are wide: they catch a wrong sign, scale or name, and leave bias to a study.
"""

from dataclasses import replace

import numpy as np

from ordbench import status
from ordbench._arrays import Floats
from ordbench.api import Estimates, Sample
from ordbench.checks import Doubt
from ordbench.checks.samples import CENTRE, COEF, CUTPOINTS, LEVEL, SCALE, Subject
from ordbench.exceptions import InvalidOutput, Skip, listing
from ordbench.harness.fitting.contract import checked_parameters
from ordbench.harness.fitting.estimates import pack_estimates
from ordbench.harness.storage.parameters import read_parameters
from ordbench.inference.families import FAMILIES
from ordbench.links import LINKS, critical_value
from ordbench.stored import Parameters

LARGE = 5_000
# With this many replicates, a spread is off by a factor of 2 once in 100,000 times.
REPLICATES, ROWS = 30, 1_000
MOST_Z = 5.5
MOST_BIAS = 0.2  # as a share of the true effect
MOST_ANGLE = 45  # degrees


def _first_estimates(subject: Subject) -> Estimates | None:
    if subject.method.estimates is None:
        return None
    found = subject.estimates(subject.fit(*subject.data(200)))
    if found is not None and not isinstance(found, Estimates):
        raise InvalidOutput(f"estimates must return ordbench.Estimates, not {type(found).__name__}")
    return found


def _on_own_model(subject: Subject, found: Estimates) -> Subject:
    """Draw the standard data from the family and link that the method claims to estimate."""
    if not subject.on_standard_data or found.family not in FAMILIES:
        return subject
    checked_parameters(found, 3, 3)
    return replace(
        subject, generator_params={"family": found.family, "link": found.link or "logit"}
    )


def estimates(subject: Subject) -> bool:
    """Compare the slopes and cutpoints of one large fit with the truth."""
    first = _first_estimates(subject) if subject.on_standard_data else None
    if first is None or first.coef is None:
        return False
    if first.family not in FAMILIES:
        raise Skip(f'there is no standard data of the family "{first.family}"; give check_on')
    X, y, n_classes = (subject := _on_own_model(subject, first)).data(LARGE)
    found, link = subject.estimates(subject.fit(X, y, n_classes)), first.link
    assert found is not None
    coef, cutpoints = checked_parameters(found, 3, 3)
    assert coef is not None
    shown = f"the slopes are {coef.round(2).tolist()} where the truth is {COEF.tolist()}"
    size = np.linalg.norm(coef * SCALE, axis=1) / np.linalg.norm(COEF * SCALE)
    cosine = (coef * SCALE) @ (COEF * SCALE) / (size * np.sum((COEF * SCALE) ** 2))
    if (cosine < -0.9).any():
        raise InvalidOutput(f"wrong sign: {shown}; a positive slope favours higher classes")
    if not (cosine > 0.97).all():
        raise InvalidOutput(f"wrong direction or column scale: {shown}")
    if link and not (np.abs(np.log(size)) < 0.2).all():
        raise InvalidOutput(f"wrong scale for a {link} link in the {found.family} family: {shown}")
    if cutpoints is not None:
        # Without a link only the order and the rough places can be expected.
        miss = np.abs((cutpoints - coef @ CENTRE) / size - (CUTPOINTS - COEF @ CENTRE))
        if not (np.diff(cutpoints / size) > 0).all() or miss.max() > (0.3 if link else 1.5):
            raise InvalidOutput(
                f"the cutpoints are {cutpoints.round(2).tolist()} where the {found.family} "
                f"family's are {CUTPOINTS.tolist()}"
            )
    if link and found.coef_se is not None:
        errors = np.reshape(found.coef_se, coef.shape)
        shared, separate = _efficient_errors(np.asarray(X), found.family, link)
        expected = np.where(np.ptp(coef, axis=0) > 0, separate, shared)[: len(coef)]
        if (np.abs(np.log(ratio := errors / expected)) > np.log(2)).any():
            raise InvalidOutput(f"coef_se is {ratio.round(2).tolist()} times maximum likelihood's")
    return True


def _efficient_errors(X: Floats, family: str, link: str) -> tuple[Floats, Floats]:
    """Give the slopes' errors by Fisher's information: if parallel, and if each is its own."""
    z, (m, p) = CUTPOINTS[:, None] - X @ COEF, (len(CUTPOINTS), len(COEF))
    # By each cutpoint's slopes, and then the cutpoint itself.
    dz = np.einsum("kl,ij->klji", np.eye(m), np.c_[-X, np.ones(len(X))]).reshape(m, -1, len(X))
    slopes = FAMILIES[family].derivatives(z, LINKS[link], dz)
    weights = 1 / FAMILIES[family].probabilities(z, LINKS[link]).clip(1e-12)
    information = np.einsum("ci,cai,cbi->ab", weights, slopes, slopes, optimize=True)
    tied = np.c_[np.tile(np.eye(p + 1, p), (m, 1)), np.eye(m * (p + 1))[:, p :: p + 1]]
    shared, separate = (
        np.sqrt(np.linalg.inv(each).diagonal())
        for each in (tied.T @ information @ tied, information)
    )
    return shared[:p], separate.reshape(m, p + 1)[:, :p]


def estimands(subject: Subject) -> bool:
    """Compare with the truth, over replicates, whatever `estimates` does not."""
    first = _first_estimates(subject)
    if first is None or (subject.on_standard_data and not first.estimands):
        return False
    found, angles, nulls = _replicates(_on_own_model(subject, first))
    if angles is not None and not subject.on_standard_data and np.median(angles) > MOST_ANGLE:
        raise InvalidOutput(f"the slopes are {np.median(angles):.0f} degrees from the truth")
    for j, name in enumerate(found.names):
        usable = found.missing[:, j] == 0
        wanted = not subject.on_standard_data or name in (first.estimands or ())
        if wanted and usable.sum() > 0.8 * REPLICATES:
            one = Parameters(name, *(field[usable, j] for field in found[1:]))
            _check_errors(one)
            _check_against_truth(one, nulls.get(name, 0.0))
    if not subject.on_standard_data and angles is None and np.isnan(found.truth).all():
        raise Doubt(
            f"{subject.generator.name} states no truth for {listing(found.names)}, so none "
            "would be scored"
        )
    return True


def _replicates(subject: Subject) -> tuple[Parameters, Floats | None, dict[str, float]]:
    """Give the estimates as a study would store them, their angles to the truth, and the nulls."""
    packed: dict[str, tuple[list[int], bytearray]] = {}
    for seed in range(REPLICATES):
        rows = subject.rows(ROWS, seed)
        fitted = subject.fit(rows.inputs(subject.method.input).train, rows.y_train, rows.n_classes)
        found, sample = subject.estimates(fitted), rows.data
        assert isinstance(sample, Sample)
        nulls = dict(sample.truth.nulls or {}) if sample.truth else {}
        if found is not None:
            arguments = sample.truth, sample.X, fitted.present, rows.n_classes
            layout, data = pack_estimates(found, *arguments)
            seeds, stored = packed.setdefault(layout, ([], bytearray()))
            seeds.append(seed)
            stored += data
    parameters, direction = read_parameters(packed, np.full(REPLICATES, status.OK))
    if parameters is None:
        raise Skip(f"it gives no estimates on {ROWS:,} rows")
    return parameters, None if direction is None else direction[:, 0], nulls


def _check_errors(one: Parameters) -> None:
    """Require the stated uncertainty to match the estimates' spread."""
    outside = (one.estimate < one.low) | (one.estimate > one.high)
    if outside.mean() > 0.5:
        raise InvalidOutput(f"{one.names} lies outside its own interval")
    # A truth that follows the sample, as a sample's own mean effect does, is no part of the error.
    spread = np.std(one.estimate - np.nan_to_num(one.truth), ddof=1)
    from_interval = (one.high - one.low) / (2 * critical_value(LEVEL))
    for what, errors in (("standard error", one.se), ("interval", from_interval)):
        stated = np.median(errors)
        if np.isfinite(stated) and (stated > 2 * spread + 1e-12 or stated < spread / 2 - 1e-12):
            raise InvalidOutput(
                f"the {what} of {one.names} implies a spread of {stated:.3g}, but over "
                f"{REPLICATES} replicates it is {spread:.3g}"
            )


def _check_against_truth(one: Parameters, null: float) -> None:
    truth, errors = one.truth.mean(), one.estimate - one.truth
    spread = errors.std(ddof=1)
    if abs(errors.mean()) > MOST_BIAS * abs(truth - null) + MOST_Z * spread / np.sqrt(len(errors)):
        raise InvalidOutput(
            f"{one.names} averages {one.estimate.mean():.3g} where the truth is {truth:.3g}"
        )
    typical = np.median(one.p)
    if truth == null and typical < 0.05:
        raise InvalidOutput(f"{one.names} has no effect, but its median p-value is {typical:.2g}")
    if abs(truth - null) > 0 and typical > (0.05 if abs(truth - null) > MOST_Z * spread else 0.9):
        raise InvalidOutput(f"{one.names} has an effect, but its median p-value is {typical:.2g}")
