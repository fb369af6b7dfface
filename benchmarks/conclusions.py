"""How often ordbench's conclusions are right, on tables whose truth is known.

    python benchmarks/conclusions.py --tables 100

Each table goes through `ordbench.run` as real data, with sixteen methods. The exit status
is 1 if a model is suggested on over 5% of tables of noise, if a clearly best method is suggested on
under 95%, or if a method that is worse than class-prior is ever level with a clearly better one.
"""

import argparse
import contextlib
import dataclasses
import io
import sys

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import ordbench

METRICS = ["rps", "log_loss", "accuracy", "mae", "amae"]
BUILT_IN = "class-prior,ovr,cumulative-binary,stacked-bias,cumulative-link,rounded-regression"
BUILT_IN += ",newton-logistic[alpha=[0,10,100]]"
SPLITS = ["random", "folds", "time", "test-data"]
SIGNALS = {
    "noise": lambda X: 0 * X[:, 0],
    "weak": lambda X: 0.6 * X[:, 0],
    "curved": lambda X: 6 * X[:, 0] * X[:, 1] + 3 * X[:, 2] ** 2,
}


class Quadratic:
    """The true model of the curved tables."""

    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y):
        self.model = ordbench.CumulativeLink(alpha=0.1).fit(self.expand(X), y)
        self.classes_ = self.model.classes_
        return self

    def expand(self, X):
        return np.column_stack([X, X[:, 0] * X[:, 1], X[:, 2] ** 2])

    def predict(self, X):
        return self.model.predict(self.expand(X))

    def predict_proba(self, X):
        return self.model.predict_proba(self.expand(X))


class FlakyQuadratic(Quadratic):
    """One fit in 30 raises, on average."""

    def fit(self, X, y):
        if np.random.default_rng([self.random_state, *y[:20]]).random() < 1 / 30:
            raise np.linalg.LinAlgError("singular")
        return super().fit(X, y)


def methods(fails):
    return [
        BUILT_IN,
        ordbench.Method("quadratic", FlakyQuadratic if fails else Quadratic),
        {f"{k}-neighbours": KNeighborsClassifier(k) for k in (1, 15)},
        {f"tree-{depth}": DecisionTreeClassifier(max_depth=depth) for depth in (1, 8)},
        {"naive-bayes": GaussianNB(), "discriminant": LinearDiscriminantAnalysis()},
    ]


def draw(signal, rows, rng):
    """Make a table with three to five classes, of equal or unequal sizes."""
    X = rng.normal(size=(rows, 4))
    latent = SIGNALS[signal](X) + rng.logistic(size=rows)
    shares = rng.choice([1.0, 0.65]) ** np.arange(rng.integers(3, 6))
    y = np.digitize(latent, np.quantile(latent, shares.cumsum()[:-1] / shares.sum()))
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def described(table, split):
    """Give the settings that split a table in one of the ways of SPLITS."""
    if split == "time":
        return {"path": table.assign(day=np.arange(len(table)) // 4), "time": "day"}
    if split == "test-data":
        cut = len(table) * 3 // 4
        return {"path": table[:cut], "test_data": table[cut:]}
    return {"path": table} | ({"folds": 5} if split == "folds" else {})


def simulate(signal, rows, tables, fails=False, split="random", plugins=None, **settings):
    """Run independent tables, given by their seeds, as one study."""
    data = [
        described(draw(signal, rows, np.random.default_rng([rows, seed])), split)
        | {"name": f"table-{seed}"}
        for seed in tables
    ]
    with contextlib.redirect_stderr(io.StringIO()):
        return ordbench.run(plugins=plugins or methods(fails), data=data, target="y", **settings)


def measure(results, metric):
    """Count suggestions, and marks of "level" that the truth contradicts.

    A method's true score is taken to be its mean over the tables.
    """
    results = results.decided_on(metric)
    suggested = results.table("suggestion").method
    rows = results.table("standings").query("metric == @metric")
    gains = rows.groupby("method").gain.mean()
    best = rows[rows.verdict == "best"].set_index("dataset").method
    level = rows[rows.verdict == "level"]
    clear = 0.02 * abs(rows.query("method == 'class-prior'")["mean"].mean())
    useless = (level.method.map(gains) <= 0) | (level.gain <= 0)
    return {
        "any suggested": (suggested != "").mean(),
        "true model suggested": (suggested == "quadratic").mean(),
        "suggested alone": suggested_alone(results, metric),
        "noise named": noise_named(results),
        "level": len(level),
        "wrongly level": (useless & (level.dataset.map(best).map(gains) > clear)).sum(),
    }


def suggested_alone(results, metric):
    """Give the highest rate at which a method is suggested when it has no rival to allow for."""
    study, rates = results.decided_on(metric).study, []
    for method in study.methods:
        alone = dataclasses.replace(study, cells=[c for c in study.cells if c.method == method])
        rates.append((ordbench.Results(alone).table("suggestion").method != "").mean())
    return max(rates)


def noise_named(results):
    """Give the share of tables on which the winner is shown to rely on x3, which is noise."""
    rows = results.table("importance").query("column == 'x3'")
    return (rows.low > 0).sum() / len(results.study.datasets)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--rows", type=int, nargs="+", default=[60, 200, 1000])
    parser.add_argument("--signals", nargs="+", default=list(SIGNALS), choices=SIGNALS)
    parser.add_argument("--split", default="random", choices=SPLITS)
    options = parser.parse_args()
    found = []
    for signal in options.signals:
        for rows in options.rows:
            for fails in (False, True) if signal == "curved" else (False,):
                results = simulate(signal, rows, range(options.tables), fails, options.split)
                design = {"signal": signal, "rows": rows, "fails": fails}
                found += [design | {"metric": m} | measure(results, m) for m in METRICS]
    table = pd.DataFrame(found)
    print(table.to_string(index=False))
    # With 15 test rows, or on scores of labels, the true model is not always clearly the best.
    clear = table.query("signal == 'curved' and rows >= 200 and metric == 'rps'")
    sys.exit(
        bool(
            (table.query("signal == 'noise'")["any suggested"] > 0.05).any()
            or (clear["true model suggested"] < 0.95).any()
            or table["wrongly level"].any()
        )
    )


if __name__ == "__main__":
    main()
