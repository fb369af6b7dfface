"""What a method is given, and how its answers are read."""

import json

import numpy as np
import pytest
from oracles import draw
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss, mean_absolute_error
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ordbench
from ordbench import Generator, Method, Metric, Sample, Truth

X, y = draw(0, n=400)


def fixed(labels, truth=None):
    X_copy, labels = X.copy(), labels.copy()
    return Generator("fixed", lambda n, rng: Sample(X_copy[:n], labels[:n], 4, truth))


def test_scores_come_from_the_held_out_rows():
    results = ordbench.run(
        plugins=[LogisticRegression(), fixed(y)], sizes=[300], test_size=100, seeds=1
    )
    model, fit = LogisticRegression().fit(X[:300], y[:300]), results.table("fits").iloc[0]
    assert fit.accuracy == model.score(X[300:], y[300:])
    assert fit.train_accuracy == model.score(X[:300], y[:300])
    assert fit.log_loss == pytest.approx(log_loss(y[300:], model.predict_proba(X[300:])))
    counts = results.table("confusion").set_index(["split", "true", "predicted"])["count"]
    assert counts["test", 0, 3] == np.sum((y[300:] == 0) & (model.predict(X[300:]) == 3))
    assert counts["train"].sum() == 300


def test_a_class_absent_from_training_keeps_its_column_and_costs_only_its_cutpoints():
    labels = np.where((y == 1) & (np.arange(400) < 300), 0, y)
    plugins = [
        "newton-logistic,cumulative-binary",
        fixed(labels, Truth([1, 1, 1], [0, 1, 2], "logit")),
    ]
    results = ordbench.run(plugins=plugins, sizes=[300], test_size=100, seeds=1)
    model, fit = ordbench.CumulativeLink().fit(X[:300], labels[:300]), results.table("fits").iloc[0]
    aligned = np.insert(model.predict_proba(X[300:]), 1, 0, axis=1)
    assert fit.log_loss == pytest.approx(log_loss(labels[300:], aligned))
    assert fit.mae == mean_absolute_error(labels[300:], model.predict(X[300:]))
    usable = results.table("estimates").dropna(subset="estimate")
    named = usable.groupby("method").parameter.agg(list)
    assert named["newton-logistic"] == ["coef[0]", "coef[1]", "coef[2]", "cutpoint[2]"]
    assert named["cumulative-binary"] == ["coef[2,0]", "coef[2,1]", "coef[2,2]", "cutpoint[2]"]
    assert usable.estimate.iloc[3] == model.cutpoints_[1]


def test_random_state_follows_the_replicate_unless_it_is_given():
    nested = make_pipeline(StandardScaler(), RandomForestClassifier(3))
    pinned = "sklearn.ensemble:RandomForestClassifier[n_estimators=3,random_state=0]"
    plugins = [{"nested": nested}, pinned, fixed(y)]
    runs = [ordbench.run(plugins=plugins, sizes=[300], test_size=100, seeds=3) for _ in range(2)]
    first, second = (each.table("fits") for each in runs)
    assert first.rps.tolist() == second.rps.tolist()
    assert first.groupby("method", sort=False).rps.nunique().tolist() == [3, 1]


def test_a_method_without_probabilities_and_a_metric_of_ones_own():
    worst = Metric("worst", lambda p: np.abs(p.y_true - p.y_pred).max(), False)
    results = ordbench.run(plugins=[RidgeClassifier, worst], sizes=[100], seeds=2)
    fits = results.table("fits")
    assert fits.rps.isna().all()
    assert fits.worst.tolist() == [3, 3]
    assert "rps" not in set(results.table("scores").metric)


def test_tuning_sees_only_training_rows_and_records_its_choice():
    class Spy(ordbench.CumulativeLink):
        def predict_proba(self, rows):
            assert len(rows) == 100 or (rows[:, 0] != 77).all()
            return super().predict_proba(rows)

    marked = X.copy()
    marked[300:, 0] = 77
    data = Generator("marked", lambda n, rng, y=y: Sample(marked[:n], y[:n], 4))
    tuned = Method("tuned", Spy, grid={"alpha": [1e6, 1.0, 1e4]}, tune_on="rps")
    plugins = [tuned, "newton-logistic[alpha=1.0]", data]
    fits = ordbench.run(plugins=plugins, sizes=[300], test_size=100, seeds=1).table("fits")
    assert json.loads(fits.tuned[0]) == {"alpha": 1.0}
    assert fits.rps[0] == fits.rps[1]


def test_scorers_work_in_scikit_learn_with_text_labels():
    words = np.array(["none", "low", "mid", "high"])
    model = make_pipeline(StandardScaler(), ordbench.CumulativeLink(order=list(words)))
    for ours, theirs in [("mae", "neg_mean_absolute_error"), ("log_loss", "neg_log_loss")]:
        found = cross_val_score(model, X, words[y], scoring=ordbench.get_scorer(ours))
        np.testing.assert_allclose(
            found, cross_val_score(ordbench.CumulativeLink(), X, y, scoring=theirs)
        )
    search = GridSearchCV(
        LogisticRegression(), {"C": [1e-6, 1]}, scoring=ordbench.get_scorer("rps")
    )
    assert search.fit(X, 10 * y).best_params_ == {"C": 1}
    with pytest.raises(ValueError, match="text labels"):
        ordbench.get_scorer("mae")(LogisticRegression().fit(X, words[y]), X, words[y])
