import numpy as np
import pandas as pd

from rulekit.explain.local import lime_values
from tests.explain.planted import attributions_of


def test_importance_is_the_mean_absolute_value_largest_first():
    rows = pd.DataFrame({"a": [0.0, 0.0], "b": [0.0, 0.0]})
    found = attributions_of(rows, {"a": [1, 1], "b": [3, -5]})
    assert list(found.importance().items()) == [("b", 4), ("a", 1)]


def test_head_equals_explaining_those_people_alone(cohort, forest):
    X = cohort[0]
    head, alone = lime_values(forest, X[:9], X).head(4), lime_values(forest, X[:4], X)
    assert head.to_frame("AD").equals(alone.to_frame("AD"))
    np.testing.assert_array_equal(head.fit.r2, alone.fit.r2)
    np.testing.assert_array_equal(head.probabilities, alone.probabilities)
