"""A cohort in several tables, read from a map alone."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import rulekit
from rulekit.cohort.alignment import aligned
from rulekit.cohort.codebook import Variable
from rulekit.cohort.read import read_cohort
from rulekit.errors import InputError
from rulekit.report.json import json_text
from tests.tables.typed_files import counts, shuffled, values

MAP = {
    "name": "Town",
    "person": "Code",
    "time": {"column": "Seen"},
    "diagnosis": {"column": "Dx", "NC": ["well"], "AD": ["ill"]},
    "tables": [
        {"name": "diagnosis", "needs": ["Code", "Dx"]},
        {"name": "tests", "needs": ["Code", "Mem"]},
        {"name": "people", "needs": ["Code", "Gender"], "rows": "people"},
    ],
    "columns": {
        "Mem": {"variable": "MEMORY"},
        "Gender": {"variable": "SEX", "recode": {"M": 1, "F": 2}},
    },
}
FILES = {
    "a": "Code,Seen,Dx,Total\n"
    "007,2020-01-15,well,1.5\n007,2021-01-15,ill,2.5\nb,2020-03-20,well,3.5",
    "b": "code,SEEN,Mem,Total\n7,15/01/2021,2,20.5\nB,20/03/2020,0,30.5\nB,20/03/2022,0.5,",
    "c": "Code,Gender\n7,F\nb,M\nnever seen,M",
}


@pytest.fixture
def town(tmp_path):
    def read(files=FILES, **changes):
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text + "\n")
        return read_cohort(tmp_path, map=MAP | changes)

    return read


def test_tables_join_on_person_and_time_however_each_spells_them(town):
    cohort = town()
    assert len(cohort.people) == 2
    assert values(cohort, "years") == pytest.approx([0, 1, 0, 2], abs=0.01)
    assert values(cohort, "diagnosis") == ["NC", "AD", "NC", None]
    assert values(cohort, "MEMORY") == [None, 2, 0, 0.5]
    assert values(cohort, "SEX") == [2, 2, 1, 1]
    assert counts(cohort, "match no visit") == {"people": 1}


def test_a_visit_that_only_another_spelling_shows_is_the_same_persons(town):
    cohort = town(FILES | {"b": "Code,Seen,Mem\n7,2023-01-15,3"})
    assert cohort.visits["person"].tolist() == ["007", "007", "007", "b"]


def test_a_name_that_two_tables_share_is_never_pooled(town):
    cohort = town()
    assert values(cohort, "diagnosis.Total") == [1.5, 2.5, 3.5, None]
    assert values(cohort, "tests.Total") == [None, 20.5, 30.5, None]


def test_a_column_of_naccs_that_two_tables_hold_keeps_naccs_codes(town):
    first = "Code,Seen,Dx,BILLS,TAXES\n007,2020-01-15,well,,0\n007,2021-01-15,ill,8,1"
    cohort = town(FILES | {"a": first, "b": "Code,Seen,Mem,BILLS\n7,2020-01-15,2,3"})
    assert values(cohort, "BILLS") == [3, None]


def test_visit_codes_can_be_the_key_and_the_clock(town):
    files = FILES | {
        "a": "Code,Visit,Dx\n7,bl,well\n7,m18,ill",
        "b": "Code,Visit,Mem\n7,sc,0\n7,M18,1\n7,uns1,3",
    }
    cohort = town(files, time=None, visit={"key": "Visit", "placing": "adni_codes"})
    assert (values(cohort, "years"), values(cohort, "MEMORY")) == ([0, 1.5], [0, 1])
    assert counts(cohort, "no person or no visit") == {"tests": 1}


def test_a_table_of_measurements_joins_by_its_own_date(town):
    blood = {"name": "blood", "needs": ["Code", "ptau"], "rows": "measurements", "date": "Drawn"}
    files = FILES | {"d": "Code,Drawn,ptau\n7,2020-01-01,0.25\n7,2021-02-01,0.75"}
    columns = MAP["columns"] | {"ptau": {"label": "p-tau 217"}}
    cohort = town(files, tables=[*MAP["tables"], blood], columns=columns)
    assert values(cohort, "ptau") == [0.25, None, None, None]
    assert values(cohort.with_nearest_measurements(), "ptau") == [0.25, 0.75, None, None]
    assert (cohort.codebook["ptau"].group, cohort.codebook["ptau"].label) == ("blood", "p-tau 217")


@pytest.mark.parametrize(
    ("files", "changes", "cause"),
    [
        ({"c": "Code,Sex\n7,F"}, {}, "table 'people' needs: Code, Gender"),
        ({"b": "Code,Mem\n7,0"}, {}, "'tests' has no column 'Seen'"),
        ({}, {"time": None}, "several rows in the table 'diagnosis'"),
        ({}, {"visit": {"placing": "adni_codes"}}, "needs a key"),
        ({"c": "Code,Gender,SYNTHETIC\n7,F,1"}, {}, "c.csv is synthetic"),
    ],
)
def test_what_cannot_be_joined_is_refused_with_its_cause(town, files, changes, cause):
    with pytest.raises(InputError, match=cause):
        town(FILES | files, **changes)


def test_nacc_rules_are_validated_on_three_tables_as_on_their_join(tmp_path):
    rng = np.random.default_rng(0)

    def people(count):
        ill = rng.random(count) < 0.4
        memory = np.where(ill ^ (rng.random(count) < 0.1), rng.integers(1, 4, count), 0)
        return ill, memory, rng.integers(1, 3, count)

    ill, memory, sex = people(400)
    nacc = pd.DataFrame({"NACCID": range(400), "NACCUDSD": 1 + 3 * ill, "NACCALZD": 1})
    nacc = read_cohort(nacc.assign(MEMORY=memory, SEX=sex))
    ill, memory, sex = people(200)
    whole = pd.DataFrame({"Code": range(200), "Seen": "2020-01-01", "Mem": memory})
    whole = whole.assign(Dx=np.where(ill, "ill", "well"), Gender=np.where(sex == 1, "M", "F"))
    for seed, names in enumerate((["Seen", "Dx"], ["Seen", "Mem"], ["Gender"])):
        shuffled(whole[["Code", *names]], seed).to_csv(tmp_path / f"{seed}.csv", index=False)
    town = read_cohort(tmp_path, map=MAP)
    assert town.digest == read_cohort(whole, map=MAP | {"tables": []}).digest

    settings = rulekit.load_settings(methods="car", models="nb", resamples=2, jobs=1)
    rules = json.loads(json_text(rulekit.validate(settings, nacc, town)))["rules"]
    rule = next(rule for rule in rules if rule["label"] == "AD" and len(rule["conditions"]) == 1)
    covered = memory >= 1
    assert (rule["external"]["covered"], rule["external"]["hits"]) == (
        covered.sum(),
        ill[covered].sum(),
    )
    assert rule["verdict"] == "replicated"


def test_files_of_one_table_may_spell_their_columns_differently(town):
    cohort = town(FILES | {"a2": "CODE,seen,DX,TO_TAL\nc,2020-01-15,ill,4.5"})
    assert values(cohort, "diagnosis") == ["NC", "AD", "NC", None, "AD"]
    assert values(cohort, "diagnosis.Total") == [1.5, 2.5, 3.5, None, 4.5]


def test_keys_are_found_as_r_rewrites_them(town):
    files = {
        name: text.replace("Seen", "Se.en").replace("Code", "Co.de") for name, text in FILES.items()
    }
    assert town(files).digest == town().digest


@pytest.mark.parametrize(
    "changes", [{"missing": [-99]}, {"columns": {"Mem": {"variable": "MEMORY", "missing": [-99]}}}]
)
def test_a_missing_code_does_not_make_a_row_fuller(town, changes):
    files = FILES | {"b": "Code,Seen,Mem\n7,2020-01-15,-99\n7,2020-01-15,1"}
    assert values(town(files, **changes), "MEMORY") == [1, None, None]


def test_a_later_tables_diagnosis_fills_one_listed_as_missing(town):
    files = {
        "a": "Code,Seen,Dx,A\n7,2020-01-15,pending,1",
        "b": "Code,Seen,Dx,B\n7,2020-01-15,ill,1",
    }
    tables = [{"name": name, "needs": [name]} for name in "AB"]
    diagnosis = MAP["diagnosis"] | {"missing": ["pending"]}
    cohort = town(files, tables=tables, columns={}, diagnosis=diagnosis)
    assert (values(cohort, "diagnosis"), cohort.notes) == (["AD"], ())


def test_a_format_may_hold_the_time_of_day(town):
    files = FILES | {"b": "Code,Seen,Mem\n7,15/01/2021 10:30,2"}
    cohort = town(files, time={"column": "Seen", "format": "%d/%m/%Y %H:%M"})
    assert values(cohort, "MEMORY") == [None, 2, None]


def test_identifiers_that_one_table_spells_in_two_ways_are_counted(town):
    cohort = town(FILES | {"a": FILES["a"] + "\n7,2022-01-15,ill,1"})
    assert counts(cohort, "taken for the same person") == {"diagnosis": 1}


def test_a_table_of_measurements_is_read_as_carefully_as_any(town):
    blood = {"name": "blood", "needs": ["Tube"], "rows": "measurements", "date": "Drawn"}
    rows = [f"7,2020-01-{n + 1:02},{7 * n * n + 5000},9,8" for n in range(15)]
    files = FILES | {"d": "\n".join(["Code,Drawn,Tube,DEL,DELSEV", *rows])}
    cohort = town(files, tables=[*MAP["tables"], blood])
    assert counts(cohort, "were set aside") == {"Tube": 15}
    assert values(cohort, "DELSEV") == [None] * 4


def test_the_row_that_an_onset_adds_takes_no_measurement_from_a_visit(town):
    files = {
        "a": "Code,Seen,dem,on\n7,2020-01-15,1,2020-04-15",
        "b": "Code,Drawn,ptau\n7,2020-04-01,0.25",
    }
    blood = {"name": "blood", "needs": ["ptau"], "rows": "measurements", "date": "Drawn"}
    onset = {"status": "dem", "time": "on", "before": "NC"}
    tables = [{"name": "visits", "needs": ["dem"]}, blood]
    cohort = town(files, tables=tables, diagnosis=None, onset=onset, columns={})
    assert values(cohort.with_nearest_measurements(), "ptau") == [0.25, None]


def test_the_nearest_measurements_are_respelled_with_the_visits(town):
    scans = {"name": "scans", "needs": ["read"], "rows": "measurements", "date": "Made"}
    files = FILES | {"d": "Code,Made,read\n7,2020-01-20,POSITIVE"}
    learned = {"read": Variable("read", "read", "nominal", levels={"positive": "positive"})}
    cohort = aligned(town(files, tables=[*MAP["tables"], scans]), learned)
    assert values(cohort.with_nearest_measurements(), "read") == ["positive", None, None, None]


def test_files_of_one_table_must_agree_on_what_a_code_means(tmp_path):
    def read(second):
        for name, labels in (("a", {1: "male", 2: "female"}), ("b", second)):
            table = pd.DataFrame({"Code": [name], "sex": [1], "y": [0]})
            path = tmp_path / f"{name}.sav"
            pyreadstat.write_sav(table, path, variable_value_labels={"sex": labels})
        tables = [{"name": "t", "needs": ["y"]}]
        return read_cohort(tmp_path, target="y", id="Code", map={"tables": tables})

    assert values(read({1: "man", 2: "Female"}), "sex") == ["man", "man"]
    with pytest.raises(InputError, match="code 'sex' differently"):
        read({1: "female", 2: "male"})
