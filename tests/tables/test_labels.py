import pandas as pd
import polars as pl
import pytest

from rulekit.cohort.alignment import aligned
from rulekit.cohort.read import read_cohort
from rulekit.tables.labels import unified_labels
from tests.tables.typed_files import values


def table_of(**columns):
    return pd.DataFrame({"id": list("abcd"), "y": list("abab")} | columns)


@pytest.mark.parametrize("gap", "_ ")
def test_identifiers_that_differ_in_where_their_digits_part_are_two_people(gap):
    ids = [f"S1{gap}11", f"S11{gap}1", "S111", f"s 1{gap}{gap}11"]
    cohort = read_cohort(table_of(id=ids, x=[1, 2, 3, 4]), target="y", id="id")
    assert sorted(cohort.visits.groupby("person")["x"].agg(list)) == [[1, 4], [2], [3]]


def test_a_missing_code_is_not_found_in_a_label_with_the_same_digits():
    table = table_of(x=["9_9", "99", "a", "b"])
    cohort = read_cohort(table, target="y", id="id", map={"missing": [99]})
    assert values(cohort, "x") == ["9_9", None, "a", "b"]


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (["1,5", "2", "-99,0", "3"], -99),
        (["1,5", "2", "999,9", "3"], 999.9),
        (["1.5", "2", "\N{MINUS SIGN}99", "3"], -99),
        (["1.5", "2", "9,999.0", "3"], 9999),
        (["1.5", "2", "9 999", "3"], 9999),
    ],
)
def test_a_missing_code_is_found_in_any_spelling_that_is_read_as_a_number(cells, code):
    cohort = read_cohort(table_of(x=cells), target="y", id="id", map={"missing": [code]})
    assert values(cohort, "x") == [1.5, 2, None, 3]


def test_adni_codes_are_found_with_decimal_commas():
    table = table_of(RID=[1, 2, 3, 4], CDRSB=["1,5", "-1,0", "-4,0", "0,5"])
    assert values(read_cohort(table, target="y", id="RID"), "CDRSB") == [1.5, None, None, 0.5]


def test_spellings_that_are_one_level_in_a_table_are_one_across_tables():
    first, second = (
        read_cohort(table_of(x=["never", "never", past, past]), target="y", id="id")
        for past in ("ex smoker", "Ex_Smoker")
    )
    assert values(aligned(second, first.codebook), "x") == values(first, "x")


def test_a_full_stop_after_a_word_makes_no_new_level():
    cells = pl.Series("x", ["Control", "Control.", "Control", "1.", "1"])
    assert unified_labels(cells, []).to_list() == ["Control"] * 3 + ["1.", "1"]
