"""What a method is given, and how its answers are read."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from oracles import draw
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss, mean_absolute_error
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ordbench
from ordbench import Dataset, Estimate, Estimates, Generator, Method, Metric, Sample, Truth
from ordbench.harness.fitting import replicate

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


WITHOUT_1 = np.where((y == 1) & (np.arange(400) < 300), 0, y)
HELD_OUT = {"sizes": [300], "test_size": 100, "seeds": 1}


def test_a_method_gets_the_true_ranks_unless_it_asks_for_consecutive_ones():
    class Top:
        """Estimates the share of the top class, and predicts its highest label."""

        def fit(self, X, y):
            self.share, self.labels = np.mean(y >= 3), np.unique(y)

        def predict(self, X):
            return np.full(len(X), self.labels[-1])

        def predict_proba(self, X):
            return np.tile(self.labels / self.labels.sum(), (len(X), 1))

    class ClosesUp(Top):
        def predict(self, X):
            return np.full(len(X), 1)

    def share(model):
        return Estimates(estimands={"share": Estimate(model.share)})

    methods = [Method("true", Top, share), Method("closed", Top, share, consecutive_labels=True)]
    results = ordbench.run(plugins=[*methods, ClosesUp, fixed(WITHOUT_1)], **HELD_OUT)
    assert results.table("estimates").estimate.tolist() == [np.mean(y[:300] == 3), 0]
    fits, truth = results.table("fits"), np.eye(4)[y[300:]].cumsum(axis=1)
    assert fits.accuracy[:2].tolist() == [np.mean(y[300:] == 3)] * 2
    for i, shares in enumerate([[0, 0, 2 / 5, 3 / 5], [0, 0, 1 / 3, 2 / 3]]):
        assert fits.rps[i] == pytest.approx(((np.cumsum(shares) - truth) ** 2).sum() / 100)
    assert fits.status[2] == "error"
    assert "predict gave 1, but was trained on 0, 2, 3" in fits.message[2]
    assert "consecutive_labels=True" in fits.message[2]


def test_tuning_keeps_groups_together():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(80), 5)
    trait = rng.normal(size=(80, 3))
    grade = np.digitize(trait[:, 0] + rng.logistic(size=80), [-1, 1])[subject]
    frame = pd.DataFrame(trait[subject] + 0.01 * rng.normal(size=(400, 3))).add_prefix("x")
    knn = Method("knn", KNeighborsClassifier, grid={"n_neighbors": [1, 60]}, tune_on="rps")
    table = {"data": frame.assign(who=subject, y=grade), "target": "y", "group": "who"}
    tuned = ordbench.run(plugins=[knn], **table, seeds=5, no_html=True).table("fits").tuned
    assert tuned.tolist() == ['{"n_neighbors": 60}'] * 5


def test_a_frequency_table_gives_the_scores_of_its_people():
    counts = pd.DataFrame({"dose": [0, 0, 0, 1, 1, 1, 2, 2, 2], "y": [0, 1, 2] * 3})
    counts["people"] = [50, 8, 2, 20, 25, 15, 5, 15, 40]

    class Unweighted(ordbench.CumulativeLink):
        def fit(self, X, y):
            return super().fit(X, y)

    own = Metric("own_mae", lambda p: np.abs(p.y_true - p.y_pred).mean(), False)
    plugins = ["newton-logistic", Unweighted, own]
    results = ordbench.run(plugins=plugins, data=counts, target="y", weights="people", seeds=2)
    fits = results.table("fits")
    assert (fits.n_train.tolist(), fits.n_test.tolist()) == ([135] * 4, [45] * 4)
    np.testing.assert_allclose(fits.own_mae, fits.mae)
    np.testing.assert_allclose(fits.rps[:2], fits.rps[2:])


def test_each_method_gets_the_input_that_it_asks_for():
    frame = pd.DataFrame(
        {"dose": 1000 + 50 * X[:, 0], "arm": np.where(X[:, 1] > 0, "a", "b"), "y": y}
    )
    frame.loc[::9, "dose"] = np.nan

    class Describes(DummyClassifier):
        def fit(self, X, y):
            if isinstance(X, pd.DataFrame):
                raise ordbench.Skip(f"{list(X)} {X.arm.dtype} {X.dose.isna().any()}")
            raise ordbench.Skip(f"{X[:, 0].mean():z.0f} {X[:, 0].std():.0f}")

    forms = [Method(form, Describes, input=form) for form in ("scaled", "encoded", "frame")]
    said = ordbench.run(plugins=forms, data=frame, target="y", seeds=1).table("fits").message
    assert (said[0], said[2]) == ("0 1", "['dose', 'arm'] category True")
    assert [float(each) for each in said[1].split()] == pytest.approx([1000, 53], abs=8)


def test_a_sparse_data_set_stays_sparse_for_methods_that_take_it():
    matrix = sparse.csr_matrix(np.where(np.abs(X) > 1, X, 0))

    class Sparse(LogisticRegression):
        def fit(self, X, y):
            assert sparse.issparse(X)
            return super().fit(X, y)

    plugins = [Sparse, GaussianNB, Dataset("words", lambda: Sample(matrix, y, 4))]
    assert ordbench.run(plugins=plugins, seeds=2).table("fits").status.tolist() == ["ok"] * 4


def test_with_no_test_rows_a_generator_gives_exactly_n_and_nothing_predicts():
    def design(n, rng, size=30):
        assert n == size
        X = np.arange(n)[:, None] % 2
        return Sample(X, rng.permutation(n), n, Truth(estimands={"rows": n}))

    class Counts:
        def fit(self, X, y):
            self.rows = len(y)

        def estimates(self, level):
            return Estimates(estimands={"rows": Estimate(self.rows, low=0, high=level, p=0.5)})

    plugins = [Counts, Generator("design", design)]
    results = ordbench.run(plugins=plugins, sizes=[30], seeds=2, test_size=0, level=0.9)
    shown = results.table("estimates")[["truth", "estimate", "high", "p"]]
    assert shown.to_numpy().tolist() == [[30, 30, 0.9, 0.5]] * 2


def test_one_test_set_takes_its_error_from_its_rows():
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    table = {"data": frame[:200], "test_data": frame[200:], "target": "y"}
    results = ordbench.run(plugins="newton-logistic", **table, no_html=True)
    row = results.table("scores").set_index("metric").loc["accuracy"]
    hits = ordbench.CumulativeLink().fit(X[:200], y[:200]).predict(X[200:]) == y[200:]
    assert row["mean"] == hits.mean()
    assert row.se == pytest.approx(hits.std() / np.sqrt(200), rel=0.15)


@pytest.mark.parametrize(("counts", "mae"), [((160, 100, 140), 0.75), ((100, 160, 140), 0.6)])
def test_the_class_shares_guess_the_mode_for_accuracy_and_the_median_for_mae(counts, mae):
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=400)})
    table["y"] = np.repeat([0, 1, 2], counts)
    results = ordbench.run(plugins="class-prior", data=table, target="y", seeds=2)
    rows = results.table("standings").set_index("metric")
    assert rows["mean"].mae + rows.gain.mae == pytest.approx(mae)
    assert rows["mean"].accuracy - rows.gain.accuracy == pytest.approx(0.4)


@pytest.mark.parametrize("seed", [0, 7, 2**32 - 1, 2**32, 10**12])
def test_a_generator_draws_from_numpys_stream_for_its_name_size_and_seed(seed):
    def sample(n, rng):
        return ordbench.Sample(rng.spawn(1)[0].random((n, 1)), np.arange(n) % 2, 2)

    name = int.from_bytes(hashlib.sha256(b"mine").digest()[:8])
    expected = sample(5, np.random.default_rng([name, 5, seed])).X
    assert (expected == replicate.draw(ordbench.Generator("mine", sample), {}, 5, seed).X).all()
