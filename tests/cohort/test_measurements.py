"""Scans and samples, which have dates of their own. Each expected value is worked by hand."""

import io

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.read import read_cohort
from rulekit.errors import InputError
from tests.tables.typed_files import counts, values

UDS = """
NACCID,NACCVNUM,VISITYR,VISITMO,VISITDAY,NACCUDSD,NACCALZD
NACC000001,1,2020,1,10,3,1
NACC000001,2,2021,1,10,4,1
NACC000002,1,2020,6,1,1,8
"""
DXSUM = """
RID,VISCODE2,EXAMDATE,DIAGNOSIS
1,bl,2020-01-10,2
1,m12,2021-01-10,3
2,bl,2020-06-01,1
"""
PET = "NACCID,SCANDATE,TRACER,CENTILOIDS\n"


@pytest.fixture
def folder(tmp_path):
    def read(**files):
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text.strip() + "\n")
        return read_cohort(tmp_path)

    return read


@pytest.mark.parametrize(
    ("date", "known", "nearest"),
    [
        ("2019-07-13", [None, None, None], [None, None, None]),  # 181 days before
        ("2019-07-14", [50, None, None], [50, None, None]),
        ("2020-01-10", [50, None, None], [50, None, None]),
        ("2020-01-11", [None, None, None], [50, None, None]),
        ("2020-07-08", [None, None, None], [50, None, None]),  # 180 days after
        ("2020-07-11", [None, None, None], [None, None, None]),
        ("2020-12-01", [None, 50, None], [None, 50, None]),
    ],
)
def test_a_scan_joins_a_visit_within_180_days_and_never_an_earlier_one(
    folder, date, known, nearest
):
    cohort = folder(uds=UDS, pet=f"{PET}NACC000001,{date},3,50")
    assert values(cohort, "CENTILOIDS") == known
    assert values(cohort.with_nearest_measurements(), "CENTILOIDS") == nearest
    assert counts(cohort, "within 180 days") == ({} if any(nearest) else {"PET": 1})
    assert counts(cohort, "after their visit") == ({} if known == nearest else {"PET": 1})


def test_the_closest_scan_of_any_file_is_used_and_minus_four_centiloids_is_a_value(folder):
    cohort = folder(
        uds=UDS,
        scan=f"{PET}NACC000002,2020-06-03,3,30\nNACC000002,2020-03-01,3,10",
        mixed=f"{PET}nacc000002,2020-05-01,2,-4\nNACC000009,2020-05-01,2,70",
    )
    assert values(cohort, "CENTILOIDS") == [None, None, -4]
    assert values(cohort.with_nearest_measurements(), "CENTILOIDS") == [None, None, 30]
    assert len(cohort.people) == 2


def test_each_csf_assay_is_a_variable_of_its_own_and_other_assays_are_left_out(folder):
    csf = """
NACCID,CSFLPYR,CSFLPMO,CSFLPDY,CSFABETA,CSFABMD,CSFPTAU,CSFPTMD
NACC000001,2019,12,20,620,1,31,2
NACC000001,2021,1,5,140,2,,
NACC000002,2020,5,30,900,8,20,8
"""
    cohort = folder(uds=UDS, csf=csf)
    assert values(cohort, "CSFABETA_ELISA") == [620, None, None]
    assert values(cohort, "CSFABETA_LUMINEX") == [None, 140, None]
    assert values(cohort, "CSFPTAU_LUMINEX") == [31, None, None]
    assert counts(cohort, "unlisted assay") == {"CSF": 1}
    assert cohort.codebook["CSFABETA_ELISA"].group == "csf"


def test_mri_volumes_lose_their_missing_codes_and_need_a_full_date(folder):
    mri = """
NACCID,MRIYR,MRIMO,MRIDY,HIPPOVOL,NACCICV,WMHVOL
NACC000001,2020,1,2,6,1500,8888.8888
NACC000001,2021,1,2,88.8888,9999.999,12.5
NACC000002,2020,5,99,7,1400,1
NACC000002,2020,4,31,7,1400,1
"""
    cohort = folder(uds=UDS, mri=mri)
    assert values(cohort, "HIPPOVOL") == [6, None, None]
    assert values(cohort, "HIPPO_ICV") == [0.4, None, None]
    assert values(cohort, "WMHVOL") == [None, 12.5, None]
    assert counts(cohort, "no full date") == {"MRI": 2}


def test_a_measurement_pasted_into_the_visits_has_no_date_and_is_set_aside():
    cohort = read_cohort(pd.read_csv(io.StringIO(UDS)).assign(CENTILOIDS=50))
    assert "CENTILOIDS" in cohort.set_aside


def test_adnis_centiloids_are_naccs_variable_and_failed_scans_are_left_out(folder):
    pet = """
RID,SCANDATE,TRACER,qc_flag,CENTILOIDS
1,2020-01-02,FBP,2,-1
1,2021-01-20,FBB,1,80
2,2020-05-30,FBP,0,40
"""
    cohort = folder(DXSUM=DXSUM, pet=pet)
    assert values(cohort, "CENTILOIDS") == [-1, None, None]
    assert values(cohort.with_nearest_measurements(), "CENTILOIDS") == [-1, 80, None]
    assert counts(cohort, "failed quality") == {"UCBERKELEY_AMY_6MM": 1}


def test_adnis_later_puncture_stays_out_of_its_visit_even_through_adnimerge(folder):
    csf = "RID,VISCODE2,EXAMDATE,ABETA42,TAU,PTAU\n1,bl,2020-01-24,600,,\n2,bl,2020-06-01,900,,"
    merged = "RID,VISCODE,DX,AGE,ABETA\n1,bl,MCI,70,600"
    cohort = folder(DXSUM=DXSUM, csf=csf, ADNIMERGE=merged)
    assert values(cohort, "ABETA") == [None, None, 900]
    assert values(cohort.with_nearest_measurements(), "ABETA") == [600, None, 900]


def test_tadpoles_scans_and_samples_from_after_a_visit_stay_out_of_it(folder):
    mri, csf = "UCSFFSX_11_02_15_UCSFFSX51_08_01_16", "UPENNBIOMK9_04_19_17"
    cohort = folder(
        D1_D2=f"""
RID,VISCODE,EXAMDATE,D2,DX,Hippocampus,ST29SV_{mri},EXAMDATE_{mri},ABETA_{csf},EXAMDATE_{csf}
1,bl,2010-03-01,1,MCI,7000,3500,2010-02-10,600,2010-03-02
1,m12,2011-03-01,1,MCI,6800,3400,2011-03-09,550,2011-03-01
2,bl,2010-05-01,0,NL,8000,4000, , ,2010-06-01
"""
    )
    assert values(cohort, "Hippocampus") == [7000, None, 8000]
    assert values(cohort, f"ST29SV_{mri}") == [3500, None, 4000]
    assert values(cohort, "ABETA") == [None, 550, None]
    assert values(cohort.with_nearest_measurements(), "Hippocampus") == [7000, 6800, 8000]
    assert values(cohort.with_nearest_measurements(), "ABETA") == [600, 550, None]
    assert counts(cohort, "after their visit") == {"UCSFFSX": 1, "UPENNBIOMK9": 1}


def test_adnimerges_undated_biomarkers_are_counted(folder):
    cohort = folder(ADNIMERGE="RID,VISCODE,DX,AGE,ABETA,FDG\n1,bl,MCI,70,600,1.2")
    assert counts(cohort, "no date") == {"ADNIMERGE": 2}


def test_scans_join_the_visits_that_a_search_of_every_pair_finds(folder):
    rng = np.random.default_rng(0)
    visits, scans = (
        pd.DataFrame({"NACCID": rng.integers(0, 40, n), "day": rng.integers(0, 30, n) * 30})
        .drop_duplicates()
        .sort_values(["NACCID", "day"])
        .assign(date=lambda rows: pd.Timestamp("2020") + pd.to_timedelta(rows["day"], "D"))
        for n in (120, 200)
    )
    scans["CENTILOIDS"] = np.arange(len(scans))
    cohort = folder(
        uds=visits.assign(NACCUDSD=1).rename(columns={"date": "VISITDATE"}).to_csv(index=False),
        pet=scans.rename(columns={"date": "SCANDATE"}).to_csv(index=False),
    )
    pairs = scans.merge(visits, on="NACCID", suffixes=("", "_visit"))
    pairs["gap"] = (pairs["day"] - pairs["day_visit"]).abs()
    pairs = pairs.query("gap <= 180").sort_values(["gap", "day_visit", "day"])
    order = visits.sort_values("NACCID", key=lambda ids: ids.astype(str), kind="stable")
    for read, allowed in (
        (cohort, pairs.query("day <= day_visit")),
        (cohort.with_nearest_measurements(), pairs),
    ):
        best = allowed.drop_duplicates("CENTILOIDS").groupby(["NACCID", "day_visit"]).first()
        expected = best["CENTILOIDS"].reindex(pd.MultiIndex.from_frame(order[["NACCID", "day"]]))
        assert expected.count() > 50
        np.testing.assert_array_equal(read.visits["CENTILOIDS"], expected)


@pytest.mark.parametrize(
    ("visits", "scan"),
    [
        ("NACCID,NACCUDSD\nNACC000001,1", f"{PET}NACC000001,2020-01-01,3,50"),
        (UDS, f"{PET}NACC000001,2020-01-01,3,"),
        (UDS.replace("2020,1,10", "2020,1,"), f"{PET}NACC000001,2020-01-12,3,50"),
        ("RID,VISCODE2,DIAGNOSIS\n1,bl,1", "RID,SCANDATE,CENTILOIDS\n1,2020-01-01,50"),
    ],
)
def test_scans_that_can_join_nothing_are_counted(folder, visits, scan):
    cohort = folder(visits=visits, scan=scan)
    assert cohort.with_nearest_measurements().visits["CENTILOIDS"].isna().all()
    assert sum(counts(cohort, "left out").values()) == 1


def test_only_a_diagnosis_now_uses_a_scan_made_after_the_visit(tmp_path):
    people = pd.DataFrame({"NACCID": [f"N{n}" for n in range(80)], "NACCALZD": 1, "NACCAGE": 70})
    first = people.assign(VISITDATE="2020-01-10", NACCUDSD=[1, 3, 3, 3] * 20)
    later = people.assign(VISITDATE="2022-01-10", NACCUDSD=[1, 3, 4, 3] * 20)
    pd.concat([first, later]).to_csv(tmp_path / "uds.csv", index=False)
    scans = [people[["NACCID"]].assign(SCANDATE="2019-12-10", CENTILOIDS=10)]
    scans.append(scans[0].assign(SCANDATE="2020-01-12", CENTILOIDS=90))
    pd.concat(scans).to_csv(tmp_path / "pet.csv", index=False)
    cohort = read_cohort(tmp_path)
    assert set(cohort.task("nc_mci", with_=["pet"]).X["CENTILOIDS"]) == {90}
    assert set(cohort.task("mci_progression", 2, with_=["pet"]).X["CENTILOIDS"]) == {10}


def test_biomarkers_without_visits_name_the_file_to_add(folder):
    with pytest.raises(InputError, match="investigator_naccNN"):
        folder(a=f"{PET}NACC000001,2020-01-01,3,50", b=f"{PET}NACC000002,2020-01-01,3,50")
