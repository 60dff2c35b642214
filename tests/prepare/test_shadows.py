import numpy as np
import pytest
from scipy.stats import ks_2samp

from rulekit.forest.binning import ColumnBins
from rulekit.prepare.shadows import ShadowForest


def forest_on(items, labels, weights, seed=0):
    bins, rng = [ColumnBins("item", (1.0,))] * len(items), np.random.default_rng(seed)
    return ShadowForest(items.astype(np.uint8), bins, labels, weights, rng)


@pytest.mark.parametrize("n_rows", [3000, 20_000])
@pytest.mark.parametrize("spread", [0, 0.3, 1.2])
def test_an_items_gain_is_its_weighted_gini_gain_and_its_shadows_earn_nothing(n_rows, spread):
    rng = np.random.default_rng(1)
    labels = rng.integers(2, size=n_rows)
    item = rng.random(n_rows) < 0.2 + 0.6 * labels
    weights = np.exp(spread * (rng.normal(size=n_rows) / 2 + (item != labels)))

    def impurity(rows):
        share = np.average(labels[rows], weights=weights[rows])
        return 2 * share * (1 - share) * weights[rows].sum() / weights.sum()

    expected = impurity(item | ~item) - impurity(item) - impurity(~item)
    copies = np.tile(item, (30, 1))  # so that nearly every root draws one
    real, shadows = forest_on(copies, labels, weights).gains(np.arange(30), 200, True)
    assert real.sum() == pytest.approx(expected, abs=0.005)
    assert shadows.sum() == pytest.approx(0, abs=0.003)


@pytest.mark.parametrize("n_rows", [40, 20_000])
def test_shadows_earn_as_much_by_luck_as_noise_does(n_rows):
    rng, real, shadows = np.random.default_rng(0), [], []
    for _ in range(150):
        labels, item = rng.integers(2, size=(2, n_rows))
        gains = forest_on(item[None], labels, np.ones(n_rows), rng).gains(np.arange(1), 30, True)
        real += [*gains[0]]
        shadows += [*gains[1]]
    assert ks_2samp(real, shadows).pvalue > 0.01
