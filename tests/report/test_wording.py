import pandas as pd
import pytest
from rulekit.report.wording import decimal_range, difference, percent_range

from rulekit._text import percent
from rulekit.evaluate.estimate import Estimate
from rulekit.report.json import csv_text


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (0.004, "<1%"), (0.97, "97%"), (0.996, ">99%"), (1, "100%"), (None, "undefined")],
)
def test_rounding_never_claims_nobody_or_everybody(share, text):
    assert percent(share) == text


def test_a_share_that_would_round_to_zero_keeps_no_false_zero_or_sign():
    assert [percent(1 / 200), percent(1 / 2000, 1), percent(-0.003)] == ["<1%", "<0.1%", "0%"]


@pytest.mark.parametrize(
    ("estimate", "digits", "text"),
    [
        (Estimate(1, 0.996, 1), 0, "100% (99-100)"),
        (Estimate(0, 0, 0.004), 0, "0% (0-1)"),
        (Estimate(0, 0, 0.0004), 1, "0.0% (0.0-0.1)"),
        (Estimate(0.96, 0.934, 0.998), 0, "96% (93-100)"),
    ],
)
def test_rounding_never_makes_an_interval_certain(estimate, digits, text):
    assert percent_range(estimate, digits) == text.replace("-", "\N{EN DASH}")


def test_negative_limits_are_joined_by_a_word():
    assert decimal_range(Estimate(0.1, -0.25, 0.5)) == "0.10 (-0.25 to 0.50)"
    assert difference(Estimate(0.012, -0.003, 0.027), 100, 1) == "+1.2 (-0.3 to +2.7)"


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers():
    frame = pd.DataFrame({"=a": ["=1+1", "@x", "-1", None], "n": [-1.5, 2, None, 4]})
    assert csv_text(frame) == "'=a,n\n'=1+1,-1.5\n'@x,2.0\n-1,\n,4.0\n"


def test_csv_leaves_a_bare_sign_as_it_is():
    assert csv_text(pd.DataFrame({"on AD": ["+", "-", "+/+"]})) == "on AD\n+\n-\n'+/+\n"
