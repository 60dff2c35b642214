import numpy as np
import pandas as pd
import pytest

from rulekit.errors import InputError
from rulekit.explain.influence import influence_table
from rulekit.rules.rule import Rule
from tests.explain.planted import attributions_of

ROWS = pd.DataFrame(dict.fromkeys(["both", "one", "opposed", "faint", "mixed"], [0.0, 1.0] * 10))
UP = np.array([-1.0, 1.0] * 10)


def test_signs_merge_as_in_the_paper():
    mixed = np.repeat([3.0, -1.0], 10) / 4
    first = {"both": UP, "one": -UP, "opposed": UP, "faint": UP / 100, "mixed": mixed}
    second = first | {"one": 0 * UP, "opposed": -UP}
    table = influence_table(
        {"rf": attributions_of(ROWS, first), "xgb": attributions_of(ROWS, second)}
    )
    high = {(cell.variable, cell.label): cell for cell in table if cell.conditions[0].op == ">="}
    assert [high[name, "AD"].merged for name in ROWS] == ["+", "-", *["undefined"] * 3]
    assert high["both", "NC"].merged == "-"
    assert high["opposed", "AD"].signs == {"rf": "+", "xgb": "-"}
    assert len(table) == 5 * 2 * 2


def test_a_common_floor_is_a_band_of_its_own():
    rows = pd.DataFrame({"cdr": np.repeat([0, 0.5, 1, 2, 4, np.nan], [40, 10, 15, 15, 20, 9])})
    pushes = {"cdr": np.where(rows["cdr"] == 0, -1.0, 1.0)}
    table = influence_table({"rf": attributions_of(rows, pushes)})
    found = [(" & ".join(map(str, c.conditions)), c.n, c.merged) for c in table if c.label == "AD"]
    assert found == [
        ("cdr < 0.5", 40, "-"),
        ("cdr >= 0.5 & cdr < 2", 25, "+"),
        ("cdr >= 2", 35, "+"),
    ]


def test_models_that_explain_different_people_are_refused():
    whole = attributions_of(ROWS, dict.fromkeys(ROWS, UP))
    with pytest.raises(InputError, match="same people"):
        influence_table({"rf": whole, "xgb": whole.head(10)})


def test_a_band_holds_the_people_that_its_bounds_describe_however_long_the_cut():
    rows = pd.DataFrame({"fdg": np.r_[0.5, np.linspace(1.23001, 1.23059, 59)]})
    table = influence_table({"rf": attributions_of(rows, {"fdg": np.arange(60.0)})})
    assert {cell.n for cell in table} == {20}
    assert {Rule(cell.conditions, None).covers(rows).sum() for cell in table} == {20}
