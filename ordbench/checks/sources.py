"""Checks on generators and data sets."""

from typing import Any

import numpy as np

from ordbench._arrays import Floats
from ordbench.api import Dataset, Generator, Sample
from ordbench.checks import Doubt
from ordbench.data.table import MAX_CLASSES
from ordbench.estimators.adjacent_category import AdjacentCategory
from ordbench.estimators.continuation_ratio import ContinuationRatio
from ordbench.estimators.cumulative_link import CumulativeLink
from ordbench.exceptions import InvalidOutput, Skip, listing
from ordbench.harness.fitting.replicate import draw
from ordbench.harness.planning.probes import table_of
from ordbench.inference.families import FAMILIES
from ordbench.links import LINKS

Params = dict[str, Any]

LARGE = 20_000
MOST_Z = 5.5  # a sound generator exceeds it about once in ten million comparisons
ESTIMATORS = {each.family: each for each in (CumulativeLink, ContinuationRatio, AdjacentCategory)}


def shapes(generator: Generator, params: Params) -> bool:
    small, large = (draw(generator, params, n, 0) for n in (50, 500))
    ranked = (small.n_classes, large.n_classes) == (50, 500)  # a continuous outcome
    if small.X.shape[1] != large.X.shape[1] or not (ranked or small.n_classes == large.n_classes):
        raise InvalidOutput("the number of features or classes depends on n")
    return True


def determinism(generator: Generator, params: Params) -> bool:
    def content(seed: int) -> bytes:
        sample = generator.sample(300, np.random.default_rng(seed), **params)
        return np.asarray(sample.X, float).tobytes() + np.asarray(sample.y, float).tobytes()

    if content(0) != content(0):
        raise InvalidOutput("the same rng gave different rows; draw everything from rng")
    if content(0) == content(1):
        raise InvalidOutput("different rngs gave the same rows; draw everything from rng")
    return True


def exchangeable_rows(generator: Generator, params: Params) -> bool:
    y = draw(generator, params, 2_000, 0).y
    if np.ptp(y) and abs(np.corrcoef(y, np.arange(len(y)))[0, 1]) * np.sqrt(len(y)) > MOST_Z:
        raise InvalidOutput("the rows come in order of class, but the last ones are the test rows")
    return True


def probabilities(generator: Generator, params: Params) -> bool:
    if draw(generator, params, 2_000, 0).n_classes > MAX_CLASSES:
        return False  # a study of it has no test rows
    sample = draw(generator, params, 0, 0, LARGE)
    if sample.probabilities is not None:
        _require_calibrated(sample, sample.probabilities.cumsum(axis=1)[:, :-1], "probabilities")
    return sample.probabilities is not None


def estimands(generator: Generator, params: Params) -> bool:
    stated = draw(generator, params, 500, 0).truth
    if stated is None or not (stated.estimands or stated.nulls):
        return False
    values, nulls = stated.estimands or {}, stated.nulls or {}
    if undefined := [name for name, value in [*values.items(), *nulls.items()] if np.isnan(value)]:
        raise InvalidOutput(f"the truth of {listing(undefined)} is NaN; leave out what is unknown")
    if unused := [name for name in nulls if name not in values and "[" not in name]:
        raise Doubt(f"truth.nulls names {listing(unused)}, which truth.estimands does not")
    return True


def scale_effects(generator: Generator, params: Params) -> bool:
    sample = draw(generator, params, LARGE, 0)
    stated = (sample.truth and sample.truth.estimands) or {}
    columns = [j for j in range(sample.X.shape[1]) if f"scale[{j}]" in stated]
    if not columns:
        return False
    claimed = np.array([stated[f"scale[{j}]"] for j in columns])
    model = CumulativeLink(scale=columns).fit(sample.X, sample.y)
    # A share is allowed for the link, which need not be the logit.
    if (
        abs(model.scale_coef_ - claimed) > 0.25 * abs(claimed) + MOST_Z * model.scale_coef_se_
    ).any():
        raise InvalidOutput(
            f"the scale effects are about {model.scale_coef_.round(2).tolist()}, where the truth "
            f"says {claimed.tolist()}"
        )
    return True


def truth(generator: Generator, params: Params) -> bool:
    sample = draw(generator, params, LARGE, 0)
    if sample.truth is None or sample.truth.coef is None:
        return False
    coef, cutpoints, link = sample.truth.coef, sample.truth.cutpoints, sample.truth.link
    family, scores = sample.truth.family, sample.X @ coef.T
    if family not in FAMILIES:
        raise Skip(f'the family "{family}" is not one whose probabilities ordbench knows')
    if family == "adjacent-category" and link not in (None, "logit"):
        raise InvalidOutput(f"the adjacent-category family has no {link} link")
    if link is not None and cutpoints is not None:
        claimed = FAMILIES[family].probabilities((cutpoints - scores).T, LINKS[link]).T
        _require_calibrated(sample, claimed.cumsum(axis=1)[:, :-1], "truth")
        return True
    estimator = ESTIMATORS[family](alpha=1e-3)
    if link not in (None, "logit"):
        estimator.set_params(link=link)
    fitted = sample.X @ estimator.fit(sample.X, sample.y).coef_
    if not scores.std() > 0:  # no effect has no direction
        return False
    if not np.corrcoef(fitted, scores.mean(axis=1))[0, 1] > 0.95:
        raise InvalidOutput("the classes do not rise along truth.coef")
    if link is not None and abs(np.log(fitted.std() / scores.mean(axis=1).std())) > 0.15:
        raise InvalidOutput(f"truth.coef is not on the standard scale of the {link} link")
    # Near a cumulative cutpoint, rows should fall on both sides of it.
    if cutpoints is not None and family == "cumulative":
        distance = np.abs(cutpoints - scores)
        near = distance <= np.minimum(np.quantile(distance, 0.03, axis=0), 0.2 * scores.std())
        below = (near & (sample.y[:, None] <= np.arange(len(cutpoints)))).sum(axis=0)
        count = near.sum(axis=0)
        if ((count > 100) & (np.abs(below - count / 2) > 0.3 * count)).any():
            raise InvalidOutput("the classes do not change at truth.cutpoints")
    return True


def _require_calibrated(sample: Sample, cumulative: Floats, what: str) -> None:
    """Test that the residuals of y <= k are unrelated to the features and to the claim."""
    residuals = (sample.y[:, None] <= np.arange(sample.n_classes - 1)) - cumulative
    variances = np.abs(cumulative * (1 - cumulative))
    X = np.sign(sample.X - np.median(sample.X, axis=0))
    sums = [
        X.T @ residuals,
        residuals.sum(axis=0),
        (np.sign(cumulative - 0.5) * residuals).sum(axis=0),
    ]
    worst = (np.abs(np.vstack(sums)) / np.sqrt(variances.sum(axis=0) + 1)).max()
    if not worst < MOST_Z:
        raise InvalidOutput(
            f"the classes drawn disagree with its {what}, by {worst:.0f} standard errors"
        )


def loading(dataset: Dataset, params: Params) -> bool:
    tables = [table_of(dataset.load(**params), {}) for _ in range(2)]
    if len({table.digest() for table in tables}) > 1:
        raise InvalidOutput("two loads gave different rows")
    return True


GENERATOR_CHECKS = (
    shapes,
    determinism,
    exchangeable_rows,
    probabilities,
    truth,
    estimands,
    scale_effects,
)
DATASET_CHECKS = (loading,)
