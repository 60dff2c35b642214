import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Variable
from rulekit.prepare.encode import Encoder


def test_levels_are_matched_by_value_when_the_categories_differ():
    train = pd.DataFrame({"race": pd.Categorical([2.0, 1.0], [9.0, 2.0, 1.0]), "age": [70, 80]})
    other = pd.DataFrame({"race": pd.Categorical([2, 7, None]), "age": [1, None, 3]})
    encoder = Encoder().fit(train)
    assert encoder.names_ == ["race=1", "race=2", "age"]
    assert encoder.sources_ == ["race", "race", "age"]
    expected = [[0, 1, 1], [0, 0, np.nan], [np.nan, np.nan, 3]]
    np.testing.assert_array_equal(encoder.transform(other), expected)


def test_the_codebook_makes_integer_codes_nominal():
    codebook = {"race": Variable("race", "Race", "nominal")}
    encoded = Encoder(codebook).fit_transform(pd.DataFrame({"race": [5, 1]}))
    assert encoded.to_dict("list") == {"race=1": [0, 1], "race=5": [1, 0]}


def test_an_indicator_never_takes_another_columns_name():
    encoded = Encoder().fit_transform(pd.DataFrame({"a": ["x"], "a=x": [7]}))
    assert encoded.to_dict("list") == {"a=x'": [1], "a=x": [7]}
