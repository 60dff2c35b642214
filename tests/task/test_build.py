from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.errors import InputError
from tests.cohort.hand_made import cohort_of

CLINIC = cohort_of(
    {
        "a": {0: "NC", 4.1: "NC"},
        "b": {0: "NC", 3.6: "MCI", 4.2: "AD"},
        "c": {0: "MCI", 3.4: "AD", 4.6: "AD"},
        "d": {0: "AD", 4: "AD"},
        "e": {0: "FTD", 4: "FTD"},
        "f": {0: "odd", 3.5: "MCI"},
        "g": {0: None, 4: "NC"},
        "h": {0: "MCI", 3.9: None, 4.3: "FTD"},
    },
    AGE={"a": 64, "b": 65, "c": 84, "d": 85, "e": 70, "f": 70, "g": 70},
    SEX={"a": 1, "b": 2, "d": 2},
)


def test_ad_needs_ad_as_a_cause_unless_any_dementia_is_asked_for():
    assert CLINIC.task().y.to_dict() == {"a": "NC", "b": "NC", "d": "AD"}
    assert CLINIC.task(dementia="any").y.to_dict() == {"a": "NC", "b": "NC", "d": "AD", "e": "AD"}


def test_horizon_takes_the_nearest_diagnosis_within_six_months():
    assert CLINIC.task("nc_mci_ad", 4).y.to_dict() == {"a": "NC", "b": "AD", "f": "MCI"}


def test_people_who_already_have_dementia_stay_only_when_asked_for():
    assert "d" in CLINIC.task("nc_ad", 4, keep_prevalent=True).y


def test_predictors_come_from_the_first_visit():
    assert (CLINIC.task("nc_mci_ad", 4).X["BOX"] == 0).all()


def test_a_short_horizon_never_takes_the_first_visit_as_its_outcome():
    cohort = cohort_of({"a": {0: "NC", 0.9: "MCI"}, "b": {0: "NC"}})
    assert cohort.task("nc_mci", 0.4).y.to_dict() == {"a": "MCI"}


@pytest.mark.parametrize(
    ("subset", "horizon"),
    [("nc_ad", 0), ("mci_ad", 4), ("nc_mci_ad", 4), ("mci_progression", 4), ("nc_progression", 3)],
)
def test_flow_adds_up(subset, horizon):
    task = CLINIC.task(subset, horizon, where="age > 64")
    assert task.flow[0].remaining == 8
    assert all(b.remaining == a.remaining - b.removed for a, b in pairwise(task.flow))
    assert task.flow[-1].remaining == len(task.y)


def test_flow_counts_other_dementia_apart():
    removed = {step.reason: step.removed for step in CLINIC.task().flow}
    assert removed["Dementia without AD as a cause at the first visit"] == 1
    assert removed["MCI at the first visit"] == 2


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({}, ["AGE", "SEX", "RACE", "BOX"]),
        ({"with_": ["Cognition"], "without": ["age", "race"]}, ["SEX", "BOX", "TEST"]),
        ({"with_": ["cdr"], "without": ["demographics"]}, ["BOX", "SUM"]),
        ({"subset": "mci_progression"}, ["AGE", "SEX", "RACE", "BOX", "SUM"]),
        ({"subset": "mci_progression", "without": ["cdr"]}, ["AGE", "SEX", "RACE"]),
        ({"horizon": 4}, ["AGE", "SEX", "RACE", "BOX", "SUM", "baseline_diagnosis"]),
        ({"horizon": 4, "predictors": ["age"]}, ["AGE"]),
        ({"with_": ["cdr"], "without": ["box", "demographics"]}, ["SUM"]),
        ({"predictors": ["cognition", "mri"]}, ["TEST"]),
    ],
)
def test_predictors_follow_the_allow_list(options, columns):
    assert list(CLINIC.task(**options).X) == columns


@pytest.mark.parametrize(
    ("where", "people"),
    [
        ("65 <= age < 85", ["b", "c"]),
        ("AGE>=65 and sex = Female", ["b", "d"]),
        ("65 > age", ["a"]),
        ("sex != 2", ["a"]),
        ("age in 64, 85", ["a", "d"]),
        ("race in (1, 2) and age < 65", ["a"]),
    ],
)
def test_where_keeps_only_people_known_to_be_eligible(where, people):
    assert list(CLINIC.task("nc_mci_ad", where=where).y.index) == people


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subset": "nc_add"}, "Did you mean 'nc_ad'"),
        ({"with_": ["stage"]}, "restates the diagnosis"),
        ({"with_": ["ever"]}, "from the future"),
        ({"with_": ["diagnosis"]}, "states the diagnosis"),
        ({"without": ["cdrr"]}, "Did you mean 'cdr'"),
        ({"without": ["cdr", "demographics"]}, "No predictors"),
        ({"horizon": -1}, "`horizon` is -1"),
        ({"subset": "mci_progression", "horizon": 0}, "`horizon` is 0"),
        ({"with_": ["sum"], "without": ["SUM"]}, "Keep one"),
        ({"with_": ["sum"], "without": ["cdr"]}, "Keep one"),
        ({"with_": ["baseline_diagnosis"]}, "restates the diagnosis"),
        ({"positive": "NC"}, "always AD"),
        ({"where": "age > 200"}, "Nobody in Clinic meets"),
        ({"with_": ["CSF"]}, "name the folder"),
        ({"where": "age about 70"}, "Cannot read"),
        ({"where": "age > old"}, "not a number"),
        ({"where": "age in [65, 85]"}, "'65 <= age <= 85' for the range"),
        ({"where": "age in (65, 85)"}, "a range or just two values"),
        ({"where": "race < 2"}, "no order"),
    ],
)
def test_bad_request_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        CLINIC.task(**options)


def test_cohort_with_no_cause_of_dementia_names_the_option():
    with pytest.raises(InputError, match="dementia='any'"):
        replace(CLINIC, records_cause=False).task("nc_ad")


def _large_cohort():
    rng = np.random.default_rng(0)
    first = ["NC"] * 100 + ["MCI"] * 50 + ["AD"] * 50
    histories = {f"p{i:03}": {0: dx, 4: rng.choice(["MCI", "AD"])} for i, dx in enumerate(first)}
    return cohort_of(
        histories, {"site": np.arange(200) % 10, "entry_year": 2000.0 + np.arange(200)}
    )


def test_split_is_stratified_and_the_same_in_every_task():
    cohort = _large_cohort()
    train, test = cohort.task("nc_mci_ad").split(3)
    assert test.class_counts() == {"NC": 20, "MCI": 10, "AD": 10}
    later_train, later_test = cohort.task("mci_ad", 4).split(3)
    assert set(later_train.y.index) <= set(train.y.index)
    assert set(later_test.y.index) <= set(test.y.index)
    assert set(cohort.task("nc_mci_ad").split(4)[1].y.index) != set(test.y.index)


def test_test_people_can_be_the_latest_entrants_or_whole_centres():
    task = _large_cohort().task("nc_mci_ad")
    assert list(task.split(by="latest")[1].y.index) == [f"p{i}" for i in range(160, 200)]
    train, test = task.split(by="centre")
    assert len(test.y) == 40
    assert not set(train.context["site"]) & set(test.context["site"])


def test_folds_hold_each_person_out_once_and_keep_class_shares():
    task = _large_cohort().task("nc_mci_ad")
    tests = [test for _, test in task.folds(5)]
    assert sorted(person for test in tests for person in test.y.index) == list(task.y.index)
    assert all(test.class_counts() == {"NC": 20, "MCI": 10, "AD": 10} for test in tests)


def test_subgroups_are_in_words():
    groups = CLINIC.task().subgroups()
    assert list(groups["age"]) == ["under 65", "65 to 74", "85 or more"]
    assert list(groups["sex"]) == ["male", "female", "female"]


@pytest.mark.parametrize(
    ("subset", "horizon", "is_risk"),
    [("nc_ad", 0, True), ("mci_ad", 4, False), ("nc_mci_ad", 4, True), ("nc_progression", 4, True)],
)
def test_people_chosen_by_a_future_diagnosis_give_no_risk(subset, horizon, is_risk):
    task = CLINIC.task(subset, horizon)
    assert task.is_risk == is_risk == ("no patient's risk" not in task.population)


@pytest.mark.parametrize(
    ("where", "people"),
    [
        ("centre in 3, 4 and entry_year < 2015", ["p003", "p004", "p013", "p014"]),
        ("entry_year = 2007", ["p007"]),
        ("form_version >= 3", ["p198", "p199"]),
    ],
)
def test_where_names_the_centre_the_year_and_the_form(where, people):
    cohort = _large_cohort()
    versions = pd.Series(np.where(cohort.visits["person"] >= "p198", 3.0, 2.0))
    task = replace(cohort, form_versions=versions).task("nc_mci_ad", where=where)
    assert list(task.y.index) == people


def test_text_that_under_ten_people_hold_is_pooled():
    jobs = ["nurse"] * 40 + ["clerk"] * 10 + ["vicar"] * 9 + ["mayor of Thorpe"]
    cohort = rulekit.read_cohort(pd.DataFrame({"job": jobs, "y": [0, 1] * 30}), target="y")
    task = cohort.task()
    assert task.X["job"].value_counts().to_dict() == {
        "nurse": 40,
        "clerk": 10,
        "(rare answers)": 10,
    }
    assert set(task.codebook["job"].levels) == set(task.X["job"].cat.categories)
    known = {"job": replace(task.codebook["job"], levels={"vicar": "vicar"})}
    assert (cohort.task(known_levels=known).X["job"] == "vicar").sum() == 9


def test_labels_that_name_no_illness_leave_the_positive_class_open():
    cohort = rulekit.read_cohort(
        pd.DataFrame({"x": [1, 2, 2, 1] * 5, "y": ["a", "b"] * 10}), target="y"
    )
    assert not cohort.task().names_ill_class
    task = cohort.task(positive="a")
    assert task.names_ill_class
    assert task.y.max() == "a"


def test_asking_for_a_rare_biomarker_keeps_the_people_who_have_it():
    cohort = cohort_of({who: {0: "NC"} for who in "abcde"}, TEST={"a": 1, "d": 2})
    codebook = {**cohort.codebook, "TEST": replace(cohort.codebook["TEST"], group="csf")}
    task = replace(cohort, codebook=codebook).task(with_=["csf"])
    assert list(task.y.index) == ["a", "d"]
    assert task.population.startswith("people with CSF measured who")
    assert (task.flow[1].reason, task.flow[1].removed) == ("No CSF measurement for that visit", 3)
