import numpy as np
import pandas as pd

from rulekit.prepare.filters import ColumnFilter, sparse_rows


def table():
    row = np.arange(200.0)
    columns = {
        "half": np.where(row < 100, np.nan, row),
        "over half": np.where(row < 101, np.nan, row),
        "ten": row < 10,
        "nine": np.where(row > 150, np.nan, row < 9),
        "twenty": np.where(row < 20, "yes", "no"),
        "same": 3,
        "empty": np.nan,
    }
    return pd.DataFrame(columns)


def test_limits_are_exact_and_each_drop_has_its_reason():
    fitted = ColumnFilter().fit(table())
    assert list(fitted.transform(table())) == fitted.selected_ == ["half", "ten", "twenty"]
    assert fitted.dropped_ == {
        "over half": "50.5% missing (the limit is 50%)",
        "nine": "fewer than 10 people differ from the commonest value",
        "same": "the same value for everyone",
        "empty": "no values",
    }


def test_the_ninety_percent_rule_includes_ninety():
    fitted = ColumnFilter(max_same=0.9).fit(table())
    assert fitted.selected_ == ["half"]
    assert fitted.dropped_["twenty"] == "90.0% have the same value (the limit is 90%)"


def test_a_row_exactly_half_missing_is_not_sparse():
    X = pd.DataFrame({"a": [1, None, None], "b": ["x", "y", None]})
    assert sparse_rows(X, 0.5).tolist() == [False, False, True]


def test_a_limit_is_quoted_as_it_was_set():
    X = pd.DataFrame({"rare": [0] * 996 + [1] * 4, "gaps": [np.nan] * 126 + [*range(874)]})
    assert ColumnFilter(0.125, 0, 0.995).fit(X).dropped_ == {
        "rare": "99.6% have the same value (the limit is 99.5%)",
        "gaps": "12.6% missing (the limit is 12.5%)",
    }
