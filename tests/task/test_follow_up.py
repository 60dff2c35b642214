from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.evaluate.incidence import cumulative_incidence
from rulekit.task.outcome import CENSORED, COMPETING, EVENT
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
        "died": "stable",
        "gap": "stable",
        "late": "stable",
        "other_cause": "progressed",
        "reverted": "stable",
        "third_visit": "progressed",
    }
    assert [(step.reason.split()[0], step.removed) for step in task.flow[1:]] == [("Lost", 2)]
    status = task.outcome.status
    assert list(status[["died", "died_unseen", "late"]]) == [COMPETING, CENSORED, EVENT]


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


def _illness_and_death(n, gap, horizon, onset, death, dropout, seed=0):
    """Yearly rates are (others, marked). Returns the task and the marked people's true risk."""
    rng = np.random.default_rng(seed)
    marked = rng.random(n) < 0.3
    ill, dead, gone = (
        rng.exponential(1 / np.where(marked, *r[::-1])) for r in (onset, death, dropout)
    )
    times = gap * np.arange(int(horizon / gap) + 3)
    times = times + (times > 0) * rng.normal(0, 0.1, (n, len(times)))
    who, visit = np.nonzero(times < np.minimum(dead, gone)[:, None])
    years = times[who, visit]
    table = pd.DataFrame(
        {"id": who, "t": years, "dx": np.where(years >= ill[who], "D", "N"), "z": marked[who] * 1}
    ).assign(died=np.where(dead < times[:, -1], dead, np.nan)[who])
    spec = {
        "person": "id",
        "time": {"column": "t", "unit": "years"},
        "diagnosis": {"column": "dx", "NC": ["N"], "dementia": ["D"]},
        "death": {"time": "died"},
    }
    task = rulekit.read_cohort(table, map=spec).task("nc_progression", horizon)
    return task, lambda years: (ill <= np.minimum(years, dead))[marked].mean()


NEVER = (1e-9, 1e-9)


@pytest.mark.parametrize(
    ("gap", "horizon", "rates", "tolerance"),
    [
        (1, 10, [(0.015, 0.05), NEVER, (0.04, 0.12)], 0.02),
        (2, 3, [(0.05, 0.2), NEVER, (0.2, 0.2)], 0.02),
        (1, 10, [(0.015, 0.05), (0.04, 0.09), (0.03, 0.03)], 0.035),  # deaths hide some onsets
    ],
    ids=["dropout by the marker", "horizon between visits", "deaths"],
)
def test_a_groups_weighted_rate_is_its_absolute_risk(gap, horizon, rates, tolerance):
    task, truth = _illness_and_death(20_000, gap, horizon, *rates)
    marked = task.X["z"] == 1
    rate = np.average(task.y[marked] == "progressed", weights=task.weights[marked])
    times = task.follow_up.outcome[task.follow_up.X["z"] == 1]
    curve = cumulative_incidence(times["years"], times["status"], grid=[gap, 2.5, horizon])
    assert rate == pytest.approx(curve.at(horizon).value, abs=0.003)
    for years in (gap, 2.5, horizon):
        assert curve.at(years).value == pytest.approx(truth(years), abs=tolerance)


def test_the_outcome_is_the_same_at_every_whole_horizon():
    cohort = cohort_of(simulated_progression(200, 0.25, 0.2, seed=4))
    first, second = (cohort.task("mci_progression", years).outcome for years in (2, 4))
    assert first.years.equals(second.years)


def test_progression_to_ad_has_other_dementias_competing():
    cohort = cohort_of({"a": {0: "MCI", 1: "FTD", 2: "AD"}, "b": {0: "MCI", 1: "AD"}})
    task = cohort.task("mci_progression", dementia="ad")
    assert task.outcome.status.to_dict() == {"a": COMPETING, "b": EVENT}
    assert task.y.to_dict() == {"a": "stable", "b": "progressed"}
    assert (task.title, task.outcome.competing) == ("MCI to AD within 3 years", "another dementia")


def test_the_words_claim_only_what_the_cohort_records():
    histories = {"a": {0: "NC", 1: "AD"}, "b": {0: "NC", 3: "NC"}}
    bare = replace(cohort_of(histories), records_mci=False).task("nc_progression")
    assert (bare.title, bare.outcome.competing) == ("NC to dementia within 3 years", None)
    full = cohort_of(histories, {"death_years": {"a": 2.0}}).task("nc_progression")
    assert (full.outcome.event, full.outcome.competing) == ("MCI or dementia", "death")


def test_a_late_entrant_starts_the_clock_at_their_first_visit_with_mci():
    histories = {
        "first": {0: "MCI", 3: "MCI"},
        "later": {0: "NC", 2: "MCI", 3: "NC", 4: "MCI", 5: "AD"},
        "died": {0: "NC", 1: "MCI", 2: "MCI"},
        "after_dementia": {0: "AD", 1: "MCI", 2: "AD"},
        "never": {0: "NC", 1: "NC"},
    }
    cohort = cohort_of(histories, {"death_years": {"died": 2.5}})
    assert list(cohort.task("mci_progression").y.index) == ["first"]
    task = cohort.task("mci_progression", late_entry=True)
    assert task.X["BOX"].to_dict() == {"died": 1, "first": 0, "later": 2}
    assert task.y.to_dict() == {"died": "stable", "first": "stable", "later": "progressed"}
    assert task.outcome.years["died"] == 1.5
    assert 2 < task.outcome.years["later"] <= 3
    assert "2 entered at a later visit" in task.flow[-1].reason


def test_a_table_of_times_is_a_task_at_a_horizon_that_its_follow_up_supports():
    years = np.linspace(0.02, 2, 100)
    table = pd.DataFrame({"t": years, "e": np.arange(100) % 3, "x": np.arange(100) % 7})
    cohort = rulekit.read_cohort(table, time="t", event="e")
    task = cohort.task()
    assert (task.horizon, len(task.outcome.years), list(task.X)) == (1, 100, ["x"])
    assert task.class_counts()["progressed"] == ((years <= 1) & (table["e"] == 1)).sum()
    with pytest.raises(rulekit.InputError, match="past the end of follow-up"):
        cohort.task(horizon=5)
