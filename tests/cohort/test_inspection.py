import json
import tomllib
from dataclasses import asdict

import pandas as pd
import pytest

from rulekit.cohort.inspection import inspect_cohort, starter_map
from rulekit.cohort.read import read_cohort
from rulekit.errors import InputError
from tests.tables.typed_files import LEGACY, NEW, assert_same, clinic, frame, values


def test_a_nacc_file_in_aggregate():
    found = inspect_cohort(read_cohort(frame(LEGACY).assign(MEMORY=["7", "0", "1", "2", "3"])))
    assert (found.people, found.visits, found.follow_up_years) == (3, 5, None)
    assert found.first_diagnoses == {"NC": 1, "impaired": 1, "other dementia": 1}
    assert found.form_versions == {"2": 2, "3": 2, "3.2": 1}
    variables = {variable.name: variable for variable in found.variables}
    assert variables["BILLS"].missing == 0.4
    assert variables["BILLS"].missing_by_version == {"2": 0.5, "3": 0.5, "3.2": 0}
    assert variables["BILLS"].maps_across
    assert found.invalid == {"MEMORY": 1}
    assert "NACC0" not in json.dumps(asdict(found), allow_nan=False)


def test_form_versions_follow_their_visits():
    assert read_cohort(frame(NEW).iloc[::-1]).form_versions.tolist() == ["2", "2", "3", "3", "3.2"]


def test_a_plain_table_reports_copies_and_maps_nothing_by_name_alone():
    table = clinic().assign(again=lambda table: table["Class"].str.upper(), EDUC=[1, 2, 3] * 20)
    found = inspect_cohort(read_cohort(table, target="Class"))
    assert found.target_copies == ("again",)
    assert not any(variable.maps_across for variable in found.variables)
    assert json.loads(json.dumps(asdict(found), allow_nan=False))["follow_up_years"] is None


@pytest.mark.parametrize("odd", ['a "b" \\ c', "Aβ42/40", "x.y # z"])
def test_a_starter_map_reads_back_and_names_nobody(odd):
    ids = [f"secret{n}" for n in range(60)]
    table = clinic().rename(columns={"tau": odd}).assign(subject_id=ids)
    text = starter_map(table)
    assert "secret" not in text
    expected = read_cohort(table, target="Class", id="subject_id")
    assert_same(read_cohort(table, map=tomllib.loads(text)), expected)
    sections = text[text.index("# [columns") :].replace("\n# ", "\n").removeprefix("# ")
    assert_same(
        read_cohort(table, target="Class", id="subject_id", map=tomllib.loads(sections)), expected
    )


def test_a_starter_map_takes_the_date_that_changes_between_visits_for_the_clock():
    days = pd.date_range("2015-01-01", periods=60, freq="17D").strftime("%Y-%m-%d")
    table = pd.DataFrame({"Died": days[-20:].repeat(3), "Seen": days})
    assert '# column = "Seen"' in starter_map(table)


def test_a_starter_map_places_the_usual_diagnoses():
    table = clinic().drop(columns="Class").assign(DX=["CN", "LMCI", "Dementia"] * 20)
    cohort = read_cohort(table, map=tomllib.loads(starter_map(table)))
    assert set(values(cohort, "cognitive_status")) == {"NC", "MCI", "dementia"}
    assert not cohort.records_cause


def test_a_label_that_one_person_holds_is_in_no_summary_map_or_message():
    table = clinic()
    table.loc[0, "Class"] = "ask Mrs Quince"
    inspection = inspect_cohort(read_cohort(table, target="Class"))
    assert inspection.first_diagnoses["labels of under ten people"] == 1
    diagnosis = {"column": "Class", "NC": sorted(set(table["Class"][1:]))}
    with pytest.raises(InputError, match="does not list") as refusal:
        read_cohort(table, map={"diagnosis": diagnosis})
    assert "Quince" not in f"{inspection}{starter_map(table)}{refusal.value}"


def test_a_variable_counts_the_invalid_cells_of_a_column_with_another_name():
    codes = [5] + [1] * 19
    nacc = read_cohort(pd.DataFrame({"NACCID": range(20), "NACCUDSD": 1, "NACCSEX": codes}))
    adni = pd.DataFrame({"RID": range(20), "VISCODE": "bl", "DIAGNOSIS": 1, "CDMEMORY": codes})
    columns = {"Gender": {"nacc": "SEX"}}
    plain = read_cohort(pd.DataFrame({"Gender": codes}), map={"columns": columns}, unlabelled=True)
    for cohort in (nacc, read_cohort(adni), plain):
        assert [variable.invalid for variable in inspect_cohort(cohort).variables] == [1]


def test_visits_that_are_only_numbered_have_no_length_of_follow_up():
    table = pd.DataFrame({"NACCID": sorted([*range(20)] * 2), "NACCVNUM": [1, 2] * 20})
    assert inspect_cohort(read_cohort(table.assign(NACCUDSD=1))).follow_up_years is None
