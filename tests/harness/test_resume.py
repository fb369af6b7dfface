"""A stored row is reused exactly when nothing behind it has changed."""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import assert_same_numbers
from oracles import ROOT
from sklearn.linear_model import LogisticRegression

import ordbench

PLUGIN = """
    import ordbench

    def make():
        from helper import strength
        return ordbench.CumulativeLink(alpha=strength())

    @ordbench.hookimpl
    def ordbench_methods():
        yield ordbench.Method("mine", make)
"""


def test_only_what_is_new_is_run(ran):
    assert ran() == 3
    assert ran(timeout=99, jobs=2) == 0
    assert ran(seeds=5) == 2
    assert ran(sizes=[80, 90]) == 3
    assert ran(plugins="stacked-bias,ovr") == 3
    assert ran(plugins="ovr[alpha=1]") == 3
    assert ran(plugins="ovr,latent[noise=normal]") == 3
    assert ran(test_size=51) == 3
    assert ran(seeds=2) == 0
    assert ran.results.table("fits").seed.tolist() == [0, 1]
    assert len(ordbench.read_results("out", study=3).table("fits")) == 5


def test_an_edit_to_any_imported_module_supersedes_rows_and_keeps_them(ran, write):
    settings = {"plugins": "mine,ovr", "load": write("code/plugin.py", PLUGIN)}
    write("code/helper.py", "def strength():\n    from deep.inner import ALPHA\n    return ALPHA")
    write("code/deep/__init__.py", "")
    write("code/deep/inner.py", "ALPHA = 0.0")
    assert ran(**settings) == 6
    before = ran.results
    assert ran(**settings) == 0
    write("code/deep/inner.py", "ALPHA = 1000.0")
    assert ran(**settings) == 3
    assert_same_numbers(ran.results, ordbench.run(**settings, sizes=[80], seeds=3, test_size=50))
    assert (ran.results.table("fits").rps != before.table("fits").rps).sum() == 3
    assert_same_numbers(ordbench.read_results("out", study=1), before)
    write("code/deep/inner.py", "ALPHA = 0.0")
    assert ran(**settings) == 0


def test_a_setting_that_the_factory_reads_from_outside_counts(ran, write, monkeypatch):
    settings = {"plugins": "mine", "load": write("plugin.py", PLUGIN)}
    write("helper.py", "import os\ndef strength():\n    return float(os.environ['ALPHA'])")
    for alpha, expected in [("1", 3), ("1", 0), ("2", 3)]:
        monkeypatch.setenv("ALPHA", alpha)
        assert ran(**settings) == expected


def test_a_library_upgrade_supersedes_rows(ran, write):
    library = Path("site-packages")
    sys.path.append(str(library.resolve()))
    write(library / "helper.py", "def strength():\n    return 1.0")
    write(library / "helper-1.dist-info/top_level.txt", "helper")
    settings = {"plugins": "mine,ovr", "load": write("code/plugin.py", PLUGIN)}
    for version, expected in [("1.0", 6), ("1.0", 0), ("1.1", 3)]:
        write(library / "helper-1.dist-info/METADATA", f"Name: helper\nVersion: {version}\n")
        assert ran(**settings) == expected
    assert ran.results.provenance["versions"]["helper"] == "1.1"
    assert ran.results.provenance["versions"]["numpy"] == importlib.metadata.version("numpy")


def test_objects_count_by_their_parameters(ran):
    for tol, expected in [(1e-4, 3), (1e-4, 0), (1e-2, 3)]:
        assert ran(plugins={"mine": LogisticRegression(tol=tol)}) == expected


def test_a_script_with_no_main_guard_runs_and_resumes_by_its_code(write):
    script = """
        import multiprocessing, ordbench
        from scipy.special import expit
        import typing
        ALPHA, T = {alpha}, typing.TypeVar("T")

        def strength(unused: T = None):
            return expit(ALPHA)

        class Mine(ordbench.CumulativeLink):
            def fit(self, X, y):
                self.alpha = strength()
                return super().fit(X, y)

        print("top level", {unrelated})
        assert ordbench.run(plugins=[Mine()], sizes=[80], seeds=2, out="out", no_html=True).ok
    """
    for alpha, unrelated, expected in [(1.0, 1, 2), (1.0, 2, 0), (9.0, 2, 2)]:
        write("script.py", script.format(alpha=alpha, unrelated=unrelated))
        done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert f"Ran {expected} fits" in done.stderr
        assert (done.stdout + done.stderr).count("top level") == 1


def test_a_table_counts_by_its_content_and_not_its_name(ran):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=40), "y": [0, 1] * 20})
    settings = {"target": "y", "sizes": None}
    frame.to_csv("a.csv", index=False)
    assert ran(data="a.csv", **settings) == 3
    frame.to_csv("b.tsv", index=False, sep="\t")
    assert ran(data="b.tsv", **settings) == 0
    assert set(ran.results.table("fits").dataset) == {"b"}
    frame.loc[7, "x"] = 0.5
    frame.to_csv("a.csv", index=False)
    assert ran(data="a.csv", **settings) == 3


def test_the_numbers_depend_on_neither_jobs_nor_order_nor_company():
    forest = "sklearn.ensemble:RandomForestClassifier[n_estimators=3]"
    plugins = ["ovr", forest, "newton-logistic", "anes96", "label-noise", "multinomial"]
    settings = {"sizes": [150, 300], "seeds": 4}
    assert_same_numbers(
        ordbench.run(plugins=plugins, jobs=1, **settings),
        ordbench.run(plugins=plugins[::-1], jobs=3, **settings),
    )
    assert not list(Path().iterdir())


def test_the_resolved_study_file_repeats_the_run_from_anywhere(cli, write, monkeypatch):
    write("helper.py", "def strength():\n    return 1.0")
    write("plugin.py", PLUGIN)
    shutil.copy(ROOT / "plugins" / "anes96.csv", "poll.csv")
    write(
        "study.toml",
        """
        plugins = ["mine", "ovr[alpha=[0.5,2]]", "latent[coef=(-1,1,0.5)]"]
        load = ["plugin.py"]
        sizes = [100]
        seeds = 9
        data = [{ path = "poll.csv", target = "educ", drop = ["vote"] }]
        tune.tuned = { method = "stacked-bias", grid = { alpha = [0.1, 100] } }
        """,
    )
    cli("run", "study.toml", "--seeds=2", "--no-html", "--out=first")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "Ran 0 fits" in cli("run", "../first/study.resolved.toml").stderr
    assert "Ran 16 fits" in cli("run", "../first/study.resolved.toml", "--out=again").stderr
    assert_same_numbers(*map(ordbench.read_results, ["../first", "again"]))


CONSTANT = """
    import json, os, pickle, types
    import numpy as np, pandas as pd
    {top}
    class M:
        {body}
        def fit(self, X, y):
            self.k = {value}
        def predict(self, X):
            return np.full(len(X), self.k)
"""
HIDING_PLACES = {
    "DataFrame": ("T = pd.read_csv('k.csv')", "pass", "T.k[0]"),
    "config": ("C = types.SimpleNamespace(k=int(open('k.csv').read()[2]))", "pass", "C.k"),
    "class_attribute": ("", "K = pd.read_csv('k.csv').k[0]", "self.K"),
    "default_argument": ("def k(x=os.environ['K']): return int(x)", "pass", "k()"),
    "variable_in_fit": ("", "pass", "int(os.environ['K'])"),
    "file_in_fit": ("", "pass", "pd.read_csv('k.csv').k[0]"),
    "computed_import": ("", "pass", "__import__('hid' + 'den').K"),
}


def test_no_row_is_stale_wherever_a_changed_value_was_kept(ran, write, monkeypatch):
    for name, (top, body, value) in HIDING_PLACES.items():
        write(f"{name}.py", CONSTANT.format(top=top, body=body, value=value))
    plugins, count = [f"{name}:M" for name in HIDING_PLACES], 3 * len(HIDING_PLACES)
    for k, expected in [(0, count), (0, 0), (2, count), (0, 0)]:
        write("k.csv", f"k\n{k}\n")
        write("hidden.py", f"K = {k}")
        monkeypatch.setenv("K", str(k))
        assert ran(plugins=plugins) == expected
        counts = ran.results.table("confusion")
        assert counts[counts["count"] > 0].predicted.unique().tolist() == [k]
        assert ("no longer gives its stored results" in ran.notes) == (k == 2)


def test_two_lambdas_on_one_line_are_told_apart(ran):
    weak, strong = (lambda: ordbench.OneVsRest(alpha=1e-3)), (lambda: ordbench.OneVsRest(alpha=99))
    assert [ran(plugins={"mine": each}) for each in (weak, weak, strong)] == [3, 0, 3]


def test_a_setting_that_the_checked_replicate_never_reaches_counts_too(ran):
    counts = [ran(plugins={"mine": LogisticRegression(max_iter=most)}) for most in (500, 500, 900)]
    assert counts == [3, 0, 3]


def test_a_change_to_the_stated_truth_alone_supersedes_rows(ran, write, monkeypatch):
    source = """
        import os, ordbench

        def sample(n, rng):
            X = rng.normal(size=(n, 1))
            truth = ordbench.Truth([float(os.environ["SLOPE"])], [0], "logit")
            return ordbench.Sample(X, 1 * (X[:, 0] + rng.logistic(size=n) > 0), 2, truth)

        @ordbench.hookimpl
        def ordbench_generators():
            yield ordbench.Generator("mine", sample)
    """
    settings = {"plugins": "newton-logistic,mine", "load": write("mine.py", source)}
    for slope, expected in [(2, 3), (2, 0), (1, 3)]:
        monkeypatch.setenv("SLOPE", str(slope))
        assert ran(**settings) == expected
        assert ran.results.table("recovery").truth[0] == slope


def test_a_method_that_cannot_repeat_itself_resumes_only_when_trusted(ran):
    class Jitter(ordbench.CumulativeLink):
        def fit(self, X, y):
            return super().fit(X + np.random.default_rng().normal(size=X.shape), y)

    assert [ran(plugins=[Jitter]), ran(plugins=[Jitter])] == [3, 3]
    assert "does not repeat itself" in ran.notes
    assert "--trust Jitter" in ran.notes
    before = ran.results
    assert ran(plugins=[Jitter], trust="Jitter") == 0
    assert_same_numbers(ran.results, before)


def test_the_order_of_parameters_in_brackets_does_not_matter(ran):
    assert ran(plugins="ovr[alpha=1,tol=1e-6],latent[n_features=3,n_classes=3]") == 3
    assert (
        ran(plugins="ovr[tol=1e-6,alpha=1],ovr[alpha=1,tol=1e-6],latent[n_classes=3,n_features=3]")
        == 0
    )
    assert len(ran.results.table("fits")) == 3


@pytest.mark.parametrize(
    "change",
    [
        "mine.K = 2",
        "mine.SETTINGS['k'] = 2",
        "mine.M.extra = 2",
        "mine.LOCKED.k = 2",
        "mine.offset.__defaults__ = (2,)",
        "mine.offset = lambda: 2",
    ],
)
def test_workers_fit_a_module_as_the_caller_has_it(ran, write, change):
    top = "from scipy.stats import norm; K, SETTINGS = 0, {'k': 0}\n    def offset(k=0): return k"
    top += "\n    LOCKED = types.SimpleNamespace(k=0, lock=__import__('threading').Lock())"
    value = "K + LOCKED.k + SETTINGS['k'] + self.extra + offset()"
    write("mine.py", CONSTANT.format(top=top, body="extra = 0", value=value))
    sys.path.insert(0, os.getcwd())
    mine = importlib.import_module("mine")
    assert ran(plugins=[mine.M]) == 3
    assert "this process's" not in ran.notes
    exec(change, {"mine": mine, "__name__": "__main__"})
    for plugin, expected in [(mine.M, 3), (mine.M, 0), ("mine:M", 3)]:
        assert ran(plugins=[plugin]) == expected
        counts = ran.results.table("confusion")
        assert counts[counts["count"] > 0].predicted.unique().tolist() == [2]
        assert "this process's mine." in ran.notes


METRIC = """
    import os, ordbench

    @ordbench.hookimpl
    def ordbench_metrics():
        def chance(p):
            return {factor} * float(os.environ["FACTOR"]) * p.probabilities[:, 0].mean()

        yield ordbench.Metric("chance", chance, needs="probabilities")
"""


def test_a_new_or_edited_metric_scores_stored_predictions_without_a_fit(ran, write, monkeypatch):
    settings = {"plugins": "ovr,anes96", "sizes": None}
    assert ran(**settings) == 3
    first = ran.results.table("fits")
    expected = ran.results.table("predictions").groupby("seed")["p_strong Democrat"].mean()
    for factor, variable in [(1, 1), (2, 1), (2, 3)]:
        monkeypatch.setenv("FACTOR", str(variable))
        assert ran(**settings, load=write("metric.py", METRIC.format(factor=factor))) == 0
        fits = ran.results.table("fits")
        np.testing.assert_allclose(fits.chance, factor * variable * expected)
        pd.testing.assert_frame_equal(fits[first.columns], first, check_exact=True)


def test_dropping_a_metric_keeps_simulated_fits_and_adding_one_fills_it(ran, write, monkeypatch):
    monkeypatch.setenv("FACTOR", "1")
    assert ran(load=write("metric.py", METRIC.format(factor=1))) == 3
    before = ran.results.table("fits")
    assert ran() == 0
    pd.testing.assert_frame_equal(ran.results.table("fits"), before.drop(columns="chance"))
    assert ran(load=write("metric.py", METRIC.format(factor=2))) == 3
    np.testing.assert_allclose(ran.results.table("fits").chance, 2 * before.chance)
    pd.testing.assert_series_equal(
        ordbench.read_results("out", 1).table("fits").chance, before.chance
    )


def test_a_first_seed_gives_other_replicates_of_the_same_study(ran):
    assert ran(seeds=5) == 5
    whole = ran.results.table("fits")
    assert ran(first_seed=3, seeds=4) == 2
    assert ran.results.table("fits").seed.tolist() == [3, 4, 5, 6]
    assert ran.results.table("fits").rps[:2].tolist() == whole.rps[3:].tolist()


def test_the_key_covers_the_code_in_every_folder(tmp_path):
    code = "from ordbench.harness.planning.dependencies import *; print(version_of('ordbench'))"
    copy = shutil.copytree(ROOT / "ordbench", tmp_path / "ordbench")
    shutil.copytree(ROOT / "plugins", copy / "plugins")
    versions = []
    for edited in ("report/page.py", "report/page.py", "harness/fitting/tuning.py"):
        (copy / edited).write_text((copy / edited).read_text() + "# edited\n")
        versions.append(subprocess.check_output([sys.executable, "-c", code]))
    assert versions[0] == versions[1] != versions[2]


def test_a_value_that_changed_in_the_middle_of_a_run_is_caught(ran, write):
    body = """def next(self):
            k = int(open("k").read())
            with open("k", "w") as file:
                file.write(os.environ["NEXT"])
            return k"""
    write("mine.py", CONSTANT.format(top="", body=body, value="self.next()"))
    for following, expected in [("2", 3), ("0", 3), ("0", 0)]:
        write("k", "0")
        with mock.patch.dict(os.environ, NEXT=following):
            assert ran(plugins="mine:M") == expected
    counts = ran.results.table("confusion")
    assert counts[counts["count"] > 0].predicted.unique().tolist() == [0]


def test_a_built_in_method_depends_on_the_metric_and_the_objects_in_its_search(ran, write):
    metric = METRIC.replace(
        'float(os.environ["FACTOR"]) * p.probabilities[:, 0].mean()', "p.probabilities.std()"
    )
    search = {"ovr": {"grid": {"alpha": [1, 1e6]}, "metric": "chance"}}
    for factor, alpha in [(1, 1), (-1, 1e6)]:
        assert ran(tune=search, load=write("metric.py", metric.format(factor=factor))) == 3
        assert json.loads(ran.results.table("fits").tuned[0]) == {"alpha": alpha}

    write(
        "inner.py",
        """
        import os, ordbench
        class Inner(ordbench.NewtonLogistic):
            def fit(self, X, y):
                self.alpha = float(os.environ["ALPHA"])
                return super().fit(X, y)
    """,
    )
    sys.path.insert(0, os.getcwd())
    search = {"ovr": {"grid": {"estimator": [importlib.import_module("inner").Inner()]}}}
    for alpha, expected in [("1", 3), ("1", 0), ("99", 3)]:
        with mock.patch.dict(os.environ, ALPHA=alpha):
            assert ran(tune=search) == expected


def test_an_edit_that_the_caller_has_not_reloaded_changes_no_fit(ran, write):
    top = "import functools, time; T = time.time()\n    @functools.cache\n    def f(): return {k}"
    body = "@staticmethod\n        def g(): return {k}"
    source = CONSTANT.format(top=top, body=body, value="f() + self.g()") + "    class N(M): pass\n"
    write("mine.py", source.format(k=0))
    sys.path.insert(0, os.getcwd())
    mine = importlib.import_module("mine")
    assert [ran(plugins=[mine.N]), ran(plugins=[mine.N])] == [3, 0]
    assert "this process's" not in ran.notes
    before = ran.results
    write("mine.py", source.format(k=1).replace("N(M): pass", "N(M):\n        def fit(*_): 1 / 0"))
    ran(plugins=[mine.N])
    assert_same_numbers(ran.results, before)


def test_scikit_learns_settings_reach_the_workers(ran):
    class Reads(ordbench.OneVsRest):
        def fit(self, X, y):
            raise ordbench.Skip(str(sklearn.get_config()["working_memory"]))

    with sklearn.config_context(working_memory=7):
        ran(plugins=[Reads])
    assert set(ran.results.table("fits").message) == {"7"}


def test_two_folders_modules_of_one_name_are_never_mixed_up(ran, write):
    files = []
    for name, alpha in [("a", 1.0), ("b", 99.0)]:
        write(f"{name}/helper.py", f"def strength():\n    return {alpha}")
        files.append(write(f"{name}/{name}.py", PLUGIN.replace('"mine"', f'"{name}"')))
    with pytest.raises(ordbench.UsageError, match='two modules are both called "helper"'):
        ran(plugins="a,b", load=files)
    for file, alpha in zip(files, [1, 99], strict=True):
        ran(plugins=f"{file.stem},newton-logistic[alpha={alpha}],anes96", load=file)
        rps = ran.results.table("fits").rps
        assert rps[:3].tolist() == rps[3:].tolist()
        assert ran.results.fit(file.stem).model_.alpha == alpha
