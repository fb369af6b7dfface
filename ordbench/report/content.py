"""What a section of the report is made of. The terminal, the page and notebooks draw these."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ordbench.report.grid import Grid
from ordbench.stored import StoredStudy

if TYPE_CHECKING:
    import matplotlib.figure

Figure: TypeAlias = "matplotlib.figure.Figure"
FEW_DATASETS = 3  # up to this many, each gets its own answer and figures


class Heading(NamedTuple):
    text: str


class Text(NamedTuple):
    text: str


class Note(NamedTuple):
    """Small print."""

    text: str


class Alert(NamedTuple):
    """Something that went wrong, and bears on the result."""

    text: str


class Code(NamedTuple):
    text: str


class Table(NamedTuple):
    title: str
    grid: Grid
    note: str = ""


class Picture(NamedTuple):
    name: str  # of a Plot


class Fold(NamedTuple):
    """Detail that stays closed until it is asked for."""

    title: str
    blocks: Sequence["Block"]


Block: TypeAlias = Heading | Text | Note | Alert | Code | Table | Picture | Fold


class Plot(NamedTuple):
    """A figure that can be drawn. It is saved with the report if the page shows it."""

    title: str
    draw: Callable[[], Figure]
    note: str = ""
    by_name_only: bool = False  # whether `Results.figures` leaves it out


class Section(NamedTuple):
    """One subject of the report. Each function gives nothing where the subject does not apply.

    Attributes
    ----------
    answer : function
        A few sentences, of which the first is the conclusion, and at most one Picture. A report
        opens with the answer of the first section that has one.
    summary : function
        Its part of the terminal summary. It must not import pandas or matplotlib.
    page : function
        Its part of the page, starting with a Heading.
    plots : function
        Its figures by name, none of them drawn yet.
    """

    answer: Callable[[StoredStudy], Iterable[Block]] = lambda study: ()
    summary: Callable[[StoredStudy], Iterable[Block]] = lambda study: ()
    page: Callable[[StoredStudy], Iterable[Block]] = lambda study: ()
    plots: Callable[[StoredStudy], dict[str, Plot]] = lambda study: {}
