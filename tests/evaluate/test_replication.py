import numpy as np
import pytest

from rulekit.evaluate.rule_evidence import rule_evidence, verdict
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
    assert {verdict(cohort(rng), cohort(rng, **shift)).name for _ in range(15)} == {expected}


def test_absent_variable_is_not_measurable():
    assert verdict(evidence_of(30, 10, 20, 140), None).name == "not measurable"


@pytest.mark.parametrize(
    ("cells", "too_few"),
    [((9, 0, 50, 90), True), ((9, 1, 1, 90), False), ((8, 5, 1, 90), True), ((40, 0, 5, 9), True)],
)
def test_ten_is_enough_and_nine_is_not(cells, too_few):
    assert (verdict(None, evidence_of(*cells)).name == "too few") == too_few


def test_line_between_replicated_and_weaker_is_half_the_log_ratio():
    nine = evidence_of(90, 10, 10, 90)
    assert verdict(nine, evidence_of(61, 20, 39, 80)).name == "replicated"
    assert verdict(nine, evidence_of(59, 20, 41, 80)).name == "weaker"


def test_infinite_held_out_ratio_can_be_matched_by_a_finite_one():
    infinite = evidence_of(30, 0, 70, 100)
    assert verdict(infinite, evidence_of(300, 10, 700, 990)).name == "replicated"
    assert verdict(infinite, evidence_of(300, 100, 700, 900)).name == "weaker"


def test_infinite_external_ratio_is_not_weaker_for_coming_from_a_small_cohort():
    assert verdict(evidence_of(4000, 1, 1000, 5000), evidence_of(12, 0, 3, 15)).name == "replicated"


@pytest.mark.parametrize(
    ("held_out", "words"),
    [(None, "no held-out"), ((0, 0, 9, 9), "no held-out"), ((0, 5, 9, 9), "was not above 1")],
)
def test_without_held_out_support_the_reason_says_so(held_out, words):
    found = verdict(held_out and evidence_of(*held_out), evidence_of(60, 20, 40, 80))
    assert found.name == "replicated"
    assert words in found.reason
