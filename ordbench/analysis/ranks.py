"""Compares methods across data sets, each at its largest size (Benavoli and others, 2016)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.analysis.averages import Average, average
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.rank_tests import SignedRanks, friedman, holm, midranks, wilcoxon
from ordbench.analysis.scenarios import deciding_metric, largest
from ordbench.analysis.standings import Standing
from ordbench.analysis.wording import count, joined, p_value, title, with_error
from ordbench.stored import StoredStudy


@dataclass(frozen=True)
class Ranking:
    """Matrices have the data sets down, and the methods across.

    Attributes
    ----------
    methods : list of str
        Those that have a score somewhere, and were tried on every data set.
    left_out : list of str
        Those that have a score somewhere, and were not.
    """

    study: StoredStudy
    metric: str
    standings: list[Standing]
    methods: list[str]
    left_out: list[str]

    @property
    def alpha(self) -> float:
        return 1 - self.study.settings["level"]

    @property
    def comparable(self) -> bool:
        return len(self.standings) > 1 and len(self.methods) > 1

    def matrix(self, rows: list[Array]) -> Array:
        """Line up an array for each standing by method."""
        lined_up = [
            row[list(map(each.scenario.methods.index, self.methods))]
            for each, row in zip(self.standings, rows, strict=True)
        ]
        return np.array(lined_up).reshape(len(self.standings), len(self.methods))

    @cached_property
    def losses(self) -> Floats:
        """Mean scores, signed so that lower is better. A method with no score comes last."""
        sign = -1 if self.study.metrics[self.metric].greater_is_better else 1
        # Rounding keeps methods that differ only in the last bits tied.
        losses = sign * self.matrix([each.means.mean for each in self.standings]).round(12)
        return np.where(np.isnan(losses), np.inf, losses)

    @cached_property
    def ranks(self) -> Floats:
        return np.array([midranks(row) for row in self.losses]).reshape(self.losses.shape)

    @cached_property
    def mean_ranks(self) -> Average:
        return average(self.ranks)

    @cached_property
    def order(self) -> list[int]:
        return np.argsort(self.mean_ranks.mean, kind="stable").tolist()

    @cached_property
    def wins(self) -> Array:
        """Methods × methods: on how many data sets the first has the better mean."""
        return (self.losses[:, :, None] < self.losses[:, None, :]).sum(axis=0)

    @cached_property
    def friedman_p(self) -> float:
        return friedman(self.ranks)

    @cached_property
    def unadjusted_p(self) -> Floats:
        """Wilcoxon's p-value for each pair, in the order of `numpy.triu_indices`."""
        return np.array([test.p for test in self._signed_rank_tests])

    @cached_property
    def _signed_rank_tests(self) -> list[SignedRanks]:
        first, second = (self.losses[:, each] for each in np.triu_indices(len(self.methods), 1))
        with np.errstate(invalid="ignore"):
            differences = np.where(first == second, 0, first - second).round(12)
        return [wilcoxon(column) for column in differences.T]

    @cached_property
    def p(self) -> Floats:
        """Methods × methods: Wilcoxon's p-value, after Holm's correction."""
        p, upper = np.ones((len(self.methods),) * 2), np.triu_indices(len(self.methods), 1)
        p[upper] = p.T[upper] = holm(self.unadjusted_p)
        return p

    @cached_property
    def differ(self) -> Array:
        """Methods × methods: whether the tests tell the two apart."""
        return (self.p < self.alpha) & (not self.friedman_p >= self.alpha)

    @cached_property
    def beats(self) -> Array:
        """Methods × methods: whether the first is shown to be the better."""
        # Mean ranks depend on the other methods, so the direction is the test's own.
        sums, upper = np.zeros(self.p.shape), np.triu_indices(len(self.methods), 1)
        sums[upper] = [test.signed_sum for test in self._signed_rank_tests]
        return self.differ & (sums - sums.T < 0)

    @property
    def winner(self) -> str | None:
        """The method that is shown to be better than every other, if there is one."""
        (found,) = np.nonzero(self.beats.sum(axis=1) == len(self.methods) - 1)
        return self.methods[found[0]] if self.comparable and len(found) else None

    @property
    def fewest_datasets(self) -> int:
        """How many it takes before winning on all of them survives Holm's correction."""
        return math.floor(math.log2(2 * math.comb(len(self.methods), 2) / self.alpha)) + 1

    def groups(self) -> list[range]:
        """Give the longest runs of `order` within which no two methods are told apart."""
        differ, runs = self.differ[np.ix_(self.order, self.order)], [range(0)]
        for start in range(len(differ)):
            stop = start + 1
            while stop < len(differ) and not differ[start:stop, stop].any():
                stop += 1
            if stop > runs[-1].stop:
                runs.append(range(start, stop))
        return [run for run in runs if len(run) > 1]


def ranking(study: StoredStudy, metric: str) -> Ranking:
    every = (Standing(scenario, metric) for scenario in largest(study))
    standings = [each for each in every if each.order]
    scored = {each.scenario.methods[i] for each in standings for i in each.order}
    tried = scored.intersection(
        *(
            {cell.method for cell in each.scenario.cells if len(cell.columns["seed"])}
            for each in standings
        )
    )
    methods = [method for method in study.methods if method in tried]
    left_out = [method for method in study.methods if method in scored - tried]
    return Ranking(study, metric, standings, methods, left_out)


def ranks(study: StoredStudy) -> Frame:
    def blocks() -> Iterator[Rows]:
        for metric in study.metrics:
            if (found := ranking(study, metric)).methods:
                scored = [each.scored for each in found.standings]
                tried = [each.scenario.tried.sum(axis=0) for each in found.standings]
                yield {
                    "metric": metric,
                    "method": np.array(found.methods, object),
                    "mean_rank": found.mean_ranks.mean,
                    "mean_rank_se": found.mean_ranks.se,
                    "datasets": len(found.standings),
                    "scored": found.matrix(scored).sum(axis=0),
                    "attempted": found.matrix(tried).sum(axis=0),
                }

    measures = ["mean_rank", "mean_rank_se", "datasets", "scored", "attempted"]
    return frame(blocks(), ["metric", "method", *measures])


def rank_tests(study: StoredStudy) -> Frame:
    def blocks() -> Iterator[Rows]:
        for metric in study.metrics:
            if (found := ranking(study, metric)).comparable:
                methods, n = np.array(found.methods, object), len(found.standings)
                first, second = np.triu_indices(len(methods), 1)
                wins, losses = found.wins[first, second], found.wins[second, first]
                yield {
                    "metric": metric,
                    "method": methods[first],
                    "other": methods[second],
                    "wins": wins,
                    "ties": n - wins - losses,
                    "losses": losses,
                    "p": found.p[first, second],
                    "p_unadjusted": found.unadjusted_p,
                    "friedman_p": found.friedman_p,
                    "datasets": n,
                }

    measures = ["wins", "ties", "losses", "p", "p_unadjusted", "friedman_p", "datasets"]
    return frame(blocks(), ["metric", "method", "other", *measures])


def leaderboard(study: StoredStudy) -> Frame:
    """Give the deciding metric's means, with a row a data set and a column a method."""
    found = ranking(study, deciding_metric(study))
    methods = [each for each in study.methods if each in found.methods + found.left_out]
    rows = [
        dict(zip(each.scenario.methods, each.means.mean.tolist(), strict=True))
        for each in found.standings
    ]
    table = frame(rows, methods)
    names = [each.scenario.dataset for each in found.standings]
    table.insert(0, "dataset", names, allow_duplicates=True)
    return table


def ranking_in_words(found: Ranking) -> list[str]:
    """Say what the tests show, as short paragraphs. No winner is named without them."""
    n, k, top = len(found.standings), len(found.methods), found.order[0]
    over = f"on {title(found.metric)} across the {n} data sets"
    p = p_value(found.friedman_p)
    gate = "" if k == 2 else f"Friedman's test gives p {p if '<' in p else f'= {p}'}"
    test = "Wilcoxon's test" + " with Holm's correction" * (k > 2)
    if found.winner:
        top = found.methods.index(found.winner)
    rank = with_error(found.mean_ranks.mean[top], found.mean_ranks.se[top], 0.5)
    best = found.methods[top]
    if found.winner:
        tests = " and ".join(filter(None, [gate and f"{gate},", test]))
        return [
            f"{best} is the best method {over}.",
            f"Its mean rank is {rank} of {k}. {tests} puts it ahead of "
            f"{'every other method' if k > 2 else found.methods[1 - top]}.",
        ]
    opening = f"No method is shown to be the best {over}."
    too_few = (
        f"Telling any two of {count(k, 'method')} apart takes at least {found.fewest_datasets} "
        "data sets."
    ) * (n < found.fewest_datasets)
    if found.friedman_p >= found.alpha:
        return [opening, f"{gate}, so the differences in rank may be chance. {too_few}".strip()]
    rivals = [found.methods[j] for j in found.order[1:] if not found.beats[top, j]]
    beaten = k - 1 - len(rivals)
    outcome = (
        f"puts it ahead of {beaten} of the others, but not of {joined(rivals)}"
        if beaten
        else "does not put it ahead of any other"
    )
    differ = f"The methods differ: {gate}. " if gate else ""
    detail = f"{differ}{best} has the lowest mean rank, {rank} of {k}; {test} {outcome}. {too_few}"
    return [opening, detail.strip()]
