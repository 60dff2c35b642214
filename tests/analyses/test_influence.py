import numpy as np
import pandas as pd

from rulekit.analyses.influence import influence_table
from tests.explain.planted import attributions_of

ROWS = pd.DataFrame(dict.fromkeys(["both", "one", "opposed", "faint", "mixed"], [0.0, 1.0] * 10))
UP = np.array([-1.0, 1.0] * 10)


def test_signs_merge_as_in_the_paper():
    mixed = np.repeat([3.0, -1.0], 10) / 4
    first = {"both": UP, "one": -UP, "opposed": UP, "faint": UP / 100, "mixed": mixed}
    second = first | {"one": 0 * UP, "opposed": -UP}
    table = influence_table([attributions_of(ROWS, first), attributions_of(ROWS, second)])
    high = {part.variable: signs for ((part,), _), signs in table.items() if part.op == ">="}
    assert [high[name]["AD"] for name in ROWS] == ["+", "-", *["undefined"] * 3]
    assert high["both"]["NC"] == "-"
    assert len(table) == 5 * 2


def test_a_common_floor_is_a_band_of_its_own():
    rows = pd.DataFrame({"cdr": np.repeat([0, 0.5, 1, 2, 4, np.nan], [40, 10, 15, 15, 20, 9])})
    pushes = {"cdr": np.where(rows["cdr"] == 0, -1.0, 1.0)}
    table = influence_table([attributions_of(rows, pushes)])
    found = [(" & ".join(map(str, parts)), n, signs["AD"]) for (parts, n), signs in table.items()]
    assert found == [
        ("cdr < 0.5", 40, "-"),
        ("cdr >= 0.5 & cdr < 2", 25, "+"),
        ("cdr >= 2", 35, "+"),
    ]
