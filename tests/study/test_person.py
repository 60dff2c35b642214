import re
from dataclasses import replace

import numpy as np
import pytest

from rulekit.cohort.synthetic.demo import synthetic_cohort
from rulekit.errors import InputError
from rulekit.explain.packages import package_lime
from rulekit.report.terminal import show
from rulekit.rules.saved import SavedRules
from rulekit.rules.score.survival import RuleScoreSurvival
from rulekit.study.config import load_settings
from rulekit.study.person import explain_person
from rulekit.study.predict import predict
from rulekit.study.subject import subject_of

QUICK = {
    "predictors": ["cdr", "faq", "age"],
    "selection": {"method": "none"},
    "rf": {"n_trees": 10},
    "sirus": {"n_trees": 200},
    "methods": ["sirus", "score"],
    "jobs": 1,
}


@pytest.fixture(scope="module")
def cohort():
    return synthetic_cohort("nacc", people=900)


def first_with(cohort, diagnosis):
    first = cohort.visits.drop_duplicates("person")
    return first["person"][first["diagnosis"] == diagnosis].iloc[0]


def test_every_account_adds_up_and_lime_is_the_packages(cohort):
    person, settings = first_with(cohort, "AD"), load_settings(**QUICK)
    explained = explain_person(person, settings, cohort)
    assert (explained.task.subset, explained.prediction, explained.outcome) == ("nc_ad", "AD", "AD")
    drawn = explained.to_shap()
    assert drawn.base_values + drawn.values.sum() == pytest.approx(explained.risks["AD"])
    sirus, card = explained.rule_models
    added = sum(rule.adds["AD"] for rule in sirus.rules)
    assert sirus.base["AD"] + added == pytest.approx(sirus.risks["AD"])
    assert sum(item.points or 0 for item in card.items) <= card.total <= card.points[1]
    assert all(table.private for table in explained.tables())

    subject = subject_of(cohort, settings, person)
    lime = package_lime(subject.pipeline, subject.row, subject.background).to_frame("AD").iloc[0]
    assert {row.variable: row.lime for row in explained.contributions} == lime.to_dict()


@pytest.mark.parametrize(
    ("diagnosis", "options", "message"),
    [
        ("AD", {"subset": "mci_progression"}, "not among people"),
        ("AD", {"subset": "nc_mci_ad", "horizon": 2}, "not among people"),
        ("AD", {"where": "MEMORY == 0", "horizon": 2}, "wider `where`"),
        ("AD", {"subset": "nc_ad", "horizon": 4}, "already has dementia"),
    ],
)
def test_no_prediction_is_given_that_does_not_hold_for_the_person(
    cohort, diagnosis, options, message
):
    with pytest.raises(InputError, match=message):
        explain_person(first_with(cohort, diagnosis), load_settings(**QUICK, **options), cohort)


def test_two_groups_at_a_horizon_are_compared_and_give_no_risk(cohort):
    task = cohort.task("nc_ad", horizon=2)
    settings = load_settings(**QUICK, subset="nc_ad", horizon=2)
    explained = explain_person(task.y.index[task.y == "NC"][0], settings, cohort)
    assert "more like the NC group" in explained.summary[0]
    assert [model.risks for model in (explained, *explained.rule_models)] == [None] * 3
    notes = [note for table in explained.tables() for note in table.notes]
    said = " ".join([*explained.summary, *explained.sentences, *notes])
    assert re.findall(r"(?:no patient's )?risk|probabilit|\d% for", said) == ["no patient's risk"]


@pytest.mark.parametrize(
    ("options", "opening"),
    [({"subset": "mci_ad"}, "is recorded as NC"), ({"where": "NACCAGE > 60"}, "is not known to")],
)
def test_someone_whom_a_diagnosis_is_not_about_is_told_so_first(cohort, options, opening):
    youngest = cohort.visits.drop_duplicates("person").sort_values("NACCAGE")
    person = youngest["person"][youngest["diagnosis"] == "NC"].iloc[0]
    explained = explain_person(person, load_settings(**QUICK, **options), cohort)
    assert explained.summary[0].startswith(f"This person {opening}")
    assert [model.risks for model in (explained, *explained.rule_models)] == [None] * 3
    assert "%" not in " ".join((*explained.summary, *explained.sentences))


def test_rules_come_strongest_first_and_the_terminal_fits_a_screen(cohort, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    settings = load_settings(**QUICK | {"methods": ["car", "sirus"]})
    explained = explain_person(first_with(cohort, "MCI"), settings, cohort)
    assert explained.task.subset == "nc_mci_ad"  # the usual task does not hold this person
    sizes = explained.tables()[1].to_frame().iloc[:, -1].abs()
    assert sizes.is_monotonic_decreasing
    show(explained)
    assert len(capsys.readouterr().out.splitlines()) <= 67


def test_someone_with_no_diagnosis_is_explained_as_an_outsider(cohort):
    person = first_with(cohort, "AD")
    diagnoses = cohort.visits["diagnosis"].mask(cohort.visits["person"] == person)
    statuses = cohort.visits["cognitive_status"].mask(diagnoses.isna())
    visits = cohort.visits.assign(diagnosis=diagnoses, cognitive_status=statuses)
    subject = subject_of(replace(cohort, visits=visits), load_settings(**QUICK), person)
    assert (subject.side, subject.outcome) == ("outside", None)


def test_a_saved_card_gives_the_points_and_risks_that_predict_does(cohort, tmp_path):
    task = cohort.task("mci_progression", predictors=QUICK["predictors"])
    times = task.follow_up.X[[]].assign(time=task.outcome.years, event=task.outcome.status)
    card = RuleScoreSurvival(keep=["MEMORY"]).fit(task.follow_up.X, times).model_
    about = {"subset": "mci_progression", "horizon": 3}
    path = tmp_path / "card.json"
    path.write_text(SavedRules(card, task.codebook, task.population, True, about).to_json())
    settings, person = load_settings(rules=path), first_with(cohort, "MCI")

    (traced,) = explain_person(person, settings, cohort).rule_models
    row = predict(path, settings, cohort).to_frame().set_index("person").loc[person]
    assert (traced.total, traced.points) == (row["points"], (row["points_low"], row["points_high"]))
    assert len(traced.card_risks) > 1
    for risk in traced.card_risks:
        np.testing.assert_allclose(risk.risk, row[f"risk_{risk.years:g}y"])
    with pytest.raises(InputError, match="already has the outcome"):
        explain_person(first_with(cohort, "AD"), settings, cohort)
