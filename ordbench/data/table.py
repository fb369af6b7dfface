"""Real data, parsed once and ready to be split."""

import hashlib
from dataclasses import dataclass

import numpy as np

from ordbench._arrays import Array, Floats

MAX_VALUES = 250_000_000  # rows × (columns + classes) in one replicate: 2 GB as floats
MAX_CLASSES = 1_000  # each fit is scored from a K × K confusion matrix


@dataclass(frozen=True, eq=False)
class Table:
    numbers: Floats  # with NaN where missing
    codes: Array  # a column for each categorical feature
    number_names: list[str]
    code_names: list[list[str]]  # what each code stands for; the last is for missing
    y: Array
    labels: list[str]
    groups: Array | None
    splits: list[tuple[Array, Array]] | None  # training and test rows, if the user gave them
    account: list[str]  # what was understood, in words

    def digest(self) -> str:
        """Hash all that fits depend on, which leaves out every name."""
        found = hashlib.sha256(str(len(self.labels)).encode())
        parts = [self.numbers.T, self.codes.T, self.y, self.groups]
        for part in [*parts, *(rows for split in self.splits or () for rows in split)]:
            found.update(repr(None if part is None else part.shape).encode())
            found.update(b"" if part is None else np.ascontiguousarray(part).data)
        return found.hexdigest()

    def training_rows(self, test_fraction: float) -> int:
        """Count a whole split's training rows. Groups and fixed splits vary about this."""
        if self.splits:
            return round(sum(len(train) for train, _ in self.splits) / len(self.splits))
        return min(max(round(len(self.y) * (1 - test_fraction)), 2), len(self.y) - 1)
