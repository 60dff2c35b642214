import numpy as np
import pytest

from rulekit.evaluate.rule_evidence import replication, rule_evidence
from tests.evaluate.simulation import evidence_of


def cohort(rng, n=2000, prevalence=0.3, of_label=0.6, of_others=0.04):
    has_label = rng.random(n) < prevalence
    return rule_evidence(rng.random(n) < np.where(has_label, of_label, of_others), has_label)


@pytest.mark.parametrize(
    ("shift", "expected"),
    [
        ({}, "replicated"),
        ({"prevalence": 0.03}, "replicated"),
        ({"prevalence": 0.9}, "replicated"),
        ({"of_others": 0.3}, "weaker"),
        ({"of_label": 0.3, "of_others": 0.35}, "failed"),
        ({"of_label": 0.04, "of_others": 0.6}, "failed"),
        ({"of_label": 0.002, "of_others": 0.0}, "too few"),
        ({"prevalence": 0.001}, "too few"),
    ],
)
def test_planted_shift_gives_its_verdict(shift, expected):
    rng = np.random.default_rng(0)
    assert {replication(cohort(rng), cohort(rng, **shift)).verdict for _ in range(15)} == {expected}


def test_a_true_ratio_of_two_seldom_fails_in_a_small_cohort():
    rng, doubling = np.random.default_rng(0), {"of_label": 0.4, "of_others": 0.2}
    held_out = evidence_of(400, 200, 600, 800)
    verdicts = [replication(held_out, cohort(rng, 100, **doubling)).verdict for _ in range(200)]
    assert verdicts.count("failed") <= 2
    assert verdicts.count("inconclusive") > 40


@pytest.mark.parametrize(
    ("held_out", "external", "expected"),
    [
        ((90, 10, 10, 90), (50, 50, 50, 50), "failed"),  # 0.76 to 1.3 rules out 3
        ((60, 50, 40, 50), (50, 50, 50, 50), "inconclusive"),  # but not 1.1
        (None, (50, 50, 50, 50), "inconclusive"),
        (None, (20, 60, 80, 40), "failed"),
    ],
)
def test_an_interval_that_reaches_one_fails_only_if_it_rules_the_effect_out(
    held_out, external, expected
):
    held_out = held_out and evidence_of(*held_out)
    assert replication(held_out, evidence_of(*external)).verdict == expected


@pytest.mark.parametrize(
    ("cells", "too_few"),
    [((9, 0, 50, 90), True), ((9, 1, 1, 90), False), ((8, 5, 1, 90), True), ((40, 0, 5, 9), True)],
)
def test_ten_is_enough_and_nine_is_not(cells, too_few):
    assert (replication(None, evidence_of(*cells)).verdict == "too few") == too_few


def test_line_between_replicated_and_weaker_is_half_the_log_ratio():
    nine = evidence_of(90, 10, 10, 90)
    assert replication(nine, evidence_of(61, 20, 39, 80)).verdict == "replicated"
    assert replication(nine, evidence_of(59, 20, 41, 80)).verdict == "weaker"


def test_infinite_held_out_ratio_can_be_matched_by_a_finite_one():
    infinite = evidence_of(30, 0, 70, 100)
    assert replication(infinite, evidence_of(300, 10, 700, 990)).verdict == "replicated"
    assert replication(infinite, evidence_of(300, 100, 700, 900)).verdict == "weaker"


def test_infinite_external_ratio_is_not_weaker_for_coming_from_a_small_cohort():
    assert (
        replication(evidence_of(4000, 1, 1000, 5000), evidence_of(12, 0, 3, 15)).verdict
        == "replicated"
    )


@pytest.mark.parametrize(
    ("held_out", "words"),
    [(None, "no held-out"), ((0, 0, 9, 9), "no held-out"), ((30, 50, 70, 50), "was not above 1")],
)
def test_without_held_out_support_nothing_is_replicated(held_out, words):
    found = replication(held_out and evidence_of(*held_out), evidence_of(60, 20, 40, 80))
    assert found.verdict == "external only"
    assert words in found.reason
