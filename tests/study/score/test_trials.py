import numpy as np

from rulekit.study.score.subjects import Subjects
from rulekit.study.score.trials import centre_numbers


def numbered(illness, events_by_centre):
    sites = [f"S{i}" for i, events in enumerate(events_by_centre) for _ in range(2 * events)]
    table = illness.table(len(sites), 0).assign(site=sites, time=4.0)
    people = Subjects.of(illness.read(table.assign(event=np.arange(len(sites)) % 2)).task())
    numbers = centre_numbers(people, np.ones(len(sites), dtype=bool))
    return None if numbers is None else dict(zip(people.site, numbers.tolist(), strict=True))


def test_small_centres_are_merged_until_they_hold_twenty_events(illness):
    assert numbered(illness, [12, 40, 9, 20, 3]) == {"S1": 0, "S3": 1, "S0": 2, "S2": 2, "S4": 2}


def test_two_centres_are_too_few_to_pool(illness):
    assert numbered(illness, [40, 30, 5]) is None
