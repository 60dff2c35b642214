import zipfile

import pytest

from rulekit.cohort.recognise import cohort_of
from rulekit.errors import InputError
from tests.cohort.adni.downloads import HEADERS, assert_same, check, count, read, row, write

NOT_READ = {
    "UCBERKELEYFDG_8mm",
    "UGOTPTAU181",
    "VISITS",
    "DATADIC",
    "RMT_APOERES",
    "UPENNBIOMK_MASTER",
    "forecast",
}
TADPOLE = {"TADPOLE_D1_D2", "TADPOLE_D3", "TADPOLE_D4"}
DIAGNOSED = [row(1, "bl", DIAGNOSIS=1)]


def is_adni_table(header):
    return getattr(cohort_of(header), "crosswalk", None) == "adni"


@pytest.mark.parametrize("name", HEADERS)
def test_each_published_header_is_known_or_not_in_any_case(name):
    for header in (HEADERS[name], [column.lower() for column in HEADERS[name]]):
        assert is_adni_table(header) == (name not in NOT_READ)


@pytest.mark.parametrize("name", sorted(set(HEADERS) - NOT_READ - TADPOLE))
def test_no_header_is_taken_for_a_second_table(tmp_path, name):
    table = name.removeprefix("old ")
    write(tmp_path / "table.csv", name, [row(1, "bl")])
    write(tmp_path / "diagnosis.csv", "DXSUM", DIAGNOSED)
    listed = read(tmp_path).layout.removeprefix("ADNI tables (").removesuffix(")")
    assert set(listed.split(", ")) == {"DXSUM", table}


def test_other_cohorts_are_not_adni():
    assert not is_adni_table(["NACCID", "MEMORY", "NACCUDSD"])
    assert not is_adni_table(["RID", "Diagnosis", "Age", "MMSE"])


def test_look_alikes_are_left_out_and_named(tmp_path):
    write(tmp_path / "DXSUM.csv", "DXSUM", DIAGNOSED)
    write(tmp_path / "FAQ.csv", ["RID", "Timepoint", "FAQFINAN"], [{"RID": 1, "FAQFINAN": 3}])
    write(tmp_path / "APOERES.csv", "RMT_APOERES", [{"GENOTYPE": "4/4"}])
    write(tmp_path / "CSF.csv", "UPENNBIOMK_MASTER", [row(1, "bl", ABETA=150, TAU=90)])
    (tmp_path / "notes.txt").write_bytes(b"")
    cohort = read(tmp_path)
    assert not cohort.codebook
    for name in ("FAQ.csv", "APOERES.csv", "CSF.csv", "notes.txt"):
        assert count(cohort, name, "left out") == 1


@pytest.mark.parametrize("content", ["", ",".join(HEADERS["CDR"])], ids=["nothing", "header"])
def test_an_empty_csv_is_an_error(tmp_path, content):
    write(tmp_path / "DXSUM.csv", "DXSUM", DIAGNOSED)
    (tmp_path / "CDR.csv").write_text(content)
    with pytest.raises(InputError, match=r"CDR\.csv.*move it"):
        read(tmp_path)


def test_a_folder_without_adni_tables_is_an_error(tmp_path):
    write(tmp_path / "DATADIC.csv", "DATADIC", [])
    write(tmp_path / "VISITS.csv", "VISITS", [])
    with pytest.raises(InputError, match="No NACC or ADNI table"):
        read(tmp_path)


def test_a_zip_reads_as_its_folder(tmp_path, tmp_path_factory, download):
    expected = download(CDR=[row(1, "sc", CDMEMORY=1)])
    path = tmp_path_factory.mktemp("zip") / "download.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for file in tmp_path.iterdir():
            archive.write(file, f"ADNI/{file.name}")
    assert_same(read(path), expected)


def test_a_file_merged_by_hand_gives_each_table_in_it(tmp_path):
    cells = {"DX": "MCI", "CDMEMORY": 0.5, "FAQFINAN": "Dependent (3)", "NPIC": "Yes"}
    path = write(tmp_path / "merged.csv", ["RID", "VISCODE", *cells], [row(1, "bl", **cells)])
    cohort = read(path)
    check(cohort, MEMORY=[0.5], BILLS=[3], AGIT=[1])
    assert cohort.visits["diagnosis"].tolist() == ["MCI"]
    assert set(cohort.set_aside) == {"RID", "VISCODE", "DX"}
