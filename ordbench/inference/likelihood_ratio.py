"""Likelihood-ratio tests, each of which fits one more model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordbench.estimators.base import Unavailable
from ordbench.estimators.fitting import routes
from ordbench.estimators.fitting.solution import Solution
from ordbench.estimators.layout import Layout, choose_columns
from ordbench.estimators.link_model import LinkModel
from ordbench.estimators.matrices import take_columns
from ordbench.inference.validity import require_likelihood, rounding, training_rows
from ordbench.status import NOT_CONVERGED, SEPARATED

SEPARATION_SHORTFALL = 0.01  # the loss at which the kernel takes separation to be complete


class _Test(NamedTuple):
    statistic: float = np.nan
    df: int = 0
    reason: str = ""


def lr_tests(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    columns: Any = None,
) -> pd.DataFrame:
    """Test each column of X, by fitting the model again without it.

    A column goes with all of its parameters: each level's, each cutpoint's, and its scale
    effect. A slope that diverged still has a test, since the likelihood has a limit.

    Parameters
    ----------
    model : fitted estimator
        A maximum likelihood fit, with `cov_type="model"`.
    X, y, sample_weight, offset
        As they were given to `fit`.
    columns : list or dict, optional
        The names or positions of the columns to test; by default all. A list within the list
        is tested as one, and so is each value of a dict, whose keys then name the rows.

    Returns
    -------
    DataFrame with `statistic`, `df`, `p` and `reason`, and a row for each column.

    Examples
    --------
    >>> from ordbench import CumulativeLink
    >>> X, y, counts = [[0]] * 3 + [[1]] * 3, [1, 2, 3] * 2, [20, 15, 5, 10, 15, 15]
    >>> model = CumulativeLink().fit(X, y, counts)
    >>> lr_tests(model, X, y, counts).p.round(4).tolist()
    [0.004]
    """
    require_likelihood(model, "lr_tests")
    tested = _column_sets(model, columns)
    data, _ = training_rows(model, X, y, sample_weight, offset)
    tests = [_compare(_refit(model, _without(data, each)), model._solution) for _, each in tested]
    return _table([name for name, _ in tested], tests)


def parallel_tests(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    columns: Any = None,
) -> pd.DataFrame:
    """Test whether a column needs a slope for each cutpoint, and then whether any does.

    For the cumulative logit model this is the test of proportional odds. The arguments are
    those of `lr_tests`. Columns that are already non-parallel stay so.

    Returns
    -------
    DataFrame with `statistic`, `df`, `p` and `reason`, a row for each column, and a last row,
    "all", for those columns together.

    Examples
    --------
    >>> from ordbench import CumulativeLink
    >>> X, y, counts = [[0]] * 3 + [[1]] * 3, [1, 2, 3] * 2, [5, 30, 5, 15, 10, 15]
    >>> model = CumulativeLink().fit(X, y, counts)
    >>> parallel_tests(model, X, y, counts).statistic.round(2).tolist()
    [20.93, 20.93]
    """
    require_likelihood(model, "parallel_tests")
    layout = model._layout
    if layout.m == 1:
        raise Unavailable("with two classes there is one cutpoint, so the slopes cannot differ")
    if not layout.parallel:
        raise Unavailable(
            "every column of this model is already non-parallel; test a model with parallel "
            "slopes, such as AdjacentCategory() for a Multinomial"
        )
    tested = _column_sets(model, columns)
    data, _ = training_rows(model, X, y, sample_weight, offset)
    tested.append(("all", [j for _, each in tested for j in each]))
    return _table([name for name, _ in tested], [_freed(model, data, each) for _, each in tested])


def _column_sets(model: LinkModel, columns: Any) -> list[tuple[str, list[int]]]:
    """Give each test's name, and its columns of the encoded X."""
    names, sources = model._feature_names(), model.coef_columns_
    if columns is None:
        return [(name, np.flatnonzero(sources == j).tolist()) for j, name in enumerate(names)]

    def encoded(choice: Any) -> list[int]:
        return choose_columns("columns", choice, names, model.coef_names_, sources)

    def label(choice: Any) -> str:
        listed: Any = [choice] if np.isscalar(choice) else choice
        return " + ".join(each if isinstance(each, str) else names[each] for each in listed)

    if isinstance(columns, Mapping):
        return [(name, encoded(choice)) for name, choice in columns.items()]
    choices = [columns] if np.isscalar(columns) else list(columns)
    chosen = [encoded(choice) for choice in choices]
    return list(zip(map(label, choices), chosen, strict=True))


def _without(data: routes.Data, columns: Sequence[int]) -> routes.Data:
    layout = data.layout
    kept = sorted(set(range(layout.p)) - set(columns))
    if not kept:  # the kernel needs a column, and leaves a constant one out
        return data._replace(
            X=np.zeros((len(data.ranks), 1)), layout=Layout(1, layout.m, [], [], False)
        )
    free, scale = (
        [kept.index(j) for j in each if j in kept] for each in (layout.nonparallel, layout.scale)
    )
    reduced = Layout(len(kept), layout.m, free, scale, bool(free))
    return data._replace(X=take_columns(data.X, kept), layout=reduced)


def _freed(model: LinkModel, data: routes.Data, columns: Sequence[int]) -> _Test:
    layout = data.layout
    # A scale effect already spreads the cutpoints apart, as non-parallel slopes would.
    added = set(columns) - {*layout.nonparallel, *layout.scale}
    if columns and not added:
        free = columns[0] in layout.nonparallel
        return _Test(reason="it is already non-parallel" if free else "it has a scale effect")
    wider = layout._replace(nonparallel=sorted(added.union(layout.nonparallel)), by_cutpoint=True)
    larger = _refit(model, data._replace(layout=wider))
    test = _compare(model._solution, larger)
    if larger.status == SEPARATED:
        return _Test(df=test.df, reason="the non-parallel fit has no finite optimum")
    return test


def _refit(model: LinkModel, data: routes.Data) -> Solution:
    varying = model.family == "cumulative" and (data.layout.nonparallel or data.layout.scale)
    family = "nonparallel-cumulative" if varying else model.family
    settings = model._settings._replace(family=family, standard_errors=False)
    return routes.fit(data, settings, model.family, False)[0]


def _compare(smaller: Solution, larger: Solution) -> _Test:
    df = len(larger.coef) - len(larger.dropped) - len(smaller.coef) + len(smaller.dropped)
    gain = larger.loglik - smaller.loglik
    if NOT_CONVERGED in (smaller.status, larger.status):
        return _Test(df=df, reason="the second fit did not converge")
    if df <= 0:
        return _Test(reason="it is constant, or collinear with other columns")
    # Under separation both fits stop just short of their limits.
    if gain < -(SEPARATION_SHORTFALL if larger.status == SEPARATED else rounding(larger.loglik)):
        return _Test(df=df, reason="the larger model stopped at a lower local maximum")
    return _Test(max(2 * gain, 0.0), df)


def _table(names: list[str], tests: list[_Test]) -> pd.DataFrame:
    statistic, df = np.array([test.statistic for test in tests]), np.array([t.df for t in tests])
    columns = {"statistic": statistic, "df": df, "p": special.chdtrc(df, statistic)}
    reasons = [test.reason for test in tests]
    return pd.DataFrame(columns | {"reason": reasons}, pd.Index(names, name="column"), copy=False)
