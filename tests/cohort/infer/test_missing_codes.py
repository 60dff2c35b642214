import pandas as pd
import pyreadstat
import pytest

from rulekit.cohort.read import read_cohort
from tests.tables.typed_files import counts, values


def test_adni_codes_are_blanked_only_where_a_scale_cannot_be_negative():
    blanked = ["MMSCORE", "FAQFINAN", "MMSE_bl", "ST10CV_UCSFFSX_11_02_15_UCSFFSX51_08_01_16"]
    kept = ["RAVLT_forgetting", "ADNI_MEM", "mine"]
    table = pd.DataFrame({name: [-4, -1, 2, 3] for name in blanked + kept})
    table = table.assign(RID=[1, 2, 3, 4], ADAS13=[-4, -1, -2.5, 3], y=[0, 1, 0, 1])
    cohort = read_cohort(table, target="y", id="RID")
    assert all(values(cohort, name) == [None, None, 2, 3] for name in blanked)
    assert all(values(cohort, name) == [-4, -1, 2, 3] for name in kept)
    assert values(cohort, "ADAS13") == [-4, -1, -2.5, 3]
    assert counts(cohort, "ADNI's codes") == dict.fromkeys(blanked, 2)


@pytest.mark.parametrize("code", [-1, -4, -9])
def test_a_small_negative_number_among_few_rows_is_kept_with_a_note(code):
    table = pd.DataFrame({"MMSE": [code, 0, 12, 30], "change": [code, -3, 0, 200], "y": [0, 1] * 2})
    cohort = read_cohort(table, target="y")
    assert code in values(cohort, "MMSE")
    assert counts(cohort, "were kept") == {"MMSE": 1}


@pytest.mark.parametrize("name", ["t.sav", "t.dta"])
def test_codes_labelled_unknown_are_blanked_among_numbers(tmp_path, name):
    table = pd.DataFrame({"id": [1, 2, 3, 4], "school": [0, 12, 97, 98], "y": [0, 1, 0, 1]})
    labels = {"school": {0: "Missing no days", 97: "Refused", 98: "Don't know"}}
    write = pyreadstat.write_sav if name == "t.sav" else pyreadstat.write_dta
    write(table, tmp_path / name, variable_value_labels=labels)
    cohort = read_cohort(tmp_path / name, target="y", id="id")
    assert values(cohort, "school") == [0, 12, None, None]
    assert counts(cohort, "labels as unknown") == {"school": 2}


@pytest.mark.parametrize("listed", [9, "no idea"])
def test_the_maps_missing_codes_apply_to_a_fully_labelled_column(tmp_path, listed):
    table = pd.DataFrame({"id": [1, 2, 3], "smokes": [0, 1, 9], "y": [0, 1, 0]})
    labels = {"smokes": {0: "no", 1: "yes", 9: "no idea"}}
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_value_labels=labels)
    cohort = read_cohort(tmp_path / "t.sav", target="y", id="id", map={"missing": [listed]})
    assert values(cohort, "smokes") == ["no", "yes", None]


def test_a_class_of_minus_one_is_unknown_only_beside_adnis_keys():
    table = pd.DataFrame({"Age": [70, 71, 72], "MMSE": [30, 25, 20], "Diagnosis": [-1, 0, 1]})
    assert values(read_cohort(table, target="Diagnosis"), "diagnosis") == ["-1", "0", "1"]
    adni = read_cohort(table.assign(RID=[1, 2, 3]), target="Diagnosis")
    assert values(adni, "diagnosis") == [None, "0", "1"]
