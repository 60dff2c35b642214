import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from rulekit.errors import InputError
from rulekit.evaluate.calibration import calibration, shift_prevalence
from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.sample import class_shares
from tests.evaluate.simulation import (
    CLASSES,
    DESIGNS,
    coverage,
    is_about_95,
    study,
    three_classes,
    two_columns,
)


def test_slope_and_intercept_equal_statsmodels():
    y, proba, keywords = study(0, 300, "clustered")
    found = calibration(y, two_columns(expit(1.5 * logit(proba[:, 1]) + 0.4)), CLASSES, **keywords)
    # Binomial GLMs with cov_type="cluster" and use_correction=False.
    slope, intercept = found.slope, found.intercept
    assert (slope.value, *slope.interval) == pytest.approx((0.71902906, 0.55694136, 0.88111677))
    assert intercept.value == pytest.approx(-0.43406137)
    assert intercept.interval == pytest.approx((-0.86018892, -0.00793381), abs=1e-6)


@pytest.mark.parametrize("stretch", [0.01, -1, 4])
@pytest.mark.parametrize("shift", [-4, 3])
def test_the_slope_is_found_however_wrong_the_risks_are(stretch, shift):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=500).clip(-2, 2)
    cases = rng.random(500) < expit(log_odds - 1)
    right = LogisticRegression(C=np.inf, tol=1e-10).fit(log_odds[:, None], cases).coef_.item()
    wrong = two_columns(expit(stretch * log_odds + shift))
    slope = calibration(cases, wrong, [False, True]).slope
    assert slope.value == pytest.approx(right / stretch, rel=1e-5)


def test_bins_equal_scikit_learn():
    y, proba, _ = study(0, 500)
    observed, predicted = calibration_curve(
        y == CLASSES[1], proba[:, 1], n_bins=10, strategy="quantile"
    )
    bins = calibration(y, proba, CLASSES).bins
    assert [one.predicted for one in bins] == pytest.approx(predicted)
    assert [one.observed.value for one in bins] == pytest.approx(observed)


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_perfect_calibration(design):
    studies = (study(seed, 400, design) for seed in range(400))
    found = [calibration(y, proba, CLASSES, **keywords) for y, proba, keywords in studies]
    assert is_about_95(coverage([one.slope.interval for one in found], 1))
    assert is_about_95(coverage([one.intercept.interval for one in found], 0))


@pytest.mark.parametrize("n", [10, 19, 45, 300])
def test_every_row_is_in_a_bin_of_ten_or_more(n):
    y, proba, classes = three_classes(n, n)
    sizes = [one.n for one in calibration(y, proba, classes).bins]
    assert sum(sizes) == n
    assert min(sizes) >= 10


def test_common_top_risk_does_not_swallow_a_rare_low_one():
    risks = [0.1] * 15 + [0.8] * 185
    bins = calibration(CLASSES * 100, two_columns(risks), CLASSES).bins
    assert [(one.n, round(one.predicted, 9)) for one in bins] == [(15, 0.1), (185, 0.8)]


@pytest.mark.parametrize("risks", [[0.3] * 4, [0, 1, 0, 1], [0.1, 0.5, 0.5, 0.9]])
def test_constant_or_separating_risks_have_no_slope(risks):
    found = calibration(CLASSES * 2, two_columns(risks), CLASSES)
    assert (found.slope, found.bins) == (Estimate(), ())


def test_one_class_has_no_intercept():
    found = calibration(["stable"] * 3, two_columns([0.1, 0.2, 0.3]), CLASSES)
    assert (found.intercept, found.observed.value) == (Estimate(), 0)


def test_shifting_prevalence_gives_the_true_risks_of_the_new_population():
    y, proba, _ = study(0, 5000, share=0.1)
    as_if_common = two_columns(expit(logit(proba[:, 1]) - logit(0.1) + logit(0.6)))
    assert shift_prevalence(as_if_common, [0.4, 0.6], [0.9, 0.1]) == pytest.approx(proba)
    corrected = shift_prevalence(as_if_common, [0.4, 0.6], class_shares(y, CLASSES))
    assert calibration(y, as_if_common, CLASSES).intercept.high < -2
    assert calibration(y, corrected, CLASSES).intercept.value == pytest.approx(0, abs=0.05)


def test_shifting_to_a_population_without_a_class():
    shifted = shift_prevalence([[0, 0, 1], [0.2, 0.2, 0.6]], [1 / 3] * 3, [0.75, 0.25, 0])
    assert shifted == pytest.approx(np.array([[0.75, 0.25, 0]] * 2))
    with pytest.raises(InputError, match="share for each class"):
        shift_prevalence([[0.5, 0.5]], [1, 0], [0.5, 0.5])
