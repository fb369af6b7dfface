"""One declaration for each setting, from which its flag, keyword and study-file key follow."""

import dataclasses
from typing import Any, Literal, NamedTuple

from ordbench.validation import Check


class Option(NamedTuple):
    """How a setting is checked, and how the command line shows it.

    Attributes
    ----------
    check : callable
    metavar : str
        What its flag takes; empty for a flag that takes nothing.
    help : str
        Empty if it has no flag.
    repeats : {"single", "joined", "listed"}
        What a flag given twice means: one value, one comma-separated list, or two items.
    is_path : bool
        Whether a study file gives it relative to itself.
    """

    check: Check
    metavar: str = ""
    help: str = ""
    repeats: Literal["single", "joined", "listed"] = "single"
    is_path: bool = False


def option(*described: Any, default: Any = None, **more: Any) -> Any:
    """Declare a dataclass field that is a setting. The arguments are `Option`'s."""
    return dataclasses.field(default=default, metadata={"option": Option(*described, **more)})


def options_of(settings: type) -> dict[str, Option]:
    """List the settings that a dataclass declares."""
    fields = dataclasses.fields(settings)
    return {each.name: each.metadata["option"] for each in fields if each.metadata}


def checks_of(settings: type) -> dict[str, Check]:
    return {name: each.check for name, each in options_of(settings).items()}
