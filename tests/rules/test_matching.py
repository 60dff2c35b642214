import numpy as np
import pandas as pd
import pytest

from rulekit.forest.binning import fit_bins
from rulekit.rules.matching import mean_dice, rule_key
from rulekit.rules.rule import Condition, Rule


def key(op, value, values, reference=None, label="AD"):
    bins, shared = (fit_bins(pd.DataFrame({"x": x})) for x in (values, reference or values))
    return rule_key(Rule((Condition("x", op, value),), label), bins, shared)


def test_the_same_decile_matches_though_its_value_moved():
    first, second = np.arange(101), np.arange(101) + 3
    assert key("<", 30, first) == key("<", 33, second) == key("<=", 31.7, first)
    for other in (key("<", 40, first), key(">=", 30, first), key("<", 30, first, label="NC")):
        assert other != key("<", 30, first)


def test_on_a_short_scale_thresholds_match_if_they_part_it_alike():
    scale = [0, 0.5, 1, 2, 3]
    assert key(">=", 1, scale) == key(">", 0.5, scale) == key(">", 0.6, scale)
    assert key("<", 2, scale) == key("<=", 1, scale) != key("<", 1, scale)


def test_a_reference_keeps_a_threshold_when_a_rare_value_is_absent():
    whole, part = [0, 0.5, 1, 2], [0, 1, 2]
    assert key("<", 2, part) != key("<", 2, whole)
    assert key("<", 2, part, reference=whole) == key("<", 2, whole)


def test_a_reference_keeps_a_threshold_that_ties_moved_to_another_decile():
    whole, part = list(range(101)), [0] * 25 + list(range(101))
    assert key("<", 50, part) != key("<", 50, whole)
    assert key("<", 50, part, reference=whole) == key("<", 50, whole)


def test_dice_by_hand():
    assert mean_dice(["ab", "bcd", ""]) == pytest.approx((2 / 5 + 0 + 0) / 3)
    assert mean_dice(["", ""]) == 1
