"""Readers, one for each format. A reader gives cells, and decides nothing about their meaning."""

import csv
import importlib
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ordbench.data.cells import tidy
from ordbench.data.formats import compressed
from ordbench.data.formats.frame import from_frame
from ordbench.data.formats.sheet import Layout, Sheet, require_size
from ordbench.exceptions import UsageError, unknown

# Each reader is imported when it is needed, since its library takes time to load.
WORKBOOK, TEXT = "workbook.read_workbook", "delimited.read_delimited"
READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".data"), TEXT),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), WORKBOOK),
    **dict.fromkeys((".parquet", ".pq"), "parquet.read_parquet"),
    **dict.fromkeys((".sav", ".zsav", ".por", ".dta"), "labelled.read_labelled"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "labelled.read_labelled"),
    ".arff": "weka.read_arff",
}
# How Spark, Dask, DuckDB and Arrow name a table's parts, and folders of them by a column's value.
PARQUET_PART = re.compile(r"(part.*|data_\d+|\d+|[0-9a-f]{32}-\d+)\.parquet|.+=.*")
NOT_READ = {
    **dict.fromkeys((".rds", ".rda", ".rdata"), "R data"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".feather", ".arrow"), "Feather"),
    **dict.fromkeys((".h5", ".hdf5"), "HDF5"),
    **dict.fromkeys((".pkl", ".pickle"), "a Python pickle"),
    **dict.fromkeys((".npy", ".npz"), "NumPy data"),
    **dict.fromkeys((".sqlite", ".db", ".mdb", ".accdb", ".dbf"), "a database"),
    **dict.fromkeys((".html", ".htm", ".xml"), "HTML or XML"),
    **dict.fromkeys((".pdf", ".doc", ".docx"), "a document"),
    **dict.fromkeys((".tar", ".tgz", ".7z", ".rar"), "an archive"),
    ".mat": "MATLAB data",
    ".numbers": "an Apple Numbers workbook",
    ".sas7bcat": "a SAS catalogue of labels",
}
SIGNATURES = {  # to name a format that comes under the name of a text file
    b"PK\x03\x04": "an Excel workbook or a ZIP archive (.xlsx, .zip)",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls)",
    b"\x1f\x8b": "compressed (.gz)",
    b"PAR1": "Parquet (.parquet)",
    b"$FL2": "an SPSS file (.sav)",
    b"<stata_dta>": "a Stata file (.dta)",
    b"@relation": "ARFF (.arff)",
    b"@RELATION": "ARFF (.arff)",
}


def read_sheet(source: Any, layout: Layout) -> Sheet:
    """Read the cells of a file or a DataFrame, and give each column a name of its own."""
    if isinstance(source, pd.DataFrame):
        sheet = from_frame(source)
    else:
        path = Path(source)
        if not path.exists():
            beside = sorted(each.name for each in path.parent.glob("*"))
            raise unknown("file", path, beside, " (no such file)")
        try:
            sheet = _read_file(path, layout)
        except (OSError, csv.Error, pa.ArrowException) as error:
            raise UsageError(f"cannot read the file: {error}") from error
    if not len(sheet.rows):
        raise UsageError("it has a header but no rows")
    return replace(sheet, names=_distinct_names(sheet.names))


def is_one_table(source: Any) -> bool:
    """Tell a folder of data sets from a file, a DataFrame, or a Parquet table in several parts."""
    if isinstance(source, pd.DataFrame) or not (path := Path(source)).is_dir():
        return True
    entries = [each for each in path.iterdir() if each.name[0] not in "._"]
    are_parts = all(PARQUET_PART.fullmatch(each.name) for each in entries)
    return path.suffix.lower() in (".parquet", ".pq") or (
        are_parts and any(path.rglob("*.parquet"))
    )


def format_of(path: Path) -> str:
    """Give the suffix that tells a file's format, whether or not it is compressed."""
    packed = path.suffix.lower() in compressed.SUFFIXES
    return Path(path.stem if packed else path).suffix.lower()


def _read_file(path: Path, layout: Layout) -> Sheet:
    suffix = ".parquet" if path.is_dir() else path.suffix.lower()
    if suffix in NOT_READ:
        raise UsageError(
            f"it is {NOT_READ[suffix]} ({suffix}), a format that is not read; save it as CSV, "
            "Excel, Parquet, SPSS, Stata, SAS or ARFF"
        )
    files = [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path]
    size = sum(each.stat().st_size for each in files)
    require_size(size)
    if not size:
        raise UsageError("it is empty")
    if suffix in compressed.SUFFIXES:
        with compressed.unpacked(path) as inside:
            return _read_file(inside, layout)
    reader = READERS.get(suffix, TEXT)
    if layout.sheet is not None and reader != WORKBOOK:
        raise UsageError("--sheet applies to workbooks only")
    if reader == TEXT:
        with path.open("rb") as file:
            start = file.read(16)
        for signature, name in SIGNATURES.items():
            if start.startswith(signature):
                raise UsageError(f"it is {name} under another name; give it that ending")
    module, function = reader.split(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), function)(path, layout)


def _distinct_names(given: list[str]) -> list[str]:
    """Name the columns that have no name, and number those that share one."""
    names = [tidy(name) or f"unnamed {j + 1}" for j, name in enumerate(given)]
    counts, numbers, taken = Counter(names), Counter[str](), set(names)
    for j, name in enumerate(names):
        while counts[name] > 1 and names[j] in taken:
            numbers[name] += 1
            names[j] = f"{name} ({numbers[name]})"
    return names
