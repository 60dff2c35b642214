import numpy as np
import pandas as pd
import pytest

from rulekit.explain.peers import deviations, matched_peers


@pytest.mark.parametrize(("value", "band"), [(3, "low"), (4, "medium"), (6, "medium"), (7, "high")])
def test_bands_are_thirds_of_the_peers(value, band):
    found = deviations(pd.DataFrame({"a": [value]}), pd.DataFrame({"a": [*range(1, 10)] * 2}))["a"]
    assert (found.band, found.peer_mean, found.difference, found.n) == (band, 5, value - 5, 18)
    assert found.z == pytest.approx((value - 5) / (120 / 17) ** 0.5)


def test_the_answer_that_everyone_gives_is_medium_and_the_incomparable_is_left_out():
    peers = pd.DataFrame({"a": 0.0, "site": "x", "few": [*range(9), np.nan], "gap": 1.0})
    person = pd.DataFrame([{"a": 0.0, "site": "x", "few": 1, "gap": np.nan}])
    found = deviations(person, peers)
    assert [(name, part.band, part.z) for name, part in found.items()] == [("a", "medium", None)]
    assert deviations(person, peers[:0]) == {}


def test_peers_share_the_sex_are_nearest_in_age_and_exclude_the_person():
    group = pd.DataFrame({"age": [70, 70, 71, 68, 72, 90], "sex": [1, 2, 1, 1, 1, 1]})
    found = matched_peers(group[:1], group, same=["sex"], near="age", n=2)
    assert found.index.tolist() == [2, 3, 4]  # 68 and 72 tie
    unknown = group[:1].assign(age=np.nan, sex=np.nan)
    assert len(matched_peers(unknown, group, same=["sex"], near="age", n=2)) == 5


def test_many_rows_of_a_few_peers_give_no_mean():
    peers = pd.DataFrame({"a": np.arange(27.0)}, index=np.arange(27) // 3)
    assert deviations(pd.DataFrame({"a": [1.0]}), peers) == {}
