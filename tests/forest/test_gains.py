import numpy as np
import pytest

from rulekit.forest.binning import MISSING
from rulekit.forest.bit_table import bit_table
from rulekit.forest.bitsets import pack
from rulekit.forest.gains import MOST_WORDS, WeightedRows, summed_gains

SIZES = [1, 2, 5, 10, 70]


def random_table(seed, n_rows):
    """All the columns are one variable's, so every node tries them all."""
    rng = np.random.default_rng(seed)
    binned = rng.integers(np.array(SIZES)[:, None], size=(len(SIZES), n_rows)).astype(np.uint8)
    binned[2:][rng.random((3, n_rows)) < 0.15] = MISSING
    labels, weights = np.sort(rng.integers(2 + seed % 3, size=n_rows)), rng.integers(6, 512, n_rows)
    table, places = bit_table(binned, SIZES, labels)

    def laid_out(values):
        return np.bincount(places, values, 64 * table.sets.shape[1]).astype(int)

    planes = pack(laid_out(weights) >> np.arange(9)[:, None] & 1 == 1)
    in_bag = rng.random(n_rows) < 0.5
    rows = WeightedRows(table, planes, np.array([0, len(SIZES)]))
    return (binned, labels, weights, in_bag), rows, pack(laid_out(in_bag) == 1)[None]


def plain_gain(binned, labels, weights, in_bag, measured):
    """Grow 16 leaves, best first, on boolean masks."""

    def totals(rows):
        return np.bincount(labels[rows], weights[rows], minlength=labels.max() + 1)

    def purity(rows):
        return totals(rows) @ totals(rows) / totals(rows).sum()

    def best(node):
        options = [(-1, None, None)]
        for bins in binned if len(set(labels[node & in_bag])) > 1 else ():
            seen = node & (bins != MISSING)
            occupied = np.unique(bins[seen & in_bag]).astype(int)
            for cut in (occupied[:-1] + occupied[1:] + 1) // 2:
                left, right = seen & (bins < cut), seen & (bins >= cut)
                gain = purity(left & in_bag) + purity(right & in_bag) - purity(seen & in_bag)
                options.append((round(gain, 7), left, right))
        return *max(options, key=lambda option: option[0]), node

    leaves, earned = [best(np.ones(len(labels), bool))], 0
    for _ in range(15):
        _, left, right, node = leaves.pop(int(np.argmax([leaf[0] for leaf in leaves])))
        a, b, c, d = (totals(side & rows) for rows in (in_bag, measured) for side in (left, right))
        if c.sum() and d.sum():
            agreement = (a / a.sum() - b / b.sum()) @ (c / c.sum() - d / d.sum())
            earned += agreement * c.sum() * d.sum() / (c + d).sum()
        sides = (left, node & ~left) if b.sum() > a.sum() else (node & ~right, right)
        leaves += map(best, sides)
    return earned / weights[measured].sum()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("out_of_bag", [True, False])
def test_gain_matches_a_plain_tree(seed, out_of_bag):
    plain, rows, bags = random_table(seed, 500)
    gains = summed_gains(rows, np.arange(1), bags, out_of_bag, seed)
    assert gains == pytest.approx([plain_gain(*plain, plain[-1] ^ out_of_bag)])


def test_search_goes_on_past_constant_candidates():
    labels, binned = np.repeat([0, 1], 20), np.zeros((50, 40), np.uint8)
    binned[31] = labels
    table, _ = bit_table(binned, [2] * 50, labels)
    planes = np.tile(table.sets[0], (3, 1))
    everyone = np.full((5, 2), 2**64 - 1, np.uint64)
    rows = WeightedRows(table, planes, np.arange(51))
    gains = summed_gains(rows, np.arange(50), everyone, False, 0)
    assert gains == pytest.approx(5 * 0.5 * (np.arange(50) == 31))  # a pure split of even classes


def test_a_sample_of_words_keeps_each_row_in_its_class():
    labels = np.repeat([0, 1, 2], [9000, 70, 5000])
    table, _ = bit_table(labels[None].astype(np.uint8), [3], labels)
    sample = WeightedRows(table, table.sets, np.arange(2)).sampled(np.random.default_rng(0))
    assert sample.weights.shape == sample.table.sets.shape == (3, MOST_WORDS)
    classes = np.repeat(range(3), np.diff(sample.table.class_starts).astype(int))
    assert ((sample.table.sets > 0).sum(axis=0) - 1 == classes).all()
