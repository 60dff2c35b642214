"""The two-layer and five-stage recipes, on small cohorts."""

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.read import read_cohort
from rulekit.cohort.synthetic.demo import synthetic_cohort
from rulekit.errors import InputError
from rulekit.forecasting.api import forecast
from rulekit.study import api
from rulekit.study.config import load_settings
from rulekit.study.person import explain_person
from rulekit.task.predictors import absent

pytest.importorskip("imblearn")
pytest.importorskip("xgboost")
QUICK = {
    "small_sample": 0,
    "tune": False,
    "inner_folds": 2,
    "jobs": 1,
    "explained_people": 60,
    "rf": {"n_trees": 10},
}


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
    if recipe == "two-layer":
        tables = {table.name: table.to_frame() for table in found.exhibits}
        alone, in_series = (row for _, row in tables["layers"].iterrows())
        assert in_series["sensitivity"] <= alone["sensitivity"]
        assert in_series["specificity"] >= alone["specificity"]
        assert tables["layers_passed"].set_index("diagnosis")["passed on"].idxmax() == "MCI"


def test_parts_take_a_plain_table_with_repeated_people_and_awkward_names():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(80), 3)
    stage = rng.integers(3, size=80)[person]
    table = pd.DataFrame({"id": person, "p-tau <pg/mL>": rng.normal(stage), "stage": stage})
    table["self"] = np.where(rng.random(240) < 0.2, np.nan, rng.normal(stage))
    table["colour"] = rng.choice(["red", "blue", None], 240)
    named = {part for r in ("two-layer", "five-stage") for part in load_settings(recipe=r).parts}
    parts = sorted(named - {"layers"})
    settings = load_settings(parts=parts, models=["rf"], **QUICK)
    (found,) = api.train(settings, read_cohort(table, target="stage", id="id")).tasks
    assert {exhibit.name for exhibit in (*found.exhibits, *found.private)} >= set(parts)


def test_explain_takes_the_recipes_own_task_with_its_panel_and_second_layer(cohort):
    settings = load_settings(recipe="two-layer", **QUICK)
    first = cohort.visits.drop_duplicates("person")
    found = explain_person(first["person"][first["diagnosis"] == "MCI"].iloc[0], settings, cohort)
    assert (found.task.subset, found.prediction) == ("nc_mci_ad", "MCI")
    assert any("the second layer gives" in sentence for sentence in found.sentences)
    assert any(f"also say {found.prediction}" in sentence for sentence in found.sentences)
    assert any("not risks" in sentence for sentence in found.sentences)


def test_explain_under_tadpole_explains_the_forecasts_own_model():
    tadpole = synthetic_cohort("tadpole", people=400)
    small = {"xgb": {"n_estimators": 5}, "forecast": {"max_variables": 6, "months": 1}}
    settings = load_settings(recipe="tadpole", **small, **QUICK)
    monthly = forecast(settings, tadpole)
    explained = explain_person(monthly.people["RID"].iloc[0], settings, tadpole)
    assert explained.model == monthly.method == "xgb"
    assert {row.variable for row in explained.contributions} == set(monthly.features)


def test_explain_gives_no_forecast_for_someone_who_has_died():
    nacc = synthetic_cohort("nacc", people=200)
    dead = nacc.people["death_years"].first_valid_index()
    with pytest.raises(InputError, match="has died"):
        explain_person(dead, load_settings(parts=["forecast"], **QUICK), nacc)
