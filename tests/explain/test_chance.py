import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from rulekit.explain.chance import noise_p_value
from rulekit.rules.rule import Condition, Rule

A, B = Condition("a", ">=", 1), Condition("b", ">=", 1)


@pytest.mark.parametrize("seed", range(5))
def test_a_lone_condition_gets_fishers_test_and_skips_missing_values(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.choice([0, 1, np.nan], 200)})
    y = rng.random(200) < np.where(X.a == seed % 2, 0.6, 0.2)
    table = pd.crosstab(X.a, y)
    tail = min(fisher_exact(table, side).pvalue for side in ("less", "greater"))
    assert noise_p_value(A, Rule((A,), True), X, y) == pytest.approx(4 * tail)


def test_two_strata_worked_by_hand():
    X = pd.DataFrame({"a": [1, 1, 0, 0] * 2, "b": [1] * 4 + [0] * 4})
    assert noise_p_value(A, Rule((A, B), True), X, X.a == 1) == pytest.approx(4 / 6**2)


def test_a_mere_copy_of_another_condition_adds_nothing():
    X = pd.DataFrame({"a": [0, 1] * 100, "b": [0, 1] * 100})
    assert noise_p_value(A, Rule((A, B), True), X, X.a == 1) == 1


def test_repeating_people_adds_no_evidence():
    X, rule = pd.DataFrame({"a": [0, 1] * 4}), Rule((A,), True)
    many = pd.concat([X] * 9)
    assert noise_p_value(A, rule, many, many.a == 1) == noise_p_value(A, rule, X, X.a == 1)
