"""Which cohort a folder is, and whose people it holds."""

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort import recognise, spec
from rulekit.cohort.alignment import people_in_both
from rulekit.cohort.read import read_cohort
from rulekit.errors import InputError
from tests.tables.typed_files import LEGACY, counts, values

DXSUM = "RID,VISCODE,DXCURREN\n1,bl,1\n2,bl,3\n"


def test_a_nacc_delivery_is_read_from_its_folder(tmp_path):
    (tmp_path / "investigator_nacc75.csv").write_text(LEGACY)
    (tmp_path / "investigator_scan_mriqc_nacc75.csv").write_text("NACCID,SERIES\nNACC000001,T1\n")
    cohort = read_cohort(tmp_path)
    assert cohort.digest == read_cohort(tmp_path / "investigator_nacc75.csv").digest
    assert counts(cohort, "left out") == {"investigator_scan_mriqc_nacc75.csv": 1}
    (tmp_path / "investigator_nacc74.csv").write_text(LEGACY)
    with pytest.raises(InputError, match=r"nacc74.csv and investigator_nacc75.csv both hold"):
        read_cohort(tmp_path)


def test_two_cohorts_are_refused_unless_one_lies_higher_in_the_folder(tmp_path):
    (tmp_path / "uds.csv").write_text(LEGACY)
    (tmp_path / "adni").mkdir()
    (tmp_path / "adni" / "DXSUM.csv").write_text(DXSUM)
    assert read_cohort(tmp_path).name == "NACC"
    (tmp_path / "DXSUM.csv").write_text(DXSUM)
    with pytest.raises(InputError, match=r"DXSUM.csv is ADNI's and uds.csv is NACC's"):
        read_cohort(tmp_path)


def test_a_name_in_the_map_makes_adnis_layout_another_studys_people(tmp_path):
    for folder, seed in (("adni", 0), ("aibl", 1)):
        (tmp_path / folder).mkdir()
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({"RID": range(1, 41), "VISCODE": "bl"})
        rows.assign(DXCURREN=rng.integers(1, 4, 40)).to_csv(tmp_path / folder / "dx.csv")
        rows.assign(MMSCORE=rng.integers(20, 31, 40)).to_csv(tmp_path / folder / "mmse.csv")
    adni = read_cohort(tmp_path / "adni")
    assert people_in_both(adni, read_cohort(tmp_path / "aibl")) == 40
    aibl = read_cohort(tmp_path / "aibl", map={"name": "AIBL"})
    assert (aibl.name, list(aibl.codebook)) == ("AIBL", ["NACCMMSE"])
    assert people_in_both(adni, aibl) == 0
    renamed = read_cohort(tmp_path / "aibl", map={"name": "ADNI 3", "study": "adni"})
    assert people_in_both(adni, renamed) == 40


def test_a_new_cohort_is_a_folder_with_one_map(tmp_path, monkeypatch):
    (tmp_path / "cohorts" / "town").mkdir(parents=True)
    (tmp_path / "cohorts" / "town" / "cohort.toml").write_text(
        """
        name = "Town"
        person = "townid"
        time = { column = "month", unit = "months" }
        diagnosis = { column = "dx", NC = ["well"], AD = ["ill"] }
        tables = [
            { name = "diagnosis", needs = ["townid", "dx"] },
            { name = "tests", needs = ["townid", "mini"] },
            { name = "people", needs = ["townid", "school"], rows = "people" },
        ]
        columns = { mini = { variable = "NACCMMSE" }, school = { variable = "EDUC" } }
        """
    )
    with monkeypatch.context() as patch:
        patch.setattr(spec, "DATA_MAPS", tmp_path)
        added = spec.built_in_specs.__wrapped__()
    monkeypatch.setattr(recognise, "built_in_specs", lambda: {**spec.built_in_specs(), **added})
    (tmp_path / "a.csv").write_text("townid,month,dx\n1,0,well\n1,18,ill\n")
    (tmp_path / "b.csv").write_text("townid,month,mini\n1,18,21\n")
    cohort = read_cohort(tmp_path)
    assert cohort.name == "Town"
    assert (values(cohort, "years"), values(cohort, "NACCMMSE")) == ([0, 1.5], [None, 21])


def test_in_an_r_package_only_the_files_named_for_a_table_are_opened(tmp_path):
    import rdata

    table = pd.DataFrame({"RID": [1.0], "VISCODE2": ["bl"], "DIAGNOSIS": ["MCI"]}, dtype=object)
    table = table.astype({"RID": float, "VISCODE2": "string", "DIAGNOSIS": "category"})
    rdata.write_rda(tmp_path / "DXSUM.rda", {"DXSUM": table})
    for number in range(21):
        rdata.write_rda(tmp_path / f"OTHER{number}.rda", {"other": table.assign(RID=2.0)})
    cohort = read_cohort(tmp_path)
    assert values(cohort, "diagnosis") == ["MCI"]
    assert counts(cohort, "left out") == {"files": 21}


def test_people_of_one_study_are_known_by_identifiers_that_a_file_gives():
    def read(shift, ids=None):
        table = pd.DataFrame({"x": np.arange(3) + shift, "y": [0, 1, 0], "who": ids})
        return read_cohort(table, target="y", id="who" if ids else None, map={"study": "S"})

    assert people_in_both(read(0.1), read(0.2)) == 0
    assert people_in_both(read(0.1, ["01", "02", "03"]), read(0.2, ["2", "3", "4"])) == 2
