import numpy as np
import pytest

from rulekit.evaluate.influence import Statistic
from rulekit.evaluate.survival.pooling import Pooled, pool, stacked


def test_three_hand_worked_centres():
    # Q = 8 on 2 degrees of freedom, so the variance between centres is 6 / 200.
    pooled = pool([0.1, 0.3, 0.5], [0.01] * 3, [50] * 3, "linear")
    assert pooled.spread == pytest.approx(0.03**0.5)
    assert pooled.mean.value == pytest.approx(0.3)
    assert pooled.mean.high == pytest.approx(0.3 + 4.3027 * (0.04 / 3) ** 0.5, abs=1e-4)
    assert pooled.new_centre.high == pytest.approx(0.3 + 12.7062 * (0.13 / 3) ** 0.5, abs=1e-4)


def test_a_stacked_mean_of_centres_that_differ_has_the_t_interval_of_their_means():
    values, centre = np.repeat([0.1, 0.3, 0.5], 50), np.repeat([0, 1, 2], 50)
    estimate = stacked(Statistic(0.3, (values - 0.3) / 150), centre)
    assert estimate.high == pytest.approx(0.3 + 4.3027 * (0.04 / 3) ** 0.5, abs=1e-4)


def test_two_measurable_centres_are_not_pooled():
    assert pool([0.7, 0.8, np.nan], [0.01] * 3, [50] * 3, "share") == Pooled()


def test_intervals_cover_the_mean_and_a_new_centre_with_few_events_in_each():
    rng, sizes, covered = np.random.default_rng(0), np.arange(100, 700, 30), []
    for _ in range(400):
        true = rng.gamma(9, 1 / 9, len(sizes) + 1)
        expected = 0.04 * sizes
        events = rng.poisson(true[:-1] * expected)
        pooled = pool(events / expected, events / expected**2, sizes, "ratio")
        mean, new = pooled.mean, pooled.new_centre
        covered.append([mean.low <= 1 <= mean.high, new.low <= true[-1] <= new.high])
    assert (np.mean(covered, axis=0) >= [0.92, 0.88]).all()
