"""Bundled real data."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import ordbench
from ordbench import Dataset, Sample

PARTY = (
    "strong Democrat",
    "weak Democrat",
    "independent Democrat",
    "independent",
    "independent Republican",
    "weak Republican",
    "strong Republican",
)


def anes96() -> Sample:
    """Party identification in the 1996 American National Election Study (public domain).

    944 respondents, from The American National Election Studies (electionstudies.org),
    in the extract that statsmodels distributes. The expected vote is left out, since
    it all but restates the target, and the place's population enters by its logarithm.
    """
    frame = pd.read_csv(Path(__file__).with_name("anes96.csv"))
    X = frame.drop(columns=["PID", "vote", "popul"]).assign(logpopul=np.log(frame["popul"] + 0.1))
    return Sample(X, frame["PID"].to_numpy(), len(PARTY), labels=PARTY)


@ordbench.hookimpl
def ordbench_datasets() -> Iterator[Dataset]:
    yield Dataset("anes96", anes96)
