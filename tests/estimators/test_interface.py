"""Labels, inputs, predictions, and life inside scikit-learn."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
import statsmodels.api as sm
from oracles import NOISE, as_fit, assert_fit, draw
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import ordbench
from ordbench import CumulativeBinary, CumulativeLink, NewtonLogistic, OneVsRest, StackedBias

ORDINAL = [CumulativeLink, StackedBias, CumulativeBinary, OneVsRest]
OTHERS = [
    ordbench.ContinuationRatio(),
    ordbench.AdjacentCategory(),
    ordbench.Multinomial(alpha=0.1),
    CumulativeLink(nonparallel=[0], alpha=0.1),
    CumulativeLink(firth=True),
    CumulativeLink(alpha="auto", l1_ratio=0.5),
]
WORDS = np.array(["low", "medium", "high"])
X, y = draw(0, classes=3, strength=2)


def needs_alphabetical_order(estimator):
    expected = {"check_estimators_empty_data_messages": "X with no columns fits the cutpoints"}
    if not isinstance(estimator, NewtonLogistic):
        expected["check_classifiers_classes"] = "three text labels need order="
    elif sklearn.__version__.startswith("1.6."):
        expected["check_sample_weight_equivalence_on_dense_data"] = "it labels two copies apart"
    return expected


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [*(each() for each in ORDINAL), NewtonLogistic(), CumulativeLink("probit", alpha=1.0), *OTHERS],
    expected_failed_checks=needs_alphabetical_order,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ORDINAL)
@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (np.array([-7, 3, 10**12])[y], None),
        (np.array([2, 5, 9], np.uint8)[y], None),
        (y * 10.0, None),
        (y.astype(object), None),
        (pd.Series(y, dtype="Int64"), None),
        (pd.Series(pd.Categorical(WORDS[y], ["none", *WORDS], ordered=True)), None),
        (WORDS[y], list(WORDS)),
        (WORDS[y].tolist(), [*WORDS, "unused"]),
        (pd.Series(WORDS[y]), WORDS),
        (y / 2, [0, 0.5, 1]),
        (-y, [0, -1, -2]),
    ],
)
def test_any_spelling_of_the_labels_gives_the_same_model(estimator, labels, order):
    plain, model = estimator().fit(X, y), estimator(order=order).fit(X, labels)
    scale = np.array([np.asarray(labels)[y == k][0] for k in range(3)])
    assert model.order_.tolist() == scale.tolist()
    assert model.classes_.tolist() == sorted(scale.tolist())
    assert (model.predict(X) == scale[plain.predict(X)]).all()
    expected = plain.predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected[:, np.argsort(scale)])
    np.testing.assert_allclose(model.predict_cumulative(X), expected.cumsum(axis=1)[:, :2])


def test_scikit_learns_log_loss_reads_text_classes_rightly():
    model = CumulativeLink(order=list(WORDS)).fit(X, WORDS[y])
    assert log_loss(WORDS[y], model.predict_proba(X)) == pytest.approx(-model.loglik_ / len(y))


def test_booleans_come_back_as_booleans():
    assert NewtonLogistic().fit(X, y > 0).predict(X).dtype == bool


def spoil(array, value):
    array = array.astype(float)
    array.flat[4] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((spoil(X, np.nan), y), "NaN in column 1, first at row 1"),
        ((pd.DataFrame(spoil(X, np.inf), columns=list("abc")), y), 'infinity in column "b"'),
        ((pd.DataFrame({"a": X[:, 0], "b": pd.Timestamp(0)}), y), 'column "b" is not numeric'),
        ((np.ma.masked_greater(X, 2), y), "masked"),
        ((np.zeros((300, 5001)), y), "5,001 slopes.*limit is 5,000.*alpha > 0"),
        ((X, spoil(y, np.nan)), "NaN or a missing label, first at row 4"),
        ((X, spoil(y, np.inf)), "infinity"),
        ((X, [np.nan] + ["a"] * 299), "missing label"),
        ((X, [1] + ["a"] * 299), "mixes"),
        ((X, y[1:]), "inconsistent"),
        ((X, y * 0), "only one class"),
        ((X, y, y == 1), "one class with positive weight"),
        ((X, X[:, 0]), "continuous"),
        ((X, WORDS[y]), r"text labels \(high, low, medium\)"),
        ((X, pd.Categorical(WORDS[y])), "text labels"),
        ((X, y, spoil(y, -1)), "row 4 has -1"),
        ((X, y, spoil(y, np.nan)), "row 4 has nan"),
        ((X, y, y[1:]), "shape"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        CumulativeLink().fit(*arguments)


@pytest.mark.parametrize(
    "bad", [{"link": "logistic"}, {"alpha": -1}, {"tol": 0}, {"max_iter": 2.5}, {"order": [0, 1]}]
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        CumulativeLink(**bad).fit(X, y)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    packed = np.zeros(len(array), [("pad", "i1"), ("x", "f8", array.shape[1])])
    packed["x"] = array
    return packed["x"]


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        read_only,
        unaligned,
        pd.DataFrame,
        lambda a: pd.DataFrame(a, columns=list("abc")).astype({"a": "Int64", "b": "int8"}),
        lambda a: a.tolist(),
        lambda a: np.repeat(a[::-1], 2, axis=1)[::-1, ::2],
        *(lambda a, kind=kind: a.astype(kind) for kind in ("f4", "f2", "i2", ">f8", "O")),
    ],
)
def test_the_form_of_x_does_not_matter(form):
    whole = np.round(4 * X)
    plain, model = CumulativeLink().fit(whole, y), CumulativeLink().fit(form(whole), y)
    assert_fit(model, as_fit(plain), rtol=1e-13, atol=0)
    np.testing.assert_allclose(model.predict_proba(form(whole)), plain.predict_proba(whole))


def test_prediction_checks_its_input():
    frame = pd.DataFrame(X, columns=list("abc"))
    model = CumulativeLink().fit(frame, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bac")])
    with pytest.raises(ValueError, match='NaN in column "c"'):
        model.predict(frame.assign(c=np.nan))


@pytest.mark.parametrize("link", NOISE)
def test_probabilities_are_accurate_in_both_tails(link):
    model = CumulativeLink(link).fit(X, y)
    new = np.outer([-600, -30, -5, 0, 5, 30, 600], model.coef_ / (model.coef_ @ model.coef_))
    z = model.cutpoints_ - model.predict_latent(new)[:, None]
    found = model.predict_proba(new)
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(found[:, 0], NOISE[link].cdf(z[:, 0]), 1e-9, 1e-300)
        np.testing.assert_allclose(found[:, 2], NOISE[link].sf(z[:, 1]), 1e-9, 1e-300)
    np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-14)


def test_decisions():
    median = CumulativeLink(decision="median").fit(X, y)
    assert (median.predict(X) == np.digitize(median.predict_latent(X), median.cutpoints_)).all()
    assert (
        median.set_params(decision="mode").predict(X) == median.predict_proba(X).argmax(1)
    ).all()
    wary = NewtonLogistic(threshold=0.8).fit(X, y > 0)
    assert (wary.predict(X) == (expit(wary.intercept_ + X @ wary.coef_) >= 0.8)).all()


def test_crossing_curves_are_sorted():
    train, labels = draw(1, n=200, p=10, classes=8)
    model = CumulativeBinary().fit(train, labels)
    curves = expit(model.cutpoints_ - train @ model.coef_.T)
    assert (np.diff(curves) < 0).any()
    expected = np.diff(np.sort(curves), prepend=0, append=1)
    np.testing.assert_allclose(model.predict_proba(train), expected, atol=1e-14)
    np.testing.assert_allclose(ordbench.class_probabilities(curves), expected, atol=1e-14)


def test_one_vs_rest_survives_every_class_underflowing():
    model = OneVsRest().fit(X, y)
    model.intercept_ = model.intercept_ - 5_000
    expected = softmax(model.intercept_ + X @ model.coef_.T, axis=1)
    np.testing.assert_allclose(model.predict_proba(X), expected, rtol=1e-9)


@pytest.mark.parametrize("reduction", [OneVsRest, CumulativeBinary])
def test_reductions_wrap_any_probabilistic_classifier(reduction):
    weights = np.arange(len(y)) % 3
    exact = make_pipeline(LogisticRegression(solver="newton-cholesky", tol=1e-12))
    wrapped = reduction(exact, order=list(WORDS)).fit(X, WORDS[y], weights)
    own = reduction(alpha=1, order=list(WORDS)).fit(X, WORDS[y], weights)
    np.testing.assert_allclose(wrapped.predict_proba(X), own.predict_proba(X), atol=1e-9)
    for inner, rows in [
        (KNeighborsClassifier(1), X),
        (HistGradientBoostingClassifier(max_iter=3), spoil(X, np.nan)),
    ]:
        probabilities = reduction(inner).fit(rows, y).predict_proba(rows + 0.3)
        assert probabilities.min() >= 0
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    with pytest.raises(ValueError, match="does not take sample_weight"):
        reduction(KNeighborsClassifier()).fit(X, y, weights)


def test_summary_matches_statsmodels():
    frame = pd.DataFrame(X, columns=["age", "dose", "mass"])
    exact = sm.Logit(y > 0, frame.assign(intercept=1.0)).fit(disp=0, tol=1e-12).summary2(alpha=0.1)
    summary = NewtonLogistic().fit(frame, y > 0).summary(level=0.9)
    assert summary.index.tolist() == exact.tables[1].index.tolist()
    np.testing.assert_allclose(summary.iloc[:, :6], exact.tables[1], rtol=1e-6)
    named = CumulativeLink(order=list(WORDS)).fit(frame, WORDS[y]).summary()
    assert named.index[-2:].tolist() == ["low|medium", "medium|high"]
    by_cutpoint = CumulativeBinary().fit(frame, y).summary(level=0.9)
    np.testing.assert_allclose(by_cutpoint.loc["0|1"][:3], summary[:3])


def test_pipeline_search_pickle_and_threads():
    pipeline = make_pipeline(StandardScaler(), CumulativeLink())
    search = GridSearchCV(pipeline, {"cumulativelink__alpha": [0, 1e5]}).fit(X, y)
    assert search.best_params_ == {"cumulativelink__alpha": 0}
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()

    def fit(seed):
        return ORDINAL[seed % 4]().fit(*draw(seed, n=20_000)).coef_.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, range(12))) == list(map(fit, range(12)))


def test_newton_step_is_the_irls_update():
    design, upper = np.column_stack([X, np.ones(len(y))]), y > 0
    start = np.array([0.1, -0.2, 0.3, 0.5])
    p = expit(design @ start)
    expected = start + np.linalg.solve(design.T * (p * (1 - p)) @ design, design.T @ (upper - p))
    coef, cutpoints = ordbench.newton_step(X, upper, start[:3], [-0.5])
    np.testing.assert_allclose([*coef, -cutpoints[0]], expected, rtol=1e-11)


def test_building_blocks_refuse_bad_input():
    with pytest.raises(ValueError, match="need 3 slopes and 2 cutpoints"):
        ordbench.newton_step(X, y, [0, 0], [0, 1])
    with pytest.raises(ValueError, match="increasing"):
        ordbench.newton_step(X, y, [0, 0, 0], [1, 0])
    with pytest.raises(ValueError, match="not positive definite"):
        ordbench.newton_step(X[:, [0, 0]], y, [0, 0], [0, 1])
    with pytest.raises(ValueError, match="between 0 and 1"):
        ordbench.class_probabilities([[0.2, np.nan]])
