"""Finds the source files and libraries behind a plugin, and hashes them.

The user's own modules count by content, with all that they import, and installed libraries by
version. What this cannot see, such as a value read from a file, storage/staleness.py catches.
"""

import ast
import functools
import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import ordbench
from ordbench.harness.study.job import SourceFile
from ordbench.harness.study.plan import digest
from ordbench.harness.study.references import Reference, import_method
from ordbench.importing import PRIVATE_PREFIX, is_installed
from ordbench.registry import source_of

# The libraries behind the harness and the built-in plugins.
OWN_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "lightgbm")
AFTER_THE_FITS = ("analysis", "report", "scaffold")  # folders whose code changes no stored row


class Dependencies(NamedTuple):
    digest: str
    versions: dict[str, str]  # of the libraries, which another machine must share
    files: tuple[SourceFile, ...] = ()  # which another machine must be sent
    modules: tuple[tuple[str, str], ...] = ()  # the user's or the plugin's own, with their paths


def version_of(library: str) -> str:
    """Give a distribution's version. ordbench's includes a hash of the code that makes rows."""
    if library == "python":
        return ".".join(map(str, sys.version_info[:2]))
    if library == "ordbench":
        return f"{ordbench.__version__}+{own_code('*.py')[:12]}"
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return "missing"


@functools.cache
def own_code(pattern: str, leaving_out: tuple[str, ...] = AFTER_THE_FITS) -> str:
    """Hash ordbench's files, in every folder. Cached, since they are imported only once."""
    root, plugins = Path(ordbench.__file__).parent, importlib.util.find_spec("ordbench.plugins")
    assert plugins is not None
    files = [
        path for path in root.rglob(pattern) if path.relative_to(root).parts[0] not in leaving_out
    ]
    files += Path(str(plugins.origin)).parent.glob(pattern)  # outside `root` in a checkout
    return digest(sorted({hashlib.sha256(path.read_bytes()).digest() for path in files}))


@functools.cache
def own_dependencies() -> Dependencies:
    """Describe what every fit depends on."""
    builds = _builds(OWN_LIBRARIES)
    versions = {name: version_of(name) for name in ("python", "ordbench")} | _versions(builds)
    compiled = own_code(f"*{importlib.machinery.EXTENSION_SUFFIXES[0]}")
    return Dependencies(digest(versions, compiled, sorted(builds.items())), versions)


def dependencies_of(reference: Reference | None, modules: Iterable[str] = ()) -> Dependencies:
    """Follow the imports from a plugin's module, or from those that an object refers to."""
    queue, package = list(modules), None
    if reference and reference.origin:
        source, target = source_of(reference.origin), reference.origin.target
        queue.append(source.__name__ if reference.origin.is_file else target.partition(":")[0])
        package = queue[-1].partition(".")[0]  # counts by content, even where it is installed
    elif reference:
        import_method(reference.name)
        queue.append(reference.name.partition(":")[0])

    seen, contents, paths, files, libraries = set(), {}, {}, [], set()
    while queue:
        name = queue.pop()
        top, parent = name.partition(".")[0], name.rpartition(".")[0]
        if name in seen or top in (*sys.stdlib_module_names, "ordbench", "__main__", ""):
            continue
        seen.add(name)
        installed = is_installed(_location(top))
        if installed and top != package and (owners := _distributions(top)):
            libraries.update(owners)
            continue
        queue.append(parent)
        spec = _find(name)
        if spec is None or not spec.origin or not Path(spec.origin).is_file():
            continue
        path, is_package = Path(spec.origin), spec.submodule_search_locations is not None
        contents[name] = content = path.read_bytes()
        paths[name] = str(path)
        if not installed:
            private = name.startswith(PRIVATE_PREFIX)
            folder = Path(*name.split(".")[: None if is_package or private else -1])
            files.append(SourceFile(str(path), (folder / path.name).as_posix(), content))
        if path.suffix == ".py":
            queue += _imports(content, name if is_package else parent)
    builds = _builds(libraries)
    hashes = sorted(hashlib.sha256(content).hexdigest() for content in contents.values())
    names = [each for each in paths.items() if not each[0].startswith(PRIVATE_PREFIX)]
    return Dependencies(
        digest(hashes, sorted(builds.items())), _versions(builds), tuple(files), tuple(names)
    )


def _find(module: str) -> importlib.machinery.ModuleSpec | None:
    """Locate a module without running it or its packages."""
    loaded = sys.modules.get(module)
    if loaded is not None:
        origin = getattr(loaded, "__file__", None)
        spec = importlib.machinery.ModuleSpec(module, None, origin=origin)
        spec.submodule_search_locations = getattr(loaded, "__path__", None)
        return spec
    package = module.rpartition(".")[0]
    if not package:
        return importlib.util.find_spec(module)
    parent = _find(package)
    if parent is None or not parent.submodule_search_locations:
        return None
    return importlib.machinery.PathFinder.find_spec(module, [*parent.submodule_search_locations])


def _location(top: str) -> str:
    spec = _find(top)
    if spec is None:
        return ""
    return spec.origin or next(iter(spec.submodule_search_locations or ()), "")


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Yield every module that a file may import, wherever in it the import stands."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # then it cannot be imported either
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package and package.split(".")):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


_owners = functools.cache(importlib.metadata.packages_distributions)


def _distributions(top: str) -> list[str]:
    name = "scikit-learn" if top == "sklearn" else top
    return [name] if name in OWN_LIBRARIES else _owners().get(top, [])  # the search is slow


def _builds(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Give the version and build of some distributions, and of all that they require."""
    found: dict[str, tuple[str, str]] = {}
    queue = list(names)
    while queue:
        name = canonicalize_name(queue.pop())
        if name not in found and name != "ordbench":
            found[name], requirements = _read_distribution(name)
            queue += requirements
    return found


def _versions(builds: dict[str, tuple[str, str]]) -> dict[str, str]:
    return {name: version for name, (version, _) in builds.items() if version != "missing"}


@functools.cache
def _read_distribution(name: str) -> tuple[tuple[str, str], list[str]]:
    try:
        distribution = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:
        return ("missing", ""), []
    metadata, build = distribution.metadata, ""
    if distribution.read_text("direct_url.json"):  # rebuilt without a new version, perhaps
        record = (distribution.read_text("RECORD") or "").splitlines()
        build = digest([line for line in record if "__pycache__" not in line])
    lines = [line for line in metadata.get_all("Requires-Dist") or [] if "extra" not in line]
    required = [Requirement(line) for line in lines]
    names = [each.name for each in required if not each.marker or each.marker.evaluate()]
    return (metadata["Version"], build), names
