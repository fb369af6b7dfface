"""Inference against numbers computed in R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import REFERENCE, ROOT, read_case

from ordbench import AdjacentCategory, ContinuationRatio, CumulativeLink, inference

FROM_R = json.loads(Path(__file__).with_name("from_r.json").read_text())


def assert_close(found, expected, tolerance):
    expected = np.array(expected, float).ravel()
    scale = np.fmax(1, np.abs(expected))
    assert_allclose(np.ravel(found) / scale, expected / scale, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", ["trial", "wine", "housing"])
def test_every_reference_entry(name):
    data, fits = REFERENCE / "fits" / f"{name}.csv", REFERENCE / "fits" / f"{name}.json"
    if not data.exists():
        shared = ROOT.parent / "shared" / "reference"
        data, fits = shared / "fits" / data.name, shared / "families" / fits.name
    if not data.exists():
        pytest.skip(f"{name} is GPL data, read from ../shared, which is absent")
    (X, y, weights), expected = read_case(data), json.loads(fits.read_text())["inference"]
    model = CumulativeLink().fit(X, y, weights)
    profile = inference.profile_intervals(model, X, y, weights)
    assert_close(profile[["low", "high"]], expected["profile_interval"], 1e-6)
    assert_close(inference.lr_tests(model, X, y, weights).statistic, expected["lr_statistic"], 1e-6)
    parallel = inference.parallel_tests(model, X, y, weights)
    assert_close(parallel.statistic[:-1], expected["parallel_lr_statistic"], 1e-6)
    assert (parallel.p.isna() == parallel.reason.str.contains("no finite optimum")).all()
    first = inference.probability_intervals(model, X[:3])
    assert_close(first.probability, expected["probabilities"], 1e-6)
    assert_close(first.se, expected["probabilities_se"], 1e-6)
    effects = inference.marginal_effects(model, X, weights)
    assert_close(effects.effect, expected["marginal_effects"], 1e-6)
    assert_close(effects.se, expected["marginal_effects_se"], 1e-6)


@pytest.fixture(scope="module")
def voters():
    """The table of from_r.R: X with two text columns, text labels, weights and offsets."""
    table = pd.read_csv(ROOT / "examples" / "voters.csv")
    band = pd.cut(table.income_band, [0, 12, 19, 99], labels=["low", "middle", "high"]).astype(str)
    X = pd.DataFrame({"decades": (table.age - 45) / 10, "band": band, "vote": table.vote})
    y = pd.cut(table.tv_news_days, [-1, 0, 2, 5, 7], labels=ORDER).astype(str)
    return X, y, 1 + table.respondent % 3, 0.3 * np.sin(table.respondent)


ORDER = ["never", "seldom", "often", "daily"]


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_categories_weights_and_offsets_against_clm(voters, link):
    (X, y, weights, offset), expected = voters, FROM_R[link]
    model = CumulativeLink(link, order=ORDER).fit(X, y, weights, offset)
    dropped = inference.lr_tests(model, X, y, weights, offset=offset)
    assert (dropped.index.tolist(), dropped.df.tolist()) == (list(X), expected["df"])
    assert_close(dropped.statistic, expected["lr"], 1e-6)
    parallel = inference.parallel_tests(model, X, y, weights, offset=offset)
    assert parallel.df.tolist() == [*expected["parallel_df"], 8]
    assert_close(parallel.statistic[:-1], expected["parallel"], 1e-6)
    profile = inference.profile_intervals(model, X, y, weights, offset=offset)
    assert profile.index.tolist() == ["decades", "band=low", "band=middle", "vote=Dole"]
    assert_close(profile[["low", "high"]], expected["profile"], 1e-5)  # R interpolates

    first = inference.probability_intervals(model.fit(X, y, weights), X[:3])
    assert first.loc[0].index.tolist() == ORDER
    for column in ("probability", "se", "low", "high"):
        assert_close(first[column], expected[column], 1e-6)


def test_profiles_of_a_scale_model_against_clm(voters):
    X, y, _, _ = voters
    model = CumulativeLink(scale=["decades"], order=ORDER).fit(X, y)
    profile = inference.profile_intervals(model, X, y)
    assert profile.index[-1] == "scale[decades]"
    assert_close(profile[["low", "high"]], FROM_R["scale"], 1e-5)


@pytest.mark.parametrize(
    ("kind", "name"), [(ContinuationRatio, "continuation"), (AdjacentCategory, "adjacent")]
)
def test_the_other_families_against_vglm(voters, kind, name):
    X, y, weights, _ = voters
    model, expected = kind(order=ORDER).fit(X, y, weights), FROM_R[name]
    assert_close(inference.lr_tests(model, X, y, weights).statistic, expected["lr"], 1e-6)
    assert_close(
        inference.parallel_tests(model, X, y, weights).statistic, expected["parallel"], 1e-6
    )
