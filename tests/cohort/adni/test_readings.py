import pytest

from rulekit.errors import InputError
from tests.cohort.adni.downloads import NAN, check, count, row

FAQ_LABELS = [
    "Normal (0)",
    "Never did, but could do now (0)",
    "Never did, would have difficulty now (1)",
    "Has difficulty, but does by self (1)",
    "Requires assistance (2)",
    "Dependent (3)",
]


def people(column, cells, visit="bl", **others):
    return [row(rid, visit, **{column: cell}, **others) for rid, cell in enumerate(cells, 11)]


@pytest.mark.parametrize("cells", [range(6), [f"{n}.0" for n in range(6)], FAQ_LABELS])
def test_faq_codes_and_labels_become_scores(download, cells):
    check(download(FAQ=people("FAQFINAN", cells)), BILLS=[0, 0, 1, 1, 2, 3])


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("Yes(0)", "No(1)"), ("YES (1)", "no")])
def test_exactly_five_gds_items_are_reversed(download, yes, no):
    items = "SATIS DROP EMPTY BORED SPIRIT AFRAID HAPPY HELP HOME MEMORY ALIVE WORTH ENERGY HOPE"
    columns = [f"GD{item}" for item in [*items.split(), "BETTER"]]
    rows = [row(i, "sc", **dict.fromkeys(columns, cell)) for i, cell in enumerate([yes, no], 1)]
    cohort = download(GDSCALE=rows)
    flipped = ["SATIS", "SPIRITS", "HAPPY", "WONDRFUL", "ENERGY"]
    plain = "DROPACT EMPTY BORED AFRAID HELPLESS STAYHOME MEMPROB WRTHLESS HOPELESS BETTER"
    check(cohort, **dict.fromkeys(flipped, (0, 1)), **dict.fromkeys(plain.split(), (1, 0)))


@pytest.mark.parametrize("blank", ["", " ", -1, -4, "-4.0", "\N{MINUS SIGN}4", "NA", "NULL"])
def test_every_way_of_saying_missing_is_missing_without_a_note(download, blank):
    cohort = download(
        CDR=people("CDMEMORY", [blank, 1], CDHOME=0), FAQ=people("FAQTV", [blank, 5], FAQREM=0)
    )
    check(cohort, MEMORY=[NAN, 1], PAYATTN=[NAN, 3])
    assert not cohort.notes


def test_minus_one_is_a_value_where_the_scale_goes_below_zero(download):
    check(download(UWNPSYCHSUM=people("ADNI_MEM", [-1, -4, 0.25])), ADNI_MEM=[-1, -4, 0.25])


def test_race_with_several_answers(download):
    cells = [1, 2, 3, 4, 5, 6, 7, 8, 9, "1|4", "8|9", "5|7", "White|Asian", "Am Indian/Alaskan"]
    cohort = download(PTDEMOG=people("PTRACCAT", cells, "sc"))
    check(
        cohort,
        NACCNIHR=[3, 5, 4, 2, 1, 6, NAN, 4, 4, 6, 4, 1, 6, 3],
        RACE=[3, 5, 4, 2, 1, NAN, NAN, 4, 4, NAN, 4, 1, NAN, 3],
    )


@pytest.mark.parametrize(
    ("column", "codes", "labels", "variable", "expected"),
    [
        ("PTGENDER", [1, 2], "Male;Female", "SEX", [1, 2]),
        ("PTHAND", [1, 2], "Right;Left", "HANDED", [2, 1]),
        (
            "PTETHCAT",
            [1, 2, 3],
            "Hispanic or Latino;Not Hisp/Latino;Unknown",
            "HISPANIC",
            [1, 0, NAN],
        ),
        ("PTMARRY", [1, 4, 5], "Married;Never married;Unknown", "MARISTAT", [1, 5, NAN]),
        ("PTPLANG", [2, 3], "Spanish;Other (specify)", "PRIMLANG", [2, 8]),
        (
            "PTHOME",
            [2, 6, 9],
            "Condo/Co-op (owned);Assisted Living;House (rented)",
            "RESIDENC",
            [1, 3, 1],
        ),
    ],
)
def test_demographics_in_naccs_codes(download, column, codes, labels, variable, expected):
    for cells in (codes, labels.split(";")):
        check(download(PTDEMOG=people(column, cells, "sc")), **{variable: expected})


@pytest.mark.parametrize(
    "born", ["04/1931", "4/1931", "Apr-31", "1931-04-01", "1931-04-15", "4/1/1931", "01/04/1931"]
)
def test_age_turns_in_the_month_of_birth_however_it_is_spelled(download, born):
    dates = {"bl": "2006-03-31", "m06": "2006-04-01"}
    cohort = download(
        DXSUM=[row(1, code, date, DIAGNOSIS=1) for code, date in dates.items()],
        PTDEMOG=[row(1, "sc", PTDOB=born)],
    )
    check(cohort, NACCAGE=[74, 75])


def test_age_from_the_year_alone_is_noted(download):
    cohort = download(
        DXSUM=[row(rid, "bl", "2006-12-01", DIAGNOSIS=1) for rid in (1, 2)],
        old_PTDEMOG=[row(1, "sc", PTDOBYY=1931), row(2, "sc", PTDOBYY=9999, PTDOBMM=3)],
    )
    check(cohort, NACCAGE=[75, NAN])
    assert count(cohort, "NACCAGE", "year of birth alone") == 1


def test_genotypes_in_both_layouts_and_after_excel(download, tmp_path):
    expected = {"NACCAPOE": [6, 3, 5, 1, 2, 4], "NACCNE4S": [0, 0, 1, 0, 1, 2]}
    for cells in ("2/2 2/3 2/4 3/3 3/4 4/4", "2-Feb 3-Feb 02-Apr 3-Mar 4-Mar 4-Apr"):
        check(download(APOERES=people("GENOTYPE", cells.split())), **expected)
    pairs = enumerate([(2, 2), (3, 2), (2, 4), (3, 3), (4, 3), (4, 4)], 11)
    old = [row(rid, "sc", APGEN1=first, APGEN2=second) for rid, (first, second) in pairs]
    (tmp_path / "APOERES.csv").unlink()
    check(download(old_APOERES=old), **expected)


def test_a_stray_value_is_counted_under_its_column(download):
    cohort = download(
        FAQ=people("FAQFINAN", [0, 0, 0, 7, "No idea"]), CDR=people("CDCARE", [0, 1, 2, 3, 0.5])
    )
    check(cohort, BILLS=[0, 0, 0, NAN, NAN], PERSCARE=[0, 1, 2, 3, NAN])
    assert count(cohort, "FAQ.FAQFINAN", "made missing") == 2
    assert count(cohort, "CDR.CDCARE", "made missing") == 1


@pytest.mark.parametrize("cell", ["nan", "inf", 2.5])
def test_a_number_that_is_no_code_is_missing(download, cell):
    check(download(FAQ=people("FAQFINAN", [0, 5, cell])), BILLS=[0, 3, NAN])


def test_a_label_that_only_begins_like_no_is_not_no(download):
    check(download(NPIQ=people("NPIA", ["No", "Yes", "No answer"])), DEL=[0, 1, NAN])


def test_a_recoded_column_is_refused(download):
    with pytest.raises(InputError, match=r"PTDEMOG.PTGENDER.*'0'.*1, 2"):
        download(PTDEMOG=people("PTGENDER", [0, 1] * 6, "sc"))


def test_csf_is_on_the_assays_range_and_counted(download):
    cohort = download(UPENNBIOMK_ROCHE_ELECSYS=people("ABETA42", [4779, 812.5, 150]))
    check(cohort, ABETA=[1700, 812.5, 200])
    assert count(cohort, "UPENNBIOMK_ROCHE_ELECSYS.ABETA42", "assay's range") == 2


def test_a_limit_that_only_the_comment_states_is_read(download):
    comments = ["Tau>1300, PTau>120", "Tau<80, PTau<8", "Abeta42<200", "PTau < 8", "haemolysed"]
    cohort = download(UPENNBIOMK_ROCHE_ELECSYS=people("COMMENT", comments))
    check(cohort, TAU=[1300, 80, NAN, NAN, NAN], PTAU=[120, 8, NAN, 8, NAN])
    check(cohort, ABETA=[NAN, NAN, 200, NAN, NAN])
    assert count(cohort, "UPENNBIOMK_ROCHE_ELECSYS", "in COMMENT") == 4


def test_the_r_packages_labels_for_a_ticked_box(download):
    cohort = download(GDSCALE=people("GDUNABL", ["Box not checked", "Box checked"], GDTOTAL=3))
    check(cohort, NOGDS=[0, 1], NACCGDS=[3, NAN])
