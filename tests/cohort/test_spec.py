import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.read import read_cohort
from rulekit.cohort.vocabulary import vocabulary
from rulekit.errors import InputError
from tests.tables.typed_files import assert_same, counts, frame, shuffled, values, written

VISITS = """\
No,Seen,Dx,Centre,Died,Mem,Kg,Gender,Mood,Tau
1,2010-01-01,CN,north,2014-01-01,0,50,F,low,200.5
1,2012-01-01,mci,north,,0.5,-99,F,fine,n.d.
2,2015-06-01,Alzheimer,south,,2,100,M,-99,410.25
3,2016-06-01,FTD,south,,7,80,M,bad,300.75
3,2017-06-01,pending,south,,3,80,M,3,310.1
"""
MAP = """
person = "no"
site = "Centre"
missing = [-99]
[time]
column = "Seen"
[diagnosis]
column = "Dx"
NC = ["CN"]
MCI = ["MCI"]
AD = ["Alzheimer"]
dementia = ["FTD"]
missing = ["pending"]
[death]
time = "Died"
[columns]
Mem = { nacc = "MEMORY" }
Kg = { nacc = "WEIGHT", multiply = 2.2 }
Gender = { nacc = "SEX", recode = { M = 1, F = 2 } }
Mood = { kind = "ordinal", levels = { 1 = "fine", 2 = "low", 3 = "bad" } }
Tau = { label = "CSF tau (pg/mL)", missing = ["n.d."], role = "optional", group = "CSF" }
"""
ONSETS = """\
ID,age,dem,agedem,score
between,70,1,73,25
between,72,1,73,24
between,75,1,73,19
at visit,80,1,82,23
at visit,82,,,18
well,65,0,70,29
well,67,0,70,28
already,90,1,88,12
"""
ONSET_MAP = {
    "person": "ID",
    "time": {"column": "age", "unit": "years"},
    "onset": {"status": "dem", "time": "agedem", "before": "NC"},
}


def test_a_clinic_table_becomes_a_longitudinal_cohort(tmp_path):
    cohort = read_cohort(written(tmp_path, VISITS), map=written(tmp_path, MAP, "map.toml"))
    assert values(cohort, "diagnosis") == ["NC", "MCI", "AD", "other", None]
    assert values(cohort, "cognitive_status") == ["NC", "MCI", "dementia", "dementia", None]
    assert values(cohort, "years") == pytest.approx([0, 2, 0, 0, 1], abs=0.002)
    assert values(cohort, "MEMORY") == [0, 0.5, 2, None, 3]
    assert values(cohort, "WEIGHT") == [110, None, 220, 176, 176]
    assert values(cohort, "SEX") == [2, 2, 1, 1, 1]
    assert values(cohort, "Mood") == [2, 1, None, 3, 3]
    assert cohort.codebook["MEMORY"] == vocabulary()["MEMORY"].variable
    assert (cohort.codebook["Tau"].role, cohort.codebook["Tau"].group) == ("optional", "csf")
    assert [(note.subject, note.count) for note in cohort.notes] == [("Mem", 1)]
    assert cohort.people["site"].tolist() == ["north", "south", "south"]
    np.testing.assert_equal(cohort.people["death_years"].to_numpy(), [4, np.nan, np.nan])
    assert set(cohort.set_aside) == {"No", "Seen", "Dx", "Centre", "Died"}
    assert (cohort.target, cohort.records_cause, cohort.landmarks) == (None, True, {"sex": "SEX"})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("text", "table_map"),
    [(VISITS, tomllib.loads(MAP)), (ONSETS, ONSET_MAP)],
    ids=["visits", "onsets"],
)
def test_order_changes_nothing(text, table_map, seed):
    table = pd.concat([frame(text), frame(text).iloc[[2]]])
    assert_same(
        read_cohort(shuffled(table, seed), map=table_map), read_cohort(table, map=table_map)
    )


def test_onsets_become_visits():
    cohort = read_cohort(frame(ONSETS), map=ONSET_MAP)
    columns = (values(cohort, name) for name in ("person", "years", "cognitive_status", "score"))
    assert list(zip(*columns, strict=True)) == [
        ("already", 0, "dementia", 12),
        ("at visit", 0, "NC", 23),
        ("at visit", 2, "dementia", 18),
        ("between", 0, "NC", 25),
        ("between", 2, "NC", 24),
        ("between", 3, "dementia", None),
        ("between", 5, "dementia", 19),
        ("well", 0, "NC", 29),
        ("well", 2, "NC", 28),
        ("well", 5, "NC", None),
    ]
    assert list(cohort.codebook) == ["score"]
    assert counts(cohort, "were added") == {"agedem": 2}
    assert cohort.exact_onset
    assert not cohort.records_cause


def test_an_onset_that_differs_within_a_person_is_refused():
    with pytest.raises(InputError, match="'agedem' should hold one value for each person"):
        read_cohort(frame(ONSETS.replace("75,1,73", "75,1,74")), map=ONSET_MAP)


def test_an_onset_on_another_clock_is_refused():
    table = frame(ONSETS).assign(agedem="3")
    with pytest.raises(InputError, match="same clock"):
        read_cohort(table, map=ONSET_MAP)


def test_a_map_serves_for_a_table_without_its_outcome():
    table = frame(VISITS).drop(columns=["Dx", "Died", "Tau"])
    cohort = read_cohort(table, map=tomllib.loads(MAP), unlabelled=True)
    assert values(cohort, "diagnosis") == [None] * 5
    assert values(cohort, "SEX") == [2, 2, 1, 1, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("person =", "persn =", "Did you mean 'person'"),
        ("label =", "lable =", "columns.Tau.*Did you mean 'label'"),
        ('"MEMORY"', '"MEMRY"', "Did you mean 'MEMORY'"),
        ('"ordinal"', '"ordered"', "columns.Mood.kind"),
        ("Mem =", "Memm =", "Did you mean 'Mem'"),
        ('dementia = ["FTD"]', "", "does not list: 'FTD'"),
        ('["FTD"]', '["FTD", "cn"]', "both NC and dementia"),
        ('person = "no"', "", "no person"),
        ('person = "no"', 'person = "no"\ntarget = "Dx"', "one outcome"),
        ("[time]", "[time", "not valid TOML"),
        (", recode = { M = 1, F = 2 }", "", "'Gender', 5 of 5 values are not among 1, 2"),
        ('"WEIGHT", multiply = 2.2', '"EDUC"', "'Kg', 4 of 4 values are not numbers from 0 to 36"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_cohort(frame(VISITS), map=written(tmp_path, MAP.replace(old, new), "map.toml"))


def test_paquid_events_equal_a_count_from_the_raw_table(open_data):
    table_map = Path(__file__).parents[2] / "docs/examples/paquid.toml"
    cohort = read_cohort(open_data / "paquid.csv", map=table_map)
    first = pd.read_csv(open_data / "paquid.csv").sort_values("age").drop_duplicates("ID")
    wait = (first["agedem"] - first["age"])[first["dem"] == 1]
    onsets = cohort.visits.query("cognitive_status == 'dementia'").groupby("person")["years"].min()
    # An onset within half a day of a visit is placed on it.
    np.testing.assert_allclose(np.sort(onsets), np.sort(wait.clip(lower=0)), atol=0.5 / 365)
    assert not {"dem", "agedem"} & set(cohort.codebook)


@pytest.mark.parametrize(("factor", "expected"), [(0.1, 31.07), (1e-12, 3.107e-10)])
def test_a_change_of_unit_keeps_its_digits(factor, expected):
    table = pd.DataFrame({"x": [310.7, None], "y": ["a", "b"]})
    cohort = read_cohort(table, target="y", map={"columns": {"x": {"multiply": factor}}})
    assert values(cohort, "x") == [expected, None]


def test_a_map_can_state_the_format_of_its_dates():
    table = pd.DataFrame({"id": "a", "seen": ["11/05/10", "10/05/12"], "dx": ["AD", "NC"]})
    diagnosis = {"column": "dx", "NC": ["NC"], "AD": ["AD"]}
    table_map = {"person": "id", "time": {"column": "seen"}, "diagnosis": diagnosis}
    with pytest.raises(InputError, match="`format`"):
        read_cohort(table, map=table_map)
    table_map["time"]["format"] = "%y/%m/%d"
    cohort = read_cohort(table, map=table_map)
    assert values(cohort, "diagnosis") == ["NC", "AD"]
    assert values(cohort, "years") == pytest.approx([0, 363 / 365.25])
    assert cohort.source_rows.tolist() == [2, 1]


def test_a_column_can_take_any_name_and_a_map_can_mark_it_synthetic():
    table = pd.DataFrame({"Total on the test": [12.5, 30], "y": ["a", "b"]})
    columns = {"Total on the test": {"variable": "ADAS13", "range": [0, 85]}}
    cohort = read_cohort(table, target="y", map={"synthetic": True, "columns": columns})
    assert (cohort.codebook["ADAS13"].high, cohort.synthetic) == (85, True)


def test_a_cohort_says_whether_it_records_mci_and_death():
    onsets, visits = read_cohort(frame(ONSETS), map=ONSET_MAP), frame(VISITS)
    assert (onsets.records_mci, onsets.records_death) == (False, False)
    visits = read_cohort(visits, map=tomllib.loads(MAP))
    assert (visits.records_mci, visits.records_death) == (True, True)


def test_deaths_that_are_moved_or_have_no_time_are_counted():
    table = pd.DataFrame({"id": list("aabc"), "t": [0, 2, 0, 0], "y": 0, "dead": [1, 1, 1, 0]})
    table_map = {
        "time": {"column": "t", "unit": "years"},
        "death": {"time": "at", "status": "dead"},
    }
    cohort = read_cohort(table.assign(at=[1.2, 1.2, None, 3]), target="y", id="id", map=table_map)
    np.testing.assert_equal(cohort.people["death_years"].to_numpy(), [2, np.nan, np.nan])
    assert counts(cohort, "moved to it") == counts(cohort, "lost to follow-up") == {"at": 1}
