"""Picks the fastest build of the compiled kernel that this processor can run."""

import importlib
import importlib.util
import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from types import ModuleType


def load(instruction_set: str) -> "ModuleType":
    """Import one build of the kernel."""
    suffix = "" if instruction_set == "baseline" else f"_{instruction_set}"
    return importlib.import_module(f"ordbench._newton{suffix}")


if importlib.util.find_spec("ordbench._newton") is None:
    raise ImportError(
        f"the compiled kernel is missing from {Path(__file__).parent}. In a checkout, Python "
        "imports the source folder instead of the installed package: run from another "
        "directory, or install with `pip install -e .`"
    )

AVAILABLE: list[str] = [
    name
    for name in load("baseline").instruction_sets()
    if name == "baseline" or importlib.util.find_spec(f"ordbench._newton_{name}")
]
INSTRUCTION_SET = os.environ.get("ORDBENCH_INSTRUCTION_SET") or AVAILABLE[-1]
if INSTRUCTION_SET not in AVAILABLE:
    raise ImportError(
        f"ORDBENCH_INSTRUCTION_SET is {INSTRUCTION_SET!r}; "
        f"this processor runs {', '.join(AVAILABLE)}"
    )

if TYPE_CHECKING:
    from ordbench import _newton as kernel
else:
    kernel = load(INSTRUCTION_SET)

__all__ = ["AVAILABLE", "INSTRUCTION_SET", "kernel", "load"]
