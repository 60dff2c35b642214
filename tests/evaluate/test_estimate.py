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
