"""DataFrames with categories, and what a fit says of itself."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import draw
from scipy.special import logit
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.model_selection import cross_val_predict

import ordbench
from ordbench import CumulativeBinary, CumulativeLink, NewtonLogistic, OneVsRest, StackedBias

WORDS = np.array(["low", "medium", "high"])
X, y = draw(0, classes=3)
FRAME = pd.DataFrame(
    {
        "dose": pd.Categorical(np.resize([10, 20, 40, 10], 300), [40, 5, 10, 20]),
        "age": X[:, 0],
        "site": np.resize(["b", "a", "c"], 300),
    }
)


def test_categories_and_text_get_indicators_as_in_a_formula():
    data = FRAME.assign(y=1 * (y > 0), dose=FRAME.dose.cat.remove_unused_categories())
    exact = smf.logit("y ~ dose + age + site", data).fit(disp=0, tol=1e-12)
    exact_names = exact.params.index.str.replace("[T.", "=").str.strip("]").str.lower()
    model = NewtonLogistic().fit(FRAME, y > 0)
    assert model.coef_names_ == ["dose=10", "dose=20", "age", "site=b", "site=c"]
    found = model.summary().loc[exact_names]
    np.testing.assert_allclose(found.estimate, exact.params)
    np.testing.assert_allclose(found.odds_high[1:], np.exp(exact.conf_int()[1][1:]))
    np.testing.assert_allclose(model.covariance().loc[exact_names, exact_names], exact.cov_params())
    assert (model.aic_, model.bic_) == pytest.approx((exact.aic, exact.bic))
    new = FRAME[1:3].astype({"dose": int})
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], exact.predict()[1:3])


def test_a_level_that_is_new_or_missing_and_an_identifier_are_named():
    model = CumulativeLink().fit(FRAME, y)
    with pytest.raises(ValueError, match="\"site\" has the level 'z'"):
        model.predict(FRAME.assign(site="z"))
    with pytest.raises(ValueError, match='"site" has a missing value, first at row 1'):
        model.fit(FRAME.assign(site=FRAME.site.where(FRAME.site != "a")), y)
    with pytest.raises(ValueError, match='"site" is text with 300 different values'):
        model.fit(FRAME.assign(site=X[:, 1].astype(str)), y)


def test_columns_are_chosen_by_name_or_position():
    for choice in (["site"], "site", [2], [-1], ["site=b", "site=c"]):
        model = CumulativeLink(nonparallel=choice).fit(FRAME, y)
        assert (np.ptp(model.coef_, axis=0) > 0).tolist() == [False] * 3 + [True] * 2
    with pytest.raises(ValueError, match='did you mean "site"'):
        CumulativeLink(scale=["sight"]).fit(FRAME, y)
    with pytest.raises(ValueError, match="lists column 3, but X has 3"):
        CumulativeLink(nonparallel=[3]).fit(FRAME, y)


@pytest.mark.parametrize("empty", [X[:, :0], FRAME[[]]], ids=["array", "frame"])
@pytest.mark.parametrize(
    "estimator",
    [CumulativeLink, StackedBias, CumulativeBinary, OneVsRest, ordbench.Multinomial],
)
def test_no_columns_fit_the_shares(estimator, empty):
    model = estimator().fit(empty, np.repeat([0, 1, 2], [30, 60, 210]))
    np.testing.assert_allclose(model.predict_proba(empty[:2]), [[0.1, 0.2, 0.7]] * 2)
    if estimator is CumulativeLink:
        np.testing.assert_allclose(model.summary().estimate, logit([0.1, 0.3]))
        np.testing.assert_allclose(np.diag(model.covariance()), [1 / 27, 1 / 63])


def test_the_summary_says_which_of_two_text_labels_is_higher():
    model = NewtonLogistic().fit(X, np.where(y > 0, "high", "low"))
    assert "low is the higher class" in str(model.summary())


@pytest.mark.parametrize(
    "use",
    [
        lambda model, y: VotingClassifier([("a", model)]).fit(X, y),
        lambda model, y: BaggingClassifier(model).fit(X, y),
        lambda model, y: cross_val_predict(model, X, y, method="predict_proba"),
    ],
)
def test_labels_recoded_by_scikit_learn_are_named_as_the_cause(use):
    with pytest.raises(ValueError, match=r"BaggingClassifier.*integer ranks"):
        use(CumulativeLink(order=list(WORDS)), WORDS[y])
    use(CumulativeLink(), pd.Index(WORDS).get_indexer(WORDS[y]))


@pytest.mark.filterwarnings("ignore::ordbench.CollinearityWarning")
@pytest.mark.parametrize("standard_errors", [True, False])
def test_warnings_name_labels_and_estimates_say_why_they_are_missing(standard_errors):
    spoilt = np.column_stack([X, X[:, 0], (y == 2) & (X[:, 1] > 1)])
    options = {"order": list(WORDS), "standard_errors": standard_errors}
    with pytest.warns(ordbench.SeparationWarning, match=r"x4 \(at .*medium\|high\)"):
        missing = CumulativeBinary(**options).fit(spoilt, WORDS[y]).estimates().missing
    assert (missing["coef[1,3]"], missing["coef[1,4]"], len(missing)) == ("aliased", "diverged", 4)
    with pytest.warns(ordbench.SeparationWarning, match="too confident"):
        missing = CumulativeLink(**options).fit(spoilt, WORDS[y]).estimates().missing
    assert missing == {"coef[3]": "aliased", "coef[4]": "diverged"}


def test_stacked_covariance_is_the_sandwich_clustered_by_row():
    model = StackedBias().fit(X + 5, y)
    by_row = StackedBias().fit(X + 5, y, groups=range(300))
    np.testing.assert_allclose(model.covariance(), by_row.covariance(), atol=1e-12)
    np.testing.assert_allclose(np.diag(model.covariance()), model.summary().se ** 2)
    many = draw(1, classes=30)
    by_row.fit(*many, groups=range(300))
    np.testing.assert_allclose(model.fit(*many).summary().se, by_row.summary().se)


@pytest.mark.parametrize(
    ("model", "quantity", "reason"),
    [
        (StackedBias(), "aic_", "composite"),
        (CumulativeLink(alpha=1), "bic_", "penalised"),
        (CumulativeLink(firth=True), "aic_", "penalised"),
        (CumulativeLink(alpha=1, l1_ratio=1), "covariance", "L1"),
        (CumulativeLink(standard_errors=False), "covariance", "standard_errors"),
        (OneVsRest(), "covariance", "fitted apart"),
        (CumulativeBinary(), "bic_", "fitted apart"),
    ],
)
def test_a_quantity_that_is_not_valid_is_refused(model, quantity, reason):
    with pytest.raises(ValueError, match=reason):
        getattr(model.fit(X, y), quantity)()


@pytest.mark.parametrize("model", [CumulativeLink("probit"), CumulativeLink(scale=[0])], ids=repr)
def test_odds_ratios_are_shown_only_where_slopes_are_their_logs(model):
    assert "odds_ratio" not in model.fit(X, y).summary()


def test_offsets_that_predict_every_row_are_not_separation():
    offset = np.where(y > 0, 12.0, -12.0)
    model = NewtonLogistic().fit(X, y > 0, offset=offset)
    assert model.status_ == "ok"
    with pytest.raises(ValueError, match="row 1 has nan"):
        model.fit(X, y > 0, offset=np.resize([0, np.nan], 300))
