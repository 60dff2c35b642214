import json
from dataclasses import asdict
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact, norm

from rulekit.errors import InputError
from rulekit.evaluate.rule_evidence import holm, rule_evidence
from rulekit.rules.rule import Condition, Rule
from tests.evaluate.simulation import CLASSES, DESIGNS, coverage, evidence_of, is_about_95, study

FIGURES = ("confidence", "lift", "sensitivity", "specificity", "likelihood_ratio")


def test_table_worked_by_hand():
    found = evidence_of(30, 10, 20, 140)
    assert (found.n, found.covered, found.hits, found.misses) == (200, 40, 30, 20)
    values = [getattr(found, name).value for name in FIGURES]
    assert values == pytest.approx([0.75, 3, 0.6, 14 / 15, 9])
    # Koopman's score interval, from statsmodels: another method, so close and not equal.
    assert found.likelihood_ratio.interval == pytest.approx((4.823, 16.980), rel=0.02)


def test_every_small_table_gives_finite_ordered_figures_and_fishers_p():
    for cells in product([0, 1, 25], repeat=4):
        found = evidence_of(*cells)
        json.dumps(asdict(found), allow_nan=False)
        for estimate in (getattr(found, name) for name in FIGURES):
            assert estimate.value is None or estimate.low <= estimate.value <= estimate.high
            assert estimate.value is None or estimate.low < estimate.high
        if found.p_value is not None:
            expected = fisher_exact(np.reshape(cells, (2, 2)), alternative="greater").pvalue
            assert found.p_value == pytest.approx(expected)


def test_no_false_alarm_gives_a_marked_finite_ratio():
    found = evidence_of(30, 0, 70, 100)
    assert found.ratio_is_corrected
    assert found.likelihood_ratio.value == pytest.approx(30.5 / 0.5)
    assert 5 < found.likelihood_ratio.low < 10


def test_correction_does_not_turn_the_ratio_round_when_others_are_few():
    ratio = evidence_of(1, 0, 999, 10).likelihood_ratio
    assert ratio.low < 1 < ratio.value


def test_weighted_rates_equal_the_rules_own_counts():
    y, proba, keywords = study(0, 300, "weighted")
    X, rule = pd.DataFrame({"risk": proba[:, 1]}), Rule((Condition("risk", ">", 0.4),), CLASSES[1])
    found = rule_evidence(rule.covers(X), y == rule.label, **keywords)
    counts = rule.count(X, y, **keywords)
    assert (found.covered, found.hits) == (counts.covered, counts.hits)
    assert [found.confidence.value, found.lift.value] == pytest.approx(
        [counts.confidence, counts.lift]
    )


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_the_truth(design):
    cut = 0.75 + np.log(0.7 / 0.3) / 1.5
    of_cases, of_others = norm.sf(cut - 1.5), norm.sf(cut)
    confidence = 0.3 * of_cases / (0.3 * of_cases + 0.7 * of_others)
    truths = confidence, confidence / 0.3, of_cases, 1 - of_others, of_cases / of_others
    studies = (study(seed, 500, design) for seed in range(400))
    found = [rule_evidence(p[:, 1] > 0.5, y == CLASSES[1], **k) for y, p, k in studies]
    for name, truth in zip(FIGURES, truths, strict=True):
        assert is_about_95(coverage([getattr(one, name).interval for one in found], truth)), name


@pytest.mark.parametrize("design", ["weighted", "clustered"])
def test_useless_rule_is_seldom_significant(design):
    studies = (study(seed, 300, design, gap=1e-6) for seed in range(400))
    found = [rule_evidence(p[:, 1] > 0.3, y == CLASSES[1], **k) for y, p, k in studies]
    assert 0.01 < np.mean([one.p_value < 0.05 for one in found]) < 0.07


def test_people_who_were_not_tested_count_neither_for_nor_against():
    truth = np.repeat([1, 1, 0, 0, np.nan, np.nan], [89, 63, 11, 37, 85, 50])
    has_label = np.repeat([True, False] * 3, [89, 63, 11, 37, 85, 50])
    evidence = rule_evidence(truth, has_label)
    rates = evidence.sensitivity, evidence.specificity, evidence.likelihood_ratio
    assert [rate.value for rate in rates] == pytest.approx([0.89, 0.37, 89 / 63])
    assert evidence.otherwise.value == pytest.approx(11 / 48)
    assert (evidence.n, evidence.counts.undecided, evidence.counts.n) == (200, 135, 335)


def test_labels_are_not_taken_for_a_mask():
    with pytest.raises(InputError, match="boolean"):
        rule_evidence([1.0, np.nan], ["AD", "NC"])


def test_holm_worked_by_hand():
    adjusted = holm([0.04, None, 0.01, 0.03, 0.6, 0.7])
    assert adjusted == [pytest.approx(0.12), None, pytest.approx(0.05), pytest.approx(0.12), 1, 1]


def test_a_p_value_counts_nobody_as_more_than_one_person():
    # Everyone has four rows: three of each case's are covered, and one of each other person's.
    truth = [1, 1, 1, 0] * 8 + [1, 0, 0, 0] * 8
    found = rule_evidence(truth, np.arange(64) < 32, people=np.arange(64) // 4)
    assert found.p_value == pytest.approx(fisher_exact([[6, 2], [2, 6]], "greater").pvalue)
