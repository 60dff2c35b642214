"""The parts that show SHAP values."""

import numpy as np
import pandas as pd
import pytest

from rulekit.errors import NotEnoughData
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
    people = exhibit.to_frame().groupby(["person", "outcome", "called"])
    assert len(people) == 2
    for (person, outcome, called), steps in people:
        assert test.y[person] == outcome != called
        total = steps["base"].iloc[0] + steps["contribution"].sum()
        assert total == pytest.approx(proba.loc[person, called])
        assert total == pytest.approx(proba.loc[test.y == outcome, called].max())


def test_test_people_change_no_rank_in_the_folds(analysis):
    first, second = (
        exhibits_of("overlap", side)[0].to_frame().set_index("variable").filter(like="fold")
        for side in (analysis, with_other_test_people(analysis))
    )
    assert first.equals(second.loc[first.index])


@pytest.mark.parametrize("part", ["interactions", "influence"])
def test_test_people_change_no_table_of_training_people(analysis, part):
    assert exhibits_of(part, analysis) == exhibits_of(part, with_other_test_people(analysis))
