"""How the methods of one scenario stand on one metric: against the best, and the class shares."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ordbench._arrays import Array, Floats
from ordbench.analysis.averages import ROUNDING, Average, Interval, average, interval, wilson
from ordbench.analysis.frames import Frame, Rows, frame
from ordbench.analysis.scenarios import FEWEST_EQUAL, KEYS, Scenario, Scores, completed, scenarios
from ordbench.analysis.scores import applicable
from ordbench.stored import StoredStudy

BEST, LEVEL, UNCLEAR, BEHIND, UNSCORED = "best", "level", "unclear", "behind", "no score"
# The margin of equivalence is the lesser of these shares. The second keeps a method that has
# learnt little or nothing from being level with one that has, where the signal is weak.
MARGIN_OF_SCORE = 0.02
MARGIN_OF_GAIN = 0.1


@dataclass(frozen=True)
class Standing:
    """Arrays have a value for each of the scenario's methods."""

    scenario: Scenario
    metric: str

    @property
    def greater_is_better(self) -> bool:
        return self.scenario.study.metrics[self.metric].greater_is_better

    @property
    def level(self) -> float:
        return self.scenario.study.settings["level"]

    @cached_property
    def scored(self) -> Array:
        return (~np.isnan(self._own.values)).sum(axis=0)

    @property
    def replaced(self) -> Array:
        """How many fits had no score, and count as the class shares."""
        return self.means.used - self.scored

    @cached_property
    def means(self) -> Average:
        return self.scenario.mean(self._counted)

    @cached_property
    def intervals(self) -> Interval:
        return interval(self.means, self.level)

    @cached_property
    def order(self) -> list[int]:
        """The methods that have a score, best first."""
        losses = (-self.means.mean if self.greater_is_better else self.means.mean).round(12)
        return [i for i in np.argsort(losses, kind="stable").tolist() if self.scored[i]]

    @property
    def bayes(self) -> float:
        k = list(self.scenario.study.metrics).index(self.metric)
        return float(max(self.scenario.cells, key=completed).bayes[k])

    @property
    def baseline(self) -> float:
        """The mean score of the class shares."""
        return float(average(self._shares.values).mean[0])

    @cached_property
    def precision(self) -> float:
        """The error that the means are rounded to.

        No one noisy method can coarsen it. Paired gaps are known better than the means, and may
        earn them one more digit.
        """
        errors = [se for se in self.means.se[self.order] if se > ROUNDING]
        if not errors:
            return np.nan
        own = min(errors[0], float(np.median(errors)))
        paired = self.gaps.se[self.gaps.se > ROUNDING]
        return float(np.clip(np.median(paired), own / 10, own)) if len(paired) else own

    def lead(self, i: int) -> Interval:
        """By how much method `i` is better than each. The intervals hold over all pairs.

        The best is chosen after seeing the scores, so every pair could have been the one shown.
        """
        k = int((self.means.df > 0).sum())
        found = self._advantage(self._counted.column(i), self._counted)
        return interval(found, self.level, max(k * (k - 1) // 2, 1))

    @cached_property
    def gaps(self) -> Interval:
        """By how much each method is behind the best."""
        return self.lead(self.order[0] if self.order else 0)

    def gains(self, tests: int = 1, jointly: bool = True) -> Interval:
        """By how much each is better than the class shares.

        The intervals hold over `tests` metrics and, if `jointly`, over all the methods.

        A fit with no score gains nothing, so the gain is that of the scored fits times their
        share. Multiplying the two intervals keeps one failure from hiding a clear gain, as it
        would by swelling the spread.
        """
        own = self._advantage(self._own, self._shares)
        methods = max((own.se > ROUNDING).sum(), 1) if jointly else 1
        found = interval(own, self.level, tests * methods)
        fits = np.maximum(self.means.used, 1)
        share = self.scored / fits
        limits = np.where(self.replaced > 0, wilson(share, fits, self.level), 1)
        with np.errstate(invalid="ignore"):
            low, high = (limits * found.low).min(axis=0), (limits * found.high).max(axis=0)
            return found._replace(mean=found.mean * share, low=low, high=high)

    @cached_property
    def margin(self) -> float:
        """The largest gap at which a method counts as level with the best."""
        if not self.order:
            return np.nan
        best = self.order[0]
        gain = self._advantage(self._counted.column(best), self._shares).mean[0]
        margin = np.fmin(MARGIN_OF_SCORE * abs(self.means.mean[best]), MARGIN_OF_GAIN * gain)
        return max(float(margin), 0.0)

    @cached_property
    def verdicts(self) -> list[str]:
        gaps = self.gaps
        varied = (gaps.se > 0) | (gaps.used >= FEWEST_EQUAL) | (self._own.resampled is not None)
        close = varied & (np.maximum(gaps.high, -gaps.low) <= self.margin + ROUNDING)
        found = np.select(
            [self.scored == 0, close, gaps.low > ROUNDING], [UNSCORED, LEVEL, BEHIND], UNCLEAR
        ).tolist()
        for best in self.order[:1]:
            found[best] = BEST
        return found

    def named(self, verdict: str) -> list[str]:
        """List the methods that have a verdict, best first."""
        return [self.scenario.cells[i].method for i in self.order if self.verdicts[i] == verdict]

    def _advantage(self, first: Scores, second: Scores) -> Average:
        pair = (first, second) if self.greater_is_better else (second, first)
        return self.scenario.mean_difference(*pair)

    @cached_property
    def _own(self) -> Scores:
        return self.scenario.scores(self.metric)

    @cached_property
    def _shares(self) -> Scores:
        return self.scenario.class_shares(self.metric)

    @cached_property
    def _counted(self) -> Scores:
        """The scores, with the class shares' for each fit that has none.

        A mean over only the replicates that a method survived would flatter it.
        """
        own, shares = self._own, self._shares
        lost = self.scenario.tried & np.isnan(own.values) & (self.scored > 0)
        values, resampled = np.where(lost, shares.values, own.values), own.resampled
        if resampled is not None and shares.resampled is not None:
            part = lost.sum(axis=0) / np.maximum(self.scenario.tried.sum(axis=0), 1)
            mixed = (1 - part) * resampled + part * shares.resampled
            resampled = np.where(np.isnan(mixed), resampled, mixed)
        return Scores(values, resampled)


def standings(study: StoredStudy) -> Frame:
    def blocks() -> Iterator[Rows]:
        for scenario in scenarios(study):
            for metric in itertools.compress(study.metrics, applicable(scenario)):
                found = Standing(scenario, metric)
                yield {
                    "dataset": scenario.dataset,
                    "method": np.array(scenario.methods, object),
                    "n": scenario.n,
                    "metric": metric,
                    **found.intervals._asdict(),
                    "verdict": np.array(found.verdicts, object),
                    **_with_limits("gap", found.gaps),
                    "margin": found.margin,
                    **_with_limits("gain", found.gains()),
                    "scored": found.scored,
                    "attempted": scenario.tried.sum(axis=0),
                }

    measures = "mean se low high verdict gap gap_low gap_high margin gain gain_low gain_high"
    return frame(blocks(), [*KEYS, "metric", *measures.split(), "scored", "attempted"])


def _with_limits(name: str, found: Interval) -> dict[str, Floats]:
    return {name: found.mean, f"{name}_low": found.low, f"{name}_high": found.high}
