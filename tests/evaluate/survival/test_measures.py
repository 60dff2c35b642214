"""Each measure against brute force, a published figure or a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from rulekit.evaluate.calibration import calibration_intercept, calibration_slope
from rulekit.evaluate.incidence import cumulative_incidence
from rulekit.evaluate.influence import Statistic
from rulekit.evaluate.survival import risks
from rulekit.evaluate.survival.censoring import Fates, dropout_strata
from rulekit.evaluate.survival.discrimination import auc, concordance
from rulekit.evaluate.survival.unseen import risk_with_iller_dropouts, risk_with_onsets_before_death


def cohort(n, seed, dropout=0.15, dependence=0.0):
    """Return years, status and each person's true risk at three years."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    onset, death = 0.12 * np.exp(0.8 * z), 0.06
    rates = [dropout * np.exp(dependence * z), onset, np.full(n, death)]
    times = rng.exponential(1 / np.array(rates))
    risk = onset / (onset + death) * -np.expm1(-3 * (onset + death))
    return times.min(axis=0), times.argmin(axis=0), risk


def tied_cohort(n=120):
    years, status, risk = cohort(n, 0)
    return np.ceil(2 * years) / 2, status, risk.round(1).clip(0.05, 0.95)


def measures(years, status, risk, strata=None):
    fates = Fates.at(3, years, status, strata)
    return {
        "concordance": concordance(years, status, risk),
        "auc": auc(fates, risk),
        "brier": risks.brier(fates, risk),
        "observed_expected": risks.observed_expected(fates, risk),
        "net_benefit": risks.net_benefit(fates, risk, 0.3),
        "intercept": calibration_intercept(fates.pseudo_values, risk, "cloglog"),
        "slope": calibration_slope(fates.pseudo_values, risk, "cloglog"),
    }


def test_weighted_share_of_cases_is_the_aalen_johansen_estimate_despite_ties():
    years, status, _ = tied_cohort()
    expected = cumulative_incidence(years, status, grid=[3]).at(3)
    fates = Fates.at(3, years, status)
    assert fates.weights.sum() == pytest.approx(len(years))
    assert vars(fates.risk.estimate()) == pytest.approx(vars(expected))


@pytest.mark.parametrize("n_folds", [1, 3])
def test_concordance_counts_the_pairs_that_brute_force_does(n_folds):
    years, status, risk = tied_cohort()
    folds = np.arange(len(years)) % n_folds
    outlasts = (years[None] > years[:, None]) | ((years[None] == years[:, None]) & (status == 0))
    paired = (status == 1)[:, None] & (outlasts | (status == 2)) & (folds[None] == folds[:, None])
    won = (1 + np.sign(risk[:, None] - risk[None])) / 2
    assert concordance(years, status, risk, folds).value == pytest.approx(won[paired].mean())


def test_auc_is_scikit_learns_on_the_weighted_outcomes():
    years, status, risk = tied_cohort()
    fates = Fates.at(3, years, status)
    expected = roc_auc_score(fates.cases, risk, sample_weight=fates.weights)
    assert auc(fates, risk).value == pytest.approx(expected)


def test_a_score_that_differs_only_between_folds_has_an_auc_of_one_half():
    cases, folds = np.array([1, 1, 0, 1, 0, 0], dtype=bool), np.array([0, 0, 0, 1, 1, 1])
    assert auc(Fates(cases), folds.astype(float), folds).value == 0.5


@pytest.mark.parametrize("row", [0, 1, 2, 5, 11])
def test_influence_is_the_change_that_one_more_such_person_makes(row):
    copies = 200
    columns = [*tied_cohort(), np.arange(120) % 2]
    many = [np.tile(column, copies) for column in columns]
    before, after = measures(*many), measures(*(np.r_[column, column[row]] for column in many))
    for name in ("concordance", "auc", "brier", "observed_expected", "net_benefit"):
        change = after[name].value - before[name].value
        assert change == pytest.approx(before[name].influence[row], rel=0.02), name


def test_intervals_cover_the_truth_with_dropout_and_death():
    truth = measures(*cohort(100_000, 1))
    samples = [measures(*cohort(500, seed)) for seed in range(2, 202)]
    for name, true in truth.items():
        limits = np.array([sample[name].estimate().interval for sample in samples])
        covered = (limits[:, 0] <= true.value) & (true.value <= limits[:, 1])
        assert 0.91 <= covered.mean() <= 0.99, name  # 95%, give or take 2.6 standard errors


def test_true_risks_look_calibrated_when_people_at_high_risk_drop_out_sooner():
    years, status, risk = cohort(40_000, 0, dropout=0.25, dependence=0.7)
    strata = dropout_strata(risk, 3, years, status)
    assert measures(years, status, risk)["observed_expected"].value < 0.9
    by_stratum = measures(years, status, risk, strata)
    assert by_stratum["observed_expected"].value == pytest.approx(1, abs=0.03)
    assert by_stratum["slope"].value == pytest.approx(1, abs=0.05)


def test_slope_for_two_classes_is_that_of_logistic_regression():
    *_, risk = cohort(400, 0)
    cases = np.random.default_rng(1).random(400) < risk**1.3
    log_odds = np.log(risk / (1 - risk))[:, None]
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(log_odds, cases).coef_.item()
    slope = calibration_slope(Fates(cases).pseudo_values, risk, "logit")
    assert slope.value == pytest.approx(expected, abs=1e-4)


def test_complete_separation_has_an_open_interval_and_no_slope():
    cases = np.arange(40) >= 20
    risk = np.linspace(0.1, 0.9, 40)
    perfect = auc(Fates(cases), risk).estimate()
    assert (perfect.value, perfect.high) == (1, 1)
    assert 0.8 < perfect.low < 0.9
    assert calibration_slope(Fates(cases).pseudo_values, risk, "logit").estimate().value is None


def test_no_events_leave_discrimination_undefined():
    measured = measures(np.full(30, 4.0), np.zeros(30, dtype=int), np.linspace(0.1, 0.3, 30))
    undefined = {name for name, each in measured.items() if each.estimate().value is None}
    assert undefined == {"concordance", "auc", "intercept", "slope"}
    assert measured["observed_expected"].estimate().interval == pytest.approx((0, 0.64), abs=0.01)


def test_repeats_and_repeated_rows_do_not_narrow_an_interval():
    years, status, risk = cohort(200, 0)
    once = concordance(years, status, risk)
    doubled = concordance(*(np.tile(column, 2) for column in (years, status, risk)))
    assert Statistic.mean([once, once]).variance() == pytest.approx(once.variance())
    assert doubled.variance(np.tile(np.arange(200), 2)) == pytest.approx(once.variance())
    assert (once - once).estimate().interval == (0, 0)


def test_repeats_that_disagree_widen_an_interval_and_a_paired_difference():
    years, status, risk = cohort(200, 0)
    found, empty = (concordance(years, status, score) for score in (risk, np.zeros(200)))
    mean = Statistic.mean([found, empty])
    expected = found.variance() / 2 + (found.value - 0.5) ** 2 / 2
    assert mean.variance() == pytest.approx(expected)
    assert (mean - empty).variance() == (empty - mean).variance() == pytest.approx(expected)
    assert (mean - mean).estimate().interval == (0, 0)


def test_dropouts_like_the_rest_leave_the_risk_as_it_is():
    years, status, _ = tied_cohort()
    observed = Fates.at(3, years, status).risk.value
    assert risk_with_iller_dropouts(3, years, status, 1) == pytest.approx(observed)


def test_unseen_events_on_a_hand_worked_group():
    years, status = np.array([1.0, 2, 2, 3, 3]), np.array([0, 1, 2, 0, 0])
    # Of the four who stayed one had the event, so at twice the hazard 1 - 0.75² of the lost do.
    assert risk_with_iller_dropouts(3, years, status) == pytest.approx((1 + 0.4375) / 5)
    # One event in eleven years of follow-up; a quarter died.
    expected = 0.25 + 0.25 * (1 - np.exp(-1 / 11))
    assert risk_with_onsets_before_death(3, years, status) == pytest.approx(expected)


def cause_specific_risk(train, test, horizon):
    """Return the risk from a Cox model of each cause, fitted as plainly as possible."""
    X, new = (
        frame.iloc[:, 3:].to_numpy() - train.iloc[:, 3:].mean().to_numpy()
        for frame in (train, test)
    )
    years = train["time"].to_numpy()
    grid = np.unique(years[years <= horizon])
    hazards = []
    for cause in (1, 2):
        ended = train["event"].to_numpy() == cause
        at_risk = years[None] >= years[ended, None]

        def loss(beta, ended=ended, at_risk=at_risk):
            return (np.log(at_risk @ np.exp(X @ beta)) - X[ended] @ beta).sum()

        beta = minimize(loss, np.zeros(X.shape[1])).x
        baseline = (years[ended] == grid[:, None]) @ (1 / (at_risk @ np.exp(X @ beta)))
        hazards.append(np.outer(np.exp(new @ beta), baseline))
    either = sum(hazards)
    return (np.exp(either - either.cumsum(axis=1)) * hazards[0]).sum(axis=1)


def test_van_gelovens_external_validation_is_reproduced(open_data):
    train, test = (
        pd.read_csv(open_data / f"survival/breast_older_{part}.csv") for part in ("dev", "ext")
    )
    risk = cause_specific_risk(train, test, 5)
    fates = Fates.at(5, test["time"].to_numpy(), test["event"].to_numpy())
    assert risks.observed_expected(fates, risk).value == pytest.approx(0.806, abs=0.001)
    assert auc(fates, risk).value == pytest.approx(0.715, abs=0.001)
    assert risks.brier(fates, risk).value == pytest.approx(0.087, abs=0.001)
    assert risks.net_benefit(fates, risk, 0.2).value == pytest.approx(0.014, abs=0.001)
    intercept = calibration_intercept(fates.pseudo_values, risk, "cloglog")
    assert intercept.value == pytest.approx(-0.15, abs=0.01)
    assert calibration_slope(fates.pseudo_values, risk, "cloglog").value == pytest.approx(
        1.22, abs=0.01
    )
