"""ogboost's gradient boosting."""

from ogboost import GradientBoostingOrdinal

import ordbench


@ordbench.hookimpl
def ordbench_methods():
    yield ordbench.Method(
        "ogboost",
        GradientBoostingOrdinal,
        description="Gradient boosting of a latent score.",
        consecutive_labels=True,
    )
