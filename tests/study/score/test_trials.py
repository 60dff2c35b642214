import numpy as np
import pandas as pd
import pytest

from rulekit.evaluate.survival.pooling import Pooled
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


def test_which_centres_are_merged_does_not_depend_on_who_had_the_event(illness):
    table = illness.table(600, 0).assign(site=[f"S{i % 30}" for i in range(600)], time=4.0)
    groupings = set()
    for seed in range(5):
        events = np.random.default_rng(seed).permutation(600) % 3 == 0
        people = Subjects.of(illness.read(table.assign(event=events.astype(int))).task())
        groupings.add(tuple(centre_numbers(people, np.ones(600, dtype=bool))))
    (numbers,) = groupings
    assert np.bincount(numbers).tolist() == [60] * 10


def test_two_centres_are_too_few_to_pool(illness):
    assert numbered(illness, [40, 30, 5]) is None


def test_centres_that_few_outlast_still_count_at_a_late_time(illness, score):
    # In the three illest centres, under ten people are left at five years.
    bases = enumerate((0.03, 0.03, 0.03, 0.3, 0.3, 0.3))
    tables = [illness.table(150, seed, base=base).assign(site=f"H{seed}") for seed, base in bases]
    result = score(illness.read(pd.concat(tables, ignore_index=True)), horizon=5)
    card, age = result.tasks[0].card.models[:2]
    assert sum(centre.observed_expected.value is None for centre in card.centres.each) == 3
    late, whole = card.centres.at(5), card.internal.at(5)
    assert late.observed_expected.value == pytest.approx(whole.observed_expected.value, abs=0.1)
    assert card.centres.spread["observed_expected"] == Pooled(late.observed_expected)
    gain = late.auc.value - age.centres.at(5).auc.value
    assert age.centres.card_gain.auc.value == pytest.approx(gain)
