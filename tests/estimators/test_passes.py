"""The passes that fixed fits make over all their rows, so that no shortcut decays unseen."""

import numpy as np
import pytest
from oracles import draw

from ordbench import CumulativeLink, OneVsRest, StackedBias


@pytest.mark.parametrize(
    ("model", "n", "p", "gradients", "hessians"),
    [
        (CumulativeLink(), 1_000, 3, 0, 5),
        (CumulativeLink("probit"), 1_000, 3, 1, 4),
        (StackedBias(), 1_000, 3, 1, 5),
        (CumulativeLink(), 60_000, 10, 3, 2),  # starts from a sample
        (CumulativeLink(standard_errors=False), 20_000, 100, 6, 1),  # and keeps its Hessian
    ],
)
def test_a_healthy_fit_makes_few_passes(model, n, p, gradients, hessians):
    last = model.fit(*draw(0, n=n, p=p)).trace().iloc[-1]
    assert last.rows == n
    assert last.hessian_passes <= hessians
    assert last.gradient_passes + last.hessian_passes <= gradients + hessians


@pytest.mark.filterwarnings("ignore::ordbench.SeparationWarning")
def test_doubling_crosses_an_exponential_tail_in_few_hessians():
    X, y = draw(0, n=1_000)
    dummy = (y == 3) & (np.arange(1_000) % 50 == 0)
    # Plain Newton steps gain one unit of the score each, and 23 are needed.
    assert CumulativeLink().fit(np.column_stack([X, dummy]), y).trace().hessian_passes.max() <= 12


def test_a_rare_groups_scale_is_not_thrown_far_by_the_first_step():
    for seed in range(10):
        X, y = draw(seed, n=3_000, p=8)
        X[:, -1] = np.arange(3_000) % 100 == 0
        assert CumulativeLink(scale=[-1]).fit(X, y).trace().hessian_passes.max() <= 10


def test_the_trace_follows_each_part_down_to_its_optimum():
    model = OneVsRest().fit(*draw(0))
    parts = model.trace().groupby("part")
    assert (parts.objective.diff().dropna() < 1e-9).all()
    assert (parts.step.last() <= model.tol).all()
    assert parts.objective.last().sum() == pytest.approx(-model.loglik_)
