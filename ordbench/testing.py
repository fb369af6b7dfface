"""Contract checks for plugins: `ordbench check`, and the same for an author's own tests.

Examples
--------
>>> import ordbench.testing
>>> from sklearn.naive_bayes import GaussianNB
>>> ordbench.testing.check_plugin(ordbench.Method("bayes", GaussianNB))
"""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from ordbench.api import Dataset, Generator, Method
from ordbench.checks import Doubt, methods, metrics, sources
from ordbench.checks.samples import STANDARD, Subject
from ordbench.exceptions import InvalidOutput, Skip, UsageError, describe
from ordbench.harness.fitting.adapter import UntrainedLabel
from ordbench.harness.planning.plugins import isolated_plugins
from ordbench.harness.planning.selection import Choice, choose
from ordbench.harness.study.references import Loader
from ordbench.harness.study.settings import make_study
from ordbench.registry import Registry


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
        plugin = loader(choice.reference)
        try:
            checks = _checks_of(plugin, choice.spec.params | (params or {}), registry, loader)
        except UsageError as error:
            yield choice.label, [Outcome("check_on", "failed", str(error))]
        else:
            yield choice.label, _run_checks(checks)
    if "all" in plugins or not (plugins or load):
        for origin, why in registry.broken.items():
            yield origin.label, [Outcome("loading", "failed", why)]


def _checks_of(
    plugin: Any, params: dict[str, Any], registry: Registry, loader: Loader
) -> list[partial[bool]]:
    if isinstance(plugin, Method):
        subject = Subject(plugin, params, *_data_for(plugin, registry, loader))
        return [partial(check, subject) for check in methods.CHECKS]
    if isinstance(plugin, Generator):
        return [partial(check, plugin, params) for check in sources.GENERATOR_CHECKS]
    if isinstance(plugin, Dataset):
        return [partial(check, plugin, params) for check in sources.DATASET_CHECKS]
    return [partial(check, plugin) for check in metrics.CHECKS]


def _data_for(
    method: Method, registry: Registry, loader: Loader
) -> tuple[Generator, dict[str, Any]]:
    """Give the generator that a method is checked on, and its parameters."""
    if method.check_on is None or isinstance(method.check_on, Generator):
        return method.check_on or STANDARD, {}
    named = choose([method.check_on], registry)
    if len(named) != 1 or named[0].entry.kind is not Generator:
        raise UsageError(f"it must name one generator, unlike {method.check_on!r}")
    return loader(named[0].reference), named[0].spec.params


def _run_checks(checks: list[partial[bool]]) -> list[Outcome]:
    results = []
    for check in checks:
        name = check.func.__name__.replace("_", " ")
        try:
            with warnings.catch_warnings(action="ignore"):
                applies = check()
        except Skip as reason:
            results.append(Outcome(name, "skipped", str(reason)))
        except (Doubt, UntrainedLabel) as error:  # a study refuses a fit with such a label
            results.append(Outcome(name, "warned", str(error)))
        except (Exception, SystemExit) as error:
            reason_text = str(error) if isinstance(error, InvalidOutput) else describe(error)
            results.append(Outcome(name, "failed", reason_text))
        else:
            results += [Outcome(name, "passed")] * applies
    return results
