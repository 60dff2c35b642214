from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from rulekit.forest.binning import MISSING
from rulekit.forest.shallow import LEAF, bootstraps, grow_trees


def bits(words):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, bitorder="little")


def drawn_counts(drawn):
    """Return (replicates, laid-out rows)."""
    planes = bits(drawn.pool.transpose(2, 1, 0)).astype(int)
    return (planes << np.arange(planes.shape[1])[:, None]).sum(axis=1)


def plain_best_splits(binned, codes, counts):
    """Return every (column, cut) of the highest Gini gain, by exact arithmetic on the rows."""
    if counts.sum() <= 5 or len(set(codes[counts > 0])) == 1:
        return set()

    def purity(rows):
        by_class = np.bincount(codes[rows], counts[rows]).astype(int)
        return Fraction(int(by_class @ by_class), int(by_class.sum()))

    gains = {}
    for column, bins in enumerate(binned):
        observed = (counts > 0) & (bins != MISSING)
        occupied = np.unique(bins[observed]).tolist()
        for low, high in pairwise(occupied):
            sides = purity(observed & (bins <= low)) + purity(observed & (bins >= high))
            gains[column, (low + high + 1) // 2] = sides - purity(observed)
    return {split for split, gain in gains.items() if gain == max(gains.values())}


@pytest.mark.parametrize("seed", range(40))
def test_splits_equal_those_of_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    n_rows, sizes = rng.choice([8, 20, 70, 900]), rng.integers(1, 11, size=4)
    binned = rng.integers(sizes[:, None], size=(4, n_rows)).astype(np.uint8)
    codes = (binned[0] // 3 + rng.integers(2, size=n_rows)) % rng.integers(2, 5)
    binned[:2][rng.random((2, n_rows)) < 0.3] = MISSING
    weights = rng.choice([0.5, 1, 9], n_rows) if seed % 2 else np.ones(n_rows)
    order = np.lexsort((weights, *binned, codes))
    binned, codes, weights = binned[:, order], codes[order], weights[order]

    drawn = bootstraps(binned, sizes, codes, weights, rng)
    drawn = drawn._replace(pool=drawn.pool[:, :, :1].copy())  # so the one sample is known
    table = drawn.table
    starts = 64 * table.class_starts.astype(int)
    places = starts[codes] + np.arange(n_rows) - np.searchsorted(codes, codes)
    counts = drawn_counts(drawn)[0, places]
    names = {
        table.first_set[column] + cut: (column, cut)
        for column, size in enumerate(sizes)
        for cut in range(1, size)
    }

    def check(split, rows):
        best = plain_best_splits(binned, codes, counts * rows)
        assert names[split] in best if best else split == LEAF

    for root, left, right in grow_trees(drawn, 3, mtry=4, rng=rng):
        check(root, True)
        if root != LEAF:
            column, cut = names[root]
            check(left, binned[column] < cut)
            check(right, (binned[column] >= cut) & (binned[column] != MISSING))


@pytest.mark.parametrize("weight", [0.3, 1, 12.5])
def test_a_row_is_drawn_as_often_as_its_weight_with_poisson_spread(weight):
    binned, codes = np.zeros((1, 100), np.uint8), np.zeros(100, np.intp)
    drawn = bootstraps(binned, [1], codes, np.full(100, weight), np.random.default_rng(0))
    counts = drawn_counts(drawn)
    assert counts[:, :100].mean(axis=0) == pytest.approx(weight, abs=0.002)
    assert counts[:, :100].var() == pytest.approx(weight, rel=0.02)
    assert not counts[:, 100:].any()


def test_a_perfect_column_is_the_root_as_often_as_it_is_tried():
    rng = np.random.default_rng(0)
    binned = rng.integers(2, size=(6, 200), dtype=np.uint8)
    drawn = bootstraps(binned, [2] * 6, binned[4].astype(np.intp), np.ones(200), rng)
    roots = grow_trees(drawn, 6000, mtry=2, rng=rng)[:, 0]
    assert (roots == drawn.table.first_set[4] + 1).mean() == pytest.approx(1 / 3, abs=0.02)
