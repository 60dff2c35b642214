import tomllib
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from xlsxwriter import Workbook

import rulekit
from rulekit.errors import InputError
from rulekit.rules.card import ScoreCard
from rulekit.rules.links import Incidence
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.saved import SavedRules, load_rules
from rulekit.study.saved import saved_rules
from rulekit.study.settings import Settings
from rulekit.study.template import template
from tests.study.test_predict import RELEASED, clinic, count_model


def read_blank(sheet):
    """Return each heading with its drop-down answers, as someone who opens the sheet sees them."""
    with ZipFile(sheet) as book:
        texts, cells = (
            ElementTree.fromstring(book.read(f"xl/{part}.xml"))
            for part in ("sharedStrings", "worksheets/sheet1")
        )
    assert not cells.findall(".//{*}f")
    lists = {
        ord(check.get("sqref")[0]) - ord("A"): check.findtext("{*}formula1").strip('"').split(",")
        for check in cells.findall(".//{*}dataValidation[@type='list']")
    }
    return {text.text: lists.get(n) for n, text in enumerate(texts.findall(".//{*}t"))}


def filled(file, folder, columns):
    sheet, its_map = template(file, folder)
    blank = read_blank(sheet)
    assert set(columns) <= set(blank)
    with Workbook(sheet, {"strings_to_formulas": False}) as book:
        page = book.add_worksheet()
        for place, (heading, answers) in enumerate(blank.items()):
            cells = [None if pd.isna(x) else x for x in pd.Series(columns.get(heading, []))]
            assert not answers or {str(x) for x in cells if x is not None} <= set(answers)
            page.write_column(0, place, [heading, *cells])
    return Settings(data=sheet, map=its_map)


@pytest.fixture(params=[False, True], ids=["real", "synthetic"])
def card(request, tmp_path):
    steps = {Condition("NACCMMSE", "<", 24): 2, Condition("BILLS", ">=", 2): 1}
    model = ScoreCard.of(
        {Rule((step,), "progressed"): points for step, points in steps.items()},
        Incidence((0.0, 10.0), (0.0, 0.1), 0.5),
        pd.DataFrame({"NACCMMSE": [20, 28], "BILLS": [0, 3]}),
        horizon=3,
    )
    about = {"subset": "mci_progression", "horizon": 3, "event": "dementia", "competing": "death"}
    codebook = load_rules("mmse").codebook | load_rules("bdsi").codebook
    file = tmp_path / "card.json"
    file.write_text(SavedRules(model, codebook, "people with MCI", request.param, about).to_json())
    return file


def test_one_patient_with_no_follow_up_is_scored_from_words_and_the_newer_test(card, tmp_path):
    moca = load_rules("moca").codebook["NACCMOCA"].label
    settings = filled(
        card, tmp_path, {"Patient": ["007"], moca: [17], "Paying bills": ["needs help"]}
    )
    (patient,) = rulekit.predict(card, settings).people.to_dict("records")
    assert (patient["person"], patient["points"]) == ("007", 3)
    assert patient["risk_3y"] == pytest.approx(1 - 0.97 ** np.exp(1.5))


def typed(card, folder, columns):
    """Predict from a sheet that was typed without its lists of answers."""
    table = pd.DataFrame({"Patient": ["007"]} | columns)
    cohort = rulekit.read_cohort(table, map=template(card, folder)[1], unlabelled=True)
    return rulekit.predict(card, cohort=cohort)


def test_a_retyped_heading_is_named_though_a_substitute_covers_for_it(card, tmp_path):
    moca = load_rules("moca").codebook["NACCMOCA"].label
    result = typed(card, tmp_path, {"MMSE": [29], moca: [17], "Paying bills": ["normal"]})
    assert [(note.count, note.text) for note in result.data.notes if note.subject == "map"] == [
        (2, "columns that it lists are not in these data: 'MMSE (0-30)', 'Age (years)'")
    ]


def test_a_full_stop_after_an_answers_words_is_ignored(card, tmp_path):
    result = typed(card, tmp_path, {"MMSE (0-30)": [29], "Paying bills": ["Needs help."]})
    assert result.people["points"].tolist() == [1]


@pytest.mark.parametrize("mmse", [None, 29])
def test_an_explanation_says_if_this_patients_score_was_converted(card, mmse, tmp_path):
    moca = load_rules("moca").codebook["NACCMOCA"].label
    columns = {"Patient": ["a", "b"], "MMSE (0-30)": [mmse, None], moca: [17, 17]}
    settings = filled(card, tmp_path, columns).model_copy(update={"rules": card})
    said = [x for x in rulekit.explain_person("a", settings).sentences if "converted" in x]
    assert said == ([] if mmse else [f"MMSE (0-30) was converted from {moca}."])


def test_a_filled_sheet_validates_and_recalibrates_a_card_with_no_edit(card, tmp_path):
    rng, n = np.random.default_rng(0), 600
    mmse, needs_help = rng.integers(18, 31, n), rng.random(n) < 0.3
    onset = rng.exponential(10 / np.exp(0.5 * (2 * (mmse < 24) + needs_help)))
    ends = np.column_stack([np.full(n, 6), onset, rng.exponential(30, n)])
    columns = {
        "Patient": [f"P{number}" for number in range(n)],
        "MMSE (0-30)": mmse,
        "Paying bills": np.where(needs_help, "needs help", "normal"),
        "Age (years)": rng.integers(60, 90, n),
        "Years followed": ends.min(axis=1).round(2),
        "Outcome": np.array(["neither so far", "dementia", "death"])[ends.argmin(axis=1)],
    }
    settings = filled(card, tmp_path, columns)
    result = rulekit.validate(settings.model_copy(update={"rules": card, "recalibrate": True}))
    asked = result.tasks[0].task
    assert (asked.title, asked.event) == ("Dementia within 3 years", "dementia")
    assert asked.population.endswith("people with MCI")
    updated = tmp_path / "updated.json"
    updated.write_text(saved_rules(result, result.tasks[0])["card"].to_json())
    assert load_rules(updated).population == "people with MCI"
    assert load_rules(updated).about["subset"] == "mci_progression"
    observed = np.mean((ends.argmin(axis=1) == 1) & (onset <= 3))
    before, after = (rulekit.predict(x, settings).people["risk_3y"].mean() for x in (card, updated))
    assert before < observed / 3
    assert after == pytest.approx(observed, abs=0.02)


def test_a_plain_tables_model_is_applied_and_validated_from_its_sheet(tmp_path):
    file, people = RELEASED / "sirus.json", clinic()
    columns = people.rename(columns={"id": "Patient", "Class": "Outcome"}).to_dict("series")
    settings = filled(file, tmp_path, columns)
    expected = load_rules(file).model.predict_proba(people)[:, 0]
    np.testing.assert_allclose(rulekit.predict(file, settings).people["risk_AD"], expected)
    study = rulekit.validate(settings.model_copy(update={"rules": file})).tasks[0]
    assert study.rules[0].external.covered == (people["falls"] == 0).sum()


def test_the_sheet_takes_a_count_higher_than_any_in_training(tmp_path):
    file = count_model(tmp_path)
    settings = filled(file, tmp_path, {"Patient": ["a", "b"], "falls": [0, 5]})
    assert rulekit.predict(file, settings).people["prediction"].tolist() == [False, True]


def test_the_sheet_asks_whom_a_score_is_for(tmp_path):
    blank = read_blank(template("mmse-27", tmp_path)[0])
    assert "Education (years)" in blank
    assert blank["Diagnosis"] == ["normal", "MCI", "AD", "other dementia"]


def test_any_name_stays_text_in_the_sheet_and_the_map(tmp_path):
    name, people = '=HYPERLINK("a.b") Aβ', clinic()
    X = people[["tau"]].set_axis([name], axis=1)
    file = rulekit.SirusClassifier(n_trees=100).fit(X, people["Class"]).save(tmp_path / "m.json")
    sheet, its_map = template(file, tmp_path)
    assert name in read_blank(sheet)
    assert name in tomllib.loads(its_map.read_text(encoding="utf-8"))["columns"]


def test_a_sheet_that_may_be_filled_in_is_never_replaced(tmp_path):
    sheet, _ = template("faq", tmp_path)
    sheet.write_bytes(b"a month of typing")
    with pytest.raises(InputError, match="exists"):
        template("faq", tmp_path)
    assert sheet.read_bytes() == b"a month of typing"
