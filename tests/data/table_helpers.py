"""What the tests of tables share."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ordbench.data.loading import load_tables
from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError
from ordbench.options import checks_of
from ordbench.validation import require_all

CASES = Path(__file__).with_name("cases")


def load_all(source, **options):
    source = Path(source) if isinstance(source, str) else source
    return load_tables(TableOptions(source, **require_all(options, checks_of(TableOptions))))


def load(source, target="y", **options):
    [(_, table)] = load_all(source, target=target, **options)
    return table


def refusal(source, target="y", **options):
    with pytest.raises(UsageError) as caught:
        load_all(source, target=target, **options)
    return str(caught.value)


def pasted(line):
    """Read flags as a shell and the command line would."""
    words = [
        part
        for word in shlex.split(line)
        for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    return {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}


def saved(content, name="table.csv", encoding="utf-8"):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode(encoding))
    return name


def with_noise(n=120, seed=0, **columns):
    """Make a table of a column of noise, a random target, and any columns given, repeated."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"noise": rng.normal(size=n).round(4), "y": rng.integers(1, 4, n)})
    for name, values in columns.items():
        frame[name] = [values[i % len(values)] for i in range(n)]
    return frame


def column(table, name):
    """Give one feature's numbers, or its categories with None for gaps."""
    features = getattr(table, "X", table)
    j = [each.name for each in features.columns].index(name)
    values, categories = features.by_column()[j], features.columns[j].categories
    return [categories[code] if code >= 0 else None for code in values] if categories else values


def account(table):
    return "\n".join(table.account)
