import pandas as pd
import pytest


@pytest.fixture(scope="module")
def tadpole(demo):
    return {
        part: pd.read_csv(demo / "tadpole" / f"TADPOLE_{part}.csv", low_memory=False)
        for part in ("D1_D2", "D3", "D4")
    }


def test_adnimerge_has_the_real_columns_and_spellings(adni_table):
    merged = adni_table("ADNIMERGE")
    assert len(merged.columns) == 117
    assert merged.notna().any().all()
    assert set(merged.DX_bl) == {"CN", "SMC", "EMCI", "LMCI", "AD"}
    assert ">1700" in set(merged.ABETA)
    assert "ADNI4" not in set(merged.COLPROT)
    assert merged.query("COLPROT == 'ADNI1'").EcogSPTotal.isna().all()
    assert (merged.groupby("RID")[["AGE", "MMSE_bl"]].nunique() == 1).all(axis=None)


def test_adnimerge_holds_the_same_people_as_the_folder(adni_table):
    merged, mmse = adni_table("ADNIMERGE"), adni_table("MMSE")
    mmse["VISCODE"] = mmse.VISCODE2.replace("sc", "bl")
    both = merged.merge(mmse, on=["RID", "VISCODE"], how="left")
    assert (both.MMSE == both.MMSCORE).all()


def test_tadpole_has_the_real_width_and_spellings(tadpole):
    history = tadpole["D1_D2"]
    assert len(history.columns) == 1908
    assert " " in set(history.ABETA_UPENNBIOMK9_04_19_17)
    assert set(history.query("DX == 'MCI to Dementia'").DXCHANGE) == {5}


def test_d3_is_the_last_visit_of_d2_and_d4_comes_after_it(tadpole):
    history, latest, future = tadpole.values()
    last_dates = history.query("D2 == 1").groupby("RID").EXAMDATE.max()
    assert dict(zip(latest.RID, latest.EXAMDATE, strict=True)) == last_dates.to_dict()
    assert set(future.RID) <= set(latest.RID)
    assert history.EXAMDATE.max() < "2018" < future.CognitiveAssessmentDate.min()
    assert future.Ventricles.dropna().between(0.002, 0.1).all()
