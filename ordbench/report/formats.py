"""Tables as text: rounded to what their errors support, with users' words kept as words."""

import html
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from rich.cells import cell_len

from ordbench.text import printable

# The column whose error decides each column's decimals, where the name does not say.
ERROR_OF = {
    **dict.fromkeys(("mean", "bayes", "difference", "low", "high", "mcse"), "mcse"),
    **dict.fromkeys(("coverage_low", "coverage_high"), "coverage_mcse"),
    **dict.fromkeys(("estimate", "se"), "se"),
}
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
LATEX_ROWS = 40  # a tabular cannot break across pages


def decimals(error: float) -> int | None:
    """Count the decimals that reach an error's first digit, or its second after a 1."""
    if not 1e-12 < error < math.inf:
        return None
    return max(0, -math.floor(math.log10(error / 1.95)))


def number(value: float, error: float = math.nan) -> str:
    if math.isnan(value):
        return ""
    places = decimals(error)
    if places is None or not abs(value) < 1e9:
        return f"{value:z.3g}" if not 100 <= abs(value) < 1e9 else f"{value:.0f}"
    return f"{value:z.{places}f}"


def with_error(value: float, error: float) -> str:
    if math.isnan(value) or math.isnan(error):
        return number(value)
    return f"{number(value, error)} ± {number(error, error)}"


def rounded(table: pd.DataFrame) -> list[list[str]]:
    """Give a table's columns as text."""
    columns = []
    for name, column in table.items():
        values = column.tolist()
        if column.dtype.kind != "f":
            columns.append(["" if pd.isna(value) else printable(value) for value in values])
            continue
        source = ERROR_OF.get(name, name if name.endswith("_mcse") else f"{name}_mcse")
        errors = table[source].tolist() if source in table else [math.nan] * len(values)
        columns.append(list(map(number, values, errors)))
    return columns


def aligned(rows: Sequence[Sequence[str]], right: Sequence[bool], gap: str = "  ") -> list[str]:
    """Pad cells into columns."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, to_right: bool) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if to_right else cell + space

    return [gap.join(map(pad, row, widths, right)) for row in rows]


def _grid(table: pd.DataFrame, escape: Callable[[str], str]) -> tuple[list[Any], list[bool]]:
    table = table.drop(columns="traceback", errors="ignore")  # only CSV has room for them
    numeric = [dtype.kind in "fiu" for dtype in table.dtypes]
    columns = [
        [escape(printable(name)), *(column if is_number else map(escape, column))]
        for name, column, is_number in zip(table, rounded(table), numeric, strict=True)
    ]
    return list(zip(*columns, strict=True)), numeric


def as_text(table: pd.DataFrame) -> str:
    return "".join(f"{line.rstrip()}\n" for line in aligned(*_grid(table, str)))


def as_csv(table: pd.DataFrame) -> str:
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


def as_markdown(table: pd.DataFrame) -> str:
    def escape(text: str) -> str:
        text = html.escape(text, quote=False)
        return re.sub(r"([\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])|:(?=//))", r"\\\1", text)

    rows, numeric = _grid(table, escape)
    rows.insert(1, ["--:" if each else "---" for each in numeric])
    return "".join(f"| {line} |\n" for line in aligned(rows, numeric, " | "))


def as_latex(table: pd.DataFrame) -> str:
    """Write plain tabulars, which need no package."""

    def letter(character: str) -> str:
        if PDFTEX_LETTERS.match(character):
            return LATEX.get(character, character)
        return rf"\ifdefined\Umathchar {character}\else(U+{ord(character):04X})\fi{{}}"

    def escape(text: str) -> str:
        return "".join(map(letter, text[:300])).replace("--", "-{}-")

    rows, numeric = _grid(table, escape)
    rows = [
        [
            f"$-${cell[1:]}" if is_number and cell[:1] == "-" else cell
            for cell, is_number in zip(row, numeric, strict=True)
        ]
        for row in rows
    ]
    header, *lines = (f"{line} \\\\" for line in aligned(rows, numeric, " & "))
    opening = rf"\begin{{tabular}}{{{''.join('lr'[each] for each in numeric)}}}"
    pages = [
        [
            opening,
            r"\hline",
            header,
            r"\hline",
            *lines[i : i + LATEX_ROWS],
            r"\hline",
            r"\end{tabular}",
        ]
        for i in range(0, max(len(lines), 1), LATEX_ROWS)
    ]
    return "\n".join("\n".join(page) + "\n" for page in pages)


def as_html(table: pd.DataFrame) -> str:
    rows, numeric = _grid(table, html.escape)

    def line(row: Sequence[str], tag: str) -> str:
        kinds = ["" if each else ' class="text"' for each in numeric]
        cells = (f"<{tag}{kind}>{cell}</{tag}>" for cell, kind in zip(row, kinds, strict=True))
        return f"<tr>{''.join(cells)}</tr>\n"

    body = "".join(line(row, "td") for row in rows[1:])
    return f"<table>\n<thead>{line(rows[0], 'th')}</thead>\n<tbody>\n{body}</tbody>\n</table>\n"


FORMATS: dict[str, Callable[[pd.DataFrame], str]] = {
    "table": as_text,
    "csv": as_csv,
    "markdown": as_markdown,
    "latex": as_latex,
    "html": as_html,
}
