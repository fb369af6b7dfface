"""Imports plugins in a supervised worker, so that a crash or a hang there cannot end the run.

The calling process sees only their descriptions, and hashes of the code behind them.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ordbench.exceptions import UsageError, listing
from ordbench.harness.execution.calls import Caller, CallFailed
from ordbench.harness.planning.dependencies import Dependencies, dependencies_of
from ordbench.harness.planning.selection import Choice, Selection
from ordbench.harness.preload import PRELOAD
from ordbench.harness.study import overrides
from ordbench.harness.study.plan import digest
from ordbench.harness.study.references import imported_entry
from ordbench.harness.study.settings import Study
from ordbench.importing import always_read_sources, forget_edited_modules
from ordbench.registry import Entry, Registry, entries_of, load_registry


class Plugins(NamedTuple):
    """The registry, and the worker that has imported it."""

    registry: Registry
    call: Caller
    note: Callable[[str], None]

    def imported(self, path: str) -> Entry:
        """Describe the method `module:Class`."""
        try:
            return self.call(path, imported_entry, path)
        except CallFailed as error:
            raise UsageError(f"cannot import {path}: {error}") from None


@contextlib.contextmanager
def isolated_plugins(study: Study, note: Callable[[str], None]) -> Iterator[Plugins]:
    with Caller(PRELOAD, study.import_seconds, note) as call:
        call.always_first("the libraries", always_read_sources)
        registry = load_registry(study.load, lambda origin: call(origin.label, entries_of, origin))
        yield Plugins(registry, call, note)


class Code:
    """The code behind some plugins, and what the caller has changed in it since importing it."""

    def __init__(self, selection: Selection, plugins: Plugins) -> None:
        self.dependencies: dict[object, Dependencies] = {}
        for choice in selection:
            if not choice.reference.built_in and _home(choice) not in self.dependencies:
                arguments = choice.reference, choice.value.modules if choice.value else ()
                found = plugins.call(choice.label, dependencies_of, *arguments)
                self.dependencies[_home(choice)] = found

        forget_edited_modules()
        modules = {name for each in self.dependencies.values() for name in each.modules}
        held = overrides.held_by_caller(modules)
        fresh = plugins.call(listing(held), overrides.digests, held) if held else {}
        here = overrides.digests(held).items()
        self._changed = {place: value for place, value in here if fresh.get(place) != value}
        self.overrides = overrides.pickled(self._changed)
        if self.overrides:
            plugins.call.always_first(listing(held), overrides.apply, self.overrides)
            names = dict.fromkeys(map(overrides.shown, self.overrides))
            plugins.note(f"Using this process's {listing(names, 5)}, not a fresh import's")

    def key(self, choice: Choice) -> str:
        """Hash a plugin's name, parameters and code."""
        behind = self.dependencies.get(_home(choice), Dependencies("", {}))
        changed = sorted(each for each in self._changed.items() if each[0][0] in behind.modules)
        value = choice.value and choice.value.digest
        return digest(choice.spec.identity, value, behind.digest, changed)


def _home(choice: Choice) -> object:
    """Plugins from one file or package share their dependencies."""
    return choice.reference.origin or choice.reference
