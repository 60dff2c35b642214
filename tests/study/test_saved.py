from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rulekit
from rulekit.errors import InputError
from rulekit.rules.saved import load_rules
from rulekit.study.saved import with_saved_question
from rulekit.study.settings import Settings
from tests.study.test_predict import RELEASED, clinic

SIRUS = RELEASED / "sirus.json"


def validated(people, file=SIRUS, **settings):
    cohort = rulekit.read_cohort(people, target="Class")
    return rulekit.validate(Settings(rules=Path(file), **settings), cohort).tasks[0]


def with_blanks(n):
    people = clinic()
    people.loc[: n - 1, ["tau", "mmse", "bills", "falls"]] = np.nan
    return people


def test_a_model_is_measured_on_just_those_whom_it_would_score():
    people, model = with_blanks(100), load_rules(SIRUS).model
    scored = people[~model.withheld(people)]
    validation = validated(people).validation
    (score,) = validation.rule_scores
    assert score.withheld == 100 == len(people) - len(scored)
    expected = roc_auc_score(scored["Class"] == "AD", model.predict_proba(scored)[:, 0])
    assert score.performance.auc == pytest.approx(expected)


def test_a_model_that_scores_hardly_anyone_says_that_it_cannot_be_measured():
    validation = validated(with_blanks(290)).validation
    assert validation.rule_scores == ()
    assert "cannot be measured: 290 of 300 people" in validation.notes[-1]


def test_an_absent_variable_leaves_the_other_rules_measured():
    study = validated(clinic().drop(columns="tau"))
    for rule in study.rules:
        assert (rule.verdict == "not measurable") == ("tau" in rule.rule.variables)
    assert "without='tau'" in study.validation.notes[-1]


def test_other_units_are_blamed_on_the_data_and_stray_codes_are_counted():
    people = clinic()
    with pytest.raises(InputError, match="other units"):
        validated(people.assign(tau=people["tau"] / 1000))
    people.loc[:11, "bills"] = 9
    assert validated(people).notes[0].startswith("bills: 12 values")


def test_a_model_fitted_in_python_on_whole_number_labels_is_validated(tmp_path):
    people, others = (
        clinic(seed=seed).assign(Class=lambda x: (x["Class"] == "AD").astype(int))
        for seed in (0, 1)
    )
    sirus = rulekit.SirusClassifier(n_trees=500).fit(people[["tau", "bills"]], people["Class"])
    (score,) = validated(others, sirus.save(tmp_path / "sirus.json")).validation.rule_scores
    risks = sirus.predict_proba(others[["tau", "bills"]])[:, 1]
    assert score.performance.auc == pytest.approx(roc_auc_score(others["Class"], risks))


def test_progression_in_the_first_release_was_to_any_dementia():
    saved = load_rules(RELEASED / "progression.json")
    assert saved.about["dementia"] == "ad"
    assert with_saved_question(Settings(), saved).dementia == "any"
    with pytest.raises(InputError, match="Leave out `horizon`"):
        with_saved_question(Settings(horizon=5), saved)


def test_a_published_score_may_be_asked_anything_but_keeps_its_population():
    asked = Settings(subset="nc_progression", where="sex = female")
    settings = with_saved_question(asked, load_rules("bdsi"))
    assert (settings.subset, settings.where) == (
        "nc_progression",
        ("65 <= NACCAGE < 80", "sex = female"),
    )
    assert with_saved_question(Settings(), load_rules("faq")).subset == "mci_ad"


def test_a_rule_written_by_hand_keeps_a_level_that_few_hold(tmp_path):
    file = tmp_path / "mine.toml"
    text = '[[rule]]\nlabel = "AD"\nconditions = ["LIVES in {Hospital}"]'
    file.write_text(text, encoding="utf-8-sig")
    people = clinic()
    people.loc[:4, "lives"] = "Hospital"
    cohort = rulekit.read_cohort(pd.DataFrame(people), target="Class")
    (rule,) = rulekit.find_rules(Settings(rules=file), cohort).tasks[0].rules
    assert rule.train.covered + rule.test.covered == 5


def test_a_model_of_progression_counts_the_withheld_among_everyone_at_risk(nacc):
    file = RELEASED / "progression.json"
    names = list(load_rules(file).model.variables)
    visits = nacc.visits.copy()
    visits.loc[visits["person"].str[-1].isin(["0", "1", "2"]), names] = np.nan
    cohort = replace(nacc, visits=visits)
    settings = Settings(rules=file, harmonise=False)
    (score,) = rulekit.validate(settings, external=cohort).tasks[0].validation.rule_scores
    at_risk = cohort.task("mci_progression", predictors=names, harmonise=False).follow_up.X
    assert score.withheld == load_rules(file).model.withheld(at_risk).sum() > 0


def test_a_rule_written_by_hand_is_not_measured_in_other_units(tmp_path):
    (file := tmp_path / "mine.toml").write_text(
        '[[rule]]\nlabel = "AD"\nconditions = ["tau > 300"]'
    )
    tau = np.random.default_rng(0).normal(300, 50, 200).round(1)
    home, away = (
        rulekit.read_cohort(pd.DataFrame({"tau": x, "Class": ["AD", "NC"] * 100}), target="Class")
        for x in (tau, tau[::-1] / 1000)
    )
    with pytest.raises(InputError, match="tau"):
        rulekit.validate(Settings(rules=file), home, away)
