"""Pickles and hashes what the caller gives in Python, with code from a notebook or script."""

import dis
import hashlib
import io
import pkgutil
import sys
import types
from typing import Any, NamedTuple, ParamSpec, TypeVar

import cloudpickle
import numpy as np

CLASS_BOOKKEEPING = {
    "__dict__",
    "__weakref__",
    "_abc_impl",
    "__firstlineno__",
    "__slotnames__",
    "__doc__",
}


class Hashed(NamedTuple):
    digest: str
    modules: frozenset[str]  # those that the value refers to


def dumps(value: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


def hashed(value: Any) -> Hashed:
    """Hash a value's pickle, less what differs between two runs of the same program."""
    buffer = io.BytesIO()
    hasher = _Hasher(buffer)
    hasher.dump(value)
    return Hashed(hashlib.sha256(buffer.getvalue()).hexdigest(), frozenset(hasher.modules))


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ufunc) and (home := _home_of(value)):
            return pkgutil.resolve_name, (f"{home}:{value.__name__}",)
        if value is _global_stream():  # SciPy's distributions hold it, and each fit seeds it
            return _global_stream, ()
        return super().reducer_override(value)


def _global_stream() -> Any:
    return np.random.mtrand._rand


def _home_of(ufunc: np.ufunc) -> str | None:
    """Name a library that holds a ufunc.

    SciPy's do not know their module. pickle guesses the first that has imported one,
    which is the user's script, and no worker has that.
    """
    for name, module in list(sys.modules.items()):
        held = getattr(module, "__dict__", {}).get(ufunc.__name__)
        if held is ufunc and not name.startswith("__"):
            return name
    return None


class _Hasher(_Pickler):
    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer)
        self.modules: set[str] = set()
        self._classes: set[type] = set()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):  # their order varies from process to process
            return sorted(value, key=repr)
        if isinstance(value, np.ufunc | TypeVar | ParamSpec):
            return value.__name__
        if isinstance(value, types.ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, types.CodeType):  # without its file and line numbers
            self._note_imports(value)
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, types.FunctionType | types.BuiltinFunctionType | type):
            self.modules.add(value.__module__ or "builtins")
        if isinstance(value, type) and (
            value.__module__ == "__main__" or "<locals>" in value.__qualname__
        ):  # cloudpickle would give it a random identifier
            if value in self._classes:
                return value.__qualname__
            self._classes.add(value)
            members = {
                key: each for key, each in vars(value).items() if key not in CLASS_BOOKKEEPING
            }
            return value.__qualname__, value.__bases__, members
        return None

    def _note_imports(self, code: types.CodeType) -> None:
        """Find the modules that a function imports as it runs, whose files count too."""
        module = ""
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                self.modules.add(module := step.argval)
            elif step.opname == "IMPORT_FROM":
                self.modules.add(f"{module}.{step.argval}")
