"""Tables in each format, with users' words kept as words."""

import html
import re
from collections.abc import Callable, Sequence
from typing import Any

from rich.cells import cell_len

from ordbench.analysis.frames import Frame
from ordbench.report.grid import Column, Grid
from ordbench.text import printable

LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
}
PDFTEX_LETTERS = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ£×±°]")
LATEX_WIDTH = 88  # characters, in the small font
LATEX_ROWS = 40  # a tabular cannot break across pages


def _aligned(rows: Sequence[Sequence[str]], grid: Grid, gap: str) -> list[str]:
    """Pad cells into columns, with numbers to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, column: Column) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if column.numeric else cell + space

    return [gap.join(map(pad, row, widths, grid.columns)) for row in rows]


def _rows(grid: Grid, escape: Callable[[str], str], bold: str, minus: str = "-") -> list[Any]:
    """Give the heading and the rows, escaped. `bold` has a %s where the text goes."""

    def texts(column: Column) -> list[str]:
        cells = [escape(printable(cell)) for cell in column.cells]
        if column.numeric and minus != "-":
            cells = [re.sub(r"(?<![\w}])-(?=\d|inf)", minus, cell) for cell in cells]
        for row in column.bold:
            cells[row] = bold % cells[row]
        return [escape(printable(" ".join(column.lines))), *cells]

    return list(zip(*map(texts, grid.columns), strict=True))


def as_text(grid: Grid) -> str:
    height = max(len(column.lines) for column in grid.columns)

    def texts(column: Column) -> list[str]:
        marks = column.marks or ["*" * (row in column.bold) for row in range(grid.rows)]
        cells = column.cells
        if any(marks):
            cells = [f"{cell} {mark:1}" for cell, mark in zip(cells, marks, strict=True)]
        return [*[""] * (height - len(column.lines)), *map(printable, [*column.lines, *cells])]

    rows = list(zip(*map(texts, grid.columns), strict=True))
    return "".join(f"{line.rstrip()}\n" for line in _aligned(rows, grid, "  "))


def as_csv(table: Frame) -> str:
    """Keep full precision. Text that a spreadsheet would run gets a leading apostrophe."""

    def inert(value: Any) -> Any:
        if not isinstance(value, str) or re.fullmatch(r"[+-]?\d+(\.\d+)?", value):
            return value
        value = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", value)
        return re.sub(r"(^|[;\t])(?= *[=+@-])|^(?=\s+[=+@-])", r"\1'", value)

    safe = table.copy()
    for name, column in table.items():
        if column.dtype.kind not in "fiub":
            safe[name] = column.map({value: inert(value) for value in column.unique()})
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")


def as_markdown(grid: Grid) -> str:
    def escape(text: str) -> str:
        text = html.escape(text, quote=False)
        return re.sub(r"([\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])|:(?=//))", r"\\\1", text)

    rows = _rows(grid, escape, "**%s**")
    rows.insert(1, ["--:" if column.numeric else "---" for column in grid.columns])
    return "".join(f"| {line} |\n" for line in _aligned(rows, grid, " | "))


def as_latex(grid: Grid) -> str:
    """Write plain tabulars, which need no package."""

    def letter(character: str) -> str:
        if PDFTEX_LETTERS.match(character):
            return LATEX.get(character, character)
        return rf"\ifdefined\Umathchar {character}\else(U+{ord(character):04X})\fi{{}}"

    def escape(text: str) -> str:
        return "".join(map(letter, text[:300])).replace("--", "-{}-")

    rows = _rows(grid, escape, r"\textbf{%s}", "$-$")
    header, *lines = (f"{line} \\\\" for line in _aligned(rows, grid, " & "))
    body, footer = lines[: grid.rows - grid.footer], lines[grid.rows - grid.footer :]
    pages = [body[i : i + LATEX_ROWS] for i in range(0, max(len(body), 1), LATEX_ROWS)]
    pages[-1] += [r"\hline", *footer] * bool(footer)
    sides = "".join("lr"[column.numeric] for column in grid.columns)
    top = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", header, r"\hline"]
    return "\n".join("\n".join([*top, *page, r"\hline", r"\end{tabular}", ""]) for page in pages)


def as_fitted_latex(grid: Grid) -> str:
    """Set a table in a small font, in as many pieces as fit across an article's page."""
    pieces = "\n\\medskip\n".join(map(as_latex, grid.pieces(LATEX_WIDTH)))
    return f"{{\\scriptsize\\tabcolsep=3pt\\parindent=0pt\n{pieces}\\par}}\n"


def as_html(grid: Grid) -> str:
    def element(tag: str, text: str, column: Column, row: int) -> str:
        more = "" if column.numeric else ' class="text"'
        if row >= 0 and column.marks:
            text += f"<i>{html.escape(column.marks[row])}</i>"
        if 0 <= row < len(column.shades):
            more += f' style="background:rgba(66,146,198,{column.shades[row]:.2f})"'
        return f"<{tag}{more}>{text}</{tag}>"

    def line(row: int, texts: Sequence[str]) -> str:
        tag = "th" if row < 0 else "td"
        cells = (element(tag, *pair, row) for pair in zip(texts, grid.columns, strict=True))
        return f"<tr>{''.join(cells)}</tr>\n"

    head, *lines = (line(*each) for each in enumerate(_rows(grid, html.escape, "<b>%s</b>"), -1))
    end = grid.rows - grid.footer
    footer = f"<tfoot>\n{''.join(lines[end:])}</tfoot>\n" * bool(grid.footer)
    body = f"<tbody>\n{''.join(lines[:end])}</tbody>\n"
    return f"<table>\n<thead>{head}</thead>\n{body}{footer}</table>\n"


FORMATS: dict[str, Callable[[Grid], str]] = {
    "table": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
    "html": as_html,
}
