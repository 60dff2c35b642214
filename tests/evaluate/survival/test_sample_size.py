import pytest

from rulekit.evaluate.survival.sample_size import riley


def test_two_classes_need_what_the_pmsampsize_package_says():
    size = riley(1000, 174, 24, r2=0.09 / 0.6032)  # it rounds Cox and Snell's R² to 0.09
    assert (size.needed, size.for_shrinkage, size.for_overall_risk) == (2278, 2278, 221)
    assert size.for_optimism == pytest.approx(747, abs=2)


def test_event_times_on_hand_worked_figures():
    # With 0.2 events a person, R² can reach 1 - exp(2 (0.2 ln 0.2 - 0.2)) = 0.6479.
    size = riley(1000, 200, 30, risk=0.18)
    assert size.needed == pytest.approx(30 / (0.1 * 0.11427), abs=1)
    assert size.for_overall_risk == 227
