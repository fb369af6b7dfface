"""Reads ARFF, the format of Weka and OpenML."""

import re
from dataclasses import replace
from pathlib import Path

import arff
import pandas as pd

from ordbench.data.formats.frame import from_frame
from ordbench.data.formats.sheet import Layout, Sheet
from ordbench.data.formats.text import read_utf8
from ordbench.exceptions import UsageError

# The library has no date type, so dates are read as text, as they are in CSV.
DATE_TYPE = re.compile(r"""^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.I | re.M)
# It also wants a space after a keyword, where Weka takes a tab.
KEYWORD = re.compile(r"^[ \t]*(@attribute|@relation)\s+", re.I | re.M)


def read_arff(path: Path, layout: Layout) -> Sheet:
    text = KEYWORD.sub(r"\1 ", DATE_TYPE.sub(r"\1string", read_utf8(path).decode()))
    try:
        content = arff.load(text.splitlines())
    except arff.ArffException as error:
        raise UsageError(f"cannot read it as ARFF ({error})") from error
    names, types = zip(*content["attributes"], strict=True)
    sheet = from_frame(pd.DataFrame(content["data"], columns=list(names)), first_row=1)
    columns = [
        replace(cells, kind="category") if isinstance(declared, list) else cells
        for cells, declared in zip(sheet.columns, types, strict=True)
    ]
    return replace(sheet, columns=columns)
