"""The look that all figures share: colours, panels, legends and ticks.

matplotlib is imported on first use, so that listing the figures costs nothing.
"""

import contextlib
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ordbench.report.content import Figure
from ordbench.text import printable

# Okabe and Ito's palette, then Paul Tol's; both are made for colour-blind readers.
# No set of twenty stays distinct for everyone, so the markers differ too.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#332288", "#888888",
    "#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677", "#663333", "#DDCC77",
    "#225555", "#6699CC", "#666633", "#EE99AA",
)  # fmt: skip
MARKERS = "os^Dv<>PXph"
DASHED = {"color": "black", "linestyle": "--", "linewidth": 1}
DOTTED = DASHED | {"linestyle": ":"}
WIDTH = 9.6  # inches
LINE = 0.19  # inches for a line of text
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "ordbench",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "text.usetex": False,
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draw in this style, whatever the user's own matplotlib settings are."""
    import matplotlib.style

    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def drawn(draw: Callable[[], Figure]) -> Figure:
    """Build a figure that keeps its look when it is later shown under the user's settings."""
    with styled():
        figure = draw()
        # Left alone, matplotlib makes ticks only as it renders, from the settings of that moment.
        for axes in figure.axes:
            axes.xaxis.get_major_ticks()
            axes.yaxis.get_major_ticks()
    return figure


def looks(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    return {
        method: {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}
        for i, method in enumerate(methods)
    }


def short(text: str, width: int = 44) -> str:
    """Cut the middle out of a long name, since grids differ at the end."""
    text = printable(text)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"


def wrapped(text: str, width: int) -> str:
    """Fit a name on two lines, breaking between parameters."""
    spaced = short(text, 2 * width - 10).replace(",", ", ")
    return textwrap.fill(spaced, width, break_on_hyphens=False)


def blank(height: float) -> Figure:
    import matplotlib.figure

    return matplotlib.figure.Figure(figsize=(WIDTH, height))


def panels(
    count: int,
    legend: dict[str, dict[str, Any]],
    height: float = 2.0,
    left: float = 0.75,
    columns: int = 3,
    gap: float = 0.8,
    above: float = 0.56,
    widest: float = 6.5,
) -> tuple[Figure, list[Any]]:
    """Lay out panels below a legend. Fixed margins draw twice as fast as a layout engine.

    Lengths are in inches: a panel's height, the left margin, the gap between columns, the room
    above a panel for its title, and its greatest width.
    """
    from matplotlib.lines import Line2D

    columns = min(count, 2 if count == 4 else columns)
    rows = math.ceil(count / columns)
    longest = max((len(short(name)) for name in legend), default=1)
    across = max(1, min(len(legend), int((WIDTH - 0.4) / (0.07 * longest + 0.6))))
    top = LINE * math.ceil(len(legend) / across) + 0.1
    total = top + rows * (height + above + 0.52)
    figure = blank(total)
    width = min((WIDTH - left - 0.25 - gap * (columns - 1)) / columns, widest)
    axes = []
    for i in range(count):
        row, column = divmod(i, columns)
        x, y = (
            left + column * (width + gap),
            total - top - (row + 1) * (height + above + 0.52) + 0.52,
        )
        axes.append(figure.add_axes((x / WIDTH, y / total, width / WIDTH, height / total)))
    if legend:
        handles = [Line2D([], [], **look) for look in legend.values()]
        names = [short(name) for name in legend]
        figure.legend(
            handles, names, loc="upper center", ncols=across, frameon=False, borderaxespad=0
        )
    return figure, axes


def log_ticks(axis: Any, ticks: Sequence[float] = ()) -> None:
    """Label a log axis with ordinary numbers: at `ticks`, if there are only a few."""
    from matplotlib import ticker

    low, high = axis.get_view_interval()
    if 0 < len(ticks) <= 5:
        axis.set_major_locator(ticker.FixedLocator(ticks))
    elif high > 1.8 * low:
        steps = (1,) if high > 40 * low else (1, 2, 5) if high > 3.5 * low else (1, 1.5, 2, 3, 5, 7)
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=6))
    else:
        axis.set_major_locator(ticker.MaxNLocator(3))
    axis.set_major_formatter(lambda x, _: f"{x:,.0f}" if x >= 100 else f"{x:.3g}")
    axis.set_minor_locator(ticker.NullLocator())
