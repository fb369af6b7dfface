"""Every output, on studies with gaps, failures, constants and infinities."""

import re

import numpy as np
import pytest
from analysis.studies import cell, study

from ordbench import Results
from ordbench.report.export import export

METRICS = {"rps": False, "accuracy": True, "profit": True}


def awkward_cell(rng, replicates, resampled, **where):
    scores = rng.normal(0.5, 0.05, (replicates, 3))
    kind = rng.choice(
        ["plain", "constant", "flaky", "broken", "labels", "infinite", "unrun", "huge"]
    )
    if kind == "constant":
        scores[:] = 0
    elif kind == "flaky":
        scores[::2] = np.nan
    elif kind == "broken":
        scores[:] = np.nan
    elif kind == "labels":
        scores[:, 0] = np.nan
    elif kind == "infinite":
        scores[0] = np.inf
    elif kind == "huge":
        scores *= 1e12
    found = cell(scores=scores[:0] if kind == "unrun" else scores, baseline=0.7, **where)
    found.seeds = range(replicates)
    if resampled and kind not in ("broken", "unrun"):
        found.resampled = scores[-1] + rng.normal(0, 0.02, (50, 3))
        found.resampled_baseline = rng.normal(0.7, 0.02, (50, 3))
    return found


def awkward_study(seed):
    rng = np.random.default_rng(seed)
    datasets, methods = rng.choice([1, 1, 2, 4, 7]), rng.choice([1, 2, 5])
    sizes, real = [[50], [50, 200]][rng.integers(2)], rng.random() < 0.6
    replicates, resampled = rng.choice([1, 2, 12]), real and rng.random() < 0.3
    cells = [
        awkward_cell(rng, replicates, resampled, method=f"m{m}", dataset=f"d{d}", n=n)
        for d in range(datasets)
        for n in sizes
        for m in range(methods)
        if m == 0 or rng.random() < 0.9
    ]
    return study(cells, real, METRICS, metric=str(rng.choice(list(METRICS))), test_size=100)


def check(seed, draw):
    results = Results(awkward_study(seed))
    texts = [repr(results), *(export(results, name, "table", {}) for name in results.tables)]
    if draw:
        texts.append(re.sub("base64,[^>]*", "", results.to_html()))
    assert not [text for text in texts if re.search(r"\bnan\b", text)]


@pytest.mark.parametrize("seed", range(40))
def test_every_output_is_made_with_no_warning_and_no_nan(seed):
    check(seed, draw=seed < 10)
