from itertools import permutations

import pytest

from tests.cohort.adni.downloads import NAN, check, count, read, row, write

OLD, NEW = "2020-01-01 10:00:00.0", "2024-01-01 10:00:00.0"


@pytest.mark.parametrize(
    ("kept", "lost"),
    [
        ({"CDMEMORY": 2, "CDHOME": 1, "update_stamp": OLD}, {"CDMEMORY": 1, "update_stamp": NEW}),
        (
            {"CDMEMORY": 2, "update_stamp": NEW, "VISDATE": "2010-02-01"},
            {"CDMEMORY": 1, "update_stamp": OLD, "VISDATE": "2010-01-01"},
        ),
        ({"CDMEMORY": 2, "VISDATE": "2010-01-01"}, {"CDMEMORY": 1, "VISDATE": "2010-02-01"}),
        ({"CDMEMORY": 2, "CDHOME": 3}, {"CDMEMORY": 3, "CDHOME": 0}),
    ],
    ids=["most values", "latest update", "earliest date", "lowest values"],
)
def test_the_stated_rule_picks_one_whole_row_in_any_order(download, kept, lost):
    for rivals in permutations([kept, lost]):
        cohort = download(CDR=[row(1, "sc", **cells) for cells in rivals])
        check(cohort, MEMORY=[2], HOMEHOBB=[kept.get("CDHOME", NAN)])
        assert count(cohort, "CDR", "repeat a person and visit") == 1


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_the_newer_of_two_downloads_wins_whatever_its_name(tmp_path, names):
    older = [row(rid, "bl", DXCURREN=1, update_stamp=OLD) for rid in (1, 2)]
    newer = [
        row(1, "bl", DIAGNOSIS=2, update_stamp=OLD),
        row(3, "bl", DIAGNOSIS=3, update_stamp=NEW),
    ]
    write(tmp_path / f"{names[0]}.csv", "old DXSUM", older)
    write(tmp_path / f"{names[1]}.csv", "DXSUM", newer)
    cohort = read(tmp_path)
    assert cohort.visits["diagnosis"].tolist() == ["MCI", "NC", "AD"]
    assert count(cohort, "DXSUM", "repeat") == 1


def test_stamps_that_excel_has_cut_to_minutes_do_no_harm(download):
    cohort = download(MMSE=[row(1, "sc", MMSCORE=n, update_stamp="12:05.0") for n in (29, 28)])
    check(cohort, NACCMMSE=[28])


def test_a_repeated_genotype_adds_no_visit(download):
    cohort = download(APOERES=[row(1, code, GENOTYPE="4/4") for code in ("sc", "v06")])
    check(cohort, NACCNE4S=[2])
    assert count(cohort, "APOERES", "repeat a person") == 1


@pytest.mark.parametrize("stamp", ["", OLD])
@pytest.mark.parametrize("dates", [("31Dec2024", "01Jan2025"), ("2024-12-31", "20250101")])
def test_the_date_in_a_name_tells_downloads_apart_if_stamps_do_not(tmp_path, dates, stamp):
    for date, scores in zip(dates, [(20, 25, 30), (29, 24, 30)], strict=True):
        rows = [row(rid, "bl", MMSCORE=n, update_stamp=stamp) for rid, n in enumerate(scores, 1)]
        write(tmp_path / f"MMSE_{date}.csv", "MMSE", rows)
    write(tmp_path / "DXSUM.csv", "DXSUM", [row(rid, "bl", DIAGNOSIS=1) for rid in (1, 2, 3)])
    cohort = read(tmp_path)
    check(cohort, NACCMMSE=[29, 24, 30])
    assert (count(cohort, "MMSE", "repeat"), count(cohort, "MMSE", "differs")) == (3, 2)
