"""The asv benchmarks, called as asv calls them."""

import math

import numpy as np
import pytest
from scipy import sparse

import ordbench
from ordbench import tracking


def test_methods_are_listed_by_the_package_that_registers_them():
    assert {"ovr", "newton-logistic", "class-prior"} <= set(tracking.methods("built in"))
    with pytest.raises(ordbench.UsageError, match="nothing registers no method"):
        tracking.methods("nothing")


def test_a_loss_has_a_floor_and_must_be_finite():
    assert [tracking.loss(0), tracking.loss(0.3), tracking.loss(0.01, 0.02)] == [1e-4, 0.3, 0.02]
    for value in (math.nan, math.inf, -1):
        with pytest.raises(ValueError, match="finite"):
            tracking.loss(value)


def test_speed_and_memory_fit_the_named_method_and_skip_an_absent_one(monkeypatch):
    monkeypatch.setattr(tracking, "one_thread", lambda: None)
    speed, memory = tracking.Speed(), tracking.Memory()
    speed.setup("stacked-bias")
    assert (speed.model.coef_ == ordbench.StackedBias().fit(speed.X, speed.y).coef_).all()
    fitted = []
    monkeypatch.setattr(ordbench.StackedBias, "fit", lambda self, X, y: fitted.append(X.shape))
    memory.setup("stacked-bias")
    speed.time_fit("stacked-bias")
    memory.peakmem_fit("stacked-bias")
    assert fitted == [(5_000, 10), (500_000, 10)]
    with pytest.raises(NotImplementedError):
        tracking.Speed().setup("from-a-later-commit")


def test_quality_tracks_the_losses_of_a_study_on_fixed_seeds(monkeypatch):
    monkeypatch.setattr(tracking, "SEEDS", 12)
    quality = tracking.Quality()
    quality.params = ["newton-logistic", "ovr", "from-a-later-commit"]
    measured = quality.setup_cache()
    results = ordbench.run(plugins="newton-logistic", sizes=[2_000], seeds=12)
    fits, estimates = results.table("fits"), results.table("estimates")
    error = estimates.estimate - estimates.truth
    covered = (error.abs() < 1.959964 * estimates.se).groupby(estimates.parameter).mean()
    expected = {
        quality.track_error_rate: 1 - fits.accuracy.mean(),
        quality.track_rps: fits.rps.mean(),
        quality.track_parameter_rmse: np.sqrt((error**2).mean()),
        quality.track_coverage_distance: (covered - 0.95).abs().mean(),
    }
    for track, value in expected.items():
        assert track(measured, "newton-logistic") == pytest.approx(value)
    few = ordbench.run(plugins="ovr", sizes=[2_000], seeds=1).table("fits")
    assert quality.track_rps(measured, "ovr") == pytest.approx(few.rps.mean())
    with pytest.raises(NotImplementedError):
        quality.track_angle.setup(measured, "ovr")


def test_one_more_copy_of_x_shows_as_one_in_the_tracked_memory(monkeypatch):
    monkeypatch.setattr(tracking, "one_thread", lambda: None)
    monkeypatch.setattr(tracking, "COPIES_FLOOR", 0)
    memory, fit = tracking.Memory(), ordbench.StackedBias.fit
    memory.setup("stacked-bias")
    before = memory.track_fit_memory("stacked-bias")
    monkeypatch.setattr(ordbench.StackedBias, "fit", lambda self, X, y: fit(self, X.copy(), y))
    assert memory.track_fit_memory("stacked-bias") - before == pytest.approx(1, abs=0.01)


def test_copies_of_a_sparse_x_count_what_it_stores():
    X = sparse.csr_array(np.random.default_rng(0).random((1_000, 500)) < 0.1, dtype=float)
    assert tracking.copies_of(X, X.copy) == pytest.approx(1, abs=0.02)
    assert tracking.copies_of(X, X.toarray) > 6


def test_the_clock_leaves_out_the_time_spent_queued_for_a_core(monkeypatch, tmp_path):
    statistics = tmp_path / "schedstat"
    monkeypatch.setattr(tracking, "SCHEDULER_STATISTICS", statistics)
    monkeypatch.setattr(tracking.time, "perf_counter_ns", lambda: 9_000_000_000)
    assert tracking.Timing().timer() == 9
    statistics.write_text("1000000000 2500000000 7\n")
    assert tracking.Timing().timer() == 6.5
