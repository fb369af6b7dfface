"""Errors and warnings, and the wording that their messages share."""

import difflib
from collections.abc import Iterable


class UsageError(ValueError):
    """A study's settings, plugins or data cannot be used. Its message says why."""


class Skip(Exception):
    """Raised by a plugin that does not apply to the data, with the reason."""


class SeparationWarning(UserWarning):
    """Some parameters have no finite maximum likelihood estimate."""


class CollinearityWarning(UserWarning):
    """Some columns are constant or combinations of others, and were left out."""


def listing(items: Iterable[object], most: int = 10) -> str:
    """Join the first few items with commas, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown(kind: str, name: object, valid: Iterable[object], where: str = "") -> UsageError:
    """Make the error for a name that is not valid, with the nearest one that is."""
    names = {str(item).casefold(): str(item) for item in valid}
    nearest = difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0.5)
    hint = f'did you mean "{names[nearest[0]]}"? ' if nearest else ""
    choices = f"Choose from: {listing(names.values(), 25)}" if names else "There are none"
    message = hint + choices if hint else choices[0].lower() + choices[1:]
    return UsageError(f'unknown {kind} "{name}"{where}; {message}')


def describe(error: BaseException) -> str:
    """Give an exception's type and text, even if printing it fails."""
    try:
        text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
