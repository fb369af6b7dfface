"""Agreement with fits computed in R, and the documented behaviour on hard inputs."""

import json
import warnings

import numpy as np
import pytest
from oracles import REFERENCE, assert_fit, read_case, reference_fits

from ordbench import (
    CollinearityWarning,
    CumulativeBinary,
    CumulativeLink,
    NewtonLogistic,
    OneVsRest,
    SeparationWarning,
    StackedBias,
)

HARD = json.loads((REFERENCE / "hard" / "expected.json").read_text())
ESTIMATORS = [CumulativeLink, StackedBias, CumulativeBinary, OneVsRest]


def hard(name):
    return read_case(REFERENCE / "hard" / f"{name}.csv")


@pytest.mark.parametrize("index", range(7))
@pytest.mark.parametrize("name", ["many_classes", "wine", "housing", "soup"])
def test_matches_r(name, index):
    X, y, weights, fits = reference_fits(name)
    fit = fits[index]
    if fit["model"] == "binary":
        model, y = NewtonLogistic(), y > fit["threshold"]
    else:
        model = StackedBias() if fit["model"] == "stacked" else CumulativeLink(fit["link"])
    assert_fit(model.fit(X, y, weights), fit, rtol=2e-8, atol=1e-10)
    assert model.status_ == "ok"


@pytest.mark.parametrize("name", [name for name, case in HARD.items() if case["finite_mle"]])
def test_hard_inputs_with_a_finite_optimum(name):
    case = HARD[name]
    model = CumulativeLink(case["link"])
    if "dropped_columns" in case:
        with pytest.warns(CollinearityWarning, match=f"column x{case['dropped_columns'][0]} "):
            model.fit(*hard(name))
    else:
        model.fit(*hard(name))
    assert model.status_ == "ok"
    assert_fit(model, case["fit"], atol=0)
    assert model.classes_.tolist() == case.get("classes", list(range(len(model.cutpoints_) + 1)))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("name", ["complete_separation", "p_greater_than_n"])
def test_separation_is_named_and_a_penalty_cures_it(name, estimator):
    X, y, _ = hard(name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CollinearityWarning)
        with pytest.warns(SeparationWarning, match="separation"):
            model = estimator().fit(X, y)
    assert model.status_ == "separated"
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    if estimator is not OneVsRest:
        assert np.isnan(model.coef_se_).all()
        assert np.isnan(model.cutpoints_se_).all()
        assert model.score(X, y) == 1
    assert estimator(alpha=1).fit(X, y).status_ == "ok"


def test_quasi_separation_leaves_the_other_parameters_at_their_limit():
    with pytest.warns(SeparationWarning, match="quasi-complete separation by column x3:"):
        model = CumulativeLink().fit(*hard("quasi_separation"))
    assert_fit(model, HARD["quasi_separation"]["limit"], columns=slice(3))
    assert model.coef_[3] > 15
    assert np.isnan(model.coef_se_[3])


def test_penalised_optima_of_the_worked_example():
    X, y, _ = hard("complete_separation")
    exact = json.loads((REFERENCE / "hard" / "worked_example_l2.json").read_text())
    assert_fit(OneVsRest(alpha=1).fit(X, y), exact["one_vs_rest"])
    assert_fit(StackedBias(alpha=1, penalize_cutpoints=True).fit(X, y), exact["stacked"])
    parts = exact["cumulative_binary"]
    fit = {"coef": [p["coef"] for p in parts], "cutpoints": [-p["intercept"] for p in parts]}
    assert_fit(CumulativeBinary(alpha=1).fit(X, y), fit)
