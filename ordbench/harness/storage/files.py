"""The files that ordbench writes beside the store. It changes none that it did not record."""

import hashlib
import itertools
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ordbench.exceptions import UsageError

REPORT_SUFFIXES = (".html", ".svg", ".pdf")
LIST_NAME = ".ordbench-files.json"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class OwnFiles:
    """A folder's list of ordbench's files, each with a hash. One that was edited is the user's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        path = folder / LIST_NAME
        try:
            listed = json.loads(path.read_bytes()) if path.exists() else {"files": {}, "of": {}}
            self._digests: dict[str, list[str]] = dict(listed["files"])
            self._made_from: dict[str, list[str]] = dict(listed["of"])
        except (OSError, ValueError, KeyError, TypeError):
            raise UsageError(f"{path} is not ordbench's list of its files; move it away") from None

    def write(self, contents: Mapping[str, bytes], made_from: str = "") -> dict[str, Path]:
        """Write files, and give their paths. Where the user has one, ordbench's is named apart.

        `made_from` identifies their source, for `hold`.
        """
        names = {name: self._free_name(name, content) for name, content in contents.items()}
        new = {names[name]: content for name, content in contents.items()}
        new = {name: content for name, content in new.items() if self._is_free(name)}
        for name, content in new.items():  # listed first, in case this process is killed
            self._digests[name] = [*self._digests.get(name, [])[-1:], _digest(content)]
        if made_from:
            self._made_from = {made_from: list(names.values())}
        try:
            self._save()
            for name, content in new.items():
                _replace(self._folder / name, content)
        except OSError as error:
            raise UsageError(f"cannot write {error.filename}: {error.strerror}") from None
        return {name: self._folder / used for name, used in names.items()}

    def hold(self, made_from: str) -> list[Path]:
        """Give the files made from that source if they are all still as written, or else none."""
        names = self._made_from.get(made_from, [])
        return [self._folder / name for name in names] if all(map(self._is_own, names)) else []

    def remove_report(self) -> None:
        """Delete the page and the figures, if they are still as ordbench wrote them."""
        if names := [name for name in self._digests if name.endswith(REPORT_SUFFIXES)]:
            for name in names:
                if self._is_own(name):
                    (self._folder / name).unlink()
                del self._digests[name]
            self._made_from = {}
            self._save()

    def adopt(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._digests[path.relative_to(self._folder).as_posix()] = [_digest(path.read_bytes())]
        self._save()

    def _is_own(self, name: str) -> bool:
        path = self._folder / name
        inside = ".." not in Path(name).parts and not Path(name).is_absolute()
        plain = inside and name in self._digests and path.is_file() and not path.is_symlink()
        return plain and _digest(path.read_bytes()) in self._digests[name]

    def _is_free(self, name: str) -> bool:
        return not os.path.lexists(self._folder / name) or self._is_own(name)

    def _free_name(self, name: str, content: bytes) -> str:
        stem, _, suffix = name.rpartition(".")
        others = (f"{stem}.ordbench{f'-{i}' * (i > 1)}.{suffix}" for i in itertools.count(1))
        return next(
            each
            for each in itertools.chain([name], others)
            if self._is_free(each)
            or ((path := self._folder / each).is_file() and path.read_bytes() == content)
        )

    def _save(self) -> None:
        listed = {"files": self._digests, "of": self._made_from}
        _replace(self._folder / LIST_NAME, json.dumps(listed, indent=1).encode())


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
