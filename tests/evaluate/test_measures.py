"""Rates in a task with follow-up, against illness-death simulations whose truth is known."""

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.evaluate.measures import measures_for, measures_with
from rulekit.evaluate.rule_evidence import rule_evidence
from rulekit.rules.rule import Condition, Rule
from rulekit.study.settings import TrialSettings
from rulekit.study.steps.rules import prognosis
from tests.evaluate.simulation import coverage, two_columns

RULE = Rule((Condition("marker", ">=", 1),), "progressed")
SHARE, HORIZON = 0.3, 10
ONSET, DEATH = np.array([0.015, 0.05]), np.array([0.04, 0.09])  # without the marker, and with it
RISKS = ONSET / (ONSET + DEATH) * (1 - np.exp(-HORIZON * (ONSET + DEATH)))  # 11.5% and 26.9%


def followed(n, seed=0, dropout=(0.04, 0.12), untested=0.0):
    """Return a task in which the marker raises the rates of onset, of death and of dropout."""
    rng = np.random.default_rng(seed)
    marker = (rng.random(n) < SHARE).astype(int)
    times = rng.exponential(1 / np.array([dropout, ONSET, DEATH])[:, marker])
    table = pd.DataFrame(
        {
            "marker": np.where(rng.random(n) < untested, np.nan, marker),
            "time": times.min(axis=0).clip(max=15),
            "event": np.where(times.min(axis=0) < 15, times.argmin(axis=0), 0),
        }
    )
    return rulekit.read_cohort(table, time="time", event="event").task(horizon=HORIZON)


def true_figures():
    overall = SHARE * RISKS[1] + (1 - SHARE) * RISKS[0]
    sensitivity, false_rate = SHARE * RISKS[1] / overall, SHARE * (1 - RISKS[1]) / (1 - overall)
    return {
        "confidence": RISKS[1],
        "otherwise": RISKS[0],
        "lift": RISKS[1] / overall,
        "sensitivity": sensitivity,
        "specificity": 1 - false_rate,
        "likelihood_ratio": sensitivity / false_rate,
    }


@pytest.fixture(scope="module")
def large():
    return followed(30_000, untested=0.3)


def test_rates_are_absolute_risks_despite_deaths_dropout_and_missing_tests(large):
    evidence = measures_with(large).rule(RULE)
    for name, truth in true_figures().items():
        assert getattr(evidence, name).value == pytest.approx(truth, rel=0.06), name
    assert evidence.confidence.value == pytest.approx(0.269, abs=0.015)


def test_counts_curve_trial_and_calibration_give_one_risk_for_one_group(large):
    measures, outlook = measures_for(large, large, 0), prognosis(RULE, large, TrialSettings())
    evidence = measures.rule(RULE)
    fit = measures.calibration(two_columns(np.where(RULE.covers(measures.X), 0.3, 0.1)))
    assert evidence.confidence == outlook.covered.at(HORIZON) == outlook.trial.event_rate
    assert evidence.confidence == fit.bins[-1].observed
    assert evidence.counts.confidence == evidence.confidence.value
    assert evidence.otherwise == outlook.not_covered.at(HORIZON)
    assert fit.observed == outlook.trial.event_rate_all
    assert measures.shares()[1] == fit.observed.value
    assert evidence.at_risk == outlook.covered.n > evidence.counts.covered


def test_a_rule_for_staying_stable_has_the_complementary_rate(large):
    rules = RULE, Rule(RULE.conditions, "stable")
    ill, well = (measures_with(large).rule(rule) for rule in rules)
    assert ill.confidence.value + well.confidence.value == pytest.approx(1)
    assert ill.likelihood_ratio.value * well.likelihood_ratio.value == pytest.approx(1)


def test_with_nobody_lost_the_figures_are_those_of_the_plain_table():
    task = followed(600, dropout=(1e-9, 1e-9))
    ours = measures_with(task).rule(RULE)
    plain = rule_evidence(RULE.truth(task.X), task.y == "progressed")
    assert ours.p_value == pytest.approx(plain.p_value)
    for name in true_figures():
        assert getattr(ours, name).value == pytest.approx(getattr(plain, name).value)
        # Posterior quantiles against Wilson's limits: two methods, so close and not equal.
        assert getattr(ours, name).interval == pytest.approx(
            getattr(plain, name).interval, rel=0.04
        )


def test_intervals_cover_the_truth_in_groups_of_five_hundred():
    task = followed(60_000)
    people = np.split(np.random.default_rng(0).permutation(task.outcome.people), 12)
    blocks = (task.take(pd.Index(block)) for block in people)  # taking from a block is quicker
    parts = (block.take(block.outcome.people[start::10]) for block in blocks for start in range(10))
    studies = [measures_with(part).rule(RULE) for part in parts]
    for name, truth in true_figures().items():
        assert coverage([getattr(study, name).interval for study in studies], truth) >= 0.9, name


def test_a_rule_that_covers_nobody_has_no_rate(large):
    evidence = measures_with(large).rule(Rule((Condition("marker", ">", 5),), "progressed"))
    assert (evidence.confidence.value, evidence.likelihood_ratio.value, evidence.p_value) == (
        None,
    ) * 3
    assert (evidence.counts.support, evidence.sensitivity.value) == (0, 0)


def test_under_ten_people_give_no_curve_or_mean_risk():
    table = pd.DataFrame({"x": np.arange(9.0) ** 2, "y": ["AD", "NC", "NC"] * 3})
    task = rulekit.read_cohort(table, target="y").task()
    score = measures_for(task, task, 0).score("m", "all", two_columns(np.linspace(0.1, 0.9, 9)))
    assert (score.roc, score.net_benefit, score.calibration.predicted) == (None, None, None)
    assert score.performance.brier is None


def test_a_rules_hazard_ratio_is_the_true_one_and_needs_events_on_both_sides():
    rng = np.random.default_rng(0)
    marker = np.arange(4000) % 2
    onset, lost = rng.exponential([20 / 3**marker, np.full(4000, 15)])
    table = pd.DataFrame({"marker": marker, "time": np.fmin(onset, lost), "event": onset < lost})

    def ratio(rows):
        cohort = rulekit.read_cohort(rows.astype({"event": int}), time="time", event="event")
        return measures_with(cohort.task(horizon=5)).rule(RULE).hazard_ratio

    estimate = ratio(table)
    assert 2.4 < estimate.low < 3 < estimate.high < 3.7
    assert ratio(table.assign(event=table["event"] & (marker == 1))).value is None


def test_a_rule_that_covers_everyone_has_a_ratio_of_one_that_is_not_certain(large):
    evidence = measures_with(large).rule(Rule((Condition("marker", ">=", 0),), "progressed"))
    assert (
        evidence.likelihood_ratio.low
        < evidence.likelihood_ratio.value
        == 1
        < evidence.likelihood_ratio.high
    )
    assert evidence.hazard_ratio.value is None
