"""Which method leads on a data set, whether to suggest one, and why, in words."""

from typing import NamedTuple

import numpy as np

from ordbench._arrays import Array
from ordbench.analysis.averages import ROUNDING, Interval
from ordbench.analysis.frames import Frame, frame
from ordbench.analysis.predictions import importance_in_words
from ordbench.analysis.scenarios import Scenario, completed, deciding_metric, largest
from ordbench.analysis.standings import BEHIND, LEVEL, UNCLEAR, Standing
from ordbench.analysis.wording import count, joined, number, percent, title, with_error
from ordbench.exceptions import unknown
from ordbench.status import NOT_CONVERGED, SEPARATED
from ordbench.stored import CellFits, StoredStudy

# No guess that ignores the features beats the class shares on these. On others one can: always
# predicting the middle class has a lower MAE than predicting the commonest.
NEED_SIGNAL = (
    "rps", "qwk", "balanced_accuracy", "log_loss", "accuracy", "kendall_tau", "spearman_rho"
)  # fmt: skip
SIGNAL_TESTS = NEED_SIGNAL[:3]
FEW_REPLICATES = 10  # below this, t intervals are so wide that more replicates may well decide
WARNINGS = {
    SEPARATED: "met separation, so some of its probabilities may be too close to 0 or 1",
    NOT_CONVERGED: "did not converge",
}


class Suggestion(NamedTuple):
    method: str | None
    reason: str


def leader(study: StoredStudy, dataset: str) -> str | None:
    """Give the method with the best mean on the deciding metric, if any has a score."""
    found = _standing_on(study, dataset)
    return found.scenario.methods[found.order[0]] if found.order else None


def suggested(study: StoredStudy, dataset: str) -> str | None:
    """Give the best method that beats the class shares beyond noise on a real data set, if any."""
    found = _standing_on(study, dataset)
    return suggest(found).method if found.scenario.real else None


def suggestion(study: StoredStudy) -> Frame:
    def row(scenario: Scenario) -> dict[str, object]:
        method, reason = suggest(Standing(scenario, metric))
        where = {"dataset": scenario.dataset, "n": scenario.n, "metric": metric}
        return where | {"method": method or "", "reason": reason}

    metric = deciding_metric(study)
    rows = [row(each) for each in largest(study) if each.real]
    return frame(rows, ["dataset", "method", "metric", "reason", "n"])


def _standing_on(study: StoredStudy, dataset: str) -> Standing:
    found = {each.dataset: each for each in largest(study)}
    if dataset not in found:
        raise unknown("data set", dataset, found)
    return Standing(found[dataset], deciding_metric(study))


def suggest(found: Standing) -> Suggestion:
    if not found.order:
        return Suggestion(None, why_unscored(found))
    if np.isnan(found.baseline):
        reason = f"The class shares have no stored {title(found.metric)} to compare with."
        return Suggestion(None, reason)
    gains = found.gains()
    ahead = gains.low > ROUNDING
    sound = ahead & _has_signal(found) if ahead.any() else ahead
    chosen = next((i for i in found.order if sound[i]), None)
    if chosen is None:
        return Suggestion(None, _why_none(found, gains, bool(ahead.any())))
    if ahead[found.order[0]]:
        return Suggestion(found.scenario.methods[chosen], _why(found, gains, chosen))
    return _with_noisy_leader(found, gains, chosen)


def _with_noisy_leader(found: Standing, gains: Interval, other: int) -> Suggestion:
    """Decide where the leader is not shown to beat the class shares, and a poorer method is."""
    best = found.order[0]
    leading, poorer = (found.scenario.methods[i] for i in (best, other))
    # The poorer method has shown that there is a signal, with every method allowed for.
    if found.verdicts[other] == BEHIND or found.gains(jointly=False).low[best] > ROUNDING:
        chain = f"Its mean is better than that of {poorer}, which clearly beats the class shares."
        more = _warnings(found.scenario.cells[best])
        return Suggestion(leading, f"{lead_in_words(found)} {chain} {more}".strip())
    if gains.df[other] < FEW_REPLICATES - 1:
        # Which of the others passes is then mostly luck in the estimate of its spread.
        return Suggestion(None, _too_few(found, gains, f"{leading}, which has the best mean,"))
    return Suggestion(poorer, _why(found, gains, other))


def _has_signal(found: Standing) -> Array:
    """Mark the methods whose gain cannot come from a better guess that ignores the features."""
    tests = [metric for metric in SIGNAL_TESTS if metric in found.scenario.study.metrics]
    if found.metric in NEED_SIGNAL or not tests:
        return found.scored > 0
    lows = [Standing(found.scenario, metric).gains(len(tests)).low for metric in tests]
    return np.any(np.array(lows) > ROUNDING, axis=0)


def why_unscored(found: Standing) -> str:
    if not any(map(completed, found.scenario.cells)):
        return "No fit was scored."
    return f"No method has a score on {found.metric}; choose another metric with --metric."


def _why_none(found: Standing, gains: Interval, by_guessing: bool) -> str:
    name = title(found.metric)
    if by_guessing:
        return (
            f"No method is shown to learn from the features: the gain in {name} over the class "
            "shares could come from a guess that ignores them."
        )
    promising = gains.mean > ROUNDING
    untested = np.isnan(gains.low[found.order]).all() or np.isnan(gains.low[promising]).any()
    if untested or (gains.df[promising] < FEW_REPLICATES - 1).any():
        return _too_few(found, gains, "any method")
    shares = number(found.baseline, found.precision)
    return f"No method beats the class shares' {name} of {shares} by more than noise."


def _too_few(found: Standing, gains: Interval, who: str) -> str:
    return (
        f"There are too few replicates ({gains.used.max()}) to tell whether {who} beats the class "
        f"shares on {title(found.metric)}; add some with --seeds, or under --time with --folds."
    )


def _why(found: Standing, gains: Interval, i: int) -> str:
    method, name = found.scenario.methods[i], title(found.metric)
    score = with_error(found.means.mean[i], found.means.se[i], found.precision)
    if len(found.order) == 1:
        text = f"The {name} of {method} is {score}."
    elif i == found.order[0]:
        text = f"{method} has the best {name}, {score}."
    else:
        text = (
            f"{found.scenario.methods[found.order[0]]} has the best mean, but is not shown to beat "
            f"a guess. Of the methods that are, {method} has the best {name}, {score}."
        )
    gain = _improvement(found, gains, i, found.baseline)
    text += f" That is {gain} than predicting the class shares."
    more = _against_linear(found, i), _failures(found, i), _warnings(found.scenario.cells[i])
    return " ".join(filter(None, [text, *more]))


def _improvement(found: Standing, by: Interval, i: int, reference: float) -> str:
    """Word an advantage: as a share of the reference for a loss, and otherwise in its units."""
    values, unit, error = np.array([by.mean[i], by.low[i], by.high[i]]), "", by.se[i]
    if not found.greater_is_better and reference >= by.mean[i] > 0:
        values, unit, error = 100 * values / reference, "%", 100 * error / reference
    mean, low, high = (number(value, max(error, values[0] / 200)) + unit for value in values)
    return f"{mean} better ({percent(found.level)} interval {low} to {high})"


def _against_linear(found: Standing, i: int) -> str:
    """Say what a method that is not linear gains over the best one that is."""
    methods, known = found.scenario.methods, found.scenario.study.methods
    j = next((j for j in found.order if known[methods[j]].linear), None)
    if j is None or known[methods[i]].linear:
        return ""
    lead, other = found.lead(i), f"the best linear method, {methods[j]}"
    if i == found.order[0] and found.verdicts[j] == LEVEL:
        return f"It is level with {other}."
    if lead.low[j] > ROUNDING:
        return f"It is {_improvement(found, lead, j, found.means.mean[j])} than {other}."
    return f"It is not shown to be better than {other}."


def _failures(found: Standing, i: int) -> str:
    tried = int(found.scenario.tried[:, i].sum())
    if not (lost := tried - found.scored[i]):
        return ""
    counted = found.replaced[i] == lost
    fate = f"count{'s' * int(lost == 1)} as the class shares" if counted else "had to be left out"
    return f"{lost:,} of its {count(tried, 'fit')} failed or had no score, and {fate}."


def _warnings(cell: CellFits) -> str:
    """Say what someone who takes up the suggestion will meet."""
    statuses = cell.columns["status"]
    return " ".join(
        f"{hit:,} of its {count(len(statuses), 'fit')} {what}."
        for status, what in WARNINGS.items()
        if (hit := (statuses == status).sum())
    )


def lead_in_words(found: Standing) -> str:
    """Say who has the best mean, and what it is."""
    if not found.order:
        return why_unscored(found)
    best, name = found.order[0], title(found.metric)
    method = found.scenario.methods[best]
    score = with_error(found.means.mean[best], found.means.se[best], found.precision)
    if not np.isnan(found.bayes):
        score += f"; the true model gets {number(found.bayes, found.precision)}"
    if len(found.order) == 1:
        return f"The {name} of {method} is {score}. {_failures(found, best)}".strip()
    return f"{method} has the best {name}, {score}. {_failures(found, best)}".strip()


def others_in_words(found: Standing) -> str:
    """Say who is shown to be close to the best, who is behind it, and where it is not known."""
    if len(found.order) < 2:
        return ""
    if np.isnan(found.gaps.se[found.order[1:]]).all():
        return "There are too few replicates to tell whether the differences are noise."
    best = found.scenario.methods[found.order[0]]
    level, unclear, behind = map(found.named, (LEVEL, UNCLEAR, BEHIND))
    sentences = []
    if level:
        within = f" (shown to be within {found.margin:.2g})" if found.margin > ROUNDING else ""
        sentences.append(f"{_are(level)} level with {best}{within}.")
    if unclear:
        sentences.append(
            f"The scores are too noisy to tell whether {_are(unclear)} close to {best} or behind."
        )
    if behind:
        alone = len(behind) == len(found.order) - 1 > 1
        sentences.append(f"{'Every other method is' if alone else _are(behind)} clearly behind.")
    return " ".join(sentences)


def _are(names: list[str]) -> str:
    return f"{joined(names)} {'is' if len(names) == 1 else 'are'}"


def conclusion(found: Standing) -> list[str]:
    """Give the answer for one scenario, as short paragraphs."""
    if not found.scenario.real:
        return list(filter(None, [lead_in_words(found), others_in_words(found)]))
    method, reason = suggest(found)
    if method is None:
        return [f"No method is suggested. {reason}"]
    reason = f"{reason} {importance_in_words(found.scenario, method)}".strip()
    return list(filter(None, [f"Suggested: {method}.", reason, others_in_words(found)]))
