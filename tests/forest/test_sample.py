import numpy as np
import pandas as pd

from rulekit.forest.sample import distinct_rows


def test_copies_merge_into_a_weight_and_weightless_rows_go():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 6))).iloc[[*range(20), 3, 3]]
    weights = np.r_[0.0, np.ones(21)]
    rows, _, merged = distinct_rows(frame, np.zeros(22, dtype=int), weights)
    assert sorted(rows.index) == list(range(1, 20))
    np.testing.assert_allclose(merged / merged.min(), np.where(rows.index == 3, 3, 1))


def test_people_with_the_same_answers_to_a_few_items_stay_apart():
    frame = pd.DataFrame({"a": [0.0, 0, 0, 1, 1, 1]})
    rows, _, weights = distinct_rows(frame, np.array([0, 0, 0, 1, 1, 1]), np.ones(6))
    assert len(rows) == 6
    assert (weights == 1).all()


def test_a_large_group_of_equal_rows_stays_apart():
    values = np.random.default_rng(0).integers(2, size=(100, 40))
    values[:30] = 0
    rows, _, _ = distinct_rows(pd.DataFrame(values), np.zeros(100, dtype=int), np.ones(100))
    assert len(rows) == 100
