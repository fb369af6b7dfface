"""The sizes past which a model is refused."""

from ordbench.estimators.fitting.solution import Settings
from ordbench.estimators.layout import Layout
from ordbench.exceptions import TooLarge

MAX_SLOPES = 5_000  # in a Hessian, which takes 8 p² bytes, and p³ time
MAX_PENALISED_SLOPES = 20_000_000  # a Hessian-free fit takes some 300 bytes for each
MAX_ADJACENT_CLASSES = 1_000  # each row couples every pair of cutpoints


def require_feasible_size(layout: Layout, settings: Settings) -> None:
    q = len(layout.nonparallel)
    n_slopes = layout.p + (layout.m - 1) * q + len(layout.scale)
    if n_slopes > (MAX_PENALISED_SLOPES if settings.alpha else MAX_SLOPES):
        raise TooLarge(
            f"the model has {n_slopes:,} slopes, for {layout.p:,} columns and {layout.m + 1:,} "
            f"classes; the limit is {MAX_SLOPES:,}, or {MAX_PENALISED_SLOPES:,} with alpha > 0"
        )
    if layout.m >= MAX_ADJACENT_CLASSES and (
        settings.family == "adjacent-category" or settings.firth
    ):
        raise TooLarge(
            f"y has {layout.m + 1:,} classes; this model's limit is {MAX_ADJACENT_CLASSES:,}"
        )
