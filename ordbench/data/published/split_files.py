"""Reads a file that says which rows of a table train and which test, in each split."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from ordbench._arrays import Array
from ordbench.data.formats.text import read_utf8
from ordbench.data.published.folders import SIDE
from ordbench.data.table import Splits
from ordbench.exceptions import UsageError

WORDS = {"true": 1, "false": 0}
SIDES = {"train": True, "test": False}


def read_splits(path: Path, name: str, n_rows: int) -> tuple[Splits, str]:
    """Give the training and test rows of each split, and how the file was understood.

    It may hold a mask for each split, lists of row numbers, or each row's fold.
    """
    try:
        entries = _entries(path, name, n_rows)
        if not entries:
            raise ValueError("it holds no split")
        if all(isinstance(entry, dict) for entry in entries):
            return _from_rows(entries, n_rows)
        vectors = [_vector(entry) for entry in entries]
        side = match[1].lower() if (match := SIDE.search(path.stem)) else None
        if all(vector.dtype.kind == "U" for vector in vectors):
            masks = [np.array([SIDES[word] for word in vector]) for vector in vectors]
            return _from_masks(masks, n_rows), "masks"
        if all(np.isin(vector, (0, 1)).all() for vector in vectors) and "fold" not in path.stem:
            masks = [(vector == 1) != (side == "test") for vector in vectors]
            return _from_masks(masks, n_rows), f"masks of the {side or 'train'} rows"
        if all(len(vector) == n_rows > len(np.unique(vector)) for vector in vectors):
            masks = [vector != k for vector in vectors for k in np.unique(vector[vector >= 0])]
            return _from_masks(masks, n_rows), "each row's test fold"
        if side is None:
            raise ValueError('put "train" or "test" in its name, to say which rows it lists')
        return _from_rows([{side: vector} for vector in vectors], n_rows)
    except (ValueError, TypeError, KeyError, OSError) as error:
        raise UsageError(f"cannot read the splits in {path.name}: {error}") from error


def _entries(path: Path, name: str, n_rows: int) -> list[Any]:
    """Give one entry for each split: a list, or a dict of lists by side."""
    if path.suffix == ".json":
        content = json.loads(read_utf8(path))
        if isinstance(content, dict) and not content.keys() <= SIDES.keys():
            own = re.compile(rf"(?:{re.escape(name)}_seed_|(?:fold|split|seed)?_?)(\d+)")
            keyed = {int(m[1]): each for key, each in content.items() if (m := own.fullmatch(key))}
            return [keyed[number] for number in sorted(keyed)]
        return (
            content
            if content and isinstance(content, list) and not np.isscalar(content[0])
            else [content]
        )
    if path.suffix == ".npy":
        lines = np.atleast_2d(np.load(path)).tolist()
    else:
        text = read_utf8(path).decode().lower()
        lines = [cells for line in text.splitlines() if (cells := re.findall(r"[^\s,;\"]+", line))]
        if lines and not all(re.fullmatch(r"[-+\d.e]+|true|false|train|test", x) for x in lines[0]):
            lines = lines[1:]
        elif len(lines) == n_rows + 1 and lines[0] == [str(j) for j in range(len(lines[0]))]:
            lines = lines[1:]  # the names that pandas gives to columns
    by_column = len(lines) == n_rows or all(len(cells) == 1 for cells in lines)
    return [list(column) for column in zip(*lines, strict=True)] if by_column else lines


def _vector(entry: Any) -> Array:
    if all(value in SIDES for value in entry):
        return np.array(entry, str)
    numbers = np.array([WORDS.get(value, value) for value in entry], float)
    if (numbers % 1 != 0).any():
        raise ValueError("row numbers and masks must be whole numbers")
    return numbers.astype(int)


def _from_masks(masks: list[Array], n_rows: int) -> Splits:
    for mask in masks:
        if len(mask) != n_rows:
            raise ValueError(f"a mask has {len(mask):,} entries, but the table has {n_rows:,} rows")
    return [(np.flatnonzero(mask), np.flatnonzero(~mask)) for mask in masks]


def _from_rows(entries: list[dict[str, Any]], n_rows: int) -> tuple[Splits, str]:
    listed = [{side: _vector(entry[side]) for side in SIDES if side in entry} for entry in entries]
    if not all(listed):
        raise ValueError('each split needs "train" or "test"')
    every = np.concatenate([rows for entry in listed for rows in entry.values()])
    start = int(every.max() == n_rows and every.min() > 0)  # R and MATLAB count from 1
    splits = []
    for entry in listed:
        rest = np.setdiff1d(np.arange(n_rows) + start, next(iter(entry.values())))
        splits.append((entry.get("train", rest) - start, entry.get("test", rest) - start))
    return splits, f"row numbers, counted from {start}"
