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
from ordbench.exceptions import Skip, describe
from ordbench.harness.replicate import InvalidOutput
from ordbench.harness.selection import Choice, choose
from ordbench.harness.specs import Spec
from ordbench.registry import load_registry


class Outcome(NamedTuple):
    check: str
    verdict: str  # passed, failed or skipped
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
    registry = load_registry(load)
    chosen = choose(plugins or ["all"], registry)
    if not plugins:
        chosen += [Choice.of(Spec(name, {}), entry) for name, entry in registry.metrics.items()]
        if load:
            chosen = [c for c in chosen if c.reference.origin and c.reference.origin.is_file]
    for choice in chosen:
        yield choice.spec.label, _run_checks(choice.plugin, choice.spec.params | (params or {}))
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
        except (Exception, SystemExit) as error:
            reason_text = str(error) if isinstance(error, InvalidOutput) else describe(error)
            results.append(Outcome(name, "failed", reason_text))
        else:
            results += [Outcome(name, "passed")] * applies
    return results
