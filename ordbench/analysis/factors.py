"""The parameters that a study varies, which are the factors of its design."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from ordbench.analysis.frames import Frame
from ordbench.stored import DatasetInfo, MethodInfo, StoredStudy


class Factor(NamedTuple):
    name: str
    of: str  # "dataset" or "method"
    levels: dict[str, Any]  # by label; a plugin that was not given the parameter has none

    @property
    def numeric(self) -> bool:
        return all(type(value) in (int, float) for value in self.levels.values())


def level_text(value: Any) -> str:
    """Write a value as it stands in a plugin's brackets."""
    return f"({','.join(map(level_text, value))})" if isinstance(value, tuple) else str(value)


def varied(plugins: Iterable[DatasetInfo | MethodInfo], of: str) -> list[Factor]:
    """Find the parameters that differ between two uses of one plugin."""
    plugins, uses = list(plugins), defaultdict(list)
    for each in plugins:
        uses[each.name].append(each.params)
    names = dict.fromkeys(
        name
        for alike in uses.values()
        for name in dict.fromkeys(name for params in alike for name in params)
        if len({repr(params.get(name, ...)) for params in alike}) > 1
    )
    return [
        Factor(name, of, {each.label: each.params[name] for each in plugins if name in each.params})
        for name in names
    ]


def with_factors(study: StoredStudy, table: Frame) -> Frame:
    """Add a column for each factor. One whose name is taken is `dataset_NAME` or `method_NAME`."""
    found = varied(study.datasets.values(), "dataset") + varied(study.methods.values(), "method")
    for factor in found:
        if factor.of in table:
            name, levels = factor.name, factor.levels
            while name in table:
                name = f"{factor.of}_{name}"
            if not factor.numeric:
                levels = {label: level_text(value) for label, value in levels.items()}
            table[name] = table[factor.of].map(levels)
    return table
