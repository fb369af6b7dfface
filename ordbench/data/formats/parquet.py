"""Reads a Parquet file, or a folder of them that holds one table."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from ordbench.data.formats.frame import from_frame
from ordbench.data.formats.sheet import Layout, Sheet


def read_parquet(path: Path, layout: Layout) -> Sheet:
    table = pyarrow.parquet.read_table(path)
    frame = table.to_pandas()
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(level=named) if named else frame
    for column in table.schema:  # numbers in the names of a folder's parts come as categories
        if pa.types.is_dictionary(column.type) and pa.types.is_integer(column.type.value_type):
            frame[column.name] = frame[column.name].astype(float)
    sheet = from_frame(frame)

    # Parquet keeps the categories of text alone. Of others, it records only that they were some.
    described = (table.schema.pandas_metadata or {}).get("columns", [])
    categorical = {
        each["name"]: each["metadata"] for each in described if each["pandas_type"] == "categorical"
    }
    for j, (name, cells) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        if name in categorical and cells.kind != "category":
            order: list[str] | None = [] if categorical[name]["ordered"] else None
            sheet.columns[j] = replace(cells, kind="category", order=order)
    return sheet
