"""The table of links against SciPy's distributions."""

import numpy as np
import pytest
from oracles import NOISE
from scipy import stats

from ordbench._kernel import kernel
from ordbench.links import LINKS


def test_the_kernel_has_the_same_links():
    assert tuple(LINKS) == kernel.LINKS


@pytest.mark.parametrize("name", NOISE)
def test_a_link_is_the_distribution_that_it_names(name):
    link, exact = LINKS[name], NOISE[name]
    z, shares = np.linspace(-6, 6, 25), np.linspace(0.01, 0.99, 9)
    for function in ("cdf", "sf", "pdf"):
        np.testing.assert_allclose(getattr(link, function)(z), getattr(exact, function)(z), 1e-12)
    slope = (exact.pdf(z + 1e-5) - exact.pdf(z - 1e-5)) / 2e-5
    np.testing.assert_allclose(link.pdf_slope(z), slope, atol=1e-9)
    np.testing.assert_allclose(link.quantile(shares), exact.ppf(shares), atol=1e-12)
    assert stats.kstest(link.draw(np.random.default_rng(0), 5000), exact.cdf).pvalue > 0.001
    assert link.cdf(np.array([-1e18, 1e18])) == pytest.approx([0, 1])
