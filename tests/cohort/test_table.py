import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.cohort import KEY_COLUMNS
from rulekit.cohort.read import read_cohort
from rulekit.errors import InputError
from tests.tables.typed_files import assert_same, clinic, counts, shuffled, values, written

N = 60


def in_file_order(cohort, name):
    return cohort.visits[name].to_numpy()[np.argsort(cohort.people["row"].to_numpy())]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("id", [None, "who"])
def test_row_and_column_order_change_nothing(seed, id):
    table = clinic(seed=seed).drop(columns=["tau", "tiny"]).assign(who=np.arange(N) % 25)
    first, second = (read_cohort(shuffled(table, s), target="Class", id=id) for s in (8, 9))
    assert_same(first, second)
    assert len(first.visits) == N
    assert len(first.people) == (25 if id else N)
    assert first.visits["years"].isna().all()


def test_each_person_is_traced_to_their_row(tmp_path):
    table = clinic()
    np.testing.assert_equal(in_file_order(read_cohort(table, target="Class"), "tau"), table["tau"])
    cohort = read_cohort(written(tmp_path, "x,y\n9.5,a\n\n7.5,b\n"), target="y")
    assert cohort.people["row"].to_dict() == {"p1": 3, "p2": 1}


def test_kinds_are_inferred_and_variables_sorted():
    cohort = read_cohort(clinic().assign(Race=np.arange(N) % 3 + 1), target=" class")
    assert [(name, variable.kind) for name, variable in cohort.codebook.items()] == [
        ("Race", "nominal"),
        ("smoker", "binary"),
        ("stage", "ordinal"),
        ("tau", "continuous"),
        ("tiny", "continuous"),
        ("town", "nominal"),
    ]
    assert cohort.target == "Class"


def test_labels_are_kept_but_spelling_makes_no_classes():
    assert values(
        read_cohort(pd.DataFrame({"x": [1, 2], "y": [1.0, 4.0]}), target="y"), "diagnosis"
    ) == ["1", "4"]
    table = pd.DataFrame(
        {"x": [1, 2, 3, 4], "y": ["early MCI", "Early  mci ", "early MCI", "None"]}
    )
    cohort = read_cohort(table, target="y")
    assert values(cohort, "diagnosis") == ["early MCI"] * 3 + ["None"]
    assert counts(cohort, "case or spacing") == {"y": 1}


def test_identifiers_dates_and_text_are_not_variables():
    extra = {
        "Unnamed: 0": np.arange(N) * 3,
        "X": np.arange(N) * 2,
        "seq": np.arange(N) + 1,
        "PatientID": np.arange(N) * 7 + 1000,
        "code": [f"K{n}z" for n in range(N)],
        "seen": pd.date_range("2020-01-01", periods=N),
        "scanned": [20200101 + n % 20 for n in range(N)],
        "Comments": ["ok", "tired"] * (N // 2),
    }
    kept = {"age": np.arange(N) + 40, "amyloid": np.arange(N) / 7, "patient": np.arange(N) % 2}
    cohort = read_cohort(clinic().assign(**extra, **kept), target="Class")
    assert set(cohort.set_aside) == {*extra, "Class"}
    assert set(kept) <= set(cohort.codebook)
    asked = read_cohort(clinic().assign(**extra), target="Class", map={"columns": {"seq": {}}})
    assert asked.codebook["seq"].role == "predictor"


def test_a_repeating_identifier_groups_rows_unasked():
    table = clinic().assign(**{"Subject ID": [f"s{n // 2}" for n in range(N)], "STUDYID": "A"})
    cohort = read_cohort(table, target="Class")
    assert len(cohort.people) == 30
    assert counts(cohort, "used as the id") == {"Subject ID": 30}


def test_copies_of_the_target_become_optional_and_strong_markers_do_not():
    table = clinic()
    case = (table["Class"] == "case").to_numpy()
    noise = np.random.default_rng(1).random(N)
    copies = {
        "dx": np.where(case, "AD", "CN")[[1, *range(1, N)]],
        "onset": np.where(case, 60 + noise, np.nan),
        "risk": case + noise / 10,
    }
    cohort = read_cohort(table.assign(**copies, marker=case + noise), target="Class")
    assert {name for name, v in cohort.codebook.items() if v.role == "optional"} == set(copies)
    assert set(counts(cohort, "all but copies")) == set(copies)


@pytest.mark.parametrize(
    "name", [*KEY_COLUMNS, "p-tau (pg/mL)", "<b>x</b>", "=1+1", "Aβ42/40", "*", "^a.*$", "0", "a,b"]
)
def test_any_name_survives(tmp_path, name):
    table = clinic().rename(columns={"tau": name})
    cohort = read_cohort(written(tmp_path, table.to_csv(index=False)), target="Class")
    (variable,) = (v for v in cohort.codebook.values() if v.label.removesuffix(" (column)") == name)
    np.testing.assert_equal(in_file_order(cohort, variable.name), table[name].to_numpy())
    assert variable.name in cohort.task().X


def test_a_few_unreadable_cells_leave_a_column_numeric():
    cells = ["?", "inf", "-999", *map(str, np.arange(N - 3) / 7)]
    cohort = read_cohort(clinic().assign(x=cells), target="Class")
    assert cohort.codebook["x"].kind == "continuous"
    assert counts(cohort, "could not be read") == {"x": 2}
    assert counts(cohort, "-999 were made missing") == {"x": 1}


@pytest.mark.parametrize("form", ["({})", "{}%", "{} kg"])
def test_a_largely_unreadable_measurement_is_an_error(form):
    cells = [form.format(n / 4) if n % 3 else str(n / 4) for n in range(N)]
    with pytest.raises(InputError, match="'x', 40 of 60 values are not numbers"):
        read_cohort(clinic().assign(x=cells), target="Class")


def test_columns_with_nacc_names_and_codes_lose_their_missing_codes():
    table = pd.DataFrame({"BILLS": [0, 8, 9], "memory": [0, 0.5, 99], "SEX": [0, 0, 1]})
    cohort = read_cohort(table, unlabelled=True)
    assert values(cohort, "BILLS") == [0, None, None]
    assert values(cohort, "MEMORY") == [0, 0.5, None]
    assert values(cohort, "SEX") == [0, 0, 1]


def test_the_outcome_must_be_named_except_for_prediction():
    with pytest.raises(InputError, match="`target`"):
        read_cohort(clinic())
    with pytest.raises(InputError, match="Did you mean 'Class'"):
        read_cohort(clinic(), target="Clas")
    cohort = read_cohort(clinic().drop(columns="Class").head(1), target="Class", unlabelled=True)
    assert values(cohort, "diagnosis") == [None]
    assert len(cohort.codebook) == 5


@pytest.mark.parametrize(
    ("name", "target", "classes", "variables"),
    [
        ("ad_csf", "Class", {"Control": 242, "Impaired": 91}, 130),
        ("darwin", "class", {"H": 85, "P": 89}, 450),
        ("adrc_neuropsych", "group", {"D-": 45, "D0": 44, "D+": 29}, 14),
        ("ahepa_mmse", "Group", {"A": 36, "F": 23, "C": 29}, 3),
    ],
)
def test_open_tables(open_data, name, target, classes, variables):
    cohort = read_cohort(open_data / f"{name}.csv", target=target)
    assert cohort.visits["diagnosis"].value_counts().to_dict() == classes
    assert cohort.task().X.shape[1] == variables
    original = pd.read_csv(open_data / f"{name}.csv")
    for column in original.select_dtypes("number"):
        np.testing.assert_equal(in_file_order(cohort, column), original[column].to_numpy())


def test_one_person_to_predict_on_keeps_their_unknown_values():
    cohort = read_cohort(pd.DataFrame({"tau": [np.nan], "age": [70]}), unlabelled=True)
    assert values(cohort, "tau") == [None]


def test_a_scale_with_a_clean_cut_off_is_a_marker_and_not_a_copy():
    table = pd.DataFrame({"box": [0, 1, 2, 3] * 10})
    cohort = read_cohort(table.assign(ill=table["box"] >= 2), target="ill")
    assert cohort.codebook["box"].role == "predictor"


@pytest.mark.parametrize("n", [1, 9, 30])
def test_a_few_people_to_predict_on_keep_every_possible_predictor(n):
    table = pd.DataFrame({"town": [f"T{i}z" for i in range(n)], "falls": range(n), "blank": None})
    table = table.assign(coded=-99, PatientID=range(n), Comments="ok")
    cohort = read_cohort(table, map={"missing": [-99]}, unlabelled=True)
    assert list(cohort.codebook) == ["blank", "coded", "falls", "town"]
    assert sorted(values(cohort, "falls")) == list(range(n))


EVERYDAY = pd.DataFrame({"Happy": [1, 0], "Memory": [0, 3], "Weight": [61.2, 80.4], "y": [0, 1]})


@pytest.mark.parametrize("names", [("bills", "taxes"), ("Memory", "Orient")])
def test_naccs_own_items_are_known_with_no_missing_code_among_them(names):
    table = pd.DataFrame({names[0]: [0, 1], names[1]: [2, 3], "y": [0, 1]})
    assert set(read_cohort(table, target="y").codebook) == {name.upper() for name in names}


def test_everyday_names_do_not_give_a_table_naccs_units_and_reversed_answers():
    codebook = read_cohort(EVERYDAY, target="y").codebook
    assert [variable.label for variable in codebook.values()] == ["Happy", "Memory", "Weight"]
    assert codebook["Happy"].levels == {0: "0", 1: "1"}


@pytest.mark.parametrize(
    "table",
    [
        EVERYDAY.rename(columns=str.upper),
        EVERYDAY.assign(homehobb=1),
        EVERYDAY.assign(Happy=[1, 9]),
    ],
    ids=["capitals", "a name of its own", "a missing code"],
)
def test_everyday_names_are_naccs_beside_any_sign_of_it(table):
    assert read_cohort(table, target="y").codebook["HAPPY"].levels == {0: "yes", 1: "no"}


def with_column(name, cells):
    table = pd.DataFrame({name: cells, "Class": np.resize(["AD", "NC"], len(cells))})
    return read_cohort(table.assign(age=np.linspace(60, 90, len(cells))), target="Class")


@pytest.mark.parametrize(
    ("cell", "value"),
    [("<LOD", 200.5), ("BLQ", 200.5), (">ULOQ", 590.5), ("<120*", 120), (">1,700", 1700)],
)
def test_a_value_beyond_an_assays_limit_stays_extreme(cell, value):
    cohort = with_column("tau", [cell, *(str(200.5 + 10 * step) for step in range(40))])
    assert in_file_order(cohort, "tau")[0] == value


@pytest.mark.parametrize("code", [95, 97, 888.8, 996, 99999])
def test_a_code_far_beyond_a_scale_is_missing(code):
    cohort = with_column("recall", [code, *np.resize(np.arange(31), 60)])
    assert np.isnan(in_file_order(cohort, "recall")).tolist() == [True] + [False] * 60


@pytest.mark.parametrize("name", ["Biobank_No", "Labornummer", "Accession_Ref"])
def test_sample_numbers_with_gaps_are_set_aside_with_a_note(name):
    cohort = with_column(name, 1000 + np.random.default_rng(0).integers(1, 60, 300).cumsum())
    assert name in cohort.set_aside
    assert [note.subject for note in cohort.notes] == [name]


def test_a_scale_named_like_an_identifier_or_a_date_is_not_lost_in_silence():
    assert "Orient_Date" in with_column("Orient_Date", np.arange(90) % 3 // 2).codebook
    assert [note.subject for note in with_column("Odor_ID", np.arange(90) % 13).notes] == [
        "Odor_ID"
    ]


@pytest.mark.parametrize("section", [{}, {"nacc": "DEL"}])
def test_a_role_in_the_map_overrules_the_check_for_copies(section):
    table = pd.DataFrame({"x": [0, 1] * 20, "y": [0, 1] * 20})
    for role, expected in (({}, "optional"), ({"role": "predictor"}, "predictor")):
        cohort = read_cohort(table, target="y", map={"columns": {"x": section | role}})
        assert [variable.role for variable in cohort.codebook.values()] == [expected]


@pytest.mark.parametrize(
    "section", [{}, {"label": "Bills"}, {"role": "optional"}, {"missing": [7]}]
)
def test_a_section_for_one_of_naccs_items_keeps_its_missing_codes(section):
    table = pd.DataFrame({"BILLS": [0, 8, 9], "TAXES": [0, 1, 2], "y": [0, 1, 1]})
    cohort = read_cohort(table, target="y", map={"columns": {"BILLS": section}})
    assert values(cohort, "BILLS") == [0, None, None]


@pytest.mark.parametrize("section", [{"label": "Weight (kg)"}, {"kind": "continuous"}])
def test_a_section_can_say_that_a_namesake_is_not_naccs(section):
    table = pd.DataFrame({"BILLS": 0, "TAXES": 0, "Weight": [45, 60, 70], "y": [0, 1, 1]})
    cohort = read_cohort(table, target="y", map={"columns": {"Weight": section}})
    assert values(cohort, "Weight") == [45, 60, 70]
