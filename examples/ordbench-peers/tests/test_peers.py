"""Run these with the package installed."""

import numpy as np
import pytest
from ordbench_peers import with_mord, with_ogboost, with_skordinal, with_statsmodels

import ordbench
from ordbench.testing import outcomes

MODULES = (with_mord, with_ogboost, with_skordinal, with_statsmodels)
METHODS = [method.name for module in MODULES for method in module.ordbench_methods()]
DATASETS = [dataset.name for dataset in with_skordinal.ordbench_datasets()]


@pytest.mark.parametrize("name", METHODS + DATASETS)
def test_keeps_the_contract(name):
    ((_, results),) = outcomes([name])
    assert [each for each in results if each.verdict != "passed"] == []


def test_statsmodels_and_newton_logistic_give_the_same_recovery_table():
    results = ordbench.run(plugins=["statsmodels", "newton-logistic"], sizes=[500], seeds=40)
    table = results.table("recovery").set_index(["method", "parameter"]).select_dtypes("number")
    np.testing.assert_allclose(table.loc["statsmodels"], table.loc["newton-logistic"], atol=1e-4)


def test_every_method_runs_on_real_data():
    results = ordbench.run(plugins=[*METHODS, "esl"], seeds=1)
    assert results.table("outcomes").scored.tolist() == [1] * len(METHODS)
