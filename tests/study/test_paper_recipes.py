"""The two-layer and five-stage recipes, on small cohorts."""

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.read import read_cohort
from rulekit.cohort.synthetic.demo import synthetic_cohort
from rulekit.study import api
from rulekit.study.config import load_settings
from rulekit.study.person import explain_person
from rulekit.task.predictors import absent

pytest.importorskip("imblearn")
pytest.importorskip("xgboost")
QUICK = {"tune": False, "inner_folds": 2, "jobs": 1, "explained_people": 60, "rf": {"n_trees": 10}}


@pytest.fixture(scope="module")
def cohort():
    return synthetic_cohort("adnimerge", people=1200)


@pytest.mark.parametrize("recipe", ["two-layer", "five-stage"])
def test_adnimerge_holds_every_predictor(cohort, recipe):
    assert absent(cohort, load_settings(recipe=recipe).predictors) == []


@pytest.mark.parametrize(
    ("recipe", "subset"), [("two-layer", "mci_progression"), ("five-stage", "five_stage")]
)
def test_every_part_answers(cohort, recipe, subset):
    settings = load_settings(recipe=recipe, subset=subset, xgb={"n_estimators": 10}, **QUICK)
    (found,) = api.train(settings.model_copy(update={"cv": None}), cohort).tasks
    assert {exhibit.name for exhibit in (*found.exhibits, *found.private)} >= set(settings.parts)
    assert any("not risks" in note for note in found.notes)


def test_parts_take_a_plain_table_with_repeated_people_and_awkward_names():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(80), 3)
    stage = rng.integers(3, size=80)[person]
    table = pd.DataFrame({"id": person, "p-tau <pg/mL>": rng.normal(stage), "stage": stage})
    table["self"] = np.where(rng.random(240) < 0.2, np.nan, rng.normal(stage))
    table["colour"] = rng.choice(["red", "blue", None], 240)
    parts = [part for r in ("two-layer", "five-stage") for part in load_settings(recipe=r).parts]
    settings = load_settings(parts=parts, models=["rf"], **QUICK)
    (found,) = api.train(settings, read_cohort(table, target="stage", id="id")).tasks
    assert {exhibit.name for exhibit in (*found.exhibits, *found.private)} >= set(parts)


def test_explain_gives_the_panels_sentences_and_the_warning_about_resampling(cohort):
    settings = load_settings(recipe="two-layer", subset="nc_mci_ad", **QUICK)
    found = explain_person(cohort.people.index[0], settings, cohort)
    assert any(f"also say {found.prediction}" in sentence for sentence in found.sentences)
    assert any("not risks" in sentence for sentence in found.sentences)
