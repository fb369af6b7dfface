"""Loads a study's real data, from users' files and from data set plugins."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ordbench.api import Dataset
from ordbench.data.options import TableOptions
from ordbench.exceptions import UsageError, describe
from ordbench.harness.job import SourceSpec
from ordbench.harness.replicate import checked_ranks
from ordbench.harness.specs import Spec


def file_sources(tables: list[TableOptions], taken: list[str]) -> Iterator[SourceSpec]:
    """Load each table, under a name that no other source has."""
    for options in tables:
        from ordbench.data.loading import load_table  # a simulation needs none of its libraries

        path = options.path if isinstance(options.path, Path) else Path("data")
        names = [path.stem, path.name, f"{path.stem} ({options.target})"]
        names += [f"{path.stem} {i + 2}" for i in range(len(taken))]
        label = options.name or next(name for name in names if name not in taken)
        if label in taken:
            raise UsageError(f'two data sets are both called "{label}"')
        taken = [*taken, label]
        try:
            yield SourceSpec(label, table=load_table(options))
        except UsageError as error:
            where = f"{path}: " if path.is_file() or len(tables) > 1 else ""
            raise UsageError(f"{where}{error}") from None


def dataset_source(dataset: Dataset, spec: Spec) -> SourceSpec:
    """Load a data set plugin. All its columns are features."""
    import pandas as pd

    from ordbench.data.loading import load_table

    try:
        sample = dataset.load(**spec.params)
        frame = pd.DataFrame(sample.X).rename(columns=str)
        ranks = checked_ranks(sample, len(frame))
        labels = [str(label) for label in sample.labels or range(sample.n_classes)]
        if len(labels) != sample.n_classes:
            raise ValueError(f"{len(labels)} labels for {sample.n_classes} classes")
        features, target = list(frame.columns), "class_" if "class" in frame else "class"
        frame[target] = pd.Categorical.from_codes(np.asarray(ranks), labels, ordered=True)
        return SourceSpec(
            spec.label, table=load_table(TableOptions(frame, target, features=features))
        )
    except Exception as error:
        raise UsageError(f"the data set {spec.label} did not load: {describe(error)}") from error
