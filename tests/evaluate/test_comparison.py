import numpy as np
import pytest
from mlxtend.evaluate import mcnemar, mcnemar_table
from scipy.stats import norm
from sklearn.metrics import accuracy_score, roc_auc_score

from rulekit.evaluate.comparison import compare_classifiers, paired_gain
from tests.evaluate.simulation import CLASSES, DESIGNS, coverage, is_about_95, study, two_columns


def eager(proba):
    """A baseline that says yes from a risk of 0.2."""
    return two_columns(1.0 * (proba[:, 1] > 0.2))


@pytest.mark.parametrize("seed", range(5))
def test_gains_and_mcnemar_equal_the_peers(seed):
    y, proba, _ = study(seed, 120)
    truth, risk, other = y == CLASSES[1], proba[:, 1], eager(proba)[:, 1]
    table = mcnemar_table(truth, risk > 0.5, other > 0.5)
    gain = paired_gain(y, proba, eager(proba), CLASSES)
    assert gain.p_value == pytest.approx(mcnemar(table, exact=True)[1])
    more_right = accuracy_score(truth, risk > 0.5) - accuracy_score(truth, other)
    assert gain.accuracy.value == pytest.approx(more_right)
    assert gain.auc.value == pytest.approx(roc_auc_score(truth, risk) - roc_auc_score(truth, other))


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_the_true_gains(design):
    ours, theirs = 0.75 + np.log(np.array([1, 0.25]) * 0.7 / 0.3) / 1.5  # cuts on the marker
    accuracy = [0.3 * norm.sf(cut - 1.5) + 0.7 * norm.cdf(cut) for cut in (ours, theirs)]
    auc_gain = norm.cdf(1.5 / np.sqrt(2)) - (norm.sf(theirs - 1.5) + norm.cdf(theirs)) / 2
    studies = (study(seed, 400, design) for seed in range(400))
    gains = [
        paired_gain(y, p, eager(p), CLASSES, seed=s, **k) for s, (y, p, k) in enumerate(studies)
    ]
    assert is_about_95(coverage([g.accuracy.interval for g in gains], accuracy[0] - accuracy[1]))
    assert is_about_95(coverage([g.auc.interval for g in gains], auc_gain))


def test_repeated_rows_do_not_make_a_difference_significant():
    y, proba, _ = study(0, 100)
    rows = np.repeat(np.arange(100), 5)
    repeated = paired_gain(y[rows], proba[rows], eager(proba)[rows], CLASSES, people=rows)
    assert repeated.p_value == pytest.approx(paired_gain(y, proba, eager(proba), CLASSES).p_value)


def test_weights_that_cancel_a_lead_cancel_its_significance():
    model = two_columns([1.0] * 60 + [0.0] * 20)
    compared = ["progressed"] * 80, model, 1 - model, CLASSES
    assert paired_gain(*compared).p_value < 0.001
    weighted = paired_gain(*compared, weights=[1] * 60 + [3] * 20)
    assert (weighted.accuracy.value, weighted.p_value, weighted.auc.value) == (0, 1, None)


def test_model_gains_nothing_over_itself():
    y, proba, _ = study(0, 100)
    gain = paired_gain(y, proba, proba, CLASSES)
    assert (gain.accuracy.value, gain.auc.value, gain.p_value) == (0, 0, 1)
    assert gain.accuracy.low < 0 < gain.accuracy.high


def test_classifiers_are_compared_by_cochran_and_by_mcnemar_in_pairs():
    # Ten people are right under a alone, two under b alone, and eight under all three.
    right = {"a": [1] * 10 + [0] * 2, "b": [0] * 10 + [1] * 2, "c": [0] * 12}
    probas = {name: np.eye(2)[flags + [1] * 8] for name, flags in right.items()}
    compared = compare_classifiers([CLASSES[1]] * 20, probas, CLASSES)
    assert compared.cochran_p == pytest.approx(np.exp(-14 / 2))  # Q = 2 * (3 * 104 - 144) / 24
    assert [pair.p_value for pair in compared.pairs] == pytest.approx([158 / 4096, 2 / 1024, 0.5])
    twins = {"a": probas["a"], "b": probas["a"]}
    assert compare_classifiers([CLASSES[1]] * 20, twins, CLASSES).cochran_p == 1
