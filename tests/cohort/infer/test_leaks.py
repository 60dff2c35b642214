"""Columns in a table of visits that were filled in with hindsight."""

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.read import read_cohort

MAP = {
    "person": "who",
    "time": {"column": "t", "unit": "years"},
    "diagnosis": {"column": "dx", "NC": ["NC"], "MCI": ["MCI"], "AD": ["AD"]},
    "death": {"time": "died"},
}
HINDSIGHT = {
    "converter": lambda people: people["onset"] <= people["last"],
    "converted_by_3": lambda people: people["onset"] <= people["last"].clip(upper=3),
    "final": lambda people: people["dx"].mask(people["onset"] <= people["last"], "AD"),
    "onset_age": lambda people: (people["age"] + people["onset"]).where(
        people["onset"] <= people["last"]
    ),
    "deceased": lambda people: people["died"].notna(),
    "ending": lambda people: (people["who"] % 2 * 2).mask(people["onset"] <= people["last"], 1),
    "n_visits": lambda people: people["last"] + 1,
    "age_last": lambda people: people["age"] + people["last"],
    "wait": lambda people: 12 * people[["onset", "last"]].min(axis=1),
}


def visits(n=300, **columns):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"who": range(n), "dx": rng.choice(["NC", "MCI"], n)})
    people["age"], people["last"] = rng.normal(72, 6, n).round(1), rng.integers(0, 9, n)
    people["onset"] = np.ceil(rng.exponential(5, n))
    people["marker"] = np.log(people["onset"]) + rng.normal(0, 0.5, n)
    people["died"] = (people["last"] + 0.5).where(rng.random(n) < 0.2)
    rows = people.assign(**columns).loc[people.index.repeat(people["last"] + 1)]
    rows = rows.assign(t=rows.groupby("who").cumcount()).reset_index(drop=True)
    rows["dx"] = rows["dx"].mask(rows["t"] >= rows["onset"], "AD")
    return rows.drop(columns=["last", "onset"])


@pytest.mark.parametrize("name", HINDSIGHT)
def test_what_came_after_the_first_visit_is_no_predictor_and_a_strong_marker_is(name):
    cohort = read_cohort(visits(**{name: HINDSIGHT[name]}), map=MAP)
    assert list(cohort.task("mci_progression").X) == ["age", "marker"]
    assert [note.subject for note in cohort.notes if "copies" in note.text] == [name]
    assert name in cohort.task("mci_progression", with_=[name]).X


def test_follow_up_until_a_fixed_age_makes_no_copy_of_age_or_of_narrow_columns():
    rng = np.random.default_rng(0)
    age, sex, sodium = rng.uniform(60, 79, 99), rng.integers(0, 2, 99), rng.normal(140, 2, 99)
    years = np.minimum(80 - age, rng.exponential(150, 99))
    table = pd.DataFrame({"age": age, "sex": sex, "sodium": sodium, "age_last": age + years})
    table = table.assign(years=years, event=years < 80 - age).round(1)
    cohort = read_cohort(table, time="years", event="event")
    assert [note.subject for note in cohort.notes if "copies" in note.text] == ["age_last"]


def test_an_age_that_rises_with_the_follow_up_is_a_copy_of_it():
    years = np.arange(1, 61) / 4
    table = pd.DataFrame({"age": 70 + years, "years": years, "event": [0, 1] * 30})
    assert read_cohort(table, time="years", event="event").codebook["age"].role == "optional"


def test_a_role_in_the_map_overrules_the_guess():
    columns = {"Converter": {"variable": "flag", "role": "predictor"}}
    cohort = read_cohort(visits(converter=HINDSIGHT["converter"]), map=MAP | {"columns": columns})
    assert cohort.codebook["flag"].role == "predictor"


@pytest.mark.parametrize("summary", ["first", "last", "min", "max"])
def test_a_summary_of_a_tests_later_scores_is_no_predictor_and_its_first_score_is(summary):
    table = visits()
    table["memory"] = np.random.default_rng(1).integers(15, 31, len(table))
    table["overall"] = table.groupby("who")["memory"].transform(summary)
    predictors = read_cohort(table, map=MAP).task("mci_progression").X
    assert "memory" in predictors
    assert ("overall" in predictors) == (summary == "first")
