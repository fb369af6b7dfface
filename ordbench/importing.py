"""Imports the user's own code: plugin files, and the modules beside them."""

import hashlib
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import sys
import sysconfig
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ordbench.exceptions import UsageError

PRIVATE_PREFIX = "_ordbench_file_"

ADDED_FOLDERS: list[str] = []  # that plugin files put on the import path
_imported: dict[str, tuple[Path, bytes]] = {}  # the modules that plugin files brought in


def is_installed(path: str) -> bool:
    """Tell a library's file from one of the user's own."""
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)
    return in_packages or path.startswith(sysconfig.get_path("stdlib") + os.sep)


class _SourceLoader(importlib.machinery.SourceFileLoader):
    """Ignores cached bytecode, which Python trusts after a same-size edit in the same second."""

    def get_code(self, fullname: str) -> Any:
        return self.source_to_code(self.get_data(self.path), self.path)


class _UserFinder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None or type(spec.loader) is not importlib.machinery.SourceFileLoader:
            return spec
        if not is_installed(spec.loader.path) and name.partition(".")[0] != "ordbench":
            spec.loader = _SourceLoader(name, spec.loader.path)
        return spec


def always_read_sources() -> None:
    """Make this process run the user's modules as their files now are."""
    if not any(isinstance(finder, _UserFinder) for finder in sys.meta_path):
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _UserFinder())


def import_file(path: Path) -> types.ModuleType:
    """Import a file under its own name, so that a process it starts can import it too."""
    if not path.is_file():
        raise UsageError(f"there is no file {path}")
    forget_edited_modules()
    _search_first(path.parent)
    importlib.invalidate_caches()
    name = path.stem
    if not _would_import(name, path):
        name = PRIVATE_PREFIX + hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    if name in sys.modules:
        return sys.modules[name]

    before = set(sys.modules)
    spec = importlib.util.spec_from_loader(name, _SourceLoader(name, str(path)))
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    for new in sys.modules.keys() - before:
        file = getattr(sys.modules[new], "__file__", None)
        if file and not is_installed(file) and new.partition(".")[0] != "ordbench":
            _imported[new] = Path(file), Path(file).read_bytes()
    if name.startswith(PRIVATE_PREFIX):
        _send_by_value(module)
    return module


def _send_by_value(module: types.ModuleType) -> None:
    """Have joblib and multiprocessing send a module's code to processes that cannot import it."""
    from multiprocessing.reduction import ForkingPickler

    import cloudpickle

    def reduce(pickler: object, value: object) -> Any:
        is_code = isinstance(value, type | types.FunctionType)
        if is_code and str(value.__module__).startswith(PRIVATE_PREFIX):
            return cloudpickle.loads, (cloudpickle.dumps(value),)
        return NotImplemented

    cloudpickle.register_pickle_by_value(module)
    ForkingPickler.reducer_override = reduce  # type: ignore[method-assign]


def _search_first(folder: Path) -> None:
    """Put a folder on the import path: after the libraries, but before other plugins' folders."""
    if str(folder) in sys.path and str(folder) not in ADDED_FOLDERS:
        return
    others = [each for each in ADDED_FOLDERS if each != str(folder)]
    ADDED_FOLDERS[:] = [str(folder), *others]
    sys.path[:] = [each for each in sys.path if each not in ADDED_FOLDERS] + ADDED_FOLDERS
    for name, module in list(sys.modules.items()) if others else ():
        top = name.partition(".")[0]
        if (folder / f"{top}.py").is_file() or (folder / top / "__init__.py").is_file():
            home = Path(getattr(module, "__file__", None) or name)
            if any(Path(each, top) in (home.with_suffix(""), *home.parents) for each in others):
                del sys.modules[name]  # another folder's module of the same name


def _would_import(name: str, path: Path) -> bool:
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        origin = getattr(
            name and "." not in name and importlib.util.find_spec(name), "origin", None
        )
    return origin is not None and Path(origin).resolve() == path


def forget_edited_modules() -> None:
    """Once a module that a plugin file brought in has been edited, import them all afresh."""
    if any(not path.is_file() or path.read_bytes() != old for path, old in _imported.values()):
        for name in _imported:
            sys.modules.pop(name, None)
        _imported.clear()
