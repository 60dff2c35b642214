import json
from dataclasses import asdict

import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Variable
from rulekit.evaluate.describe import describe


def test_table_worked_by_hand():
    X = pd.DataFrame(
        {
            "age": [60, 70, 80, np.nan, 90],
            "sex": [1, 2, 2, 2, np.nan],
            "site": pd.Categorical(["b", "a", "a", None, None]),
        }
    )
    codebook = {
        "age": Variable("age", "Age", "continuous"),
        "sex": Variable("sex", "Sex", "binary", levels={1.0: "male", 2.0: "female"}),
        "site": Variable("site", "Site", "nominal"),
    }
    table = describe(X, ["NC", "NC", "NC", "AD", "AD"], ["NC", "MCI", "AD"], codebook)
    assert table.n_by_class == (3, 0, 2)
    assert [[one.text for one in (row.overall, *row.by_class)] for row in table.rows] == [
        ["75.0 (12.9)", "70.0 (10.0)", "no values", "90.0"],
        ["male 25%, female 75%", "male 33%, female 67%", "no values", "female 100%"],
        ["a 67%, b 33%", "a 67%, b 33%", "no values", "no values"],
    ]
    age = table.rows[0]
    assert age.by_class[0].quartiles == (65, 70, 75)
    assert [one.missing_share for one in age.by_class] == [0, None, 0.5]
    json.dumps(asdict(table), allow_nan=False)


def test_long_scale_is_summarised_by_its_mean():
    X, codebook = pd.DataFrame({"gds": np.arange(15.0)}), {"gds": Variable("gds", "GDS", "ordinal")}
    assert describe(X, ["NC"] * 15, ["NC"], codebook).rows[0].overall.text == "7.00 (4.47)"


def test_a_level_that_nearly_everyone_has_is_not_said_to_be_everyones():
    X = pd.DataFrame({"hand": ["left"] + ["right"] * 399})
    table = describe(X, ["NC"] * 400, ["NC"], {"hand": Variable("hand", "Hand", "nominal")})
    assert table.rows[0].overall.text == "left <1%, right >99%"
