"""Repeated subjects are found whatever their column is called, and quantities are not subjects."""

import numpy as np
import pytest
from table_helpers import load, refusal, with_noise


def visits(seed, name, ids, n_subjects=40, n_rows=320):
    """Make subjects whose rows mostly share a class, in no order and in unequal numbers."""
    rng = np.random.default_rng(seed)
    who = rng.integers(0, n_subjects, n_rows)
    y = rng.integers(1, 6, n_subjects)[who] + rng.choice([0, 0, 0, 0, 1, -1], n_rows)
    frame = with_noise(n_rows, seed, y=y.clip(1, 5), **{name: [ids(i) for i in who]})
    return frame, rng.normal(size=n_subjects)[who]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["caseid", "SEQN", "animal"])
@pytest.mark.parametrize("ids", [lambda i: 1001 + i, lambda i: i * 7919 % 100_003, "K-{}".format])
def test_subjects_are_found_by_their_values(name, ids, seed):
    assert f"--group {name};" in refusal(visits(seed, name, ids)[0])


@pytest.mark.parametrize("name", ["patid", "ptid", "hhid", "studyno", "RID", "eid"])
def test_subjects_numbered_in_the_order_of_their_classes_are_found_by_name(name):
    who = np.random.default_rng(0).integers(0, 40, 120)
    assert f"--group {name};" in refusal(with_noise(y=who // 10, **{name: who}))


@pytest.mark.parametrize("name", ["paid", "lipid", "acid"])
@pytest.mark.parametrize("noise", [0, 0.1, 0.3, 1])
@pytest.mark.parametrize("shape", [lambda x: x / 40, lambda x: np.sin(x / 6)])
def test_a_quantity_that_predicts_well_is_no_subject(name, noise, shape):
    rng = np.random.default_rng(len(name))
    x = rng.integers(0, 40, 400)
    score = shape(x) + noise * rng.normal(size=400)
    frame = with_noise(400, y=np.digitize(score, np.quantile(score, [0.3, 0.6])), **{name: x})
    assert load(frame).column_names == ["noise", name]


@pytest.mark.parametrize("name", ["patient_id", "animal"])
@pytest.mark.parametrize(
    "options", [lambda name: {"drop": name}, lambda _: {"features": "noise,mass"}]
)
def test_leaving_the_column_out_does_not_hide_the_subjects(name, options):
    frame, mass = visits(0, name, int)
    frame["mass"] = mass + frame.noise / 10
    assert f"--group {name};" in refusal(frame, **options(name))
    assert load(frame, categorical=name, **options(name)).column_names == ["noise", "mass"]


def test_a_dropped_column_that_no_feature_gives_away_is_no_leak():
    assert load(visits(0, "animal", int)[0], drop="animal").column_names == ["noise"]


def test_a_time_that_fixes_the_class_is_no_subject():
    years = np.arange(120) // 4
    assert "year" in load(with_noise(year=1990 + years, y=years % 3)).column_names
