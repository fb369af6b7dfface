"""skordinal's classifiers and bundled data sets."""

import re
from functools import partial

from skordinal import classifiers, datasets

import ordbench

ESTIMATES = {
    "POM": lambda model: ordbench.Estimates(model.coef_, model.thresholds_, model.link),
    "LogisticAT": lambda model: ordbench.Estimates(model.coef_, model.thresholds_, "logit"),
    # The immediate-threshold loss aims at the direction of the slopes, and no more.
    "LogisticIT": lambda model: ordbench.Estimates(model.coef_),
}


def load(name):
    bunch = getattr(datasets, f"load_{name}")()
    labels = list(bunch.target_names)
    return ordbench.Sample(bunch.data, bunch.target, len(labels), labels=labels)


@ordbench.hookimpl
def ordbench_methods():
    for name in classifiers.__all__:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()
        yield ordbench.Method(f"skordinal-{words}", getattr(classifiers, name), ESTIMATES.get(name))


@ordbench.hookimpl
def ordbench_datasets():
    for name in ("balance_scale", "era", "esl", "lev", "swd"):
        yield ordbench.Dataset(
            name.replace("_", "-"), partial(load, name), description="Bundled with skordinal."
        )
