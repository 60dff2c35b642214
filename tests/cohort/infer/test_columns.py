import polars as pl
import pytest

from rulekit.cohort.infer.columns import find_column, is_absent, read_column
from rulekit.cohort.spec import ColumnMap


@pytest.mark.parametrize(
    ("cells", "known", "expected"),
    [
        (["84.4", ">470", "< 8", "≥470", "<=8,5"], {}, [84.4, 470, 8, 470, 8.5]),
        (["71", "90+", "90+"], {}, [71, 90, 90]),
        (["10", ">47"], {"multiply": 10}, [100, 470]),
        (["10", ">470"], {"range": [0, 500]}, [10, 470]),
        (["71", ">89"], {"nacc": "NACCAGE"}, [71, 89]),
    ],
)
def test_a_value_beyond_a_limit_is_set_to_it_and_counted(cells, known, expected):
    notes = []
    assert read_column(pl.Series("x", cells), ColumnMap(**known), notes).values.tolist() == expected
    assert [note.count for note in notes] == [
        sum(not cell[-1].isdigit() or not cell[0].isdigit() for cell in cells)
    ]


@pytest.mark.parametrize("levels", [["<65", ">=65"], ["1", "2", ">2"], ["1-5", "<1", ">5"]])
def test_bands_stay_levels(levels):
    column = read_column(pl.Series("x", levels * 9), ColumnMap(), [])
    assert list(column.variable.levels) == levels


def test_a_name_is_found_as_r_rewrites_it_but_signs_and_numbers_still_differ():
    assert find_column("TMT-A", ["TMT.B", "TMT.A"], "column") == "TMT.A"
    assert is_absent("Q1.1", ["Q11"])
    assert is_absent("A-", ["A"])


@pytest.mark.parametrize(
    ("rest", "code", "is_missing"),
    [
        (range(31), 99, True),
        (range(150, 450), 999, True),
        ([250, 300], -999, True),
        (range(31), -4, True),
        (range(50, 90), -1, True),
        (range(-20, 20), -999, True),
        (range(200, 1700), 999, False),
        ([70, 75] * 20, 99, False),
        ([250, 300], 999, False),
        (range(-20, 20), -4, False),
        ([0, 1] * 20, -1, False),
        ([0.3 * 1.14**n for n in range(30)], 97, False),  # as skewed as CRP
        ([0.3 * 1.14**n for n in range(30)], 999, True),
        ([18.1 + 0.7 * n for n in range(30)], 99, True),  # as even as BMI
    ],
)
def test_a_code_for_unknown_is_missing_where_it_cannot_be_a_value(rest, code, is_missing):
    cells, notes = pl.Series("x", [*rest, code]).cast(pl.String), []
    last = read_column(cells, ColumnMap(), notes).values[-1]
    assert (last != code) == is_missing == any("made missing" in note.text for note in notes)
    assert read_column(cells, ColumnMap(range=[-999, 2000]), []).values[-1] == code


def test_codes_for_unknown_are_sought_before_a_change_of_unit_and_not_after():
    cells = pl.Series("x", [*range(50, 80), 999, -99]).cast(pl.String)
    doubled = read_column(cells, ColumnMap(multiply=2), []).values
    assert pl.Series(doubled, nan_to_null=True).to_list() == [*range(100, 160, 2), None, None]
    assert read_column(pl.Series("x", ["0", "99"]), ColumnMap(multiply=-1), []).values[1] == -99
