from math import log2

import numpy as np
import pandas as pd
import pytest

from rulekit.rules.furia.covering import RuleList
from rulekit.rules.furia.description import bits_if_thinned, data_bits
from rulekit.rules.ranks import RankedTable

EVERYONE = np.array([60.0, 40.0])


def noisy_table(seed, scale=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(900, 5)).round(2)).add_prefix("v")
    y = (X.v0 + X.v1 * (X.v2 > 0) + rng.normal(size=900) > 0).to_numpy()
    return RankedTable.of(X.mask(rng.random(X.shape) < 0.1), y, rng.lognormal(size=900) * scale)


def test_the_cost_of_errors_worked_by_hand():
    # Of 35 covered, 5 are false alarms. Of the other 65, 10 are missed where 0.6 * 15 are expected.
    inside = -5 * log2(5 / 35) - 30 * log2(30 / 35)
    outside = -10 * log2(9 / 65) - 55 * log2(56 / 65)
    assert data_bits(EVERYONE, 5.0, 30.0) == pytest.approx(log2(101) + inside + outside)


def test_a_rule_that_saves_less_than_it_costs_is_thinned_out():
    added, costs = np.array([[1.0, 2.0], [2.0, 25.0]]), np.array([9.0, 7.0])
    thinned = bits_if_thinned(EVERYONE, 5.0, 30.0, added, costs)
    assert thinned == pytest.approx(7 + data_bits(EVERYONE, 4.0, 28.0))


@pytest.mark.parametrize("seed", range(3))
def test_owners_kept_up_to_date_are_those_found_afresh(seed):
    revised = []

    class Checked(RuleList):
        def _improve(self, place, rows, owners, later_costs):
            masks = np.array([*map(self.grower.covers, self.rules), np.ones(900, bool)])
            np.testing.assert_array_equal(rows, np.flatnonzero(~masks[:place].any(axis=0)))
            first_later = place + 1 + masks[place + 1 :].argmax(axis=0)
            np.testing.assert_array_equal(owners[rows], first_later[rows])
            revised.append(place)
            super()._improve(place, rows, owners, later_costs)

    Checked(noisy_table(seed), 1, np.random.default_rng(0)).learn(2)
    assert max(revised) > 5


@pytest.mark.parametrize("seed", [92, 184])  # each has two variants of one rule that tie
def test_rounding_of_the_weights_does_not_choose_among_rules(seed):
    first, second = (
        RuleList(noisy_table(seed, scale), 1, np.random.default_rng(0)).learn(2)
        for scale in (1.0, 0.7)
    )
    assert first == second
