"""Methods that go wrong on one replicate, each in its own way. Tests load this file."""

import ctypes
import os
import subprocess
import sys
import warnings

import numpy as np

import ordbench

BAD = 1  # the value of X[0, 0] that marks the replicate on which they fail


class ConvergenceWarning(UserWarning):
    """Another library's own."""


class Unpicklable(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")
        self.hook = lambda: None


def throw(error):
    raise error


def hang_holding_the_gil():
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    open("hanging", "w").close()
    if sys.platform == "win32":
        ctypes.PyDLL("kernel32").Sleep(300_000)
    else:
        ctypes.PyDLL(None).sleep(300)


IN_FIT = {
    "none": lambda: print("noise on stdout"),
    "raises": lambda: throw(Unpicklable("no", "good")),
    "segfault": lambda: ctypes.c_int.from_address(8).value,
    "killed": lambda: os.kill(os.getpid(), 9),
    "exits": lambda: os._exit(0),
    "sys-exit": lambda: sys.exit(3),
    "hangs": hang_holding_the_gil,
    "skips": lambda: throw(ordbench.Skip("not for these rows")),
    "warns": lambda: warnings.warn("mind the gap", stacklevel=1),
    "stalls": lambda: warnings.warn("gave up", ConvergenceWarning, stacklevel=1),
}
LABELS = {"short": lambda y: y[1:], "labels": lambda y: y + 7, "fractions": lambda y: y + 0.5}
PROBABILITIES = {
    "narrow": lambda p: p[:, :1],
    "nan": lambda p: p * np.nan,
    "negative": lambda p: p + np.array([-1, 1]),
    "sum": lambda p: p * 0.9,
}


class Faulty:
    def __init__(self, fault):
        self.fault = fault

    def fit(self, X, y):
        self.active = self.fault if X[0, 0] == BAD and not os.path.exists("mended") else None
        if self.active in IN_FIT:
            IN_FIT[self.active]()
        X[:], y[:] = 0, 0
        return self

    def predict(self, X):
        return LABELS.get(self.active, lambda y: y)(np.zeros(len(X), int))

    def predict_proba(self, X):
        return PROBABILITIES.get(self.active, lambda p: p)(np.full((len(X), 2), 0.5))


def marked(n, rng, bad_seed=3):
    X = rng.normal(size=(n, 2))
    y = (X[:, 1] + rng.logistic(size=n) > 0).astype(int)
    X[0, 0] = BAD * (rng.bit_generator.seed_seq.entropy[-1] == bad_seed)
    return ordbench.Sample(X, y, 2)


@ordbench.hookimpl
def ordbench_methods():
    yield ordbench.Method("faulty", Faulty)


@ordbench.hookimpl
def ordbench_generators():
    yield ordbench.Generator("marked", marked)
