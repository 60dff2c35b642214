from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from rulekit.errors import InputError
from rulekit.rules.model import RuleModel, Side, Term
from rulekit.rules.rule import Condition, Rule


def term(variable, points):
    rule = Rule((Condition(variable, ">=", 1),), "AD")
    sides = Side(10, (0.8, 0.2)), Side(30, (0.1, 0.9))
    return Term(rule, (points / 2, 0), (0, 0), (points / 8, 0), *sides, points=points)


MODEL = RuleModel("score", ("AD", "NC"), (term("a", 3), term("<b>", 1)), (-1, 0), "softmax", "AD")
PEOPLE = pd.DataFrame({"<b>": [1, 0, np.nan, np.nan], "a": [1, 0, 1, np.nan]})


def test_prediction_by_hand():
    risks = expit([-1 + 1.5 + 0.5, -1, -1 + 1.5 + 0.125, -1 + 0.375 + 0.125])
    np.testing.assert_allclose(MODEL.predict_proba(PEOPLE), np.c_[risks, 1 - risks])


def test_a_risk_is_withheld_only_when_more_than_half_is_undecided():
    assert MODEL.withheld(PEOPLE).tolist() == [False, False, False, True]


def test_an_absent_variable_is_named_with_the_rules_affected():
    with pytest.raises(InputError, match=r"hold '<b>', needed by rule 2 \(<b> >= 1\)\."):
        MODEL.predict_proba(PEOPLE[["a"]])


def test_the_card_lists_only_attainable_totals():
    card = MODEL.card()
    assert card["points"].tolist() == [0, 1, 3, 4]
    np.testing.assert_allclose(card["risk"], expit([-1, -0.5, 0.5, 1]))


def test_undecided_rules_give_a_range_of_totals():
    assert MODEL.point_range(PEOPLE).tolist() == [[4, 4], [0, 0], [3, 4], [0, 4]]


def test_only_a_score_has_a_card():
    with pytest.raises(InputError, match="no points"):
        replace(MODEL, method="sirus", positive=None).card()


def test_the_table_gives_then_and_else_risks_with_head_counts():
    assert MODEL.to_frame().loc[1].tolist() == ["a >= 1", "AD", 0.8, 10, 0.1, 30, 3]
    assert "&lt;b&gt; &gt;= 1" in MODEL._repr_html_()


def test_a_model_without_rules_still_answers():
    empty = replace(MODEL, terms=())
    np.testing.assert_allclose(empty.predict_proba(PEOPLE)[:, 0], expit(-1))
    assert not empty.withheld(PEOPLE).any()
    assert empty.to_frame().shape == (0, 6)
    assert empty.card()["points"].tolist() == [0]
    assert not empty.point_range(PEOPLE).any()
