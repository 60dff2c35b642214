from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

from rulekit.cohort.codebook import Variable
from rulekit.errors import InputError
from rulekit.rules.card import ScoreCard
from rulekit.rules.links import Incidence, Logistic, RiskRow, RiskTable
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Condition, Rule


def step(*condition):
    return Rule((Condition(*condition),), "progressed")


STEPS = {
    step("age", ">=", 70): 1,
    step("age", ">=", 80): 2,
    step("bmi", "<", 20): 2,
    step("bmi", ">", 30): 1,
    step("apoe", "in", ["e3/e4", "e4/e4"]): 1,
    step("apoe", "in", ["e4/e4"]): 3,
}
TRAINING = pd.DataFrame(
    {
        "age": [65, 70, 80, 90],
        "bmi": [19, 20, 30, 31],
        "apoe": ["e3/e3", "e3/e3", "e4/e4", None],
    }
)
CURVE = Incidence((0.0, 2.0, 4.0), (0.0, 0.1, 0.3), np.log(2))


def test_nested_steps_are_read_as_bands():
    bands = {
        item.variable: [(" and ".join(map(str, b.conditions)), b.points) for b in item.bands]
        for item in ScoreCard.of(STEPS, None).items
    }
    assert bands == {
        "age": [("age < 70", 0), ("age >= 70 and age < 80", 1), ("age >= 80", 3)],
        "bmi": [("bmi < 20", 2), ("bmi >= 20 and bmi <= 30", 0), ("bmi > 30", 1)],
        "apoe": [("", 0), ("apoe in {e3/e4}", 1), ("apoe in {e4/e4}", 4)],
    }


def test_a_blank_adds_its_mean_and_spans_only_its_own_bands():
    card = ScoreCard.of(STEPS, None, TRAINING)
    people = pd.DataFrame({"age": [80, 75, None], "bmi": [19, None, None], "apoe": "e3/e4"})
    assert card.points(people).tolist() == [6, 2 + 3 / 4, 1 + 3 / 4 + 7 / 4]
    assert card.point_range(people).tolist() == [[6, 6], [2, 4], [1, 6]]
    assert card.withheld(people).tolist() == [False, False, True]
    assert card.item_points(people).loc[0].to_dict() == {"age": 3, "bmi": 2, "apoe": 1}


def test_a_card_without_training_means_withholds_on_any_blank():
    card = ScoreCard.of(STEPS, None)
    assert card.withheld(TRAINING).tolist() == [False, False, False, True]
    assert np.isnan(card.points(TRAINING)[3])


def test_the_table_holds_just_the_totals_that_can_be_reached():
    card = ScoreCard.of(STEPS, Logistic(-2.0, 0.5), TRAINING)
    everyone = pd.DataFrame(
        product([60, 75, 85], [18, 25, 35], ["e3/e3", "e3/e4", "e4/e4"]), columns=TRAINING.columns
    )
    totals = sorted(set(card.points(everyone)))
    assert card.card()["points"].tolist() == totals
    np.testing.assert_allclose(card.card()["risk"], expit(np.array(totals) / 2 - 2))


def test_a_two_class_card_can_be_recomputed_as_any_rule_model():
    labels = ["stable", "stable", "progressed", "progressed"]
    card = ScoreCard.of(STEPS, Logistic(-2.0, 0.5), TRAINING, labels, positive="progressed")
    assert card.classes == ("progressed", "stable")
    expected = RuleModel.predict_proba(card, TRAINING)
    np.testing.assert_allclose(card.predict_proba(TRAINING), expected)


def test_each_point_that_doubles_the_hazard_squares_the_chance_of_escape():
    card = ScoreCard.of(STEPS, CURVE, TRAINING)
    expected = [[0, 0.05, 0.3], [0, 1 - 0.95**2, 1 - 0.7**2]]
    np.testing.assert_allclose(card.risk_of([0, 1], [0, 1, 4]), expected)
    assert card.card()["years"].unique().tolist() == [1, 3]
    at_two = replace(card, horizon=2).predict_proba(TRAINING[:1])
    np.testing.assert_allclose(at_two, [[0.9**4, 1 - 0.9**4]])
    with pytest.raises(InputError, match="from 0 to 4"):
        card.predict_risk(TRAINING, [5])
    with pytest.raises(InputError, match="depends on the time"):
        card.predict_proba(TRAINING)


def test_a_baseline_curve_keeps_nobodys_own_time():
    curve = Incidence.of([0.987, 2.0, 7.321], [0.1, 0.2, 0.5], 1.0, until=12.34)
    assert (curve.times[:3], curve.until) == ((0, 0.1, 0.2), 12.4)
    np.testing.assert_allclose(
        curve.at(np.zeros(1), np.array([0.9, 1, 2, 8])), [[0, 0.1, 0.2, 0.5]]
    )


def test_a_typed_table_is_looked_up_and_never_interpolated():
    card = ScoreCard.of(STEPS, RiskTable((RiskRow(0, 3, 3.0, 0.06), RiskRow(4, 9, 3.0, 0.53))))
    assert card.risk_of([3, 4]).tolist() == [[0.06], [0.53]]
    with pytest.raises(InputError, match="at 3 years, and not at 2"):
        card.risk_of([3], [2])


def test_an_empty_card_gives_everyone_the_baseline():
    card = ScoreCard.of({}, CURVE, TRAINING)
    np.testing.assert_allclose(card.predict_risk(TRAINING, [2]), 0.1)
    assert not card.withheld(TRAINING).any()
    assert card.point_range(TRAINING).tolist() == [[0, 0]] * 4


def test_bands_are_named_by_the_values_that_a_scale_takes():
    training = pd.DataFrame({"cdr": np.arange(40) / 2, "tau": np.arange(40) / 3})
    steps = {step(name, ">=", cut): 1 for name in training for cut in (0.5, 1, 3)}
    codebook = {"cdr": Variable("cdr", "cdr", "continuous", low=0, high=20)}
    assert ScoreCard.of(steps, None, training).bands(codebook)["band"].tolist() == [
        *("0", "0.5", "1 to 2.5", "3 or more"),
        *("under 0.5", "0.5 to under 1", "1 to under 3", "3 or more"),
    ]


def test_a_card_prints_and_draws_its_bands():
    card = ScoreCard.of(STEPS, CURVE, TRAINING)
    assert "age   under 70: 0 | 70 to under 80: 1 | 80 or more: 3" in repr(card)
    assert "Risk by time 1: 5% to" in repr(card)
    ax = Figure().subplots()
    assert card.plot(ax) is ax
    assert [bar.get_width() for bar in ax.patches] == [1, 3, 2, 1, 1, 4]
