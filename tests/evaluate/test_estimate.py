import numpy as np
import pytest
from scipy.stats import binomtest

from rulekit.evaluate.estimate import Estimate, rate
from rulekit.evaluate.sample import Sample


@pytest.mark.parametrize(("hits", "n"), [(0, 12), (1, 1), (3, 17), (40, 40), (250, 1000)])
@pytest.mark.parametrize("copies", [1, 3])
def test_rate_has_wilsons_interval_for_the_number_of_people(hits, n, copies):
    people = np.repeat(np.arange(n), copies)
    found = rate(people < hits, Sample.of(len(people), np.full(len(people), 1.3), people))
    assert found.value == pytest.approx(hits / n)
    assert found.interval == pytest.approx(binomtest(hits, n).proportion_ci(method="wilson"))


def test_rate_of_nobody_is_undefined():
    assert rate(np.zeros(0, dtype=bool), Sample.of(0, None, None)) == Estimate(None, None, None)


def test_rows_of_no_weight_leave_a_rate_of_everyone_and_its_interval_alone():
    rng = np.random.default_rng(0)
    for _ in range(50):
        flags, weights = rng.random(40) < 0.7, rng.random(40)
        sample = Sample.of(40, weights * flags, None)
        found, alone = rate(flags, sample), rate(flags[flags], sample.where(flags))
        assert found.value == 1
        assert found.interval == pytest.approx(alone.interval)
