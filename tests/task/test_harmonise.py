import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.task.harmonise import load_conversions
from rulekit.task.variables import completed

TYPED_FROM_MONSELL = {
    ("NACCMOCA", "NACCMMSE"): {0: 6, 10: 16, 17: 23, 18: 24, 20: 26, 24: 29, 26: 29, 27: 30},
    ("CRAFTURS", "LOGIMEM"): {1: 0, 4: 2, 14: 12, 25: 23},
    ("CRAFTDRE", "MEMUNITS"): {0: 0, 2: 3, 10: 8, 19: 18, 25: 24},
    ("MINTTOTS", "BOSTON"): {0: 1, 14: 11, 23: 20, 26: 24, 32: 30},
    ("DIGFORCT", "DIGIF"): {4: 5, 9: 9, 14: 12},
    ("DIGBACCT", "DIGIB"): {7: 7, 13: 12},
    ("DIGFORSL", "DIGIFLEN"): {0: np.nan, 3: 4, 9: 8},
    ("DIGBACLS", "DIGIBLEN"): {0: 0, 2: 2, 8: 7},
}


def nacc(**columns):
    table = pd.DataFrame(columns)
    ids = [f"NACC{n:06}" for n in range(len(table))]
    visit = {"VISITYR": 2016, "VISITMO": 1, "VISITDAY": 1, "NACCUDSD": 1, "NACCAGE": 70}
    return rulekit.read_cohort(table.assign(NACCID=ids, **visit))


@pytest.mark.parametrize(("tests", "scores"), TYPED_FROM_MONSELL.items(), ids=str)
def test_each_conversion_gives_the_published_score(tests, scores):
    new, old = tests
    task = nacc(**{new: list(scores)}).task("nc_mci", predictors=[old])
    np.testing.assert_array_equal(task.X[old], list(scores.values()))


def test_only_an_empty_score_is_filled_and_the_cohort_keeps_what_was_observed():
    cohort = nacc(NACCMMSE=[20, -4, 96, -4], NACCMOCA=[30, 17, 18, 88])
    task = cohort.task("nc_mci", with_=["NACCMMSE"])
    np.testing.assert_array_equal(task.X["NACCMMSE"], [20, 23, 24, np.nan])
    assert list(task.context["battery"].dropna().str.startswith("newer")) == [False, True, True]
    assert "NACCMMSE from NACCMOCA for 2" in task.notes[0]
    assert cohort.visits["NACCMMSE"].count() == 1
    assert cohort.task("nc_mci", with_=["NACCMMSE"], harmonise=False).X["NACCMMSE"].count() == 1
    assert completed(completed(cohort)).visits.equals(completed(cohort).visits)


def test_a_users_conversions_replace_ours(tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text("Old test;New test;Old score;New score\nNACCMMSE;NACCMOCA;22,5;17\n")
    task = nacc(NACCMOCA=[17, 18]).task("nc_mci", predictors=["NACCMMSE"], conversions=file)
    np.testing.assert_array_equal(task.X["NACCMMSE"], [22.5, np.nan])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("A,B,1,2\nA,B,1,3", "two ways"), ("A,B,1,2\nA,B,2,1", "falls"), ("A,B,1,x", "two numbers")],
)
def test_a_faulty_conversion_is_refused(tmp_path, rows, cause):
    (tmp_path / "mine.csv").write_text(f"new_test,old_test,new_score,old_score\n{rows}\n")
    with pytest.raises(rulekit.InputError, match=cause):
        load_conversions(tmp_path / "mine.csv")
