"""Registering, listing, checking and scaffolding plugins."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import ordbench
from ordbench import CumulativeLink, Estimate, Estimates, Generator, Method, Metric, Sample, Truth
from ordbench.plugins.families import adjacent, sequential
from ordbench.plugins.latent import latent
from ordbench.testing import check_plugin, outcomes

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


def relabelled(generator, **changes):
    def sample(n, rng):
        drawn = generator(n, rng)
        return replace(drawn, truth=replace(drawn.truth, **changes))

    return Generator("g", sample)


class Unordered:
    """A multinomial fit, which gives estimates and no predictions."""

    def fit(self, X, y):
        self.fitted = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)


def steps(family, sign=1):
    def estimates(model):
        found = np.diff(model.fitted.params, axis=1, prepend=0).T
        return Estimates(sign * found[:, 1:], -found[:, 0], "logit", family=family)

    return Method("m", Unordered, estimates)


def two_arms(n, rng, shift=0.3):
    arm = np.arange(n) % 2
    y = rng.binomial(2, 0.3 + shift / 2 * arm)
    return Sample(arm[:, None], y, 3, Truth(estimands={"shift": shift}), feature_names=["arm"])


class MeanShift:
    def fit(self, X, y):
        self.test = stats.ttest_ind(y[X["arm"] == 1], y[X["arm"] == 0])
        self.shift = y[X["arm"] == 1].mean() - y[X["arm"] == 0].mean()


def shifting(change=lambda e: e, name="shift", shift=0.3):
    def estimates(model, level):
        se, limits = model.shift / model.test.statistic, model.test.confidence_interval(level)
        own = Estimate(model.shift, se, *limits, model.test.pvalue)
        return Estimates(estimands={name: change(own)})

    data = Generator("arms", lambda n, rng: two_arms(n, rng, shift))
    return Method("m", MeanShift, estimates, input="frame", check_on=data)


class ClosesUp:
    """Predicts a class's position among those that it saw, as some libraries do."""

    def fit(self, X, y):
        self.model = CumulativeLink().fit(X, y)

    def predict(self, X):
        return self.model.predict_proba(X).argmax(axis=1)


def verdicts(plugin):
    return {each.check: each.verdict for _, results in outcomes([plugin]) for each in results}


def test_sound_methods_of_other_kinds_pass():
    passed = verdicts(steps("adjacent-category"))
    assert (passed["estimates"], set(passed.values())) == ("passed", {"passed"})
    assert verdicts(shifting()) == dict.fromkeys(
        ["absent class", "determinism", "inputs unchanged", "estimands"], "passed"
    )
    named = Method("m", CumulativeLink, CumulativeLink.estimates, check_on="latent[n_features=5]")
    assert verdicts(named)["estimands"] == "passed"


def test_what_a_study_would_refuse_or_leave_unscored_is_a_warning():
    assert verdicts(Method("m", ClosesUp))["absent class"] == "warned"
    assert verdicts(Method("m", ClosesUp, consecutive_labels=True))["absent class"] == "passed"
    assert verdicts(shifting(name="shfit"))["estimands"] == "warned"
    assert verdicts(relabelled(latent, nulls={"ratio": 1}))["estimands"] == "warned"


def test_a_family_of_the_authors_own_is_not_judged_as_another():
    assert verdicts(steps("mine", sign=-1))["estimates"] == "skipped"
    assert verdicts(relabelled(adjacent, family="mine"))["truth"] == "skipped"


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
        (drawing(lambda s: (s.X, s.y, 4, None, s.probabilities()[:, ::-1])), "its probabilities"),
        (steps("adjacent-category", sign=-1), "wrong sign"),
        (steps("cumulative"), "wrong scale for a logit link in the cumulative family"),
        (steps("continuation-ratio"), "in the continuation-ratio family"),
        (Method("m", Unordered), "no predict, and its method no estimates"),
        (Method("m", CumulativeLink, input="frame"), "mixed columns"),
        (Method("m", CumulativeLink, check_on="anes96"), "must name one generator"),
        (replace(reading(lambda b, c: (-b, c)), check_on="latent"), "degrees from the truth"),
        (shifting(lambda e: Estimate(-e.value)), "shift averages -0.* the truth is 0.3"),
        (shifting(lambda e: replace(e, se=e.se**2)), "standard error of shift"),
        (shifting(lambda e: replace(e, low=-1, high=1)), "interval of shift"),
        (shifting(lambda e: replace(e, low=np.exp(e.low), high=9)), "outside its own interval"),
        (shifting(lambda e: Estimate(None, p=1 - e.p)), "has an effect"),
        (shifting(lambda e: Estimate(None, p=e.p / 100), shift=0), "has no effect"),
        (relabelled(adjacent, family="cumulative"), "its truth"),
        (relabelled(sequential, family="adjacent-category"), "its truth"),
        (relabelled(sequential, coef=[1, -1], cutpoints=None), "do not rise"),
        (relabelled(adjacent, coef=[-1, 1], cutpoints=None), "standard scale"),
        (relabelled(latent, estimands={"scale[0]": 0.3}), "scale effects are about"),
        (relabelled(latent, estimands={"risk": np.nan}), "risk is NaN"),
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
