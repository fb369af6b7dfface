"""Bad settings get one clear message, before any fit."""

import subprocess
import sys
from pathlib import Path

import pytest
from oracles import ROOT

import ordbench
from ordbench.harness.study.specs import parse_specs

POLL = f"--data={ROOT / 'plugins' / 'anes96.csv'}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plugins=stacked-bais"], 'did you mean "stacked-bias"'),
        (["--plugins=ovr[alhpa=1]"], 'did you mean "alpha"'),
        (["--plugins=ovr[alpha=-1]"], "alpha must be"),
        (["--plugins=cumulative-link[link=logistic]"], "link must be one of logit"),
        (["--plugins=latent[n_feature=3]"], 'did you mean "n_features"'),
        (["--plugins=latent[n_classes=1]"], "n_classes must be"),
        (["--plugins=latent[n_features=3,coef=(1,2)]"], "coef has 2 values"),
        (["--plugins=latent[cutpoints=(1,0)]"], "must increase"),
        (["--plugins=latent[noise=pink]"], "noise must be one of"),
        (["--plugins=ovr[alpha=1"], 'expected "]"'),
        (["--plugins=sklearn.svm:SVCC"], 'did you mean "SVC"'),
        (["--plugins=sklearn.svm:SVC[C=-1]"], "'C' parameter"),
        (["--plugins=nowhere:Model"], "No module named 'nowhere'"),
        (["--plugins=pathlib:Path"], "not a classifier"),
        (["--sizes=0"], "sizes must be 2 or more"),
        (["--sizes=1e3"], "whole number"),
        (["--seeds=-1"], "seeds must be"),
        (["--timeout=0"], "timeout must be"),
        (["--sizes=10000000000"], "too large"),
        (["--plugins=latent[n_features=4000]", "--sizes=100000"], "too large"),
        (["--seeds=1000000"], "the limit is 5,000,000"),
        ([f"--plugins=ovr[alpha={[*range(40)]},max_iter={[*range(40)]}]"], "1,600 points"),
        (["--load=nothing.py"], "no file"),
        (["--data=nothing.csv", "--target=y"], "no such file"),
        (["--target=y"], "--data"),
        ([POLL], "--target"),
        ([POLL, "--target=edu"], 'did you mean "educ"'),
        ([POLL, "--target=educ", "--sizes=800"], "only 708"),
        ([POLL, "--target=educ", "--target=PID"], "--target is given twice"),
        ([POLL, "--target=educ", "--drop=nothing", "--drop=age"], 'unknown column "nothing"'),
        (["missing.toml"], "cannot read the study file"),
        (["--scheduler=nonsense://127.0.0.1:1"], "cannot reach the scheduler"),
    ],
)
def test_a_mistake_is_one_message_and_exit_2(cli, arguments, message):
    result = cli("run", *arguments, status=2)
    assert message in result.stderr.splitlines()[-1]
    assert not result.stdout
    assert not Path("ordbench-results").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 3", 'unknown setting "seed"; did you mean "seeds"'),
        ("sizes = [100, 2.5]", "sizes must be a whole number"),
        ("seeds = true", "seeds must be"),
        ("[[data]]\npath = 'a.csv'\ntraget = 'y'", 'did you mean "data[0].target"'),
        ("[tune.ovr]\ngrid = { alpha = 1 }", "tune.ovr.grid must be"),
        ("[tune.ovr]\ngrid = { alpha = [-1] }", "alpha must be"),
        ("[tune.ovr]\ngrid = { alpha = [1] }\nmetric = 'rsp'", 'did you mean "rps"'),
        ("seeds = ", "study.toml: Invalid value"),
    ],
)
def test_a_study_files_errors_name_the_key(cli, write, text, message):
    assert message in cli("run", write("study.toml", text), status=2).stderr


def test_a_list_is_a_grid_and_a_tuple_is_one_value():
    specs = parse_specs("a, b[n=[2,20], coef=(-1,1.5), noise=gumbel-min, on=true, s='1,2']")
    rest = {"coef": (-1, 1.5), "noise": "gumbel-min", "on": True, "s": "1,2"}
    assert specs == [("a", {}), ("b", {"n": 2} | rest), ("b", {"n": 20} | rest)]
    assert [parse_specs(spec.label)[0] for spec in specs] == specs


def test_what_runs_by_default():
    def chosen(**settings):
        fits = ordbench.run(sizes=[100], seeds=1, **settings).table("fits")
        return fits.method.nunique(), fits.dataset.unique().tolist()

    assert chosen() == (15, ["latent"])
    assert chosen(plugins="ovr,noiseless") == (1, ["noiseless"])
    assert chosen(plugins="all", data=POLL[7:], target="educ") == (15, ["anes96"])
    assert len(chosen(plugins="all")[1]) == 13


def test_a_size_beyond_one_of_several_data_sets_is_skipped_there():
    results = ordbench.run(plugins="ovr,latent,anes96", sizes=[1000], seeds=1)
    assert results.table("fits").status.tolist() == ["ok", "skipped"]
    assert results.ok


def test_help_imports_no_heavy_library():
    code = "import sys, ordbench.cli; print({'numpy', 'sklearn', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
