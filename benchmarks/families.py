"""Measures by simulation, through `ordbench.run`, whether each family's inference is right.

    uv run python benchmarks/families.py [coverage] [firth] [size] [REPLICATES]

coverage: how often 95% intervals hold the truth, where the model is the data's own.
firth: the bias of slopes at 50 rows, with and without Firth's adjustment, and under separation.
size: how often the test of parallel slopes rejects at 5%, where they are parallel.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone

import ordbench
from ordbench import (
    AdjacentCategory,
    ContinuationRatio,
    CumulativeLink,
    Estimate,
    Estimates,
    Generator,
    Method,
    Multinomial,
    inference,
)
from ordbench.plugins.violations import heteroscedastic


def scale_model(n, rng):
    """The built-in generator, with the link that holds for a model that has scale effects."""
    sample = heteroscedastic(n, rng)
    return replace(sample, truth=replace(sample.truth, link="logit"))


PARALLEL = {
    "cumulative": (CumulativeLink(), "latent"),
    "continuation ratio": (ContinuationRatio(), "sequential"),
    "adjacent category": (AdjacentCategory(), "adjacent"),
}
FAMILIES = PARALLEL | {
    "continuation, cloglog": (ContinuationRatio("cloglog"), "sequential[link=cloglog]"),
    "multinomial": (Multinomial(), "unordered"),
    "non-parallel": (CumulativeLink(nonparallel=[0]), "non-proportional[strength=0.5]"),
    "scale": (CumulativeLink(scale=[0]), Generator("scale-model", scale_model)),
}


def asking(name, model, question):
    """Make a method whose estimates are `question(fitted model, X, y)`."""

    class Asked:
        def fit(self, X, y):
            fitted = clone(model).fit(X, y)
            self.status_ = fitted.status_
            self.answer = None if self.status_ == "not_converged" else question(fitted, X, y)

    return Method(name, Asked, lambda asked: asked.answer)


def profiled(model, X, y):
    """Give the last column's slope, which is parallel in most models, with its profile limits."""
    slope = inference.profile_intervals(model, X, y, columns=[1]).iloc[0]
    name = "coef[1]" if model.coef_.ndim == 1 else "coef[0,1]"
    own = Estimate(slope.estimate, low=slope.low, high=slope.high)
    return replace(model.estimates(), estimands={name: own})


def tested(model, X, y):
    p = inference.parallel_tests(model, X, y).p
    return Estimates(estimands={name: Estimate(None, p=p[name]) for name in ("x0", "all")})


def study(plugins, n, seeds):
    return ordbench.run(plugins=plugins, sizes=[n], seeds=seeds, test_size=0)


def coverage(seeds, n=500, families=tuple(FAMILIES)):
    """Give the coverage of all Wald intervals, its range over parameters, and a profile's."""
    rows = {}
    for name in families:
        model, data = FAMILIES[name]
        plugins = [{"wald": model}, asking("profile", model, profiled), data]
        table = study(plugins, n, seeds).table("recovery")
        wald = table.coverage[table.method == "wald"]
        profile = table[(table.method == "profile") & table.parameter.str.match(r"coef\[(0,)?1]")]
        rows[name] = wald.mean(), wald.min(), wald.max(), profile.coverage.item()
    return pd.DataFrame(rows, ["wald", "lowest", "highest", "profile"]).T


def firth(seeds, n=50):
    """Give the slopes' bias away from zero, as a share of the truth, and the share not finite."""
    rows = {}
    for name, model, data in [
        ("two classes", CumulativeLink(), "latent[n_features=4,n_classes=2]"),
        ("cumulative", CumulativeLink(), "latent[n_features=4]"),
        ("adjacent category", AdjacentCategory(), "adjacent[n_features=4]"),
        ("separated, cumulative", CumulativeLink(), "noiseless"),
        ("separated, adjacent", AdjacentCategory(), "noiseless"),
    ]:
        methods = {"likelihood": model, "firth": clone(model).set_params(firth=True)}
        table = study([methods, data], n, seeds).table("estimates")
        for method, slopes in table[table.feature != ""].groupby("method", sort=False):
            errors = (slopes.estimate / slopes.truth - 1).groupby(slopes.seed).mean()
            rows[name, method] = (
                errors.mean(),
                errors.sem(),
                1 - np.isfinite(slopes.estimate).mean(),
            )
    return pd.DataFrame(rows, ["bias", "mcse", "not_finite"]).T


def size(seeds, sizes=(200, 1000)):
    """Give the share of fits that reject, for one column and for both, and that have no test."""
    rows = {}
    for name, (model, data) in PARALLEL.items():
        for n in sizes:
            table = study([asking("test", model, tested), data], n, seeds).table("estimates")
            one, both = (table.p[table.parameter == each] for each in ("x0", "all"))
            rows[name, n] = (one < 0.05).sum(), (both < 0.05).sum(), seeds - both.count()
    return pd.DataFrame(rows, ["one_column", "all", "no_test"]).T / seeds


if __name__ == "__main__":
    replicates = next((int(each) for each in sys.argv[1:] if each.isdigit()), 4_000)
    parts = [coverage, firth, size]
    print(f"A share near 0.05 or 0.95 has an error of {np.sqrt(0.05 * 0.95 / replicates):.4f}.")
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        print(f"\n{part.__name__}\n{part(replicates).round(3).to_string()}")
