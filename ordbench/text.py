"""Makes users' words safe to print."""

import re

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Replace what would steer a terminal, or break a table's row."""
    return CONTROL.sub(" ", str(text))
