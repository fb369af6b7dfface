"""Hashes a Python value, with any code in it that has no file to stand for it."""

import dis
import functools
import hashlib
import io
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from ordbench.harness.sending import home_of

RUNS_UNSEEN_CODE = {
    "import_module",
    "__import__",
    "spec_from_file_location",
    "SourceFileLoader",
    "run_path",
    "run_module",
    "resolve_name",
}
CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "_abc_impl", "__firstlineno__", "__slotnames__"}


class Opaque(Exception):
    """Code cannot be fingerprinted. Its argument says why."""


class Hasher(pickle.Pickler):
    """Pickles for hashing: code goes in by what it does, not by its line or its address."""

    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        super().__init__(self._buffer, protocol=4)
        self.fast = True  # no memo, which would tell equal objects from identical ones
        self.modules: set[str] = set()
        self._seen: list[Any] = []

    def hash(self, value: Any) -> str:
        self.dump(value)
        return hashlib.sha256(self._buffer.getvalue()).hexdigest()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, np.ufunc):
            self.modules.add(home_of(value) or "numpy")
            return value.__name__
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, types.MappingProxyType):
            return dict(value)
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, classmethod | staticmethod | functools._lru_cache_wrapper):
            return (value.__wrapped__,)
        if isinstance(value, functools.cached_property):
            return (value.func,)
        if isinstance(value, types.CodeType):
            return self._code(value)
        if isinstance(value, types.FunctionType | type):
            return self._definition(value)
        if isinstance(value, types.BuiltinFunctionType) and value.__module__:
            self.modules.add(value.__module__)
        return None

    def _definition(self, value: Any) -> Any:
        name = (value.__module__, value.__qualname__)
        home = sys.modules.get(value.__module__)
        in_file = name[0] != "__main__" and (
            hasattr(home, "__file__") or name[0] in sys.stdlib_module_names
        )
        if in_file:
            self.modules.add(value.__module__)
        if any(value is each for each in self._seen) or (in_file and "<" not in name[1]):
            return name
        self._seen.append(value)
        if isinstance(value, type):
            own = {key: each for key, each in vars(value).items() if key not in CLASS_BOOKKEEPING}
            return name, value.__bases__, own
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        state = name, value.__defaults__, value.__kwdefaults__, cells
        if in_file:  # lambdas share a name, so their lines tell them apart
            return *state, value.__code__.co_firstlineno, value.__code__.co_code
        used = sorted(set(_names(value.__code__)) & set(value.__globals__))
        return *state, value.__code__, [(key, value.__globals__[key]) for key in used]

    def _code(self, code: types.CodeType) -> Any:
        module = ""
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                self.modules.add(module := step.argval)
            elif step.opname == "IMPORT_FROM":
                self.modules.add(f"{module}.{step.argval}")
            elif step.argval in RUNS_UNSEEN_CODE or (
                step.opname == "LOAD_GLOBAL" and step.argval in ("exec", "eval", "globals")
            ):
                raise Opaque(f"{code.co_name} calls {step.argval}")
        return code.co_code, code.co_consts, code.co_names, code.co_varnames


def _names(code: types.CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, types.CodeType):
            yield from _names(step.argval)
