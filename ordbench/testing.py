"""Contract checks for plugins: `ordbench check`, and the same for an author's own tests.

Examples
--------
>>> import ordbench.testing
>>> from sklearn.naive_bayes import GaussianNB
>>> ordbench.testing.check_plugin(ordbench.Method("bayes", GaussianNB))
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ordbench.api import Dataset, Generator, Method
from ordbench.checks import methods, sources
from ordbench.exceptions import InvalidOutput, Skip, describe
from ordbench.harness.fitting.adapter import UntrainedLabel
from ordbench.harness.planning.plugins import isolated_plugins
from ordbench.harness.planning.selection import Choice, choose
from ordbench.harness.study.references import Loader
from ordbench.harness.study.settings import make_study


class Outcome(NamedTuple):
    check: str
    verdict: str  # passed, warned, failed or skipped
    reason: str = ""


def check_plugin(plugin: Any, load: Sequence[str] = (), **params: Any) -> None:
    """Raise AssertionError, with every failure, if a plugin breaks its contract.

    Parameters
    ----------
    plugin : Method, Generator, Dataset, Metric, estimator or str
        Anything that `ordbench.run` takes in `plugins`.
    load : list of paths
        Plugin files to load first.
    **params
        The parameters with which to check it.
    """
    failures = [
        f"{label}: {each.check}: {each.reason}"
        for label, results in outcomes([plugin], load, params)
        for each in results
        if each.verdict == "failed"
    ]
    if failures:
        raise AssertionError("\n".join(failures))


def outcomes(
    plugins: list[Any], load: Sequence[str] = (), params: dict[str, Any] | None = None
) -> Iterator[tuple[str, list[Outcome]]]:
    """Yield each plugin's label and results: those named, else those loaded, else all."""
    # Imported in a worker first, so that a crash at import is reported and not suffered.
    with isolated_plugins(make_study({"load": list(load)}), warnings.warn) as isolated:
        registry = isolated.registry
        chosen = choose(plugins or ["all"], registry, isolated.imported)
    if not plugins:
        chosen += [Choice.of(entry) for entry in registry.metrics.values()]
        if load:
            chosen = [c for c in chosen if c.reference.origin and c.reference.origin.is_file]
    loader = Loader()
    for choice in chosen:
        yield (
            choice.label,
            _run_checks(loader(choice.reference), choice.spec.params | (params or {})),
        )
    if "all" in plugins or not (plugins or load):
        for origin, why in registry.broken.items():
            yield origin.label, [Outcome("loading", "failed", why)]


def _run_checks(plugin: Any, params: dict[str, Any]) -> list[Outcome]:
    checks: Any = (
        methods.CHECKS
        if isinstance(plugin, Method)
        else sources.GENERATOR_CHECKS
        if isinstance(plugin, Generator)
        else sources.DATASET_CHECKS
        if isinstance(plugin, Dataset)
        else methods.METRIC_CHECKS
    )
    results = []
    for check in checks:
        name = check.__name__.replace("_", " ")
        try:
            with warnings.catch_warnings(action="ignore"):
                applies = check(plugin, params)
        except Skip as reason:
            results.append(Outcome(name, "skipped", str(reason)))
        except UntrainedLabel as error:  # a study refuses just those fits, so none is wrong
            results.append(Outcome(name, "warned", str(error)))
        except (Exception, SystemExit) as error:
            reason_text = str(error) if isinstance(error, InvalidOutput) else describe(error)
            results.append(Outcome(name, "failed", reason_text))
        else:
            results += [Outcome(name, "passed")] * applies
    return results
