import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

import rulekit
from rulekit.evaluate import repeats
from rulekit.evaluate.measures import measures_for
from rulekit.evaluate.metrics import measure
from tests.evaluate.simulation import coverage, two_columns


def selected_discriminant(X, is_case):
    """Return the weights and centre of a discriminant on the five columns that differ most."""
    cases, others = X[is_case].mean(axis=0), X[~is_case].mean(axis=0)
    gaps = cases - others
    return np.where(np.abs(gaps) >= np.sort(np.abs(gaps))[-5], gaps, 0), (cases + others) / 2


def cross_validated(X, is_case, rng):
    fold, risk = np.empty(len(X), dtype=int), np.empty(len(X))
    fold[np.lexsort((rng.random(len(X)), is_case))] = np.arange(len(X)) % 5
    for number in range(5):
        weights, centre = selected_discriminant(X[fold != number], is_case[fold != number])
        risk[fold == number] = expit((X[fold == number] - centre) @ weights)
    return measure(is_case, two_columns(risk), (False, True))


def test_widened_intervals_cover_the_auc_of_the_final_model_and_plain_ones_do_not():
    rng, shift = np.random.default_rng(0), np.r_[[0.35] * 4, np.zeros(26)]
    is_case, plain, widened = np.arange(150) < 45, [], []
    for _ in range(150):
        X = rng.normal(size=(150, 30)) + is_case[:, None] * shift
        mean = repeats._mean([cross_validated(X, is_case, rng) for _ in range(3)])
        trained = np.arange(150) % 5 > 0
        weights, _ = selected_discriminant(X[trained], is_case[trained])
        truth = ndtr(weights @ shift / np.linalg.norm(weights) / np.sqrt(2))
        plain.append(tuple(np.subtract(mean.intervals["auc"], truth)))
        widened.append(tuple(np.subtract(repeats._wider_rates(mean).intervals["auc"], truth)))
    assert coverage(plain, 0) < 0.9 <= coverage(widened, 0)


def test_figures_are_averaged_and_each_person_is_counted_once():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=90), "y": ["AD", "NC", "NC"] * 30})
    task = rulekit.read_cohort(table, target="y").task()
    risks = expit(rng.normal(size=(3, 90)) + (task.y == "AD").to_numpy())
    scores = [measures_for(task, task, 0).score("m", "all", two_columns(risk)) for risk in risks]
    mean = repeats.over_repeats(scores)
    assert mean.performance.auc == pytest.approx(np.mean([s.performance.auc for s in scores]))
    assert mean.gain.auc.value == pytest.approx(mean.performance.auc - 0.5)
    assert mean.performance.n == np.sum(mean.performance.confusion) == 90
    assert sum(group.n for group in mean.calibration.bins) == 90
