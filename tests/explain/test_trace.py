import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from rulekit.explain.trace import trace
from rulekit.rules.card import ScoreCard
from rulekit.rules.furia.classifier import FuriaClassifier
from rulekit.rules.links import Incidence
from rulekit.rules.model import RuleModel, Term
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.sirus.classifier import SirusClassifier

LEARNERS = [
    SirusClassifier(n_trees=200, random_state=0),
    SirusClassifier(n_trees=200, combine="mean", random_state=0),
    FuriaClassifier(random_state=0),
]


def step(name, cut, label="progressed"):
    return Rule((Condition(name, ">=", cut),), label)


@pytest.mark.parametrize("learner", LEARNERS, ids=["softmax", "mean", "votes"])
def test_the_base_and_the_rules_sum_to_each_of_three_probabilities(cohort, learner):
    X, y = cohort[0][:400], cohort[1][:400]
    model = learner.fit(X, np.where((y == "NC") & (X.apathy == 1), "MCI", y)).model_
    for row in [*range(10), *np.flatnonzero(X.age.isna())[:3]]:
        traced = trace(model, X.iloc[[row]], {}, ["NC", "MCI", "AD"])
        totals = [
            traced.base[k] + sum(rule.adds[k] for rule in traced.rules) for k in model.classes
        ]
        assert totals == pytest.approx(model.predict_proba(X.iloc[[row]])[0], abs=1e-9)
        assert min(traced.base.values()) > -1e-9


def test_a_false_rule_takes_away_and_an_undecided_one_adds_nothing():
    terms = [Term(step(name, 1, "AD"), (4, 0), (0, 0), (1, 0)) for name in "abc"]
    model = RuleModel("test", ("AD", "NC"), tuple(terms), (-3, 0), "softmax")
    traced = trace(model, pd.DataFrame({"a": [1], "b": [0], "c": [np.nan]}), {}, ["NC", "AD"])
    gain = expit(2) - 0.5  # from log odds of 0, by +3 and -1
    assert [rule.state for rule in traced.rules] == ["true", "false", "undecided"]
    assert [rule.adds["AD"] for rule in traced.rules] == pytest.approx([1.5 * gain, -gain / 2, 0])


def test_a_card_gives_points_by_item_and_a_range_for_a_blank():
    steps = {step("age", 70): 1, step("age", 80): 2, step("faq", 3): 2}
    training = pd.DataFrame({"age": [60, 75, 85, 90], "faq": [0, 0, 0, 5]})
    card = ScoreCard.of(steps, Incidence((0, 2), (0, 0.1), np.log(2)), training)
    traced = trace(card, pd.DataFrame({"age": [85], "faq": [np.nan]}), {}, card.classes, [2])
    assert [(item.points, item.most) for item in traced.items] == [(3, 3), (None, 2)]
    assert (traced.points, traced.total) == ((3, 5), 3.5)
    (risk,) = traced.card_risks
    assert (risk.low, risk.risk, risk.high) == pytest.approx([1 - 0.9**2**n for n in (3, 3.5, 5)])
    blank = trace(card, training[:1] * np.nan, {}, card.classes, [2])
    assert (blank.withheld, blank.total, blank.card_risks) == (True, None, ())


def test_with_three_classes_a_rule_says_whom_it_covers():
    X = pd.DataFrame({"memory": np.repeat([0.0, 1.0], 100)})
    y = np.repeat(["NC", "MCI", "AD"], [100, 60, 40])
    model = SirusClassifier(n_trees=200, random_state=0).fit(X, y).model_
    (rule,) = trace(model, X[:1], {}, ["NC", "MCI", "AD"]).rules
    assert "0% NC, 60% MCI, 40% AD" in rule.class_mix
