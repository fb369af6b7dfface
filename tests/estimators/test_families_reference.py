"""The other families, penalties and covariances against fits computed in R."""

import json

import numpy as np
import pytest
from oracles import REFERENCE, ROOT, read_case

from ordbench import AdjacentCategory, ContinuationRatio, CumulativeLink, NewtonLogistic

SHARED = ROOT.parent / "shared" / "reference"
NAMES = ["trial", "wine", "housing"]
FITTED = ("coef", "cutpoints", "intercept", "scale_coef")


def reference(name):
    data, fits = REFERENCE / "fits" / f"{name}.csv", REFERENCE / "fits" / f"{name}.json"
    if not data.exists():
        data, fits = SHARED / "fits" / data.name, SHARED / "families" / fits.name
    if not data.exists():
        pytest.skip(f"{name} is GPL data, read from ../shared, which is absent")
    return *read_case(data), json.loads(fits.read_text())


def assert_close(found, expected, tolerance):
    expected = np.array(expected, float)
    assert np.shape(found) == expected.shape
    assert (np.abs(found - expected) / np.maximum(1, np.abs(expected))).max() <= tolerance


@pytest.mark.parametrize("name", NAMES)
def test_every_fit_matches_r(name):
    X, y, weights, expected = reference(name)
    for fit in expected["fits"]:
        options = ("nonparallel", "scale", "firth", "alpha", "l1_ratio")
        options = {key: fit[key] for key in options if key in fit}
        model = {
            "binary": lambda link, **options: NewtonLogistic(**options),
            "adjacent_category": lambda link, **options: AdjacentCategory(**options),
            "continuation_ratio": ContinuationRatio,
            "cumulative": CumulativeLink,
        }[fit["model"]](fit.get("link"), **options)
        offset = 0.3 * np.sin(np.arange(len(y))) if fit.get("offset") else None
        model.fit(X, y > fit["threshold"] if "threshold" in fit else y, weights, offset)
        for key in FITTED:
            if key in fit:
                assert_close(getattr(model, f"{key}_"), fit[key], 1e-5 if "alpha" in fit else 1e-6)
            if f"{key}_se" in fit:
                assert_close(getattr(model, f"{key}_se_"), fit[f"{key}_se"], 1e-5)
        assert model.loglik_ == pytest.approx(fit.get("loglik", model.loglik_), rel=1e-9)
        if "alpha" in fit:
            assert ((model.coef_ == 0) == (np.array(fit["coef"]) == 0)).all()


@pytest.mark.parametrize("name", NAMES)
def test_covariances_and_aic_match_r(name):
    X, y, weights, expected = reference(name)
    expected, model = expected["inference"], CumulativeLink().fit(X, y, weights)
    assert_close(model.covariance().to_numpy(), expected["covariance"], 1e-5)
    assert model.aic_ == pytest.approx(expected["aic"], rel=1e-10)
    robust = CumulativeLink(cov_type="robust")
    assert_close(robust.fit(X, y, weights).summary().se.to_numpy(), expected["robust_se"], 1e-5)
    if "cluster_se" in expected:
        robust.fit(X, y, weights, groups=np.arange(len(y)) // 4)
        assert_close(robust.summary().se.to_numpy(), expected["cluster_se"], 1e-5)
