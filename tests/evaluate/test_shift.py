import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.codebook import Variable
from rulekit.evaluate.shift import cohort_shift

CLASSES = ("NC", "AD")
YES_NO = {0.0: "no", 1.0: "yes"}
CODEBOOK = {
    variable.name: variable
    for variable in [
        Variable("weight", "Weight", "continuous"),
        Variable("memory", "Memory", "ordinal", levels={float(n): str(n) for n in range(4)}),
        Variable("apathy", "Apathy", "binary", levels=YES_NO),
        Variable("happy", "Happy", "binary", levels=YES_NO),
        Variable("hand", "Hand", "nominal"),
    ]
}


def cohort(seed, n=800, prevalence=0.3):
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < prevalence
    columns = {
        "weight": rng.normal(170 - 10 * ill, 30),
        "memory": rng.binomial(3, 0.02 + 0.6 * ill).astype(float),
        "apathy": 1.0 * (rng.random(n) < 0.35 + 0.3 * ill),
        "happy": 1.0 * (rng.random(n) < 0.9),
        "hand": pd.Categorical(rng.choice(["left", "right"], n, p=[0.1, 0.9])),
    }
    return pd.DataFrame(columns), np.where(ill, "AD", "NC")


def flags(X, y):
    shifts = cohort_shift(*cohort(0), X, y, CLASSES, CODEBOOK)
    json.dumps([asdict(shift) for shift in shifts], allow_nan=False)
    return {shift.variable: shift.flags for shift in shifts if shift.flags}


@pytest.mark.parametrize("n", [5, 40, 800])
@pytest.mark.parametrize("prevalence", [0, 0.3, 0.9])
def test_case_mix_and_chance_raise_no_flag(n, prevalence):
    assert [flags(*cohort(seed, n, prevalence)) for seed in (1, 2, 3)] == [{}] * 3


@pytest.mark.parametrize(
    ("name", "mistake", "expected"),
    [
        ("weight", lambda values: values / 2.2, ("units",)),
        ("weight", lambda values: values + 30, ("shifted",)),
        ("weight", lambda values: values.mask(values.index % 20 == 0, 888), ("out of range",)),
        ("memory", lambda values: 3 - values, ("reversed",)),
        ("memory", lambda values: values + 1, ("out of range", "shifted")),
        ("apathy", lambda values: 1 - values, ("reversed",)),
        ("happy", lambda values: 1 - values, ("reversed",)),
        ("happy", lambda values: values * np.nan, ("absent",)),
        ("hand", lambda values: values.str.upper(), ("out of range", "shifted")),
        ("hand", lambda values: values.map({"left": "right", "right": "left"}), ("shifted",)),
    ],
)
def test_planted_mistake_is_flagged(name, mistake, expected):
    X, y = cohort(1, prevalence=0.5)
    assert flags(X.assign(**{name: mistake(X[name])}), y) == {name: expected}


def test_missing_column_is_absent():
    X, y = cohort(1)
    assert flags(X.drop(columns="hand"), y) == {"hand": ("absent",)}


def test_standardised_difference_worked_by_hand():
    X, y = pd.DataFrame({"weight": [0.0, 2.0] * 5}), ["NC"] * 10  # variance 10 / 9
    (shift,) = cohort_shift(X, y, X + 1, y, CLASSES, CODEBOOK)
    assert shift.difference == pytest.approx(0.9**0.5)
    assert shift.difference_by_class == (shift.difference, None)


@pytest.mark.parametrize(("n_ill", "withheld"), [(0, False), (1, True), (9, True), (10, False)])
def test_an_external_summary_gives_away_no_small_class(n_ill, withheld):
    X, y = cohort(1, 60)[0], ["AD"] * n_ill + ["NC"] * (60 - n_ill)
    shifts = cohort_shift(*cohort(0), X, y, CLASSES, CODEBOOK)
    assert {shift.external.text == "too few" for shift in shifts} == {withheld}
    assert {shift.difference is None for shift in shifts} == {withheld}
