"""The study that studies.py times `ordbench run` against, as one would write it by hand."""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from skordinal.classifiers import POM

N, N_TEST, K = 1000, 2000, 4


def logistic(X, y, intercept=True):
    return LogisticRegression(C=np.inf, solver="newton-cholesky", fit_intercept=intercept).fit(X, y)


def differences(cumulative):
    return np.diff(np.sort(cumulative), prepend=0, append=1)


def one_vs_rest(X, y, new):
    yes = np.column_stack([logistic(X, y == k).predict_proba(new)[:, 1] for k in range(K)])
    return yes / yes.sum(axis=1, keepdims=True)


def cumulative_binary(X, y, new):
    below = [logistic(X, y > k).predict_proba(new)[:, 0] for k in range(K - 1)]
    return differences(np.column_stack(below))


def stacked_bias(X, y, new):
    stacked = np.hstack([np.tile(X, (K - 1, 1)), -np.eye(K - 1).repeat(len(X), axis=0)])
    coef = logistic(stacked, (y > np.arange(K - 1)[:, None]).ravel(), intercept=False).coef_[0]
    return differences(special.expit(coef[2:] - (new @ coef[:2])[:, None]))


def proportional_odds(X, y, new):
    return POM().fit(X, y).predict_proba(new)


def replicate(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N + N_TEST, 2))
    y = np.digitize(X @ [-1, 1] + rng.logistic(size=len(X)), [-2, -1, 2])
    rows = []
    for method in (one_vs_rest, cumulative_binary, stacked_bias, proportional_odds):
        probabilities = method(X[:N], y[:N], X[N:])
        predicted = probabilities.argmax(axis=1)
        rows.append(
            {
                "method": method.__name__,
                "accuracy": metrics.accuracy_score(y[N:], predicted),
                "mae": metrics.mean_absolute_error(y[N:], predicted),
                "qwk": metrics.cohen_kappa_score(y[N:], predicted, weights="quadratic"),
                "log_loss": metrics.log_loss(y[N:], probabilities),
            }
        )
    return rows


if __name__ == "__main__":
    parts = Parallel(n_jobs=-1)(delayed(replicate)(seed) for seed in range(int(sys.argv[1])))
    print(pd.DataFrame([row for rows in parts for row in rows]).groupby("method").mean())
