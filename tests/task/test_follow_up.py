from dataclasses import replace

import numpy as np
import pytest

from rulekit.task.follow_up import CENSORED, DIED, EVENT
from tests.cohort.hand_made import cohort_of, simulated_progression


def _rate(task):
    return np.average(task.y == "progressed", weights=task.weights)


def test_each_fate_is_told_apart():
    histories = {
        "died": {0: "MCI", 1: "MCI"},
        "died_unseen": {0: "MCI"},
        "gap": {0: "MCI", 5: "MCI"},
        "late": {0: "MCI", 1: "MCI", 2: "MCI", 3: "MCI", 4: "AD"},
        "lost": {0: "MCI", 1: "MCI", 2: "MCI", 2.6: "MCI"},
        "other_cause": {0: "MCI", 1: "FTD"},
        "reverted": {0: "MCI", 1: "NC", 2: "NC", 2.9: "NC"},
        "third_visit": {0: "MCI", 1: "MCI", 2: "MCI", 3.1: "AD"},
    }
    task = cohort_of(histories, {"death_years": {"died": 1.8, "died_unseen": 2.5}}).task(
        "mci_progression"
    )
    assert task.y.to_dict() == {
        "gap": "stable",
        "late": "stable",
        "other_cause": "progressed",
        "reverted": "stable",
        "third_visit": "progressed",
    }
    assert [(step.reason.split()[0], step.removed) for step in task.flow[1:]] == [
        ("Died", 2),
        ("Lost", 1),
    ]
    status = task.follow_up.outcome["status"]
    assert list(status[["died", "died_unseen", "late"]]) == [DIED, CENSORED, EVENT]


def test_weights_match_a_hand_worked_life_table():
    # Year 1: 1 of 5 progresses. Two are then lost. Year 3: 1 of 2. Risk = 1 - 4/5 * 1/2.
    histories = {
        "a": {0: "MCI", 1: "AD"},
        "b": {0: "MCI", 1: "MCI"},
        "c": {0: "MCI", 1: "MCI"},
        "d": {0: "MCI", 1: "MCI", 2: "MCI", 3: "AD"},
        "e": {0: "MCI", 1: "MCI", 2: "MCI", 3: "MCI"},
    }
    assert _rate(cohort_of(histories).task("mci_progression")) == pytest.approx(0.6)


def test_weights_recover_a_known_risk_that_dropping_the_lost_overstates():
    task = cohort_of(simulated_progression(12_000, 0.25, 0.3, seed=0)).task("mci_progression")
    truth = 1 - 0.75**3
    assert _rate(task) == pytest.approx(truth, abs=0.015)  # two standard errors
    assert (task.y == "progressed").mean() > truth + 0.1


def test_weights_allow_for_the_more_impaired_dropping_out_sooner():
    severe = np.arange(12_000) % 2 == 1
    histories = simulated_progression(
        12_000, np.where(severe, 0.4, 0.05), np.where(severe, 0.4, 0.1), seed=1
    )
    cohort = cohort_of(histories, SUM=dict(zip(histories, severe, strict=True)))
    truth = 1 - (0.6**3 + 0.95**3) / 2
    assert _rate(cohort.task("mci_progression")) == pytest.approx(truth, abs=0.015)


def test_training_weights_do_not_depend_on_test_people():
    histories = simulated_progression(400, 0.25, 0.3, seed=2)
    train, test = cohort_of(histories).task("mci_progression").split()
    changed = histories | {person: {0: "MCI"} for person in test.follow_up.X.index}
    other_train, _ = cohort_of(changed).task("mci_progression").split()
    assert train.weights.equals(other_train.weights)


def test_an_event_between_visits_either_side_of_the_horizon_is_in_neither_class():
    task = cohort_of({"a": {0: "MCI", 6: "AD"}, "b": {0: "MCI", 3: "MCI"}}).task("mci_progression")
    assert task.y.to_dict() == {"b": "stable"}
    assert "either side" in task.flow[-1].reason


@pytest.mark.parametrize("gap", [1.12, 2.0])
def test_risk_is_recovered_when_the_horizon_falls_between_visits(gap):
    rng, histories = np.random.default_rng(3), {}
    for person, onset in enumerate(rng.exponential(1 / 0.135, 12_000)):
        times = np.r_[0, rng.normal(gap, 0.12, min(rng.geometric(0.12) - 1, 4)).cumsum()]
        histories[f"p{person:05}"] = {t: "AD" if t >= onset else "MCI" for t in times}
    task = cohort_of(histories).task("mci_progression")
    assert _rate(task) == pytest.approx(1 - np.exp(-3 * 0.135), abs=0.015)


def test_an_exact_onset_just_after_the_horizon_is_not_within_it():
    cohort = cohort_of({"a": {0: "MCI", 3.1: "AD"}, "b": {0: "MCI", 2.9: "AD"}})
    task = replace(cohort, exact_onset=True).task("mci_progression")
    assert task.y.to_dict() == {"a": "stable", "b": "progressed"}
