"""Pickles what goes to a worker, with code from a notebook or script included by value."""

import io
import pkgutil
import sys
from typing import Any

import cloudpickle
import numpy as np


def dumps(value: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


def home_of(ufunc: np.ufunc) -> str | None:
    """Name a library that holds a ufunc.

    SciPy's do not know their module. pickle guesses the first that has imported one,
    which is the user's script, and no worker has that.
    """
    for name, module in list(sys.modules.items()):
        if (
            not name.startswith("__")
            and getattr(module, "__dict__", {}).get(ufunc.__name__) is ufunc
        ):
            return name
    return None


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ufunc) and (home := home_of(value)):
            return pkgutil.resolve_name, (f"{home}:{value.__name__}",)
        return super().reducer_override(value)
