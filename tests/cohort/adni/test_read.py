import numpy as np
import pytest

from rulekit.cohort.vocabulary import UNLISTED, vocabulary
from rulekit.errors import InputError
from tests.cohort.adni.downloads import HEADERS, NAN, check, count, read, row, write

FREESURFER = "UCSFFSX_11_02_15_UCSFFSX51_08_01_16"
ENTRY = {"AGE": 74.6, "DX_bl": "LMCI", "PTGENDER": "Female", "SITE": 11, "MMSE_bl": 27}
MERGED = [
    row(2, "bl", "2010-01-01", DX="MCI", Years_bl=0, MMSE=27, ABETA=">1700", TAU="<80", **ENTRY),
    row(2, "m06", "2010-07-01", Years_bl=0.4956, RAVLT_forgetting=-1, ABETA=651.2, **ENTRY),
    row(2, "m24", "2012-01-01", DX="Dementia", Years_bl=1.9986, MMSE=22, FAQ=14, **ENTRY),
]
D4 = [
    {"RID": 2, "CognitiveAssessmentDate": "2019-03-01", "Diagnosis": "AD", "Ventricles": 0.03},
    {"RID": 2, "CognitiveAssessmentDate": "2018-02-01", "Diagnosis": "MCI"},
    {"RID": 3, "ScanDate": "2018-05-01", "Ventricles": 0.02},
]


def test_adnimerge(download):
    cohort = download(ADNIMERGE=MERGED)
    check(cohort, NACCAGE=[74, 75, 76], SEX=[2] * 3, NACCMMSE=[27, NAN, 22], TAU=[80, NAN, NAN])
    check(
        cohort, ABETA=[1700, 651.2, NAN], RAVLT_forgetting=[NAN, -1, NAN], FAQTOTAL=[NAN, NAN, 14]
    )
    assert cohort.visits["diagnosis"].fillna("none").tolist() == ["MCI", "none", "AD"]
    assert cohort.people.loc["2", ["site", "entry_group"]].tolist() == ["11", "LMCI"]
    assert (cohort.name, cohort.layout, cohort.synthetic) == ("ADNI", "ADNIMERGE", False)


def test_every_adnimerge_column_is_used_or_set_aside_for_a_stated_reason(download):
    cohort = download(ADNIMERGE=MERGED)
    copies = [name for name in HEADERS["ADNIMERGE"] if name.lower().endswith("_bl")]
    assert set(copies) <= cohort.set_aside.keys()
    assert UNLISTED not in cohort.set_aside.values()
    groups = {name: variable.group for name, variable in cohort.codebook.items()}
    expected = {
        "ICV": "mri",
        "AV45": "pet",
        "PTAU": "csf",
        "EcogSPMem": "ecog",
        "MOCA": "cognition",
    }
    assert expected.items() <= groups.items()
    assert (cohort.codebook["ADAS13"].role, cohort.codebook["FDG"].role) == (
        "prognostic",
        "optional",
    )


def test_adnimerge_alone_says_which_tables_to_download(download):
    (note,) = (note for note in download(ADNIMERGE=MERGED).notes if " Add " in note.text)
    assert all(table in note.text for table in ("CDR", "FAQ", "GDSCALE", "NPIQ", "NPI,"))


@pytest.mark.parametrize(("old", "new"), [("_", "."), ("_", " "), ("WholeBrain", "Whole Brain")])
def test_word_breaks_in_a_header_do_not_matter(tmp_path, download, old, new):
    expected = download(ADNIMERGE=MERGED)
    path = tmp_path / "ADNIMERGE.csv"
    header, rest = path.read_text().split("\n", 1)
    path.write_text(f"{header.replace(old, new)}\n{rest}")
    assert read(path).digest == expected.digest


def test_raw_tables_come_before_adnimerge_which_fills_their_gaps(download):
    cohort = download(
        ADNIMERGE=[each | {"PTMARRY": "Married"} for each in MERGED],
        DXSUM=[row(2, "m24", DIAGNOSIS=3, DXDDUE=2)],
        MMSE=[row(2, "sc", MMSCORE=28)],
        PTDEMOG=[row(2, "m06", PTMARRY=2)],
    )
    check(cohort, NACCMMSE=[28, NAN, 22], MARISTAT=[1, 2, 2])
    assert cohort.visits["diagnosis"].dropna().tolist() == ["MCI", "other"]


def test_shared_variables_are_naccs_own_and_absent_tables_give_none(download):
    cohort = download(CDR=[row(1, "sc", CDMEMORY=1)])
    assert all(vocabulary()[name].variable == each for name, each in cohort.codebook.items())
    assert {variable.group for variable in cohort.codebook.values()} == {"cdr"}
    assert list(cohort.visits.columns[4:]) == list(cohort.codebook)
    assert cohort.landmarks == {"severity": "CDRSUM"}
    assert cohort.set_aside["DXAD"] == "it restates the diagnosis"


def test_diagnosis_is_needed_unless_unlabelled(tmp_path):
    path = write(tmp_path / "FAQ.csv", "FAQ", [row(1, "bl", FAQFINAN=5)])
    with pytest.raises(InputError, match="DXSUM"):
        read(path)
    assert read(path, unlabelled=True).visits["diagnosis"].isna().all()


def test_the_two_numberings_of_sites_are_never_mixed(download):
    rows = [row(1, "bl", DIAGNOSIS=1, SITEID=107), row(2, "bl", DIAGNOSIS=1, SITEID=8)]
    assert download(DXSUM=rows).people["site"].tolist() == ["107", "8"]
    rows[0]["PTID"] = "011_S_0001"
    assert download(DXSUM=rows).people["site"].fillna("none").tolist() == ["11", "none"]


def test_synthetic_tables_are_marked_and_never_joined_to_real_ones(tmp_path):
    rows = [row(1, "bl", DIAGNOSIS=1, SYNTHETIC=1)]
    write(tmp_path / "DXSUM.csv", [*HEADERS["DXSUM"], "SYNTHETIC"], rows)
    assert read(tmp_path).synthetic
    write(tmp_path / "CDR.csv", "CDR", [row(1, "sc", CDMEMORY=1)])
    with pytest.raises(InputError, match=r"DXSUM.csv is synthetic and CDR.csv is not"):
        read(tmp_path)


def test_measures_from_a_template_of_later_scans_are_never_predictors(tmp_path):
    leaking, safe = "ST29SV_UCSFFSL_02_01_16_UCSFFSL51ALL_08_01_16", f"ST29SV_{FREESURFER}"
    rows = [row(2, "bl", "2010-01-01", D2=1, DX="NL", **{leaking: 3400, safe: 3500})]
    path = write(tmp_path / "D1_D2.csv", [*HEADERS["TADPOLE_D1_D2"], leaking, safe], rows)
    cohort = read(path)
    chosen = set(cohort.task(predictors=["mri"]).X)
    assert safe in chosen
    assert leaking not in chosen
    with pytest.raises(InputError, match="later ones included"):
        cohort.task(with_=[leaking])


@pytest.fixture
def d1_d2(tmp_path):
    appended = {
        f"ST29SV_{FREESURFER}": 3500,
        f"OVERALLQC_{FREESURFER}": "Pass",
        f"IMAGEUID_{FREESURFER}": 35475,
        f"update_stamp_{FREESURFER}": "2016-01-01 10:00:00.0",
        "BASETP3_UCSFFSL_02_01_16_UCSFFSL51ALL_08_01_16": 1,
        "LONIUID_1_DTIROI_04_30_14": 5,
        "FA_CST_L_DTIROI_04_30_14": 0.4,
        "CTX_LH_INSULA_UCBERKELEYAV45_10_17_16": -4,
        "ABETA_UPENNBIOMK9_04_19_17": "<200",
    }
    blank = dict.fromkeys(appended, " ")
    rows = [
        row(2, "bl", "2010-01-01", D2=1, DX="NL", **appended),
        row(2, "m12", "2011-01-01", D2=1, DX="NL to MCI", **blank),
        row(3, "bl", "2010-01-01", D2=0, DXCHANGE=3, **blank),
    ]
    return write(tmp_path / "D1_D2.csv", [*HEADERS["TADPOLE_D1_D2"], *appended], rows)


def test_tadpole_measures_get_their_modality_and_bookkeeping_is_set_aside(d1_d2):
    cohort = read(d1_d2)
    assert {
        name: each.group
        for name, each in cohort.codebook.items()
        if name[-2:].isdigit() and "_" in name
    } == {
        f"ST29SV_{FREESURFER}": "mri",
        "FA_CST_L_DTIROI_04_30_14": "dti",
        "CTX_LH_INSULA_UCBERKELEYAV45_10_17_16": "pet",
    }
    assert UNLISTED not in cohort.set_aside.values()
    check(cohort, ABETA=[200, NAN, NAN], CTX_LH_INSULA_UCBERKELEYAV45_10_17_16=[NAN] * 3)
    check(cohort, **{f"ST29SV_{FREESURFER}": [3500, NAN, NAN]})
    assert cohort.visits["diagnosis"].tolist() == ["NC", "MCI", "AD"]
    assert cohort.people["forecast"].tolist() == [True, False]


def test_tadpoles_test_visits_never_join_its_training_visits(tmp_path, d1_d2, download):
    alone = read(d1_d2)
    cohort = download(TADPOLE_D4=D4, TADPOLE_D3=[row(2, "m24", "2012-01-01", DX="MCI")])
    assert cohort.digest == alone.digest
    assert count(cohort, "TADPOLE_D4", "left out") == count(cohort, "TADPOLE_D3", "left out") == 1
    write(tmp_path / "DXSUM.csv", "DXSUM", [row(2, "m108", DIAGNOSIS=3)])
    with pytest.raises(InputError, match="separate folders"):
        read(tmp_path)


def test_d3_is_one_visit_a_person_with_the_age_at_that_visit(download):
    rows = [
        row(2, "m120", "2015-09-22", DX="MCI to Dementia", AGE=74.3, Hippocampus=-4),
        row(3, "m24", "2016-01-01", DX=-4, AGE=60.5, Hippocampus=7000),
    ]
    cohort = download(TADPOLE_D3=rows)
    check(cohort, years=[0, 0], NACCAGE=[84, 62], Hippocampus=[NAN, 7000])
    assert cohort.people["forecast"].all()
    assert cohort.people.loc["3", "entry_year"] == pytest.approx(2016, abs=0.003)


def test_d4_keeps_each_visits_calendar_time(download):
    cohort = download(TADPOLE_D4=D4)
    when = cohort.visits["person"].map(cohort.people["entry_year"]) + cohort.visits["years"]
    days = np.array(["2018-02-01", "2019-03-01", "2018-05-01"], "datetime64[D]").astype(int)
    np.testing.assert_allclose((when - 1970) * 365.25, days, rtol=0, atol=1e-6)
    assert cohort.visits["diagnosis"].fillna("none").tolist() == ["MCI", "AD", "none"]
    check(cohort, Ventricles_ICV=[NAN, 0.03, 0.02])


def test_withdrawn_participants_leave_every_table_and_are_counted(download):
    ptids = {10999: "381_S_10999", 10998: "999_S_10998", 6001: "381_S_6001"}
    cohort = download(
        DXSUM=[row(rid, "bl", DIAGNOSIS=1, PTID=ptid) for rid, ptid in ptids.items()],
        UWNPSYCHSUM=[row(10999, "m12", ADNI_MEM=1)],
    )
    assert cohort.people.index.tolist() == ["10998", "6001"]
    assert count(cohort, "PTID", "withdrawn") == 1


def test_the_pacc_tables_first_diagnosis_is_never_a_visits(tmp_path):
    write(tmp_path / "DXSUM.csv", "DXSUM", [row(1, "bl", DIAGNOSIS=2), row(1, "m12", DIAGNOSIS=3)])
    rows = [row(1, visit, MMSE=20, ENRLFG="Yes", DX="MCI") for visit in ("bl", "m12", "m24")]
    write(tmp_path / "PACC.csv", ["RID", "VISCODE", "MMSE", "ENRLFG", "DX"], rows)
    assert read(tmp_path).visits["diagnosis"].tolist() == ["MCI", "AD"]
