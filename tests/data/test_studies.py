"""A table's options reach the fits, from Python, from flags and from a study file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from table_helpers import CASES, saved, with_noise

import ordbench

FRAME = with_noise(day=range(40), q=[1, 2, 3, 4, 5] * 4 + [99], clinic="abcdefg")
OPTIONS = {
    "missing": ({}, 30, 90),
    "folds": ({"folds": 4}, 4, 90),
    "time": ({"time": "day"}, 7, 90),
    "test_data": ({"test_data": "test.csv"}, 1, 120),
}


def fits(results):
    return results.table("fits").drop(columns="fit_seconds").sort_values("seed", ignore_index=True)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_resolved_study_repeats_the_run(name, cli):
    options, replicates, first_size = OPTIONS[name]
    saved(FRAME.assign(noise=FRAME.noise + 1)[:30], "test.csv")
    settings = {"target": "y", "missing": {"q": [99]}, "no_html": True, "jobs": 1} | options
    first = fits(ordbench.run(plugins="ovr", data=saved(FRAME), out="first", **settings))
    assert (len(first), first.n_train[0]) == (replicates, first_size)
    cli("run", "first/study.resolved.toml", "--out=second", "--jobs=1")
    pd.testing.assert_frame_equal(fits(ordbench.read_results("second")), first)


def test_objects_from_python():
    settings = {"plugins": "class-prior", "target": "y", "missing": 99, "jobs": 1}
    assert fits(ordbench.run(data=FRAME, folds=KFold(3), **settings)).n_train.tolist() == [80] * 3
    [accuracy] = fits(ordbench.run(data=FRAME[:90], test_data=FRAME[90:], **settings)).accuracy
    assert accuracy == pytest.approx((FRAME.y[90:] == FRAME.y[:90].mode()[0]).mean())


def test_a_frequency_table_scores_as_its_people_do():
    counts = pd.read_csv(CASES / "counts.csv")
    people = counts.loc[counts.index.repeat(counts.Freq)].drop(columns="Freq")
    settings = {"target": "outcome", "order": "worse,same,better", "seeds": 2, "jobs": 1}
    weighted, repeated = (
        fits(ordbench.run(plugins="cumulative-link", **settings, **source))
        for source in ({"data": counts, "weights": "Freq"}, {"data": people})
    )
    columns = ["n_train", "accuracy", "rps", "log_loss"]
    np.testing.assert_allclose(
        *(x[columns].to_numpy(float) for x in (weighted, repeated)), rtol=1e-6
    )


def test_a_folder_needs_no_other_flag(cli):
    for name in ("one", "two"):
        for i in range(3):
            rows = FRAME[["noise", "y"]].sample(frac=1, random_state=i)
            for side, part in (("train", rows[:90]), ("test", rows[90:])):
                text = part.to_csv(sep=" ", header=False, index=False)
                saved(text, f"sets/{name}/matlab/{side}_{name}.{i}")
    cli("run", "--data=sets", "--plugins=ovr", "--seeds=2", "--no-html", "--jobs=1")
    found = ordbench.read_results(Path("ordbench-results")).table("fits")
    assert found.groupby("dataset").seed.unique().map(sorted).to_dict() == {
        "one": [0, 1],
        "two": [0, 1],
    }
