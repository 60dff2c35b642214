"""The parts that compare choices on training folds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_validate

from rulekit.errors import NotEnoughData
from rulekit.models.registry import make_classifier
from tests.study.planted import (
    analysis_of,
    by_name,
    cohort_of,
    exhibits_of,
    planted_cohort,
    with_other_test_people,
)


@pytest.fixture(scope="module")
def analysis():
    return analysis_of(planted_cohort(), explained_model="logistic")


def test_modalities_add_the_two_with_signal_and_match_scikit_learns_scores(analysis):
    on_folds, on_test = map(by_name, exhibits_of("modalities", analysis))
    assert list(on_folds)[:4] == ["tests", "scan", "other", "tests + scan (chosen)"]
    assert "Baseline: majority class" in on_folds.keys() & on_test.keys()

    train, test, columns = analysis.train, analysis.test, ["memory", "echo", "volume"]
    masks = [train.y.index.isin(side.y.index) for _, side in train.folds(3)]
    model = make_classifier("logistic", train.codebook)
    scoring = {"AUC": "roc_auc", "accuracy": "accuracy", "balanced accuracy": "balanced_accuracy"}
    folds = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
    expected = cross_validate(model, train.X[columns], train.y, cv=folds, scoring=scoring)
    for name in scoring:
        found = on_folds["tests + scan (chosen)"][name]
        assert found == pytest.approx(expected[f"test_{name}"].mean())
    accuracy = model.fit(train.X[columns], train.y).score(test.X[columns], test.y)
    assert on_test["tests + scan (chosen)"]["accuracy"].value == pytest.approx(accuracy)


def test_imputers_that_use_other_columns_recover_a_near_copy(analysis):
    (exhibit,) = exhibits_of("imputers", analysis)
    rows = by_name(exhibit)
    assert rows["mean (in use)"]["error"] == pytest.approx(1, abs=0.05)
    assert rows["iterative"]["error"] == pytest.approx(0.3 / np.sqrt(1.09), abs=0.04)
    assert max(rows["knn"]["error"], rows["forest"]["error"]) < 0.7
    assert f"over {analysis.train.X['echo'].count()} known values" in exhibit.notes[0]


def test_imputers_say_so_when_nothing_is_missing():
    table = pd.DataFrame({"x": np.arange(100.0) % 17, "state": ["ill", "well"] * 50})
    with pytest.raises(NotEnoughData, match="nothing to impute"):
        exhibits_of("imputers", analysis_of(cohort_of(table)))


def test_resampling_helps_the_rare_class_and_harms_calibration():
    pytest.importorskip("imblearn")
    rng = np.random.default_rng(0)
    ill = rng.random(800) < 0.12
    table = pd.DataFrame({"x": rng.normal(ill), "state": np.where(ill, "ill", "well")})
    (exhibit,) = exhibits_of(
        "resamplers", analysis_of(cohort_of(table), explained_model="logistic")
    )
    rows = by_name(exhibit)
    plain, smote = rows["no resampling (in use)"], rows["SMOTE"]
    assert smote["AUC"] == pytest.approx(plain["AUC"])  # one variable ranks people one way
    assert smote["balanced accuracy"] == pytest.approx(0.69, abs=0.05)  # the normal CDF at 1/2
    assert plain["balanced accuracy"] < 0.6
    assert smote["Brier"] > 1.5 * plain["Brier"]
    assert rows["Baseline: majority class"]["accuracy"] == pytest.approx(1 - ill.mean(), abs=0.01)


def test_every_ranker_keeps_the_planted_variables():
    analysis = analysis_of(planted_cohort(), selection={"method": "rfe", "ranker": "svm"})
    (exhibit,) = exhibits_of("rankers", analysis)
    *rankers, baseline = exhibit.rows
    assert [row["ranker"].endswith("(in use)") for row in rankers] == [False, True, False]
    for row in rankers:
        assert {"memory", "volume"} <= set(row["variables"].split("; "))
        assert row["AUC"] >= row["AUC with all"] > 0.9
    assert baseline["AUC"] == 0.5


@pytest.mark.parametrize("part", ["modalities", "imputers", "resamplers", "rankers"])
def test_no_comparison_depends_on_the_test_people(part):
    if part == "resamplers":
        pytest.importorskip("imblearn")
    first = analysis_of(planted_cohort(n=150), explained_model="nb", inner_folds=2)
    assert exhibits_of(part, first)[0] == exhibits_of(part, with_other_test_people(first))[0]


def test_no_ranker_is_in_use_when_elimination_did_not_select():
    analysis = analysis_of(planted_cohort(), predictors=["memory", "volume"])
    (exhibit,) = exhibits_of("rankers", analysis)
    assert exhibit.rows[0]["kept"] == len(analysis.selected)
    assert not any("in use" in row["ranker"] for row in exhibit.rows)


def test_folds_of_under_ten_people_have_no_brier_score():
    on_folds, _ = exhibits_of("modalities", analysis_of(planted_cohort(60), inner_folds=6))
    assert {row["Brier"] for row in on_folds.rows} == {None}
    assert all(row["AUC"] > 0 for row in on_folds.rows)
