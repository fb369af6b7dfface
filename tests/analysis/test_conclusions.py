"""Leaders, marks and suggestions, on scores whose truth is known."""

from collections import Counter

import numpy as np
import pytest
from analysis.studies import cell, study
from scipy import stats

from ordbench import UsageError
from ordbench.analysis.conclusions import leader, suggested
from ordbench.analysis.failures import caveats
from ordbench.analysis.scenarios import scenarios
from ordbench.analysis.standings import Standing
from ordbench.analysis.tables import table


def splits(rng, means, spread, replicates=30):
    """Draw scores as overlapping splits give them: a third of the variance is the table's own."""
    table_level = rng.normal(0, np.multiply(spread, 3**-0.5), len(means))
    noise = rng.normal(0, spread, (replicates, len(means)))
    return (np.add(means, table_level) + noise).T


def of(scores, baseline=1.0, **more):
    return study([cell(f"m{i}", each, baseline) for i, each in enumerate(scores)], **more)


def verdicts(found):
    return Standing(scenarios(found)[0], found.settings["metric"]).verdicts


def reason(found):
    return table(found, "suggestion").reason[0]


@pytest.mark.parametrize("replicates", [3, 30])
def test_the_best_of_fifteen_useless_methods_is_seldom_suggested(replicates):
    rng = np.random.default_rng(0)
    found = [suggested(of(splits(rng, [1] * 15, 0.05, replicates)), "table") for _ in range(400)]
    assert np.mean([each is not None for each in found]) <= 0.05


@pytest.mark.parametrize(("replicates", "failures"), [(30, 0), (30, 1), (10, 1)])
def test_a_clearly_best_method_is_suggested_despite_a_rare_failure(replicates, failures):
    rng, found = np.random.default_rng(0), Counter()
    for _ in range(100):
        scores = splits(rng, [0.5, *[0.7] * 14], 0.03, replicates)
        scores[0, :failures] = np.nan
        found[suggested(of(scores), "table")] += 1
    assert found["m0"] >= 99


def test_a_failed_fit_counts_as_the_class_shares_and_is_stated():
    flaky, steady = np.tile([0.5, np.nan], 15), np.linspace(0.69, 0.71, 30)
    found = of([flaky, steady])
    assert table(found, "standings")["mean"].tolist() == pytest.approx([0.75, 0.7])
    assert table(found, "scores")["mean"].tolist() == pytest.approx([0.5, 0.7])
    assert leader(found, "table") == suggested(found, "table") == "m1"
    assert "15 of its 30 fits failed or had no score, and count as the class" in reason(of([flaky]))


def test_level_means_shown_to_be_close():
    rng = np.random.default_rng(0)
    best = rng.normal(1, 0.05, 30)
    others = [(0.002, 0.002), (0.01, 0.2), (11, 5), (0.3, 0.02)]
    scores = [best, *(best + gap + sd * stats.zscore(rng.normal(size=30)) for gap, sd in others)]
    assert verdicts(of(scores, 2)) == ["best", "level", "unclear", "behind", "behind"]


def test_a_method_at_the_margin_is_seldom_level_and_an_equal_one_seldom_behind():
    rng = np.random.default_rng(0)
    at_margin = [verdicts(of(splits(rng, [1, 1.02], 0.002), 2))[1] for _ in range(400)]
    assert at_margin.count("level") <= 20
    equal = ["behind" in verdicts(of(splits(rng, [1] * 15, 0.05), 2)) for _ in range(400)]
    assert sum(equal) <= 28  # 5%, and two standard errors


def test_on_a_weak_signal_the_class_shares_are_not_level_with_a_model():
    shares = np.random.default_rng(0).normal(1, 0.01, 30)
    model = shares - np.linspace(0.0049, 0.0051, 30)
    found = of([model, shares, shares + 0.001], shares)
    assert verdicts(found) == ["best", "behind", "behind"]


def test_ties_by_chance_in_a_few_replicates_show_nothing():
    assert verdicts(of([[0.5, 0.6], [0.5, 0.6], [0.6, 0.7]])) == ["best", "unclear", "unclear"]
    assert verdicts(of([np.linspace(0.5, 0.6, 8)] * 2)) == ["best", "level"]


def test_the_reason_tells_no_signal_from_too_few_replicates():
    rng = np.random.default_rng(0)
    assert reason(of(splits(rng, [1.1, 1.2], 0.02))).startswith("No method beats the class shares")
    assert reason(of([[0.5], [0.6]])).startswith("There are too few replicates (1)")
    assert reason(of([[0.5, 0.7], [0.6, 0.9]])).startswith("There are too few replicates (2)")
    assert "no stored" in reason(of([[0.5, 0.6]], np.nan))
    assert reason(of([[np.nan, np.nan]])) == "No fit was scored."


def test_a_better_blind_guess_is_not_suggested():
    rng, metrics = np.random.default_rng(0), {"amae": False, "rps": False}
    blind, informed = splits(rng, [0.6, 1], 0.01).T, splits(rng, [0.7, 0.8], 0.01).T
    assert "ignores them" in reason(of([blind], metrics=metrics))
    assert suggested(of([blind, informed], metrics=metrics), "table") == "m1"


def test_a_users_metric_decides_in_its_own_direction():
    scores = [splits(np.random.default_rng(0), means, 0.01).T for means in ([0.5, 2], [0.6, 3])]
    found = of(scores, metrics={"rps": False, "profit": True}, metric="profit")
    assert suggested(found, "table") == "m1"
    assert "m1 has the best profit" in reason(found)
    with pytest.raises(UsageError, match='did you mean "table"'):
        leader(found, "tabel")


def test_missing_scores_are_explained():
    labels_only = cell("svm", [[np.nan, 0.4]] * 3, metric_failures={"mae": (2, "KeyError: 3")})
    found = study([cell("a", [[0.5, 0.6]] * 3), labels_only], metrics={"rps": False, "mae": False})
    failed, unscored = caveats(found)
    assert "mae failed on 2 fits of svm" in failed
    assert "KeyError: 3" in failed
    assert unscored.startswith("svm cannot be scored on rps")
    assert verdicts(found) == ["best", "no score"]


@pytest.mark.parametrize(("gap", "said"), [(0, False), (0.1, True)])
def test_a_gain_over_the_best_linear_method_is_claimed_only_where_there_is_one(gap, said):
    rng, claims = np.random.default_rng(0), 0
    for _ in range(200):
        found = of(
            splits(rng, [0.6] * 5 + [0.6 - gap] * 5, 0.01), linear=[f"m{i}" for i in range(5)]
        )
        claims += ") than the best linear method" in reason(found)
    assert claims >= 195 if said else claims <= 10


def test_the_gain_in_words_is_the_share_of_the_class_shares_loss():
    found = of([np.linspace(0.59, 0.61, 30)], 0.8)
    half = (
        stats.t.ppf(0.975, 29) * np.linspace(0.59, 0.61, 30).std(ddof=1) * (1 / 30 + 1 / 3) ** 0.5
    )
    low, high = 100 * (0.2 - half) / 0.8, 100 * (0.2 + half) / 0.8
    assert f"25.0% better (95% interval {low:.1f}% to {high:.1f}%) than predicting" in reason(found)


def test_a_method_that_is_clearly_behind_is_not_suggested_for_being_steadier():
    wiggle, other = np.resize([-1, 1], 30), np.resize([-1, -1, 1, 1], 30)
    steady = 0.9 + 0.01 * other
    found = of([steady - 0.2 + 0.14 * wiggle, steady], 1 - 0.03 * wiggle)
    standing = Standing(scenarios(found)[0], "rps")
    assert standing.verdicts[1] == "behind"
    assert suggested(found, "table") == "m0"


def test_a_noisy_leader_gives_way_to_a_method_that_is_shown_to_beat_the_class_shares():
    wiggle = np.resize([-1, 1], 30)
    found = of([0.85 + 0.5 * wiggle, 0.9 + 0.01 * wiggle])
    assert (leader(found, "table"), suggested(found, "table")) == ("m0", "m1")
    assert reason(found).startswith("m0 has the best mean, but is not shown")


def test_the_interval_of_a_gain_allows_for_not_knowing_how_often_a_method_fails():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        (scores,) = splits(rng, [0.5], 0.01)
        scores[rng.random(30) < 0.15] = np.nan
        gains = Standing(scenarios(of([scores]))[0], "rps").gains()
        covered.append(gains.low[0] < 0.85 * 0.5 < gains.high[0])
    assert np.mean(covered) >= 0.95


def test_with_few_replicates_a_poorer_method_is_not_suggested_for_a_lucky_spread():
    found = of([[0.4, 0.6, 0.8], [0.699, 0.7, 0.701]])
    assert suggested(found, "table") is None
    assert "too few replicates (3) to tell whether m0" in reason(found)
    steadier = [[0.57, 0.6, 0.63], [0.649, 0.65, 0.651], *[[0.7, 0.8, 0.9]] * 13]
    assert suggested(of(steadier), "table") == "m0"
