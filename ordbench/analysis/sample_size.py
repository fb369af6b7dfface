"""The search for the sample size that has a given power: where it stands, and its next step."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ordbench.analysis.averages import wilson
from ordbench.analysis.estimates import features, of_interest, subset
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.power import TYPE_I_ERROR, kinds, rejections, tested
from ordbench.analysis.power_curves import Counts, Line, crossing, fitted_line
from ordbench.analysis.scenarios import attempted, completed
from ordbench.links import critical_value
from ordbench.stored import CellFits, StoredStudy

FOUND, CAPPED, NULL = "found", "capped", "null is true"
TOO_HIGH, TOO_LOW = "not reached", "reached at every size"

BLOCK = 50  # replicates are added in multiples of this
PILOT = 100  # replicates, at a size that is tried for the first time
GROWTH = 5  # the most that one round multiplies them by, since the answer may yet move
USUAL_MCSE = 0.005  # of the power at the answer, which puts the answer within about 3.5%
SPREAD = (0.88, 1.0, 1.12)  # the sizes that share the replicates, as multiples of the answer
NEAR = 1.3  # the answer rests on the sizes within this factor of it
FAR = (2, 6)  # wider factors, for a rough answer until those sizes can give one
SAME = 1.05  # a size within this factor of a wanted one serves for it
SMALLEST, LARGEST = 4, 100_000  # rows
MOST_VALUES = 10_000_000  # rows × parameters, which lowers LARGEST for a wide design
MOST_ADDED = 30  # sizes, for one method on one data set and each parameter
SURE = 0.999  # the confidence with which a power is said to be out of reach


class Limits(NamedTuple):
    """What the study allows a search."""

    power: float
    level: float
    mcse: float
    replicates: int  # at one size
    largest: int
    sizes: int  # how many it may try
    unit: int  # the greatest common divisor of the planned sizes that the design accepted


class Answer(NamedTuple):
    outcome: str
    n: float = math.nan
    low: float = math.nan
    high: float = math.nan


def in_blocks(replicates: float) -> int:
    return BLOCK * math.ceil(replicates / BLOCK)


class Search:
    """The search for one test.

    Parameters
    ----------
    counts : Counts
    limits : Limits
    refused : list of int
        The sizes at which no fit was completed, taken as sizes that the design does not accept.
    null : bool
        Whether the null is true, so that there is no power to find.
    """

    def __init__(self, counts: Counts, limits: Limits, refused: list[int], null: bool) -> None:
        self.counts, self.limits, self.null = counts, limits, null
        self._tried = dict(zip(counts.sizes.tolist(), counts.tried.tolist(), strict=True))
        self._unit = math.gcd(*self._tried)
        # A refused multiple of the accepted sizes' unit is out of range; any other is uneven.
        self.refused, self._uneven = refused, [n for n in refused if n % self._unit]
        bounds = [n for n in refused if n not in self._uneven]
        first, last = min(self._tried), max(self._tried)
        # An uneven size may have been refused for lying out of range, like one beside it.
        sides = {n > last for n in bounds}
        self._has_gaps = any(first < n < last or (n > last) not in sides for n in self._uneven)
        self._least = max([SMALLEST, *((n + first) // 2 for n in bounds if n < first)])
        self._most = min([limits.largest, *((n + last) // 2 for n in bounds if n > last)])

    def next_step(self) -> dict[int, int]:
        """Give the replicates wanted at each size. It is empty when the search has ended."""
        if self.null or self._precise:
            return {}
        if len(self._tried) + len(self.refused) >= self.limits.sizes:
            return {}
        return self.lacking(self._refine() if 0 < self._centre < math.inf else self._widen())

    def lacking(self, wanted: dict[int, int]) -> dict[int, int]:
        """Cap some numbers of replicates, and keep those that have yet to be run."""
        capped = {n: min(k, self.limits.replicates) for n, k in wanted.items()}
        return {
            n: k for n, k in capped.items() if k > self._tried.get(n, 0) and n not in self.refused
        }

    def answer(self) -> Answer:
        if self.null:
            return Answer(NULL)
        least, most = self._bracket
        step = self._unit if self._has_gaps else 1
        if self._precise and not self._near_line:
            return Answer(FOUND, most, least + step, most)
        if line := self._line:
            n, low, high = (step * math.ceil(each / step) for each in line[:3])
            return Answer(FOUND if self._precise else CAPPED, n, low, high)
        beyond = least == self.counts.sizes[-1] or most == self.counts.sizes[0]
        if beyond and self._further is None:
            return Answer(TOO_HIGH if math.isnan(most) else TOO_LOW, math.nan, least, most)
        return Answer(CAPPED, math.nan, least, most)

    @property
    def nearest(self) -> int | None:
        """The size nearest to the answer, of those that have many replicates."""
        if math.isnan(n := self.answer().n):
            return None
        most = max(self._tried.get(each, 0) for each in self._sizes_round(n))
        return min((k for k in self._tried if self._tried[k] >= most / 2), key=lambda k: abs(k - n))

    @cached_property
    def _line(self) -> Line | None:
        return self._near_line or next(filter(None, map(self._line_within, FAR)), None)

    @cached_property
    def _near_line(self) -> Line | None:
        return self._line_within(NEAR)

    def _line_within(self, window: float) -> Line | None:
        return fitted_line(self.counts, self.limits.power, self.limits.level, window)

    @cached_property
    def _centre(self) -> float:
        return self._line.n if self._line else crossing(self.counts, self.limits.power)

    @cached_property
    def _sure_limits(self) -> tuple[Any, Any]:
        return wilson(self.counts.rejected / self.counts.tried, self.counts.tried, SURE)

    @cached_property
    def _needed(self) -> float:
        """The replicates near the answer that give the power there its Monte Carlo error."""
        # Above 90% the curve flattens, so fewer replicates would lose precision in n.
        power = min(self.limits.power, 0.9)
        return power * (1 - power) / self.limits.mcse**2

    @cached_property
    def _near(self) -> int:
        own, centre = self._sizes_round(self._centre), self._centre
        return sum(k for n, k in self._tried.items() if n in own or 1 / NEAR < n / centre < NEAR)

    @cached_property
    def _precise(self) -> bool:
        if not 0 < self._centre < math.inf or self._near < self._needed:
            return False
        return self._near_line.mcse <= self.limits.mcse if self._near_line else self._leaps

    @cached_property
    def _bracket(self) -> tuple[float, float]:
        """The last size that is surely too small, and the next that is surely enough, or NaN."""
        sizes, (low, high) = self.counts.sizes, self._sure_limits
        short, enough = sizes[high < self.limits.power], sizes[low >= self.limits.power]
        least = float(short[-1]) if len(short) else math.nan
        enough = enough[~(enough < least)]
        return least, float(enough[0]) if len(enough) else math.nan

    @cached_property
    def _leaps(self) -> bool:
        """Whether power passes the target between two neighbouring sizes, too steeply to fit."""
        least, most = self._bracket
        between = any(least < n < most for n in self._tried)
        return least < most and not between and self._sizes_round(self._centre) <= {*self._tried}

    def _refine(self) -> dict[int, int]:
        """Add replicates at the answer, and on either side of it to give the curve's slope."""
        sizes, total = self._sizes_round(self._centre), float(GROWTH * self._near)
        if line := self._near_line:
            by_error = self._near * (line.mcse / self.limits.mcse) ** 2
            total = min(total, 1.05 * max(self._needed, by_error))
        elif self._near < self._needed:
            total = min(total, 1.05 * self._needed)
        fewest = min(self._tried.get(n, 0) for n in sizes)
        return dict.fromkeys(sizes, in_blocks(max(total / len(sizes), PILOT, 1.1 * fewest)))

    def _widen(self) -> dict[int, int]:
        """Go beyond the sizes tried. At the limit, make sure that the power is out of reach."""
        if self._further is not None:
            return {self._further: PILOT}
        (low, high), power = self._sure_limits, self.limits.power
        end, sure = (-1, high[-1] < power) if self._centre else (0, low[0] >= power)
        return {} if sure else {int(self.counts.sizes[end]): in_blocks(2 * self.counts.tried[end])}

    @cached_property
    def _further(self) -> int | None:
        """Guess a size beyond those tried, as if the test were a z test."""
        end, normal = -1 if self._centre else 0, NormalDist()
        n, z = int(self.counts.sizes[end]), critical_value(self.limits.level)
        signal = max(z + normal.inv_cdf(self.counts.shares[end]), 0.1)
        factor = (max(z + normal.inv_cdf(self.limits.power), 0.1) / signal) ** 2
        if self._centre:
            size = self._size_near(n * min(max(1.1 * factor, 1.3), 8))
        elif self.counts.rejected[0] == self.counts.tried[0]:  # the signal may be of any strength
            size = self._size_near(n / 4)
        else:
            size = self._size_near(n * min(max(0.9 * factor, 0.25), 0.75))
        if size not in self._tried:
            return size
        # The sizes refused out there may be beyond the design's range. Try half way to them.
        refused = [each for each in self.refused if (each > n) == bool(self._centre)]
        size = n + (min(refused, key=lambda each: abs(each - n), default=n) - n) // 4 * 2
        return None if 1 / SAME <= size / n <= SAME or size in refused else size

    def _sizes_round(self, n: float) -> set[int]:
        sizes = {self._size_near(n * each) for each in SPREAD}
        # Where the design's sizes are far apart, the two that enclose the answer are needed.
        if min(sizes) > n:
            sizes.add(max((each for each in self._tried if each <= n), default=min(sizes)))
        if max(sizes) < n:
            sizes.add(min((each for each in self._tried if each >= n), default=max(sizes)))
        return sizes

    def _size_near(self, n: float) -> int:
        """Choose a size that has been tried, or else one that the design is likely to accept."""
        n = min(max(n, self._least), self._most)
        tried = min(self._tried, key=lambda each: abs(math.log(each / n)))
        if 1 / SAME <= tried / n <= SAME:
            return tried
        # Step by the largest divisor of the planned sizes that is fine enough, and that has not
        # been refused. Keep equal arms possible if they have been.
        steps = [
            step
            for step in _divisors(self.limits.unit)
            if step % 2 == self.limits.unit % 2 and all(each % step for each in self._uneven)
        ]
        step = max((each for each in steps if each <= n / 10), default=steps[0])
        multiples = (step * (math.floor(n / step) + i) for i in (0, 1))
        allowed = [k for k in multiples if self._least <= k <= self._most and k not in self.refused]
        return min([*allowed, tried], key=lambda each: abs(each - n))


def _divisors(n: int) -> list[int]:
    small = [each for each in range(1, math.isqrt(n) + 1) if n % each == 0]
    return sorted({*small, *(n // each for each in small)})


class Target(NamedTuple):
    dataset: str
    method: str
    parameter: str


def searches(study: StoredStudy) -> dict[Target, Search]:
    """Give a search for each parameter of interest that a method tests."""
    by_method: dict[tuple[str, str], list[CellFits]] = defaultdict(list)
    for cell in study.cells if study.settings.get("power") else ():
        if attempted(cell):
            by_method[cell.dataset, cell.method].append(cell)
    return {
        Target(*pair, name): search
        for pair, cells in by_method.items()
        for name, search in _searches(study, sorted(cells, key=lambda cell: cell.n))
    }


def _searches(study: StoredStudy, cells: list[CellFits]) -> Iterator[tuple[str, Search]]:
    refused = [cell.n for cell in cells if not completed(cell)]
    cells = [cell for cell in cells if completed(cell)]
    rejected: dict[str, Any] = defaultdict(lambda: np.zeros(len(cells)))
    measured: dict[str, set[str]] = defaultdict(set)
    for i, cell in enumerate(cells):
        if (found := of_interest(study, cell)) is not None:
            found = subset(found, tested(found))
            totals = np.nansum(rejections(study, cell, found), axis=0)
            for name, total, kind in zip(
                found.names, totals, kinds(study, cell, found), strict=True
            ):
                rejected[name][i] = total
                measured[name].add(kind)
    if not rejected:
        return
    settings, sizes = study.settings, np.array([cell.n for cell in cells])
    planned = settings.get("sizes") or [0]
    width = max(len(cell.parameters.names) for cell in cells if cell.parameters is not None)
    limits = Limits(
        settings["power"],
        settings["level"],
        settings.get("until_mcse") or USUAL_MCSE,
        settings["max_seeds"],
        max(min(LARGEST, MOST_VALUES // width), *planned),
        len(planned) + MOST_ADDED * len(rejected),
        math.gcd(*({*planned} & {*sizes.tolist()} or sizes.tolist())),
    )
    tried = np.array([attempted(cell) for cell in cells])
    for name, totals in rejected.items():
        null = measured[name] == {TYPE_I_ERROR}
        yield name, Search(Counts(sizes, totals, tried), limits, refused, null)


def sample_size(study: StoredStudy) -> Frame:
    def row(target: Target, search: Search) -> Rows:
        (feature,) = features(study, target.dataset, np.array([target.parameter]))
        more = {"power": search.limits.power, "replicates": int(search.counts.tried.sum())}
        return target._asdict() | search.answer()._asdict() | more | {"feature": feature}

    sizes = ["n", "low", "high"]
    columns = [*Target._fields, "feature", "power", *sizes, "outcome", "replicates"]
    return frame((row(*each) for each in searches(study).items()), columns)
