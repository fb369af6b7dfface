"""mord's threshold and regression models."""

import mord

import ordbench


def all_thresholds(model):
    return ordbench.Estimates(model.coef_, model.theta_, "logit")


def direction(model):
    return ordbench.Estimates(model.coef_)


@ordbench.hookimpl
def ordbench_methods():
    for name, factory, estimates, what in [
        ("at", mord.LogisticAT, all_thresholds, "all-threshold logistic loss"),
        ("it", mord.LogisticIT, direction, "immediate-threshold logistic loss"),
        ("se", mord.LogisticSE, direction, "squared-error logistic loss"),
        ("ridge", mord.OrdinalRidge, direction, "rounded ridge regression"),
        ("lad", mord.LAD, direction, "rounded least absolute deviation"),
    ]:
        yield ordbench.Method(
            f"mord-{name}",
            factory,
            estimates,
            description=f"mord's {what}.",
            consecutive_labels=True,
        )
