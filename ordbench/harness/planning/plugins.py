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
from ordbench.harness.study.objects import hashed
from ordbench.harness.study.plan import digest
from ordbench.harness.study.references import Reference, imported_entry
from ordbench.harness.study.settings import Study
from ordbench.importing import always_read_sources, forget_edited_modules
from ordbench.registry import Entry, Registry, entries_of, load_registry

Root = tuple[Reference | None, frozenset[str]]  # a plugin, or the modules that an object refers to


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
        self._plugins = plugins
        self._roots = {root: choice.label for choice in selection for root in _roots(choice)}
        self.dependencies = self._follow_imports()
        modules: dict[str, str] = {}
        for name, path in (each for found in self.dependencies.values() for each in found.modules):
            if modules.setdefault(name, path) != path:
                raise UsageError(
                    f'two modules are both called "{name}", and Python can import only one: '
                    f"{modules[name]} and {path}; rename one of them"
                )
        forget_edited_modules()
        self.overrides: overrides.Overrides = {}
        self._changed: dict[overrides.Place, str | None] = {}
        if held := overrides.held_by_caller(modules):
            self._compare_with_caller(held)

    def key(self, choice: Choice) -> str:
        """Hash a plugin's name, parameters and code."""
        behind = [self.dependencies[root] for root in _roots(choice)]
        modules = {name for each in behind for name, _ in each.modules}
        changed = sorted(each for each in self._changed.items() if each[0][0] in modules)
        value = choice.value and choice.value.digest
        return digest(choice.spec.identity, value, [each.digest for each in behind], changed)

    def _follow_imports(self) -> dict[Root, Dependencies]:
        call = self._plugins.call
        return {root: call(label, dependencies_of, *root) for root, label in self._roots.items()}

    def _compare_with_caller(self, held: list[str]) -> None:
        call, what = self._plugins.call, listing(held)
        fresh = call(what, overrides.digests, held)
        changed = overrides.differences(overrides.digests(held), fresh)
        if not changed:
            return
        # What differs between two fresh imports, such as the time, is not the caller's doing.
        call.restart()
        self._follow_imports()
        again = call(what, overrides.digests, held)
        self._changed = {p: each for p, each in changed.items() if again.get(p) == fresh.get(p)}
        self.overrides = overrides.pickled(changed)
        call.always_first(what, overrides.apply, self.overrides)
        if names := dict.fromkeys(map(overrides.shown, self._changed)):
            self._plugins.note(f"Using this process's {listing(names, 5)}, not a fresh import's")


def _roots(choice: Choice) -> list[Root]:
    """List where a plugin's code starts. Those from one file or package share that."""
    roots: list[Root] = []
    if (reference := choice.reference).origin and not reference.built_in:
        roots.append((Reference("", reference.origin), frozenset()))
    elif choice.value:
        roots.append((None, choice.value.modules))
    elif not reference.origin:
        roots.append((reference, frozenset()))
    if choice.tuning and (modules := hashed(choice.tuning.grid).modules):  # it holds objects
        roots.append((None, modules))
    return roots
