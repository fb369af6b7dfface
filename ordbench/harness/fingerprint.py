"""Hashes the code behind a plugin, so that a stored row is reused only while it is the same.

The user's own modules count by content, with all that they import; installed libraries
by version; and what has no file, as in a notebook, by its bytecode and the values it uses.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import ordbench
import ordbench.plugins
from ordbench.exceptions import describe
from ordbench.harness.hashing import RUNS_UNSEEN_CODE, Hasher, Opaque
from ordbench.harness.job import SourceFile

ALWAYS = ("numpy", "scipy", "scikit-learn", "pandas")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def version_of(library: str) -> str:
    """Give a distribution's version. ordbench's includes a hash of the code that makes rows."""
    if library == "python":
        return ".".join(map(str, sys.version_info[:2]))
    if library == "ordbench":
        return f"{ordbench.__version__}+{_own_code('*.py')[:12]}"
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return "missing"


def _own_code(pattern: str) -> str:
    root = Path(ordbench.__file__).parent
    folders = [root, *(root / name for name in ("data", "estimators", "harness"))]
    files = [
        path
        for folder in [*folders, Path(ordbench.plugins.__file__).parent]
        for path in sorted(folder.glob(pattern))
    ]
    return digest([hashlib.sha256(path.read_bytes()).digest() for path in files])


def _installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


def _find(module: str) -> importlib.machinery.ModuleSpec | None:
    """Locate a module without running it or its packages."""
    loaded = sys.modules.get(module)
    if loaded is not None:
        spec = importlib.machinery.ModuleSpec(
            module, None, origin=getattr(loaded, "__file__", None)
        )
        spec.submodule_search_locations = getattr(loaded, "__path__", None)
        return spec
    package = module.rpartition(".")[0]
    if not package:
        return importlib.util.find_spec(module)
    parent = _find(package)
    if parent is None or not parent.submodule_search_locations:
        return None
    return importlib.machinery.PathFinder.find_spec(module, [*parent.submodule_search_locations])


class Fingerprinter:
    """Also gathers the files and library versions that another machine would need."""

    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}
        self.versions = {name: version_of(name) for name in ("python", "ordbench")}
        self._library = functools.cache(self._read_library)
        self._owners = functools.cache(importlib.metadata.packages_distributions)
        compiled = _own_code(f"*{importlib.machinery.EXTENSION_SUFFIXES[0]}")
        self.base = digest(self.versions, compiled, self._libraries(ALWAYS))

    def of(self, value: Any, module: str | None = None) -> str:
        """Hash a value and the code behind it. `module` registered it. May raise Opaque."""
        hasher = Hasher()
        own = module and module.partition(".")[0]
        doubts: list[str] = []
        found: dict[str, object] = {}
        try:
            found[""] = hasher.hash(value)
        except Exception as error:
            doubts.append(str(error) if isinstance(error, Opaque) else describe(error))
        queue = [*hasher.modules, *([module] if module else [])]
        while queue:  # even after a doubt, since the files are still needed
            name = queue.pop()
            top = name.partition(".")[0]
            if name not in found and top not in (*sys.stdlib_module_names, "ordbench", "__main__"):
                found[name], imports = self._module(name, top == own, doubts)
                queue += imports
        if "missing" not in found.values():
            doubts = [doubt for doubt in doubts if "sys.path" not in doubt]
        if doubts:
            raise Opaque(doubts[0])
        return digest(sorted(found.items()))

    def _module(self, name: str, own: bool, doubts: list[str]) -> tuple[object, list[str]]:
        """Give what identifies a module, and the modules on which it depends."""
        top, package = name.partition(".")[0], name.rpartition(".")[0]
        home = _find(top)
        if home is None:
            return "missing", []
        where = home.origin or next(iter(home.submodule_search_locations or ()), "")
        if _installed(where) and not own and (owners := self._distributions(top)):
            return self._libraries(owners), []
        spec = _find(name)
        if spec is None or not spec.origin or not Path(spec.origin).is_file():
            if spec is not None and spec.submodule_search_locations is None and not package:
                doubts.append(f"the module {name} has no file")
            return None, [package] if package else []
        path = Path(spec.origin)
        content, is_package = path.read_bytes(), spec.submodule_search_locations is not None
        if not _installed(where):
            relative = Path(*name.split(".")[: None if is_package else -1], path.name)
            if name.startswith("_ordbench_file_"):
                relative = Path(name, path.name)
            self.files[str(path)] = SourceFile(str(path), str(relative), content)
        imports = [package] if package else []
        if path.suffix == ".py":
            imports += _imports(content, name if is_package else package, path.name, doubts)
        return (hashlib.sha256(content).hexdigest(), _constants(name)), imports

    def _distributions(self, top: str) -> list[str]:
        name = "scikit-learn" if top == "sklearn" else top
        return [name] if name in self.versions else self._owners().get(top, [])

    def _libraries(self, names: Any) -> list[tuple[str, str]]:
        """Give the builds of some distributions and of all that they require."""
        found, queue = {}, list(names)
        while queue:
            name = canonicalize_name(queue.pop())
            if name not in found and name != "ordbench":
                found[name], requirements = self._library(name)
                queue += requirements
        return sorted(found.items())

    def _read_library(self, name: str) -> tuple[str, list[str]]:
        try:
            distribution = importlib.metadata.distribution(name)
        except importlib.metadata.PackageNotFoundError:
            return "missing", []
        metadata = distribution.metadata
        build = self.versions[name] = metadata["Version"]
        if distribution.read_text("direct_url.json"):  # rebuilt without a new version, perhaps
            record = (distribution.read_text("RECORD") or "").splitlines()
            build += digest([line for line in record if ".py," in line or ".so," in line])
        lines = [line for line in metadata.get_all("Requires-Dist") or [] if "extra" not in line]
        required = [Requirement(line) for line in lines]
        return build, [each.name for each in required if not each.marker or each.marker.evaluate()]


def _imports(source: bytes, package: str, file: str, doubts: list[str]) -> Iterator[str]:
    """Yield every module that a file may import, wherever in it the import stands."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # then it cannot be imported either
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Attribute) and ast.unparse(node) == "sys.path":
            doubts.append(f"{file} changes sys.path to import something")
        elif isinstance(node, ast.Call):
            called = ast.unparse(node.func)
            first = getattr(node.args[0], "value", None) if node.args else None
            if called.endswith(("import_module", "__import__")) and isinstance(first, str):
                yield importlib.util.resolve_name(first, package or "none")
            elif called in ("exec", "eval") or called.split(".")[-1] in RUNS_UNSEEN_CODE:
                doubts.append(f"{file} calls {called}")


def _constants(module: str) -> list[tuple[str, str]]:
    """Hash a module's plain values, which it may have read from a file or the environment."""
    found = []
    for name, value in getattr(sys.modules.get(module), "__dict__", {}).items():
        plain = isinstance(value, str | int | float | tuple | list | dict | np.ndarray)
        if plain and not name.startswith("__"):
            with contextlib.suppress(Exception):  # the file's content still counts
                found.append((name, Hasher().hash(value)))
    return found
