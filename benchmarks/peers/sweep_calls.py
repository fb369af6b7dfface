"""The calls that sweep.py times, each with its peers.

A call takes a table, and gives a `Race`, or None where no peer can take that table. Every side
of a race returns one figure of its answer, by which they are compared. A peer's tolerance is
tightened to about our own, and where the peer has no standard errors ours are off.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from catboost import CatBoostClassifier
from scipy import sparse
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from skordinal.classifiers import POM

import ordbench
from ordbench import CumulativeLink, NewtonLogistic, inference

MOST_VALUES = 4e7  # in a matrix that a peer needs to be given
MOST_IN_R = 4e6
CALLS = {}


class InR(NamedTuple):
    call: str
    X: Any
    y: Any
    alphas: Any = ()


class Race(NamedTuple):
    ours: Any
    peers: dict  # of functions, or of InR


def call(name):
    return lambda function: CALLS.setdefault(name, function)


def first_slope(model, X, y):
    return lambda: model.fit(X, y).coef_.flat[0]


def plain(model, table, **options):
    return model(alpha=table.alpha, standard_errors=False, **options)


def solvers(table, fit, n_slopes=None):
    """Give scikit-learn's, for a function of a `LogisticRegression`."""
    names = ["lbfgs", "newton-cg"] + ["newton-cholesky"] * ((n_slopes or table.p) < 1_000)
    options = {"C": 1 / table.alpha if table.alpha else np.inf, "tol": 1e-9, "max_iter": 5_000}
    return {name: partial(fit, LogisticRegression(solver=name, **options)) for name in names}


def cumulative(table, link):
    if sparse.issparse(table.X):
        return None
    peer = POM(link=link, alpha=table.alpha, tol=1e-14, max_iter=5_000)
    ours = plain(CumulativeLink, table, link=link)
    return Race(first_slope(ours, *table[:2]), {"POM": first_slope(peer, *table[:2])})


for link in ("logit", "probit", "cauchit"):
    call(f"cumulative {link}")(partial(cumulative, link=link))


@call("logistic")
def logistic(table):
    X, y = table.X, table.binary
    peers = solvers(table, lambda model: model.fit(X, y).coef_[0, 0])
    return Race(first_slope(plain(NewtonLogistic, table), X, y), peers)


def reduction(table, estimator, questions):
    def fit(model):
        return [model.fit(table.X, yes).coef_[0, 0] for yes in questions(table)][0]  # noqa: RUF015

    if table.classes > 2:
        return Race(first_slope(plain(estimator, table), *table[:2]), solvers(table, fit))
    return None


call("one-vs-rest")(
    partial(
        reduction,
        estimator=ordbench.OneVsRest,
        questions=lambda table: (table.y == k for k in range(table.classes)),
    )
)
call("cumulative-binary")(
    partial(
        reduction,
        estimator=ordbench.CumulativeBinary,
        questions=lambda table: (table.y > k for k in range(table.classes - 1)),
    )
)


def stacked(table, estimator, asked):
    """The peer fits a copy of each row for each cutpoint that it is `asked` about."""
    X, y, m = table.X, table.y, table.classes - 1

    def fit(model):
        rows, cutpoints = np.nonzero(asked(y[:, None], np.arange(m)))
        copies = np.hstack([X[rows], np.eye(m)[cutpoints, 1:]])
        return model.fit(copies, y[rows] > cutpoints).coef_[0, 0]

    if m == 1 or table.alpha or sparse.issparse(X) or table.n * m * (table.p + m) > MOST_VALUES:
        return None
    return Race(first_slope(plain(estimator, table), X, y), solvers(table, fit))


call("stacked")(partial(stacked, estimator=ordbench.StackedBias, asked=lambda y, k: y + k >= 0))
call("continuation")(partial(stacked, estimator=ordbench.ContinuationRatio, asked=np.greater_equal))


@call("multinomial")
def multinomial(table):
    def fit(model):
        return np.diff(model.fit(*table[:2]).coef_[:2, 0])[0]

    if table.classes == 2:
        return None
    table = table._replace(alpha=1.0)
    ours = first_slope(plain(ordbench.Multinomial, table), *table[:2])
    return Race(ours, solvers(table, fit, table.p * table.classes))


def fits_r(table):
    return not table.alpha and not sparse.issparse(table.X) and table.X.size <= MOST_IN_R


def beside_r(table, model, name, peer):
    if fits_r(table) and table.classes > 2 and table.p > 1:
        return Race(first_slope(model, *table[:2]), {peer: InR(name, *table[:2])})
    return None


for name, model, peer in [
    ("adjacent", ordbench.AdjacentCategory(), "vglm"),
    ("partial", CumulativeLink(nonparallel=[-1]), "clm"),
    ("scale", CumulativeLink(scale=[-1]), "clm"),
]:
    call(name)(partial(beside_r, model=model, name=name, peer=peer))


@call("firth")
def firth(table):
    rows = table.X, table.binary
    ours = first_slope(NewtonLogistic(firth=True), *rows)
    return Race(ours, {"brglmFit": InR("firth", *rows)}) if fits_r(table) else None


@call("robust errors")
def robust(table):
    X, y = table.X, table.binary

    def peer():
        return sm.Logit(y, sm.add_constant(X)).fit(cov_type="HC0", disp=False).bse[1]

    if table.alpha or sparse.issparse(X) or table.kind == "separated":
        return None
    model = NewtonLogistic(cov_type="robust")
    return Race(lambda: model.fit(X, y).coef_se_[0], {"statsmodels": peer})


def fits_glmnet(table):
    return table.p > 1 and not sparse.issparse(table.X) and table.X.size <= 3 * MOST_IN_R


@call("lasso path")
def lasso(table):
    if not fits_glmnet(table):
        return None
    path = partial(ordbench.penalty_path, NewtonLogistic(l1_ratio=1.0), table.X, table.binary)
    peer = InR("lasso", table.X, table.binary, path().index)
    return Race(lambda: np.abs(path().to_numpy()[-1, :-1]).sum(), {"glmnet": peer})


def only_timed(model, X, y):
    """For models that choose by their own folds, or differ in more than the solver."""
    return lambda: (model.fit(X, y), np.nan)[1]


@call("elastic net, tuned")
def tuned_net(table):
    rows = table.X, table.binary
    ours = only_timed(NewtonLogistic(alpha="auto", l1_ratio=0.5), *rows)
    return Race(ours, {"cv.glmnet": InR("cv", *rows)}) if fits_glmnet(table) else None


@call("ridge, tuned")
def tuned_ridge(table):
    rows, grid = (table.X, table.binary), 1 / np.geomspace(10 * table.n, 0.03, 20)
    peer = LogisticRegressionCV(Cs=grid, cv=5, scoring="neg_log_loss", max_iter=5_000)
    ours = only_timed(NewtonLogistic(alpha="auto", standard_errors=False), *rows)
    return Race(ours, {"LogisticRegressionCV": only_timed(peer, *rows)})


@call("splines")
def splines(table):
    if not fits_r(table) or table.classes == 2 or table.kind in ("dummies", "quasi"):
        return None
    ours = only_timed(ordbench.AdditiveSplines(), *table[:2])
    return Race(ours, {"mgcv": InR("gam", *table[:2])})


@call("boosting")
def boosting(table):
    if table.X.size > MOST_IN_R / 4 or table.classes > 100:
        return None
    peer = CatBoostClassifier(verbose=False, thread_count=1, allow_writing_files=False)
    ours = only_timed(ordbench.StackedBoosting(), *table[:2])
    X = sparse.csr_matrix(table.X) if sparse.issparse(table.X) else table.X
    return Race(ours, {"CatBoost": only_timed(peer, X, table.y)})


@call("predict_proba")
def predict(table):
    X, y = table.X, table.y if not sparse.issparse(table.X) else table.binary
    peer = LogisticRegression(max_iter=1) if sparse.issparse(X) else POM(max_iter=1)
    ours, peer = CumulativeLink(alpha=1.0, standard_errors=False).fit(X, y), peer.fit(X, y)
    sides = [lambda model=model: (model.predict_proba(X), np.nan)[1] for model in (ours, peer)]
    return Race(sides[0], {type(peer).__name__: sides[1]})


def after_a_fit(table, function, column, peer):
    if not fits_r(table) or table.kind == "separated" or table.classes > 100:
        return None
    if function is inference.parallel_tests and table.classes == 2:
        return None
    X, y = table[:2]
    given = (X,) if function is inference.probability_intervals else (X, y)
    ours = partial(function, CumulativeLink().fit(X, y), *given)
    return Race(lambda: ours()[column].iloc[0], {peer: InR(peer, X, y)})


for function, column, peer in [
    (inference.lr_tests, "statistic", "drop1"),
    (inference.parallel_tests, "statistic", "nominal_test"),
    (inference.profile_intervals, "low", "confint"),
    (inference.probability_intervals, "se", "predict"),
]:
    call(function.__name__)(partial(after_a_fit, function=function, column=column, peer=peer))


@call("marginal_effects")
def effects(table):
    X, y = table.X, table.binary
    if not fits_r(table) or table.kind in ("separated", "quasi"):
        return None
    model, peer = NewtonLogistic().fit(X, y), sm.Logit(y, sm.add_constant(X)).fit(disp=False)
    dummy = table.kind == "dummies"
    return Race(
        lambda: inference.marginal_effects(model, X).se.iloc[1],
        {"statsmodels": lambda: peer.get_margeff(dummy=dummy).summary_frame().iloc[0, 1]},
    )


def command(table, name):
    """From the start of a process to its end, in the current folder."""

    def run(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return np.nan

    if not fits_r(table) or table.classes > 100:
        return None
    pd.DataFrame(table.X.round(5)).add_prefix("x").assign(y=table.y).to_csv("rows.csv", index=False)
    study = ["-m", "ordbench", "run", "--data=rows.csv", "--target=y", "--plugins=newton-logistic"]
    study += ["--no-html"]
    folder = tempfile.mkdtemp(dir=".")
    if name == "predict":
        run(*study, f"--out={folder}", "--seeds=2")
    new_rows = ["-m", "ordbench", "predict", folder, "--data=rows.csv", "--method=newton-logistic"]

    def ours():
        return (
            run(*new_rows) if name == "predict" else run(*study, "--out", tempfile.mkdtemp(dir="."))
        )

    script = Path(__file__).resolve().with_name("by_hand.py")
    return Race(ours, {"a script": partial(run, script, name, "rows.csv")})


for name in ("run", "predict"):
    call(f"ordbench {name}")(partial(command, name=name))
