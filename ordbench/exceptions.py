"""Errors and warnings, and the wording that their messages share."""

import difflib
from collections.abc import Iterable, Sequence


class UsageError(ValueError):
    """A study's settings, plugins or data cannot be used. Its message says why."""


class Skip(Exception):
    """Raised by a plugin that does not apply to the data, with the reason."""


class TooLarge(UsageError, Skip):
    """A model is past a limit on its size. In a study, the fit is skipped for that reason."""


class InvalidOutput(Exception):
    """A plugin returned something that breaks its contract."""


class FitWarning(UserWarning):
    """A warning about some columns and classes, which a caller can word with its own names.

    Parameters
    ----------
    template : str
        The message. `{columns}` stands for all the columns, and `{0}`, `{1}`, ... for the classes.
    columns : list of int
        Positions in X.
    classes : list
        Labels, as the estimator was given them.
    names : list of str, optional
        The names of all the columns of X; by default x0, x1, ...

    Examples
    --------
    >>> warning = FitWarning("{columns} separates {0} from {1}", [1], [0, 2])
    >>> str(warning)
    'column x1 separates 0 from 2'
    >>> warning.worded(["age", "dose"], ["low", "medium", "high"])
    'column dose separates low from high'
    """

    def __init__(
        self,
        template: str,
        columns: Sequence[int] = (),
        classes: Sequence[object] = (),
        names: Sequence[str] | None = None,
    ) -> None:
        super().__init__(template, list(columns), list(classes), names)

    def __str__(self) -> str:
        return self.worded()

    def worded(
        self, column_names: Sequence[str] | None = None, class_names: Sequence[str] | None = None
    ) -> str:
        """Give the message. `class_names` name the labels 0, 1, ..., where those were used."""
        template, columns, classes, names = self.args
        if not columns and not classes:
            return str(template)
        names = names if column_names is None else column_names
        shown = listing(f"x{j}" if names is None else names[j] for j in columns)
        if class_names is not None:
            by_rank = dict(enumerate(class_names))
            classes = [by_rank.get(label, label) for label in classes]
        return str(template.format(*classes, columns=f"column{'s' * (len(columns) > 1)} {shown}"))


class SeparationWarning(FitWarning):
    """Some parameters have no finite maximum likelihood estimate."""


class CollinearityWarning(FitWarning):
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
