import numpy as np
import pytest
from scipy.stats import binomtest

from rulekit.errors import InputError
from rulekit.evaluate.estimate import Estimate, Proportion
from rulekit.evaluate.incidence import cumulative_incidence, risk_by
from tests.evaluate.simulation import coverage, is_about_95

YEARS = [1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 5, 6]
STATUS = [1, 0, 1, 2, 0, 1, 1, 2, 0, 1, 0, 0]


def test_tied_times_equal_statsmodels():
    found = cumulative_incidence(YEARS, STATUS, grid=[1, 2, 3.5, 6])
    risks = [0.08333333, 0.175, 0.38452381, 0.52420635]  # CumIncidenceRight
    errors = [0.07978559, 0.11277744, 0.15286323, 0.16834094]
    for point, risk, error in zip(found.points, risks, errors, strict=True):
        assert point.risk.value == pytest.approx(risk)
        limits = Proportion(risk, risk * (1 - risk) / error**2).limits
        assert point.risk.interval == pytest.approx(limits)
    assert [(p.at_risk, p.events) for p in found.points] == [(12, 1), (10, 2), (5, 4), (1, 5)]
    assert (found.n, found.events, found.deaths, found.censored) == (12, 5, 2, 5)


@pytest.mark.parametrize(("years", "events"), [(0.5, 0), (2, 3), (9, 7)])
def test_without_censoring_it_is_a_plain_share_and_the_dead_stay_in(years, events):
    found = cumulative_incidence([1] * 3 + [2] * 5 + [3] * 4, [1] * 3 + [2] * 5 + [1] * 4).at(years)
    assert found.value == pytest.approx(events / 12)
    assert found.interval == pytest.approx(binomtest(events, 12).proportion_ci(method="wilson"))


def test_the_risk_is_known_after_the_last_person_has_the_event():
    assert risk_by([1, 2, 3, 3], [1, 0, 2, 1], 5).value == pytest.approx(1 / 4 + 3 / 8)


def test_nine_people_have_no_curve():
    assert cumulative_incidence(YEARS[:9], STATUS[:9]).points == ()
    assert cumulative_incidence(YEARS[:10], STATUS[:10]).at(1).value == pytest.approx(0.1)


def test_nothing_is_said_beyond_the_follow_up():
    assert cumulative_incidence(YEARS, STATUS).at(6.5) == Estimate()
    assert cumulative_incidence([], []).at(0) == Estimate()


@pytest.mark.parametrize(("n", "hazard"), [(200, 0.2), (150, 0.02)])
def test_intervals_cover_the_true_incidence(n, hazard):
    rng, intervals = np.random.default_rng(0), []
    for _ in range(400):
        times = rng.exponential(1 / np.array([0.15, hazard, 0.1]), (n, 3))
        found = cumulative_incidence(times.min(axis=1), times.argmin(axis=1), grid=[4])
        intervals.append(found.at(4).interval)
    truth = hazard / (hazard + 0.1) * (1 - np.exp(-4 * (hazard + 0.1)))
    assert is_about_95(coverage(intervals, truth))


@pytest.mark.parametrize(("years", "status"), [([np.nan], [1]), ([-1], [0]), ([1], [3])])
def test_bad_follow_up_is_refused(years, status):
    with pytest.raises(InputError):
        cumulative_incidence(years, status)
