import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.codebook import Variable
from rulekit.evaluate.describe import Summary, describe, summarise


def test_table_worked_by_hand():
    X = pd.DataFrame(
        {
            "age": [60, 65, 70, 75, 80, np.nan, 94],
            "sex": [1, 2, 2, 2, 2, 2, 1],
            "site": pd.Categorical([*"baaab", None, None]),
        }
    )
    codebook = {
        "age": Variable("age", "Age", "continuous"),
        "sex": Variable("sex", "Sex", "binary", levels={1.0: "male", 2.0: "female"}),
        "site": Variable("site", "Site", "nominal"),
    }
    twice = pd.concat([X, X], ignore_index=True)
    table = describe(twice, (["NC"] * 5 + ["AD"] * 2) * 2, ["NC", "MCI", "AD"], codebook)
    assert table.n_by_class == (10, 0, 4)
    assert [[one.text for one in (row.overall, *row.by_class)] for row in table.rows] == [
        ["too few", "70.0 (7.45)", "no values", "too few"],
        ["too few", "male 20%, female 80%", "no values", "too few"],
        ["a 60%, b 40%", "a 60%, b 40%", "no values", "no values"],
    ]
    age = table.rows[0]
    assert age.by_class[0].quartiles == (65, 70, 75)
    assert [one.missing_share for one in age.by_class] == [0, None, 0.5]
    json.dumps(asdict(table), allow_nan=False)


@pytest.mark.parametrize("n", [1, 9])
def test_a_handful_of_people_are_counted_but_their_values_are_not_given(n):
    found = summarise(pd.Series([2.0] * n + [np.nan] * n), {1.0: "male", 2.0: "female"})
    assert found == Summary(n, 0.5, None, None, None, ())


def test_the_whole_is_given_only_if_it_gives_away_no_small_class():
    X, codebook = pd.DataFrame({"age": np.arange(20.0)}), {"age": Variable("age", "", "continuous")}
    means = [
        describe(X, ["NC"] * (20 - n) + ["AD"] * n, ["NC", "AD"], codebook).rows[0].overall.mean
        for n in (0, 1, 9, 10)
    ]
    assert means == [9.5, None, None, 9.5]


def test_long_scale_is_summarised_by_its_mean():
    X, codebook = pd.DataFrame({"gds": np.arange(15.0)}), {"gds": Variable("gds", "GDS", "ordinal")}
    assert describe(X, ["NC"] * 15, ["NC"], codebook).rows[0].overall.text == "7.00 (4.47)"


def test_a_level_that_nearly_everyone_has_is_not_said_to_be_everyones():
    X = pd.DataFrame({"hand": ["left"] + ["right"] * 399})
    table = describe(X, ["NC"] * 400, ["NC"], {"hand": Variable("hand", "Hand", "nominal")})
    assert table.rows[0].overall.text == "left <1%, right >99%"


def test_many_rows_from_few_people_give_no_mean():
    X = pd.DataFrame({"tau": np.arange(32.0)}, index=[*range(20), *[20, 21] * 6])
    codebook = {"tau": Variable("tau", "Tau", "continuous")}
    (row,) = describe(X, ["NC"] * 20 + ["AD"] * 12, ["NC", "AD"], codebook).rows
    assert [one.mean for one in (row.overall, *row.by_class)] == [None, 9.5, None]
