"""Registering, listing, checking and scaffolding plugins."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ordbench
from ordbench import CumulativeLink, Estimates, Generator, Method, Metric, Sample, Truth
from ordbench.plugins.latent import latent
from ordbench.testing import check_plugin

GOOD = """
import ordbench

@ordbench.hookimpl
def ordbench_methods():
    yield ordbench.Method("{name}", ordbench.StackedBias, description="Does well.")
"""
QUICK = ["--sizes=100", "--seeds=1", "--no-html"]


@pytest.fixture
def install(write):
    def install(name, source):
        write(f"site/{name}.py", source)
        write(f"site/{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
        write(f"site/{name}-1.dist-info/entry_points.txt", f"[ordbench]\n{name} = {name}\n")

    sys.path.append(str(Path("site").resolve()))
    return install


def test_a_broken_package_is_listed_and_breaks_nothing_else(cli, install):
    install("broken", "import no_such_library")
    install("working", GOOD.format(name="good"))
    listed = cli("list").stdout
    assert "(working) Does well." in listed
    assert "penalize_cutpoints=False" in listed
    assert "BROKEN     broken (broken): ModuleNotFoundError" in listed
    cli("run", "--plugins=good", *QUICK)
    everything = cli("run", "--plugins=all", *QUICK, status=1).stdout
    assert "plugin broken did not load" in everything
    assert "good" in everything
    assert "no_such_library" in cli("run", "--plugins=its-method", status=2).stderr
    assert "FAIL broken" in cli("check", "--plugins=all", status=1).stdout


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (GOOD.format(name="ovr"), 'duplicate name "ovr": it is already registered by built in'),
        (GOOD.format(name="a,b"), "cannot be a name"),
        (GOOD.replace("_methods", "_method"), 'did you mean "ordbench_methods"'),
        (GOOD.replace("@ordbench.hookimpl", ""), "needs the decorator"),
        (GOOD.replace("_methods", "_metrics"), "must yield ordbench.Metric"),
        (GOOD.replace("_methods()", "_methods(config)"), "takes no arguments"),
        (GOOD.format(name="a").replace("Bias", "Bias()"), "not an instance"),
        ("x = 1", "registers nothing"),
        ("x = 1\n1 / 0", "ZeroDivisionError: division by zero (line 2)"),
        ("def f(:", "SyntaxError"),
    ],
)
def test_mistakes_in_a_plugin_file_are_named(cli, write, source, message):
    assert message in cli("run", "--load", write("mine.py", source), status=2).stderr


def test_a_class_in_the_current_directory_needs_no_hook(cli, write):
    write("models.py", "import ordbench\nclass Mine(ordbench.CumulativeLink): pass")
    cli("run", "--plugins=models:Mine[alpha=2]", *QUICK)
    recovery = ordbench.read_results("ordbench-results").table("recovery")
    assert set(recovery.method) == {"models:Mine[alpha=2]"}


def variant(**overrides):
    return type("Variant", (CumulativeLink,), overrides)


def scribble(self, X, y):
    X -= 1
    return CumulativeLink.fit(self, X, y)


def jitter(self, X, y):
    return CumulativeLink.fit(self, X + np.random.default_rng().normal(size=X.shape), y)


def four_columns(self, X):
    return np.full((len(X), 4), 0.25)


def backwards(self, X):
    return CumulativeLink.predict_proba(self, X)[:, ::-1]


def reading(change):
    return Method("m", CumulativeLink, lambda m: Estimates(*change(m.coef_, m.cutpoints_)))


def drawing(change):
    return Generator("g", lambda n, rng: Sample(*change(latent(n, rng))))


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (variant(fit=scribble), "inputs unchanged: fit changed"),
        (variant(fit=jitter), "determinism"),
        (variant(predict_proba=four_columns), "two classes: .*\n.*absent class"),
        (variant(predict_proba=backwards), "reversed"),
        (reading(lambda b, c: (-b, c, "logit")), "wrong sign"),
        (reading(lambda b, c: (b * [1, 2, 0.5], c, "logit")), "column scale"),
        (reading(lambda b, c: (b, c, "probit")), "wrong scale for a probit"),
        (reading(lambda b, c: (b, -c, "logit")), "cutpoints are"),
        (reading(lambda b, c: (b, c, "logit", [1e-3] * 3)), "coef_se is"),
        (Generator("g", lambda n, rng: latent(n, np.random.default_rng())), "same rng"),
        (Generator("g", lambda n, rng: latent(n, np.random.default_rng(0))), "different rngs"),
        (drawing(lambda s: (s.X, s.y + 1, 4)), "unknown labels"),
        (drawing(lambda s: (s.X[1:], s.y, 4)), "shape"),
        (drawing(lambda s: (s.X, np.sort(s.y), 4)), "order of class"),
        (drawing(lambda s: (s.X, s.y, 4, Truth([-1, 1], [-2, -1, 2], "probit"))), "its truth"),
        (drawing(lambda s: (s.X, s.y, 4, Truth([1, -1]))), "do not rise"),
        (drawing(lambda s: (s.X, s.y, 4, None, s.probabilities[:, ::-1])), "its probabilities"),
        (Metric("m", lambda p: np.abs(p.y_true - p.y_pred).mean()), "greater_is_better"),
    ],
)
def test_each_check_catches_its_fault(plugin, message):
    with pytest.raises(AssertionError, match=message):
        check_plugin(plugin)


def test_a_new_package_passes_its_own_test_and_the_checks(cli):
    cli("new", "my-idea")
    cli("check", "--load=my-idea/src/ordbench_my_idea/__init__.py")
    test = [sys.executable, "-m", "pytest", "-q", "-o", "pythonpath=src"]
    assert "1 passed" in subprocess.run(test, cwd="my-idea", capture_output=True, text=True).stdout
    assert "already exists" in cli("new", "my-idea", status=2).stderr
    assert "taken" in cli("new", "ovr", status=2).stderr
    assert "cannot name" in cli("new", "1 x", status=2).stderr
