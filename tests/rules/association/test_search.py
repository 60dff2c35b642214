from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, norm

from rulekit.forest.binning import fit_bins
from rulekit.rules.association.exhaustive import Limits
from rulekit.rules.association.items import item_table
from rulekit.rules.association.search import _z, _z_squared_bound, find_candidates


def scipy_z(inside, outside):
    table = np.array([[inside.sum(), (~inside).sum()], [outside.sum(), (~outside).sum()]])
    if not (table.sum(axis=0).all() and table.sum(axis=1).all()) or inside.mean() <= outside.mean():
        return 0.0
    return np.sqrt(abs(chi2_contingency(table, lambda_="log-likelihood").statistic))


def test_z_is_scipys_corrected_likelihood_ratio_and_under_its_bound():
    rng = np.random.default_rng(0)
    for _ in range(300):
        inside, outside = (rng.random(rng.integers(1, 60)) < rng.random() for _ in range(2))
        cells = inside.sum(), len(inside), inside.sum() + outside.sum(), len(inside) + len(outside)
        assert _z(*cells, 1.0) == pytest.approx(scipy_z(inside, outside), abs=1e-6)
        assert _z(*cells, 1.0) ** 2 <= _z_squared_bound(*cells)


@pytest.mark.parametrize("seed", range(3))
def test_candidates_are_the_rules_that_beat_every_simpler_one(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 2, (1500, 4)), columns=list("abcd"), dtype=float)
    y = rng.random(1500) < 0.05 + 0.3 * X.a + 0.5 * X.a * X.b * (1 - X.c) + 0.1 * X.d
    y = y.to_numpy()
    table = item_table(X, y.astype(np.intp), np.ones(1500), fit_bins(X), "thresholds")
    masks = [condition.truth(X) == 1 for (condition,) in table.items]

    def covers(items):
        return np.all([np.ones(1500, bool), *(masks[item] for item in items)], axis=0)

    def beats(items, simpler):
        margin = norm.isf(0.05 / comb(4, len(simpler)) / comb(8, len(items) - len(simpler)))
        return scipy_z(y[covers(items)], y[covers(simpler) & ~covers(items)]) >= margin

    expected = {
        items
        for length in (1, 2, 3)
        for items in combinations(range(8), length)
        if y[covers(items)].sum() >= 30
        and y[covers(items)].mean() >= 0.4
        and all(beats(items, kept) for size in range(length) for kept in combinations(items, size))
    }
    found = find_candidates(table, 1, Limits(0.02, 0.4, 1, 3, "thresholds"), 30, 0.4)
    assert {tuple(items[items >= 0]) for items in found.item_sets} == expected
    assert {len(items) for items in expected} == {1, 2, 3}
