import pytest

from rulekit.errors import InputError
from tests.cohort.adni.downloads import HEADERS, NAN, check, count, read, row, write

YEAR = 365.25


def dx(rid, visit, date="", **cells):
    return row(rid, visit, date, DIAGNOSIS=1) | cells


def test_baseline_is_screening_and_baseline_together(download):
    cohort = download(
        DXSUM=[dx(1, "sc", "2010-01-01"), dx(1, "bl", "2010-02-01", DIAGNOSIS=2)],
        CDR=[row(1, "sc", "2010-01-01", CDMEMORY=0.5), row(1, "m12", "2011-02-11", CDMEMORY=1)],
        FAQ=[row(1, "bl", "2010-02-01", FAQFINAN=4)],
    )
    check(cohort, years=[0, 375 / YEAR], MEMORY=[0.5, 1], BILLS=[2, NAN])
    assert cohort.visits["diagnosis"].fillna("none").tolist() == ["MCI", "none"]
    assert cohort.people["entry_year"].tolist() == [pytest.approx(2010 + 31 / 365, abs=0.003)]


def test_screening_fills_the_baseline_column_by_column(download):
    cohort = download(
        NEUROBAT=[row(1, "sc", LDELTOTAL=9, CATANIMSC=5), row(1, "bl", LDELTOTAL=-4, CATANIMSC=17)]
    )
    check(cohort, MEMUNITS=[9], ANIMALS=[17])


@pytest.mark.parametrize(
    ("screening", "baseline"), [("sc", "bl"), ("v01", "v03"), ("4_sc", "4_bl"), ("SCMRI", "m0")]
)
def test_entry_codes_of_every_phase_need_no_viscode2(download, screening, baseline):
    cohort = download(
        DXSUM=[dx(1, baseline, VISCODE2="")], MMSE=[row(1, screening, VISCODE2="", MMSCORE=27)]
    )
    check(cohort, years=[0], NACCMMSE=[27])


def test_undated_visits_are_timed_by_viscode2_and_sorted_as_numbers(download):
    cohort = download(DXSUM=[dx(1, code) for code in ("m186", "m06", "bl", "m24")])
    check(cohort, years=[0, 0.5, 2, 15.5])
    assert "entry_year" not in cohort.people


@pytest.mark.parametrize("code", ["v06", "v11", "init", "y1", "4_init", "4_m12"])
def test_a_phase_code_is_never_turned_into_months(download, code):
    cohort = download(
        DXSUM=[
            *(dx(rid, "bl", "2006-01-01") for rid in (1, 2, 3)),
            dx(1, code, VISCODE2="m120"),
            dx(2, code, "2014-01-01", VISCODE2=""),
            dx(3, code, VISCODE2=""),
        ],
        MMSE=[row(rid, code, VISCODE2="", MMSCORE=20 + rid) for rid in (1, 2)],
    )
    check(cohort, years=[0, 10, 0, 8, 0], NACCMMSE=[NAN, 21, NAN, 22, NAN])
    assert count(cohort, "visits", "no month in their code") == 1


def test_an_unscheduled_visit_stays_apart_from_baseline(download):
    cohort = download(
        DXSUM=[dx(1, "bl", "2010-01-01"), dx(1, "m06", "2010-07-01")],
        MMSE=[
            row(1, "uns1", "2010-02-01", MMSCORE=21),
            row(1, "", "2010-07-01", MMSCORE=22),
            row(1, "nv", MMSCORE=23),
        ],
    )
    check(cohort, years=[0, 31 / YEAR, 181 / YEAR], NACCMMSE=[NAN, 21, 22])
    assert count(cohort, "MMSE", "neither a usable visit code nor a date") == 1


def test_screen_failures_are_left_out_and_counted(download):
    cohort = download(
        DXSUM=[dx(1, "bl"), dx(2, "sc"), dx(3, "f"), row(5, "bl")],
        MMSE=[row(1, "f", VISCODE2="sc", MMSCORE=12), row(5, "sc", MMSCORE=30)],
        PTDEMOG=[row(4, "sc", PTGENDER=1)],
        REGISTRY=[row(2, "bl", "2010-01-01", RGCONDCT=0)],
    )
    assert cohort.people.index.tolist() == ["1"]
    check(cohort, NACCMMSE=[NAN])
    assert count(cohort, "RID", "no visit after screening") == 4
    assert count(cohort, "MMSE", "failed screening") == 1


def test_only_screening_rows_is_an_error(download):
    with pytest.raises(InputError, match="baseline or later visit"):
        download(DXSUM=[dx(1, "sc")])


@pytest.mark.parametrize("later", [{"PHASE": "ADNI3"}, {"VISDATE": "2017-01-01"}])
def test_a_rollovers_second_screening_never_reaches_baseline(download, later):
    cohort = download(
        DXSUM=[
            dx(1, "bl", "2006-01-01", PHASE="ADNI1"),
            dx(1, "init", "2017-01-01", VISCODE2="m132", PHASE="ADNI3"),
            dx(1, "y1", "2018-01-01", VISCODE2="m144", PHASE="ADNI3"),
        ],
        PTDEMOG=[
            row(1, "sc", PTMARRY=1, PTEDUCAT=12),
            row(1, "init", VISCODE2="sc", PTMARRY=2, PTEDUCAT=13, PTHAND=1) | later,
        ],
    )
    check(cohort, MARISTAT=[1, 2, 2], EDUC=[12, 12, 12], HANDED=[NAN, 2, 2])
    assert count(cohort, "PTDEMOG", "kept out of it") == 1


def test_one_phase_of_a_rollover_is_timed_from_their_first_visit_in_it(download):
    cohort = download(
        DXSUM=[dx(1, "m132", "2017-01-01"), dx(1, "m144", "2018-01-01")],
        PTDEMOG=[row(1, "sc", "2016-12-20", PTGENDER=2, PTDOB="06/1940")],
    )
    check(cohort, years=[0, 365 / YEAR], SEX=[2, 2], NACCAGE=[76, 77])
    assert count(cohort, "visits", "no baseline here") == 1


def test_genotype_holds_for_visits_known_only_by_date(download):
    cohort = download(
        DXSUM=[dx(1, "y1", "2018-01-01", VISCODE2=""), dx(1, "y2", "2019-01-01", VISCODE2="")],
        APOERES=[row(1, "y2", GENOTYPE="3/4")],
    )
    check(cohort, years=[0, 365 / YEAR], NACCNE4S=[1, 1])


def test_registry_gives_dates_but_no_visits_and_data_entry_gives_no_date(download):
    cohort = download(
        old_DXSUM=[dx(1, "bl", "2012-01-01"), dx(1, "m12", "-4", USERDATE="2015-01-01")],
        REGISTRY=[row(1, "m12", "2013-03-01"), row(1, "m24", "2014-01-01")],
    )
    check(cohort, years=[0, 425 / YEAR])


def test_dates_at_odds_with_their_codes_are_counted(download):
    dates = {"bl": "2010-01-01", "m12": "2001-01-01", "m24": "2015-01-01", "m72": "9999-01-01"}
    cohort = download(DXSUM=[dx(1, code, date) for code, date in dates.items()])
    check(cohort, years=[0, 1, 1826 / YEAR, 6])
    assert count(cohort, "visits", "timed by visit code") == 1
    assert count(cohort, "visits", "over a year") == 1
    assert count(cohort, "DXSUM.EXAMDATE", "impossible") == 1


@pytest.mark.parametrize(
    "dates", [("1/25/2010", "3/1/2011"), ("25-01-2010", "01-03-2011"), ("25-Jan-10", "01-Mar-11")]
)
def test_dates_as_excel_saves_them(download, dates):
    check(download(DXSUM=[dx(1, "bl", dates[0]), dx(1, "m12", dates[1])]), years=[0, 400 / YEAR])


def test_an_empty_form_makes_no_visit(download):
    cohort = download(MMSE=[row(1, "sc", MMSCORE=30), row(1, "m12", MMSCORE=-1)])
    check(cohort, years=[0])
    assert count(cohort, "MMSE", "no values") == 1


def test_rows_with_no_rid_are_counted_and_people_are_sorted_as_text(tmp_path):
    rows = [dx(rid, "bl") for rid in (2, "10001.0", "0030", "")]
    cohort = read(write(tmp_path / "a.csv", HEADERS["DXSUM"], rows))
    assert cohort.visits["person"].tolist() == cohort.people.index.tolist() == ["10001", "2", "30"]
    assert count(cohort, "DXSUM", "no RID") == 1


def test_a_scan_is_not_set_against_a_day_that_is_only_reckoned(tmp_path):
    visits = "RID,VISCODE,EXAMDATE,DIAGNOSIS\n1,bl,,1\n1,m12,2012-03-01,1\n"
    (tmp_path / "dx.csv").write_text(visits)
    (tmp_path / "pet.csv").write_text("RID,SCANDATE,CENTILOIDS\n1,2011-02-20,40\n1,2012-02-20,50\n")
    cohort = read(tmp_path)
    check(cohort, CENTILOIDS=[NAN, 50])
    assert count(cohort, "UCBERKELEY_AMY_6MM", "no dated visit") == 1
