"""Turns a text file into UTF-8."""

from pathlib import Path

from ordbench.exceptions import UsageError


def read_utf8(path: Path) -> bytes:
    """Read a file in UTF-8, in UTF-16 with a byte order mark, or in cp1252."""
    data = path.read_bytes()
    readable = data.isascii()
    if not readable:
        from bs4 import UnicodeDammit  # slow to import

        found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
        data = (found.unicode_markup or "").encode()
        known = str(found.original_encoding).startswith(("utf", "cp1252"))
        readable = known and not found.contains_replacement_characters
    if not readable or b"\0" in data:
        raise UsageError(
            "it holds NUL bytes, or is not text in UTF-8, UTF-16 or cp1252; save it as CSV UTF-8"
        )
    return data
