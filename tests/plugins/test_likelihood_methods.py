"""Likelihood-ratio tests and profile intervals as a method's own, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import ordbench
from ordbench import Generator
from ordbench.plugins.trials import trial

SAMPLE = trial(80, np.random.default_rng(0), control=(0.6, 0.4), covariates=1)


def estimates(method, sample=SAMPLE):
    plugins = [method, Generator("fixed", lambda n, rng: sample)]
    results = ordbench.run(plugins=plugins, sizes=[80], seeds=1, test_size=0, level=0.9)
    return results.table("estimates").set_index(["method", "parameter"])


def test_the_test_and_the_limits_are_those_of_the_likelihood():
    rows = estimates("newton-logistic[inference=[wald,lr,profile]]").xs("coef[0]", level=1)
    X, y = sm.add_constant(SAMPLE.X), SAMPLE.y

    def p_value(slope):
        held = sm.Logit(y, X[:, [0, 2]], offset=slope * X[:, 1]).fit(disp=0)
        return stats.chi2.sf(2 * (sm.Logit(y, X).fit(disp=0).llf - held.llf), 1)

    assert rows.p.tolist() == pytest.approx([np.nan, p_value(0), p_value(0)], nan_ok=True)
    assert rows.low.notna().tolist() == [False, False, True]
    limits = rows.low.iloc[2], rows.high.iloc[2]
    assert list(map(p_value, limits)) == pytest.approx([0.1, 0.1], abs=1e-5)


def test_a_column_with_a_slope_for_each_cutpoint_is_tested_as_one():
    sample = trial(80, np.random.default_rng(0), control=(0.3, 0.3, 0.4))
    rows = estimates("newton-logistic[nonparallel=true,inference=lr]", sample).droplevel(0)
    counts = stats.contingency.crosstab(sample.X[:, 0], sample.y).count
    g_test = stats.chi2_contingency(counts, lambda_="log-likelihood")
    assert rows.p["any_effect[treatment]"] == pytest.approx(g_test.pvalue)


@pytest.mark.parametrize("params", ["inference=lr,alpha=1", "inference=exact"])
def test_inference_that_is_not_valid_is_refused_before_any_fit(params):
    with pytest.raises(ordbench.UsageError, match="inference must be"):
        estimates(f"newton-logistic[{params}]")
