import pytest

from rulekit.errors import InputError
from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.incidence import plan_trial

EVERYONE = Estimate(0.2, 0.18, 0.22)


def test_sizes_equal_statsmodels():
    # samplesize_proportions_2indep_onetail gives 355.9 for 40% v 30%, and 905.4 for 20% v 15%.
    plan = plan_trial(Estimate(0.4, 0.2, 0.5), EVERYONE, covered=250, at_risk=1000)
    assert (plan.per_arm.value, plan.per_arm.high, plan.per_arm_all) == (356, 906, 906)
    assert (plan.screened_per_enrolment, plan.people_to_screen) == (4, 2 * 356 * 4)
    assert plan.saved == pytest.approx(550 / 906)


def test_every_size_has_an_interval_and_screening_also_allows_for_the_share_covered():
    plan = plan_trial(Estimate(0.4, 0.2, 0.5), Estimate(0.3, 0.2, 0.4), covered=25, at_risk=100)
    assert plan.per_arm_all_interval == (356, 906)
    low, high = plan.people_to_screen_interval
    assert low < 8 * plan.per_arm.low < plan.people_to_screen < 8 * plan.per_arm.high < high


@pytest.mark.parametrize(("rate", "covered"), [(Estimate(), 0), (Estimate(0.0, 0.0, 0.1), 30)])
def test_no_events_means_no_trial(rate, covered):
    plan = plan_trial(rate, EVERYONE, covered=covered, at_risk=100)
    assert (plan.per_arm, plan.people_to_screen, plan.saved) == (Estimate(), None, None)


@pytest.mark.parametrize("setting", [{"power": 80}, {"risk_reduction": 25}, {"risk_reduction": 0}])
def test_percentages_are_refused(setting):
    with pytest.raises(InputError, match="fraction"):
        plan_trial(EVERYONE, EVERYONE, covered=1, at_risk=2, **setting)
