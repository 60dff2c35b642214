"""The forecast parts, on a table where only a scan tells who will fall ill."""

import numpy as np
import pandas as pd
import pytest

from rulekit.analyses.forecast import subject
from rulekit.cohort.codebook import Variable
from rulekit.cohort.cohort import Cohort
from rulekit.study.api import train
from rulekit.study.config import load_settings


def planted(n=300):
    rng = np.random.default_rng(0)
    people = pd.Index([f"p{i:03}" for i in range(n)], name="person")
    scan, years = rng.normal(size=n).repeat(3), np.tile([0.0, 1, 2], n)
    ill = (rng.random(n) < 0.2).repeat(3) | ((scan > 0) & (years == 2))
    visits = pd.DataFrame(
        {
            "person": people.repeat(3),
            "years": years,
            "diagnosis": np.where(ill, "ill", "well"),
            "cognitive_status": pd.Series(np.nan, range(3 * n), "str"),
            "scan": scan,
            **{f"item{i}": rng.normal(size=3 * n) for i in range(4)},
        }
    )
    codebook = {
        name: Variable(name, name, "continuous", "mri" if name == "scan" else "survey")
        for name in visits.columns[4:]
    }
    return Cohort("Clinic", "by hand", visits, pd.DataFrame(index=people), codebook, target="state")


def exhibits(part, test_share=0.2, **forecast):
    settings = load_settings(
        parts=[part],
        models=["rf"],
        rf={"n_trees": 30},
        selection={"method": "none"},
        test_share=test_share,
        resamples=3,
        small_sample=0,
        jobs=1,
        forecast=forecast,
    )
    return train(settings, planted()).tasks[0].exhibits


def test_the_forecast_foresees_what_the_last_visit_cannot():
    (found,) = exhibits("forecast", mixed_score=["ADAS13", "scan"], svm_predictors=["item0"])
    table = found.to_frame().set_index("model")
    assert table.at["Random forest", "mAUC"] > 0.95
    assert table.at["Random forest", "mAUC gain_low"] > 0
    assert table.at["Last visit (benchmark)", "changes foreseen"] == 0
    assert 0.6 < table.at["Mixed effects (benchmark)", "mAUC"] < 0.9  # it knows the scan alone


def test_a_benchmark_without_its_score_is_left_out_with_a_note():
    (found,) = exhibits("forecast")
    assert len(found.rows) == 3
    assert any("No mixed-effects benchmark" in note for note in found.notes)


def test_only_leaving_out_the_scan_or_the_diagnosis_costs_anything():
    asked = [["survey"], ["mri", "pet"], ["diagnosis"], ["diagnosis", "mri", "survey"]]
    (found,) = exhibits("forecast_ablation", ablations=asked, max_variables=2)
    table = found.to_frame().set_index("left out")
    assert table["variables"].tolist() == [2, 1, 2, 2, 0]
    assert table.at["survey", "mAUC"] == pytest.approx(table.at["nothing", "mAUC"], abs=0.01)
    assert table.loc[["mri", "diagnosis"], "mAUC"].max() < 0.93
    assert "pet" in found.notes[-1]


def test_both_importances_find_the_planted_features_in_every_refit():
    found, by_class = exhibits("forecast_importance", top=3, history=True)
    assert by_class.columns == ["variable", "on well", "on ill"]
    table = found.to_frame().set_index("feature")
    assert {"scan", "Latest diagnosis"} <= set(table.index)
    assert (table.loc[["scan", "Latest diagnosis"], ["SHAP top 3", "gain top 3"]] == 1).all(
        axis=None
    )


def test_halves_that_are_too_small_leave_only_their_own_columns_undefined(monkeypatch):
    monkeypatch.setattr("rulekit.forecasting.models.FEWEST_IN_CLASS", 80)  # about 108 are ill later
    table = exhibits("forecast_importance", test_share=0.4, top=3)[0].to_frame()
    assert table["SHAP top 3"].isna().all()
    assert "scan" in set(table["feature"])


def test_sizes_learn_from_a_half_and_a_quarter_of_the_people():
    table = exhibits("forecast_sizes")[0].to_frame()
    assert table["pairs"].tolist() == [720, 360, 180]  # three for each of 240 training people
    assert table["mAUC"].min() > 0.85


@pytest.mark.parametrize("horizon", [2, 5])
def test_one_persons_forecast_says_if_it_looks_further_than_training_did(horizon):
    cohort = planted()
    settings = load_settings(horizon=horizon, rf={"n_trees": 5}, forecast={"model": "rf"}, jobs=1)
    said = " ".join(subject(cohort, settings, "p000").sentences)
    assert ("stays level after 2.0 years" in said) == (horizon > 2)
