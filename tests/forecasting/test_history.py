from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rulekit.forecasting.history import History
from tests.cohort.hand_made import cohort_of

NAN = np.nan


@pytest.fixture
def cohort():
    made = cohort_of({"a": {0: "NC", 1: None, 3: "MCI", 4: "FTD"}, "b": {0: None, 2: "AD"}})
    return replace(made, visits=made.visits.assign(TEST=[28, NAN, 22, 25, NAN, 10]))


def test_pairs_join_each_visit_to_each_later_diagnosis(cohort):
    pairs = History(cohort, "any").pairs(pd.Index(["a", "b"]))
    assert list(pairs.itertuples(name=None)) == [
        ("a", 0, "NC", 3, "MCI"),
        ("a", 0, "NC", 4, "AD"),
        ("a", 1, "NC", 2, "MCI"),
        ("a", 1, "NC", 3, "AD"),
        ("a", 2, "MCI", 1, "AD"),
        ("b", 4, "none recorded", 2, "AD"),
    ]


def test_features_match_a_table_worked_by_hand(cohort):
    history = History(cohort)
    table = history.features(history.origins(range(6)), ["TEST"], ["TEST"])
    expected = {
        "TEST": [28, 28, 22, 25, NAN, 10],
        "TEST: highest": [28, 28, 28, 28, NAN, 10],
        "TEST: lowest": [28, 28, 22, 22, NAN, 10],
        "TEST: last change": [NAN, NAN, -6, 3, NAN, NAN],
        "TEST: years since": [0, 1, 0, 0, NAN, 0],
    }
    np.testing.assert_array_equal(table[list(expected)], pd.DataFrame(expected))


@pytest.mark.parametrize("seed", range(3))
def test_features_are_those_of_a_cohort_that_ends_at_the_origin(seed):
    rng = np.random.default_rng(seed)
    made = cohort_of({who: dict(enumerate(rng.choice(["NC", "AD", None], 5))) for who in "abcd"})
    visits = made.visits.assign(
        TEST=rng.choice([NAN, 1, 2, 3], 20), RACE=rng.choice([NAN, 1, 2], 20)
    )
    for year in range(5):
        found = []
        for kept in (visits, visits[visits["years"] <= year]):
            history = History(replace(made, visits=kept))
            origins = history.origins(np.flatnonzero(history.visits["years"] == year))
            found.append(history.features(origins, ["TEST", "RACE"], ["TEST"]))
        pd.testing.assert_frame_equal(*found)


def test_only_what_changes_in_the_people_named_is_summarised(cohort):
    history = History(cohort)
    assert history.changing(["SEX", "RACE", "TEST"], pd.Index(["a"])) == ["TEST"]
    assert history.changing(["SEX", "RACE", "TEST"], pd.Index(["b"])) == []
