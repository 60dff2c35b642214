"""Cards that meet a table with other labels, another ill class or another unit of time."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.errors import InputError
from rulekit.report.sections.methods import methods_paragraphs
from rulekit.study.saved import saved_rules
from rulekit.study.steps.validation import same_question
from tests.study.test_template import filled, read_blank

VARIABLES = ["age", "frail", "carrier"]


def classes(illness, seed, labels=("NC", "AD")):
    table = illness.table(800, seed)
    return table[VARIABLES].assign(y=np.where(table["event"] == 1, labels[1], labels[0]))


def read(table):
    return rulekit.read_cohort(table, target="y")


@pytest.mark.parametrize(
    ("home", "away", "stray"),
    [
        (("No", "Yes"), ("No", "Yes"), "Y"),
        (("0", "1"), ("1", "2"), None),
        (("NC", "AD"), ("NC", "AD"), "demented"),
    ],
)
def test_a_label_that_may_be_a_class_misspelled_is_refused(illness, score, home, away, stray):
    other = classes(illness, 1, away)
    if stray:
        other.loc[other.index[other["y"] == away[1]][::2], "y"] = stray
    with pytest.raises(InputError, match="the model knows only"):
        score(read(classes(illness, 0, home)), read(other))


def test_a_stage_between_the_classes_is_left_out_and_counted(illness, score):
    other = classes(illness, 1)
    other.loc[:99, "y"] = "MCI"
    result = score(read(classes(illness, 0)), read(other))
    assert "100 people in another class were left out." in result.tasks[0].validation.notes
    assert "700 of 800 were included" in methods_paragraphs(result)[-1]


def test_a_stray_value_in_the_nearest_scan_stays_missing(illness):
    task, other = read(classes(illness, 0)).task(), read(classes(illness, 1))
    scans = other.visits[["age"]].astype(float)
    scans.iloc[:5] = 9000
    asked = same_question(task, replace(other, nearest=scans), rulekit.Settings(), VARIABLES)
    assert asked.X["age"].isna().sum() == 5


def test_a_cohort_with_one_class_is_too_few_to_judge(illness, tmp_path):
    table = classes(illness, 0)
    path = rulekit.RuleScoreClassifier().fit(table[VARIABLES], table["y"]).save(tmp_path / "c.json")
    well = read(classes(illness, 1).assign(y="NC"))
    result = rulekit.validate(rulekit.Settings(rules=path, jobs=1), external=well)
    assert result.tasks[0].card.verdict == "too few"


def test_a_compared_card_may_count_toward_the_other_class(illness, score, tmp_path):
    table, paths = classes(illness, 1), []
    for positive in ("AD", "NC"):
        (tmp_path / positive).mkdir()
        card = rulekit.RuleScoreClassifier(positive=positive).fit(table[VARIABLES], table["y"])
        paths.append(str(card.save(tmp_path / positive / "card.json")))
    *_, ill, well = score(read(classes(illness, 0)), compare=paths).tasks[0].card.models
    assert [ill.model, well.model] == paths  # and not "card" twice more
    assert well.internal.concordance.value == pytest.approx(ill.internal.concordance.value)
    assert well.internal.at(0).brier.value == pytest.approx(
        ill.internal.at(0).brier.value, abs=1e-3
    )


def over_time(illness, path, per_year=1):
    table = illness.table(800, 1)
    times = pd.DataFrame({"time": table["time"] * per_year, "event": table["event"]})
    return rulekit.RuleScoreSurvival().fit(table[VARIABLES], times).save(path)


def test_a_card_over_time_only_ranks_a_diagnosis(illness, score, tmp_path):
    path = over_time(illness, tmp_path / "severity.json")
    result = score(read(classes(illness, 0)), compare=[str(path)])
    other = result.tasks[0].card.models[-1].internal
    assert other.concordance.low > 0.5
    assert other.at(0).brier.value is None
    assert "CDR" not in " ".join(result.finding)


def test_a_card_fitted_on_days_is_not_read_as_years(illness, tmp_path):
    cohort = illness.cohort(100, 2)
    with pytest.raises(InputError, match="which are not years"):
        rulekit.predict(over_time(illness, tmp_path / "days.json", 365.25), cohort=cohort)
    notes = rulekit.predict(over_time(illness, tmp_path / "years.json"), cohort=cohort).notes
    assert "up to 8, are taken to be years" in notes[0]


@pytest.mark.parametrize(("where", "levels"), [("sex == 1", [1, 0]), ("sex = F", ["F", "M"])])
def test_a_clinics_sheet_keeps_the_tables_own_coding_of_who_is_eligible(
    illness, score, tmp_path, where, levels
):
    table = illness.table(1600, 0).assign(sex=levels * 800)
    result = score(illness.read(table), where=[where, "age >= 65"], keep=["age"], items=3)
    card = tmp_path / "card.json"
    card.write_text(saved_rules(result, result.tasks[0])["card"].to_json())
    answers = {"age": [70, 70], "frail": [1, 1], "carrier": [0, 0], "sex": levels}
    headings = read_blank(rulekit.template(card, tmp_path / "blank")[0])
    assert set(headings) == {*answers, "Patient", "Years followed", "Outcome"}
    settings = filled(card, tmp_path, {"Patient": ["woman", "man"], **answers})
    people = rulekit.predict(card, settings).people.set_index("person")
    assert people["withheld"].to_dict() == {"woman": False, "man": True}
