import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, norm
from sklearn import metrics as peer

from rulekit.errors import InputError
from rulekit.evaluate.bootstrap import Weighting
from rulekit.evaluate.metrics import challenge_figures, measure
from rulekit.evaluate.sample import Sample, checked_predictions
from tests.evaluate.simulation import (
    CLASSES,
    DESIGNS,
    coverage,
    is_about_95,
    study,
    three_classes,
    two_columns,
)


@pytest.mark.parametrize("design", ["plain", "weighted"])
def test_two_class_figures_equal_scikit_learn(design):
    y, proba, keywords = study(0, 400, design)
    proba = proba.round(1)  # ties, and risks of exactly one half
    truth, call = y == CLASSES[1], proba[:, 1] > 0.5
    weighted = {"sample_weight": keywords.get("weights")}
    expected = {
        "accuracy": peer.accuracy_score(truth, call, **weighted),
        "precision": peer.precision_score(truth, call, **weighted),
        "ppv": peer.precision_score(truth, call, **weighted),
        "npv": peer.precision_score(~truth, ~call, **weighted),
        "recall": peer.recall_score(truth, call, **weighted),
        "sensitivity": peer.recall_score(truth, call, **weighted),
        "specificity": peer.recall_score(~truth, ~call, **weighted),
        "f1": peer.f1_score(truth, call, **weighted),
        "balanced_accuracy": peer.balanced_accuracy_score(truth, call, **weighted),
        "auc": peer.roc_auc_score(truth, proba[:, 1], **weighted),
        "brier": peer.brier_score_loss(truth, proba[:, 1], **weighted),
    }
    found = measure(y, proba, CLASSES, **keywords)
    assert {name: getattr(found, name) for name in found.intervals} == pytest.approx(expected)
    assert np.array_equal(found.confusion, peer.confusion_matrix(truth, call))
    assert found.n == len(y)


@pytest.mark.parametrize("digits", [0, 1, 2, 9])
def test_auc_equals_scikit_learn_among_ties_and_runs_of_one_class(digits):
    rng = np.random.default_rng(digits)
    is_case, weights = rng.random(300) < 0.3, rng.random(300)
    score = rng.normal(2 * is_case).round(digits)
    found = Weighting(Sample.of(300, weights, None)).auc(score, is_case)
    assert found.item() == pytest.approx(peer.roc_auc_score(is_case, score, sample_weight=weights))


def test_three_class_figures_equal_scikit_learn():
    y, proba, classes = three_classes(0, 300)
    codes, call = [classes.index(label) for label in y], proba.argmax(axis=1)
    weights = np.random.default_rng(0).uniform(1, 3, len(y))
    found = measure(y, proba, classes, weights=weights)
    rates = np.array(peer.precision_recall_fscore_support(codes, call, sample_weight=weights)[:3])
    aucs = peer.roc_auc_score(codes, proba, multi_class="ovr", average=None, sample_weight=weights)
    assert [found.precision, found.recall, found.f1] == pytest.approx(rates.mean(axis=1))
    assert found.auc == pytest.approx(aucs.mean())
    assert found.brier == pytest.approx(peer.brier_score_loss(codes, proba, sample_weight=weights))
    for k, one in enumerate(found.per_class):
        assert (one.label, one.n) == (classes[k], codes.count(k))
        assert [one.ppv.value, one.sensitivity.value, one.f1.value] == pytest.approx(rates[:, k])
        assert one.auc.value == pytest.approx(aucs[k])
        rest = np.not_equal(codes, k), call != k
        specificity = peer.recall_score(*rest, sample_weight=weights)
        assert one.specificity.value == pytest.approx(specificity)


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_the_truth(design):
    cut = 0.75 + np.log(0.7 / 0.3) / 1.5  # the marker at which the risk is one half
    sensitivity, specificity = norm.sf(cut - 1.5), norm.cdf(cut)
    hits, false_alarms = 0.3 * sensitivity, 0.7 * (1 - specificity)
    risk = study(0, 200_000)[1][:, 1]
    truths = {
        "accuracy": hits + 0.7 * specificity,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": hits / (hits + false_alarms),
        "npv": 0.7 * specificity / (1 - hits - false_alarms),
        "f1": 2 * hits / (0.3 + hits + false_alarms),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "auc": norm.cdf(1.5 / np.sqrt(2)),
        "brier": (risk * (1 - risk)).mean(),
    }
    studies = (study(seed, 300, design) for seed in range(400))
    found = [measure(y, p, CLASSES, seed=s, **k).intervals for s, (y, p, k) in enumerate(studies)]
    covered = {name: coverage([one[name] for one in found], truths[name]) for name in truths}
    assert all(map(is_about_95, covered.values())), covered


def test_perfect_score_keeps_a_wide_interval():
    found = measure(["stable"] * 50 + ["progressed"] * 8, two_columns([0] * 50 + [1] * 8), CLASSES)
    assert found.accuracy == found.auc == 1
    assert all(high - low > 0.03 for low, high in found.intervals.values())
    jeffreys = beta.ppf(0.025, 8.5, 0.5)
    assert found.intervals["sensitivity"] == pytest.approx((jeffreys, 1), abs=0.03)


def test_repeating_or_scaling_everyone_adds_no_information():
    y, proba, _ = study(1, 80)
    people = np.repeat(np.arange(80), 4)
    once = measure(y, proba, CLASSES).intervals
    repeated = measure(y[people], proba[people], CLASSES, people=people).intervals
    scaled = measure(y, proba, CLASSES, weights=np.full(80, 7.0)).intervals
    for name, limits in once.items():
        assert repeated[name] == pytest.approx(limits)
        assert scaled[name] == pytest.approx(limits)


def test_row_order_plays_no_part_when_people_are_named():
    y, proba, keywords = study(2, 60, "clustered")
    people, order = keywords["people"].astype(str), np.random.default_rng(0).permutation(len(y))
    first = measure(y, proba, CLASSES, people=people)
    second = measure(y[order], proba[order], CLASSES, people=people[order])
    assert second.intervals["auc"] == pytest.approx(first.intervals["auc"])


@pytest.mark.parametrize(
    ("y", "risks", "undefined"),
    [
        (["stable"] * 2, [0.1, 0.9], {"auc", "sensitivity", "recall", "f1", "balanced_accuracy"}),
        (["stable", "progressed"], [0.1, 0.2], {"ppv", "precision"}),
        (["stable", "progressed"], [0.8, 0.9], {"npv"}),
    ],
)
def test_undefined_figures_are_none(y, risks, undefined):
    found = measure(y * 5, two_columns(risks * 5), CLASSES, weights=[1.1, 1.7] * 5)
    assert {name for name in found.intervals if getattr(found, name) is None} == undefined
    assert {name for name, limits in found.intervals.items() if limits is None} == undefined
    assert "NaN" not in json.dumps(asdict(found))


def test_nobody_gives_no_figures():
    found = measure([], np.empty((0, 2)), CLASSES)
    assert (found.n, found.accuracy, found.brier) == (0, None, None)


@pytest.mark.parametrize("classes", [(False, True), (4, 1), (0.5, 0.0), ("CN", "AD")])
@pytest.mark.parametrize("dtype", [None, "category"])
def test_any_labels_work_and_the_last_is_positive(classes, dtype):
    y = pd.Series([classes[0], classes[1], classes[1]], dtype=dtype)
    found = measure(y, two_columns([0.1, 0.4, 0.9]), classes)
    assert (found.sensitivity, found.specificity, found.auc) == (0.5, 1, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": ["stable", "lost"]}, "'lost' is not one of"),
        ({"proba": [0.1, 0.9]}, "shape"),
        ({"proba": [[0.1, 0.2], [0.5, 0.5]]}, "sum to 1"),
        ({"proba": [[np.nan, np.nan], [0.5, 0.5]]}, "complete"),
        ({"weights": [1, -1]}, "weight"),
        ({"people": ["a", None]}, "person"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        measure(**{"y": CLASSES, "proba": np.eye(2), "classes": CLASSES} | changes)


def challenge(figure, y, proba, classes):
    everyone = Weighting(Sample.of(len(y), None, None))
    return challenge_figures(everyone, *checked_predictions(y, proba, classes))[figure].item()


def test_hand_till_equals_scikit_learn_despite_ties():
    y, proba, classes = three_classes(1, 200)
    expected = peer.roc_auc_score([classes.index(label) for label in y], proba, multi_class="ovo")
    assert challenge("mauc", y, proba, classes) == pytest.approx(expected)
    assert np.isnan(challenge("mauc", y[y != "AD"], proba[y != "AD"], classes))


def test_bca_worked_by_hand():
    classes, calls = ["NC", "MCI", "AD"], np.eye(3)[[0, 1, 1, 1, 1]]
    # Sensitivity and specificity: NC 1/2 and 1, MCI 1 and 1/3, AD 0 and 1.
    y = ["NC", "NC", "MCI", "MCI", "AD"]
    assert challenge("bca", y, calls, classes) == pytest.approx(23 / 36)
    # Without AD its sensitivity counts 1/2, and MCI's specificity is 1/2.
    assert challenge("bca", y[:4], calls[:4], classes) == pytest.approx(0.75)
