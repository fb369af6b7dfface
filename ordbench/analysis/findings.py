"""What a study of estimates and tests shows, in sentences."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ordbench.analysis.effects import Effect
from ordbench.analysis.power import POWER, TYPE_I_ERROR, significance
from ordbench.analysis.sample_size import (
    CAPPED,
    NULL,
    TOO_HIGH,
    TOO_LOW,
    Answer,
    Search,
    Target,
)
from ordbench.analysis.scenarios import attempted
from ordbench.analysis.steering import imprecise
from ordbench.analysis.wording import count, joined, percent, with_error
from ordbench.stored import StoredStudy

MOST_NAMED = 4  # results in one sentence
FEW_REPLICATES = 400  # with fewer, a coverage of 0.92 often passes for 0.95
FEWEST_FOR_BIAS = 10  # estimates; with fewer, a t test of their mean is not to be trusted


class Check(NamedTuple):
    """A measure that has a right value: 0 for bias, the level for coverage, and so on."""

    effect: Effect
    measure: str
    target: float
    p: float


def checks(study: StoredStudy, found: list[Effect]) -> list[Check]:
    """Test each bias, coverage and type I error against its right value."""
    targets = {"bias": 0.0, "coverage": study.settings["level"], "rejection": significance(study)}
    return [
        Check(each, measure, target, _p_value(each, measure, target))
        for each in found
        for measure, target in targets.items()
        if measure in each.measures
        and (measure != "rejection" or each.kind == TYPE_I_ERROR)
        and (measure != "bias" or each.measures[measure].used >= FEWEST_FOR_BIAS)
    ]


def _p_value(effect: Effect, measure: str, target: float) -> float:
    from scipy import special

    value, mcse, used = effect.measures[measure]
    if measure != "bias":
        if not effect.pooled:
            k = round(value * used)
            below, above = special.bdtr(k, used, target), special.bdtrc(k - 1, used, target)
            return min(2 * float(min(below, above)), 1)
        # A few replicates may by chance show less error than independent slopes would have.
        mcse = max(mcse, math.sqrt(target * (1 - target) / (used * len(effect.found.names))))
    if not mcse > 0:
        return float(used < 2 or math.isclose(value, target, abs_tol=1e-12))
    return 2 * float(special.stdtr(used - 1, -abs(value - target) / mcse))


def departures(study: StoredStudy, tested: list[Check]) -> list[Check]:
    """Keep the checks that fail, allowing for their number (Bonferroni). Clearest first."""
    failed = [each for each in tested if each.p * len(tested) < significance(study)]
    return sorted(failed, key=lambda each: each.p)


def on_calibration(study: StoredStudy, found: list[Effect]) -> Iterator[str]:
    """Say which of bias, coverage and type I error are off, if any."""
    if not (tested := checks(study, found)):
        return
    names = {"bias": "bias", "coverage": "coverage", "rejection": TYPE_I_ERROR}
    if not (failed := departures(study, tested)):
        subjects = joined([names[key] for key in names if any(c.measure == key for c in tested)])
        yield f"No {subjects.replace(' and ', ' or ')} is off by more than Monte Carlo error."
        if (most := max(attempted(each.effect.cell) for each in tested)) < FEW_REPLICATES:
            yield f"With {count(most, 'replicate')}, only a large fault would show."
        return
    verb = "is" if len(failed) == 1 else "are"
    yield (
        f"Of {count(len(tested), 'check')} of bias, coverage and type I error, {len(failed):,} "
        f"{verb} off by more than Monte Carlo error."
    )
    several = len({(each.cell.dataset, each.cell.n) for each in found}) > 1
    for effect, measure, target, _ in failed[:MOST_NAMED]:
        cell, size = effect.cell, with_error(*effect.measures[measure][:2])
        text = f"{cell.method} has a {names[measure]} of {size} for {effect.name}"
        if measure != "bias":
            text += f", not {target:g}"
        elif effect.diverged:
            text += ", among the estimates that did not diverge"
        elif effect.pooled and (relative := effect.measures.get("relative_bias")):
            text += f", which are {with_error(1 + relative.value, relative.mcse)} times the truth"
        yield text + (f", on {cell.dataset} with {cell.n:,} rows." if several else ".")


def _who(effect: Effect, found: list[Effect]) -> str:
    alone = sum(each.cell is effect.cell for each in found) == 1
    return effect.cell.method if alone else f"{effect.cell.method} ({effect.name})"


def on_power(found: list[Effect]) -> Iterator[str]:
    """Give the powers if they are few and of one scenario, and otherwise their range."""
    powers = [each for each in found if each.kind == POWER and "rejection" in each.measures]
    if 0 < len(powers) <= MOST_NAMED and len({(e.cell.dataset, e.cell.n) for e in powers}) == 1:
        cell = powers[0].cell
        parts = [
            f"{with_error(*each.measures['rejection'][:2])} for {_who(each, powers)}"
            for each in powers
        ]
        where = f" on {cell.dataset}" * (len({each.cell.dataset for each in found}) > 1)
        yield f"With {cell.n:,} rows, power{where} is {joined(parts)}."
    elif powers:
        shares = [each.measures["rejection"].value for each in powers]
        sizes = {each.cell.n for each in powers}
        when = f"With {min(sizes):,} rows" if len(sizes) == 1 else "At the largest sizes"
        yield f"{when}, the powers measured run from {min(shares):.2f} to {max(shares):.2f}."


def size_text(answer: Answer) -> str:
    """Write a search's answer, for a table or a sentence."""
    outcome, n, low, high = answer
    if not math.isnan(n):
        return f"{n:,.0f} ({low:,.0f} to {high:,.0f})" + ", capped" * (outcome == CAPPED)
    if outcome in (NULL, TOO_HIGH, TOO_LOW):
        ends = {TOO_HIGH: f"not reached at {low:,.0f}", TOO_LOW: f"{high:,.0f} or fewer"}
        return ends.get(outcome, outcome)
    bounds = [f"over {low:,.0f}"] * (low > 0) + [f"at most {high:,.0f}"] * (high > 0)
    return ", ".join([*(bounds or ["unknown"]), "capped"])


def on_sample_size(study: StoredStudy, found: dict[Target, Search]) -> Iterator[str]:
    goal = f"{percent(study.settings['power'])} power at the {percent(significance(study))} level"
    answers = {target: each.answer() for target, each in found.items() if not each.null}
    sizes = {target: each for target, each in answers.items() if not math.isnan(each.n)}
    if not found:
        yield f"No sample size can be found for {goal}: no method gave a test."
    elif not answers:
        yield f"No sample size gives {goal}: the null is true, so rejections are type I errors."
    elif not sizes:
        yield f"No sample size was found for {goal}."
    elif len(sizes) <= MOST_NAMED and len({target.dataset for target in sizes}) == 1:
        alone = len({target.method for target in answers}) == len(answers)
        parts = [
            f"{size_text(each)} with {target.method}" + f" for {target.parameter}" * (not alone)
            for target, each in sorted(sizes.items(), key=lambda item: item[1].n)
        ]
        where = f" on {next(iter(sizes)).dataset}" * (len(study.datasets) > 1)
        yield f"For {goal}{where}, the total sample size is {joined(parts)}."
    else:
        least, most = (pick(each.n for each in sizes.values()) for pick in (min, max))
        yield f"For {goal}, the total sample sizes found run from {least:,.0f} to {most:,.0f}."


def shortfalls(study: StoredStudy, found: dict[Target, Search]) -> Iterator[str]:
    """Say where `power` or `until_mcse` stopped short of its aim."""

    def ending(*outcomes: str) -> str:
        hit = [target for target, each in found.items() if each.answer().outcome in outcomes]
        several = len(study.datasets) > 1
        names = [each.method + f" on {each.dataset}" * several for each in hit]
        return joined(list(dict.fromkeys(names))) if hit else ""

    cap = f"{study.settings.get('max_seeds', 0):,} replicates a cell, which --max-seeds raises"
    if study.settings.get("power") and all(each.real for each in study.datasets.values()):
        yield "--power has no effect: it needs simulated data, such as the trial generator's."
    if who := ending(CAPPED):
        yield f"The search for {who} stopped before its answer was precise. The cap is {cap}."
    if who := ending(TOO_HIGH):
        yield f"The power asked for is not reached by {who} at the largest size that was run."
    if refused := sorted({n for each in found.values() for n in each.refused}):
        sizes = joined([f"{n:,}" for n in refused])
        yield f"No fit was completed with {sizes} rows, so the search went round those sizes."
    if cells := imprecise(study):
        worst, error = max(cells, key=lambda each: each[1])
        yield (
            f"--until-mcse {study.settings['until_mcse']:g} was not met in "
            f"{count(len(cells), 'cell')}; the cap is {cap}. The largest error is {error:.2g}, "
            f"for {worst.method} on {worst.dataset} with {worst.n:,} rows and "
            f"{count(attempted(worst), 'replicate')}."
        )
