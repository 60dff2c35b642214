from itertools import product

import numpy as np
import pandas as pd
import pytest

from rulekit.errors import InputError
from rulekit.rules.rule import Condition, Counts, Rule

NAN = np.nan
BOTH = Rule((Condition("b", "in", ["yes"]), Condition("a", ">=", 1)), "AD")


def test_one_false_condition_decides_and_a_missing_one_does_not():
    X = pd.DataFrame(product([1, 0, NAN], ["yes", "no", None]), columns=["a", "b"])
    np.testing.assert_array_equal(BOTH.truth(X), [1, 0, NAN, 0, 0, 0, NAN, 0, NAN])


def test_counts_by_hand_keep_heads_under_weights():
    X = pd.DataFrame({"a": [1, 1, 0, NAN], "b": "yes"})
    y = ["AD", "NC", "NC", "AD"]
    assert BOTH.count(X, y) == Counts(4, 2, 1, 1, 0.25, 0.5, 1.0)
    assert BOTH.count(X, y, [3, 1, 3, 1]) == Counts(4, 2, 1, 1, 0.375, 0.75, 1.5)
    assert BOTH.count(X[2:], y[2:]) == Counts(2, 0, 0, 1, 0.0, None, None)


def test_merged_bounds_cover_the_same_rows_in_either_order():
    X = pd.DataFrame({"x": np.arange(0, 4, 0.5)})
    conditions = [Condition("x", *pair) for pair in product(["<", "<=", ">", ">="], [1, 2])]
    for first, second in product(conditions, repeat=2):
        rule = Rule((first, second), 1)
        assert rule == Rule((second, first), 1)
        assert (rule.truth(X) == first.truth(X) * second.truth(X)).all()
        assert len(rule.conditions) == len({first.op[0], second.op[0]})


def test_sets_of_levels_are_intersected():
    rule = Rule((Condition("x", "in", [3, 1, 2]), Condition("x", "in", np.array([2, 3, 4]))), 1)
    assert str(rule) == "x in {2, 3}"


def test_the_threshold_printed_is_the_threshold_applied():
    assert str(BOTH) == "a >= 1 and b in {yes}"
    assert str(Condition("x", "<", 1234567.125)) == "x < 1234567.125"
    assert Condition("x", ">=", 0.7).truth(pd.DataFrame({"x": np.float32([0.7])})) == [1]


@pytest.mark.parametrize(
    ("condition", "values", "message"),
    [
        (Condition("y", "<", 1), [1], "needs 'y'"),
        (Condition("x", "<", 1), ["low"], "holds categories"),
        (Condition("x", "in", [1]), ["1", "2"], "holds text"),
        (Condition("x", "in", ["male"]), [1, 2], "holds numbers"),
    ],
)
def test_a_column_that_cannot_answer_is_never_read_as_false(condition, values, message):
    with pytest.raises(InputError, match=message):
        condition.truth(pd.DataFrame({"x": values}))
