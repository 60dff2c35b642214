"""The parts that show SHAP values."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support
from sklearn.multiclass import OneVsOneClassifier

from rulekit.analyses.one_against_one import votes
from rulekit.analyses.waterfalls import shap_explanations
from rulekit.cohort.read import read_cohort
from rulekit.errors import NotEnoughData
from rulekit.models.registry import make_classifier
from rulekit.study.fitted import probabilities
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
    return analysis_of(planted_cohort(), models=["rf", "tree", "nb"], top_features=3)


def test_interactions_find_a_planted_product():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)), columns=list("abcd"))
    table["state"] = np.where(table["b"] * table["d"] > 0, "ill", "well")
    (exhibit,) = exhibits_of("interactions", analysis_of(cohort_of(table)))
    strongest, runner_up, *_ = exhibit.rows
    assert {strongest["first"], strongest["second"]} == {"b", "d"}
    assert strongest["interaction"] > 2 * runner_up["interaction"]


def test_interactions_need_trees():
    with pytest.raises(NotEnoughData, match="need trees"):
        exhibits_of("interactions", analysis_of(planted_cohort(), explained_model="nb"))


def test_the_planted_variables_lead_in_every_fold(analysis):
    (exhibit,) = exhibits_of("overlap", analysis)
    rows = by_name(exhibit)
    assert {name: row["times in top 3"] for name, row in rows.items()} == dict.fromkeys(
        ["memory", "echo", "volume"], 4
    )
    assert [rows["memory"][side] for side in ("fold 1", "fold 2", "fold 3", "test")] == [1] * 4


def test_influence_has_the_planted_signs_and_none_for_noise(analysis):
    (exhibit,) = exhibits_of("influence", analysis)
    signs = {
        (row["values"].split()[0], "under" in row["values"], "at least" in row["values"]): (
            row["on well"] + row["on ill"]
        )
        for row in exhibit.rows
    }
    for name in ("memory", "volume"):
        assert (signs[name, True, False], signs[name, False, True]) == ("+-", "-+")
    assert not {"noise", "site"} & {name for name, *_ in signs}
    assert "for: random forest, decision tree." in exhibit.notes[0]


def test_waterfalls_are_private_and_add_up_to_the_most_confident_mistakes(analysis):
    (exhibit,) = exhibits_of("waterfalls", analysis)
    assert exhibit.private
    test, model = analysis.test, analysis.classifier("rf", analysis.selection.summary.selected)
    proba = pd.DataFrame(probabilities(model, test), test.y.index, test.classes)
    people = exhibit.to_frame().groupby(["person", "outcome", "predicted"])
    assert len(people) == 2
    for (person, outcome, predicted), steps in people:
        assert test.y[person] == outcome != predicted
        total = steps["base"].iloc[0] + steps["contribution"].sum()
        assert total == pytest.approx(proba.loc[person, predicted])
        assert total == pytest.approx(proba.loc[test.y == outcome, predicted].max())


def test_test_people_change_no_rank_in_the_folds(analysis):
    first, second = (
        exhibits_of("overlap", side)[0].to_frame().set_index("variable").filter(like="fold")
        for side in (analysis, with_other_test_people(analysis))
    )
    assert first.equals(second.loc[first.index])


@pytest.mark.parametrize("part", ["interactions", "influence"])
def test_test_people_change_no_table_of_training_people(analysis, part):
    assert exhibits_of(part, analysis) == exhibits_of(part, with_other_test_people(analysis))


@pytest.fixture(scope="module")
def staged():
    rng = np.random.default_rng(0)
    stage = rng.integers(3, size=450)
    table = pd.DataFrame(
        {"early": rng.normal(2.0 * (stage > 0)), "late": rng.normal(2.0 * (stage > 1))}
    )
    table["state"] = np.array(["a", "b", "c"])[stage]
    return analysis_of(
        cohort_of(table), positive="c", models=["rf", "logistic"], explained_people=60
    )


def test_each_class_has_its_own_leading_variable_and_gain_is_the_forests(staged):
    by_class, dots, against = exhibits_of("importance", staged)
    sizes = by_class.to_frame().set_index("variable")
    assert sizes[["on a", "on c"]].idxmax().tolist() == ["early", "late"]
    gains = against.to_frame().set_index("variable").loc[staged.selected, "gain"]
    forest = staged.classifier("rf", staged.selected)
    assert gains.tolist() == pytest.approx(forest[-1].feature_importances_)
    assert dots.private
    for label, swarm in zip("abc", shap_explanations(dots).values(), strict=True):
        means = dict(zip(swarm.feature_names, np.abs(swarm.values).mean(axis=0), strict=True))
        assert means == pytest.approx(sizes[f"on {label}"].to_dict())


def test_three_classes_get_waterfalls_for_the_true_class_too(staged):
    (table,) = exhibits_of("waterfalls", staged)
    forest = staged.classifier("rf", staged.selected)
    proba = pd.DataFrame(probabilities(forest, staged.test), staged.test.y.index, list("abc"))
    figures = table.to_frame().drop_duplicates("figure")
    assert (figures["toward"] == figures["outcome"]).tolist() == [False, True] * (len(figures) // 2)
    for row, drawn in zip(figures.itertuples(), shap_explanations(table).values(), strict=True):
        total = drawn.base_values + drawn.values.sum()
        assert total == pytest.approx(proba.loc[row.person, row.toward])


def test_precision_and_recall_by_class_are_scikit_learns(staged):
    table = exhibits_of("classes", staged)[0].to_frame().query("model == 'random forest'")
    predicted = staged.classifier("rf", staged.selected).predict(staged.test.X)
    precision, recall, _, people = precision_recall_fscore_support(staged.test.y, predicted)
    np.testing.assert_allclose(
        table[["precision", "recall", "people"]].T, [precision, recall, people]
    )


def test_one_against_one_votes_as_scikit_learn_does(staged):
    reference = OneVsOneClassifier(make_classifier("logistic"))
    reference.fit(staged.train.X.to_numpy(), staged.train.y.astype(str))
    predicted = np.array(staged.train.classes)[votes(staged, "logistic").argmax(axis=1)]
    assert (predicted == reference.predict(staged.test.X.to_numpy())).mean() > 0.98  # but for ties
    assert "random forest, one against one" in by_name(exhibits_of("one_against_one", staged)[0])


@pytest.fixture(scope="module")
def repeated():
    """Forty people with six rows each, of whom eight are tested."""
    rng, person = np.random.default_rng(0), np.arange(240) // 6
    table = pd.DataFrame({"who": person, "a": person % 2 + rng.normal(0, 0.3, 240)})
    table["state"] = np.where(person % 2, "ill", "well")
    return analysis_of(read_cohort(table, target="state", id="who"))


def test_people_with_several_rows_are_counted_once(repeated):
    assert "over 32 training people" in exhibits_of("importance", repeated)[0].notes[0]
    assert [row["people"] for row in exhibits_of("classes", repeated)[0].rows] == [4, 4]


def test_many_rows_of_under_ten_test_people_give_no_mean_effects(repeated):
    with pytest.raises(NotEnoughData, match="10 test people"):
        exhibits_of("decomposition", repeated)
