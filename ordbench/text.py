"""Makes users' words safe to print."""

import io
import re
import sys
import textwrap

WIDTH = 100  # of what the commands print
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Replace what would steer a terminal, or break a table's row."""
    return CONTROL.sub(" ", str(text))


def wrap(text: str, indent: str = "", first: str = "") -> list[str]:
    """Break text into printable lines, the first after `first` and the rest after `indent`."""
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )


def write_utf8() -> None:
    """Make this process's output UTF-8 on Windows, whose code pages lack most characters."""
    for stream in (sys.stdout, sys.stderr):
        if sys.platform == "win32" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
