"""The figures."""

import io
import pickle

import matplotlib
import numpy as np
from analysis.studies import benchmark
from matplotlib.figure import Figure

import ordbench
from ordbench import Results


def test_figures_and_the_notebook_view():
    results = pickle.loads(
        pickle.dumps(ordbench.run(plugins="ovr,stacked-bias", sizes=[80, 200], seeds=3))
    )
    figures = results.figures()
    assert all(isinstance(figure, Figure) for figure in figures.values())
    drawn = [line.get_ydata().tolist() for line in figures["score-accuracy"].axes[0].lines]
    accuracy = results.table("scores").query("metric == 'accuracy' and method == 'stacked-bias'")
    assert accuracy["mean"].tolist() in drawn
    assert (
        figures["rmse"].axes[0].lines[0].get_color()
        == figures["score-rps"].axes[0].lines[1].get_color()
    )
    assert "<img" in results._repr_html_()


def test_figures_show_the_intervals_of_the_tables():
    results = Results(benchmark(4, 1, replicates=4))
    rows = results.table("standings").query("metric == 'mae'").sort_values("mean")
    drawn = [
        [line.get_xdata() for line in axes.lines[:4]] for axes in results.figure("score-mae").axes
    ]
    np.testing.assert_allclose(drawn[0], rows[["low", "mean", "high"]])
    np.testing.assert_allclose(drawn[1], rows[["gap_low", "gap", "gap_high"]])


def test_a_users_matplotlib_settings_change_nothing():
    theirs = {
        "axes.formatter.use_mathtext": True,
        "axes.formatter.limits": (0, 0),
        "text.usetex": True,
        "font.size": 30,
        "xtick.labelsize": 25,
        "ytick.minor.visible": True,
    }
    results = Results(benchmark(2, 2, replicates=9, classes=3))

    def pixels(name):
        buffer = io.BytesIO()
        results.figure(name).savefig(buffer, format="raw", dpi=40)
        return buffer.getvalue()

    names = ["score-rps", "time", "ranks", "importance-1"]
    expected = list(map(pixels, names)), results._repr_html_()
    with matplotlib.rc_context(theirs):
        assert [pixels(name) == each for name, each in zip(names, expected[0], strict=True)] == [
            True
        ] * 4
        assert results._repr_html_() == expected[1]
