import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.errors import InputError
from rulekit.rules.card import ScoreCard
from rulekit.rules.links import Incidence
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.saved import SavedRules, load_rules
from rulekit.study.applying import HAS_EVENT, ONLY_A_RANGE, OUTSIDE, TOO_MUCH_MISSING
from rulekit.study.predict import predict
from rulekit.study.settings import Settings
from rulekit.study.steps.validation import same_question

RELEASED = Path(__file__).parents[1] / "rules" / "version_1"


def clinic(n=300, seed=0):
    """People like those whom the first release's models in ``RELEASED`` were learned on."""
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.5
    return pd.DataFrame(
        {
            "id": [f"P{number:03}" for number in range(n)],
            "tau": np.exp(rng.normal(5.6 + 0.4 * ill, 0.35)).round(1),
            "mmse": np.minimum(rng.normal(27 - 3 * ill, 2).round(), 30),
            "bills": rng.binomial(3, 0.2 + 0.4 * ill),
            "falls": rng.binomial(1, 0.25 + 0.4 * ill),
            "lives": np.where(
                rng.random(n) < 0.2 + 0.4 * ill, "Care home", rng.choice(["Alone", "Family"], n)
            ),
            "Class": np.where(ill, "AD", "Control"),
        }
    )


@pytest.fixture(scope="module", params=["version 1", "version 2"])
def model(request, tmp_path_factory):
    if request.param == "version 1":
        return RELEASED / "sirus.json"
    people = clinic(600, seed=1)
    sirus = rulekit.SirusClassifier(n_trees=2000).fit(people.iloc[:, 1:-1], people["Class"])
    assert len(sirus.model_.variables) == 5
    return sirus.save(tmp_path_factory.mktemp("model") / "sirus.json")


def predicted(file, people, settings=None, **options):
    cohort = rulekit.read_cohort(people.drop(columns="Class", errors="ignore"), unlabelled=True)
    return predict(file, settings, cohort, **options)


def counted(result):
    return {note.subject: note.count for note in result.data.notes if "model knows" in note.text}


@pytest.mark.parametrize("n", [1, 5, 300])
def test_clean_data_give_the_models_own_risks_whatever_the_case(model, n):
    people = clinic()[:n]
    expected = load_rules(model).model.predict_proba(people)[:, 0]
    result = predicted(
        model, people.assign(lives=people["lives"].str.upper()).rename(columns=str.title)
    )
    np.testing.assert_allclose(result.people["risk_AD"], expected)
    assert counted(result) == {}


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("tau", lambda x: x / 1000, "other units"),
        ("tau", lambda x: x / 10, "other units"),
        ("tau", lambda x: x / 3, "other units"),
        ("tau", lambda x: x * 4.5, "other units"),
        ("tau", lambda x: x * 1000, "other units"),
        ("tau", lambda x: (x - x.mean()) / x.std(), "other units"),
        ("mmse", lambda x: x / 30, "other units"),
        ("bills", lambda x: x + 1, "holds 1, 2, 3, 4"),
        ("bills", lambda x: x * 2, "holds 0, 2, 4, 6"),
        ("falls", lambda x: x + 1, "holds .*2"),
        ("lives", lambda x: x.replace("Care home", "Nursing home"), "no level Care home"),
    ],
)
def test_other_units_and_codes_are_refused(model, name, change, message):
    people = clinic()
    with pytest.raises(InputError, match=f"{name} .*{message}"):
        predicted(model, people.assign(**{name: change(people[name])}))


def test_one_patient_in_other_units_is_refused(model):
    with pytest.raises(InputError, match=r"tau .*other units"):
        predicted(model, clinic()[:1].assign(tau=0.41))


def test_a_sicker_clinic_is_not_taken_for_other_units(model):
    assert counted(predicted(model, clinic().query("Class == 'AD'"))) == {}


@pytest.mark.parametrize(("name", "strays"), [("bills", [8, 9]), ("lives", ["Nursing home"] * 2)])
def test_stray_codes_and_levels_count_as_blanks(model, name, strays):
    people, blanked = clinic(), clinic()
    people.loc[:19, name] = strays * 10
    blanked[name] = blanked[name].mask(blanked.index < 20)
    result = predicted(model, people)
    pd.testing.assert_series_equal(
        result.people["risk_AD"], predicted(model, blanked).people["risk_AD"]
    )
    assert counted(result) == {name: 20}


def test_a_value_far_beyond_the_saved_range_counts_as_a_blank(tmp_path):
    people = clinic()
    file = (
        rulekit.SirusClassifier(n_trees=1000)
        .fit(people[["mmse"]], people["Class"])
        .save(tmp_path / "m.json")
    )
    people.loc[:2, "mmse"] = [250, -4, 3]
    assert predicted(file, people).people["withheld"][:4].tolist() == [True, True, False, False]


def test_a_few_rows_in_other_units_count_as_blanks(tmp_path):
    people = clinic(80)
    sirus = rulekit.SirusClassifier(n_trees=200).fit(people[["tau"]], people["Class"])
    people.loc[:3, "tau"] *= [1000, 1000, 0.001, 0.001]
    assert counted(predicted(sirus.save(tmp_path / "m.json"), people)) == {"tau": 4}


def test_rows_a_thousandth_of_a_cut_count_as_blanks_where_no_range_was_saved():
    people = clinic()
    people.loc[:39, "tau"] /= 1000
    assert counted(predicted(RELEASED / "sirus.json", people)) == {"tau": 40}


@pytest.mark.parametrize(("factor", "said"), [(1, 0), (1.1, 0), (0.6, 1), (1.6, 1)])
def test_a_shift_too_small_to_refuse_is_said(factor, said, tmp_path):
    trained, people = clinic(600, seed=1), clinic()
    sirus = rulekit.SirusClassifier(n_trees=100).fit(trained[["tau"]], trained["Class"])
    result = predicted(sirus.save(tmp_path / "m.json"), people.assign(tau=people["tau"] * factor))
    assert sum("check the units" in note.text for note in result.data.notes) == said


def count_model(folder):
    """Falls in a year, of which few had three and nobody more."""
    falls = pd.DataFrame({"falls": np.repeat([0, 1, 2, 3], [200, 70, 26, 4])})
    sirus = rulekit.SirusClassifier(n_trees=100).fit(falls, falls["falls"] > 0)
    return sirus.save(folder / "m.json")


def test_a_count_may_run_higher_than_in_training_but_not_to_a_missing_code(tmp_path):
    people = predicted(count_model(tmp_path), pd.DataFrame({"falls": [3, 4, 6, 9]})).people
    assert people["withheld"].tolist() == [False, False, False, True]
    assert people["risk_True"].nunique() == 1


@pytest.mark.parametrize("shift", [0, 1])
def test_a_count_without_a_zero_is_shifted_only_if_zero_was_common(shift, tmp_path):
    counts = pd.DataFrame({"falls": np.repeat(range(5), [1 + 40 * shift, 40, 30, 20, 2])})
    sirus = rulekit.SirusClassifier(n_trees=100).fit(counts, counts["falls"] > 1)
    file, later = sirus.save(tmp_path / "m.json"), pd.DataFrame({"falls": [*[1, 2, 3] * 12, 5]})
    if shift:
        with pytest.raises(InputError, match="holds 1, 2, 3, 5, but held 0"):
            predicted(file, later)
    else:
        risks = predicted(file, later).people["risk_True"]
        np.testing.assert_allclose(risks, sirus.predict_proba(later)[:, 1])


def test_a_first_grade_that_training_lacked_is_kept(tmp_path):
    people = clinic()
    sirus = rulekit.SirusClassifier(n_trees=100).fit(people[["falls"]] + 2, people["Class"])
    file, grades = sirus.save(tmp_path / "m.json"), pd.DataFrame({"falls": [1, 2, 3]})
    expected = sirus.predict_proba(grades)[:, 0]
    np.testing.assert_allclose(predicted(file, grades).people["risk_AD"], expected)
    with pytest.raises(InputError, match="holds 1, 2, but held 2, 3"):
        predicted(file, grades[:2])


def test_a_variable_may_be_called_self(tmp_path):
    people = clinic().rename(columns={"bills": "self"})
    sirus = rulekit.SirusClassifier(n_trees=100).fit(people[["self"]], people["Class"])
    risks = predicted(sirus.save(tmp_path / "m.json"), people).people["risk_AD"]
    np.testing.assert_allclose(risks, sirus.predict_proba(people[["self"]])[:, 0])


def test_rare_text_is_pooled_in_a_variable_called_self():
    people = clinic()
    people["self"] = ["odd", *["good"] * 149, *["poor"] * 150]
    answers = rulekit.read_cohort(people, target="Class").task().X["self"]
    assert answers.value_counts().to_dict() == {"poor": 150, "good": 149, "(rare answers)": 1}


def test_an_absent_variable_names_what_can_still_be_done(model):
    with pytest.raises(InputError, match=r"not hold tau \(rules? \d.*empty column.*without='tau'"):
        predicted(model, clinic().drop(columns="tau"))
    assert predicted(model, clinic().assign(tau=np.nan)).withheld == 0


def test_a_file_that_does_not_describe_its_variables_is_refused(tmp_path):
    file = tmp_path / "edited.json"
    file.write_text(
        json.dumps(json.loads((RELEASED / "sirus.json").read_text()) | {"variables": []})
    )
    with pytest.raises(InputError, match="does not describe"):
        predicted(file, clinic())


def test_several_rows_with_no_clock_have_no_last_visit():
    people = clinic(6).assign(id=list("BABABA"))
    cohort = rulekit.read_cohort(people.drop(columns="Class"), id="id", unlabelled=True)
    with pytest.raises(InputError, match="nothing says which is the last"):
        predict(RELEASED / "sirus.json", None, cohort, visits="last")
    rows = predict(RELEASED / "sirus.json", None, cohort, visits="all").people
    assert rows["row"].tolist() == [1, 2, 3, 4, 5, 6]
    expected = load_rules(RELEASED / "sirus.json").model.predict_proba(people)[:, 0]
    np.testing.assert_allclose(rows["risk_AD"], expected)


def test_a_comparison_of_future_groups_gives_no_risk():
    with pytest.raises(InputError, match=r"no patient's risk.*nc_progression"):
        predict(RELEASED / "groups.json")


@pytest.fixture
def card(tmp_path):
    """MMSE under 24 and age from 75 each double the hazard, and hold in half of training."""
    steps = [Condition("NACCMMSE", "<", 24), Condition("NACCAGE", ">=", 75)]
    model = ScoreCard.of(
        {Rule((step,), "progressed"): 1 for step in steps},
        Incidence((0.0, 1.0, 3.0, 4.0), (0.0, 0.1, 0.2, 0.5), np.log(2)),
        pd.DataFrame({"NACCMMSE": [20, 28], "NACCAGE": [70, 80]}),
    )
    codebook = load_rules("mmse").codebook | load_rules("bdsi").codebook
    about = {"subset": "mci_progression", "horizon": 3, "where": ["age < 90"]}
    file = tmp_path / "card.json"
    file.write_text(SavedRules(replace(model, horizon=3), codebook, "x", False, about).to_json())
    return file


def visits(*rows):
    columns = ["id", "years", "dx", "age", "mmse", "moca"]
    its_map = {
        "person": "id",
        "time": {"column": "years", "unit": "years"},
        "diagnosis": {"column": "dx", "NC": ["NC"], "MCI": ["MCI"], "AD": ["AD"]},
        "columns": {
            "age": {"nacc": "NACCAGE"},
            "mmse": {"nacc": "NACCMMSE"},
            "moca": {"nacc": "NACCMOCA"},
        },
    }
    return rulekit.read_cohort(pd.DataFrame(rows, columns=columns), map=its_map, unlabelled=True)


def test_a_card_gives_its_total_and_the_risk_by_year_with_a_range_for_blanks(card):
    cohort = visits(("A", 0, "MCI", 80, 20, None), ("B", 0, "MCI", 70, None, None))
    result = predict(card, Settings(horizon=4), cohort)
    first, second = result.people.to_dict("records")
    assert result.years == (1, 3, 4)
    assert (first["points"], first["risk_3y"]) == (2, pytest.approx(1 - 0.8**4))
    assert (second["points_low"], second["points"], second["points_high"]) == (0, 0.5, 1)
    assert [second[f"risk_4y{end}"] for end in ("_low", "_high")] == pytest.approx([0.5, 0.75])
    with pytest.raises(InputError, match="from 0 to 4"):
        predict(card, Settings(horizon=5), cohort)


def test_the_moca_stands_in_for_an_mmse_that_was_not_done(card):
    cohort = visits(
        ("A", 0, "MCI", 70, None, 17), ("B", 0, "MCI", 70, None, 18), ("C", 0, "MCI", 70, 29, 10)
    )
    result = predict(card, None, cohort)
    assert result.people["points"].tolist() == [1, 0, 0]
    assert result.rules[0].text.startswith("MMSE 23 or less, or MoCA")
    assert result.rules[0].text.endswith(" 17 or less")
    assert [note.count for note in result.data.notes if "converted" in note.text] == [2]
    assert predict(card, Settings(harmonise=False), cohort).people["points"].tolist() == [
        0.5,
        0.5,
        0,
    ]


def test_nobody_with_the_event_or_outside_the_population_gets_a_risk(card):
    cohort = visits(
        ("A", 0, "NC", 70, 29, None),
        ("A", 1, "MCI", 71, 25, None),
        ("A", 2, "AD", 72, 20, None),
        ("A", 3, "MCI", 73, 25, None),
        ("B", 0, "MCI", 95, 25, None),
        ("C", 0, None, 70, 25, None),
    )
    result = predict(card, None, cohort, visits="all")
    assert result.people["reason"].fillna("").tolist() == [
        OUTSIDE,
        "",
        HAS_EVENT,
        HAS_EVENT,
        OUTSIDE,
        "",
    ]
    assert result.people["risk_3y"].isna().equals(result.people["withheld"])
    assert "No diagnosis is recorded for 1 of 6" in result.notes[0]


def test_a_typed_card_gives_a_range_of_risk_for_a_blank_item(tmp_path):
    items = "".join(f"[[item]]\nvariable = '{x}'\ncuts = [1]\npoints = [0, 1]\n" for x in "ab")
    risks = "".join(f"[[risk]]\npoints = [{n}, {n}]\nrisk = 0.{n + 1}\n" for n in range(3))
    (file := tmp_path / "card.toml").write_text(items + risks)
    answers = pd.DataFrame({"a": [1, 1, None], "b": [0, None, None], "c": [1, 2, 3]})
    people = predicted(file, answers).people
    np.testing.assert_allclose(
        people[["risk_progressed", "risk_progressed_low", "risk_progressed_high"]],
        [[0.2, 0.2, 0.2], [np.nan, 0.2, 0.3], [np.nan] * 3],
    )
    assert people["reason"][1:].tolist() == [ONLY_A_RANGE, TOO_MUCH_MISSING]


def scores(name, **columns):
    cohort = rulekit.read_cohort(
        pd.DataFrame(columns), map={"columns": {x: {"nacc": x} for x in columns}}, unlabelled=True
    )
    return predict(name, None, cohort).people


@pytest.mark.parametrize(
    ("name", "variable", "values", "points"),
    [
        ("faq", "FAQTOTAL", [0, 5, 6, 30], [0, 0, 1, 1]),
        ("cdr", "CDRSUM", [0, 0.5, 4, 4.5, 9, 9.5, 15.5, 16], [0, 1, 1, 2, 2, 3, 3, 4]),
        ("moca", "NACCMOCA", [25, 26], [1, 0]),
        ("moca-25", "NACCMOCA", [24, 25], [1, 0]),
        ("moca-24", "NACCMOCA", [23, 24], [1, 0]),
        ("moca-17", "NACCMOCA", [16, 17], [1, 0]),
        ("mmse", "NACCMMSE", [23, 24], [1, 0]),
        ("mmse", "NACCMOCA", [17, 18], [1, 0]),
        ("mmse-27", "NACCMOCA", [20, 21], [1, 0]),
    ],
)
def test_a_published_cut_falls_where_its_source_puts_it(name, variable, values, points):
    assert scores(name, **{variable: values})["points"].tolist() == points


def test_the_higher_mmse_cut_is_for_the_well_educated_alone():
    people = scores("mmse-27", NACCMMSE=[26, 27, 26], EDUC=[16, 16, 15])
    assert people["points"].fillna(-1).tolist() == [1, 0, -1]


def test_the_screening_indicator_adds_up_as_worked_by_hand():
    people = scores(
        "bdsi",
        NACCAGE=[65, 79, 72, 80, 64, 70],
        EDUC=[12, 11, 8, 12, 12, 12],
        NACCBMI=[18.5, 18.4, 25, 25, 25, None],
        DIABETES=[0, 1, 2, 0, 0, 0],
        CBSTROKE=[0, 2, 0, 0, 0, 0],
        BILLS=[1, 2, 0, 0, 0, 0],
        NACCGDS=[4, 5, 9, 0, 0, 0],
    )
    assert people["points"][:3].tolist() == [0, 56, 7 + 9 + 3 + 6]
    assert people["reason"][3:].tolist() == [OUTSIDE, OUTSIDE, ONLY_A_RANGE]
    assert people.loc[5, ["points_low", "points_high"]].tolist() == [5, 13]


def test_the_screening_indicator_less_diabetes_runs_on_adni():
    cohort = rulekit.synthetic_cohort("adni", people=200)
    scored = predict("bdsi-adni", None, cohort).people.set_index("person")["points"].dropna()
    first = cohort.visits.drop_duplicates("person").set_index("person").loc[scored.index]
    by_hand = first.eval(
        "NACCAGE // 1 - 65 + 9 * (EDUC < 12) + 8 * (NACCBMI < 18.5) + 6 * HMSTROKE"
        " + 10 * (BILLS >= 2) + 6 * (NACCGDS >= 5)"
    )
    assert len(scored) > 20
    assert scored.tolist() == by_hand.tolist()


def test_people_are_known_by_the_tables_own_identifier(model):
    table = clinic().drop(columns="id").assign(PatientID=np.roll(np.arange(1, 301), 67))
    cohort = rulekit.read_cohort(table, unlabelled=True)
    people = predict(model, cohort=cohort).to_frame()
    assert people["person"].tolist() == table["PatientID"].astype(str).tolist()
    explained = rulekit.explain_person(104, Settings(rules=model), cohort)
    assert not explained.by_row
    assert explained.risks["AD"] == people.set_index("person").at["104", "risk_AD"]


def test_a_row_number_is_called_one(model):
    cohort = rulekit.read_cohort(clinic(), unlabelled=True)
    by_row, by_name = (
        rulekit.explain_person(who, Settings(rules=model), cohort) for who in (5, "P004")
    )
    assert (by_row.by_row, by_name.by_row) == (True, False)
    assert by_row.risks == by_name.risks


@pytest.mark.parametrize("n", [1, 9, 10])
def test_a_prediction_for_under_ten_people_is_all_private(model, n, tmp_path):
    cohort = rulekit.read_cohort(clinic()[:n], unlabelled=True)
    rulekit.save_result(predict(model, cohort=cohort), tmp_path)
    assert len(list(tmp_path.glob("*.json"))) == (n >= 10)
    assert len(list(tmp_path.glob("private/*.json"))) == (n < 10)
    assert len(list(tmp_path.glob("private/*.csv"))) == 1


def test_no_made_up_name_can_pass_for_a_patients(model):
    table = clinic().assign(MRN=np.arange(300) * 7 + 500_000)  # two identifiers, so neither is used
    people = predict(model, cohort=rulekit.read_cohort(table, unlabelled=True)).to_frame()
    assert people["person"].tolist() == [f"row {row}" for row in range(1, 301)]


def test_a_level_under_another_name_is_refused_in_an_external_cohort():
    ours, theirs = (clinic(400, seed).drop(columns="id") for seed in (1, 2))
    theirs["lives"] = theirs["lives"].replace("Care home", "Nursing home")
    cohorts = (rulekit.read_cohort(table, target="Class") for table in (ours, theirs))
    with pytest.raises(InputError, match="lives has no level Care home here"):
        rulekit.score(Settings(repeats=1, jobs=1), *cohorts)


@pytest.mark.parametrize("n_demented", [0, 400])
def test_decline_and_other_diagnoses_are_not_taken_for_other_units(n_demented, tmp_path):
    rng, n = np.random.default_rng(0), 200 + n_demented
    rows = pd.DataFrame({"who": np.repeat(range(n), 7), "t": np.tile(range(7), n)})
    start = rng.uniform(1, 2, n).round(2)[rows["who"]]
    is_ill = (rows["who"] >= 200) | (rows["t"] >= rng.integers(1, 5, n)[rows["who"]] + 3 / start)
    rows = rows.assign(boxes=start + rows["t"] + 5 * is_ill, dx=np.where(is_ill, "AD", "MCI"))
    its_map = {
        "person": "who",
        "time": {"column": "t", "unit": "years"},
        "diagnosis": {"column": "dx", "MCI": ["MCI"], "AD": ["AD"]},
    }
    cohort = rulekit.read_cohort(rows, map=its_map)
    rulekit.save_result(rulekit.score(Settings(keep=["boxes"], repeats=1), cohort), tmp_path)
    (file,) = tmp_path.glob("*/card.json")
    result = predict(file, cohort=cohort)
    assert result.n - result.withheld == 200
    assert not any("check the units" in note.text for note in result.data.notes)
    with_mci = rulekit.read_cohort(rows.query("who < 200").eval("who = who + 1000"), map=its_map)
    settings = Settings(subset="mci_progression")
    asked = same_question(with_mci.task("mci_progression"), cohort, settings, ["boxes"])
    assert len(asked.follow_up.X) == 200
    with pytest.raises(InputError, match="other units"):
        predict(file, cohort=rulekit.read_cohort(rows.eval("boxes = 10 * boxes"), map=its_map))
