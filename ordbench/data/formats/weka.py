"""Reads ARFF, the format of Weka and OpenML."""

import re
from dataclasses import replace
from pathlib import Path

import arff
import pandas as pd

from ordbench.data.formats.frame import from_frame
from ordbench.data.formats.header import NUMBER
from ordbench.data.formats.sheet import Layout, Sheet
from ordbench.data.formats.text import read_utf8
from ordbench.exceptions import UsageError

# Forms that Weka writes or takes and the library does not: a tab after a keyword, a comment after
# a type, and dates, which are then read as text, as they are in CSV.
REWRITES = {
    r"^[ \t]*(@attribute|@relation)\s+": r"\1 ",
    r"^(@attribute .*(\}|\s(numeric|real|integer|string)))[ \t]*%[^'\"}\n]*$": r"\1",
    r"""^(@attribute ('[^']*'|"[^"]*"|\S+)[ \t]+)date\b.*""": r"\1string",
}


def read_arff(path: Path, layout: Layout) -> Sheet:
    text = read_utf8(path).decode()
    for pattern, replacement in REWRITES.items():
        text = re.sub(pattern, replacement, text, flags=re.I | re.M)
    try:
        content = arff.load(text.splitlines())
    except arff.ArffException as error:
        raise UsageError(f"cannot read it as ARFF ({error})") from error
    names, types = zip(*content["attributes"], strict=True)
    sheet = from_frame(pd.DataFrame(content["data"], columns=list(names)), first_row=1)
    # Words are understood as in any other format. Numbers are categories only if declared so.
    columns = [
        replace(cells, kind="category") if _lists_numbers(declared) else cells
        for cells, declared in zip(sheet.columns, types, strict=True)
    ]
    return replace(sheet, columns=columns)


def _lists_numbers(declared: str | list[str]) -> bool:
    return isinstance(declared, list) and any(NUMBER.fullmatch(level) for level in declared)
