"""The command and environment of a new Python process that can import what this one can."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from ordbench.importing import ADDED_FOLDERS

# One thread a worker shares the cores fairly, and makes every sum repeat bit for bit.
# The libraries read these as they load. The last is for Apple's Accelerate.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "BLIS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}


def import_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path if entry not in ADDED_FOLDERS]


def command(function: Callable[..., None], *arguments: Any) -> list[str]:
    """Give the command that calls a module's function. The arguments must fit JSON."""
    code = (
        "import json, sys; sys.path[:], *rest = json.loads(sys.argv.pop()); "
        f"from {function.__module__} import {function.__name__} as main; main(*rest)"
    )
    return [sys.executable, "-P", "-c", code, json.dumps([import_path(), *arguments])]
