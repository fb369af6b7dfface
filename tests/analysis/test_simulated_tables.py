"""Conclusions from whole runs, on tables whose truth is known: benchmarks/conclusions.py, small."""

import importlib

import pytest
from oracles import ROOT

import ordbench

RIVALS = "class-prior,ovr,stacked-bias,rounded-regression,newton-logistic[alpha=[0,100]]"


@pytest.fixture
def conclusions(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("conclusions")


def test_a_model_is_seldom_suggested_on_noise(conclusions):
    results = conclusions.simulate("noise", 60, range(20), plugins=[RIVALS], seeds=12, no_html=True)
    for metric in ("rps", "accuracy", "amae"):
        assert (results.decided_on(metric).table("suggestion").method != "").mean() <= 0.05


def test_the_true_model_is_suggested_although_some_of_its_fits_fail(conclusions):
    flaky = ordbench.Method("quadratic", conclusions.FlakyQuadratic)
    results = conclusions.simulate("curved", 200, range(4), plugins=["class-prior,ovr", flaky])
    assert results.table("outcomes").error.sum() > 0
    assert set(results.table("suggestion").method) == {"quadratic"}
    assert "level" not in set(results.table("standings").query("metric == 'rps'").verdict)
    relied_on = results.table("importance").query("low > 0").column
    assert set(relied_on) == {"x0", "x1", "x2"}
