"""The additive model, and the handling of tables that stacked boosting shares with it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from ordbench import AdditiveSplines, CumulativeLink, StackedBoosting
from ordbench.estimators.splines.rows import Rows, folds, merge_repeats

CUTPOINTS = np.array([-1.5, 0, 1.5])
both = pytest.mark.parametrize("estimator", [AdditiveSplines, StackedBoosting])


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def classes(score, seed=1):
    return np.searchsorted(CUTPOINTS, score + np.random.default_rng(seed).logistic(size=len(score)))


def distance(model, X, score, **keywords):
    """The mean squared distance from the true P(y <= k): the excess ranked probability score."""
    truth = expit(CUTPOINTS - np.asarray(score)[:, None])
    return ((model.predict_cumulative(X, **keywords) - truth) ** 2).sum(axis=1).mean()


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [AdditiveSplines(), StackedBoosting()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "three text labels need order="},
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_effects_recover_a_curve_levels_a_gap_and_nothing():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-3, 3, (6000, 3)), columns=["wave", "gappy", "noise"])
    table["site"] = rng.choice(["a", "b", "c"], 6000)
    table.loc[:1999, "gappy"] = np.nan
    score = np.sin(1.5 * table.wave) + table.site.map({"a": -1, "b": 0, "c": 0.5})
    model = AdditiveSplines().fit(table, classes(score.astype(float) + table.gappy.isna()))
    wave = model.effects("wave")
    assert np.std(wave.effect - np.sin(1.5 * wave.value)) < 0.1
    site = model.effects("site")
    assert site.value.tolist() == ["a", "b", "c"]
    assert np.diff(site.effect) == pytest.approx([1, 0.5], abs=0.15)
    gappy = model.effects("gappy")
    assert np.isnan(gappy.value.iloc[-1])
    assert gappy.effect.iloc[-1] - gappy.effect.iloc[:-1].mean() == pytest.approx(1, abs=0.15)
    assert model.effects("noise").effect.std() < 0.08
    assert model.effects().column.unique().tolist() == list(table)
    with pytest.raises(ValueError, match='did you mean "wave"'):
        model.effects("waves")


@pytest.mark.parametrize("n_levels", [3, 400])
def test_effects_add_up_to_the_predictions(n_levels):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_levels, size=2000)
    table = pd.DataFrame({"dose": rng.integers(10, size=2000) + 0.0, "site": pd.Categorical(codes)})
    model = AdditiveSplines().fit(table, classes(np.sin(table.dose) + normal(n_levels)[codes]))
    total = sum(
        model.effects(name).set_index("value").effect[table[name].tolist()].to_numpy()
        for name in table
    )
    below = model.predict_cumulative(table)[:, 0]
    assert np.std(total) > 0.5
    assert np.std(np.log(below / (1 - below)) + total) < 1e-9


def test_a_column_with_few_values_is_linear():
    x = np.arange(2000) % 4
    effects = AdditiveSplines().fit(x[:, None], classes(x**2 / 3)).effects()
    assert effects.effect.iloc[-1] - effects.effect.iloc[0] > 2
    assert np.diff(effects.effect, 2) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("n", "p"), [(40, 2), (200, 10), (3000, 5)])
def test_it_is_about_as_good_as_the_linear_model_where_that_is_true(n, p):
    gaps = []
    for seed in range(8):
        X = normal(n + 500, p, seed=seed)
        score = X.sum(axis=1) * 1.5 / np.sqrt(p)
        y = classes(score, seed + 100)[:n]
        ours, linear = (each.fit(X[:n], y) for each in (AdditiveSplines(), CumulativeLink()))
        gaps.append(distance(ours, X[n:], score[n:]) - distance(linear, X[n:], score[n:]))
    assert np.mean(gaps) < 0.005  # a hundredth of the score itself


@both
@pytest.mark.parametrize(("p", "useful"), [(300, 3), (600, 600)])
def test_with_more_columns_than_rows_it_beats_the_class_shares_on_log_loss(estimator, p, useful):
    X = normal(800, p) + normal(800, 1, seed=2) / 4
    y = classes(X[:, :useful].mean(axis=1) * 5)
    chances = estimator().fit(X[:200], y[:200]).predict_proba(X[200:])[np.arange(600), y[200:]]
    assert np.log(chances).mean() > np.log(np.bincount(y)[y] / 800).mean() + 0.1


@both
def test_wide_sparse_input_is_learnt_and_may_be_predicted_dense(estimator):
    rng = np.random.default_rng(0)
    blocks = [rng.random((2500, width)) < share for width, share in [(10, 0.2), (1500, 0.004)]]
    X = sparse.csr_matrix(np.hstack(blocks) * 1.0)
    score = X[:, :10] @ np.tile([2.0, -2.0], 5)
    model = estimator().fit(X[:2000], classes(score)[:2000])
    assert distance(model, X[2000:], score[2000:]) < 0.04  # the class shares have 0.3
    assert (model.predict_proba(X[2000:].toarray()) == model.predict_proba(X[2000:].tocsc())).all()


@both
@pytest.mark.parametrize("p", [5, 450])
def test_a_model_of_dense_rows_predicts_the_same_from_sparse_ones(estimator, p):
    X = np.maximum(normal(150, p) + normal(150, 1, seed=2), 0) * 7
    model = estimator().fit(X, classes(X.mean(axis=1) - 4))
    np.testing.assert_allclose(model.predict_proba(sparse.csr_array(X)), model.predict_proba(X))


@both
def test_categories_are_matched_by_label_and_new_ones_count_as_average(estimator):
    labels = np.array(["north", "south", "west"])[np.arange(900) % 3]
    y = classes((np.arange(900) % 3 - 1) * 2.0)
    model = estimator().fit(pd.DataFrame({"area": pd.Categorical(labels)}), y)
    new = ["west", "north", "south", "abroad", None]
    expected = model.predict_proba(pd.DataFrame({"area": new}))
    for column in (pd.Categorical(new, ["west", "abroad", "south", "north"]), pd.array(new)):
        assert (model.predict_proba(pd.DataFrame({"area": column})) == expected).all()
    means = expected @ np.arange(4)
    assert means[:3] == pytest.approx([2.47, 0.53, 1.5], abs=0.15)
    assert (abs(means[3:] - 1.5) < 0.5).all()
    with pytest.warns(UserWarning, match="names"), pytest.raises(ValueError, match="DataFrame"):
        model.predict([[0]])


@both
def test_free_text_is_read_by_its_words(estimator):
    rng = np.random.default_rng(0)
    mood = rng.integers(3, size=1200)
    words = np.array(["awful", "fine", "superb"])[mood]
    notes = [f"visit {i} was {word}" if i % 50 else None for i, word in enumerate(words)]
    table, score = pd.DataFrame({"note": notes}), (mood - 1) * 2.0
    model = estimator().fit(table[:1000], classes(score)[:1000])
    assert distance(model, table[1000:], score[1000:]) < 0.02  # the class shares have 0.24


@both
def test_dates_booleans_ordered_categories_and_nullable_numbers_are_read(estimator):
    rng = np.random.default_rng(0)
    days, flag, grade, count = rng.integers([700, 2, 3, 9], size=(1500, 4)).T
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(days, "D"),
            "flag": flag > 0,
            "grade": pd.Categorical.from_codes(grade, ["low", "mid", "high"], ordered=True),
            "count": pd.Series(count, dtype="Int64").mask(count == 0),
        }
    )
    score = days / 200 + 2 * flag - grade - count / 2
    assert distance(estimator().fit(table, classes(score)), table, score) < 0.015


@both
def test_weights_are_repeated_rows_in_any_order(estimator):
    rng = np.random.default_rng(0)
    X, weights = normal(300, 3), rng.integers(4, size=300)
    y = classes(3 * X[:, 0] * X[:, 1] + X[:, 2])
    repeated = rng.permutation(np.repeat(np.arange(300), weights))
    np.testing.assert_array_equal(
        estimator().fit(X, y, weights).predict_proba(X),
        estimator().fit(X[repeated], y[repeated]).predict_proba(X),
    )


@both
@pytest.mark.parametrize("shift", [0, 100])
def test_an_offset_is_a_known_part_of_the_score(estimator, shift):
    X, offset = normal(2000, 2), 2 * normal(2000, seed=2)
    score = offset + X[:, 0] + (X[:, 0] * X[:, 1] if estimator is StackedBoosting else 0)
    model = estimator().fit(X, classes(score), offset=offset + shift)
    assert distance(model, X, score, offset=offset + shift) < 0.02
    assert distance(model, X, score - offset, offset=np.full(2000, shift)) < 0.03
    if estimator is AdditiveSplines:
        assert model.cutpoints_ - shift == pytest.approx(CUTPOINTS, abs=0.3)


@both
def test_weights_that_sum_to_one_do_not_make_the_table_one_row(estimator):
    X = normal(500, 2)
    model = estimator().fit(X, classes(2 * X[:, 0]), np.full(500, 1 / 500))
    assert distance(model, X, 2 * X[:, 0]) < 0.01


@both
@pytest.mark.parametrize("kind", ["groups", "copies", "weights", "groups in time"])
def test_related_rows_do_not_make_noise_look_like_signal(estimator, kind):
    X, y, subject = normal(150, 5), classes(np.zeros(150)), np.tile(np.arange(150), 12)
    visits = X[subject] + normal(1800, 5, seed=2) / 100
    model = estimator()
    if kind == "copies":
        model.fit(X[subject], y[subject])
    elif kind == "weights":
        model.fit(X, y, np.full(150, 12.5))
    else:
        times = np.arange(1800) if "time" in kind else None
        model.fit(visits, y[subject], groups=subject.astype(str), times=times)
    new = normal(500, 5, seed=3)
    assert distance(model, new, np.zeros(500)) < 0.03
    assert distance(estimator().fit(visits, y[subject]), new, np.zeros(500)) > 0.06


@pytest.mark.parametrize("groups", [None, np.arange(600) // 7, np.arange(600) % 40])
@pytest.mark.parametrize("times", [None, np.arange(600) // 9])
def test_folds_keep_groups_together_and_never_fit_on_later_rows(groups, times):
    weights = np.arange(600) % 3 + 1.0
    rows = merge_repeats(
        Rows(normal(600, 1).round(), classes(np.zeros(600)), 4, weights, None, groups, times)
    )
    found = list(folds(rows, 5, np.random.default_rng(0)))
    assert len(found) == 5
    for fitting, scoring in found:
        assert (fitting + scoring <= rows.weights + 1e-9).all()
        if groups is not None:
            assert not set(rows.groups[fitting > 0]) & set(rows.groups[scoring > 0])
        if times is not None:
            assert rows.times[fitting > 0].max() < rows.times[scoring > 0].min()
    if times is None:
        np.testing.assert_allclose(sum(fold.scoring for fold in found), rows.weights)


@both
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0.0], [1.0]], [0, 1]),
        (normal(5, 3), [0, 1, 2, 3, 4]),
        (np.ones((30, 2)), np.arange(30) % 3),
        (np.full((30, 2), np.nan), np.arange(30) % 3),
        (normal(200, 2), np.r_[0, 9, np.arange(198) % 2 + 4]),
        (normal(200, 2) * [1e-200, 1e90], np.arange(200) % 3),
        (np.arange(300.0)[:, None], np.arange(300) // 100),
        (pd.DataFrame({"empty": [None] * 60, "id": map(str, range(60))}), np.arange(60) % 2),
    ],
)
def test_probabilities_are_valid_on_degenerate_tables(estimator, X, y):
    probabilities = estimator().fit(X, y).predict_proba(X)
    assert probabilities.shape == (len(y), len(set(y)))
    assert probabilities.min() > 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@both
def test_a_wild_value_spoils_neither_the_fit_nor_its_own_prediction(estimator):
    X = normal(1000, 2)
    y, score, wild = classes(X.sum(axis=1)), X.sum(axis=1), X.copy()
    wild[0] = 999999999
    assert distance(estimator().fit(wild, y), X, score) < 0.01
    assert estimator().fit(X, y).predict_proba(wild[:1]).min() > 1e-20


@both
def test_labels_and_decisions_follow_the_order(estimator):
    X, order = normal(300, 2), ["none", "mild", "bad", "awful"]
    y = classes(X[:, 0])
    plain = estimator().fit(X, y)
    model = estimator(order=order, decision="median").fit(X, np.array(order)[y])
    assert model.order_.tolist() == order
    assert model.classes_.tolist() == sorted(order)
    np.testing.assert_array_equal(model.predict_proba(X), plain.predict_proba(X)[:, [3, 2, 1, 0]])
    medians = (plain.predict_cumulative(X) < 0.5).sum(axis=1)
    assert (model.predict(X) == np.array(order)[medians]).all()
    assert (plain.predict(X) == plain.predict_proba(X).argmax(axis=1)).all()


@both
def test_results_repeat_exactly_after_pickling_and_on_any_blas_threads(estimator):
    X = normal(1500, 25)
    y = classes(X[:, 0] * X[:, 1] + X[:, 2])
    with threadpool_limits(1):
        expected = estimator().fit(X, y).predict_proba(X)
    with threadpool_limits(2):
        found = pickle.loads(pickle.dumps(estimator().fit(X, y))).predict_proba(X)
    np.testing.assert_array_equal(found, expected)


@both
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": pd.DataFrame({"a": [1, 2, np.inf, 4]})}, 'infinity in column "a", first at row 2'),
        ({"groups": [1, 2]}, r"groups has shape \(2,\), but there are 4 rows"),
        ({"groups": ["a", None, "b", "c"]}, "groups has a missing value, first at row 1"),
        ({"times": ["1 May", "2 June", "3 May", "4 May"]}, "times holds text"),
        ({"offset": [0, 0, 0, np.inf]}, "offset must be finite, but row 3"),
        ({"sample_weight": [1, 1, -1, 1]}, "not negative"),
    ],
)
def test_bad_input_is_named_and_leaves_no_fitted_model(estimator, change, message):
    good = {"X": normal(4, 1), "y": [0, 1, 0, 1]}
    model = estimator().fit(**good)
    with pytest.raises(ValueError, match=message):
        model.fit(**good | change)
    with pytest.raises(NotFittedError):
        model.predict(good["X"])
