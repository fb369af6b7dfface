"""The trial generator and its methods, against quadrature, SciPy, statsmodels and R."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, special, stats

import ordbench
from ordbench.plugins.trials import trial
from ordbench.plugins.two_arms import Dichotomised, Wilcoxon

CONTROL = (0.2, 0.3, 0.1, 0.4)
COVARIATES = {"covariates": (3.0, -1.0, 4.0), "prevalence": (None, 0.3, None)}


def draw(n, seed=0, **params):
    return trial(n, np.random.default_rng(seed), **params)


@pytest.mark.parametrize(("allocation", "share"), [((1, 1), 1 / 2), ((1, 2), 2 / 3), (0.3, 0.3)])
def test_any_first_rows_are_allocated_exactly(allocation, share):
    treated = draw(3000, allocation=allocation).X[:, 0].cumsum()
    assert np.abs(treated - share * np.arange(1, 3001)).max() <= 0.5 + 1e-9


def test_the_first_rows_do_not_depend_on_how_many_follow():
    few, many = (draw(n, **COVARIATES) for n in (100, 2100))
    assert (many.X[:100] == few.X).all()
    assert (few.y == many.y[:100]).all()


@pytest.mark.parametrize("odds_ratio", [2.0, (2.0, 1.5, 1.2)])
def test_marginal_estimands_match_adaptive_quadrature(odds_ratio):
    truth = draw(2, control=CONTROL, odds_ratio=odds_ratio, **COVARIATES).truth

    def above(cutpoint):
        def integrand(z):
            chances = special.expit(5 * z + np.array([0, -1]) - cutpoint)
            return stats.norm.pdf(z) * (chances @ [0.7, 0.3])

        return integrate.quad(integrand, -12, 12, epsabs=1e-13, epsrel=1e-13, limit=200)[0]

    control = np.array(list(map(above, truth.cutpoints)))
    treated = np.array(list(map(above, truth.cutpoints - np.log(odds_ratio))))
    np.testing.assert_allclose(control, [0.8, 0.5, 0.4], atol=1e-11)
    pairs = np.outer(-np.diff([1, *treated, 0]), CONTROL)
    expected = {
        "win_probability": np.tril(pairs, -1).sum() + np.trace(pairs) / 2,
        "mean_difference": (pairs.sum(axis=1) - CONTROL) @ np.arange(4),
        "risk_difference[1]": treated[1] - 0.5,
        "marginal_log_odds_ratio[2]": np.log(treated[2] / (1 - treated[2]) * 0.6 / 0.4),
        "log_odds_ratio[0]": np.log(2),
    }
    assert {name: truth.estimands[name] for name in expected} == pytest.approx(expected, abs=1e-10)


def test_a_common_odds_ratio_is_stated_only_where_it_holds():
    names = {"odds_ratio", "marginal_odds_ratio"}
    assert names <= draw(2).truth.estimands.keys()
    assert names & draw(2, **COVARIATES).truth.estimands.keys() == {"odds_ratio"}
    assert not names & draw(2, control=CONTROL, odds_ratio=(2, 2, 1.9)).truth.estimands.keys()
    null = draw(2, odds_ratio=1, **COVARIATES).truth
    assert null.estimands == {name: null.nulls.get(name, 0) for name in null.estimands}


def test_samples_follow_the_stated_truth():
    sample = draw(200_000, control=CONTROL, odds_ratio=(2, 1.5, 1.2), **COVARIATES)
    truth, X, y = sample.truth, sample.X, sample.y
    np.testing.assert_allclose(np.bincount(y[X[:, 0] == 0]) / 1e5, CONTROL, atol=0.005)
    cumulative = special.expit(truth.cutpoints - X @ truth.coef.T)
    np.testing.assert_allclose(sample.probabilities().cumsum(axis=1)[:, :-1], cumulative, atol=1e-9)
    residuals = (y[:, None] <= np.arange(3)) - cumulative
    assert np.abs(residuals.T @ X / len(y)).max() < 0.003
    assert X[:, 2].mean() == pytest.approx(0.3, abs=0.004)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"control": (0.5, 0.4)}, "sum to 1, not 0.9"),
        ({"control": 0.5}, "round brackets"),
        ({"control": (0.5, 0, 0.5)}, "above 0"),
        ({"odds_ratio": (1, 2)}, "each of the 6 cutpoints"),
        ({"odds_ratio": "big"}, "odds_ratio must be a number"),
        ({"control": CONTROL, "odds_ratio": (1, 1, 9)}, "class 2 a negative share"),
        ({"allocation": 2}, "such as"),
        ({"covariates": 1, "prevalence": (0.1, 0.2)}, "2 values, for 1"),
    ],
)
def test_an_impossible_design_is_refused(params, message):
    with pytest.raises(ValueError, match=message):
        draw(10, **params)


@pytest.mark.parametrize("continuity", [False, True])
@pytest.mark.parametrize("n", [9, 300])
def test_wilcoxon_matches_scipy(n, continuity):
    sample = draw(n, allocation=(1, 2))
    treated, control = (sample.y[sample.X[:, 0] == arm] for arm in (1, 0))
    theirs = stats.mannwhitneyu(treated, control, use_continuity=continuity, method="asymptotic")
    found = Wilcoxon(continuity).fit(sample.X, sample.y).estimates().estimands["win_probability"]
    assert found.value == pytest.approx(theirs.statistic / len(treated) / len(control))
    assert found.p == pytest.approx(theirs.pvalue)
    assert (found.value - 0.5) / found.se == pytest.approx(
        stats.brunnermunzel(control, treated).statistic
    )


def test_wilcoxon_matches_r():
    X, y = np.repeat([[0], [1]], [7, 6], axis=0), np.array([0, 0, 1, 1, 1, 2, 4, 1, 2, 2, 3, 4, 4])
    # wilcox.test(y[8:13], y[1:7], exact = FALSE, correct = FALSE)$p.value
    assert Wilcoxon().fit(X, y).p_ == pytest.approx(0.0666202830112, rel=1e-9)


@pytest.mark.parametrize("params", [{}, {"covariates": (0.5, 1)}])
def test_dichotomised_is_logistic_regression_at_its_cut(params):
    sample = draw(300, **params)
    theirs = sm.Logit(sample.y >= 5, sm.add_constant(sample.X)).fit(disp=0)
    found = Dichotomised(cut=5).fit(sample.X, sample.y, 7).estimates()
    np.testing.assert_allclose(
        [found.coef[4], found.coef_se[4]], [theirs.params[1:], theirs.bse[1:]], 1e-6
    )
    assert np.isnan(np.delete(found.coef, 4, axis=0)).all()
    crude = sm.Logit(sample.y >= 5, sm.add_constant(sample.X[:, 0])).fit(disp=0)
    found = Dichotomised(5, adjust=False).fit(sample.X, sample.y).estimates()
    assert found.estimands["marginal_log_odds_ratio[4]"].value == pytest.approx(crude.params[1])


def test_the_cut_stays_put_when_classes_are_absent():
    plugins = "dichotomised,trial[control=(.3,.3,.3,.05,.04,.01)]"
    rows = ordbench.run(plugins=plugins, sizes=[30], seeds=100, test_size=0).table("estimates")
    assert set(rows.parameter) == {"coef[2,0]"}
    assert set(rows.missing) == {"", "diverged"}
    assert rows.truth.tolist() == pytest.approx([np.log(1.7)] * len(rows))


def test_the_treatment_is_found_by_name_and_must_have_two_values():
    sample = draw(200, covariates=1)
    moved = Wilcoxon().fit(sample.X[:, ::-1], sample.y, ["age", "treatment"])
    assert moved.p_ == Wilcoxon().fit(sample.X, sample.y).p_
    for model in (Wilcoxon(), Dichotomised()):
        with pytest.raises(ordbench.Skip, match="two values"):
            model.fit(sample.X[:, ::-1], sample.y)
