import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.read import read_cohort
from rulekit.cohort.vocabulary import UNLISTED, faq_total, set_aside_reason, vocabulary
from rulekit.errors import InputError
from tests.tables.typed_files import (
    LEGACY,
    NEW,
    assert_same,
    counts,
    frame,
    shuffled,
    values,
    written,
)

FAQ = ["BILLS", "TAXES", "SHOPPING", "GAMES", "STOVE"]
FAQ += ["MEALPREP", "EVENTS", "PAYATTN", "REMDATES", "TRAVEL"]


@pytest.fixture
def legacy(tmp_path):
    return read_cohort(written(tmp_path, LEGACY))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("diagnosis", ["NC", "MCI", "AD", "other", "other"]),
        ("cognitive_status", ["NC", "MCI", "dementia", "dementia", "impaired"]),
        ("NACCAGE", [88, 89, 90, 99, 70]),
        ("EDUC", [8, 8, 8, None, 16]),
        ("SMOKYRS", [0, None, None, 9, None]),
        ("BPSYS", [99, None, None, None, 120]),
        ("CDRSUM", [0, 1.5, 9, 8, 0.5]),
        ("DELSEV", [0, 1, None, 3, 0]),
        ("NACCGDS", [9, None, None, 8, 0]),
        ("BILLS", [0, None, 3, None, 1]),
        ("TRAILA", [96, None, None, 150, 30]),
        ("PRIMLANG", [1, 1, 1, 3, 8]),
    ],
)
def test_codes_are_applied_per_variable(legacy, name, expected):
    assert values(legacy, name) == expected


def test_clock_entry_and_death(legacy):
    assert values(legacy, "years") == pytest.approx([0, 365 / 365.25, 730 / 365.25, 0, 0])
    assert legacy.people["site"].tolist() == ["289", "354", "354"]
    assert legacy.people["entry_year"].tolist() == pytest.approx(
        [2010.2, 2016.92, 2020.5], abs=0.01
    )
    assert legacy.people["death_years"].tolist() == pytest.approx([4, np.nan, np.nan], nan_ok=True)
    assert legacy.notes == ()
    assert not legacy.synthetic


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("text", [LEGACY, NEW], ids=["legacy", "new"])
def test_layout_row_order_column_order_and_case_change_nothing(legacy, tmp_path, text, seed):
    table = shuffled(frame(text), seed).rename(columns=str.lower)
    assert_same(read_cohort(written(tmp_path, table.to_csv(index=False))), legacy)


def test_every_column_is_a_variable_or_set_aside(legacy):
    assert {*legacy.codebook, *legacy.set_aside} == set(frame(LEGACY))
    assert {"NACCUDSD", "NACCALZD", "NACCIDEM", "NACCDIED", "CDRGLOB"} <= set(legacy.set_aside)
    assert legacy.set_aside["NPBRAAK"] == UNLISTED


@pytest.mark.parametrize(
    "name",
    ["WHODIDDX", "NACCFTDM", "MCICRITCLN", "PREDOMSYN", "COGMEM", "DRUG40", "NACCFAM", "NACCBRAA"],
)
def test_leaks_have_a_reason_of_their_own(name):
    assert name not in vocabulary()
    assert set_aside_reason(name) != UNLISTED


def test_codebook_is_consistent():
    for coding in vocabulary().values():
        variable = coding.variable
        assert bool(variable.levels) != (variable.kind == "continuous")
        assert bool(variable.reason) != (variable.role == "predictor")
        assert not set(coding.missing) & {*variable.levels, *coding.recodes}
        assert not variable.levels or set(coding.recodes.values()) <= set(variable.levels)
        if not variable.levels:
            assert not any(coding.low <= code <= coding.high for code in coding.missing)


def test_faq_total_prorates_up_to_three_items():
    answers = np.array([[1.0] * 10, [3] * 7 + [np.nan] * 3, [3] * 6 + [np.nan] * 4])
    answers = np.vstack([answers, [2] + [0] * 7 + [np.nan] * 2])
    np.testing.assert_equal(faq_total(dict(zip(FAQ, answers.T, strict=True))), [10, 30, np.nan, 3])
    assert faq_total({"BILLS": np.zeros(2)}) is None


def test_stray_bytes_in_write_ins_do_not_matter(legacy, tmp_path):
    content = LEGACY.replace("Creole", "Cr\xe9ole\n").encode("latin-1")
    assert_same(read_cohort(written(tmp_path, content)), legacy)


@pytest.mark.parametrize("cell", ["7", "?", "inf"])
def test_a_value_outside_the_codebook_is_counted(tmp_path, cell):
    table = frame(LEGACY)
    table.loc[0, "MEMORY"] = cell
    cohort = read_cohort(written(tmp_path, table.to_csv(index=False)))
    assert values(cohort, "MEMORY") == [None, 0.5, 1, 2, 0.5]
    assert counts(cohort, "outside the codebook") == {"MEMORY": 1}


def test_the_wrong_coding_is_an_error_that_a_map_can_mend():
    table = frame(LEGACY).assign(SEX=["0", "0", "0", "1", "1"])
    with pytest.raises(InputError, match="'SEX', 3 of 5 values are not among 1, 2"):
        read_cohort(table)
    cohort = read_cohort(table, map={"columns": {"SEX": {"recode": {"0": 1, "1": 2}}}})
    assert values(cohort, "SEX") == [1, 1, 1, 2, 2]


def test_a_map_can_add_a_column_but_not_a_leak():
    table = frame(NEW).assign(HACHIN=["2", "-4", "0", "5", "1"])
    changes = {"hachin": {"kind": "continuous"}, "SEX": {"role": "optional"}}
    cohort = read_cohort(table, map={"columns": changes})
    assert values(cohort, "HACHIN") == [2, None, 0, 5, 1]
    assert cohort.codebook["SEX"].role == "optional"
    with pytest.raises(InputError, match="NACCALZD cannot be a variable"):
        read_cohort(table, map={"columns": {"NACCALZD": {}}})


@pytest.mark.parametrize("seed", range(4))
def test_the_fullest_of_duplicated_visits_is_kept_in_any_order(seed):
    table = frame(LEGACY)
    emptier = table.iloc[[0]].assign(MEMORY="-4", NACCAGE="20")
    rival = table.iloc[[3]].assign(NACCAGE="98")
    cohort = read_cohort(shuffled(pd.concat([table, emptier, rival, table.iloc[[4]]]), seed))
    assert values(cohort, "NACCAGE") == [88, 89, 90, 98, 70]
    assert counts(cohort, "repeated a visit") == {"visits": 3}


def test_dates_serve_where_the_count_of_days_is_absent(legacy):
    assert_same(read_cohort(frame(LEGACY).drop(columns=["NACCFDYS", "NACCVNUM"])), legacy)
    assert_same(read_cohort(frame(NEW).assign(NACCFDYS=["0", "", "730", "", "0"])), legacy)


def test_an_extract_of_later_visits_starts_its_own_clock():
    cohort = read_cohort(frame(LEGACY).iloc[1:])
    assert values(cohort, "years")[:2] == pytest.approx([0, 365 / 365.25])
    assert cohort.people["death_years"].iloc[0] == pytest.approx(3, abs=0.01)
    assert counts(cohort, "lack their first") == {"visits": 1}


def test_version_4_visits():
    text = """\
NACCID,PACKET,FORMVER,NACCUDSD,RACE,NACCNIHR,NACCBPSYSL,NACCBPSYSR,MEMORY,NACCSEX
NACC000001,I4,4,8,-4,5,130,888,99,8
NACC000002,I,4,1,-4,6,130,141,0,2
"""
    cohort = read_cohort(frame(text))
    assert values(cohort, "cognitive_status") == ["impaired", "NC"]
    assert values(cohort, "RACE") == [5, None]
    assert values(cohort, "BPSYS") == [130, 135.5]
    assert values(cohort, "MEMORY") == [None, 0]
    assert values(cohort, "SEX") == [None, 2]
    assert counts(cohort, "lack their first") == {"visits": 1}


def test_an_extract_with_no_clock_still_has_one_first_visit_a_person():
    table = frame(LEGACY)[["NACCID", "NACCVNUM", "NACCUDSD", "MEMORY"]].iloc[::-1]
    cohort = read_cohort(table)
    assert values(cohort, "years") == [0, None, None, 0, 0]
    assert not cohort.records_cause
    assert cohort.task(dementia="any").y.to_dict() == {"NACC000001": "NC", "NACC000002": "AD"}
    with pytest.raises(InputError, match="which is the first visit"):
        read_cohort(table.drop(columns="NACCVNUM"))
    by_packet = read_cohort(frame(LEGACY)[["NACCID", "PACKET", "NACCUDSD", "MEMORY"]])
    assert values(by_packet, "MEMORY") == [0, 2, 0.5]
    assert counts(by_packet, "later visits were left out") == {"PACKET": 2}


@pytest.mark.parametrize(("column", "codes"), [("NACCALZP", "82277"), ("NACCETPR", "11128")])
def test_other_cause_columns_serve(legacy, column, codes):
    table = frame(LEGACY).drop(columns="NACCALZD").assign(**{column: list(codes)})
    assert values(read_cohort(table), "diagnosis") == values(legacy, "diagnosis")


def test_the_diagnosis_may_be_absent_only_for_prediction():
    table = frame(LEGACY).drop(columns="NACCUDSD")
    with pytest.raises(InputError, match="no NACCUDSD"):
        read_cohort(table)
    assert values(read_cohort(table, unlabelled=True), "diagnosis") == [None] * 5


def test_a_target_keeps_the_codebook_and_is_no_variable():
    cohort = read_cohort(frame(LEGACY), target="bills")
    assert values(cohort, "diagnosis") == ["0", None, "3", None, "1"]
    assert cohort.target == "BILLS"
    assert "BILLS" not in cohort.codebook


def test_synthetic_rows_are_recognised_and_never_mixed():
    assert read_cohort(frame(LEGACY).assign(SYNTHETIC=1)).synthetic
    with pytest.raises(InputError, match="2 of 5 rows are marked"):
        read_cohort(frame(LEGACY).assign(SYNTHETIC=[1, 1, None, None, None]))


def test_an_empty_cause_column_records_no_cause():
    assert not read_cohort(frame(LEGACY).assign(NACCALZD="-4")).records_cause


def test_a_column_that_the_map_refuses_is_not_checked():
    cohort = read_cohort(
        frame(LEGACY).assign(SEX="0"), map={"columns": {"SEX": {"role": "refused"}}}
    )
    assert "SEX" in cohort.set_aside
    assert "SEX" not in cohort.codebook


def test_leaks_stay_out_when_a_map_or_an_extract_makes_it_a_plain_table(legacy):
    diagnosis = {"column": "NACCUDSD", "NC": [1], "MCI": [2, 3], "AD": [4]}
    mapped = read_cohort(frame(LEGACY), map={"person": "NACCID", "diagnosis": diagnosis})
    assert set(mapped.codebook) == set(legacy.codebook)
    extract = frame(LEGACY)[["NACCIDEM", "EDUC"]].assign(y=list("ababa"))
    assert list(read_cohort(extract, target="y").codebook) == ["EDUC"]


def test_a_nul_byte_in_a_write_in_does_no_harm(tmp_path):
    damaged = read_cohort(written(tmp_path, LEGACY.replace("Creole", "Cre\0ole")))
    assert_same(damaged, read_cohort(written(tmp_path, LEGACY)))


@pytest.mark.parametrize("dates", [("spring", "autumn"), ("01/02/2010", "01/02/2011")])
def test_unreadable_dates_matter_only_if_the_days_have_gaps(dates):
    table = pd.DataFrame({"NACCID": "N1", "NACCUDSD": 1, "VISITDATE": dates, "MEMORY": 0})
    cohort = read_cohort(table.assign(NACCFDYS=[0, 1461]))
    assert values(cohort, "years") == [0, 4]
    assert "entry_year" not in cohort.people
    assert counts(cohort, "were not used") == {"VISITDATE": 2}
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        read_cohort(table.assign(NACCFDYS=[0, None]))


def test_an_empty_column_of_sites_or_people():
    assert read_cohort(frame(LEGACY).assign(NACCADC="")).people["site"].isna().all()
    with pytest.raises(InputError, match="'NACCID' is empty"):
        read_cohort(frame(LEGACY).assign(NACCID=""))


def test_a_skipped_detail_is_none_only_after_a_no():
    table = pd.DataFrame({"NACCID": list("abcde"), "NACCUDSD": 1, "ARTHRIT": [0, 9, -4, 1, 1]})
    table = table.assign(ARTHUPEX=[8, 8, 8, 8, 0], DEL=[0, 9, 0, 0, 1], DELSEV=[8, 8, 8, 8, 2])
    plain = table.rename(columns={"NACCID": "who", "NACCUDSD": "y"})
    for cohort in (read_cohort(table), read_cohort(plain, target="y", id="who")):
        assert values(cohort, "ARTHUPEX") == [0, None, None, None, 0]
        assert values(cohort, "DELSEV") == [0, None, 0, 0, 2]
        assert counts(cohort, "skipped") == {"skip codes": 4}


def test_version_4s_questions_stand_in_where_they_ask_the_same():
    text = """\
NACCID,FORMVER,NACCUDSD,CVHATT,NACCHEART,ANXIETY,NACCANX,NACCSUBST,SUBSTPAST,ALCFREQYR
a,3,1,-4,0,-4,1,0,-4,-4
b,4,1,-4,1,-4,2,1,0,0
c,4,1,-4,2,0,0,0,1,3
d,4,1,-4,9,-4,9,0,0,9
"""
    cohort = read_cohort(frame(text))
    # In version 3, NACCHEART's 0 may only mean "not in the past year".
    assert values(cohort, "CVHATT") == [None, 1, 2, None]
    assert values(cohort, "ANXIETY") == [None, 2, 0, None]
    assert values(cohort, "ABUSOTHR") == [None, 1, 2, 0]
    assert values(cohort, "ALCFREQYR") == [None, 0, 3, None]
    assert "ALCFREQ" not in cohort.codebook
    assert not cohort.codebook["CVHATT"].retired


LABELLED = {
    "NACCUDSD": {1: "Normal cognition", 2: "Impaired-not-MCI", 3: "MCI", 4: "Dementia"},
    "NACCALZD": {8: "No cognitive impairment", 0: "No (assumed assessed and found not present)"}
    | {9: "Unknown", 1: "Yes"},
    "MEMORY": {0: "No impairment", 0.5: "Questionable impairment", 1: "Mild impairment"}
    | {3: "Severe impairment"},
    "DIABETES": {0: "Absent", 1: "Recent/Active", 2: "Remote/Inactive", 9: "Unknown"},
    "BILLS": {1: "Has difficulty, but does by self", 2: "Requires assistance"}
    | {8: "Not applicable (e.g., never did)", -4: "Not available: UDS form submitted did not"},
    "DELSEV": {1: "Mild (noticeable, but not a significant change)", 9: "Unknown"}
    | {8: "Not applicable, no delusions reported", 3: "Severe (very marked or prominent)"},
    "NACCNIHR": {1: "White", 2: "Black or African American", 6: "Multiracial"}
    | {99: "Unknown or ambiguous"},
    "MARISTAT": {1: "Married", 5: "Never married (or marriage was annulled)"}
    | {6: "Living as married/domestic partner", 9: "Other or unknown"},
    "PACKSPER": {2: "½ pack to less than 1 pack", 3: "1 pack to 1½ packs"}
    | {4: "1½ packs to 2 packs", 8: "Not applicable"},
    "NACCAPOE": {1: "e3,e3", 3: "e3,e2", 5: "e4,e2", 9: "Missing/ unknown/ not assessed"},
}


def test_the_r_packages_labels_read_as_their_codes():
    people = {"NACCID": list("abcd")}
    coded = pd.DataFrame(people | {name: list(words) for name, words in LABELLED.items()})
    labelled = pd.DataFrame(people | {name: list(w.values()) for name, w in LABELLED.items()})
    cohort = read_cohort(labelled)
    assert cohort.digest == read_cohort(coded).digest
    assert values(cohort, "diagnosis") == ["NC", "other", "MCI", "AD"]
    assert cohort.notes == ()


@pytest.mark.parametrize("is_exchanged", [False, True])
def test_gds_labels_that_contradict_their_totals_are_put_right(is_exchanged):
    codings = [c.variable for c in vocabulary().values() if c.variable.group == "gds"][1:-1]
    points = np.random.default_rng(0).random((30, 15)) < 0.2
    table = pd.DataFrame({"NACCID": range(30), "NACCUDSD": 1, "NACCGDS": points.sum(axis=1)})
    coded, labelled = table.copy(), table.copy()
    for variable, column in zip(codings, points.T.astype(int), strict=True):
        words = {0: "Yes", 1: "No"} if is_exchanged else variable.levels
        coded[variable.name], labelled[variable.name] = column, [words[code] for code in column]
    assert read_cohort(labelled).digest == read_cohort(coded).digest
    relabelled = read_cohort(labelled, map={"columns": {"BORED": {"label": "Often bored"}}})
    assert relabelled.digest == read_cohort(coded).digest


def test_variables_say_their_range_and_whether_they_are_retired():
    cohort = read_cohort(frame(LEGACY).assign(NACCMMSE="28"))
    mmse, age = cohort.codebook["NACCMMSE"], cohort.codebook["NACCAGE"]
    assert (mmse.low, mmse.high, mmse.retired, age.retired) == (0, 30, True, False)
    assert cohort.records_death
    assert not read_cohort(frame(LEGACY).drop(columns="NACCYOD")).records_death


def test_a_death_years_before_the_last_visit_is_not_moved_to_it():
    table = pd.DataFrame({"NACCID": list("aabb"), "NACCYOD": [2011, 2011, 2018, 2018]})
    table = table.assign(VISITDATE=["2010-03-20", "2018-03-20"] * 2, NACCUDSD=1, NACCMOD=3)
    cohort = read_cohort(table)
    np.testing.assert_equal(cohort.people["death_years"].to_numpy(), [np.nan, 8])
    assert [(note.count, "over a year" in note.text) for note in cohort.notes] == [(1, True)]


@pytest.mark.parametrize("section", [{"nacc": "ORIENT"}, {"variable": "box"}])
def test_a_listed_column_cannot_be_renamed(section):
    with pytest.raises(InputError, match="cannot be renamed"):
        read_cohort(frame(LEGACY), map={"columns": {"MEMORY": section}})


@pytest.mark.parametrize("names", [["SMOKYRS"], ["TOBAC100"], ["SMOKYRS", "TOBAC100"]])
def test_a_section_in_the_map_leaves_skip_codes_checked(names):
    table = pd.DataFrame({"NACCID": list("abc"), "TOBAC100": [0, 9, 1], "SMOKYRS": [88, 88, 20]})
    columns = {name: {"label": name.lower()} for name in names}
    cohort = read_cohort(table.assign(NACCUDSD=1), map={"columns": columns})
    assert values(cohort, "SMOKYRS") == [0, None, 20]
    assert counts(cohort, "skipped") == {"skip codes": 1}


@pytest.mark.parametrize(
    "options", [{"target": "BPSYS"}, {"map": {"columns": {"BPSYS": {"role": "refused"}}}}]
)
def test_a_barred_variable_is_no_predictor_by_way_of_other_columns(options):
    cohort = read_cohort(frame(NEW), **options)
    assert cohort.codebook["BPSYS"].role == "refused"
    assert "BPSYS" in cohort.set_aside
